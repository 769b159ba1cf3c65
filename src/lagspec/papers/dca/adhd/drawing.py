"""Heat maps of the spectrum, and the prediction errors by age."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.papers.curves import curves, legend_below
from lagspec.plots.style import COLOURS, panels

BRIGHTEST_QUANTILE = 0.999  # a few huge entries would leave all the others dark
METHODS = ["DCA as printed", "raw", "DCA default", "training mean"]  # in this order, DCA has its colours of Figure 3
SAMPLE_TITLES = {"all": "All subjects", "without outlier": "Without subject 0016017"}


def draw_spectrum(table: pd.DataFrame) -> Figure:
    """Draw Figure 4 from a cohort's table dca_adhd_spectrum."""
    figure, grid = panels(3, size=(4.4, 4.5))
    moduli = table.drop(columns=["frequency", "region", "in_support"])
    limit = np.nanquantile(moduli, BRIGHTEST_QUANTILE)
    for axes, (frequency, rows) in zip(grid, table.groupby("frequency"), strict=True):
        upper = moduli.loc[rows.index].to_numpy()
        end = len(rows) + 0.5
        image = axes.imshow(np.fmax(upper, upper.T), "viridis", vmin=0, vmax=limit, extent=(0.5, end, end, 0.5))
        kept = np.flatnonzero(rows["in_support"]) + 1
        above = np.full(len(kept), 1.02)
        axes.scatter(
            kept, above, marker="v", s=18, color=COLOURS[1], clip_on=False, transform=axes.get_xaxis_transform()
        )
        axes.set(xlabel="region", ylabel="region")
        axes.set_title(f"ω = {frequency}", pad=14)
    figure.colorbar(image, ax=grid, shrink=0.7, extend="max", label=r"$|\hat S(\omega)|$;  ▼ CSOAP's support")
    return figure


def draw_prediction(table: pd.DataFrame) -> Figure:
    """Draw Figure 5 from a cohort's table dca_adhd_prediction."""
    samples = table[table["metric"] == "by_age"].groupby("sample")
    figure, grid = panels(len(samples), size=(6.4, 4.1), sharey=True)
    for axes, (sample, rows) in zip(grid, samples, strict=True):
        curves(axes, rows.set_index("method").loc[METHODS].reset_index(), "age", "method", marker=".")
        axes.set(xlabel="age (years, in half-year bins)", title=SAMPLE_TITLES[sample])
    grid[0].set_ylabel("median prediction error")
    legend_below(figure, grid[0])
    return figure
