"""Means with their spread over trials."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter

from lagspec.plots.style import COLOURS, MARKERS


def curves(
    axes: Axes, rows: pd.DataFrame, x: str, by: str, label: str = "{}", dashed: Collection[str] = (), **style: Any
) -> None:
    """A line of `mean` against x for each value of `by`, in a band from `low` to `high`.

    Lines named in `dashed` let a line that lies under them show.
    """
    for k, (value, line) in enumerate(rows.groupby(by, sort=rows[by].dtype.kind in "if")):
        line, colour = line.sort_values(x), COLOURS[k % len(COLOURS)]
        marks: dict[str, Any] = {"marker": MARKERS[k % len(MARKERS)] if len(line) < 13 else None, "markersize": 4}
        marks |= {"linestyle": (0, (3, 4)), "markerfacecolor": "none", "markersize": 8} if value in dashed else {}
        axes.plot(line[x], line["mean"], color=colour, label=label.format(value), **{**marks, **style})
        axes.fill_between(line[x], line["low"], line["high"], color=colour, alpha=0.18, linewidth=0)
    axes.grid(alpha=0.25, linewidth=0.5)


def legend(axes: Axes, **options: Any) -> None:
    axes.legend(frameon=False, fontsize=8.5, **options)


def log_axis(axis: Axis) -> None:
    """A logarithmic axis over a decade or two, marked 1, 2, 5."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def log_ticks(axes: Axes, values: pd.Series) -> None:
    """A logarithmic x axis, marked at the grid's own values."""
    ticks = sorted(values.unique())
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", length=0)
