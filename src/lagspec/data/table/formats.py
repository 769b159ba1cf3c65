"""Stage 1: from a file to a table. Each format is one call to its library, which is imported when it is needed."""

import io
import re
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lagspec.checks import some
from lagspec.data.table.cells import ROWS, find_separator, to_rows, to_text
from lagspec.data.table.columns import Column, Options, Table, TableError
from lagspec.data.table.layout import find_table
from lagspec.data.table.suffixes import COMPRESSIONS, FORMATS, is_table_file, suffix_of
from lagspec.dates import YEARS, from_parts
from lagspec.frames import as_pandas, is_time_name
from lagspec.memory import require_memory

LARGEST_FILE = 4 * 2**30  # bytes, unpacked
OTHER_FORMATS = {".ods", ".numbers", ".json", ".pdf", ".nii", ".h5", ".nc", ".sav", ".sas7bdat", ".tar", ".pkl"}
DOMINANT = 10  # a table with this many times the cells of any other in its file is the data; the others describe it


def load(path: Path, options: Options) -> Table | list[pd.DataFrame]:
    """The table in a file; for EEG, whose names and times are beyond doubt, the finished recordings."""
    if suffix_of(path) in OTHER_FORMATS:
        raise TableError(f"{suffix_of(path)} files are not read. Save it as CSV, xlsx or Parquet.")
    opener = import_module(COMPRESSIONS.get(path.suffix.lower(), "io"))
    with opener.open(path, "rb") as stream, warnings.catch_warnings(action="ignore"):
        try:
            return _load(path, stream, options, [])
        except (TableError, MemoryError):
            raise
        except Exception as error:  # each library has its own exceptions for a damaged file
            raise TableError(f"it cannot be read as a {suffix_of(path) or 'text'} table ({error}).") from error


def from_frame(frame: pd.DataFrame, notes: list[str]) -> Table:
    """The table that a typed file stores. An index becomes a column, and dates become text as in any other file."""
    if frame.empty:
        raise TableError("it holds no rows of numbers.")
    has_header = not isinstance(frame.columns, pd.RangeIndex)
    entries = [(" ".join(map(str, np.ravel(key))) if has_header else "", values) for key, values in frame.items()]
    if is_time_name(frame.index.name) or not frame.index.equals(pd.RangeIndex(len(frame))):
        entries[:0] = [(name or "", frame.index.get_level_values(k)) for k, name in enumerate(frame.index.names)]
    rows = np.arange(1, len(frame) + 1)
    columns = [Column(str(name), k, _cells(values), rows) for k, (name, values) in enumerate(entries, 1)]
    labelled = {name: [name, *frame.columns.get_level_values(k)] for k, name in enumerate(frame.columns.names)}
    return Table(columns, has_header, notes, labelled)


def _load(path: Path, stream: IO[bytes], options: Options, notes: list[str]) -> Table | list[pd.DataFrame]:
    kind = FORMATS.get(suffix_of(path), "text")
    if kind == "eeg":
        return _recordings(path)
    data = _unpacked(stream, 3 if kind == "numpy" else 12)
    if kind == "zip":
        archive = zipfile.ZipFile(io.BytesIO(data))
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        tables = {name: size for name, size in sizes.items() if is_table_file(name)}
        member = _choose(tables or sizes, list(sizes), options.sheet, notes)
        if FORMATS.get(suffix_of(member)) in ("zip", "eeg", "matlab"):
            raise TableError(f"{member} is not read from inside an archive. Unpack it.")
        return _load(Path(member), archive.open(member), replace(options, sheet=None), notes)
    if kind == "text":
        text = to_text(data or b"\n", options.encoding)
        separator = options.separator or find_separator(text)
        return find_table(to_rows(text, separator), separator, options, notes)
    frames = _tables_in(READERS[kind](path, io.BytesIO(data)), "")
    frame = frames[_choose(_sizes(frames), list(frames), options.sheet, notes)]
    if kind == "workbook":
        return find_table(pa.array(frame.fillna("").map(str).to_numpy().tolist(), ROWS), "", options, notes)
    return from_frame(frame, notes)


def _unpacked(stream: IO[bytes], growth: int) -> bytes:
    """All bytes of a stream, which take `growth` times their size in memory once they are read as a table."""
    data = io.BytesIO()
    for chunk in iter(lambda: stream.read(2**24), b""):
        data.write(chunk)
        if data.tell() > LARGEST_FILE:
            raise TableError(f"it is larger than the limit of {LARGEST_FILE // 2**30} GiB.")
        require_memory((growth - 1) * data.tell(), "Reading this file")
    return data.getvalue()


