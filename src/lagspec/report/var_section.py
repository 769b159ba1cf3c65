"""The VAR's part of a dataset's page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lagspec.plots.var import plot_coefficients, plot_forecast, plot_network, plot_responses, plot_tuning
from lagspec.report.section import Section

if TYPE_CHECKING:
    from lagspec.studies.var_analysis import VarResult

METHODS = {"var": "this VAR", "mean": "the mean", "last": "the last value", "ar": "each series' own autoregression"}


def section(result: VarResult) -> Section:
    page, model = Section("Vector autoregression"), result.model
    for warning in result.warnings:
        page.text(warning, warning=True)
    page.text(". ".join(model.summary().split("\nLargest")[0].splitlines()) + ".")
    _backtest(page, result)
    page.heading("Forecasts")
    forecast = result.forecast
    parts = {"forecast": forecast.mean, "lower": forecast.lower, "upper": forecast.upper}
    table = pd.DataFrame({name: part.unstack() for name, part in parts.items()}).rename_axis(["series", "time"])
    page.figure(
        "forecast",
        plot_forecast(result.history, forecast),
        f"The first series, in their original units, with {result.level:.0%} intervals.",
    )
    page.table("forecast", table.reset_index(), "Forecasts of every series, in the original units.", shown=6)
    page.heading("Network")
    _network(page, result)
    page.heading("What was fitted")
    page.figure(
        "coefficients",
        plot_coefficients(model, result.groups),
        "Coefficients as fitted. They are not tests; the network is.",
    )
    lag, target, source = np.nonzero(model.coefs_)
    labels = {"source": model.names_[source], "target": model.names_[target], "lag": lag + 1}
    page.table(
        "coefficients",
        pd.DataFrame({**labels, "coefficient": model.coefs_[lag, target, source]}),
        "The non-zero coefficients, in the transformed series' units.",
        shown=0,
    )
    if (source != target).any():
        effects = np.abs(model.coefs_).sum(axis=0) * model.scale_ / model.scale_[:, None]
        shock = model.names_[(effects.sum(axis=0) - effects.diagonal()).argmax()]
        page.figure(
            "responses",
            plot_responses(model, shock),
            "A typical shock to the series that moves the others most, in the transformed units.",
        )
    if not model.path_.empty:
        page.figure("tuning", plot_tuning(model), "The scores that chose the penalty and the lags. Lower is better.")
        page.table("tuning", model.path_, "Every fit that was tried.", shown=0)
    return page


def _backtest(page: Section, result: VarResult) -> None:
    page.heading("Against plain baselines")
    if isinstance(result.backtest, str):
        page.text(f"No backtest: {result.backtest}", warning=True)
        return
    scores = result.backtest.scores.rename(METHODS)
    rivals, ours = scores["scaled_mse"].iloc[1:], scores["scaled_mse"].iloc[0]
    change = ours / rivals.min() - 1
    verdict = "about the same as" if abs(change) < 0.005 else f"{abs(change):.1%} {'below' if change < 0 else 'above'}"
    n_rows = len(result.backtest.errors["var"])
    page.text(
        f"One step ahead, over the last {n_rows} rows, this VAR's error is {verdict} "
        f"that of the best baseline, {rivals.idxmin()}."
    )
    by_series = result.backtest.by_series.dropna()
    wins, shares = (by_series["var"] < by_series["ar"]).sum(), by_series["var"] / by_series["var"].sum()
    heavy = f" {shares.idxmax()} alone makes {shares.max():.0%} of its average error; see the medians."
    page.text(
        f"It beats their own autoregression for {wins} of {len(by_series)} series."
        + heavy * bool(len(shares) > 5 and shares.max() > 0.3)
    )
    page.table(
        "backtest",
        scores.rename_axis("method").reset_index(),
        "Squared error over each series' variance, averaged; and R² against the mean. "
        "Every fit and choice used earlier rows only.",
    )
    page.table(
        "backtest_by_series",
        result.backtest.by_series.rename_axis("series").reset_index(),
        "The same for each series.",
        shown=0,
    )


def _network(page: Section, result: VarResult) -> None:
    if isinstance(edges := result.edges, str):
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
