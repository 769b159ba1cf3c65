"""Dates as people write them: as text, as numbers, or in several columns. Frames and files share these rules."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT = pd.ArrowDtype(pa.large_string())
DATE_NAME = re.compile(
    r"(.*[ _.<]|sas|obs|cal)?(date|datum|fecha|datetime|timestamp|time.period|yyyymm(dd)?)([ _.>].*)?", re.IGNORECASE
)
TIME_NAME = re.compile(
    r"(t|times?|zeit|year|yr|jahr|period|quarter|month|week|day)([ _]?(\(.*\)|\[.*\]|s|ms|sec|index))?", re.IGNORECASE
)
MONTHS = {name: number for number, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), 1)}
MONTH = rf"(?P<month>(?:{'|'.join(MONTHS)})[a-z]{{0,6}})\.?"
YEAR = r"(?P<year>\d{4})"
ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
WEEKDAY = r"(?:[a-z]{2,9}\.?,? )?"
SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<year>(?:18|19|20|21)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
        rf"{WEEKDAY}(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?(?P<c>\d{{4}}|\d\d)",
        rf"{YEAR}[-:_ ]?Q(?P<quarter>[1-4])",
        rf"(?=Q|.Q)Q?(?P<quarter>[1-4])Q?[-/ ]?{YEAR}",
        rf"{YEAR}[- ]?[HS](?P<half>[12])",
        rf"{YEAR}-?(?-i:W)(?P<week>[0-5]\d)",
        rf"{YEAR}(?:[-/]|[- ]?M)(?P<month>\d\d?)",
        rf"{YEAR}:(?P<period>\d\d?)",
        r"(?:FY ?)?(?P<year>(?:18|19|20)\d\d)[-/–](?P<month>(?:18|19|20)?\d\d)",  # see _without_fiscal_ends
        rf"FY ?{YEAR}",
        rf"(?P<month>\d\d?)[-/.]{YEAR}",
        rf"{WEEKDAY}{DAY}[-/ ]?{MONTH},?[-/ ]?{ANY_YEAR}",
        rf"{WEEKDAY}{MONTH}[- ]{DAY}(?:, ?|[- ]){ANY_YEAR}",
        rf"{MONTH}[- ]?{ANY_YEAR}",
        rf"{YEAR}[- ]?{MONTH}(?:[- ]{DAY})?",
    )
]
# Arrow matches this too, so it keeps to the syntax that RE2 and Python share.
STAMP = (
    r"(?i)^(?P<day>.*?)(?:(?:^|[ T,_]{1,3})(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<noon>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)


class Part(NamedTuple):
    """A part of a date that has a column of its own: its names, its largest value, and the parts that it may follow."""

    names: str
    largest: int
    after: tuple[str, ...]


PARTS = {
    "year": Part("year|yr|yy|yyyy|jahr", 2200, ()),
    "quarter": Part("quarter|qtr", 4, ("year",)),
    "month": Part("month|mon|mo|mm|monat|period", 12, ("year",)),
    "week": Part("week", 53, ("year",)),
    "day": Part("day|dy|dd|tag", 31, ("month",)),
    "day_of_year": Part("doy|day|day.?of.?year", 366, ("year",)),
    "hour": Part("hour([ _]?ending)?|hr|hh|stunde", 24, ("day", "day_of_year", "date")),
    "minute": Part("minute|min|mm|mn", 59, ("hour",)),
    "second": Part("second|sec|ss", 60, ("minute",)),
}
# What the three numbers of 01/02/03 may mean.
DAY_FIRST = ("day", "month", "year")
MONTH_FIRST = ("month", "day", "year")
YEAR_FIRST = ("year", "month", "day")
LONGEST = 60  # characters of a date
YEARS = (1500, 2200)  # numbers between these may be years
YEARS_AHEAD = 5  # a year of two digits is the latest that is no further ahead than this
FEWEST_EVEN = 13  # twelve first days of the months are also twelve days of January


class DateError(ValueError):
    """The label at `position` is no date, or may be two. `problem` completes a sentence that begins with it."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(position, problem)
        self.position = position
        self.problem = problem


class Dates(NamedTuple):
    """Parsed dates, and whether those such as 01/02/2020 had the day first (None if there were none)."""

    times: pd.DatetimeIndex
    dayfirst: bool | None = None


def looks_like_date(cell: str) -> bool:
    """Whether a text is in a known spelling of dates, with or without a time of day."""
    stamp = re.match(STAMP, cell.strip()[:LONGEST])
    return stamp is not None and bool(_fields(stamp["day"]))


def is_time_label(cell: str) -> bool:
    """Whether a text is a date, a time of day, or a number such as 2020 or 202001."""
    if re.fullmatch(r"(18|19|20)\d\d(\.?(0[1-9]|1[0-2]))?|\d\d?:\d\d[\d:.]*( ?[AP]M)?", cell):
        return True
    return looks_like_date(cell)


