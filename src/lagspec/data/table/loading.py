"""From a file to rows of text, or straight to columns where the format has types."""

import csv
import io
from collections import Counter
from dataclasses import replace
from datetime import date
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pyarrow import csv as arrow_csv

from lagspec.data.table.columns import Column, Table, TableError
from lagspec.data.table.layout import TOP, find_table
from lagspec.data.table.numbers import is_plain
from lagspec.memory import require_memory

LARGEST_FILE = 4 * 2**30
UNSUPPORTED = {".xls", ".ods", ".numbers", ".json", ".mat", ".rda", ".rds", ".dta", ".pdf", ".zip", ".gz", ".npz"}


def load(path: Path, separator: str | None, header: bool | None, sheet: str | int | None, encoding: str) -> Table:
    suffix, size = path.suffix.lower(), path.stat().st_size
    if suffix in UNSUPPORTED:
        raise TableError(f"{suffix} files are not read. Save it as CSV, xlsx, Parquet or npy.")
    if size > LARGEST_FILE:
        raise TableError(f"it has {size / 2**30:.1f} GiB, and the limit is {LARGEST_FILE // 2**30} GiB.")
    require_memory(size * (3 if suffix == ".npy" else 12), f"Reading {path}")
    try:
        if suffix == ".npy":
            return _typed(pd.DataFrame(np.load(path)), has_header=False)
        if suffix in (".parquet", ".pq"):
            return _typed(pd.read_parquet(path), has_header=True)
        if suffix in (".xlsx", ".xlsm"):
            return find_table(_sheet(path, sheet), "", header)
        text = path.read_text(encoding)
        separator = separator or _separator(text)
        return _long_and_plain(text, separator, header) or find_table(_split(text, separator), separator, header)
    except UnicodeError:
        raise TableError(f"it is not {encoding} text. Save it as UTF-8, or set encoding, such as 'cp1252'.") from None
    except TableError:
        raise
    except (ValueError, EOFError, LookupError, BadZipFile, csv.Error) as error:
        raise TableError(f"it cannot be read as a {suffix or 'text'} table ({error}).") from error


def _separator(text: str) -> str:
    """The first of tab, semicolon, bar and comma that divides most of the lines; else spaces."""
    lines = [line for line in text.split("\n", 200)[:200] if line.strip() and not line.lstrip().startswith("#")]
    lines = lines[len(lines) // 2 :]
    for separator in "\t;|,":
        widths = Counter(len(row) > 1 for row in csv.reader(lines, delimiter=separator))
        if widths[True] >= max(widths[False], 1):
            return separator
    # A lone column of quoted numbers, or under a name with spaces, must not be divided.
    return " " if any(len(line.split()) > 1 for line in lines) else "\t"


def _split(text: str, separator: str) -> list[list[str]]:
    if separator == " ":
        text = "\n".join(line.strip() for line in text.replace("\t", " ").split("\n"))
    return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))


def _long_and_plain(text: str, separator: str, header: bool | None) -> Table | None:
    """A large table, with its layout found from its two ends and its body parsed by Arrow; None if not plain."""
    if len(text) < 2**20 or separator not in ",\t" or len(lines := text.rstrip("\n").split("\n")) < 5 * TOP:
        return None
    ends, n_unseen = [lines[: 2 * TOP], lines[-TOP:]], len(lines) - 3 * TOP
    if any(line.count('"') % 2 for end in ends for line in end):
        return None
    head, tail = (_split("\n".join(end) + "\n", separator) for end in ends)
    table = find_table(head + [[]] * n_unseen + tail, separator, header)
    rows = table.columns[0].rows
    first, last = rows[0] - 1, rows[-1]
    if last - first != len(rows) + n_unseen or any("," in "".join(column.cells) for column in table.columns):
        return None
    types = {f"f{c.position - 1}": "float64" if is_plain(c.cells) else "string" for c in table.columns}
    try:
        body = arrow_csv.read_csv(
            io.BytesIO("\n".join(lines[first:last]).encode()),
            arrow_csv.ReadOptions(autogenerate_column_names=True, block_size=2**24),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=types),
        )
    except ValueError:
        return None
    if body.shape != (last - first, len(types)) or not all(name in types for name in body.column_names):
        return None
    cells, numbers = [column.to_numpy() for column in body.columns], np.arange(first, last) + 1
    if np.all([values == "" if values.dtype == object else np.isnan(values) for values in cells], axis=0).any():
        return None  # an empty row
    return replace(
        table, columns=[replace(c, cells=v, rows=numbers) for c, v in zip(table.columns, cells, strict=True)]
    )


def _sheet(path: Path, sheet: str | int | None) -> list[list[str]]:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        if sheet is None:
            # A sheet of a line or two is a cover or a note.
            names = [
                name
                for name in book.sheet_names
                if len(pd.read_excel(book, name, header=None, nrows=50).dropna(thresh=2)) > 2
            ]
            if len(names) > 1:
                raise TableError(f"it has tables on the sheets {names}. Set sheet to one of them.")
            sheet = names[0] if names else 0
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False).to_numpy()
    return [[_as_text(cell) for cell in row] for row in cells]


def _as_text(cell: object) -> str:
    return cell.isoformat() if isinstance(cell, date) else "" if pd.isna(cell) else str(cell)


def _typed(frame: pd.DataFrame, has_header: bool) -> Table:
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    index = [] if frame.index.equals(pd.RangeIndex(len(frame))) and not frame.index.name else frame.index.names
    levels = [(name or "", frame.index.get_level_values(k)) for k, name in enumerate(index)]
    rows, columns, fields = np.arange(1, len(frame) + 1), [], {}
    for position, (name, values) in enumerate([*levels, *frame.items()], 1):
        if isinstance(name, tuple) and set(frame.columns.names) == {"Price", "Ticker"}:
            fields[position], name = name if frame.columns.names[0] == "Price" else name[::-1]
        if values.dtype.kind == "c":
            raise TableError("it holds complex numbers. Load it with NumPy and pass the array to DynamicPCA.")
        if values.dtype.kind in "biuf":
            cells = values.to_numpy(float, na_value=np.nan)
        else:
            cells = np.array([_as_text(cell) for cell in values], object)
        label = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        columns.append(Column(label if has_header else "", position, cells, rows))
    if frame.empty:
        raise TableError("it holds no rows of numbers.")
    return Table(columns, has_header, fields=fields)
