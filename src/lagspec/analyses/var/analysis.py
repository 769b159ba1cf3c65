"""A VAR of a user's dataset: the fit, its backtest, its network, and forecasts in the original units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.analyses.var.structure import structure_of
from lagspec.analyses.var.units import forecast_in_original_units
from lagspec.var.estimator import VAR
from lagspec.var.evaluation import Backtest
from lagspec.var.forecast.predictor import Interval
from lagspec.var.inference.edges import NetworkRefused


@dataclass(frozen=True)
class VarResult:
    """`edges` and `backtest` are a sentence that gives the cause where they could not be had."""

    model: VAR
    history: pd.DataFrame
    forecast: Interval
    level: float
    edges: pd.DataFrame | str
    fdr: float
    backtest: Backtest | str
    groups: dict[str, str] | None
    warnings: list[str]


def analyse(
    dataset: Dataset,
    structure: Any = "sparse",
    lags: int | str = "auto",
    groups: dict[str, str] | None = None,
    exog: list[str] | None = None,
    steps: int = 12,
    level: float = 0.95,
    fdr: float = 0.1,
    n_test: int | None = None,
    refit_every: int | None = None,
    **options: Any,
) -> VarResult:
    """Fit, test, forecast and backtest a VAR.

    Parameters
    ----------
    dataset : the prepared data.
    structure, groups : as for `structure_of`.
    exog : the series that are predictors only.
    steps, level : the forecasts' length, and their intervals' coverage.
    fdr : the network's false-discovery rate.
    n_test, refit_every : as for `VAR.backtest`.
    lags, **options : parameters of `VAR`.
    """
    exog = exog or []
    absent = [name for name in exog if name not in dataset.original]
    if absent:
        raise ValueError(f"exog names {absent}, which are not among the dataset's series.")
    series = [frame.drop(columns=exog) for frame in dataset.recordings]
    known = None
    future = {}
    if exog:
        known = [frame[exog] for frame in dataset.recordings]
        future = {"exog": np.tile(known[-1].mean(), (steps, 1))}
    with noted_warnings() as notes:
        model = VAR(structure_of(structure, groups), lags, **options).fit(series, exog=known)
        try:
            edges = model.network(fdr)
        except NetworkRefused as refusal:
            edges = str(refusal)
        forecast = forecast_in_original_units(dataset, model, steps, level, **future)
        try:
            backtest: Backtest | str = model.backtest(series, n_test, refit_every=refit_every, exog=known)
        except ValueError as error:
            backtest = str(error)
    if exog:
        notes.append("The forecasts hold the exogenous series at their means.")
    return VarResult(model, dataset.original[model.names_], forecast, level, edges, fdr, backtest, groups, notes)
