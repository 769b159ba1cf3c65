"""Plots of a fitted VAR: its coefficients, its tuning and its forecasts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lagspec.plots.style import MOST_LABELS, label_times, panels, plain, signed_matrix

if TYPE_CHECKING:
    from lagspec.var.estimator import VAR
    from lagspec.var.forecast.predictor import Interval

SHOWN_SERIES = 6  # two rows of panels
SATURATED = 0.95  # the colours end at this quantile, so that a few large coefficients do not bleach the rest


def plot_coefficients(
    model: VAR, groups: Mapping[Any, Any] | Sequence[Any] | None = None, lag: int | None = None
) -> Figure:
    """The standardised coefficients, with targets in rows and sources in columns.

    Parameters
    ----------
    model : VAR
    groups : mapping from names to labels, or a label for each series, optional
        Series with the same label are drawn together.
    lag : int, optional
        The lag to show. By default each pair shows its largest coefficient over the lags.
    """
    coefs = model.coefs_ if lag is None else model.coefs_[[lag - 1]]
    largest = np.take_along_axis(coefs, np.abs(coefs).argmax(axis=0, keepdims=True), axis=0)[0]
    matrix = largest * model.scale_ / model.scale_[:, None]
    order = np.arange(len(matrix))
    labels = None
    if groups is not None:
        given = [groups[name] for name in model.names_] if isinstance(groups, Mapping | pd.Series) else groups
        order = np.argsort(np.asarray(given, str), kind="stable")
        labels = np.asarray(given, str)[order]
    inches = float(np.clip(len(matrix) / 12, 4.5, 9.5)) if len(matrix) <= MOST_LABELS else 6.5
    figure, (axes,) = panels(1, size=(inches + 2, inches + 1))
    limit = float(np.quantile(np.abs(matrix[matrix != 0]), SATURATED)) if matrix.any() else 1.0
    image = signed_matrix(axes, matrix[np.ix_(order, order)], limit, model.names_[order], labels, inches)
    which = f"at lag {lag or 1}" if len(coefs) == 1 else "(largest over the lags)"
    figure.colorbar(image, shrink=0.6, extend="both", label=f"standardised coefficient {which}")
    return figure


def plot_tuning(model: VAR) -> Figure:
    """The score along each path at the chosen lags, and the best score at each number of lags.

    Parameters
    ----------
    model : VAR
        A fit in which something was tuned.
    """
    path = model.path_
    if path.empty:
        raise ValueError("Nothing was tuned: the lags and penalties were all given.")
    penalties = [name for name in path if name.startswith("alpha")]
    shows_lags = path["lags"].nunique() > 1 or not penalties
    figure, grid = panels(len(penalties) + shows_lags, size=(5, 3.5))
    for axes, penalty in zip(grid, penalties, strict=False):
        _draw_paths(axes, path[path["lags"] == model.lags_], penalty)
    if shows_lags:
        best = path.groupby("lags")["score"].min()
        grid[-1].plot(best.index, best, marker="o")
        grid[-1].axvline(model.lags_, color="grey", linestyle=":")
        grid[-1].set(xlabel="lags (dotted: chosen)", ylabel="best score")
        grid[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in grid:
        axes.ticklabel_format(axis="y", useOffset=False)
    return figure


def plot_forecast(
    history: pd.DataFrame, interval: Interval, series: Sequence[Any] | None = None, past: int = 60
) -> Figure:
    """The last rows of some series, and then their forecasts.

    Parameters
    ----------
    history : DataFrame
        The observed rows. They may run on past the forecast's start, to show what came true.
    interval : Interval
        The result of `VAR.forecast_interval`.
    series : list of names, optional
        By default the first six.
    past : int
        The number of observed rows to show.
    """
    names = list(interval.mean.columns[:SHOWN_SERIES] if series is None else series)
    recent = pd.DataFrame(history).sort_index().tail(past)
    before = _drawable(recent.index)
    after = _drawable(interval.mean.index)
    figure, grid = panels(len(names), size=(4.2, 2.8))
    for axes, name in zip(grid, names, strict=True):
        axes.plot(before, recent[name], color="black", linewidth=1, label="observed")
        axes.plot(after, interval.mean[name], label="forecast")
        axes.fill_between(after, interval.lower[name], interval.upper[name], alpha=0.2, linewidth=0, label="interval")
        axes.set_title(plain(name))
        label_times(axes, before)
    figure.legend(*grid[0].get_legend_handles_labels(), frameon=False, loc="outside lower center", ncols=3)
    return figure


def _draw_paths(axes: Axes, path: pd.DataFrame, penalty: str) -> None:
    for (own_lags, stage), rows in path.groupby(["own_lags", "stage"], sort=False):
        scores = rows[rows[penalty] > 0].groupby(penalty)["score"].min()
        if scores.empty:
            axes.axhline(rows["score"].min(), linestyle=":" if stage == "average" else "--", color="grey", label=stage)
            continue
        axes.plot(scores.index, scores, marker="o", markersize=3, label=f"{stage}, own lags {own_lags}")
    axes.set(xscale="log", xlabel=f"penalty {penalty}", ylabel="score (mean log squared error)")
    axes.legend(frameon=False, fontsize=8)


def _drawable(times: pd.Index) -> pd.Index:
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
