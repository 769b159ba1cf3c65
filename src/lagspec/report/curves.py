"""Means with their spread over trials."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from lagspec.plots.style import COLOURS, MARKERS


def curves(axes: Axes, rows: pd.DataFrame, x: str, by: str, label: str = "{}", **style: Any) -> None:
    """A line of `mean` against x for each value of `by`, in a band from `low` to `high`."""
    for k, (value, line) in enumerate(rows.groupby(by, sort=rows[by].dtype.kind in "if")):
        line, colour = line.sort_values(x), COLOURS[k % len(COLOURS)]
        marks = {"marker": MARKERS[k % len(MARKERS)] if len(line) < 13 else None, "markersize": 4}
        axes.plot(line[x], line["mean"], color=colour, label=label.format(value), **{**marks, **style})
        axes.fill_between(line[x], line["low"], line["high"], color=colour, alpha=0.18, linewidth=0)
    axes.grid(alpha=0.25, linewidth=0.5)


def legend(axes: Axes, **options: Any) -> None:
    axes.legend(frameon=False, fontsize=8.5, **options)


def log_ticks(axes: Axes, values: pd.Series) -> None:
    """A logarithmic x axis, marked at the grid's own values."""
    ticks = sorted(values.unique())
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", length=0)
