"""From columns to a frame of series."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import one_of, some
from lagspec.data.table.columns import Column, Table, TableError
from lagspec.data.table.dates import holds_dates
from lagspec.data.table.loading import load
from lagspec.data.table.numbers import decimal_mark, to_numbers
from lagspec.data.table.time_column import Numbers, find_time
from lagspec.memory import require_memory

SERIES_NAME = re.compile(r"name|series(_id)?|variable|ticker|symbol|permno|id|region|roi", re.IGNORECASE)
USUAL_VALUES = ("adj close", "adj_close", "close", "value")


def read_series(
    path: str | PathLike[str],
    *,
    columns: Sequence[Any] | None = None,
    time: str | int | bool | None = None,
    name: str | None = None,
    value: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    missing: Sequence[Any] = (),
    duplicates: str = "error",
    sheet: str | int | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read CSV, TSV, spaced text, .1D, xlsx, Parquet or npy into floats: rows are time, columns are series.

    Each option is needed only where the file is ambiguous, and then a `TableError` names it.
    `attrs["notes"]` says what was left out, and `attrs["codes"]` holds FRED-MD's transform codes.

    Parameters
    ----------
    columns : the series to keep, in this order.
    time : the time column's name or position (from 0), or False if there is none.
    name, value : a long table's columns of series names and of values. `value` also picks yfinance's field.
    header : whether the table has a row of names.
    separator, decimal : the marks between cells (" " for any spaces) and before decimals.
    dayfirst, date_format : the order in 01/02/2020, or a `strptime` format.
    missing : further texts or numbers that stand for a gap.
    duplicates : for repeated times, "error", "first", "last" or "mean". Any but "error" numbers repeated names.
    sheet : the sheet of a workbook, by name or position.
    """
    one_of("duplicates", duplicates, ("error", "first", "last", "mean"))
    one_of("decimal", decimal, (None, ".", ","))
    try:
        table = _one_field(load(Path(path), separator, header, sheet, encoding), value)
        chosen = None if time is None or isinstance(time, bool) else _column(table, time, "time")
        mark = decimal or decimal_mark([c for c in table.columns if not holds_dates(c)], table.separator)
        numbers = _remembering(mark, {str(code) for code in ([missing] if isinstance(missing, str) else missing)})
        times, clocks = (
            (None, []) if time is False else find_time(table.columns, numbers, chosen, dayfirst, date_format)
        )
        clocks = [
            column
            for column in clocks
            if column.name not in (name, value) and (column is clocks[0] or column.name not in (columns or []))
        ]
        table.notes.extend(f"The {column.label} tells the time, so it is no series." for column in clocks[1:])
        rest = [column for column in table.columns if column.position not in {clock.position for clock in clocks}]
        labels = _column(table, name, "name") if name else _label_column(rest, times)
        if labels is None:
            frame = _wide(table, rest, numbers, columns, duplicates != "error")
            frame = frame if times is None else _settled(frame.set_axis(times), clocks[0], duplicates).sort_index()
        elif times is None:
            raise TableError("a long table needs a time column. Set time.")
        else:
            frame = _long(table, [c for c in rest if c is not labels], numbers, times, labels, value, duplicates)
            frame = frame if columns is None else frame[_present(columns, list(frame.columns))]
        if (empty := frame.isna().to_numpy().all(axis=0)).all():
            raise TableError("it has no column of numbers. Check separator, or set time to false.")
    except TableError as error:
        raise TableError(f"{path}: {error}") from None
    if empty.any():
        table.notes.append(f"Left out, as they hold no values: {some(frame.columns[empty], 20)}.")
        frame = frame.loc[:, ~empty]
    codes = {column.name: table.codes[column.position] for column in rest if column.position in table.codes}
    frame.attrs = {"notes": table.notes, "codes": codes}
    return frame


def _remembering(decimal: str, missing: set[str]) -> Numbers:
    known: dict[int, np.ndarray | None] = {}

    def numbers(column: Column) -> np.ndarray | None:
        if column.position not in known:
            known[column.position] = None if holds_dates(column) else to_numbers(column, decimal, missing)
        return known[column.position]

    return numbers


def _column(table: Table, key: str | int, option: str) -> Column:
    for position, column in enumerate(table.columns):
        if key in (column.name, position):
            return column
    raise TableError(f"{option} is {key!r}, but the columns are {some((c.name for c in table.columns), 12)}.")


def _present(wanted: Sequence[Any], names: list[Any]) -> list[Any]:
    by_text = {str(name): name for name in names}
    if absent := [name for name in wanted if str(name) not in by_text]:
        raise TableError(f"it has no series named {some(absent)}. It has {some(names, 12)}.")
    return [by_text[str(name)] for name in wanted]


