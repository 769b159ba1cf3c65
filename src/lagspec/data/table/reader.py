"""Running the stages on a file, and combining files."""

import codecs
import re
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import one_of, some
from lagspec.clock import closed_rows, describe, label
from lagspec.data.table.columns import Options, Table, TableError
from lagspec.data.table.formats import load
from lagspec.data.table.layout import CODES
from lagspec.data.table.shapes import CLOSES, blocks, found, melted, one_field, to_frame, usual
from lagspec.data.table.suffixes import is_table_file, suffix_of
from lagspec.data.table.timing import make_clock
from lagspec.data.table.values import type_columns
from lagspec.series import looks_transposed

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def read_series(
    path: Paths,
    *,
    columns: Sequence[Any] | None = None,
    keep: Sequence[Any] = (),
    time: str | int | bool | None = None,
    name: str | Sequence[str] | None = None,
    value: str | None = None,
    header: bool | None = None,
    layout: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    missing: Sequence[Any] | bool = (),
    duplicates: str = "error",
    sheet: str | int | None = None,
    encoding: str | None = None,
    combine: str | None = None,
) -> pd.DataFrame:
    """Read a table of time series. An option is needed only where the file is ambiguous, and then an error names it.

    Parameters
    ----------
    path : path, or list of paths
        A file of text (also compressed), Excel, Parquet, Feather, NumPy, Stata, R, MATLAB, EDF, FIF or EEGLAB; or a
        folder or list of such files.
    columns : list of names, optional
        The series to keep, in this order.
    keep : list of names
        Columns that are series, though they look like a clock, such as a trend.
    time : str, int or False, optional
        The time column's name or position (from 0), or False if there is none.
    name, value : str, optional
        A long table's columns of series names and of values. `value` also picks a ticker's field.
    header : bool, optional
        Whether the table has a row of names.
    layout : str, optional
        "wide" (a row for each time), "transposed" (a row for each series) or "months" (a row for each year).
    separator, decimal : str, optional
        The marks between cells (" " for any spaces) and before decimals.
    dayfirst : bool, optional
        Whether 01/02/2020 is the first of February.
    date_format : str, optional
        The dates' `strptime` format.
    missing : list or False
        Further texts or numbers that stand for a gap; or False if numbers such as -9999 are values.
    duplicates : str
        For repeated times, "error", "first", "last" or "mean". Any but "error" numbers repeated names.
    sheet : str or int, optional
        The sheet of a workbook, the variable of an R or MATLAB file or the member of a zip, by name or position.
    encoding : str, optional
        The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
    combine : str, optional
        Whether several files are "recordings" of the same series, or different "series" to join by date.

    Returns
    -------
    DataFrame, shape (n_times, n_series)
        Floats, in time order. Several recordings are indexed by their number and the time.
        In `attrs`, "notes" says what was inferred or left out, "codes" holds FRED-MD's transform codes, "dayfirst" the
        order of day and month, and "sampling_rate" the rate of an EEG recording.

    Raises
    ------
    TableError
        If the file is no table, or can be read in two ways.
    """
    frames = read_recordings(**locals())
    if len(frames) == 1:
        return frames[0]
    if len({frame.attrs.get("sampling_rate") for frame in frames}) > 1:
        raise TableError(f"{frames[0].attrs['file']} and the other files differ in their sampling rate. Resample them.")
    stacked = pd.concat(frames, keys=range(len(frames)), names=["recording", frames[0].index.name])
    stacked.attrs = _merged_attrs(frames)
    return stacked