def to_dates(cells: Any, dayfirst: bool | None = None, date_format: str | None = None) -> Dates:
    """Read texts as dates. A month, quarter or week is its first day, and times of day with an offset become UTC.

    Parameters
    ----------
    cells : the texts, shape (n_times,).
    dayfirst : the order in 01/02/2020. By default it is the only order that gives valid or evenly spaced dates.
    date_format : a `strptime` format, for other spellings.

    Raises
    ------
    DateError : if a text is no date, or the order of day and month is open.
    """
    text = pd.Series(cells, dtype=TEXT).fillna("").str.strip()
    if date_format:
        times = pd.to_datetime(text.astype(object), format=date_format, errors="coerce", utc=True)
        return Dates(_complete(pd.DatetimeIndex(times).tz_localize(None)))
    with suppress(ValueError):  # most dates are plain ISO 8601, and need no closer look
        return Dates(pd.DatetimeIndex(pa.array(text).cast(pa.timestamp("us")).to_numpy()))
    stamps = text.str.extract(STAMP)
    codes, days = pd.factorize(stamps["day"], use_na_sentinel=False)
    fields = pd.DataFrame([_fields(str(day)) for day in days], dtype=object)
    readings = [Dates(times[codes], order) for times, order in _readings(_without_fiscal_ends(fields), dayfirst)]
    times, dayfirst = _only_reading(readings)
    clock, offset = _clock(stamps)
    # Daily rows are local days whatever their offset.
    if clock.any():
        times = times + pd.to_timedelta(np.round(1e6 * (clock - offset)), unit="us")
    return Dates(_complete(times), dayfirst)


def to_clock(cells: Any) -> np.ndarray:
    """Texts such as 9:30, 6:00 PM or 18.00.00 as seconds since midnight, and NaN for any other."""
    text = pd.Series(cells, dtype=TEXT).str.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3", regex=True)
    stamps = text.str.extract(STAMP)
    return np.where((stamps["hour"].fillna("") != "") & (stamps["day"] == ""), _clock(stamps)[0], np.nan)


def past_midnight(seconds: np.ndarray) -> np.ndarray:
    """Times of day that go on counting after midnight, if that makes them one run, forwards or backwards."""
    unwrapped = np.unwrap(seconds, period=86_400)
    is_one_run = len(np.unique(seconds)) == len(seconds) and len(set(np.sign(np.diff(unwrapped)))) == 1
    return unwrapped if is_one_run else seconds


