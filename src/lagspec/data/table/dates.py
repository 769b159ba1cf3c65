"""Dates as people write them."""

import re
from datetime import date

import numpy as np
import pandas as pd

from lagspec.data.table.columns import Column

CLOCK = r"(?:[ T,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M)?)?"
ZONE = r"(?<=\d) ?(?:Z|UTC|[-+]\d\d:?\d\d)$"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
SPELLINGS = {
    "iso": rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{CLOCK}(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?",
    "numeric": rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({CLOCK})",
    "quarter": r"(\d{4})[-: ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4})",
    "month": r"(\d{4})(?:[-/:]|[- ]?M)(\d\d?)|(\d\d?)[-/](\d{4})",
    "named": rf"(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- ]?{MONTH}|{MONTH} \d\d?(?:st|nd|rd|th)?)"
    rf",?[- ]?(?:\d\d){{1,2}}{CLOCK}",
    "named month": rf"({MONTH})[- ](\d{{4}}|\d\d)|(\d{{4}})[- ]({MONTH})",
}
PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in SPELLINGS.items()}


def looks_like_date(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in PATTERNS.values())


def holds_dates(column: Column) -> bool:
    sample = [cell.strip() for cell in column.cells[:: len(column.cells) // 20 + 1]] if column.is_text else []
    return sum(map(looks_like_date, sample)) > sum(map(bool, sample)) / 2


def to_dates(column: Column, dayfirst: bool | None, date_format: str | None) -> pd.DatetimeIndex:
    # A long table repeats its dates, and each is parsed once, at the position where it first stands.
    codes, distinct = pd.factorize(column.cells, use_na_sentinel=False)
    firsts = np.unique(codes, return_index=True)[1]
    cells = pd.Series([str(cell).strip().removesuffix(".0") for cell in distinct], firsts, object)
    if date_format:
        dates = pd.to_datetime(cells, format=date_format, errors="coerce")
    else:
        kinds = cells.map(_spelling)
        parts = [_parse(column, cells[kinds == kind], kind, dayfirst) for kind in kinds.unique() if kind]
        dates = pd.concat(parts).reindex(cells.index) if parts else cells.map(lambda _: pd.NaT)
    if dates.isna().any():
        raise column.error(firsts[dates.isna().argmax()], "is not a date. Mend it, or set date_format.")
    return pd.DatetimeIndex(dates).as_unit("us")[codes]


def numbers_as_dates(values: np.ndarray, is_named_date: bool) -> pd.DatetimeIndex | None:
    """Dates stored as 20200131 or 202001; under a name such as "date", also Unix times and spreadsheet days."""
    low, high, is_whole = values.min(), values.max(), (values % 1 == 0).all()
    for spelling, scale in (("%Y%m%d", 1e4), ("%Y%m", 1e2)):
        if is_whole and 1800 * scale < low <= high < 2200 * scale:
            dates = pd.to_datetime(values.astype(int).astype(str), format=spelling, errors="coerce")
            return None if dates.hasnans else dates.as_unit("us")
    if is_named_date and 3000 < low <= high < 80_000:
        return pd.to_datetime(values, unit="D", origin="1899-12-30").round("s").as_unit("us")
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if is_named_date and 1e8 * scale < low <= high < 5e9 * scale:
            return pd.to_datetime(values, unit=unit).as_unit("us")
    return None


def _spelling(cell: str) -> str:
    return next((name for name, pattern in PATTERNS.items() if pattern.fullmatch(cell)), "")


def _parse(column: Column, cells: pd.Series, kind: str, dayfirst: bool | None) -> pd.Series:
    if kind == "iso":
        local = _iso(cells.str.replace(ZONE, "", regex=True))
        # Daily rows are local days whatever their offset; times of day are put on one clock, UTC.
        return local if (local == local.dt.normalize()).all() else _iso(cells)
    if kind == "named":
        dates = pd.to_datetime(cells, format="mixed", errors="coerce", dayfirst=True)
        is_short = ~cells.str.contains(r"\d{4}") & (dates.dt.year > date.today().year + 5)
        return dates.mask(is_short, dates - pd.DateOffset(years=100))
    parts = cells.str.extract(PATTERNS[kind])
    if kind == "quarter":
        return _iso(
            parts[0].fillna(parts[3]) + "-" + (3 * parts[1].fillna(parts[2]).astype(int) - 2).astype(str) + "-1"
        )
    if kind == "month":
        return _iso(parts[0].fillna(parts[3]) + "-" + parts[1].fillna(parts[2]) + "-1")
    if kind == "named month":
        text = parts[0].fillna(parts[3]).str[:3] + _full_year(parts[1].fillna(parts[2]))
        return pd.to_datetime(text, format="%b%Y", errors="coerce")
    return _day_and_month(column, parts, dayfirst)


def _day_and_month(column: Column, parts: pd.DataFrame, dayfirst: bool | None) -> pd.Series:
    """The one order of day and month that gives dates, or else the one that gives evenly spaced dates."""
    orders = [(3, 2, 0), (3, 0, 2)] if dayfirst is None else [(3, 2, 0) if dayfirst else (3, 0, 2)]
    if dayfirst is None and (parts[1] == ".").all():
        orders = orders[:1]  # no country writes the month first with points
    elif dayfirst is None and (parts[3].str.len() == 2).all():
        orders.append((0, 2, 3))
    readings = [_iso(_full_year(parts[y]) + "-" + parts[m] + "-" + parts[d] + parts[4]) for y, m, d in orders]
    valid = [dates for dates in readings if not dates.hasnans]
    if not valid:
        return min(readings, key=lambda dates: dates.isna().sum())
    even = [dates for dates in valid if len(parts) > 12 and _is_even(dates)]
    if len(even) == 1 or all(dates.equals(valid[0]) for dates in valid):
        return (even or valid)[0]
    differs = np.any([dates != valid[0] for dates in valid], axis=0)
    raise column.error(
        parts.index[differs.argmax()], "may have the day or the month first. Set dayfirst, or date_format."
    )


def _is_even(dates: pd.Series) -> bool:
    steps = np.diff(np.unique(dates.dt.normalize()))
    return len(steps) > 11 and steps.max() <= 7 * steps.min()


def _iso(cells: pd.Series) -> pd.Series:
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:  # a 12-hour clock
        twelve = cells[dates.isna() & cells.str.contains(":")]
        dates = dates.fillna(
            pd.to_datetime(
                twelve[~twelve.str.match(r"\d{4}\D(1[3-9]|[2-9]\d)")], format="mixed", errors="coerce", utc=True
            )
        )
    return dates.dt.tz_localize(None)


def _full_year(years: pd.Series) -> pd.Series:
    """Two digits mean the latest such year that is not far in the future."""
    numbers, latest = years.astype(int), date.today().year + 5
    return numbers.where(numbers > 99, latest - (latest - numbers) % 100).astype(str)
