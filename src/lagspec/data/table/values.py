"""Stage 3: typing the columns. Numbers are read as people write them, and gaps become NaN."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lagspec.data.table.columns import Column, Options, Table
from lagspec.dates import looks_like_date, to_clock

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "nd", "#n/a", "#na", "<na>", "#div/0!", "#value!", "#num!"}
    | {".", "..", "...", "…", "-", "--", "---", "–", "—", "?", ":", "*", "**", "***", "****", "*****"}
)
# Applied in this order, these leave a bare number.
DRESSING = [
    (r"^'|[$€£¥%]", ""),
    ("^[ \xa0\u202f]+|[ \xa0\u202f]+$", ""),
    (r"^([-\d.,]+|:) [bcdefnprsuz]{1,3}$", r"\1"),  # Eurostat's flags
    ("[ \xa0\u202f\u2009'’](\\d\\d\\d)", r"_\1"),  # spaces between thousands
    ("^[−–]", "-"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"^\((.*)\)$", r"-\1"),
    (r"(\d)[Kk]$", r"\1e3"),
    (r"(\d)M$", r"\1e6"),
    (r"(\d)B$", r"\1e9"),
]
WITH_POINT = r"^[-+]?((\d+|[1-9]\d?\d?([,_]\d{3})+)([.]\d*)?|[.]\d+)([eE][-+]?\d+)?$"
NUMBER = {".": WITH_POINT, ",": WITH_POINT.translate(str.maketrans(".,", ",."))}
CLOCK = r"\d\d?(:\d\d|[:.]\d\d[:.]\d\d(\.\d+)?) ?([AP]M)?"
CLOCK_NAME = r"time|zeit|uhrzeit|ora|hora|heure"
YEAR_AND_MONTH = re.compile(r"(18|19|20)\d\d\.(0[1-9]|1[0-2])")
PLAIN_NUMBER = re.compile(r"(?!0\d\.\d{4}$)-?\d*[.,]?\d*")  # 01.2020 is a month
PROOFS = 1000  # the cells of a column that are searched for one that proves the decimal mark
ALMOST_NUMBER = r"^[-+<>~]?\d[\d.,]*\s*[A-Za-z*]*$"

# Numbers that agencies write for a gap. Each counts as one only if it lies outside the other values of its column, by
# this share of their range. The weak ones are also common values, so they must lie further out, and recur.
STRONG_CODES = [-99999, -9999.99, -9999.9, -9999, -999.99, -999.9, -999, -99.99, -99.9, 999.9, 9999, 9999.9, 99999]
STRONG_CODES += [-999999, -8888, -888, -32768, -32767, 1e20, 9.96921e36]  # the last four fill NetCDF files
WEAK_CODES = [-200, -99, -9.99, 99, 99.9, 99.99, 999]
STRONG_MARGIN = 0.25
WEAK_MARGIN = 1.5
DECLARES_GAPS = re.compile(r"missing|\bgaps?\b|no.?data|fill.?value", re.IGNORECASE)
DECLARED_CODE = re.compile(r"(?<![\w.])(?:(?:-\d{2,}|-9|9{3,})(?:\.\d+)?|-?\d(?:\.\d*)?[eE]\+?\d\d)(?![\w-])")


def type_columns(table: Table, options: Options) -> Table:
    """The table with each column's `kind` and `values`. `options` gives `decimal` and `missing`."""
    gaps = gap_words(options.missing)
    columns = [_by_sample(column) for column in table.columns]
    decimal = options.decimal or decimal_mark([c for c in columns if c.kind == "text"], table.separator)
    columns = [to_numbers(column, decimal, gaps) if column.kind == "text" else column for column in columns]
    codes = [float(word) for word in gaps.to_pylist() if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?|-?inf", word)]
    if options.missing is not False:
        declared = filter(DECLARES_GAPS.search, table.remarks)
        codes += [float(code) for remark in declared for code in DECLARED_CODE.findall(remark)]
    for column in (column for column in columns if column.kind == "numbers"):
        column.values[:] = without_gap_codes(column.values, table, options.missing, codes)
    return replace(table, columns=columns)


def without_gap_codes(values: np.ndarray, table: Table, missing: Any, known: Sequence[float] = ()) -> np.ndarray:
    """A series with NaN for the `known` codes and, unless `missing` is False, for likely ones. The table notes each."""
    codes = [*known] if missing is False else [*known, *likely_gap_codes(values)]
    if not codes:
        return values
    is_code = _is_among(values, codes)
    for code in np.unique(values[is_code]):
        table.notes.append(f"Read as gaps: {code:g}. To take such numbers as values, set missing to false.")
    return np.where(is_code, np.nan, values)


def gap_words(missing: Any) -> pa.Array:
    """The texts that stand for a gap, in lower case: the usual ones, and those of the option `missing`."""
    given: Any = [] if missing is None or isinstance(missing, bool) else np.ravel(np.array(missing, object))
    return pa.array(GAPS | {str(word).lower() for word in given}, pa.large_string())


def is_gap(cells: pa.Array, gaps: pa.Array) -> np.ndarray:
    """Whether each text is one of `gaps`, in any case."""
    return np.asarray(pc.is_in(pc.ascii_lower(cells), gaps))


def decimal_mark(columns: list[Column], separator: str) -> str:
    """The mark that the cells prove. 1,234 proves nothing: it is a thousand, or a little over one."""
    doubt = None
    for column in columns:
        marked = np.flatnonzero(matches(column.cells, "[.,]"))[:PROOFS]
        if not len(marked):
            continue
        bare = _bare(column.cells.take(marked))
        has_point, has_comma = (matches(bare, NUMBER[mark]) for mark in ".,")
        if (has_point != has_comma).any():
            return "." if has_point[(has_point != has_comma).argmax()] else ","
        # Unless semicolons hint at another custom, a point is a decimal point.
        is_open = has_point & matches(bare, "[.,]" if separator == ";" else ",")
        if is_open.any() and doubt is None:
            problem = "may have a decimal mark or a thousands mark. Set decimal to '.' or ','."
            doubt = column.error(marked[is_open][0], problem)
    if doubt:
        raise doubt
    return "."


def to_numbers(column: Column, decimal: str, gaps: pa.Array) -> Column:
    """A column of text as numbers if it holds them; with a `fault` if it nearly does; and otherwise as it was."""
    cells = column.cells
    is_empty = is_gap(cells, gaps)
    if is_empty.any():
        cells = _nulled(cells, is_empty)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # most columns are plain numbers, and need no closer look
            return replace(column, kind="numbers", values=np.array(cells.cast(pa.float64())))
    bare = _bare(cells.fill_null(""))
    is_empty = is_gap(bare, gaps)
    is_stranger = ~is_empty & ~matches(bare, NUMBER[decimal])
    if not is_stranger.any():
        digits = pc.replace_substring_regex(_nulled(bare, is_empty), "[_,]" if decimal == "." else "[_.]", "")
        return replace(
            column, kind="numbers", values=np.array(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
        )
    if (is_stranger | is_empty).all() and not matches(bare.filter(is_stranger), ALMOST_NUMBER).all():
        return column
    problem = "is not a number. If it stands for a gap, list it in missing; or set columns."
    if matches(bare.filter(is_stranger), "|".join(NUMBER.values()))[0]:
        problem = f"does not have the decimal mark {decimal!r} of other cells. Mend it, or set decimal."
    return replace(column, fault=column.error(is_stranger.argmax(), problem))


def likely_gap_codes(values: np.ndarray) -> list[float]:
    """The numbers such as -9999 that stand apart from all other values of a series."""
    extremes = {float(f"{extreme:g}") for extreme in (np.fmin.reduce(values), np.fmax.reduce(values))}
    if extremes.isdisjoint(STRONG_CODES + WEAK_CODES):
        return []
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_strong = _is_among(distinct, STRONG_CODES)
    is_code = is_strong | (_is_among(distinct, WEAK_CODES) & (counts > 2) & (len(distinct) > 3))
    others = distinct[~is_code]
    if not len(others):
        return list(distinct)
    margin = np.where(is_strong, STRONG_MARGIN, WEAK_MARGIN) * np.ptp(others)
    lowest = 0 if others[0] >= 0 else others[0] - margin
    return list(distinct[is_code & ((distinct < lowest) | (distinct > others[-1] + margin))])


def _is_among(values: np.ndarray, codes: list[float]) -> np.ndarray:
    return np.isin(values, [*codes, *np.array(codes, np.float32)])  # a typed file may hold single precision


def _by_sample(column: Column) -> Column:
    """The column as numbers if its file says so, or as dates or times of day if a sample of its cells are such."""
    if column.cells.type == pa.float64():
        return replace(column, kind="numbers", values=np.array(column.cells))
    stride = 2 * (len(column.cells) // 40) + 1  # odd, so that it meets different months
    sample = list(filter(None, column.cells.take(np.arange(0, len(column.cells), stride)).to_pylist()))
    if sample and all(map(YEAR_AND_MONTH.fullmatch, sample)):
        return to_numbers(column, ".", gap_words(None))  # they say nothing of the decimal mark
    written = list(filterfalse(PLAIN_NUMBER.fullmatch, sample))
    n_dates = sum(map(looks_like_date, written))
    # 18.01.00 may be a date, but not beside 18.00.00, or in a column named as a time of day.
    is_clock = written and all(re.fullmatch(CLOCK, cell, re.IGNORECASE) for cell in sample)
    if is_clock and (n_dates < len(sample) or re.fullmatch(CLOCK_NAME, column.name, re.IGNORECASE)):
        return replace(column, kind="clock", values=to_clock(column.cells))
    return replace(column, kind="dates") if 2 * n_dates > len(sample) else column


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Whether a regular expression is found in each text."""
    return np.asarray(pc.match_substring_regex(cells, pattern))


def _bare(cells: pa.Array) -> pa.Array:
    for pattern, replacement in DRESSING:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _nulled(cells: pa.Array, is_empty: np.ndarray) -> pa.Array:
    """The cells with nulls at these places. Older versions of Arrow's `if_else` garble a slice of texts."""
    return cells.take(pa.array(np.arange(len(cells)), mask=is_empty))
