"""The figures of the DCA paper, and two of our own."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.style import COLOURS, panels
from lagspec.report.curves import curves, legend, log_axis, log_ticks


def dca_spectrum_error(table: pd.DataFrame) -> Figure:
    figure, (by_cutoff, by_length) = panels(2, size=(5.2, 3.8))
    errors, best = table[table["metric"] == "error"], table[table["metric"] == "best_cutoff"]
    curves(by_cutoff, errors[errors["method"] == "as printed"], "cutoff", "d", "d = {}, as printed")
    curves(by_cutoff, errors[errors["method"] == "default"], "cutoff", "d", "d = {}, default", linestyle="--")
    by_cutoff.set(xlabel="lag cutoff", ylabel=r"mean of $\|\hat S - S\|_F\,/\,d$")
    log_axis(by_cutoff.yaxis)
    by_cutoff.set_title(f"(a) Error against the cutoff, T = {errors['T'].max():,}")
    curves(by_length, best, "T", "d", "d = {}, as printed")
    by_length.set(xlabel="sample size T", ylabel="cutoff with the least error", xscale="log", title="(b) Best cutoff")
    legend(by_cutoff, ncols=2)
    legend(by_length)
    return figure


def dca_subspace_distance(table: pd.DataFrame) -> Figure:
    return _by_dimension(
        table.replace("DCA as printed", "CSOAP as printed"), "distance, summed over 100 frequencies", True
    )


def dca_information_loss(table: pd.DataFrame) -> Figure:
    return _by_dimension(table, "information loss (B.1)", False)


def dca_delayed_loadings(table: pd.DataFrame) -> Figure:
    figure, grid = panels(2, size=(5.2, 3.8), sharey=True)
    excess = table.assign(**{name: 100 * (table[name] - 1) for name in ("mean", "low", "high")})
    for axes, (x, fixed, name) in zip(
        grid, [("d", "T", "number of series d"), ("T", "d", "sample size T")], strict=True
    ):
        rows = excess[excess["simulation"] == f"dca_delays_by_{x}"]
        curves(axes, rows[rows[fixed] == rows[fixed].max()], x, "method", dashed=("static PCA", "DCA, all on auto"))
        log_ticks(axes, rows[x])
        log_axis(axes.yaxis)
        axes.set(xlabel=name, title=f"{fixed} = {rows[fixed].max()}")
    grid[0].set_ylabel("loss above the optimum (%)")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


def dca_adhd_spectrum(table: pd.DataFrame) -> Figure:
    figure, grid = panels(3, size=(4.4, 4.5))
    moduli = table.drop(columns=["frequency", "region", "in_support"])
    limit = np.nanquantile(moduli, 0.999)
    for axes, (frequency, rows) in zip(grid, table.groupby("frequency"), strict=True):
        upper, end = moduli.loc[rows.index].to_numpy(), len(rows) + 0.5
        image = axes.imshow(np.fmax(upper, upper.T), "viridis", vmin=0, vmax=limit, extent=(0.5, end, end, 0.5))
        kept = np.flatnonzero(rows["in_support"]) + 1
        axes.scatter(
            kept,
            np.full(len(kept), 1.02),
            marker="v",
            s=18,
            color=COLOURS[1],
            clip_on=False,
            transform=axes.get_xaxis_transform(),
        )
        axes.set(xlabel="region", ylabel="region")
        axes.set_title(f"ω = {frequency}", pad=14)
    figure.colorbar(image, ax=grid, shrink=0.7, extend="max", label=r"$|\hat S(\omega)|$;  ▼ CSOAP's support")
    return figure


def dca_adhd_prediction(table: pd.DataFrame) -> Figure:
    samples = list(table[table["metric"] == "by_age"].groupby("sample"))
    figure, grid = panels(len(samples), size=(5.6, 3.8), sharey=True)
    for axes, (sample, rows) in zip(grid, samples, strict=True):
        curves(axes, rows, "age", "method", marker=".")
        axes.set(
            xlabel="age (years, in half-year bins)",
            title="All subjects" if sample == "all" else "Without subject 0016017",
        )
    grid[0].set_ylabel("median prediction error")
    legend(grid[0], ncols=2)
    return figure


def dca_adhd_compression(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, size=(6, 4))
    shares = table.assign(**{name: 100 * table[name] for name in ("mean", "low", "high")})
    curves(axes, shares, "q", "method", dashed=("sparse PCA", "static PCA"))
    log_ticks(axes, table["q"])
    axes.set(xlabel="number of components q", ylabel="variance explained in other subjects (%)", ylim=(0, None))
    legend(axes, title=f"DCA and sparse PCA use {table['s'].max()} of 264 seeds", title_fontsize=8.5)
    return figure


def _by_dimension(table: pd.DataFrame, quantity: str, shared: bool) -> Figure:
    dimensions = list(table.groupby("d"))
    figure, grid = panels(len(dimensions), size=(4.2, 3.7), sharey=shared)
    for axes, (d, rows) in zip(grid, dimensions, strict=True):
        curves(axes, rows[rows["method"] != "optimum"], "T", "method")
        for optimum in rows.loc[rows["method"] == "optimum", "mean"][:1]:
            axes.axhline(optimum, color="black", linestyle=":", label="optimum")
        axes.set(xlabel="sample size T", title=f"d = {d}")
    grid[0].set_ylabel(quantity)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure
