"""Figures 2 and 3, each with a panel for each number of series."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.papers.curves import curves, legend_below
from lagspec.plots.style import panels


def draw_distance(table: pd.DataFrame) -> Figure:
    """Draw Figure 2 from the table dca_subspace_distance."""
    table = table.replace("DCA as printed", "CSOAP as printed")
    return _by_dimension(table, "distance, summed over 100 frequencies", sharey=True)


def draw_loss(table: pd.DataFrame) -> Figure:
    """Draw Figure 3 from the table dca_information_loss."""
    return _by_dimension(table, "information loss (B.1)", sharey=False)


def _by_dimension(table: pd.DataFrame, quantity: str, sharey: bool) -> Figure:
    figure, grid = panels(table["d"].nunique(), size=(4.2, 3.7), sharey=sharey)
    for axes, (d, rows) in zip(grid, table.groupby("d"), strict=True):
        is_optimum = rows["method"] == "optimum"
        curves(axes, rows[~is_optimum], "T", "method")
        if is_optimum.any():
            axes.axhline(rows.loc[is_optimum, "mean"].iloc[0], color="black", linestyle=":", label="optimum")
        axes.set(xlabel="sample size T", title=f"d = {d}")
    grid[0].set_ylabel(quantity)
    legend_below(figure, grid[0])
    return figure
