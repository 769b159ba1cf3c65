"""Finding the header and the body among rows of text."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from lagspec.data.table.columns import Column, Table, TableError
from lagspec.data.table.dates import looks_like_date
from lagspec.data.table.numbers import MISSING, looks_like_number

CODE_ROW = re.compile(r"transform:?|tcodes?:?", re.IGNORECASE)
SUMMARY_ROW = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)
TOP = 60  # rows among which the body must begin

Row = tuple[int, list[str]]


def find_table(cells: list[list[str]], separator: str, header: bool | None) -> Table:
    """Set titles, comments, empty rows and footnotes aside, and name the columns."""
    rows = [(number, row) for number, row in enumerate(cells, 1) if any(cell.strip(" \xa0\x1a") for cell in row)]
    if not any(_has_number(row) for _, row in rows[:TOP] + rows[-TOP:]):
        raise TableError("it holds no rows of numbers. If its cells are divided in an unusual way, set separator.")
    if header is None and (turned := _transposed(rows)):
        table = find_table(turned, separator, True)
        table.notes.append("The dates ran along the header, so rows were read as series.")
        return table
    notes = _drop_footer(rows)
    first = _first_body_row(rows, header)
    above = [(number, _uncommented(row, separator)) for number, row in rows[:first]]
    body = [(number, row) for number, row in rows[first:] if not _is_comment(row)]
    if not body:
        raise TableError("it holds no rows of numbers.")
    width = Counter(len(row) for _, row in body).most_common(1)[0][0]
    names, codes, fields, used = _header(above if header is not False else [], body, width, separator)
    notes += [f"Row {number} is not part of the table: {_brief(row)}" for number, row in above if number not in used]
    width = max(width, len(names))
    for number, row in body:
        if len(row) != width and (separator == " " or any(cell.strip() for cell in row[width:])):
            raise TableError(
                f"row {number} has {len(row)} cells where {width} were expected. Check it, or set separator."
            )
    grid = np.array([row if len(row) == width else (row + [""] * width)[:width] for _, row in body], object)
    numbers, names = np.array([number for number, _ in body]), names + [""] * (width - len(names))
    columns = [Column(name, k + 1, grid[:, k], numbers) for k, name in enumerate(names)]
    columns = [column for column in columns if column.name or any(cell.strip() for cell in column.cells)]
    return Table(columns, bool(used), separator, codes, fields, notes)


def _kind(cell: str) -> str:
    cell = cell.strip()
    if cell.lower() in MISSING:
        return "missing"
    return "number" if looks_like_number(cell) else "date" if looks_like_date(cell) else "text"


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _brief(row: list[str]) -> str:
    return repr(" ".join(cell.strip() for cell in row if cell.strip())[:60])


def _is_comment(row: list[str]) -> bool:
    return row[0].lstrip().startswith("#") and not re.match(r"#[A-Z/0]+[!?]?$", row[0].strip())


def _uncommented(row: list[str], separator: str) -> list[str]:
    """NumPy and AFNI write the header as a comment."""
    row = [cell.strip() for cell in row]
    if row[0] == "#" and separator == " ":
        return row[1:]
    return [row[0].removeprefix("#").strip(), *row[1:]]


def _drop_footer(rows: list[Row]) -> list[str]:
    notes, is_wide = [], max(_filled(row) for _, row in rows[:TOP]) > 1
    while len(rows) > 1:
        number, row = rows[-1]
        kinds = [_kind(cell) for cell in row if cell.strip()]
        is_note = is_wide and kinds[:1] == ["text"] and "number" not in kinds and not _is_code_cell(row)
        is_sentence = is_wide and kinds[:2] == ["text", "text"] and len(row) != len(rows[len(rows) // 2][1])
        if not (is_note or is_sentence or _is_comment(row) or SUMMARY_ROW.fullmatch(row[0].strip())):
            break
        notes.append(f"Row {number} is not part of the table: {_brief(rows.pop()[1])}")
    return notes[::-1]


def _is_code_cell(row: list[str]) -> bool:
    return bool(CODE_ROW.fullmatch(row[0].strip()))


def _is_marked(row: list[str]) -> bool:
    """A row of numbers that says of itself that it is not data."""
    return _is_code_cell(row) or _is_comment(row) or row[0].strip().lower() == "factors"


def _has_number(row: list[str]) -> bool:
    return any(_kind(cell) == "number" for cell in row)


def _first_body_row(rows: list[Row], header: bool | None) -> int:
    """The first row whose cells are of the kinds that their columns hold further down."""
    sample = [row for _, row in rows[len(rows) // 2 :][:20] if not _is_comment(row)]
    width = max(map(len, sample), default=0)
    kinds = []
    for k in range(min(width, 200)):
        seen = Counter(_kind(row[k]) for row in sample if k < len(row))
        kinds.append(max(("date", "number", "text"), key=seen.__getitem__) if set(seen) - {"missing"} else "missing")
    is_label = [_is_comment(row) or _is_label_row(row, kinds) for _, row in rows[:TOP]]
    first = is_label.index(False) if False in is_label else len(is_label)
    # A title may hold a bare year or date. It is short, and the header comes after it.
    while first < len(is_label) and _filled(rows[first][1]) <= min(2, width - 1):
        headers = [k for k in range(len(is_label)) if is_label[k] and _filled(rows[k][1]) >= max(width - 1, 2)]
        if not headers or headers[0] < first:
            break
        first = is_label.index(False, headers[0]) if False in is_label[headers[0] :] else len(is_label)
    # Under a row of names, a row with a number is data, however much text it has.
    names = [k for k, (_, row) in enumerate(rows[:first]) if _filled(row) >= max(width - 1, 2) and not _has_number(row)]
    if names and not _is_comment(rows[names[-1]][1]):
        first = next(
            (k for k in range(names[-1], first) if _has_number(rows[k][1]) and not _is_marked(rows[k][1])), first
        )
    has_names = any(_filled(row) >= max(width - 1, 1) for _, row in rows[:first])
    if first < len(rows) and header is not False and not has_names:
        first += header or _is_numeric_header(rows[first], sample)
    return first


def _is_label_row(row: list[str], kinds: list[str]) -> bool:
    found = [(kind, _kind(cell)) for kind, cell in zip(kinds, row, strict=False) if kind in ("number", "date")]
    if _is_marked(row) or re.fullmatch(r"[-=–—\s]+", "".join(row)):
        return True
    if ("date", "date") in found:
        return False
    if any(kind == "date" and cell.strip().isalpha() for kind, cell in zip(kinds, row, strict=False)):
        return True
    n_text, n_numbers = sum(seen == "text" for _, seen in found), found.count(("number", "number"))
    is_all_text = not n_numbers and any(_kind(cell) == "text" for cell in row)
    return n_text > n_numbers or is_all_text or (bool(found) and found[0][1] == "text" and _are_labels(row[1:]))


def _are_labels(cells: list[str]) -> bool:
    """Distinct whole numbers, such as region codes."""
    return all(cell.strip().isdecimal() for cell in cells) and len(set(cells)) == len(cells) > 0


def _is_numeric_header(first: Row, sample: list[list[str]]) -> bool:
    number, row = first
    has_corner = not row[0].strip() and all(other[0].strip() for other in sample)
    cells = row[1:] if has_corner else row
    if not _are_labels(cells) or (len(cells) < 2 and not has_corner):
        return False
    values = [int(cell) for cell in cells]
    is_counting = values[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(values))
    if has_corner and is_counting:
        return True
    if any(_are_labels(other[-len(cells) :][:1]) and _are_labels(other[-1:]) for other in sample):
        return False
    if is_counting or len(cells) < 3:
        return is_counting
    raise TableError(f"row {number} ({_brief(row)}) may be names or values. Set header to true or false.")


def _header(
    above: list[Row], body: list[Row], width: int, separator: str
) -> tuple[list[str], dict[int, int], dict[int, str], set[int]]:
    """The names, FRED-MD's codes, yfinance's fields, and the numbers of the rows that held them."""
    codes, used = {}, set()
    for number, row in above:
        if _is_code_cell(row):
            codes = {k: int(float(cell.replace(",", "."))) for k, cell in enumerate(row, 1) if _kind(cell) == "number"}
            used.add(number)
    labelled = {row[0]: row for _, row in above}
    if {"Price", "Ticker"} <= set(labelled):
        fields = dict(enumerate(labelled["Price"][1:], 2))
        return ["Date", *labelled["Ticker"][1:]], codes, fields, {number for number, _ in above[-3:]}
    needed = max(_filled(row) for _, row in body[:TOP])
    rows = [
        (n, row) for n, row in above if n not in used and _filled(row) >= max((needed + 1) // 2, min(needed - 1, 2), 1)
    ]
    rows = [(n, row) for n, row in rows if len(row) in (width - 1, width) or (separator != " " and len(row) > width)]
    if not rows:
        return [], codes, {}, set()
    # Of the last run of adjacent rows, the first full one holds the names; units may follow it.
    run = [rows[-1]]
    for entry in rows[-2::-1]:
        run += [entry] if entry[0] == run[-1][0] - 1 and not entry[1][0].endswith(":") else []
    number, names = max(run[::-1], key=lambda entry: _filled(entry[1][1:]))
    if len(names) == width - 1 and any(row[-1].strip() for _, row in body[:TOP]):
        if width == 2 and separator == "," and all(row[-1].isdecimal() for _, row in body[:TOP]):
            raise TableError(f"row {body[0][0]} may be one number with a decimal comma. If so, set separator to ';'.")
        names = ["", *names]  # R leaves out the name of its row names
    return names, codes, {}, used | {number}


def _transposed(rows: list[Row]) -> list[list[str]] | None:
    """The table turned round, if its header is dates or years and its first column is names."""
    width = len(rows[len(rows) // 2][1])
    full = [row for _, row in rows if len(row) == width and _filled(row) > 1]
    if len(full) < 2 or width < 4 or any(_kind(row[0]) != "text" for row in full[1:TOP]):
        return None
    is_time = [looks_like_date(cell.strip()) or bool(re.fullmatch(r"(19|20)\d\d", cell.strip())) for cell in full[0]]
    if sum(is_time) < max(3, width / 2):
        return None
    columns = [list(column) for column, keep in zip(zip(*full, strict=True), is_time, strict=True) if keep]
    return [["date", *(row[0] for row in full[1:])], *columns]
