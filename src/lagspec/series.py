"""What the estimators accept as time series: an array, a DataFrame, or a list of them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lagspec.clock import breaks


class DataWarning(UserWarning):
    """The data, or the model fitted to them, need a look."""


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


def centre_and_scale(series: Recordings, centre: bool, scale: bool, dtype: Any) -> tuple[np.ndarray, ...]:
    """(values − mean)/spread as a new array of this dtype, then the mean and the spread that were used.

    A centred constant series becomes exactly zero and keeps a spread of 1.
    """
    values = series.values
    mean = (values if centre else values[:1]).mean(axis=0, dtype=np.result_type(values, float))
    for column in np.flatnonzero(np.isnan(mean)):
        if np.isnan(values[:, column]).all():
            raise ValueError(f"Series {series.names[column]!r} has no values.")
        mean[column] = np.nanmean(values[:, column])
    mean *= centre  # without centring, the first row was enough to find series with no values
    out, spread = np.empty(values.shape, dtype), np.ones(len(mean))
    # Scaling by a power of two is exact, and keeps squares in range whatever the units.
    unit = 2.0 ** -np.frexp(np.fmax.reduce(np.abs(values[:: len(values) // 64 + 1]), initial=0.0))[1] if scale else 1
    for first in range(0, len(values), step := 2**16 // len(mean) + 1):
        part = values[first : first + step] - mean if centre else values[first : first + step]
        np.multiply(part, unit, out=out[first : first + step], casting="same_kind")
    if not (centre or scale):
        return out, mean, spread
    power = np.einsum("ij,ij->j", out, out.conj() if np.iscomplexobj(out) else out).real / len(out)
    for column in np.flatnonzero(np.isnan(power)):
        power[column] = np.nanmean(np.abs(out[:, column]) ** 2)
    root = np.sqrt(power, dtype=float) / unit
    constant = root <= 1e-12 * np.abs(mean)
    out[:, constant] *= 0
    if scale:
        spread = np.where(constant, 1, root)
        out *= (1 / (spread * unit)).astype(out.real.dtype)
    return out, mean, spread


def warn_about_unit_roots(now: np.ndarray, before: np.ndarray, counts: Any, names: pd.Index) -> None:
    """Name the series with an autocorrelation ρ above 0.95 that Dickey and Fuller's n(ρ − 1) accepts at 1%.

    `now` and `before` are rows and their predecessors, zero in the rows that `counts` leaves out.
    """
    ones, counts = np.ones(len(now), now.dtype), np.maximum(counts, 1)
    means = ones @ now / counts, ones @ before / counts
    variance = np.einsum("ij,ij->j", before, before) / counts - means[1] ** 2
    covariance = np.einsum("ij,ij->j", now, before) / counts - means[0] * means[1]
    wandering = (variance > 1e-6 * means[1] ** 2) & (covariance > np.maximum(0.95, 1 - 20.7 / counts) * variance)
    if wandering.any():
        warnings.warn(
            f"{wandering.sum()} series look non-stationary ({some(names[wandering])}). Fit their differences: "
            "np.log(prices).diff() for prices, which in a config is transform: [log, diff].",
            DataWarning,
            stacklevel=4,
        )


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def one_of(name: str, value: Any, choices: Iterable[Any]) -> None:
    if value not in (choices := list(choices)):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def some(names: Iterable[Any], most: int = 5) -> str:
    """A short list of names for a message."""
    labels = [repr(str(name)) for name in names]
    return ", ".join(labels[:most]) + (f" and {len(labels) - most} more" if len(labels) > most else "")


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
