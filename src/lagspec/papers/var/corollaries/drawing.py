"""A row of two panels for each corollary."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.papers.curves import log_ticks
from lagspec.papers.var.convergence.drawing import draw_errors, draw_iterates
from lagspec.plots.style import panels

TITLES = {"independent samples": "Independent samples, PGD", "robust PCA": "Robust PCA, AltPGD"}


def draw(table: pd.DataFrame) -> Figure:
    """Draw the iterates and the solution's error, from the table var_corollaries."""
    figure, grid = panels(4, 2, size=(5, 3.6))
    for (problem, rows), left, right in zip(table.groupby("problem"), grid[::2], grid[1::2], strict=True):
        draw_iterates(left, rows, TITLES[problem])
        draw_errors(right, rows[rows["metric"] == "squared_error"], "n", TITLES[problem])
        right.set_xlabel("sample size n")
        log_ticks(right, rows["n"])
    return figure