def read_recordings(path: Paths, **options: Any) -> list[pd.DataFrame]:
    """Read files as `read_series` does, with its options, into a frame for each recording.

    A file is a recording, and so is each epoch of an EEG file. Files that each hold one ticker or one series are joined
    by date into a single frame. Each frame's `attrs["file"]` is the file that it came from.
    """
    settings = Options(**options)
    one_of("duplicates", settings.duplicates, ("error", "first", "last", "mean"))
    one_of("decimal", settings.decimal, (None, ".", ","))
    one_of("layout", settings.layout, (None, "wide", "transposed", "months"))
    one_of("combine", settings.combine, (None, "recordings", "series"))
    try:
        codecs.lookup(settings.encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding must name one, such as 'cp1250', not {settings.encoding!r}.") from None
    files = _files(path)
    frames = [frame for file in files for frame in _read(file, settings)]
    if 1 < len(files) == len(frames) and _are_series(frames, settings):
        frames = [_side_by_side(frames, files, settings.value)]
    return [_finished(frame, settings.columns) for frame in frames]


def _files(path: Paths) -> list[Path]:
    files = []
    for entry in map(Path, [path] if isinstance(path, str | PathLike) else path):
        files += sorted(filter(is_table_file, entry.iterdir())) if entry.is_dir() else [entry]
    if not files:
        raise TableError(f"{path}: it holds no file of a format that is read.")
    return files


def _read(file: Path, options: Options) -> list[pd.DataFrame]:
    try:
        frames = load(file, options)
        if isinstance(frames, Table):
            frames = [_interpret(frames, options)]
    except TableError as error:
        raise TableError(f"{file}: {error}") from None
    for frame in frames:
        frame.attrs = {"codes": {}, "dayfirst": None, **frame.attrs, "file": str(file)}
    return frames


def _interpret(table: Table, options: Options) -> pd.DataFrame:
    """The stages after the first two."""
    long = melted(table, options.layout)
    table = one_field(type_columns(long or table, options), options.value)
    parts = blocks(table) if options.time is None else [table]
    clocks = [make_clock(part, options) for part in parts]
    frames = [to_frame(part, clock, options) for part, clock in zip(parts, clocks, strict=True)]
    frame = _joined(frames, range(1, len(frames) + 1))
    if long:  # empty cells at its ends, such as the rest of this year, are times that it does not cover
        frame = frame.sort_index()
        frame = frame.loc[frame.first_valid_index() : frame.last_valid_index()]
    elif options.layout == "transposed":
        frame = frame.T.reset_index(drop=True)
    elif options.layout is None and not table.has_header and looks_transposed(frame.to_numpy()):
        raise TableError(
            f"its {len(frame)} rows look like series, with time along them. Set layout to 'transposed' or 'wide'."
        )
    codes = _codes(table)
    notes = table.notes
    if codes:
        notes = [*notes, "The file gives each series a transform code, as FRED-MD does."]
    frame.attrs = {"notes": notes, "codes": codes, "dayfirst": clocks[0].dayfirst}
    return frame


def _codes(table: Table) -> dict[str, int]:
    """FRED-MD's transform codes, by the name of the series."""
    row = next((row for first, row in table.labelled.items() if re.fullmatch(CODES, str(first))), [])
    codes = {k: re.fullmatch(r"(-?\d{1,9})([.,]0*)?", cell) for k, cell in enumerate(row, 1)}
    matches = {column.name: codes.get(column.position) for column in table.columns}
    return {name: int(match[1]) for name, match in matches.items() if match}


def _finished(frame: pd.DataFrame, columns: Sequence[Any] | None) -> pd.DataFrame:
    """The wanted series in time order, without the empty rows of closed times and without empty series."""
    file = frame.attrs["file"]
    notes = list(frame.attrs["notes"])
    if columns:
        names = found(columns, frame.columns)
        if not names:
            absent = [name for name in columns if not found([name], frame.columns)]
            raise TableError(f"{file}: it has no series named {some(absent)}. It has {some(frame.columns, 12)}.")
        frame = frame[names]
    if not frame.index.is_monotonic_increasing:
        frame = frame.sort_index()
        notes.append("The rows were put in time order.")
    is_missing = np.isnan(frame.to_numpy())
    if is_missing.all():
        raise TableError(f"{file}: its series hold no values. Check separator, or set time to false.")
    is_closed = closed_rows(frame.index, is_missing.all(axis=1))
    if is_closed.any():
        frame = frame[~is_closed]
        notes.append(f"Empty rows at closed times, such as weekends and holidays, were dropped: {is_closed.sum()}.")
    rate = frame.attrs.get("sampling_rate")
    if rate:
        notes.append(f"The times run from {frame.index[0]:g} to {frame.index[-1]:g} seconds.")
    elif not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        notes.append(
            f"The times run from {label(frame.index[0])} to {label(frame.index[-1])}: {describe(frame.index)}."
        )
    is_empty = is_missing.all(axis=0)
    if is_empty.any():
        notes.append(f"Left out, as they hold no values: {some(frame.columns[is_empty], 20)}.")
        frame = frame.loc[:, ~is_empty]
    frame.attrs["notes"] = list(dict.fromkeys(notes))
    return frame


def _are_series(frames: list[pd.DataFrame], options: Options) -> bool:
    """Whether files hold different series, and are not recordings of the same ones."""
    if options.combine:
        return options.combine == "series"
    series = [_quantity(frame, options.value) for frame in frames]
    is_one_each = all(one.shape[1] == 1 and one.index.dtype.kind == "M" for one in series)
    if not is_one_each or all(found(options.columns, frame.columns) for frame in frames):
        return False
    # One series may have a file for each stretch of time.
    stacked = pd.concat(series)
    is_in_turn = max(one.index.min() for one in series) > min(one.index.max() for one in series)
    return not is_in_turn or stacked.shape[1] > 1 or stacked.index.has_duplicates


def _quantity(frame: pd.DataFrame, value: str | None) -> pd.DataFrame:
    """What a file gives to a join: the column `value`, or the close of a ticker's quotes, or else all of it."""
    if value not in frame and usual(frame.columns, ("open", "high", "volume")):
        value = usual(frame.columns, (*CLOSES, "price"))
    return frame[[value]] if value in frame else frame


def _side_by_side(frames: list[pd.DataFrame], files: list[Path], value: str | None) -> pd.DataFrame:
    series = [_quantity(frame, value) for frame in frames]
    joined = _joined(series, _short_names(files))
    joined.attrs = _merged_attrs(frames)
    joined.attrs["notes"].append(
        f"The {len(files)} files were joined by date, with {some(dict.fromkeys(chain(*series)))} from them. "
        "Set value for another column, or combine to 'recordings'."
    )
    return joined


def _joined(frames: list[pd.DataFrame], owners: Sequence[Any]) -> pd.DataFrame:
    """Frames on the union of their times. If their columns share names, the names are those of their owners."""
    if len({frame.index.dtype.kind == "M" for frame in frames}) > 1:
        raise TableError("some of the series have dates and others have none, so they cannot be joined.")
    joined = frames[0] if len(frames) == 1 else pd.concat(frames, axis=1, sort=True)
    if joined.columns.has_duplicates:
        joined.columns = [
            str(owner) if frame.shape[1] == 1 else f"{owner} {name}"
            for owner, frame in zip(owners, frames, strict=True)
            for name in frame
        ]
    return joined


def _short_names(files: list[Path]) -> list[str]:
    """The words that tell files apart: "AAA" for "AAA_data.csv" among "BBB_data.csv" and so on."""
    paths = [re.split(r"[_ /\\]", str(file)[: str(file).lower().rindex(suffix_of(file))]) for file in files]
    shared = set(paths[0]).intersection(*paths)
    names = ["_".join(word for word in words if word not in shared) for words in paths]
    return names if all(names) and len(set(names)) == len(names) else [file.stem for file in files]


def _merged_attrs(frames: list[pd.DataFrame]) -> dict[str, Any]:
    notes = list(dict.fromkeys(note for frame in frames for note in frame.attrs["notes"]))
    return {**frames[0].attrs, "notes": notes}
