"""Stage 4: making the clock. The columns that tell the time, or count the rows, are never series."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from lagspec.data.table.columns import Column, Options, Table
from lagspec.dates import (
    DATE_NAME,
    PARTS,
    YEARS,
    DateError,
    from_parts,
    numbers_as_dates,
    part_numbers,
    past_midnight,
    refuse_unread_dates,
    to_dates,
)
from lagspec.frames import is_time_name

COUNTER_NAME = re.compile(r"tr|n|no\.?|index|idx|id|row|obs|frame|step|sample|timepoint|unnamed: 0", re.IGNORECASE)
CALENDAR_NAME = re.compile(r"year|quarter|month|day", re.IGNORECASE)
FEWEST_ROWS = 8  # fewer values may rise steadily by chance
MOSTLY = 0.8  # not all, as a few rows may be absent or wrong
WOBBLE = 0.2  # of a step: how far rounding moves a steady count, such as decimal years, off its line
FULL_DATE = 1e7  # a long column of numbers such as 20200131 is dates under any name: chance seldom gives one
UNIX_TIME = 1e8  # seconds since 1970 have been larger since 1973, and hardly change within one recording

# How good a clock a column is, the best first. A counter that starts again orders nothing, but is no series either.
Role = IntEnum("Role", "CHOSEN DATES NUMBERED_DATES TIME_OF_DAY NAMED_TIME COUNTER LEFT_OUT SERIES")


class Clock(NamedTuple):
    """The rows' times (None if there are none), the columns that gave them, and the others that are no series."""

    times: pd.Index | None
    sources: list[Column]
    others: tuple[Column, ...] = ()
    dayfirst: bool | None = None


class Course(NamedTuple):
    """How a column's values run: enough to judge, whole, only rising or only falling, mostly by ones, like years."""

    is_long: bool
    is_whole: bool
    is_ordered: bool
    by_ones: bool
    are_years: bool


def make_clock(table: Table, options: Options) -> Clock:
    """The time of each row of a typed table: from its best `Role`, or from columns for the parts of a date."""
    if options.time is False:
        return Clock(None, [])
    reserved = {*map(str, options.keep), options.value, *np.ravel(options.name or [])}
    columns = [column for column in table.columns if column.name not in reserved] or table.columns
    roles = {column: role(column, column is table.columns[0]) for column in columns}
    if options.time is not None and options.time is not True:
        roles[table.column(options.time, "time")] = Role.CHOSEN
    main = min(roles, key=roles.__getitem__)
    parts = _parts(columns, {}) if roles[main] > Role.DATES else {}
    clock = Clock(None, [])
    try:
        if len(parts) > 1 and not options.date_format:
            clock = Clock(_from_parts(parts).rename("date"), list(parts.values()))
        elif roles[main] < Role.LEFT_OUT or options.date_format:
            clock = _from_column(main, options)
        elif main.kind == "text" and not main.fault and len(main.cells.unique()) == len(main.cells):
            refuse_unread_dates(main.cells.to_pylist())
    except DateError as error:
        raise main.error(error.position, error.problem) from None
    clock = _with_time_of_day(clock, columns)
    exempt = {*clock.sources, *(c for c in columns if c.name in map(str, options.columns or []))}
    others = tuple(column for column in roles if roles[column] < Role.SERIES and column not in exempt)
    if clock.sources:
        table.notes.append(f"The time is from {' and '.join(column.label for column in clock.sources)}.")
    else:
        table.notes.append("No column tells the time, so the rows are taken as consecutive, the oldest first.")
    if others:
        labels = ", ".join(column.label for column in others[:20])
        table.notes.append(f"Left out, as they tell the time or count the rows: {labels}. Set keep to use one.")
    return clock._replace(others=others)


def role(column: Column, is_first: bool) -> Role:
    """What a column is to the clock, by its name and by how its values behave."""
    if column.kind == "dates":
        return Role.DATES
    if column.kind == "clock":
        return Role.TIME_OF_DAY
    is_named_date = bool(DATE_NAME.fullmatch(column.name))
    if is_first and is_named_date:
        return Role.NUMBERED_DATES
    values = column.values[np.isfinite(column.values)]
    is_named = is_time_name(column.name)
    if len(values) < 2:
        return Role.NAMED_TIME if is_named and not column.is_meant_as_numbers else Role.SERIES
    course = _course(values)
    is_label = bool(COUNTER_NAME.fullmatch(column.name)) or (is_first and not column.name)
    counts_first = is_first and (is_label or course.by_ones or (course.is_long and course.is_ordered))
    may_be_dates = is_named or counts_first or (course.is_long and values[0] > FULL_DATE)
    if may_be_dates and numbers_as_dates(values, is_named_date) is not None:
        return Role.NUMBERED_DATES
    if is_named and (course.is_ordered or course.are_years or _takes_turns(values)):
        return Role.NAMED_TIME
    if len(values) < len(column.values):
        return Role.SERIES
    if _counts_rows(column, course, is_first, is_label):
        return Role.COUNTER
    wraps = course.is_long and course.by_ones and not course.is_ordered
    is_unix_time = not column.name and course.is_ordered and values.min() > max(UNIX_TIME, 10 * np.ptp(values))
    is_calendar = course.is_whole and CALENDAR_NAME.fullmatch(column.name)
    return Role.LEFT_OUT if wraps or is_unix_time or is_calendar else Role.SERIES


