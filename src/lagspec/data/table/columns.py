"""A table between loading and interpretation."""

from dataclasses import dataclass, field

import numpy as np


class TableError(ValueError):
    """A file is not a table of time series, or can be read in more than one way."""


@dataclass(frozen=True)
class Column:
    """Cells as text (dtype object), or as the numbers or dates that a typed file stores.

    `name` is empty if the header has none, `position` counts from 1, and `rows` are the file's row numbers.
    """

    name: str
    position: int
    cells: np.ndarray
    rows: np.ndarray

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == object

    @property
    def label(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position}"

    def error(self, index: int, problem: str) -> TableError:
        return TableError(f"row {self.rows[index]}, {self.label}: {str(self.cells[index])!r} {problem}")


@dataclass(frozen=True)
class Table:
    """Columns, with what else the header held.

    `codes` are FRED-MD's transform codes and `fields` are yfinance's (Close, Volume), both by position.
    """

    columns: list[Column]
    has_header: bool
    separator: str = ""
    codes: dict[int, int] = field(default_factory=dict)
    fields: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
