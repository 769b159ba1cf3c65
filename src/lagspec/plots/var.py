"""Plots of a fitted VAR."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from lagspec.plots.style import COLOURS, panels, plain, signed_matrix

if TYPE_CHECKING:
    from lagspec.var.estimator import VAR, Interval


def plot_coefficients(
    model: VAR, groups: Mapping[Any, Any] | Sequence[Any] | None = None, lag: int | None = None
) -> Figure:
    """Standardised coefficients at one lag, or each pair's largest over the lags, sorted by `groups`."""
    coefs = model.coefs_ if lag is None else model.coefs_[[lag - 1]]
    matrix = np.take_along_axis(coefs, np.abs(coefs).argmax(axis=0, keepdims=True), axis=0)[0]
    matrix, order, labels = matrix * model.scale_ / model.scale_[:, None], np.arange(len(matrix)), None
    if groups is not None:
        given = [groups[name] for name in model.names_] if isinstance(groups, Mapping | pd.Series) else groups
        order = np.argsort(np.asarray(given, str), kind="stable")
        labels = np.asarray(given, str)[order]
    inches = float(np.clip(len(matrix) / 12, 4.5, 9.5)) if len(matrix) <= 130 else 6.5
    figure, (axes,) = panels(1, size=(inches + 2, inches + 1))
    limit = float(np.quantile(np.abs(matrix[matrix != 0]), 0.95)) if matrix.any() else 1.0
    image = signed_matrix(axes, matrix[np.ix_(order, order)], limit, model.names_[order], labels, inches)
    which = f"at lag {lag or 1}" if len(coefs) == 1 else "(largest over the lags)"
    figure.colorbar(image, shrink=0.6, extend="both", label=f"standardised coefficient {which}")
    return figure


def plot_network(edges: pd.DataFrame, most: int = 60) -> Figure:
    """The `most` surest pairs of a `VAR.network` table, on a circle."""
    pairs = edges[edges["source"] != edges["target"]].sort_values("p_value").drop_duplicates(["source", "target"])
    shown = pairs.head(most)
    nodes = list(dict.fromkeys(shown[["source", "target"]].to_numpy().ravel()))
    angles = dict(zip(nodes, np.linspace(0, 2 * np.pi, len(nodes), endpoint=False), strict=True))
    places = {node: (np.cos(angle), np.sin(angle)) for node, angle in angles.items()}
    figure, (axes,) = panels(1, size=(7, 7) if nodes else (7, 1))
    for source, target, weight in shown[["source", "target", "weight"]].itertuples(index=False):
        style: dict[str, Any] = {
            "color": COLOURS[int(weight > 0)],
            "connectionstyle": "arc3,rad=0.15",
            "shrinkA": 4,
            "shrinkB": 4,
        }
        axes.add_patch(
            FancyArrowPatch(places[source], places[target], arrowstyle="-|>", mutation_scale=12, alpha=0.8, **style)
        )
    for node, (x, y) in places.items():
        turn = {"rotation": np.degrees(angles[node]) + 180 * (x < 0), "rotation_mode": "anchor"}
        axes.text(1.04 * x, 1.04 * y, plain(node, 18), ha="right" if x < 0 else "left", va="center", fontsize=8, **turn)
    axes.scatter([x for x, _ in places.values()], [y for _, y in places.values()], color="black", s=14)
    axes.set(
        xlim=(-1.45, 1.45),
        ylim=(-1.45, 1.45),
        title=f"{len(shown)} of {len(pairs)} linked pairs" if nodes else "No edges",
    )
    axes.set_axis_off()
    if nodes:
        axes.legend(
            [Line2D([], [], color=COLOURS[k]) for k in (1, 0)], ["raises", "lowers"], frameon=False, loc="lower right"
        )
    return figure


def plot_tuning(model: VAR) -> Figure:
    """The score along each path at the chosen lags, and the best score at each number of lags."""
    path = model.path_
    if path.empty:
        raise ValueError("Nothing was tuned: the lags and penalties were all given.")
    penalties, has_lags = [name for name in path if name.startswith("alpha")], path["lags"].nunique() > 1
    figure, grid = panels(len(penalties) + has_lags or 1, size=(5, 3.5))
    for axes, name in zip(grid, penalties, strict=False):
        for (own, stage), rows in path[path["lags"] == model.lags_].groupby(["own_lags", "stage"], sort=False):
            rows = rows[rows[name] > 0].groupby(name)["score"].min()
            axes.plot(rows.index, rows, marker="o", markersize=3, label=f"{stage}, own lags {own}")
        axes.set(xscale="log", xlabel=f"penalty {name}", ylabel="score (mean log squared error)")
        axes.legend(frameon=False, fontsize=8)
    if has_lags or not penalties:
        best = path.groupby("lags")["score"].min()
        grid[-1].plot(best.index, best, marker="o")
        grid[-1].axvline(model.lags_, color="grey", linestyle=":")
        grid[-1].set(xlabel="lags (dotted: chosen)", ylabel="best score", xticks=best.index)
    for axes in grid:
        axes.ticklabel_format(axis="y", useOffset=False)
    return figure


def plot_forecast(
    history: pd.DataFrame, interval: Interval, series: Sequence[Any] | None = None, past: int = 60
) -> Figure:
    """The last rows of some series (the first six by default), then the result of `forecast_interval`."""
    names = list(interval.mean.columns[:6] if series is None else series)
    history = pd.DataFrame(history).sort_index().tail(past)
    before, after = (
        i.to_timestamp() if isinstance(i, pd.PeriodIndex) else i for i in (history.index, interval.mean.index)
    )
    figure, grid = panels(len(names), size=(4.2, 2.8))
    for axes, name in zip(grid, names, strict=True):
        axes.plot(before, history[name], color="black", linewidth=1, label="observed")
        axes.plot(after, interval.mean[name], label="forecast")
        axes.fill_between(after, interval.lower[name], interval.upper[name], alpha=0.2, linewidth=0, label="interval")
        axes.set(title=plain(name), xlabel="time")
        axes.tick_params(axis="x", labelrotation=30)
    grid[0].legend(frameon=False, fontsize=8)
    return figure


def plot_responses(
    model: VAR, shock: Any, steps: int = 12, kind: str = "generalized", series: Sequence[Any] | None = None
) -> Figure:
    """Responses to a shock in one series; by default, of the six that move the most for their scale."""
    responses = pd.DataFrame(model.impulse_response(steps, kind, shocks=[shock])[:, :, 0], columns=model.names_)
    names = list((responses[1:].abs().sum() / model.scale_).nlargest(6).index if series is None else series)
    figure, grid = panels(len(names), size=(4.2, 2.6))
    for axes, name in zip(grid, names, strict=True):
        axes.axhline(0, color="grey", linewidth=0.6)
        axes.plot(responses[name], marker="o", markersize=3)
        axes.set(title=plain(name), xlabel="steps after the shock", ylabel="response")
    figure.suptitle(f"Responses to a shock in {plain(shock)} ({kind})")
    return figure
