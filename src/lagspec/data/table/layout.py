"""Stage 2: finding the table among rows of cells, and its names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import binom

from lagspec.data.table.columns import Column, Options, Table, TableError
from lagspec.data.table.values import gap_words, is_gap, matches
from lagspec.dates import MONTHS, is_time_label, part_named
from lagspec.frames import is_time_name
from lagspec.memory import require_memory

# A cell that is, or is meant as, a number or a time. The next stage reads it exactly.
VALUE = "|".join(
    [
        r"[^\pL\d\t]*\d[^\pL\t]*([eE][-+]?\d+|[.,]\d+[KMB]| [a-z]{1,3})?",
        r"\d{4}\W?[QMWHS年]\d[^\t]*|Q\d\W?\d{4}|[\d./-]*[ T]?\d\d?:\d\d[^\t]*",
        rf"(?i:[^\t]*\d\W?({'|'.join(MONTHS)})[^\t]*|(\w+,? )?({'|'.join(MONTHS)})[a-z]*\W[^\t]*\d\d[^\t]*)",
    ]
)
COMMENT = r"^(#($|[^A-Z]|[A-Z]+[^/A-Z!?]|[A-Z]+$)|%|//)"  # but not Excel's #N/A or #DIV/0!
NOT_DATA = r"(?i)^(transform|tcodes?|factors|(grand )?(total|sum|mean|average)s?|median|min|max|std\b.*|.*\pL:)$"
CODES = r"(?i)(transform|tcodes?):?"  # how FRED-MD's row of transform codes begins
PROSE = re.compile(r"[=<>]|[:.](\s|$)")
NUMBER = re.compile(r"-?\d{0,18}[.,]?\d{1,30}([eE][-+]?\d\d?)?%?")
UNLIKELY = 0.01  # if chance gives numbers as round as a row's less often than this, they may be names

SAMPLE = 200  # the first rows with values, which show what the columns hold
WIDEST = 100  # the cells of a row that are looked at to tell what kind of row it is


class Survey(NamedTuple):
    """What the rows of a file look like. Each array has an entry for each row.

    Attributes
    ----------
    width : the number of cells in a row of data.
    lead : the position, from 0, of its first column that is not empty.
    is_dated : whether that column holds times.
    n_columns : how many columns hold values, which are numbers or times.
    n_values, n_texts : how many of a row's cells in those columns are values, and how many are other text.
    fits : whether the row is data, though some of its cells may be wrong.
    is_remark : whether it is plainly no data, such as a total or a line of text.
    """

    width: int
    lead: int
    is_dated: bool
    n_columns: int
    n_values: np.ndarray
    n_texts: np.ndarray
    fits: np.ndarray
    is_remark: np.ndarray


def find_table(written: pa.Array, separator: str, options: Options, notes: list[str]) -> Table:
    """Set titles, comments, empty rows, footnotes and further tables aside, and name the columns.

    Parameters
    ----------
    written : lists of cells, one for each row of the file.
    separator : what divided them; empty for a workbook.
    options : of which `header` and `missing` are used.
    notes : the notes so far, which are continued.
    """
    rows = pa.LargeListArray.from_arrays(written.offsets, pc.utf8_trim_whitespace(written.values))
    lines = pc.binary_join(rows, pa.scalar("\t", pa.large_string()))
    is_filled = matches(lines, r"[^\t]")
    is_comment = matches(lines, COMMENT)
    sample = np.flatnonzero(matches(lines, rf"(^|\t)({VALUE})(\t|$)") & ~is_comment)[:SAMPLE]
    survey = _survey(rows, sample, gap_words(options.missing))
    body = _from_first_row(np.flatnonzero(is_filled & ~is_comment), survey)
    above = {int(k): rows[k].as_py() for k in np.flatnonzero(is_filled[: body[0]])[-SAMPLE:]}
    header_row, names = _header(above if options.header is not False else {}, is_comment, survey, separator)
    top = pc.list_slice(rows.take(body[:20]), 0, WIDEST).to_pylist()
    has_names = not is_comment[header_row] and sum(map(bool, names)) >= max(survey.n_columns - 1, min(2, survey.width))
    may_be_names = options.header is not False and not has_names and len(body) > 1
    if may_be_names and ((options.header and not names) or _is_numeric_header(body[0], top, survey, options.header)):
        header_row, names = _header({body[0]: rows[body[0]].as_py()}, is_comment, survey, separator)
        body = body[1:]
    elif names and is_comment[header_row] and not options.header:
        notes.append(f"The names are from the comment in row {header_row + 1}. If it has none, set header to false.")
    body = _to_last_row(body, survey, np.asarray(pc.equal(lines, lines[header_row])) & bool(names))
    code_rows = {k for k in above if re.match(rf"{CODES}\t-?\d", lines[k].as_py())}
    used = np.append(body, list(code_rows | {header_row}))
    aside = np.setdiff1d(np.flatnonzero(is_filled), used, assume_unique=True)
    remarks = [" ".join(line.split()) for line in lines.take(aside[:SAMPLE]).to_pylist()]
    if remarks:
        notes.append(f"Not part of the table: {_spans(aside + 1)}, beginning {remarks[0][:60]!r}.")
    labelled = {row[0]: row for row in above.values()}
    return Table(_columns(rows, body, names, survey.width, separator), bool(names), notes, labelled, remarks, separator)


def _survey(rows: pa.Array, sample: np.ndarray, gaps: pa.Array) -> Survey:
    if not len(sample):
        raise TableError("it holds no rows of numbers. If its cells are divided in an unusual way, set separator.")
    lengths = np.asarray(pc.list_value_length(rows))
    width = int(np.bincount(lengths[sample]).argmax())
    sample = sample[lengths[sample] == width]
    shape = (len(rows), min(width, WIDEST))
    require_memory(20 * shape[0] * shape[1], "Reading this file")
    cells = _cells(rows, np.arange(len(rows))[:, None], np.arange(shape[1]))
    is_filled = np.asarray(pc.not_equal(cells, "")).reshape(shape)
    is_value = matches(cells, f"^({VALUE})$").reshape(shape)
    is_text = ~is_value & ~is_gap(cells, gaps).reshape(shape)
    holds_values = is_value[sample].sum(axis=0) >= np.maximum(is_text[sample].sum(axis=0), 1)
    lead = int(is_filled[sample].any(axis=0).argmax())
    leads = cells.take(np.arange(lead, len(cells), shape[1]))
    is_dated = 2 * sum(map(is_time_label, leads.take(sample[-20:]).to_pylist())) > len(sample[-20:])
    n_values = is_value[:, holds_values].sum(axis=1)
    has_label = holds_values[lead] & is_text[:, lead]
    is_marked = has_label & (matches(leads, NOT_DATA) | (lengths != width))
    is_marked |= is_text[:, lead] & matches(leads, r"\pL:( |$)") & (lengths != width)
    # In a column of times, anything without a digit begins a row of units or other metadata.
    is_metadata = is_dated & ~matches(leads, r"\d") & (has_label | (n_values == 0))
    fits = ((n_values > 0) | ~is_text.any(axis=1)) & ~is_marked & ~is_metadata
    is_remark = ~fits & (is_marked | (lengths != width) | (is_filled.sum(axis=1) < min(2, shape[1])))
    n_texts = is_text[:, holds_values].sum(axis=1)
    return Survey(width, lead, is_dated, holds_values.sum(), n_values, n_texts, fits, is_remark)


def _from_first_row(kept: np.ndarray, survey: Survey) -> np.ndarray:
    """The kept rows from the first row of data on: the first that is beyond doubt, or those that fit just above it."""
    fits = survey.fits[kept]
    if not fits.any():
        raise TableError("it holds no rows of numbers.")
    is_typical = fits & (survey.n_texts[kept] == 0) & (2 * survey.n_values[kept] > survey.n_columns)
    anchor = np.argmax(is_typical if is_typical.any() else fits)
    return kept[np.flatnonzero(~fits[:anchor]).max(initial=-1) + 1 :]


def _is_numeric_header(position: int, top: list[list[str]], survey: Survey, header: bool | None) -> bool:
    """Whether the first of the top rows is names, though it holds numbers: times, codes, maturities, or 0, 1, 2."""
    row, *below = top
    n_times = len(set(filter(is_time_label, row)))
    corner = "".join(row[survey.lead :][:1])
    are_times = not survey.is_dated and not re.match(r"-?\d", corner) and n_times >= max(3, len(row) / 4)
    has_corner = is_time_name(corner) or (survey.is_dated and not corner)
    if are_times or has_corner or survey.n_texts[position] > survey.n_values[position]:
        return True
    labels = _numbers(row)
    if not len(labels) or len(set(labels)) < survey.n_values[position] or labels.min() < 0:
        return False
    n_whole = sum(map(str.isdecimal, row))
    are_codes = n_whole == len(labels)
    is_counting = are_codes and labels[0] <= 1 and (np.diff(labels) == 1).all()
    stand_apart = are_codes and n_whole > max(1, *(sum(map(str.isdecimal, other)) for other in below))
    beneath = (cell for other in below for label, cell in zip(row, other, strict=False) if NUMBER.fullmatch(label))
    is_scale = _is_scale(labels, _numbers(beneath))
    if (survey.n_texts[position] and (are_codes or is_scale)) or (is_counting and (stand_apart or not corner)):
        return True
    is_doubtful = is_scale or (stand_apart and n_whole > 2)
    if survey.is_dated:
        is_doubtful = not is_time_label(corner) and not re.match(r"\d{4}", corner)
    if is_doubtful and not header:
        raise TableError(
            f"row {position + 1} ({' '.join(row)[:60]!r}) may be names or values. Set header to true or false."
        )
    return is_doubtful


def _is_scale(labels: np.ndarray, below: np.ndarray) -> bool:
    """Whether numbers ascend, and are whole, quarters or twentieths much more or less often than those below them."""
    if len(labels) < 2 or (np.diff(labels) <= 0).any():
        return False
    parts = np.array([[1], [4], [20]])
    n_round, n_below = ((np.round(parts * numbers, 9) % 1 == 0).sum(axis=1) for numbers in (labels, below))
    share = (n_below + 0.5) / (len(below) + 1)
    chance = binom(len(labels), n_round) * share**n_round * (1 - share) ** (len(labels) - n_round)
    return bool(chance.min() < UNLIKELY)


def _numbers(cells: Iterable[str]) -> np.ndarray:
    return np.array([float(cell.replace(",", ".").rstrip("%")) for cell in cells if NUMBER.fullmatch(cell)])


def _names_time(name: str) -> bool:
    return is_time_name(name) or part_named(name) is not None


def _to_last_row(body: np.ndarray, survey: Survey, is_header: np.ndarray) -> np.ndarray:
    """The rows up to the footnotes or the next table, without remarks and repeated headers.

    Any other row that does not fit stays, and is named as an error by a later stage.
    """
    is_names = (survey.n_values[body] == 0) & (2 * survey.n_texts[body] >= max(survey.n_columns, 2))
    is_apart = survey.is_remark[body[:-1]] | ((np.diff(body) > 1) & ~is_header[body[1:]])
    n_rows = np.flatnonzero(is_names[1:] & is_apart).min(initial=len(body)) + 1
    n_rows = np.flatnonzero(survey.fits[body[:n_rows]]).max(initial=0) + 1
    is_dropped = survey.is_remark | (is_header & ~survey.fits)
    return np.append(body[0], body[1:n_rows][~is_dropped[body[1:n_rows]]])


def _header(
    above: dict[int, list[str]], is_comment: np.ndarray, survey: Survey, separator: str
) -> tuple[int, list[str]]:
    """The position of the row of names (-1 if there is none), and the names."""
    candidates = {}
    for k, row in above.items():
        if row[1:3] == ["ColumnLabels", "="]:  # AFNI
            return k, row[-1].split(";")
        if is_comment[k]:
            row = [row[0].lstrip("# "), *row[1:]]
        if separator == " " and row[0] in ("", "%", "//"):
            row = row[1:]
        lead = "".join(row[survey.lead :][:1])
        names_time = _names_time(lead)
        excess = len(row) - survey.width
        is_possible = excess in (-1, 0) or (excess > 0 and separator != " ")
        if is_comment[k]:
            is_possible = excess == 0 and not PROSE.search(" ".join(row)) and (names_time or k == max(above))
        if is_possible and 2 * sum(map(bool, row)) >= survey.n_columns:
            # The fullest row; among equals, the first of the last block of rows, as units come after names.
            n_names = sum(map(bool, row[1 - survey.width :]))
            block = next(first for first in range(k, -1, -1) if first - 1 not in above)
            candidates[n_names, not is_comment[k], names_time, lead[-1:] != ":", block, excess >= 0, -k] = (k, row)
    return candidates[max(candidates)] if candidates else (-1, [])


def _columns(rows: pa.Array, body: np.ndarray, names: list[str], width: int, separator: str) -> list[Column]:
    lengths = np.asarray(pc.list_value_length(rows))[body]
    width = max(width, min(len(names), lengths.max()))
    for k in body[lengths != width if separator == " " else lengths > width]:
        if separator == " " or any(rows[k].as_py()[width:]):
            raise TableError(
                f"row {k + 1} has {len(rows[k])} cells where {width} were expected. Check it, or set separator."
            )
    require_memory(24 * width * len(body), "Reading this file")
    cells = _cells(rows, body, np.arange(width)[:, None])
    is_used = np.asarray(pc.binary_length(cells)).reshape(width, -1).max(axis=1) > 0
    cells = [cells.slice(k * len(body), len(body)) for k in range(width)]
    if 0 < len(names) == width - 1 and is_used[-1]:
        if width == 2 and separator == "," and matches(cells[1], r"^\d+$").all():
            raise TableError(f"row {body[0] + 1} may be one number with a decimal comma. If so, set separator to ';'.")
        names = ["", *names]  # R leaves out the name of its row names
    names = [" ".join(name.split()) for name in names] + [""] * (width - len(names))
    numbers = body + 1
    return [Column(names[k], k + 1, cells[k], numbers) for k in range(width) if names[k] or is_used[k]]


def _cells(rows: pa.Array, numbers: np.ndarray, places: np.ndarray) -> pa.Array:
    """The cells at these places of these rows, which broadcast together, as one flat array. Absent ones are empty."""
    offsets = np.asarray(rows.offsets)
    positions = offsets[numbers] + places
    is_absent = positions >= offsets[numbers + 1]
    return rows.values.take(pa.array(positions.ravel(), mask=is_absent.ravel())).fill_null("")


def _spans(numbers: np.ndarray) -> str:
    """Row numbers in words, such as "rows 1 to 3, 40"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:4] + 1)
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:4]]
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(spans)}{' and more' if len(runs) > 4 else ''}"
