"""A VAR of a user's dataset: the fit, its backtest, its network, and forecasts in the original units."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.analyses.var.model import check_names, fit_model
from lagspec.analyses.var.units import forecast_bytes, forecast_in_original_units, history_of
from lagspec.progress import stage
from lagspec.var.estimator import VAR
from lagspec.var.forecast.predictor import Interval
from lagspec.var.inference.discoveries import NetworkRefused
from lagspec.var.scores import Backtest

LONG_HORIZON = 12
ROWS_PER_HORIZON = 20  # the backtest's fifth of the rows then holds four forecasts that do not overlap


@dataclass(frozen=True)
class VarResult:
    """A fit and all that is said of it.

    Attributes
    ----------
    history, forecast : the series as read, and their forecasts with intervals of this `level`.
    drawn : the series whose forecasts the user wants in the figure.
    assumptions : sentences on the exogenous series' future.
    edges, backtest : the results; or a sentence that gives the cause, where they could not be had.
    """

    model: VAR
    history: pd.DataFrame
    forecast: Interval
    level: float
    drawn: list[str] | None
    assumptions: list[str]
    edges: pd.DataFrame | str
    fdr: float
    backtest: Backtest | str
    groups: dict[str, str] | None
    row_name: str
    warnings: list[str]


def analyse(
    dataset: Dataset,
    steps: int = 12,
    level: float = 0.95,
    series: list[str] | None = None,
    fdr: float = 0.1,
    by: str = "lag",
    horizons: list[int] | None = None,
    n_test: int | None = None,
    refit_every: int | None = None,
    **settings: Any,
) -> VarResult:
    """Fit, test, forecast and backtest a VAR.

    Parameters
    ----------
    dataset : the prepared data.
    steps, level : the forecasts' length, and their intervals' coverage.
    series : those whose forecasts are drawn; by default the first few.
    fdr, by : as for `VAR.network`.
    horizons : how many rows ahead the backtest forecasts; by default one, and a dozen if the rows allow.
    n_test, refit_every : as for `VAR.backtest`.
    **settings : as for `fit_model`.
    """
    with noted_warnings() as notes:
        fitted = fit_model(dataset, later_bytes=forecast_bytes(steps, dataset.original.shape[1]), **settings)
        model = fitted.model
        check_names("var.series", series or [], model.names_)
        stage("testing the edges")
        try:
            edges = model.network(fdr, by=by)
        except (NetworkRefused, MemoryError) as refusal:
            edges = str(refusal)
        stage("forecasting")
        forecast, assumptions = forecast_in_original_units(dataset, fitted, steps, level)
        stage("backtesting, which fits the VAR several times more")
        try:
            backtest: Backtest | str = model.backtest(
                fitted.series,
                n_test,
                horizon=horizons or _horizons(steps, len(fitted.series[-1])),
                refit_every=refit_every,
                exog=fitted.exog,
            )
        except (ValueError, MemoryError) as error:
            backtest = str(error)
    history = history_of(dataset, fitted)
    groups = settings.get("groups")
    return VarResult(
        model, history, forecast, level, series, assumptions, edges, fdr, backtest, groups, dataset.row_name, notes
    )


def _horizons(steps: int, n_times: int) -> list[int]:
    longest = min(steps, LONG_HORIZON)
    if longest > 1 and n_times >= ROWS_PER_HORIZON * longest:
        return [1, longest]
    return [1]
