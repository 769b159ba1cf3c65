"""The VAR's part of a dataset's page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lagspec.plots.measures import plot_responses
from lagspec.plots.network import plot_network
from lagspec.plots.var import plot_coefficients, plot_forecast, plot_tuning
from lagspec.report.section import Section

if TYPE_CHECKING:
    from lagspec.analyses.var.analysis import VarResult
    from lagspec.var.estimator import VAR

METHODS = {"var": "this VAR", "mean": "the mean", "last": "the last value", "ar": "each series' own autoregression"}
NEGLIGIBLE_CHANGE = 0.005  # in squared error; it rounds to under 1%
# Among more series than this, one that makes more than this share of the error hides how the others fare.
FEW_SERIES = 5
DOMINANT_SHARE = 0.3


def section(result: VarResult) -> Section:
    """The text, tables and figures of a result of `analyse`."""
    page = Section("Vector autoregression")
    for warning in result.warnings:
        page.text(warning, warning=True)
    page.text(". ".join(result.model.summary().split("\nLargest")[0].splitlines()) + ".")
    _backtest(page, result)
    _forecasts(page, result)
    _network(page, result)
    _coefficients(page, result)
    _responses(page, result.model)
    _tuning(page, result.model)
    page.attachment("model.npz", result.model.save, "The fitted model, which lagspec.load opens:")
    return page


def _backtest(page: Section, result: VarResult) -> None:
    page.heading("Against plain baselines")
    if isinstance(result.backtest, str):
        page.text(f"No backtest: {result.backtest}", warning=True)
        return
    scores = result.backtest.scores.rename(METHODS)
    ours = scores["scaled_mse"].iloc[0]
    rivals = scores["scaled_mse"].iloc[1:]
    n_rows = len(result.backtest.errors["var"])
    page.text(
        f"One step ahead, over the last {n_rows} rows, this VAR's error is {_comparison(ours / rivals.min() - 1)} "
        f"that of the best baseline, {rivals.idxmin()}."
    )
    by_series = result.backtest.by_series.dropna()
    wins = (by_series["var"] < by_series["ar"]).sum()
    page.text(f"It beats their own autoregression for {wins} of {len(by_series)} series.")
    shares = by_series["var"] / by_series["var"].sum()
    if len(shares) > FEW_SERIES and shares.max() > DOMINANT_SHARE:
        page.text(f"{shares.idxmax()} alone makes {shares.max():.0%} of its average error; see the medians.")
    page.table(
        "backtest",
        scores.rename_axis("method").reset_index(),
        "Squared error over each series' variance, averaged; and R² against the mean. "
        "Every fit and choice used earlier rows only.",
    )
    by_series = result.backtest.by_series.rename_axis("series").reset_index()
    page.table("backtest_by_series", by_series, "The same for each series.", shown=0)


def _comparison(change: float) -> str:
    if abs(change) < NEGLIGIBLE_CHANGE:
        return "about the same as"
    if change < 0:
        return f"{-change:.1%} below"
    return f"{change:.1%} above"


def _forecasts(page: Section, result: VarResult) -> None:
    page.heading("Forecasts")
    forecast = result.forecast
    columns = {"forecast": forecast.mean, "lower": forecast.lower, "upper": forecast.upper}
    table = pd.DataFrame({name: frame.unstack() for name, frame in columns.items()}).rename_axis(["series", "time"])
    caption = f"The first series, in their original units, with {result.level:.0%} intervals."
    page.figure("forecast", plot_forecast(result.history, forecast), caption)
    page.table("forecast", table.reset_index(), "Forecasts of every series, in the original units.", shown=6)


def _network(page: Section, result: VarResult) -> None:
    page.heading("Network")
    edges = result.edges
    if isinstance(edges, str):
        page.text(f"No network is given. {edges}", warning=True)
        return
    page.text(
        f"{len(edges)} of {edges.attrs['n_tests']} possible edges survive "
        f"at a false-discovery rate of {result.fdr:.0%}. "
        "An edge means that the source's past helps to predict the target, given all other series; "
        "it does not prove a cause."
    )
    if len(edges):
        page.figure("network", plot_network(edges), "The surest edges. Arrows run from source to target.")
    page.table("network", edges, "Edges, surest first.")


def _coefficients(page: Section, result: VarResult) -> None:
    page.heading("What was fitted")
    model = result.model
    caption = "Coefficients as fitted. They are not tests; the network is."
    page.figure("coefficients", plot_coefficients(model, result.groups), caption)
    lag, target, source = np.nonzero(model.coefs_)
    columns = {
        "source": model.names_[source],
        "target": model.names_[target],
        "lag": lag + 1,
        "coefficient": model.coefs_[lag, target, source],
    }
    caption = "The non-zero coefficients, in the transformed series' units."
    page.table("coefficients", pd.DataFrame(columns), caption, shown=0)


def _responses(page: Section, model: VAR) -> None:
    effects = np.abs(model.coefs_).sum(axis=0) * model.scale_ / model.scale_[:, None]
    np.fill_diagonal(effects, 0)
    if effects.any():
        shock = model.names_[effects.sum(axis=0).argmax()]
        caption = "A typical shock to the series that moves the others most, in the transformed units."
        page.figure("responses", plot_responses(model, shock), caption)


def _tuning(page: Section, model: VAR) -> None:
    if not model.path_.empty:
        page.figure("tuning", plot_tuning(model), "The scores that chose the penalty and the lags. Lower is better.")
        page.table("tuning", model.path_, "Every fit that was tried.", shown=0)
