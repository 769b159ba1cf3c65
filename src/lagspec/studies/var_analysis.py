"""A VAR of a user's dataset: the fit, its backtest, its network, and forecasts in the original units."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.analyses.datasets import Dataset
from lagspec.data.transforms import by_steps, undo_steps
from lagspec.optim.structures import NAMED, GroupSparse
from lagspec.var.backtest import Backtest
from lagspec.var.estimator import VAR, Interval
from lagspec.var.network import NetworkRefused

PATHS = 2000
LONGEST_RAGGED_END = 24  # rows by which a series may end early and still be forecast in its original units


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
    if absent := [name for name in exog or [] if name not in dataset.recordings[0]]:
        raise ValueError(f"exog names {absent}, which are not among the dataset's series.")
    series = [frame.drop(columns=exog or []) for frame in dataset.recordings]
    known = [frame[exog] for frame in dataset.recordings] if exog else None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model = VAR(_structure(structure, groups), lags, **options).fit(series, exog=known)
        try:
            edges = model.network(fdr)
        except NetworkRefused as refusal:
            edges = str(refusal)
        future = {"exog": np.tile(dataset.recordings[-1][exog].mean(), (steps, 1))} if exog else {}
        history, forecast = _in_original_units(dataset, model, steps, level, future)
        try:
            backtest: Backtest | str = model.backtest(series, n_test, refit_every=refit_every, exog=known)
        except ValueError as error:
            backtest = str(error)
    notes = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    notes += ["The forecasts hold the exogenous series at their means."] * bool(exog)
    return VarResult(model, history, forecast, level, edges, fdr, backtest, groups, list(dict.fromkeys(notes)))


def _structure(spec: Any, groups: dict[str, str] | None) -> Any:
    """A structure from a name such as "sparse+low-rank", or a mapping from names to their settings."""
    if spec in (None, "none"):
        return None
    settings = {name.strip(): {} for name in spec.split("+")} if isinstance(spec, str) else spec
    blocks = [NAMED[name](**(given or {})) for name, given in settings.items()]
    blocks = [block.replace(groups=groups) if isinstance(block, GroupSparse) else block for block in blocks]
    return sum(blocks[1:], blocks[0])


def _in_original_units(
    dataset: Dataset, model: VAR, steps: int, level: float, future: dict[str, Any]
) -> tuple[pd.DataFrame, Interval]:
    """The series as read, and their forecasts. Bounds are quantiles of simulated paths, transformed back."""
    assert dataset.original is not None  # only a video has none
    names, mean = model.names_, model.forecast(steps, **future)
    shift, scale = (
        pd.Series(value, dataset.original.columns)[names].to_numpy() for value in (dataset.shift, dataset.scale)
    )
    n_paths = int(np.clip(2e7 // (steps * len(names)), 400, PATHS))
    paths = np.concatenate([[mean], model.forecast_paths(steps, n_paths, random_state=0, **future)]) * scale + shift
    ending = model.completed_.to_numpy() * scale + shift
    for own, members in by_steps({name: dataset.steps[name] for name in names}).items():
        columns, past = names.get_indexer(members), dataset.original[members].tail(LONGEST_RAGGED_END + 3).copy()
        # A series that ends early is first carried to the last date by the model's predictions.
        for row in np.flatnonzero(past.isna().any(axis=1)):
            if row > 2 and len(past) - row <= len(ending):
                step = undo_steps(past[:row], own, ending[None, row - len(past), columns])[0]
                past.iloc[row] = np.where(past.iloc[row].isna(), step, past.iloc[row])
        paths[:, :, columns] = undo_steps(past, own, paths[:, :, columns])
    bounds = np.quantile(paths[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return dataset.original[names], Interval(
        *(pd.DataFrame(values, mean.index, names) for values in (paths[0], *bounds))
    )
