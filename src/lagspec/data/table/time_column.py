"""Which columns tell the time. None of them is ever a series."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from lagspec.data.table.columns import Column, TableError
from lagspec.data.table.dates import holds_dates, numbers_as_dates, to_dates

DATE_NAME = re.compile(r"(.*[ _.]|sas|obs)?(date|datum|fecha|datetime|timestamp)([ _.].*)?", re.IGNORECASE)
TIME_NAME = re.compile(
    r"(time|year|yr|jahr|period|quarter|month|week|day)([ _]?(\(.*\)|s|ms|sec|index))?", re.IGNORECASE
)
COUNTER_NAME = re.compile(r"t|tr|n|no\.?|index|idx|id|row|obs|frame|step|sample|timepoint|unnamed: 0|", re.IGNORECASE)

Numbers = Callable[[Column], np.ndarray | None]


def find_time(
    columns: list[Column], numbers: Numbers, chosen: Column | None, dayfirst: bool | None, date_format: str | None
) -> tuple[pd.Index | None, list[Column]]:
    """The rows' times, if the table has any, and the columns that tell the time, the main one first."""
    dated = [column for column in columns if holds_dates(column)]
    others = [column for column in columns if column.position not in {c.position for c in dated}]
    counters = [column for column in others if _counts(column, numbers, column is columns[0], bool(dated))]
    named = [column for column in others if DATE_NAME.fullmatch(column.name) or TIME_NAME.fullmatch(column.name)]
    calendar = {c.name.lower(): c for c in named if c.name.lower() in ("year", "quarter", "month", "day")}
    # Beside dates, a column named "time" or "week" is a series unless it counts, or holds no numbers.
    named = [c for c in named if not dated or c.name.lower() in calendar or _safely(numbers, c) is None]
    ranked = (
        [chosen] * (chosen is not None)
        + dated
        + sorted(named, key=lambda c: not DATE_NAME.fullmatch(c.name))
        + counters
    )
    used = list({column.position: column for column in ranked if column}.values())
    if not used and not date_format:
        _refuse_unread_dates(columns[0], numbers)
        return None, []
    main = used[0] if used else columns[0]
    if holds_dates(main) or date_format or (values := _safely(numbers, main)) is None:
        if not chosen and main.name.lower() in calendar and "year" in calendar:
            return _from_calendar(calendar, numbers), used
        if _is_clock(main) and not date_format:
            return pd.Index(_clock(main).total_seconds(), name=main.name or None), used
        dates = to_dates(main, dayfirst, date_format)
        clocks = [column for column in others if _is_clock(column)]
        return (dates + _clock(clocks[0]) if clocks else dates).rename(main.name or None), (used or [main]) + clocks[:1]
    if np.isnan(values).any():
        raise main.error(
            int(np.isnan(values).argmax()), "is not a time. Mend it, or set time to another column or false."
        )
    if not chosen and main.name.lower() in calendar and "year" in calendar and len(calendar) > 1:
        return _from_calendar(calendar, numbers), used
    times = numbers_as_dates(values, bool(DATE_NAME.fullmatch(main.name)))
    times = pd.Index(values.astype(int) if (values % 1 == 0).all() else values) if times is None else times
    return times.rename(main.name or None), used


def _safely(numbers: Numbers, column: Column) -> np.ndarray | None:
    try:
        return numbers(column)
    except TableError:
        return None


def _counts(column: Column, numbers: Numbers, is_first: bool, has_dates: bool) -> bool:
    """Whether a column holds row numbers, years, or another steady count."""
    values = _safely(numbers, column)
    if values is None or len(values) < 2 or np.isnan(values).any():
        return False
    steps, is_whole = np.diff(values), (values % 1 == 0).all()
    is_suspect = bool(COUNTER_NAME.fullmatch(column.name) or TIME_NAME.fullmatch(column.name))
    if is_first and is_whole and not has_dates and (is_suspect or len(values) >= 8):
        # In a long table the times repeat, so it is the distinct ones that must count.
        distinct = np.unique(values)
        are_years = 1500 < distinct[0] <= distinct[-1] < 2200 and column.name and is_suspect
        is_row_name = column.name and is_suspect and len(distinct) > 2 and (np.diff(distinct) == 1).all()
        is_ordered = (steps >= 0).all() or (steps <= 0).all()
        if (
            are_years
            or (is_row_name and len(values) % len(distinct) == 0)
            or (is_ordered and numbers_as_dates(values, False) is not None)
        ):
            return True
    if not ((steps > 0).all() or (steps < 0).all()):
        return False
    by_ones = is_whole and np.mean(np.abs(steps) == 1) >= 0.8
    if by_ones and (values.min() in (0, 1) or 1500 < values.min() < 2200):
        return is_suspect or len(values) >= 8 or (is_first and not has_dates)
    is_steady = np.abs(values - np.linspace(values[0], values[-1], len(values))).max() <= 0.1 * abs(steps.mean())
    if is_first and not has_dates and len(values) >= 8 and (by_ones or is_steady):
        return True
    return bool(
        is_suspect and (column.name or is_first) and (is_steady or (is_whole and is_first and len(values) >= 8))
    )


def _from_calendar(calendar: dict[str, Column], numbers: Numbers) -> pd.DatetimeIndex:
    """Dates from separate columns for the year and the quarter, month or day."""
    parts = {}
    for name, column in calendar.items():
        text = pd.Series(column.cells).astype(str).str.strip()
        months = pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
        values = _safely(numbers, column)
        parts[name] = (
            pd.to_numeric(text.str.lstrip("QqMm"), errors="coerce").fillna(months) if values is None else values
        )
    month = parts.get("month", 3 * parts.get("quarter", 1) - 2)
    dates = pd.to_datetime(
        pd.DataFrame({"year": parts["year"], "month": month, "day": parts.get("day", 1)}), errors="coerce"
    )
    if dates.hasnans:
        raise calendar["year"].error(int(dates.isna().argmax()), f"and {', '.join(calendar)} give no date. Set time.")
    return pd.DatetimeIndex(dates, name="date").as_unit("us")


def _is_clock(column: Column) -> bool:
    return column.is_text and all(re.fullmatch(r"\d\d?:\d\d(:\d\d(\.\d+)?)?", cell.strip()) for cell in column.cells)


def _clock(column: Column) -> pd.TimedeltaIndex:
    return pd.to_timedelta([cell.strip() + ":00" * (cell.count(":") == 1) for cell in column.cells])


def _refuse_unread_dates(first: Column, numbers: Numbers) -> None:
    """Row labels with digits may be dates in a spelling that is not known, and then the order is not known either."""
    if not first.is_text or _safely(numbers, first) is not None or len(set(first.cells)) < len(first.cells):
        return
    digits = [re.findall(r"\d+", cell) for cell in first.cells]
    numbered = [int(found[0]) for found in digits if len(found) == 1]
    is_numbered = len(numbered) == len(digits) and (np.diff(numbered) == 1).all()
    if all(digits) and not is_numbered and numbers(first) is None:
        raise first.error(0, "may be a date in an unknown spelling. Set date_format, or set time to false.")
