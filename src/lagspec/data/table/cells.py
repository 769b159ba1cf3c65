"""Stage 1, for text: from bytes to rows of cells."""

import csv
import io
import re
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit

from lagspec.data.table.columns import TableError

ROWS = pa.large_list(pa.large_string())
SAMPLE = 200  # lines with digits, which show the separator
BATCH = 10_000  # rows that are held as Python strings at one time


def to_text(data: bytes, encoding: str | None = None) -> str:
    """The text of a file, with plain line ends. A byte-order mark decides; then `encoding`, UTF-8 or Windows-1252."""
    text = UnicodeDammit(data, user_encodings=[encoding or "utf-8", "utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text.rstrip("\0"):
        raise TableError("it is not text. If it is UTF-16 without a byte-order mark, set encoding to 'utf-16-le'.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")


def find_separator(text: str) -> str:
    """The first of tab, semicolon, bar, comma and space that divides at least half of the lines with digits."""
    matches = re.finditer(r"^(?![ \t]*[#%]).*?\d.*", text, re.MULTILINE)
    lines = [match[0].strip(" ") for match in islice(matches, SAMPLE)]
    lines = lines[len(lines) // 2 :][-30:]  # past any title
    for separator in "\t;|, ":
        n_divided = sum(len(row) > 1 for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        if 2 * n_divided >= len(lines):
            return separator
    return "\t"


def to_rows(text: str, separator: str) -> pa.Array:
    """Each line as a list of cells. The separator " " stands for any run of spaces and tabs."""
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    # Arrow's own reader needs rows of one length, which titles and footnotes are not. It divides the lines after the
    # last quote, and the slower csv module those before.
    end = (text + "\n").find("\n", text.rfind('"')) + 1 if '"' in text else 0
    quoted = csv.reader(io.StringIO(text[:end]), delimiter=separator, skipinitialspace=True)
    batches = [pa.array(batch, ROWS) for batch in iter(lambda: list(islice(quoted, BATCH)), [])]
    lines = pc.split_pattern(pa.array([text[end:]], pa.large_string()), "\n")[0].values
    unquoted = pc.split_pattern(lines, separator).cast(ROWS)
    return pa.concat_arrays([*batches, unquoted]) if batches else unquoted
