"""Tables as text, in which a user's words stay words."""

import re
from typing import Any

import pandas as pd

LATEX = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        **{sign: "{" + sign + "}" for sign in "[]*"},
        **{sign: "\\" + sign for sign in "&%$#_{}"},
    }
)
MARKDOWN_SIGNS = re.compile(r"([\\`*_\[\]<>|&$~!#])")
# Between these sizes a number is easier to read in full than with an exponent.
WRITTEN_IN_FULL = (1e4, 1e13)


def cell_text(value: Any, decimals: int | None = None) -> str:
    """A cell on one line: a gap as nothing, a date without midnight, and a number to four digits or `decimals`."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, float):
        return " ".join(str(value).split())
    if decimals is not None:
        return f"{value:z.{decimals}f}"
    if WRITTEN_IN_FULL[0] <= abs(value) < WRITTEN_IN_FULL[1]:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def text_rows(table: pd.DataFrame, decimals: int | None = None) -> list[list[str]]:
    """The header, then the rows, with each cell as `cell_text` gives it."""
    return [[cell_text(value, decimals) for value in row] for row in [table.columns, *table.itertuples(index=False)]]


def markdown(table: pd.DataFrame) -> str:
    """The table in GitHub's Markdown, with numbers aligned to the right."""
    rows = [[MARKDOWN_SIGNS.sub(r"\\\1", cell) for cell in row] for row in text_rows(table)]
    rows.insert(1, ["---:" if dtype.kind in "if" else "---" for dtype in table.dtypes])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def latex(table: pd.DataFrame) -> str:
    """The table as a LaTeX `tabular`, with numbers aligned to the right."""
    rows = [" & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in text_rows(table)]
    columns = "".join("r" if dtype.kind in "if" else "l" for dtype in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", rows[0], r"\hline", *rows[1:], r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def typeset(table: pd.DataFrame) -> dict[str, str]:
    """The table under the keys "md" and "tex"."""
    return {"md": markdown(table), "tex": latex(table)}
