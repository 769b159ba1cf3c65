"""FRED-MD's transform codes, from a table apart from the data."""

from pathlib import Path

import pandas as pd

from lagspec.checks import some

# The R package BVAR writes the codes of McCracken and Ng (2016) as words.
WORDS = ("none", "1st-diff", "2nd-diff", "log", "log-diff", "log-2nd-diff", "pct-ch-diff")
CODES = {spelling: code for code, word in enumerate(WORDS, 1) for spelling in (word, str(code))}


def read_codes(path: Path, column: str | None = None) -> dict[str, int]:
    """Each series' code, from a CSV file with the series' names in its first column, and the codes in `column`.

    By default the codes are in the second column.
    """
    table = pd.read_csv(path, index_col=0, dtype=str)
    if table.columns.empty or (column and column not in table):
        raise ValueError(f"{path} has no column {column or 'of codes'}; its columns are {some(table.columns)}.")
    cells = table[column or table.columns[0]].dropna().str.strip()
    unknown = cells[~cells.isin(CODES)]
    if len(unknown):
        raise ValueError(f"{path}: {some(unknown.index)} must have a code from 1 to 7, not {some(unknown.unique())}.")
    return cells.map(CODES).to_dict()
