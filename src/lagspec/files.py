"""Results on disk. The suffix sets the format, and a file appears only once it is whole."""

import json
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_result(value: Any, path: Path) -> None:
    """Write a result, so that the file appears only once it is whole.

    Parameters
    ----------
    value : text; a callable, which is given a path and writes itself; or what the suffix calls for: a frame (.csv,
        .parquet), plain values (.json), a dict of arrays (.npz), a figure (.png, .pdf) or any object (.pkl).
    path : where to write it. Folders are made as needed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder, path.name)
        if callable(value):
            value(partial)
        elif isinstance(value, str):
            partial.write_text(value, "utf-8")
        else:
            WRITERS[path.suffix](value, partial)
        partial.replace(path)


def read_result(path: Path) -> Any:
    """A saved result; or the path itself, if its format is not one of ours."""
    if path.suffix not in READERS:
        return path
    return READERS[path.suffix](path)


def with_row_labels(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """A table with its index as its first column, unless that only numbers the rows: it has no name, and integers."""
    table = pd.DataFrame(table)
    if table.index.name is None and table.index.dtype.kind in "iu":
        return table
    return table.reset_index(allow_duplicates=True)


def as_text_in_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    table = table.rename(columns=_guarded)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(position, table.iloc[:, position].map(_guarded))
    return table


def _guarded(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    as_text_in_spreadsheets(with_row_labels(table)).to_csv(path, index=False, float_format="%.9g")


def _write_png(figure: Any, path: Path) -> None:
    figure.savefig(path, dpi=130)
    figure.set_layout_engine(None)  # its PDF keeps this layout, which took most of the time to work out


WRITERS = {
    ".csv": _write_csv,
    ".parquet": lambda table, path: table.to_parquet(path),
    ".json": lambda value, path: path.write_text(json.dumps(value, indent=1), "utf-8"),
    ".npz": lambda arrays, path: np.savez_compressed(path, **arrays),
    ".pkl": lambda value, path: path.write_bytes(pickle.dumps(value)),
    ".png": _write_png,
    ".pdf": lambda figure, path: figure.savefig(path, metadata={"CreationDate": None}),
}
READERS = {
    ".csv": lambda path: pd.read_csv(path, keep_default_na=False, na_values=[""]),
    ".parquet": pd.read_parquet,
    ".json": lambda path: json.loads(path.read_text("utf-8")),
    ".npz": lambda path: dict(np.load(path)),
    ".pkl": lambda path: pickle.loads(path.read_bytes()),
}
