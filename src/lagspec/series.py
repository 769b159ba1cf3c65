"""The one way in: arrays, frames and lists of them, checked for order, labels, gaps and recordings."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning, some
from lagspec.clock import STEADY_RUN, as_dates, closed_rows, faults, label
from lagspec.frames import as_pandas, as_times, split_levels

# An array of recordings looks transposed if it is this much smoother along its last axis than along its rows,
SMOOTHER = 0.8
# or if it is no rougher, and has this many times more series than rows.
FAR_WIDER = 20
FEWEST_TIMES = 30  # a shorter last axis is not taken for time


class Source(NamedTuple):
    """One table as it was given: its row labels (None for an array), and its number of rows."""

    labels: pd.Index | None
    n_rows: int


@dataclass(frozen=True)
class Recordings:
    """Recordings stacked in time order.

    Attributes
    ----------
    values : shape (n_times, n_series), NaN where missing. It may be the caller's array: never write to it.
    names : the series' names, or their positions.
    times : each recording's index, in time order and without the empty rows of closed times.
    starts : the rows that begin a recording or follow absent dates. No lag may reach across one.
    is_frame : whether the input had labels.
    is_list : whether the input was a collection of recordings: a list, an array of them, or a frame with ids.
    was_sorted : whether a recording's rows had to be put in time order.
    sampling_rate : rows a second, if the input states it.
    notes : what was inferred or left out, in sentences.
    ids : each recording's id, for a frame with a MultiIndex.
    sources : the tables as given.
    rows : shape (n_times,), the position of each row among those given; None if that is its own position.
    """

    values: np.ndarray
    names: pd.Index
    times: list[pd.Index]
    starts: np.ndarray
    is_frame: bool
    is_list: bool
    was_sorted: bool = False
    sampling_rate: float | None = None
    notes: list[str] = field(default_factory=list)
    ids: list[Any] | None = None
    sources: list[Source] = field(default_factory=list)
    rows: np.ndarray | None = None

    @property
    def lengths(self) -> list[int]:
        """The number of rows in each recording."""
        return [len(times) for times in self.times]

    def split(self, stacked: np.ndarray) -> list[np.ndarray]:
        """The rows of a stacked array, shape (n_times, ...), by recording."""
        return np.split(stacked, np.cumsum(self.lengths)[:-1])

    def frames(self) -> list[pd.DataFrame]:
        """Each recording as a frame in time order."""
        parts = self.split(self.values)
        return [pd.DataFrame(part, times, self.names) for part, times in zip(parts, self.times, strict=True)]

    def like(self, stacked: np.ndarray, columns: Iterable[Any]) -> Any:
        """A result with a row for each row of `values`, in the order and form that the input had.

        Parameters
        ----------
        stacked : shape (n_times, n_columns).
        columns : the names of its columns, for a frame.

        Returns
        -------
        An array, a frame with the input's own index, or a list of these. The rows of closed times are NaN.
        """
        ends = np.cumsum([source.n_rows for source in self.sources])
        if self.rows is not None:
            given = np.empty((ends[-1], *stacked.shape[1:]), stacked.dtype)
            if len(given) > len(stacked):
                given = np.full(given.shape, np.nan, np.result_type(stacked.dtype, np.float32))
            given[self.rows] = stacked
            stacked = given
        parts: list[Any] = np.split(stacked, ends[:-1])
        if self.is_frame:
            columns = pd.Index(columns)
            parts = [pd.DataFrame(part, s.labels, columns) for part, s in zip(parts, self.sources, strict=True)]
        is_one_table = not self.is_list or (self.ids is not None and len(parts) == 1)
        return parts[0] if is_one_table else parts


class _Piece(NamedTuple):
    """One recording: its times, its positions in its table (None if it is the whole, in order), and its id."""

    times: pd.Index
    rows: np.ndarray | None = None
    id: Any = None


def as_recordings(data: Any, names: pd.Index | None = None, allow_complex: bool = False) -> Recordings:
    """Check the input of an estimator, and stack it in time order.

    Parameters
    ----------
    data : a table of shape (n_times, n_series), a list of tables, or an array (n_recordings, n_times, n_series).
        A table is an array or a table of pandas, polars, Arrow or xarray. MNE's Raw and Epochs are taken too, and a
        frame indexed by time and id holds a recording for each id.
    names : the series that a fitted model expects. Columns are matched to them, or to the first recording's, by label.
    allow_complex : whether complex values are accepted.

    Raises
    ------
    ValueError : for values that are not finite numbers, repeated or unreadable times, other columns than expected, and,
        unless `names` is given, series or rows of mixed frequencies and arrays that look transposed.
    """
    is_for_fitting = names is None
    if is_for_fitting and isinstance(data, np.ndarray) and data.ndim == 3:
        _refuse_transposed(data)
    series, has_missing = _stack(data, names, allow_complex, "The input")
    if has_missing:
        series = _without_closed_rows(series)
    if is_for_fitting and has_missing:
        refuse_slower_series(series.values, series.names)
    if not series.is_frame:
        return series
    return _with_breaks(series, is_for_fitting)


def match_rows(series: Recordings, other: Any, what: str, names: pd.Index | None = None) -> Recordings:
    """Line up a second table, such as exogenous series, with the rows of `series`.

    A table with times or labels is matched by them, and may have further rows. One such table may serve all recordings.
    A table without them must have a row for each row that was given, and those must have been in time order.

    Parameters
    ----------
    series : the recordings to match.
    other : anything that `as_recordings` takes.
    what : its name in errors, such as "exog".
    names : the columns that it must have.

    Returns
    -------
    `series` with the values and names of `other`.
    """
    extra, _ = _stack(other, names, False, what)
    is_labelled = series.is_frame and extra.is_frame and not all(map(_is_row_count, extra.sources))
    match = _by_label if is_labelled else _by_position
    return replace(series, values=match(series, extra, what), names=extra.names)


def refuse_slower_series(values: np.ndarray, names: pd.Index) -> None:
    """Refuse series with a value only every few rows, such as quarterly ones among monthly ones.

    Parameters
    ----------
    values : shape (n_times, n_series), NaN where missing.
    names : the series' names.
    """
    is_present = ~np.isnan(values)
    has_neighbours = (is_present[1:] & is_present[:-1]).any(axis=0)
    spacings = {}
    for column in np.flatnonzero(~has_neighbours & (is_present.sum(axis=0) > STEADY_RUN)):
        steps = np.diff(np.flatnonzero(is_present[:, column]))
        usual = np.median(steps)
        if np.mean(np.abs(steps - usual) <= usual / 4) >= 0.9:  # months and quarters hold unequal numbers of days
            spacings[names[column]] = usual
    if spacings and has_neighbours.any():
        raise ValueError(
            f"The series have mixed frequencies: {some(spacings)} has a value only every "
            f"{next(iter(spacings.values())):g} rows. Leave it out with columns, or bring all series to one frequency."
        )


def looks_transposed(data: np.ndarray, limit: float = SMOOTHER) -> bool:
    """Whether an array (..., n_times, n_series) is wider than long, and changes less along its rows than down them.

    The typical change along them must be under `limit` times that from one row to the next.
    """
    n_times, n_series = data.shape[-2:]
    if n_series <= max(n_times, FEWEST_TIMES) or n_times < 2 or data.dtype.kind not in "iufc" or not data.size:
        return False
    sample = 1.0 * data[..., :500, :2000]
    down, along = (np.median(np.abs(np.nan_to_num(np.diff(sample, axis=axis)))) for axis in (-2, -1))
    return bool(along < limit * down)


def _stack(data: Any, names: pd.Index | None, allow_complex: bool, what: str) -> tuple[Recordings, bool]:
    """The recordings with all their rows and no breaks marked, and whether any value is missing."""
    tables, is_list = _tables(data)
    arrays = []
    sources = []
    pieces: list[_Piece] = []
    has_missing = False
    for number, table in enumerate(tables):
        where = what
        if is_list:
            where = f"Recording {number}" if what == "The input" else f"Recording {number} of {what}"
        labels = None
        if isinstance(table, pd.DataFrame):
            table = _matched(table, names, where)
            labels = table.index
            if names is None:
                names = table.columns
        array = _numbers(table, where, allow_complex)
        if names is None:
            names = pd.RangeIndex(array.shape[1])
        if array.shape[1] != len(names):
            raise ValueError(f"{where} has {array.shape[1]} series where {len(names)} were expected.")
        if not np.isfinite(array).all():
            _refuse_infinite(array, names, labels, where)
            has_missing = True
        arrays.append(array)
        sources.append(Source(labels, len(array)))
        pieces += [_Piece(pd.RangeIndex(len(array)))] if labels is None else _pieces(labels, where)
    values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    times = [piece.times for piece in pieces]
    is_frame = sources[0].labels is not None
    rate = _sampling_rate(tables)
    series = Recordings(values, names, times, _starts(times), is_frame, is_list, sampling_rate=rate, sources=sources)
    if any(piece.rows is not None for piece in pieces):
        series = _reordered(series, pieces)
    return series, has_missing


def _tables(data: Any) -> tuple[list[Any], bool]:
    """The tables that were given, and whether they came as a collection."""
    data = as_pandas(data)
    if isinstance(data, np.ndarray) and data.ndim == 3 and len(data):
        return list(data), True
    if not isinstance(data, list | tuple) or not data or isinstance(data[0], pd.Series):
        return [data], False
    first = as_pandas(data[0])
    if np.ndim(first) < 2:
        return [data], False
    tables: list[Any] = []
    for entry in [first, *map(as_pandas, data[1:])]:
        is_epochs = isinstance(entry, list) and bool(entry) and isinstance(entry[0], pd.DataFrame)
        tables += entry if is_epochs else [entry]
    return tables, True


def _matched(frame: pd.DataFrame, names: pd.Index | None, where: str) -> pd.DataFrame:
    if not frame.columns.is_unique:
        raise ValueError(f"{where} has more than one column named {some(frame.columns[frame.columns.duplicated()])}.")
    if names is None or frame.columns.equals(names):
        return frame
    different = names.symmetric_difference(frame.columns, sort=False)
    if different.empty:
        return frame[names]
    if names.equals(pd.RangeIndex(len(names))) and frame.columns.dtype.kind not in "iu":
        return frame  # the model has no labels to match
    raise ValueError(f"{where} does not have the expected columns: it differs in {some(different)}.")


def _numbers(table: Any, where: str, allow_complex: bool) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        table = _frame_numbers(table, where)
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype(np.result_type(table.dtype, float)), np.nan)
    array = np.asarray(table)
    if array.dtype.kind == "c" and not allow_complex:
        raise ValueError(f"{where} is complex; this estimator takes real series.")
    if array.dtype not in (np.float32, np.float64, np.complex128):
        try:
            array = array.astype(complex if array.dtype.kind == "c" else float)
        except (TypeError, ValueError):
            raise ValueError(f"{where} is not a table of numbers. To read a file, use read_series.") from None
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(f"{where} must have shape (n_times, n_series), not {array.shape}.")
    return array


def _frame_numbers(frame: pd.DataFrame, where: str) -> np.ndarray:
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iufc" for dtype in set(frame.dtypes)):
        return frame.to_numpy()
    frame = frame.infer_objects()
    numeric = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    others = [name for name, column in frame.items() if pd.api.types.infer_dtype(column) not in numeric]
    if others:
        raise ValueError(f"{where} has columns that are not numbers: {some(others)}. Dates go in the index.")
    return np.column_stack([column.to_numpy(float, na_value=np.nan) for _, column in frame.items()])


def _refuse_infinite(array: np.ndarray, names: pd.Index, labels: pd.Index | None, where: str) -> None:
    if np.isinf(array).any():
        row, column = np.argwhere(np.isinf(array))[0]
        time = row if labels is None else labels[row]
        raise ValueError(f"{where} is infinite in column {names[column]!r} at row {time}.")


def _pieces(labels: pd.Index, where: str) -> list[_Piece]:
    """The recordings of one frame."""
    ids = None
    if isinstance(labels, pd.MultiIndex):
        labels, ids = split_levels(labels, where)
    times = as_times(labels, where)
    if times is None:
        _warn_if_counting_down(labels, where)
        return [_Piece(labels)]
    if times.hasnans:
        raise ValueError(f"{where} has a row without a date, at position {times.isna().argmax()}.")
    if ids is None:
        return [_in_order(times, None, where)]
    codes, distinct = ids.factorize(use_na_sentinel=False)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [
        _in_order(times[rows], rows, f"{where}, under {name!r},")._replace(id=name)
        for name, rows in zip(distinct, groups, strict=True)
    ]


def _warn_if_counting_down(labels: pd.Index, where: str) -> None:
    if labels.dtype.kind in "iu" and labels.is_monotonic_decreasing and labels[0] > labels[-1]:
        warnings.warn(
            f"{where} has row numbers that count down, and its rows were taken as they stand, the oldest first. If the "
            "numbers are times, call sort_index(); if not, call reset_index(drop=True).",
            DataWarning,
            stacklevel=6,
        )


def _in_order(times: pd.Index, rows: np.ndarray | None, where: str) -> _Piece:
    if not times.is_monotonic_increasing:
        order = times.argsort()
        times = times[order]
        rows = order if rows is None else rows[order]
    if not times.is_unique:
        raise ValueError(
            f"{where} has more than one row dated {label(times[times.duplicated()][0])}. "
            "Give separate recordings as a list, or index the frame by id and time."
        )
    return _Piece(times, rows)


def _reordered(series: Recordings, pieces: list[_Piece]) -> Recordings:
    """The recordings with their rows gathered by id and put in time order."""
    ends = np.cumsum([source.n_rows for source in series.sources])
    positions = []
    n_done = 0
    for piece in pieces:
        table = np.searchsorted(ends, n_done, side="right")
        own = np.arange(len(piece.times)) if piece.rows is None else piece.rows
        positions.append(ends[table] - series.sources[table].n_rows + own)
        n_done += len(own)
    rows = np.concatenate(positions)
    was_sorted = any((np.diff(own) < 0).any() for own in positions)
    series = replace(series, values=series.values[rows], rows=rows, was_sorted=was_sorted)
    if was_sorted:
        series.notes.append("The rows were put in time order.")
    if any(piece.id is not None for piece in pieces):
        series.notes.append(f"The index holds ids, so the rows are {len(pieces)} recordings.")
        return replace(series, ids=[piece.id for piece in pieces], is_list=True)
    return series


def _starts(times: list[pd.Index]) -> np.ndarray:
    return np.cumsum([0, *map(len, times[:-1])])


def _sampling_rate(tables: list[Any]) -> float | None:
    """The rate that the frames state. pandas keeps `attrs` when rows are thinned, so the times have the last word."""
    rates = []
    for table in tables:
        rate = table.attrs.get("sampling_rate") if isinstance(table, pd.DataFrame) else None
        if rate and table.index.name == "time" and table.index.dtype.kind == "f" and len(table) > 1:
            step = np.median(np.abs(np.diff(table.index[:100])))
            rate = rate / max(1, round(step * rate))
        if rate:
            rates.append(float(rate))
    if rates and max(rates) > 1.001 * min(rates):
        raise ValueError(f"The recordings have sampling rates of {min(rates):g} and {max(rates):g}. Resample them.")
    return rates[0] if rates else None


def _without_closed_rows(series: Recordings) -> Recordings:
    if not series.is_frame:
        return series
    empties = series.split(np.isnan(series.values).all(axis=1))
    masks = [closed_rows(times, is_empty) for times, is_empty in zip(series.times, empties, strict=True)]
    kept = np.flatnonzero(~np.concatenate(masks))
    if len(kept) == len(series.values):
        return series
    times = [index[~is_closed] for index, is_closed in zip(series.times, masks, strict=True)]
    rows = kept if series.rows is None else series.rows[kept]
    note = f"Empty rows at closed times, such as weekends and holidays, were dropped: {len(series.values) - len(kept)}."
    notes = [*series.notes, note]
    return replace(series, values=series.values[kept], times=times, starts=_starts(times), rows=rows, notes=notes)


def _with_breaks(series: Recordings, needs_one_frequency: bool) -> Recordings:
    starts = [series.starts]
    for first, times in zip(series.starts, series.times, strict=True):
        breaks, change = faults(times)
        if change and needs_one_frequency:
            raise ValueError(
                f"The rows have mixed frequencies: {change}. "
                "Keep the rows of one frequency (with start or end, for a dataset), or resample them."
            )
        starts.append(first + breaks)
    n_breaks = sum(map(len, starts[1:]))
    if not n_breaks:
        return series
    notes = [*series.notes, f"Breaks where rows are absent, which no lag spans: {n_breaks}."]
    return replace(series, starts=np.sort(np.concatenate(starts)), notes=notes)


def _refuse_transposed(data: np.ndarray) -> None:
    _, n_times, n_series = data.shape
    if looks_transposed(data[:20], 1 / SMOOTHER if n_series >= FAR_WIDER * n_times else SMOOTHER):
        raise ValueError(
            f"The input has shape {data.shape}, which means {n_series} series of {n_times} rows, but it looks "
            "transposed. If it is (epochs, channels, times), pass X.transpose(0, 2, 1). If not, pass list(X)."
        )


def _is_row_count(source: Source) -> bool:
    labels = source.labels
    return labels is None or (labels.name is None and labels.equals(pd.RangeIndex(len(labels))))


def _by_position(series: Recordings, extra: Recordings, what: str) -> np.ndarray:
    lengths = [source.n_rows for source in series.sources]
    if [source.n_rows for source in extra.sources] != lengths:
        raise ValueError(f"{what} must have a row for each row of the series ({sum(lengths)} in all).")
    if series.was_sorted or extra.rows is not None:
        raise ValueError(
            f"{what} must have the same dates as the series: one of the two has none, and the other is not in time "
            "order. Give both as frames with dates."
        )
    return extra.values if series.rows is None else extra.values[series.rows]


def _by_label(series: Recordings, extra: Recordings, what: str) -> np.ndarray:
    offered = list(zip(extra.times, extra.split(extra.values), strict=True))
    if series.ids is not None and extra.ids is not None and len(series.sources) == 1:
        by_id = dict(zip(extra.ids, offered, strict=True))
        absent = [name for name in series.ids if name not in by_id]
        if absent:
            raise ValueError(f"{what} has no rows for {some(absent)}.")
        offered = [by_id[name] for name in series.ids]
    elif len(offered) == 1:
        offered *= len(series.times)
    if len(offered) != len(series.times):
        raise ValueError(f"{what} has {len(offered)} recordings, and the series have {len(series.times)}.")
    return np.concatenate(
        [values[_positions(wanted, times, what)] for wanted, (times, values) in zip(series.times, offered, strict=True)]
    )


def _positions(wanted: pd.Index, offered: pd.Index, what: str) -> np.ndarray:
    if wanted.equals(offered):
        return np.arange(len(wanted))
    if not offered.is_unique:
        raise ValueError(f"{what} has repeated row labels, so it cannot be matched to the series.")
    positions = offered.get_indexer(wanted)
    wanted_dates = as_dates(wanted)
    offered_dates = as_dates(offered)
    if wanted.dtype != offered.dtype and wanted_dates is not None and offered_dates is not None:
        positions = offered_dates.get_indexer(wanted_dates)
    if (positions < 0).any():
        raise ValueError(
            f"{what} must have the same dates as the series, but has no row for {label(wanted[positions.argmin()])}. "
            f"It runs from {label(offered[0])} to {label(offered[-1])}."
        )
    return positions
