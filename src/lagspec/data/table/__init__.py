"""One reader for tables of time series, as people save them.

A file passes through these stages, each a module that can be used alone:

1. `cells` and `formats`: from bytes to rows of text, or to columns where the format has types.
2. `layout`: finding the table among the rows, and its names.
3. `values`: typing the columns.
4. `timing`: making the clock.
5. `shapes`: from a wide or long table to a frame. It also makes a transposed table long, before stage 3.

`reader` runs the stages, and combines files.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lagspec.data.table.columns import TableError
    from lagspec.data.table.reader import read_recordings, read_series
    from lagspec.data.table.suffixes import is_table_file

__all__ = ["TableError", "is_table_file", "read_recordings", "read_series"]


def __getattr__(name: str) -> Any:
    """Load pandas only when a table is read: the workflow lists files each time that it starts."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{'suffixes' if name == 'is_table_file' else 'reader'}"), name)
