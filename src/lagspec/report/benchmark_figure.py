"""The benchmark's ratios."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.style import COLOURS, MARKERS, panels


def ratios(table: pd.DataFrame) -> Figure:
    labels = table["job"].str.replace("_", " ") + ": " + table["case"]
    places = labels.map({label: k for k, label in enumerate(labels.unique())})
    figure, (axes,) = panels(1, size=(10, 1.5 + 0.27 * labels.nunique()))
    for k, (threads, rows) in enumerate(table.groupby("threads")):
        style: dict[str, Any] = {"marker": MARKERS[k], "edgecolors": COLOURS[k]}
        axes.scatter(rows["ratio"], places[rows.index], color=COLOURS[k], label=f"{threads} thread(s)", **style)
        axes.scatter(
            rows["ratio_helped"], places[rows.index], facecolors="none", label="the same, peer helped", **style
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(labels.nunique()), labels.unique(), fontsize=8.5)
    axes.set(xscale="log", xlabel="the fastest peer's time over lagspec's", ylim=(labels.nunique() - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, fontsize=9, loc="upper right")
    return figure