def _choose(sizes: dict[str, int], names: list[str], sheet: str | int | None, notes: list[str]) -> str:
    """The sheet, variable or member that is asked for, or else the one that is much the largest."""
    choices: dict[Any, str] = dict([*enumerate(names), *zip(names, names, strict=True)])
    if sheet in choices:
        return choices[sheet]
    if sheet is not None:
        raise TableError(f"sheet is {sheet!r}, but it holds {some(names, 12)}.")
    if not sizes:
        raise TableError("it holds no rows of numbers.")
    large = [name for name, size in sizes.items() if DOMINANT * size > max(sizes.values())] or names[:1]
    if len(large) > 1:
        raise TableError(f"it has the tables {some(large, 12)}. Set sheet to one of them.")
    if len(names) > 1:
        notes.append(f"Of {some(names)}, {large[0]!r} was read. Set sheet for another.")
    return large[0]


def _sizes(frames: Mapping[str, pd.DataFrame]) -> dict[str, int]:
    """The cells in each table. A lone column, or a line or two, is a cover, a note or a setting if there is more."""
    rows = {name: frame.dropna(thresh=2) for name, frame in frames.items()}
    sizes = {name: int(frame.count().sum()) for name, frame in rows.items() if len(frame) > 2}
    return sizes or {name: frame.size for name, frame in frames.items()}


def _tables_in(value: Any, name: str) -> dict[str, pd.DataFrame]:
    """Every frame, and every vector or matrix of numbers, in nested variables. Their names are joined by points."""
    if isinstance(value, Mapping):
        inner = [_tables_in(value[key], f"{name}.{key}".removeprefix(".")) for key in value]
        return {key: frame for frames in inner for key, frame in frames.items()}
    if isinstance(value, pd.DataFrame):
        return {name: value}
    if not hasattr(value, "__array__") or value.ndim not in (1, 2) or value.dtype.kind not in "biufc":
        return {}
    return {name: pd.DataFrame(as_pandas(value))}


def _cells(values: pd.Series | pd.Index) -> pa.Array:
    if values.dtype.kind == "c":
        raise TableError("it holds complex numbers. Load it with NumPy and pass the array to DynamicPCA.")
    values = pd.Series(values)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if values.dtype.kind in "biuf":
        return pa.array(values.to_numpy(float, na_value=np.nan), from_pandas=True)
    text = values.astype(str).where(values.notna(), "").str.strip()
    return pa.array(text.to_numpy(object), pa.large_string())


def _recordings(path: Path) -> list[pd.DataFrame]:
    import mne

    if re.search(r"[-_]epo\.fif", path.name):
        return as_pandas(mne.read_epochs(path, verbose="error"))
    try:
        raw = mne.io.read_raw(path, verbose="error")
    except TypeError:  # how MNE says that an EEGLAB file holds epochs
        return as_pandas(mne.read_epochs_eeglab(path, verbose="error"))
    require_memory(24 * raw.n_times * len(raw.ch_names), "Reading this file")
    return [as_pandas(raw)]


def _read_r(path: Path, data: IO[bytes]) -> Any:
    import rdata

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **R_CLASSES}
    return rdata.read_rds(data, constructor_dict=classes, default_encoding="utf-8")


def _r_years(years: Any, _: Any = None) -> pd.Index:
    """R counts months and quarters in fractions of a year."""
    year, month = np.divmod(np.round(12 * np.asarray(years)), 12)
    return from_parts({"year": year, "month": month + 1})


def _r_instants(seconds: Any, attrs: Any) -> pd.Index:
    zone = attrs.get("tzone", [""])[0] or "UTC"
    return pd.to_datetime(np.asarray(seconds), unit="s", utc=True).tz_convert(str(zone))


def _r_parts(parts: Any, _: Any) -> pd.Index:
    date = {"year": parts["year"] + 1900, "month": parts["mon"] + 1, "day": parts["mday"]}
    return from_parts({**date, "hour": parts["hour"], "minute": parts["min"], "second": parts["sec"]})


def _r_series(values: Any, attrs: Any) -> pd.DataFrame:
    """An object of class ts, zoo or xts."""
    frame = pd.DataFrame(as_pandas(values))
    times = attrs.get("index")
    if "xts" in attrs["class"]:
        times = _r_instants(times, attrs)
    elif times is None:
        start, end, frequency = attrs["tsp"]
        times = np.linspace(start, end, len(frame))
        if frequency in (2, 4, 12) and start > YEARS[0]:
            times = _r_years(times)
    return frame.set_axis(pd.Index(times, name="time"))


R_CLASSES: dict[Any, Any] = {
    "Date": lambda days, _: pd.to_datetime(np.asarray(days), unit="D"),
    "POSIXct": _r_instants,
    "POSIXlt": _r_parts,
    **dict.fromkeys(["yearmon", "yearqtr"], _r_years),
    **dict.fromkeys(["ts", "zoo", "xts"], _r_series),
}
READERS = {
    "workbook": lambda path, data: pd.read_excel(
        data, None, header=None, dtype=object, keep_default_na=False, na_values=[""]
    ),
    "parquet": lambda path, data: pd.read_parquet(data).rename(columns=str),
    "feather": lambda path, data: pd.read_feather(data),
    "stata": lambda path, data: pd.read_stata(data),
    "numpy": lambda path, data: np.load(data),
    "matlab": lambda path, data: import_module("pymatreader").read_mat(path),
    "r": _read_r,
}
