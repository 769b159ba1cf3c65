"""The variance explained against the number of components."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.papers.curves import SPREAD, curves, legend, log_ticks
from lagspec.plots.style import panels


def draw(table: pd.DataFrame) -> Figure:
    """Draw a line for each method, from the table dca_adhd_compression."""
    percent = table.copy()
    percent[SPREAD] = 100 * table[SPREAD]
    figure, (axes,) = panels(1, size=(6, 4))
    curves(axes, percent, "q", "method", dashed=("sparse PCA", "static PCA"))
    log_ticks(axes, table["q"])
    axes.set(xlabel="number of components q", ylabel="variance explained in other subjects (%)", ylim=(0, None))
    legend(axes, title=f"DCA and sparse PCA use {table['s'].max()} of 264 regions", title_fontsize=8.5)
    return figure
