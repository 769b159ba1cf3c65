"""The calendar that a time index shows: where rows are absent, which times are closed, and which labels come next.

Each function takes an index in time order and depends on nothing else. Times are first counted along the calendar
(in months, open days or elapsed time), so that a row follows the row before it if the count rises by the usual step.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from lagspec.dates import numbers_as_dates

HOUR = 3_600_000_000  # times are counted in microseconds
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 365.25 / 12  # in days

LATE = 1.5  # a step this many times the usual one has skipped a row; a smaller excess is jitter
ON_GRID = 0.4  # if this share of the steps are the shortest usual step, the rows lie on a grid, however many are absent
IRREGULAR = 0.25  # off a grid, this share of late steps means that there is no step to miss, as with times of trades
RARELY_OPEN = 0.25  # a weekday is closed if it has rows less than this often, relative to the fullest weekday
HOLIDAY_SHARE = 0.08  # exchanges close on 2 to 7% of working days; if more are absent, they are gaps
LONGEST_HOLIDAY = 4  # open days in a row; a whole absent week is a gap
ALWAYS = 0.9  # a time of day at which the rows pause this often is a closing time
MOST_IN_A_MONTH = 3  # days such as the 1st and 15th, or the 1st, 11th and 21st
STEADY_RUN = 8  # this many equal steps in a row are a frequency; chance absences seldom give them
RECENT = 24  # the last rows, which show the day of the month that is in use
FEWEST_ROWS = 10  # fewer rows do not show which times are closed


class Calendar(NamedTuple):
    """How the rows of an index are spaced.

    Attributes
    ----------
    steps : shape (n_times - 1,), from each row to the next, in the calendar's own unit.
    is_closed : whether each step is long only because it passes closed time, such as a night or a holiday.
    ahead : gives the labels that lie these numbers of usual steps after the last row.
    unit : the word for one unit of `steps`.
    """

    steps: np.ndarray
    is_closed: np.ndarray | bool
    ahead: Callable[[np.ndarray], pd.Index]
    unit: str


class Faults(NamedTuple):
    """The positions of the rows that follow absent rows, and in words where the frequency changes, if it does."""

    breaks: np.ndarray
    change_of_frequency: str | None


NO_FAULTS = Faults(np.empty(0, int), None)


def breaks(times: pd.Index) -> np.ndarray:
    """The positions of the rows that follow absent rows. Weekends, holidays and nights are not absent.

    Parameters
    ----------
    times : dates, periods, durations or numbers in time order. Any other index has no breaks.
    """
    return faults(times).breaks


def faults(times: pd.Index) -> Faults:
    """Where rows are absent from an index in time order, and where its frequency changes."""
    if _is_plainly_even(times) or len(times) < 3 or not _is_ordered_time(times):
        return NO_FAULTS
    calendar = _calendar(times)
    if calendar.steps.max() <= LATE * calendar.steps.min():
        return NO_FAULTS
    return Faults(np.flatnonzero(_gaps(calendar)) + 1, _change_of_frequency(times, calendar.steps))


def following(times: pd.Index, steps: int) -> pd.Index:
    """The labels of the next `steps` rows, of the same kind as `times`. Future holidays are not known.

    Parameters
    ----------
    times : dates, periods, durations or numbers in time order. After any other index, rows are numbered.
    steps : how many labels to give.
    """
    if isinstance(times, pd.DatetimeIndex) and times.freq is not None and times.tz is None:
        return pd.date_range(times[-1], periods=steps + 1, freq=times.freq, name=times.name)[1:]
    if not _is_ordered_time(times):
        return pd.RangeIndex(len(times), len(times) + steps)
    ahead = np.arange(1, steps + 1)
    if len(times) > 1:
        return _calendar(times).ahead(ahead).rename(times.name)
    if times.dtype.kind not in "mM":
        return pd.Index([times[-1] + int(count) for count in ahead], name=times.name)
    if times.freq is None:
        raise ValueError("One dated row does not show how far apart rows are; give at least two.")
    return pd.Index([times[-1] + int(count) * times.freq for count in ahead], name=times.name)


def closed_rows(times: pd.Index, is_empty: np.ndarray) -> np.ndarray:
    """Which empty rows stand for closed times, such as the blank weekends and holidays of a daily file.

    Parameters
    ----------
    times : an index in time order.
    is_empty : shape (n_times,), whether each row has no value at all.

    Returns
    -------
    A mask of shape (n_times,): the empty rows whose removal leaves no break. Closed times recur, so a lone empty
    row is a gap.
    """
    is_closed = np.zeros(len(times), bool)
    filled = np.flatnonzero(~is_empty)
    if len(filled) < FEWEST_ROWS or is_empty.sum() < 2 or as_dates(times) is None or not _is_ordered_time(times):
        return is_closed
    calendar = _calendar(times[filled])
    if _usual_step(calendar.steps)[1]:
        is_closed[filled[0] : filled[-1]] = np.repeat(~_gaps(calendar), np.diff(filled))
        last_rows = times[filled[-1] + 1 :]
        if len(last_rows):
            is_closed[filled[-1] + 1 :] = last_rows < calendar.ahead(np.array([1]))[0]
    return is_closed & is_empty


def describe(times: pd.Index) -> str:
    """The spacing of an index in words, such as "one row every 3 months; breaks where rows are absent: 2"."""
    if len(times) < 2 or not _is_ordered_time(times):
        return "no spacing to show"
    calendar = _calendar(times)
    step, is_regular = _usual_step(calendar.steps)
    if not is_regular:
        return "unevenly spaced rows, which are taken as consecutive"
    unit = calendar.unit
    if unit == "microsecond":
        sizes = {"day": DAY, "hour": HOUR, "minute": HOUR // 60, "second": HOUR // 3600}
        unit = next((name for name, size in sizes.items() if step % size == 0), "second")
        step = step / sizes[unit]
    text = f"one row every {unit}" if step == 1 else f"one row every {step:.6g} {unit}s"
    n_closed = np.sum(calendar.is_closed)
    n_breaks = _gaps(calendar).sum()
    if n_closed:
        text += f"; pauses taken as nights or holidays: {n_closed}"
    if n_breaks:
        text += f"; breaks where rows are absent: {n_breaks}"
    return text


def as_dates(times: pd.Index) -> pd.DatetimeIndex | None:
    """The dates that an index stands for, if it holds dates, periods or whole numbers such as 201912."""
    if isinstance(times, pd.DatetimeIndex):
        return times
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    is_row_count = isinstance(times, pd.RangeIndex) and times.name is None
    if times.dtype.kind not in "iu" or is_row_count or times.empty:
        return None
    return numbers_as_dates(times.to_numpy())


def label(time: object) -> str:
    """A time as it is written in a message."""
    return str(time).removesuffix(" 00:00:00")


def _is_ordered_time(times: pd.Index) -> bool:
    is_time = isinstance(times, pd.PeriodIndex) or times.dtype.kind in "iufmM"
    return is_time and times.is_monotonic_increasing and times.is_unique


def _is_plainly_even(times: pd.Index) -> bool:
    if isinstance(times, pd.RangeIndex):
        return True
    return times.dtype.kind in "mM" and times.freq is not None


def _usual_step(steps: np.ndarray) -> tuple[float, bool]:
    """The step from one row to the next, and whether the rows are regular enough to have one."""
    quartile = (len(steps) - 1) // 4
    median = (len(steps) - 1) // 2
    ranked = np.partition(steps, [quartile, median])
    n_on_grid = np.count_nonzero(np.abs(steps - ranked[quartile]) <= 0.01 * ranked[quartile])
    if ranked[quartile] > 0 and n_on_grid >= ON_GRID * len(steps):
        return ranked[quartile], True
    return ranked[median] or steps.max(), np.mean(steps > LATE * ranked[median]) < IRREGULAR


def _gaps(calendar: Calendar) -> np.ndarray:
    step, is_regular = _usual_step(calendar.steps)
    return is_regular & (calendar.steps > LATE * step) & np.logical_not(calendar.is_closed)


def _change_of_frequency(times: pd.Index, steps: np.ndarray) -> str | None:
    """A long run of equal steps, where another run has much shorter ones."""
    fewest = max(STEADY_RUN, len(steps) // 100)
    # Months differ in length by a tenth, and weekly steps of open days by a holiday.
    edges = np.flatnonzero(np.abs(np.diff(steps)) > 0.2 * steps[1:]) + 1
    edges = np.concatenate([[0], edges, [len(steps)]])
    firsts = edges[:-1][np.diff(edges) >= fewest]
    if not len(firsts):
        return None
    slow = firsts[steps[firsts].argmax()]
    is_fast = LATE * steps < steps[slow]
    is_fast_run = is_fast[:-2] & is_fast[1:-1] & is_fast[2:]
    if is_fast_run.sum() < fewest / 2:
        return None
    fast = is_fast_run.argmax()
    labels = [label(time) for time in times[[slow, slow + 1, fast, fast + 1]]]
    return "{} is followed by {}, but {} by {}".format(*labels)


def _calendar(times: pd.Index) -> Calendar:
    dates = as_dates(times)
    if dates is None:
        return _counted(times)
    calendar = _dated(dates)
    if isinstance(times, pd.PeriodIndex):
        if np.ptp(np.diff(times.asi8)) == 0 and calendar.unit != "open day":
            step = times.asi8[-1] - times.asi8[-2]
            last = times.asi8[-1]
            return calendar._replace(ahead=lambda n: pd.PeriodIndex.from_ordinals(last + step * n, freq=times.freq))
        return calendar._replace(ahead=lambda n: calendar.ahead(n).to_period(times.freq))
    if times.dtype.kind in "iu":
        return calendar._replace(ahead=lambda n: _as_numbers(calendar.ahead(n), times, dates))
    return calendar


def _as_numbers(future: pd.DatetimeIndex, times: pd.Index, dates: pd.DatetimeIndex) -> pd.Index:
    """Dates in the spelling of `times`: 20191231, 201912, or 201904 for a quarter."""
    if times[-1] // 10_000 == dates[-1].year:
        return future.strftime("%Y%m%d").astype(int)
    if (times % 100 == dates.month).all():
        return future.strftime("%Y%m").astype(int)
    return (100 * future.year + future.quarter).astype(int)


def _counted(times: pd.Index) -> Calendar:
    """Numbers, durations or instants, a fixed step apart."""
    if times.dtype.kind not in "mM":
        steps = np.diff(times.to_numpy())
        return Calendar(steps, False, lambda n: pd.Index(times[-1] + _usual_step(steps)[0] * n), "unit")
    ticks = np.diff(times.asi8)
    steps = ticks * (np.timedelta64(1, times.unit) / np.timedelta64(1, "us"))

    def ahead(n: np.ndarray) -> pd.Index:
        return times[-1] + pd.to_timedelta(_usual_step(ticks)[0] * n, times.unit)

    return Calendar(steps, False, ahead, "microsecond")


def _dated(dates: pd.DatetimeIndex) -> Calendar:
    """The calendar of dates. Days and opening hours are those of the clock on the wall, in the dates' own zone."""
    local = dates if dates.tz is None else dates.tz_localize(None)
    wall = local.to_numpy().astype("datetime64[us]", copy=False).view(np.int64)
    if 4 * np.count_nonzero(wall[1:] - wall[:-1] < DAY - HOUR) >= len(wall) - 1:
        return _sessions(dates, wall)
    # Daylight saving can move a daily stamp by an hour, even across midnight.
    time_of_day = np.sort(wall[-3:] % DAY)[len(wall[-3:]) // 2]
    days = _daily(((wall - time_of_day + DAY // 2) // DAY).astype("datetime64[D]"))
    return days._replace(ahead=lambda n: _in_zone(days.ahead(n).as_unit("us").asi8 + time_of_day, dates))


def _in_zone(wall: np.ndarray, like: pd.DatetimeIndex) -> pd.DatetimeIndex:
    times = pd.DatetimeIndex(wall.astype("datetime64[us]"))
    return times.tz_localize(like.tz, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")


def _daily(days: np.ndarray) -> Calendar:
    """Rows a day or more apart."""
    steps = np.diff(days).astype(int)
    step = _usual_step(steps)[0]
    monthly = _monthly(days, steps, int(step)) if step > 7 else None
    if monthly is not None:
        return monthly
    is_open = _open_weekdays(days)
    if step >= 7 or is_open.all() or np.ptp(steps) == 0:
        return Calendar(steps, False, lambda n: pd.DatetimeIndex(days[-1] + step * n), "day")
    steps = np.busday_count(days[:-1], days[1:], is_open)
    absent = np.where(steps <= LONGEST_HOLIDAY + 1, np.maximum(steps - 1, 0), 0)
    # A few weeks around the new year hold three holidays.
    are_holidays = absent.sum() <= 3 + HOLIDAY_SHARE * len(days)

    def ahead(counts: np.ndarray) -> pd.Index:
        return pd.DatetimeIndex(np.busday_offset(days[-1], counts, "backward", is_open))

    return Calendar(steps, are_holidays & (absent > 0), ahead, "open day")


def _open_weekdays(days: np.ndarray) -> np.ndarray:
    """Whether each of Monday to Sunday has rows. A day is closed only if the data pass it twice, or pass a weekend."""
    since_monday = days.astype(int) + 3  # 1970 began on a Thursday
    passed = np.bincount(np.arange(since_monday[0], since_monday[-1] + 1) % 7, minlength=7)
    filled = np.bincount(since_monday % 7, minlength=7)
    share = filled / np.maximum(passed, 1)
    is_closed = (share < RARELY_OPEN * share.max()) & (passed > 1)
    is_closed[5:] |= passed[5:].all() and not filled[5:].any()
    return ~is_closed


def _monthly(days: np.ndarray, steps: np.ndarray, step: int) -> Calendar | None:
    """Rows on one day, or on a few fixed days, of the month; None if they are spaced otherwise."""
    months = days.astype("datetime64[M]")
    day = (days - months).astype(int) + 1
    day_or_end = np.where(days + 1 == months + 1, 31, day)
    is_on_one_day = (day == day[0]).all() or (day_or_end == 31).all()
    if not is_on_one_day and len(days) > 3 and np.mean(steps == step) >= ALWAYS:
        return None  # such as every 14, 28 or 30 days
    counts = months.astype(int)
    if (counts[1:] > counts[:-1]).all() and abs(step - MONTH * round(step / MONTH)) < 7:
        return _by_rules(counts, lambda: [_day_of_month(pd.DatetimeIndex(days[-RECENT:]))], "month")
    fixed, slots = np.unique(day_or_end, return_inverse=True)
    if not 1 < len(fixed) <= min(MOST_IN_A_MONTH, len(days) / 2):
        return None
    rules = [pd.DateOffset(day=int(number)) for number in fixed]
    return _by_rules(len(fixed) * counts + slots, lambda: rules, "fixed day")


def _by_rules(counts: np.ndarray, find_rules: Callable[[], list[pd.DateOffset]], unit: str) -> Calendar:
    """A calendar with a day in each month for each rule. The rules are only needed, and sought, for labels."""
    steps = np.diff(counts)

    def ahead(n: np.ndarray) -> pd.Index:
        rules = find_rules()
        month, slot = np.divmod(counts[-1] + _usual_step(steps)[0] * n, len(rules))
        firsts = pd.DatetimeIndex(month.astype("datetime64[M]"))
        return pd.DatetimeIndex(np.choose(slot, [_on_day(firsts, rule) for rule in rules]))

    return Calendar(steps, False, ahead, unit)


def _day_of_month(days: pd.DatetimeIndex) -> pd.DateOffset:
    """The rule, such as "the last working day" or "the third Friday", that gives most of these days."""
    last = days[-1]
    rules = [
        pd.offsets.MonthEnd(0),
        pd.DateOffset(day=int(np.bincount(days.day).argmax())),
        pd.offsets.BMonthEnd(0),
        pd.offsets.BMonthBegin(0),
        pd.offsets.LastWeekOfMonth(weekday=last.day_of_week),
        pd.offsets.WeekOfMonth(week=min(3, (last.day - 1) // 7), weekday=last.day_of_week),
    ]
    firsts = pd.DatetimeIndex(days.to_numpy().astype("datetime64[M]"))
    if days.day.nunique() == 1 and not days.is_month_end.all():
        return rules[1]
    return max(rules, key=lambda rule: np.sum(_on_day(firsts, rule) == days))


def _on_day(firsts: pd.DatetimeIndex, rule: pd.DateOffset) -> pd.DatetimeIndex:
    """The day that a rule picks in each of the months that begin on `firsts`."""
    if type(rule) is pd.DateOffset:
        return firsts + pd.to_timedelta(np.minimum(rule.day, firsts.days_in_month) - 1, "D")
    return pd.DatetimeIndex([rule.rollforward(first) for first in firsts])


def _sessions(dates: pd.DatetimeIndex, wall: np.ndarray) -> Calendar:
    """Rows less than a day apart. A pause that recurs at the same time of the day or week is closed time."""
    calendar = _counted(dates)
    is_late = calendar.steps > LATE * _usual_step(calendar.steps)[0]
    is_closed = _recurs(wall, DAY, is_late & (calendar.steps >= HOUR))
    is_closed |= _recurs(wall, WEEK, is_late & (calendar.steps >= DAY))
    if not is_closed.any():
        return calendar
    firsts = np.flatnonzero(np.diff(wall // DAY, prepend=wall[0] // DAY - 1) > 0)
    days = _daily((wall[firsts] // DAY).astype("datetime64[D]"))
    is_closed[firsts[1:][_gaps(days)] - 1] = False
    return calendar._replace(is_closed=is_closed, ahead=lambda n: _in_zone(_opening_hours(wall, days, n), dates))


def _recurs(wall: np.ndarray, cycle: int, is_pause: np.ndarray) -> np.ndarray:
    """Which pauses begin, or end, at a time in the cycle at which the rows always do."""
    recurs = np.zeros(len(is_pause), bool)
    for edge in (wall[:-1], wall[1:]):
        if is_pause.any():
            phases, _ = pd.factorize(edge % cycle)
            n_pauses = np.bincount(phases, is_pause)
            recurs |= ((n_pauses > 1) & (n_pauses >= ALWAYS * np.bincount(phases)))[phases]
    return recurs & is_pause


def _opening_hours(wall: np.ndarray, days: Calendar, counts: np.ndarray) -> np.ndarray:
    """Future times: on each open day, those that the same weekday had in the last three weeks."""
    recent = wall[np.searchsorted(wall, wall[-1] - 3 * WEEK) :]
    cycle = WEEK if recent[-1] - recent[0] >= 2 * WEEK else DAY
    phases = np.unique(recent % cycle)
    today = wall[-1] // DAY * DAY
    future: list[int] = []
    for midnight in [today, *days.ahead(np.arange(1, counts.max() + 8)).as_unit("us").asi8]:
        hours = phases[phases // DAY == midnight % cycle // DAY] % DAY
        if not len(hours):  # a weekday that was a holiday in each of those weeks
            hours = np.unique(phases % DAY)
        future.extend(midnight + hours[midnight + hours > wall[-1]])
        if len(future) >= counts.max():
            break
    return np.array(future)[counts - 1]
