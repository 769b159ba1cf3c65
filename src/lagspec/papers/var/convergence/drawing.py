"""Three panels: the iterates, the error against n, and the error against n rescaled."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lagspec.papers.curves import curves, legend, log_axis, log_ticks
from lagspec.plots.style import panels

LEAST_DRAWN_DISTANCE = 1.01e-5  # just above the floor at which the experiment holds the distances


def draw(table: pd.DataFrame, rescaled: str) -> Figure:
    """Draw a convergence figure from its `table`. `rescaled` is the formula that labels the third panel."""
    figure, (by_iteration, by_n, by_rescaled_n) = panels(3, size=(4.3, 3.7))
    draw_iterates(by_iteration, table, "(a) Convergence")
    errors = table[table["metric"] == "squared_error"]
    draw_errors(by_n, errors, "n", "(b) Error")
    by_n.set_xlabel("sample size n")
    log_ticks(by_n, errors["n"])
    draw_errors(by_rescaled_n, errors, "rescaled_n", "(c) Rescaled")
    by_rescaled_n.set_xlabel(rescaled)
    log_axis(by_rescaled_n.xaxis)
    return figure


def draw_iterates(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    """Draw the distances to the truth and to the solution that `rows` hold, with a colour for each n."""
    curves(axes, rows[rows["metric"] == "error"], "iteration", "n", "n = {}")
    distances = rows[(rows["metric"] == "distance_to_solution") & (rows["low"] > LEAST_DRAWN_DISTANCE)]
    curves(axes, distances, "iteration", "n", "_", linestyle="--")
    axes.set(xlabel="iteration", ylabel="distance to truth (—), to solution (- -)", yscale="log", title=title)
    legend(axes, loc="lower left")


def draw_errors(axes: Axes, errors: pd.DataFrame, x: str, title: str) -> None:
    """Draw the solutions' squared `errors` against the column `x`, with a colour for each d."""
    curves(axes, errors, x, "d", "d = {}")
    axes.set(ylabel="squared error", title=title)
    log_axis(axes.yaxis)
    legend(axes)
