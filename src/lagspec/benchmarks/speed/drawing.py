"""The ratios of all the races, in one figure."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.checks import counted
from lagspec.plots.style import COLOURS, MARKERS, panels


def draw(table: pd.DataFrame) -> Figure:
    """Draw a row for each race in the `table` of ratios, with a marker for each number of threads."""
    table = table[~table["peer"].str.startswith("lagspec")]  # one of our settings against another is no race
    labels = table["job"].str.replace("_", " ") + ": " + table["case"]
    places, names = pd.factorize(labels)
    figure, (axes,) = panels(1, size=(10, 1.5 + 0.27 * len(names)))
    for position, (threads, rows) in enumerate(table.assign(place=places).groupby("threads")):
        marker = MARKERS[position]
        colour = COLOURS[position]
        axes.scatter(rows["ratio"], rows["place"], marker=marker, color=colour, label=counted(threads, "thread"))
        axes.scatter(
            rows["ratio_helped"],
            rows["place"],
            marker=marker,
            facecolors="none",
            edgecolors=colour,
            label="the same, peer helped",
        )
    axes.scatter(table["ratio_unlike"], places, marker="x", color="grey", label="a peer that reads only a sample")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(names)), names, fontsize=8.5)
    axes.set(xscale="log", xlabel="the fastest peer's time over lagspec's", ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.grid(alpha=0.25)
    figure.legend(frameon=False, fontsize=9, loc="outside upper center", ncols=3)
    return figure
