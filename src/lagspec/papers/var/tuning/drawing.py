"""A panel for each design."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.papers.curves import curves, legend, log_ticks
from lagspec.plots.style import panels


def draw(table: pd.DataFrame) -> Figure:
    """Draw the errors against n at the largest d, from the table var_tuning."""
    d = table["d"].max()
    designs = table[table["d"] == d].groupby("design", sort=False)
    figure, grid = panels(len(designs), 4, size=(3.2, 3.3), sharey=True)
    for axes, (design, rows) in zip(grid, designs, strict=True):
        curves(axes, rows, "n", "method")
        log_ticks(axes, rows["n"])
        axes.set(xlabel="sample size n", title=design, ylim=(0, 1.05))
    grid[0].set_ylabel(f"relative error (EE), d = {d}")
    legend(grid[0])
    return figure