def _course(values: np.ndarray) -> Course:
    steps = np.diff(values)
    return Course(
        is_long=len(values) >= FEWEST_ROWS,
        is_whole=np.array_equal(values, np.rint(values)),
        is_ordered=bool((steps.min() >= 0 or steps.max() <= 0) and steps.any()),
        by_ones=bool(max((steps == 1).sum(), (steps == -1).sum()) >= MOSTLY * len(steps)),
        are_years=YEARS[0] < values.min() <= values.max() < YEARS[1],
    )


def _counts_rows(column: Column, course: Course, is_first: bool, is_label: bool) -> bool:
    """A steady rise could be a series, so it takes the name of a label or two other signs. An uneven one takes both."""
    values = column.values
    if not course.is_ordered or not np.diff(values).all():  # the count of a long table starts again
        return is_first and is_label and bool(column.name) and (course.by_ones or course.are_years)
    wobble = np.ptp(values - np.linspace(values[0], values[-1], len(values)))
    is_steady = course.by_ones or wobble <= WOBBLE * np.ptp(values) / (len(values) - 1)
    is_plain = (course.by_ones and values.min() in (0, 1)) or (course.are_years and (course.by_ones or not column.name))
    has_signs = is_first + course.is_long + is_plain >= 2
    return (is_steady and (is_label or has_signs)) or (course.is_whole and is_label and has_signs)


def _takes_turns(values: np.ndarray) -> bool:
    """Whether values are those of a count that is shuffled, or that starts again for each series of a long table."""
    distinct, counts = np.unique(values, return_counts=True)
    steps = np.diff(distinct)
    if len(steps) < 2 or np.mean(np.isclose(steps, np.median(steps), rtol=0.01)) < MOSTLY:
        return False
    return np.ptp(counts) == 0 or np.mean(np.isclose(np.abs(np.diff(values)), np.median(steps), rtol=0.01)) >= MOSTLY


def _from_column(column: Column, options: Options) -> Clock:
    dayfirst = None
    values = column.values
    if column.kind in ("dates", "text") or options.date_format:
        times, dayfirst = to_dates(column.text, options.dayfirst, options.date_format)
    elif not np.isfinite(values).all():
        raise DateError(
            int(np.isfinite(values).argmin()), "is not a time. Mend it, or set time to another column or false."
        )
    elif column.kind == "clock":
        times = pd.Index(past_midnight(values))
    else:
        is_stamp = bool(DATE_NAME.fullmatch(column.name))
        times = numbers_as_dates(values, is_stamp)
        if times is None:
            is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
            times = pd.Index(values.astype(int) if is_whole else values)
    return Clock(times.rename(column.name or None), [column], dayfirst=dayfirst)


def _with_time_of_day(clock: Clock, columns: list[Column]) -> Clock:
    """Dates joined with a column of times of day; or, if they repeat, with columns of hours and minutes."""
    days = clock.times
    if not isinstance(days, pd.DatetimeIndex) or not days.is_normalized:
        return clock
    sources = [column for column in columns if column.kind == "clock"][:1]
    seconds = sum(column.values for column in sources)
    if not sources and not days.is_unique:
        parts = _parts([column for column in columns if column.name], {"date": clock.sources[0]})
        units = {part: size for part, size in (("hour", 3600), ("minute", 60), ("second", 1)) if part in parts}
        sources = [parts[part] for part in units]
        seconds = sum(size * _numbers(parts[part]) for part, size in units.items())
    if not np.isfinite(seconds).all():
        raise sources[0].error(np.isfinite(seconds).argmin(), "is not a time of day. Mend it.")
    times = days + pd.to_timedelta(np.round(1e6 * seconds), unit="us").as_unit("us")
    return clock._replace(times=times.as_unit("us"), sources=clock.sources + sources)


def _parts(columns: list[Column], parts: dict[str, Column]) -> dict[str, Column]:
    """`parts`, with the columns that hold finer parts of a date.

    Without names, they are a first column of years, and as many of the next ones as it takes to tell the rows apart.
    """
    for part, (names, largest, after) in PARTS.items():
        free = [column for column in columns if column not in parts.values()]
        matching = [column for column in free if re.fullmatch(names, column.name, re.IGNORECASE)]
        if free and not free[0].name and part in ("year", "month", "day", "hour", "minute") and not matching:
            repeats = not parts or pd.DataFrame({key: _numbers(c) for key, c in parts.items()}).duplicated().any()
            is_possible = part != "year" or (_numbers(free[0]) > YEARS[0]).all()
            matching = free[:1] if repeats and is_possible else []
        if matching and (not after or any(coarser in parts for coarser in after)):
            numbers = _numbers(matching[0])
            if np.mean(np.isin(numbers, np.arange(largest + 1))) >= MOSTLY:
                parts = {**parts, part: matching[0]}
    return parts


def _numbers(column: Column) -> np.ndarray:
    return column.values if column.kind == "numbers" else part_numbers(column.text)


def _from_parts(parts: dict[str, Column]) -> pd.DatetimeIndex:
    numbers = {part: np.nan_to_num(_numbers(column), nan=np.inf, posinf=np.inf) for part, column in parts.items()}
    if list(parts) == ["year", "month"] and parts["month"].name.lower() in ("", "period"):
        numbers["period"] = numbers.pop("month")
    times = from_parts(numbers)
    if times.hasnans:
        raise parts["year"].error(
            times.isna().argmax(), f"and its {', '.join(list(parts)[1:])} give no date. Mend the row, or set time."
        )
    return times