def _one_field(table: Table, value: str | None) -> Table:
    """Of a yfinance download, one field for each ticker: adjusted closes unless another is asked for."""
    if not table.fields:
        return table
    filled = {table.fields.get(c.position) for c in table.columns if any(cell and cell == cell for cell in c.cells)}
    field = value or next((f for f in ("Adj Close", "Close") if f in filled), "")
    if field not in filled:
        raise TableError(f"it has the fields {some(sorted(filter(None, filled)), 12)}. Set value to one of them.")
    table.notes.append(f"Each ticker's {field} was read.")
    return replace(table, columns=[c for c in table.columns if table.fields.get(c.position, field) == field])


def _label_column(columns: list[Column], times: pd.Index | None) -> Column | None:
    """The column that names the series in a long table: with the time, it tells the rows apart."""
    if times is None or times.is_unique or len(columns) < 2:
        return None
    texts = [c for c in columns if c.is_text and any(re.search(r"[^\W\deE]", cell) for cell in c.cells[:20])]
    texts = [c for c in texts if 1 < len(set(c.cells)) <= len(times) / 2 + 1 and all(cell.strip() for cell in c.cells)]
    candidates = [column for column in columns if SERIES_NAME.fullmatch(column.name)] + texts
    return min(candidates, key=lambda c: pd.MultiIndex.from_arrays([times, c.cells]).duplicated().sum(), default=None)


def _wide(
    table: Table, rest: list[Column], numbers: Numbers, wanted: Sequence[Any] | None, renumber: bool
) -> pd.DataFrame:
    named: dict[Any, Column] = {}
    for count, column in enumerate(rest):
        key = (column.name or f"column {column.position}") if table.has_header else count
        if key in named and not renumber and (wanted is None or key in wanted):
            raise TableError(
                f"columns {named[key].position} and {column.position} are both named {key!r}. "
                "Rename one, or set duplicates to 'first' to keep both under numbered names."
            )
        named[f"{key} ({column.position})" if key in named else key] = column
    values = {key: numbers(named[key]) for key in (named if wanted is None else _present(wanted, list(named)))}
    if texts := [key for key, found in values.items() if found is None]:
        if wanted is not None:
            raise named[texts[0]].error(0, "is not a number.")
        table.notes.append(f"Left out, as they hold text: {some(texts, 20)}.")
    kept = {key: found for key, found in values.items() if found is not None}
    data = np.array(list(kept.values())).reshape(len(kept), len(table.columns[0].cells))
    return pd.DataFrame(data.T, columns=list(kept))


def _long(
    table: Table,
    rest: list[Column],
    numbers: Numbers,
    times: pd.Index,
    labels: Column,
    value: str | None,
    duplicates: str,
) -> pd.DataFrame:
    numeric = [_column(table, value, "value")] if value else [c for c in rest if numbers(c) is not None]
    usual = [column for known in USUAL_VALUES for column in numeric if column.name.lower() == known]
    if (len(numeric) != 1 and not usual) or numbers(source := (usual or numeric)[0]) is None:
        raise TableError(
            f"it is a long table with the columns {some((c.name for c in rest), 12)}. Set value to one of numbers."
        )
    table.notes.append(f"A long table: names are from {labels.label}, and values from {source.label}.")
    names = [cell.strip() if labels.is_text else f"{cell:.15g}" for cell in labels.cells]
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(names):
        usual_spelling = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if usual_spelling != label and not set(times[np.equal(names, label)]) & set(
            times[np.equal(names, usual_spelling)]
        ):
            raise labels.error(names.index(label), f"and {usual_spelling!r} look like one series. Spell them alike.")
    stacked = _settled(
        pd.DataFrame({"value": numbers(source)}, pd.MultiIndex.from_arrays([times, names])), labels, duplicates
    )
    require_memory(16.0 * times.nunique() * len(set(names)), "Widening this long table")
    return stacked["value"].unstack().sort_index()[list(dict.fromkeys(names))].rename_axis(columns=None)


def _settled(frame: pd.DataFrame, witness: Column, duplicates: str) -> pd.DataFrame:
    if frame.index.is_unique:
        return frame
    if duplicates == "error":
        second = int(frame.index.duplicated().argmax())
        first = witness.rows[frame.index[:second].get_indexer_for([frame.index[second]])[0]]
        raise witness.error(
            second,
            f"is there twice for the same time, first in row {first}. Set duplicates to 'first', 'last' or 'mean'; "
            "or, for a long table, set name and value.",
        )
    return frame.groupby(level=list(range(frame.index.nlevels))).agg(duplicates)