def numbers_as_dates(values: np.ndarray, is_named_date: bool = False) -> pd.DatetimeIndex | None:
    """Numbers such as 20200131, 202001, 2020.01 and 2020.1 (a quarter) as dates; None if they are not such.

    With `is_named_date`, so are 2020013109 and finer stamps, a spreadsheet's count of days, and Unix times.
    """
    low = values.min()
    high = values.max()
    # Each spelling is a whole number once it is shifted, and its last digits follow the year.
    for shift, size in ((1, 10_000), (1, 100), (10, 10), (100, 100)):
        if not YEARS[0] * size < low * shift <= high * shift < YEARS[1] * size:
            continue
        year, rest = np.divmod(np.round(values * shift, 6), size)
        parts = {"year": year, "period": rest}
        if size == 10_000:
            parts = {"year": year, "month": rest // 100, "day": rest % 100}
        times = from_parts(parts)
        if not times.hasnans and (size > 10 or rest.max() <= 4):
            return times
    if not is_named_date:
        return None
    if re.fullmatch(r"(19|20)\d\d(\d\d){3,5}", f"{high:.0f}"):
        with suppress(ValueError):
            digits = values.astype(np.int64).astype(str)
            return pd.to_datetime(digits, format="%Y%m%d%H%M%S"[: len(digits[0]) - 2]).as_unit("us")
    if 3000 < low <= high < 80_000:
        return pd.to_datetime(values, unit="D", origin="1899-12-30").round("s").as_unit("us")
    for unit, per_second in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        if 1e8 * per_second < low <= high < 5e9 * per_second:
            return pd.to_datetime(values, unit=unit).as_unit("us")
    return None


def part_named(name: Any) -> str | None:
    """The part of a date, as a key of `PARTS`, that a column of this name holds."""
    return next((part for part in PARTS if re.fullmatch(PARTS[part].names, str(name), re.IGNORECASE)), None)


def from_parts(parts: Mapping[str, Any] | pd.DataFrame) -> pd.DatetimeIndex:
    """Dates from their parts, as numbers or text, keyed as in `PARTS`. Parts that make no date give NaT.

    A "period" is a quarter if the year turns after the fourth, and otherwise a month. Weeks are those of ISO 8601.
    """
    table = pd.DataFrame({part: part_numbers(parts[part]) for part in parts})
    table = table.reindex(columns=[*PARTS, "half", "period"])
    latest = date.today().year + YEARS_AHEAD
    year = table["year"].where(table["year"] > 99, latest - (latest - table["year"]) % 100)
    if table["period"].max() == 4 and year.nunique() > 1:
        table["period"] = 3 * table["period"] - 2
    month = table["month"].fillna(table["period"]).fillna(3 * table["quarter"] - 2).fillna(6 * table["half"] - 5)
    days = pd.DataFrame({"year": year, "month": month.fillna(1), "day": table["day"].fillna(1)})
    is_valid = ((days % 1 == 0) & (days >= 1) & (days <= [9999, 12, 31])).all(axis=1) & (year > 999)
    times = pd.to_datetime(days[is_valid], errors="coerce").reindex(days.index).dt.as_unit("us")
    first_monday = 3 - (times.dt.day_of_week + 3) % 7
    later = (first_monday + 7 * table["week"] - 7).fillna(table["day_of_year"] - 1).where(month.isna()).fillna(0)
    seconds = 86_400 * later + table[["hour", "minute", "second"]].fillna(0) @ [3600, 60, 1]
    return pd.DatetimeIndex(times + pd.to_timedelta(seconds.where(seconds.abs() < 1e8), unit="s")).as_unit("us")


def refuse_unread_dates(labels: Any) -> None:
    """Raise `DateError` for row labels with numbers that do not ascend: they may be dates, and out of order."""
    numbers = [[(len(run), run) for run in re.findall(r"[1-9]\d*|0\b", label)] for label in labels]
    if all(numbers) and numbers != sorted(numbers):
        raise DateError(0, "may be a date in an unknown spelling. Set date_format, or set time to false.")


def _fields(day: str) -> dict[str, str]:
    matches = (spelling.fullmatch(day) for spelling in SPELLINGS)
    return next((match.groupdict() for match in matches if match), {})


def part_numbers(cells: Any) -> np.ndarray:
    """Numbers from 3, "03", "Q3", "M03" or "March". Other text is infinite, so that it makes no date."""
    cells = np.asarray(cells)
    if cells.dtype.kind in "iuf":
        return cells.astype(float)
    codes, distinct = pd.factorize(cells)
    words = [str(cell).strip().lower() for cell in distinct]
    numbers = pd.to_numeric(pd.Series([MONTHS.get(word[:3], word.lstrip("qm")) for word in words]), errors="coerce")
    return np.append(numbers.fillna(np.inf), np.nan)[codes]


def _without_fiscal_ends(fields: pd.DataFrame) -> pd.DataFrame:
    """2001-02 is a month. But beside 2002-03 and the like alone it is a fiscal year, dated as the year of its start."""
    if set(fields) != {"year", "month"} or len(fields) < 2:
        return fields
    lengths = pd.Series(part_numbers(fields["month"]) - part_numbers(fields["year"])) % 100
    return fields[["year"]] if (lengths == 1).all() else fields


def _readings(fields: pd.DataFrame, dayfirst: bool | None) -> list[Dates]:
    """The dates in each order of day and month that is possible."""
    if "a" not in fields:
        return [Dates(from_parts(fields.reindex(columns=fields.columns.union(["year"]))))]
    orders = [DAY_FIRST, MONTH_FIRST]
    if dayfirst is not None:
        orders = [DAY_FIRST if dayfirst else MONTH_FIRST]
    elif set(fields["mark"].dropna()) == {"."}:  # no country writes the month first with points
        orders = [DAY_FIRST]
    elif fields["c"].str.len().max() == 2:
        orders.append(YEAR_FIRST)
    numbers = fields[["a", "b", "c"]]
    others = fields.drop(columns=["a", "b", "c", "mark"])
    return [Dates(from_parts(numbers.set_axis(o, axis=1).combine_first(others)), o == DAY_FIRST) for o in orders]


def _only_reading(readings: list[Dates]) -> Dates:
    """The one reading that gives dates, or else the one that gives evenly spaced dates."""
    valid = [reading for reading in readings if not reading.times.hasnans]
    if len(valid) < 2:
        return min(readings, key=lambda reading: reading.times.isna().sum())
    even = [reading for reading in valid if _is_even(reading.times)]
    if len(even) == 1:
        return even[0]
    differs = np.any([reading.times != valid[0].times for reading in valid], axis=0)
    if differs.any():
        raise DateError(int(differs.argmax()), "may have the day or the month first. Set dayfirst, or date_format.")
    return Dates(valid[0].times)


def _is_even(days: pd.DatetimeIndex) -> bool:
    steps = np.diff(np.unique(days))
    return len(steps) + 1 >= FEWEST_EVEN and steps.max() <= 7 * steps.min()


def _clock(stamps: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The seconds since midnight (NaN for no such time), and the seconds by which the zone is ahead of UTC."""
    digits = stamps[["hour", "minute", "second", "zone_hours", "zone_minutes"]].fillna("").replace("", "0")
    hour, minute, second, zone_hours, zone_minutes = digits.astype("float64[pyarrow]").to_numpy(float).T
    noon = stamps["noon"].fillna("").str.upper()
    hour = np.where(noon != "", hour % 12 + 12 * (noon == "PM").to_numpy(bool), hour)
    clock = np.where((minute < 60) & (second <= 60), 3600 * hour + 60 * minute + second, np.nan)
    return clock, 3600 * zone_hours + 60 * np.copysign(zone_minutes, zone_hours)


def _complete(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    if times.hasnans:
        raise DateError(int(times.isna().argmax()), "is not a date. Mend it, or set date_format.")
    return times.as_unit("us").rename(None)
