"""Stage 5: from columns to a frame, whether the table is wide, long, transposed or in blocks."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lagspec.checks import some
from lagspec.data.table.columns import Column, Options, Table, TableError
from lagspec.data.table.timing import Clock
from lagspec.data.table.values import matches, without_gap_codes
from lagspec.dates import MONTH, MONTHS, is_time_label
from lagspec.frames import is_time_name
from lagspec.memory import require_memory

SERIES_NAME = re.compile(
    r"name|series(_id)?|variable|ticker|symbol|permno|id|region|roi|station|subject", re.IGNORECASE
)
CLOSES = ("adj close", "adj_close", "adjclose", "adjusted_close", "close", "close/last")
SEASON = re.compile(rf"{MONTH}|M[01]\d|(Q|qtr)[1-4]", re.IGNORECASE)
FEW = 0.05  # if a smaller share of the rows repeat a time, they are slips, and not a sign of a long table


def melted(table: Table, layout: str | None) -> Table | None:
    """A table whose names are times, months or quarters, as a long one; None for any other. It need not be typed."""
    if layout == "wide":
        return None
    first, *others = table.columns
    if matches(first.text[:20], r"\pL").all() and not is_time_label(first.text[0].as_py()):
        # A World Bank export has "1990 [YR1990]", and R writes "X1990".
        labels = {column: re.sub(r" \[.*\]$|^X(?=\d{4}$)", "", column.name) for column in others}
        times = {column: label for column, label in labels.items() if is_time_label(label)}
        if layout == "transposed" and not times:
            times = {column: str(count) for count, column in enumerate(others)}
        if len(times) >= max(3, len(others) / 4):
            return _melted(table, times, "time")
    return _from_grid(table, layout)


def _from_grid(table: Table, layout: str | None) -> Table | None:
    """A table with a row for each year and a column for each month or quarter, as a long one; None for any other."""
    first, *others = table.columns
    seasons = {column: column.name for column in others if SEASON.fullmatch(column.name)}
    names = " ".join(column.name.lower() for column in others)
    if layout == "months" and len(seasons) != 12 and len(others) >= 12:
        return _melted(table, dict(zip(others, MONTHS, strict=False)), "month")
    if len(seasons) == 12 and re.search(r"dec\S* jan", names):
        raise TableError(
            "its rows run from one year into the next. Save a row for each month, or set layout to 'wide'."
        )
    if len(seasons) == 12 or re.search(r"(q|qtr)1 \1[2] \1[3] \1[4](?! \1[5])", names):
        return _melted(table, seasons, "month" if len(seasons) == 12 else "quarter")
    # Months may have no names, or numbers, or names in another language; and a total may follow them.
    may_be_months = len(others) in (12, 13) and (len(seasons) > 3 or re.match(r" +$|0?1 0?2 0?3 ", names))
    if may_be_months and layout is None and _are_years(first) and len(first.cells.unique()) == len(first.cells):
        raise TableError("its twelve columns after the years may be months. Set layout to 'months' or 'wide'.")
    return None


def blocks(table: Table) -> list[Table]:
    """A typed table in which each series, or each group of them, has its own dates, as one table for each."""
    firsts = [k for k, column in enumerate(table.columns) if _begins_block(column)]
    groups = [table.columns[start:end] for start, end in zip(firsts, [*firsts[1:], None], strict=False)]
    series = [[column.values for column in group if column.kind == "numbers"] for group in groups]
    is_alike = len(set(map(len, series))) == 1 or len({group[0].name for group in groups}) == 1
    if len(groups) < 2 or firsts[0] > 1 or not all(series) or not is_alike:
        return [table]
    table.notes.append(f"It has {len(groups)} columns of dates, so each gives the dates of the series to its right.")
    used = [np.flatnonzero(~np.isnan(values).all(axis=0)) for values in series]
    parts = [[column.take(rows) for column in group] for group, rows in zip(groups, used, strict=True) if len(rows)]
    return [replace(table, columns=columns) for columns in parts] or [table]


def one_field(table: Table, value: str | None) -> Table:
    """Of a typed yfinance download, one field for each ticker: adjusted closes, unless `value` asks for another."""
    if not {"Price", "Ticker"} <= set(table.labelled):
        return table
    fields, tickers = (dict(enumerate(table.labelled[label], 1)) for label in ("Price", "Ticker"))
    dates, *others = table.columns
    filled = sorted({fields.get(column.position, "") for column in others if not np.isnan(column.values).all()})
    field = value or usual(filled, CLOSES)
    if field not in filled:
        raise TableError(f"it has the fields {some(filled, 12)}. Set value to one of them.")
    table.notes.append(f"Each ticker's {field} was read.")
    picked = [replace(c, name=tickers.get(c.position, "")) for c in others if fields.get(c.position) == field]
    return replace(table, columns=[replace(dates, name="Date"), *picked])


def to_frame(table: Table, clock: Clock, options: Options) -> pd.DataFrame:
    """The series of a typed table, with one row for each time."""
    rest = [column for column in table.columns if column not in clock.sources]
    keys = [table.column(str(name), "name") for name in np.ravel(options.name or [])] or _keys(rest, clock.times)
    rest = [column for column in rest if column not in clock.others and column not in keys]
    if keys and clock.times is None:
        raise TableError("a long table needs a time column. Set time.")
    if keys:
        return _long(table, rest, keys, clock, options)
    frame = _wide(table, rest, options)
    return frame if clock.times is None else _settled(frame.set_axis(clock.times), clock.sources[0], options)


def usual(names: Sequence[Any], preferred: Sequence[str]) -> Any:
    """The first of the preferred names that is among `names`, in any case; None if there is none."""
    return next((name for known in preferred for name in names if str(name).lower() == known), None)


def found(wanted: Sequence[Any] | None, names: Iterable[Any]) -> list[Any]:
    """The wanted names as they are spelled among `names`; none unless all are there."""
    by_text = {str(name): name for name in names}
    spelled = [by_text.get(str(name)) for name in wanted or []]
    return [] if None in spelled else spelled


def _are_years(column: Column) -> bool:
    return bool(matches(column.text[:20], r"^(1[6-9]|2[01])\d\d$").all())


def _begins_block(column: Column) -> bool:
    return column.kind == "dates" or bool(re.fullmatch(r"dat(e|um)s?[ _.]?\d*", column.name, re.IGNORECASE))


def _melted(table: Table, labels: dict[Column, str], unit: str) -> Table | None:
    """A row for each cell of the labelled columns. The columns before them name it, and may end with its year."""
    keys = table.columns[: table.columns.index(next(iter(labels)))]
    if unit != "time":
        if not _are_years(keys[-1]):
            return None
        keys[-1] = replace(keys[-1], name="year")
    slots, rows = np.divmod(np.arange(len(labels) * len(keys[0].cells)), len(keys[0].cells))
    keys = [column.take(rows) for column in keys]
    times = Column(unit, 0, pa.array(labels.values(), pa.large_string()).take(slots), keys[0].rows)
    values = Column("value", 0, pa.concat_arrays([column.text for column in labels]), keys[0].rows)
    table.notes.append(f"The {unit}s ran along the header, and were put down the rows.")
    return replace(table, columns=[*keys, times, values], has_header=True)


def _keys(columns: list[Column], times: pd.Index | None) -> list[Column]:
    """The columns that name the series of a long table: with the time, they tell its rows apart."""
    if times is None or times.is_unique:
        return []
    candidates = [column for column in columns if SERIES_NAME.fullmatch(column.name)]
    texts = [column for column in columns if column.kind == "text" and not is_time_name(column.name)]
    candidates += [column for column in texts if matches(column.text, ".").all()]
    codes = {column: np.asarray(column.text.dictionary_encode().indices) for column in candidates}
    codes = {column: code for column, code in codes.items() if code.max() <= len(times) / 2}
    keys = []
    groups = times.factorize()[0]
    while codes:
        finer = {column: pd.factorize(groups * len(times) + code)[0] for column, code in codes.items()}
        best = max(finer, key=lambda column: finer[column].max())
        if finer[best].max() - groups.max() < FEW * len(times):
            break
        keys.append(best)
        groups = finer[best]
    return [column for column in columns if column in keys]


def _wide(table: Table, rest: list[Column], options: Options) -> pd.DataFrame:
    named: dict[Any, Column] = {}
    for count, column in enumerate(rest):
        key = (column.name or f"column {column.position}") if table.has_header else count
        if key in named and options.duplicates == "error" and key in (options.columns or [key]):
            raise TableError(
                f"columns {named[key].position} and {column.position} are both named {key!r}. "
                "Rename one, or set duplicates to 'first' to keep both under numbered names."
            )
        named[f"{key} ({column.position})" if key in named else key] = column
    # A wrong cell matters only in a column that is wanted.
    wanted = found(options.columns, named) or [key for key in named if named[key].is_meant_as_numbers]
    series = {key: column.values for key, column in named.items() if column.kind == "numbers"}
    series |= {key: named[key].numbers() for key in wanted}
    if len(series) < len(named) and not options.columns:
        table.notes.append(f"Left out, as they hold text: {some((key for key in named if key not in series), 20)}.")
    if not series:
        raise TableError("it has no column of numbers. Check separator, or set time to false.")
    matrix = np.reshape(list(series.values()), (len(series), len(table.columns[0].cells)))
    return pd.DataFrame(matrix.T, columns=list(series), copy=False)


def _long(table: Table, rest: list[Column], keys: list[Column], clock: Clock, options: Options) -> pd.DataFrame:
    numeric = [column for column in rest if column.fault or not np.isnan(column.values).all()]
    name = options.value or usual([column.name for column in numeric], (*CLOSES, "value", "obs_value"))
    if name is None and len(numeric) != 1:
        raise TableError(
            f"it is a long table with the columns {some((c.name for c in rest), 12)}. Set value to one of numbers."
        )
    source = numeric[0] if name is None else table.column(name, "value")
    table.notes.append(
        f"A long table: names are from {' and '.join(key.label for key in keys)}, and values from {source.label}."
    )
    labels = pc.binary_join_element_wise(
        *(key.text for key in keys), pa.scalar(" ", pa.large_string())
    ).dictionary_encode()
    names = labels.dictionary.to_pylist()
    codes = np.asarray(labels.indices)
    stacked = _settled(pd.Series(source.numbers(), pd.MultiIndex.from_arrays([clock.times, codes])), keys[0], options)
    require_memory(16.0 * len(stacked.index.levels[0]) * len(names), "Widening this long table")
    frame = stacked.unstack().set_axis(names, axis=1)
    spellings: dict[str, str] = {}
    for code, label in enumerate(names):
        other = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label and frame[[label, other]].dropna().empty:
            raise keys[0].error((codes == code).argmax(), f"and {other!r} look like one series. Spell them alike.")
    frame = frame[found(options.columns, names) or names]
    # A code for gaps may stand apart from its own series, and yet lie among the values of another.
    return frame.apply(without_gap_codes, raw=True, table=table, missing=options.missing)


def _settled(data: Any, witness: Column, options: Options) -> Any:
    """A frame or series with one row for each label."""
    is_repeat = data.index.duplicated()
    if not is_repeat.any():
        return data
    if options.duplicates != "error":
        return data.groupby(level=list(range(data.index.nlevels))).agg(options.duplicates)
    second = is_repeat.argmax()
    first = witness.rows[data.index[:second].get_indexer_for([data.index[second]])[0]]
    advice = "Set duplicates to 'first', 'last' or 'mean'."
    if is_repeat.sum() > max(2, len(data) / 4):
        advice = (
            f"So are {is_repeat.sum() - 1} more rows, so something else tells them apart. Set name to the columns that "
            "name the series, or time to a finer column or to false. Set duplicates only to merge such rows."
        )
    raise witness.error(second, f"is there twice for the same time, first in row {first}. {advice}")
