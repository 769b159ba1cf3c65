"""A dataset's times: dating rows that have none, and keeping those between `start` and `end`."""

import re
from typing import Any

import pandas as pd

from lagspec.dates import DateError, to_dates

STEPS = {"year": "YS", "quarter": "QS", "month": "MS", "week": "7D", "day": "D", "hour": "h"}
YEAR_LAST = re.compile(r"\d\d?[-/.] ?\d\d?[-/.]")  # as in 01.03.2020, which pandas would read with the month first


def with_dates(frame: pd.DataFrame, first: Any, every: str) -> pd.DataFrame:
    """The frame with dates that begin at `first`, one for `every` year, quarter, month, week, day or hour."""
    if frame.index.dtype.kind == "M":
        raise ValueError(f"{frame.attrs['file']} has dates of its own. Remove the key dates.")
    try:
        beginning = pd.Period(str(first)).start_time
    except ValueError:
        raise ValueError(f"dates.first must be a date such as 1959-01-01, not {first!r}.") from None
    if every in ("year", "quarter", "month"):
        beginning = pd.tseries.frequencies.to_offset(STEPS[every]).rollback(beginning)
    return frame.set_axis(pd.date_range(beginning, periods=len(frame), freq=STEPS[every], name="date"))


def between(frame: pd.DataFrame, start: Any, end: Any) -> pd.DataFrame:
    """The rows from `start` to `end`, both included. A year or a month stands for all of itself; None is no bound."""
    if start is None and end is None:
        return frame
    file = frame.attrs["file"]
    times = frame.index
    try:
        kept = frame.loc[_bound(start, frame) : _bound(end, frame)]
    except DateError:
        raise ValueError(
            f"{file} does not show whether the day or the month comes first in start or end, or one is no date. "
            "Write them with the year first, as in 2020-03-01."
        ) from None
    except (TypeError, ValueError):
        raise ValueError(f"{file}: start {start} and end {end} are not times like {times[0]}.") from None
    if kept.empty:
        raise ValueError(f"{file} runs from {times[0]} to {times[-1]}, and has no row from {start} to {end}.")
    return kept


def _bound(bound: Any, frame: pd.DataFrame) -> Any:
    if bound is None:
        return None
    if frame.index.dtype.kind in "iuf":
        return float(bound)
    text = str(bound).strip()
    if not YEAR_LAST.match(text):
        return text
    moment = to_dates([text], frame.attrs.get("dayfirst")).times[0]
    return str(moment) if ":" in text else f"{moment:%Y-%m-%d}"
