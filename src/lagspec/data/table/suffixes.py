"""The names of the files that hold tables."""

import re
from os import PathLike
from pathlib import PurePath

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".dat", ".prn", ".1d", ".netts"], "text"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "workbook"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow"], "feather"),
    **dict.fromkeys([".npy", ".npz"], "numpy"),
    **dict.fromkeys([".rda", ".rdata", ".rds"], "r"),
    **dict.fromkeys([".edf", ".bdf", ".fif", ".set", ".vhdr"], "eeg"),
    ".dta": "stata",
    ".mat": "matlab",
    ".zip": "zip",
}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # each with the module that opens it
# Hidden files, Excel's locks, and what is shipped beside data.
NOT_DATA = re.compile(r"\.|~\$|readme|licen[cs]e|metadata_", re.IGNORECASE)


def is_table_file(path: str | PathLike[str]) -> bool:
    """Whether `read_series` takes a file of this name from a folder. Given by name, any other file is read as text."""
    return suffix_of(path) in FORMATS and not NOT_DATA.match(PurePath(path).name)


def suffix_of(path: str | PathLike[str]) -> str:
    """The suffix that tells a file's format, in lower case: ".csv" for "prices.CSV.gz"."""
    name = PurePath(str(path).lower())
    return PurePath(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix
