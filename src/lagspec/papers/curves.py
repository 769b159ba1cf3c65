"""Lines of means with their spread over trials, and axes to suit them."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lagspec.plots.style import COLOURS, MARKERS

MOST_MARKED_POINTS = 12  # more markers than this hide the line
SPREAD = ["mean", "low", "high"]


def curves(
    axes: Axes, rows: pd.DataFrame, x: str, by: str, label: str = "{}", dashed: Collection[str] = (), **style: Any
) -> None:
    """Draw lines in their bands.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    rows : DataFrame
        A summary from `lagspec.papers.trials.spread`.
    x : str
        The column along the horizontal axis.
    by : str
        The column whose values each get a line.
    label : str
        The legend's text, with {} for that value.
    dashed : collection of str
        The lines to draw open, so that a line under them shows.
    **style
        Passed to `Axes.plot`.
    """
    is_numeric = rows[by].dtype.kind in "if"
    for position, (value, line) in enumerate(rows.groupby(by, sort=is_numeric)):
        line = line.sort_values(x)
        colour = COLOURS[position % len(COLOURS)]
        marks: dict[str, Any] = {"markersize": 4}
        if len(line) <= MOST_MARKED_POINTS:
            marks["marker"] = MARKERS[position % len(MARKERS)]
        if value in dashed:
            marks.update(linestyle=(0, (3, 4)), markerfacecolor="none", markersize=8)
        marks.update(style)
        axes.plot(line[x], line["mean"], color=colour, label=label.format(value), **marks)
        axes.fill_between(line[x], line["low"], line["high"], color=colour, alpha=0.18, linewidth=0)
    axes.grid(alpha=0.25, linewidth=0.5)


def legend(axes: Axes, **options: Any) -> None:
    """Put a small legend on `axes`. The options go to `Axes.legend`."""
    axes.legend(frameon=False, fontsize=8.5, **options)


def legend_below(figure: Figure, axes: Axes) -> None:
    """Put the legend of `axes` in one row under the whole `figure`."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def log_axis(axis: Axis) -> None:
    """Make an axis that spans a decade or two logarithmic, with marks at 1, 2 and 5."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def log_ticks(axes: Axes, values: pd.Series) -> None:
    """Make the horizontal axis logarithmic, with marks at the grid's own `values`."""
    ticks = sorted(values.unique())
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", length=0)
