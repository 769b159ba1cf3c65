"""Other libraries' tables as pandas frames, and a frame's row labels as times.

No library is imported here: an object of MNE, polars or xarray exists only if its owner has loaded that library.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import some
from lagspec.dates import (
    DATE_NAME,
    TIME_NAME,
    YEARS,
    DateError,
    from_parts,
    looks_like_date,
    numbers_as_dates,
    part_named,
    past_midnight,
    refuse_unread_dates,
    to_clock,
    to_dates,
)


def as_pandas(data: Any) -> Any:
    """A table of pandas, polars, Arrow, xarray or MNE as a DataFrame. Anything else is returned as it is.

    MNE's Epochs and a DataArray of three dimensions become a list of frames, one for each recording.
    """
    if isinstance(data, pd.DataFrame | np.ndarray | list | tuple):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    if "mne" in libraries:
        return _from_mne(data)
    if "xarray" in libraries:
        return _from_xarray(data)
    if libraries & {"polars", "pyarrow"}:
        return _from_columns(data)
    return data


def is_time_name(name: Any) -> bool:
    """Whether a column or dimension of this name is likely to tell the time."""
    return bool(DATE_NAME.fullmatch(str(name)) or TIME_NAME.fullmatch(str(name)))


def as_times(labels: pd.Index, where: str) -> pd.Index | None:
    """The times that row labels stand for, in the order given; None if they are mere names or row numbers.

    Parameters
    ----------
    labels : one level of a frame's index.
    where : what to call the frame in an error.
    """
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return labels
    if labels.dtype.kind in "iuf":
        return _numbered(labels)
    if labels.dtype.kind in "mM":  # Arrow's own types
        return as_times(pd.Index(labels.tolist(), name=labels.name), where)
    if labels.empty or labels.hasnans:
        return _dates_with_holes(labels)
    text = labels.astype(str)
    if re.fullmatch(r"[-\d. ]+", text[0]):
        numbers = pd.to_numeric(text, errors="coerce")
        if not numbers.hasnans:
            return _numbered(numbers)
    try:
        return _written(text)
    except DateError as error:
        problem = error.problem.partition(". ")[0]
        raise ValueError(
            f"{where} has the row label {text[error.position]!r}, which {problem}. Convert the index with "
            "pd.to_datetime; or, if the rows are in time order already, drop it with reset_index(drop=True)."
        ) from None


def split_levels(index: pd.MultiIndex, where: str) -> tuple[pd.Index, pd.Index | None]:
    """The time of each row, and the recording that it belongs to (None if the levels only make up a date).

    The time is the level of dates, or the levels named as parts of a date, or the level named as a time, or the last
    level of numbers. The other levels name the recording.
    """
    levels = [index.get_level_values(number) for number in range(index.nlevels)]
    parts = {part_named(level.name): number for number, level in enumerate(levels)}
    parts.pop(None, None)
    dated = [number for number, level in enumerate(levels) if _holds_dates(level)]
    named = [number for number, level in enumerate(levels) if is_time_name(level.name)]
    numeric = [number for number, level in enumerate(levels) if level.dtype.kind in "iuf"]
    used = (dated + named + numeric[::-1])[:1]
    if not used:
        raise ValueError(f"{where} has the index levels {some(index.names)}, and none of them holds times.")
    times = levels[used[0]]
    if dated and "hour" in parts:
        used.append(parts["hour"])
        times = as_times(times, where) + pd.to_timedelta(levels[parts["hour"]], "h")
    elif not dated and "year" in parts and len(parts) > 1:
        used = list(parts.values())
        times = from_parts({part: levels[number] for part, number in parts.items()})
    if times.name is None:
        times = times.rename("time")  # numbers without a name would pass for row numbers
    return times, index.droplevel(used) if len(used) < index.nlevels else None


def _holds_dates(level: pd.Index) -> bool:
    return level.dtype.kind in "mM" or isinstance(level, pd.PeriodIndex) or _is_written_date(level[0])


def _is_written_date(label: Any) -> bool:
    return not str(label).isdecimal() and looks_like_date(str(label))


def _numbered(labels: pd.Index) -> pd.Index | None:
    """Whole numbers without a name that are too small for years are row numbers, which `frame[::-1]` reverses."""
    if labels.empty or labels.hasnans:
        return labels
    if not isinstance(labels.dtype, np.dtype):
        labels = labels.astype(labels.dtype.numpy_dtype)
    if labels.dtype.kind == "f":
        dates = numbers_as_dates(labels.to_numpy())
        return labels if dates is None else dates.rename(labels.name)
    if labels.name in (None, "", "index", "Unnamed: 0") and labels.min() < YEARS[0]:
        return None
    return labels


def _dates_with_holes(labels: pd.Index) -> pd.Index | None:
    """Labels with holes are passed on, to be refused, if the others are dates."""
    present = labels.dropna()
    return labels if len(present) and _is_written_date(present[0]) else None


def _written(text: pd.Index) -> pd.Index | None:
    if re.match(r"\d\d?:\d\d", text[0]):
        return pd.to_timedelta(past_midnight(to_clock(text)), unit="s").rename(text.name)
    if not any(looks_like_date(label) for label in text[[0, len(text) // 2, -1]]):
        refuse_unread_dates(text)
        return None
    if re.match(r"\d{4}-\d\d-\d\d", text[0]) and text.str[-6:].str.extract(r"([-+]\d\d:\d\d)$")[0].nunique() < 2:
        # pandas is quicker, and keeps a single offset as the zone.
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if not dates.hasnans:
            return dates
    return to_dates(text).times.rename(text.name)


def _from_columns(table: Any) -> Any:
    """polars and Arrow have no index, so their column of dates, or one named as a time, becomes it."""
    if hasattr(table, "collect"):
        table = table.collect()
    frame = as_pandas(table.to_pandas(date_as_object=False))
    if not isinstance(frame.index, pd.RangeIndex) or frame.empty or frame.shape[1] < 2:
        return frame
    dated = [name for name, column in frame.items() if _holds_dates(pd.Index(column[:1]))]
    named = [name for name, column in frame.items() if is_time_name(name) and _is_monotonic(column)]
    clocks = (dated + named)[:1]
    if not clocks:
        return frame
    if frame[clocks[0]].is_unique:
        return frame.set_index(clocks)
    ids = [name for name, column in frame.items() if column.dtype.kind == "O" and name not in clocks]
    return frame.set_index(ids + clocks)


def _is_monotonic(column: pd.Series) -> bool:
    return column.is_monotonic_increasing or column.is_monotonic_decreasing


def _from_xarray(data: Any) -> Any:
    if hasattr(data, "data_vars"):
        if len(data.data_vars) > 1 or len(data.dims) == 1:
            return data.to_dataframe()[list(data.data_vars)]
        data = next(iter(data.data_vars.values()))
    if not 1 <= data.ndim <= 3:
        raise ValueError(f"The input has the dimensions {some(data.dims)}. Stack them into time and series.")
    clocks = [name for name in data.dims if data[name].dtype.kind in "mM" or is_time_name(name)]
    if data.ndim < 3:
        return as_pandas(data.transpose(*clocks[:1], ...).to_pandas())
    if not clocks:
        return data.to_numpy()
    recording, series = (name for name in data.dims if name != clocks[0])
    return [part.to_pandas() for part in data.transpose(recording, clocks[0], series)]


def _from_mne(data: Any) -> pd.DataFrame | list[pd.DataFrame]:
    """Every channel but triggers and those marked bad, in MNE's units. Stretches marked bad are missing."""
    kinds = dict(zip(data.ch_names, data.get_channel_types(), strict=True))
    left_out = [name for name, kind in kinds.items() if kind == "stim" or name in data.info["bads"]]
    names = [name for name in kinds if name not in left_out]
    if not names:
        raise ValueError("The recording has only trigger channels and channels marked bad.")
    picks = [data.ch_names.index(name) for name in names]
    notes = []
    if left_out:
        notes.append(f"Left out, as they are triggers or marked bad: {some(left_out, 20)}.")
    if hasattr(data, "first_samp"):
        values = data.get_data(picks, reject_by_annotation="NaN", verbose="error")
        # MNE and EEGLAB mark where two stretches were joined. One missing sample keeps lags from spanning it.
        is_join = ["boundary" in text.lower() for text in data.annotations.description]
        joins = data.time_as_index(data.annotations.onset[is_join] - data.first_time, use_rounding=True)
        values[:, joins[(joins > 0) & (joins < values.shape[1])]] = np.nan
    else:
        values = data.get_data(picks)
    times = pd.Index(data.times, name="time")
    frames = [pd.DataFrame(part.T, times, names) for part in values.reshape(-1, *values.shape[-2:])]
    for frame in frames:
        frame.attrs = {"sampling_rate": float(data.info["sfreq"]), "notes": notes}
    return frames if values.ndim == 3 else frames[0]
