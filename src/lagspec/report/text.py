"""Tables as text, in which a user's words stay words."""

import re
from typing import Any

import pandas as pd

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"} | {
    c: "\\" + c for c in "&%$#_{}"
}


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e13 else f"{value:.4g}"
    return " ".join(str(value).split())


def text_rows(table: pd.DataFrame) -> list[list[str]]:
    """The header, then the rows."""
    return [[cell_text(value) for value in row] for row in [table.columns, *table.itertuples(index=False)]]


def markdown(table: pd.DataFrame) -> str:
    rows = [[re.sub(r"([\\`*_\[\]<>|&$~!#])", r"\\\1", cell) for cell in row] for row in text_rows(table)]
    rows.insert(1, ["---:" if dtype.kind in "if" else "---" for dtype in table.dtypes])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def latex(table: pd.DataFrame) -> str:
    header, *rows = (
        " & ".join(cell.translate(str.maketrans(LATEX)) for cell in row) + r" \\" for row in text_rows(table)
    )
    columns = "".join("r" if dtype.kind in "if" else "l" for dtype in table.dtypes)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"]
    )


def typeset(table: pd.DataFrame) -> dict[str, str]:
    return {"md": markdown(table), "tex": latex(table)}
