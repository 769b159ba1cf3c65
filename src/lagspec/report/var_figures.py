"""The figures of the VAR slides, and one of our own."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lagspec.plots.style import panels, signed_matrix
from lagspec.plots.video import plot_pictures
from lagspec.report.curves import curves, legend, log_axis, log_ticks


def var_low_rank_convergence(table: pd.DataFrame) -> Figure:
    return _convergence(table, "n / (r d)")


def var_sparse_low_rank_convergence(table: pd.DataFrame) -> Figure:
    return _convergence(table, "n / (s log d + r d)")


def var_corollaries(table: pd.DataFrame) -> Figure:
    figure, grid = panels(4, 2, size=(5, 3.6))
    for (problem, rows), left, right in zip(table.groupby("problem"), grid[::2], grid[1::2], strict=True):
        name = {"independent samples": "Independent samples, PGD", "robust PCA": "Robust PCA, AltPGD"}[problem]
        _iterations(left, rows, name)
        curves(right, rows[rows["metric"] == "squared_error"], "n", "d", "d = {}")
        log_ticks(right, rows["n"])
        right.set(xlabel="sample size n", ylabel="squared error", title=name)
        log_axis(right.yaxis)
        legend(right)
    return figure


def var_tuning(table: pd.DataFrame) -> Figure:
    designs = list(table[table["d"] == table["d"].max()].groupby("design", sort=False))
    figure, grid = panels(len(designs), 4, size=(3.2, 3.3), sharey=True)
    for axes, (design, rows) in zip(grid, designs, strict=True):
        curves(axes, rows, "n", "method")
        log_ticks(axes, rows["n"])
        axes.set(xlabel="sample size n", title=design, ylim=(0, 1.05))
    grid[0].set_ylabel(f"relative error (EE), d = {table['d'].max()}")
    legend(grid[0])
    return figure


def var_sp500(table: pd.DataFrame, stocks: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    figure, grid = panels(4, 2, size=(8.8, 8.8))
    fits, limit = scores[scores["method"] != "self-tuned"], table["coefficient"].abs().quantile(0.8)
    for axes, fit in zip(grid, fits.itertuples(), strict=True):
        members = stocks[stocks["pair"] == fit.pair]
        entries = table[(table["pair"] == fit.pair) & (table["method"] == fit.method)]
        matrix = entries.pivot(index="target", columns="source", values="coefficient")
        matrix = matrix.reindex(index=members["ticker"], columns=members["ticker"]).fillna(0).to_numpy()
        # Every non-zero gets at least a third of the colour, so that the pattern shows.
        shown = np.sign(matrix) * np.maximum(np.abs(matrix), limit / 3)
        image = signed_matrix(axes, shown, limit, list(members["ticker"]), members["sector"], 8)
        axes.set_title(f"{fit.method}: {fit.nonzero} non-zeros, out-of-sample R² {fit.r2:+.4f}", pad=20, fontsize=14)
    figure.colorbar(image, ax=grid, shrink=0.3, extend="both", label="coefficient on standardised returns")
    return figure


def highway(table: pd.DataFrame, pictures: dict[str, np.ndarray]) -> Figure:
    f1 = table.set_index(["method", "mask"])["f1"]
    shown = {
        "Input frame": pictures["frame"],
        "Low-rank frame, AltPGD": pictures["low rank"],
        "CDnet's labels": pictures["labels"],
    }
    for method, mask in (("AltPGD", "plain"), ("RobustPCA", "coherent"), ("temporal median", "coherent")):
        shown[f"{method}, {mask}: F1 {f1[method, mask]:.3f}"] = 255 * pictures[f"{method} {mask}"]
    return plot_pictures(shown)


def _convergence(table: pd.DataFrame, rescaled: str) -> Figure:
    figure, (steps, by_n, collapsed) = panels(3, size=(4.3, 3.7))
    _iterations(steps, table, "(a) Convergence")
    errors = table[table["metric"] == "squared_error"]
    for axes, x, name, title in (
        (by_n, "n", "sample size n", "(b) Error"),
        (collapsed, "rescaled_n", rescaled, "(c) Rescaled"),
    ):
        curves(axes, errors, x, "d", "d = {}")
        axes.set(xlabel=name, ylabel="squared error", title=title)
        log_axis(axes.xaxis)
        log_axis(axes.yaxis)
        legend(axes)
    log_ticks(by_n, errors["n"])
    return figure


def _iterations(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    curves(axes, rows[rows["metric"] == "error"], "iteration", "n", "n = {}")
    curves(
        axes,
        rows[(rows["metric"] == "distance_to_solution") & (rows["low"] > 1.01e-5)],
        "iteration",
        "n",
        "_",
        linestyle="--",
    )
    axes.set(xlabel="iteration", ylabel="distance to truth (—), to solution (- -)", yscale="log", title=title)
    legend(axes, loc="lower left")
