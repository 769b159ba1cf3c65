"""The loss against the number of series and of rows."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lagspec.papers.curves import SPREAD, curves, legend_below, log_axis, log_ticks
from lagspec.plots.style import panels


def draw(table: pd.DataFrame) -> Figure:
    """Draw each method's loss above the optimum, from the table dca_delayed_loadings."""
    excess = table.copy()
    excess[SPREAD] = 100 * (table[SPREAD] - 1)
    figure, (by_series, by_length) = panels(2, size=(5.2, 3.8), sharey=True)
    _panel(by_series, excess, x="d", fixed="T")
    _panel(by_length, excess, x="T", fixed="d")
    by_series.set(xlabel="number of series d", ylabel="loss above the optimum (%)")
    by_length.set(xlabel="sample size T")
    legend_below(figure, by_series)
    return figure


def _panel(axes: Axes, excess: pd.DataFrame, x: str, fixed: str) -> None:
    rows = excess[excess["simulation"] == f"dca_delays_by_{x}"]
    largest = rows[fixed].max()
    curves(axes, rows[rows[fixed] == largest], x, "method", dashed=("static PCA", "DCA, all on auto"))
    log_ticks(axes, rows[x])
    log_axis(axes.yaxis)
    axes.set_title(f"{fixed} = {largest}")
