"""Numbers as people write them."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from lagspec.data.table.columns import Column

MISSING = {
    "",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "none",
    "nd",
    "#n/a",
    "#na",
    "<na>",
    ".",
    "..",
    "...",
    "-",
    "--",
    "–",
    "—",
}
DRESSING = re.compile(r"^'|[$€£¥%]|(?<=\d)[ \xa0\u202f\u2009'’](?=\d{3}(?!\d))")
NUMBER = {
    mark: re.compile(rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\{group}\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)(?:[eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


def looks_like_number(cell: str) -> bool:
    bare = _bare(cell)
    return any(pattern.fullmatch(bare) for pattern in NUMBER.values())


def is_plain(cells: np.ndarray) -> bool:
    """Whether these are numbers as programs write them, or empty."""
    joined = "".join(cells)
    return bool(re.fullmatch(r"[-+.\deE]+", joined)) and all(map(looks_like_number, filter(None, cells[:3])))


def decimal_mark(columns: list[Column], separator: str) -> str:
    """The mark that the cells prove. 1,234 proves nothing: it is a thousand or a little over one."""
    doubt: tuple[Column, int] | None = None
    for column in (column for column in columns if column.is_text):
        joined = "".join(column.cells)
        for index, cell in enumerate(column.cells if "," in joined or "." in joined else []):
            bare = _bare(cell)
            marks = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(bare)]
            if len(marks) == 1:
                return marks[0]
            # Where commas divide the cells, or nothing hints at another custom, a point is a decimal point.
            if marks and ("," in bare or ("." in bare and separator == ";")):
                doubt = doubt or (column, index)
    if doubt:
        raise doubt[0].error(doubt[1], "may have a decimal mark or a thousands mark. Set decimal to '.' or ','.")
    return "."


def to_numbers(column: Column, decimal: str, missing: Collection[str]) -> np.ndarray | None:
    """The column as floats, or None if it holds text and no number."""
    values = _parse(column, decimal, missing) if column.is_text else column.cells.copy()
    if values is None:
        return None
    values[np.isin(values, [float(code) for code in missing if NUMBER["."].fullmatch(code)])] = np.nan
    if np.isinf(values).any():
        raise column.error(int(np.isinf(values).argmax()), "is not finite. If it stands for a gap, list it in missing.")
    return values


def _parse(column: Column, decimal: str, missing: Collection[str]) -> np.ndarray | None:
    joined = "".join(column.cells)
    if not missing and "_" not in joined and (decimal == "." or "." not in joined):
        cells = column.cells if decimal == "." else [cell.replace(",", ".") for cell in column.cells]
        with suppress(ValueError):  # most columns are plain numbers, and need no closer look
            return np.array([float(cell or "nan") for cell in cells])
    codes, distinct = pd.factorize(column.cells)
    values, strangers = np.full(len(column.cells), np.nan), []
    firsts = np.unique(codes, return_index=True)[1]
    for index, cell in zip(firsts, distinct, strict=True):
        if cell.strip().lower() in MISSING or cell.strip() in missing:
            continue
        if NUMBER[decimal].fullmatch(bare := _bare(cell)):
            values[index] = float(bare.replace("," if decimal == "." else ".", "").replace(",", "."))
        else:
            strangers.append(index)
    if not strangers:
        return values[firsts[codes]]
    if others := [index for index in strangers if looks_like_number(column.cells[index])]:
        raise column.error(
            others[0], f"does not have the decimal mark {decimal!r} of other cells. Mend it, or set decimal."
        )
    if np.isnan(values).all() and not all(
        re.match(r"[-+<>~]?\d[\d.,]*\s*[A-Za-z*]*$", column.cells[k]) for k in strangers
    ):
        return None
    raise column.error(strangers[0], "is not a number. If it stands for a gap, list it in missing; or set columns.")


def _bare(cell: str) -> str:
    """A number without currency, percent signs and spaces between thousands, and with a plain minus."""
    bare = DRESSING.sub("", cell.strip()).strip().replace("−", "-")
    return f"-{bare[1:-1]}" if bare[:1] == "(" and bare[-1:] == ")" else bare
