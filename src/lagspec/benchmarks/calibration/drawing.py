"""The calibration table as a grid of designs and rates."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from lagspec.benchmarks.calibration.scenario import REFUSED
from lagspec.plots.style import plain

FILLS = {"kept": "#d6e9f5", "broken": "#f2a36b", "unanswered": "#d9d9d9"}
LONGEST_NAME = 90

# In inches.
CELL_WIDTH = 1.45
ROW_HEIGHT = 0.22
NAMES_WIDTH = 5.5
HEADING_ROWS = 3.5  # the room for a block's title and its rates' names


def draw(table: pd.DataFrame) -> Figure:
    """Draw a block for each method, with a row for each design and a column for each rate.

    Parameters
    ----------
    table : DataFrame
        The result of `lagspec.benchmarks.calibration.table.gather`.

    Returns
    -------
    Figure
        A cell shows the measured mean, then the promise in brackets. Refusals have the last column.
    """
    blocks = table.groupby(["area", "method"], sort=False)
    n_rows = blocks["design"].nunique()
    n_columns = blocks["rate"].nunique().max()
    height = ROW_HEIGHT * (n_rows + HEADING_ROWS).sum() + 0.8
    figure, grid = plt.subplots(
        len(blocks),
        figsize=(NAMES_WIDTH + CELL_WIDTH * n_columns, height),
        height_ratios=list(n_rows),
        layout="constrained",
        squeeze=False,
    )
    for axes, ((area, method), rows) in zip(grid.flat, blocks, strict=True):
        _block(axes, rows, n_columns)
        axes.set_title(plain(f"{area}: {method}", LONGEST_NAME), loc="left", fontsize=10, fontweight="bold")
    counts = table["verdict"].value_counts()
    keys = [Patch(color=fill, label=f"{verdict}: {counts.get(verdict, 0)}") for verdict, fill in FILLS.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=3, frameon=False, title="measured mean (promise)")
    return figure


def _block(axes: Axes, rows: pd.DataFrame, n_columns: int) -> None:
    designs = list(rows["design"].unique())
    rates = [rate for rate in rows["rate"].unique() if rate != REFUSED]
    columns = {rate: position for position, rate in enumerate(rates)}
    columns[REFUSED] = n_columns - 1
    for row in rows.itertuples():
        x = columns[row.rate]
        y = designs.index(row.design)
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=FILLS[row.verdict], edgecolor="white"))
        weight = "bold" if row.verdict == "broken" else "normal"
        axes.text(x, y, _cell_text(row), ha="center", va="center", fontsize=7.5, fontweight=weight)
    headings = [textwrap.fill(plain(rate.replace("_", " "), LONGEST_NAME), 22) for rate in columns]
    axes.set_xticks(list(columns.values()), headings, fontsize=8)
    axes.set_yticks(range(len(designs)), [plain(design, LONGEST_NAME) for design in designs], fontsize=8)
    axes.set(xlim=(-0.5, n_columns - 0.5), ylim=(len(designs) - 0.5, -0.5))
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _cell_text(row: Any) -> str:
    if row.verdict == "unanswered":
        return "all refused"
    mean = f"{row.mean:.3g}"
    if np.isnan(row.low) and np.isnan(row.high):
        return mean
    if np.isnan(row.low):
        return f"{mean} (≤ {row.high:.3g})"
    if np.isnan(row.high):
        return f"{mean} (≥ {row.low:.3g})"
    return f"{mean} ({row.low:.3g} to {row.high:.3g})"
