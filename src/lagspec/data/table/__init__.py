"""One reader for tables of time series, as people save them."""

from lagspec.data.table.columns import TableError
from lagspec.data.table.reader import read_series

__all__ = ["TableError", "read_series"]
