"""What the estimators accept as time series: an array, a DataFrame, or a list of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import some
from lagspec.clock import breaks


@dataclass(frozen=True)
class Recordings:
    """Recordings stacked in time order.

    Attributes
    ----------
    values : shape (n_times, n_series), NaN where missing. It may be the caller's array: never write to it.
    names : the series' names, or their positions.
    times : each recording's index.
    starts : the rows that begin a recording or follow absent dates. No lag may reach across one.
    was_sorted : whether rows had to be put in time order.
    """

    values: np.ndarray
    names: pd.Index
    times: list[pd.Index]
    starts: np.ndarray
    is_frame: bool
    is_list: bool
    was_sorted: bool

    def split(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Rows of a stacked array, by recording."""
        return np.split(stacked, np.cumsum([len(times) for times in self.times])[:-1])

    def like(self, stacked: np.ndarray, columns: Iterable[Any]) -> Any:
        """A stacked result in the form that the input had."""
        parts = self.split(stacked)
        if self.is_frame:
            parts = [pd.DataFrame(part, times, columns) for part, times in zip(parts, self.times, strict=True)]
        return parts if self.is_list else parts[0]


def as_recordings(data: Any, names: pd.Index | None = None, *, allow_complex: bool = False) -> Recordings:
    """Check and stack the input. Columns are matched to `names`, or to those of the first recording."""
    is_list = isinstance(data, list | tuple) and len(data) > 0 and np.ndim(data[0]) == 2
    is_list = is_list or (isinstance(data, np.ndarray) and data.ndim == 3)
    parts = [part.to_frame() if isinstance(part, pd.Series) else part for part in (data if is_list else [data])]
    arrays, times, was_sorted = [], [], False
    for number, part in enumerate(parts):
        where = f"Recording {number}" if is_list else "The input"
        if isinstance(part, pd.DataFrame):
            part = _dated(_matched(part, names, where), where)
            if isinstance(part.index, pd.DatetimeIndex | pd.PeriodIndex) and not part.index.is_monotonic_increasing:
                part, was_sorted = part.sort_index(), True
            names = part.columns if names is None else names
        array = _numbers(part, where, allow_complex)
        names = pd.RangeIndex(array.shape[1]) if names is None else names
        if array.shape[1] != len(names):
            raise ValueError(f"{where} has {array.shape[1]} series where {len(names)} were expected.")
        times.append(part.index if isinstance(part, pd.DataFrame) else pd.RangeIndex(len(array)))
        if np.isinf(array).any():
            row, column = np.argwhere(np.isinf(array))[0]
            raise ValueError(f"{where} is infinite in column {names[column]!r} at row {times[-1][row]}.")
        arrays.append(array)
    offsets = np.cumsum([0] + [len(array) for array in arrays])
    starts = np.concatenate([offset + np.append(0, breaks(t)) for offset, t in zip(offsets, times, strict=False)])
    values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return Recordings(values, names, times, starts, isinstance(parts[0], pd.DataFrame), is_list, was_sorted)


def _matched(frame: pd.DataFrame, names: pd.Index | None, where: str) -> pd.DataFrame:
    if not frame.columns.is_unique:
        raise ValueError(f"{where} has more than one column named {some(frame.columns[frame.columns.duplicated()])}.")
    if names is None or isinstance(names, pd.RangeIndex) or frame.columns.equals(names):
        return frame
    if len(different := names.symmetric_difference(frame.columns, sort=False)):
        raise ValueError(f"{where} does not have the expected columns: it differs in {some(different)}.")
    return frame[names]


def _dated(frame: pd.DataFrame, where: str) -> pd.DataFrame:
    if frame.index.inferred_type in ("string", "date", "datetime"):
        dates = pd.to_datetime(frame.index, format="ISO8601", errors="coerce")
        frame = frame if dates.hasnans else frame.set_axis(dates)
    index = frame.index
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return frame
    if index.hasnans:
        raise ValueError(f"{where} has a row without a date, at position {index.isna().argmax()}.")
    if not index.is_unique:
        raise ValueError(f"{where} has more than one row dated {index[index.duplicated()][0]}.")
    return frame


def _numbers(part: Any, where: str, allow_complex: bool) -> np.ndarray:
    if isinstance(part, pd.DataFrame):
        kinds = {dtype.kind for dtype in set(part.dtypes)}
        if not kinds <= set("biufc"):
            part = part.infer_objects()
            if others := [name for name, dtype in part.dtypes.items() if dtype.kind not in "biufc"]:
                raise ValueError(f"{where} has columns that are not numbers: {some(others)}. Dates go in the index.")
        plain = all(isinstance(dtype, np.dtype) for dtype in set(part.dtypes))
        part = part.to_numpy() if plain else part.to_numpy(float, na_value=np.nan)
    array = np.ma.filled(part.astype(float), np.nan) if np.ma.isMaskedArray(part) else np.asarray(part)
    if array.dtype.kind == "c" and not allow_complex:
        raise ValueError(f"{where} is complex; this estimator takes real series.")
    if array.dtype not in (np.float32, np.float64, np.complex128):
        array = array.astype(complex if array.dtype.kind == "c" else float)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(f"{where} must have shape (n_times, n_series), not {array.shape}.")
    return array
