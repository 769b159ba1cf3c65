"""What the stages of the reader hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from lagspec.checks import some


class TableError(ValueError):
    """A file is not a table of time series, or can be read in more than one way."""


@dataclass(frozen=True)
class Options:
    """The options of `read_series`, which documents them."""

    columns: Sequence[Any] | None = None
    keep: Sequence[Any] = ()
    time: str | int | bool | None = None
    name: str | Sequence[str] | None = None
    value: str | None = None
    header: bool | None = None
    layout: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    missing: Any = ()
    duplicates: str = "error"
    sheet: str | int | None = None
    encoding: str | None = None
    combine: str | None = None


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file.

    Attributes
    ----------
    name : empty if the header has none.
    position : in the file, from 1.
    cells : text without outer spaces, or the floats that a typed file stores.
    rows : the file's row number of each cell.
    kind : once typed, "numbers", "dates", "clock" (times of day) or "text".
    values : the numbers; for a clock, the seconds since midnight.
    fault : why text that seems meant as numbers is not. It is raised only if the column is wanted as a series.
    """

    name: str
    position: int
    cells: pa.Array
    rows: np.ndarray
    kind: str = "text"
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    fault: TableError | None = None

    @property
    def label(self) -> str:
        return f"column {self.name or self.position!r}"

    @property
    def text(self) -> pa.Array:
        return self.cells.cast(pa.large_string()).fill_null("")

    @property
    def is_meant_as_numbers(self) -> bool:
        return self.kind == "numbers" or self.fault is not None

    def numbers(self) -> np.ndarray:
        """The column as a series."""
        if self.kind != "numbers":
            raise self.fault or self.error(0, "is not a number.")
        if np.isinf(self.values).any():
            raise self.error(
                np.isinf(self.values).argmax(), "is not finite. If it stands for a gap, list it in missing."
            )
        return self.values

    def take(self, indices: np.ndarray) -> Self:
        """The column with these rows only."""
        values = self.values[indices] if len(self.values) else self.values
        return replace(self, cells=self.cells.take(indices), rows=self.rows[indices], values=values)

    def error(self, index: int | np.integer, problem: str) -> TableError:
        """An error about one cell. `problem` completes a sentence that begins with the cell."""
        return TableError(f"row {self.rows[index]}, {self.label}: {self.text[index].as_py()[:80]!r} {problem}")


@dataclass(frozen=True)
class Table:
    """Columns of equal length, and what stood around them.

    Attributes
    ----------
    notes : what was inferred so far. Each stage adds to this one list.
    labelled : the rows above the data by their first cell, such as FRED-MD's "Transform:" or yfinance's "Ticker".
    remarks : the text of the rows that were set aside.
    """

    columns: list[Column]
    has_header: bool
    notes: list[str]
    labelled: dict[str, list[str]]
    remarks: Sequence[str] = ()
    separator: str = ""

    def column(self, key: str | int, option: str) -> Column:
        """The column that an option gives by name, or by position from 0."""
        for position, column in enumerate(self.columns):
            if key in (column.name, position):
                return column
        raise TableError(f"{option} is {key!r}, but the columns are {some((c.name for c in self.columns), 12)}.")
