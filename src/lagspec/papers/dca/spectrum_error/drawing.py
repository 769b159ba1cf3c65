"""The two panels of Figure 1."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.papers.curves import curves, legend, log_axis
from lagspec.plots.style import panels


def draw(table: pd.DataFrame) -> Figure:
    """Draw the error against the cutoff, and the best cutoff against T, from the table dca_spectrum_error."""
    figure, (by_cutoff, by_length) = panels(2, size=(5.2, 3.8))

    errors = table[table["metric"] == "error"]
    curves(by_cutoff, errors[errors["method"] == "as printed"], "cutoff", "d", "d = {}, as printed")
    curves(by_cutoff, errors[errors["method"] == "default"], "cutoff", "d", "d = {}, default", linestyle="--")
    by_cutoff.set(xlabel="lag cutoff", ylabel=r"mean of $\|\hat S - S\|_F\,/\,d$")
    by_cutoff.set_title(f"(a) Error against the cutoff, T = {errors['T'].max():,}")
    log_axis(by_cutoff.yaxis)
    legend(by_cutoff, ncols=2)

    curves(by_length, table[table["metric"] == "best_cutoff"], "T", "d", "d = {}, as printed")
    by_length.set(xlabel="sample size T", ylabel="cutoff with the least error", xscale="log", title="(b) Best cutoff")
    legend(by_length)
    return figure
