"""The VAR that a dataset's entry describes. Every analysis that rests on it fits it in this one way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.var.structure import structure_of
from lagspec.checks import some
from lagspec.memory import require_memory
from lagspec.progress import stage
from lagspec.series import as_recordings
from lagspec.var.estimator import VAR
from lagspec.var.precision import bytes_needed, choose_precision
from lagspec.var.settings import Settings

QUICK_VALUES = 200_000  # a fit to fewer is over before a count of its steps would help
# Beside a fit's own memory, as measured: the fitted model's copies of its coefficients, and those of the data.
HELD_COEFFICIENTS = 6
HELD_DATA = 6


@dataclass(frozen=True)
class Fitted:
    """A VAR, with the recordings of the `series` and of the `exog` (or None) that it was fitted to."""

    model: VAR
    series: list[pd.DataFrame]
    exog: list[pd.DataFrame] | None


def fit_model(
    dataset: Dataset,
    lags: int | str = "auto",
    groups: dict[str, str] | None = None,
    exog: list[str] | None = None,
    later_bytes: float = 0,
    **options: Any,
) -> Fitted:
    """Fit a VAR.

    Parameters
    ----------
    dataset : the prepared data.
    groups : each series' group, for a group-sparse structure.
    exog : the series that are predictors only. Last rows that hold nothing else are their future, and not fitted.
    later_bytes : the memory of the largest result that the analysis will make of the model.
    lags, **options : parameters of `VAR`, with `structure` as for `structure_of`.
    """
    stage("fitting the VAR")
    if "structure" in options:
        options["structure"] = structure_of(options["structure"], groups)
    options.setdefault("progress", sum(frame.size for frame in dataset.recordings) > QUICK_VALUES)
    model = VAR(lags=lags, **options)
    series = dataset.recordings
    known = None
    if exog:
        check_names("var.exog", exog, dataset.original.columns)
        if len(exog) == len(dataset.original.columns):
            raise ValueError("var.exog names every series, which leaves none to forecast.")
        series = [_to_last_observation(frame.drop(columns=exog)) for frame in dataset.recordings]
        known = [frame[exog].iloc[: len(own)] for frame, own in zip(dataset.recordings, series, strict=True)]
    _require_room(model, series, later_bytes)
    model.fit(series, exog=known)
    return Fitted(model.set_params(progress=False), series, known)


def _require_room(model: VAR, frames: list[pd.DataFrame], later_bytes: float) -> None:
    """Refuse before the fit an analysis that would run out of memory after it.

    The model is held while a backtest, a window or a page needs as much as a fit again.
    """
    settings = Settings(**model.get_params(deep=False))
    series = as_recordings(frames)
    n_series = len(series.names)
    structures = settings.structures_for(series.names)
    orders = settings.orders_for(structures, series, n_deterministic=1)
    dtype = choose_precision(series.values, orders[-1], structures, settings)
    fit_bytes = bytes_needed(series.values.shape, orders[-1], structures, dtype)
    held_bytes = 8.0 * (HELD_COEFFICIENTS * orders[0] * n_series**2 + HELD_DATA * series.values.size)
    require_memory(held_bytes + max(fit_bytes, later_bytes), f"The whole analysis of a VAR of {n_series} series")


def check_names(key: str, names: list[str], known: pd.Index) -> None:
    """Refuse a setting that names a series which is not among the `known`."""
    absent = [name for name in names if name not in known]
    if absent:
        raise ValueError(f"{key} names {some(absent)}, but the series are {some(known, 12)}.")


def most_influential(model: VAR) -> str:
    """The series whose standardised coefficients on the others are the largest in all."""
    effects = np.abs(model.coefs_).sum(axis=0) * model.scale_ / model.scale_[:, None]
    np.fill_diagonal(effects, 0)
    return model.names_[effects.sum(axis=0).argmax()]


def _to_last_observation(frame: pd.DataFrame) -> pd.DataFrame:
    n_empty = np.cumprod(frame.isna().all(axis=1).to_numpy()[::-1]).sum()
    return frame.iloc[: len(frame) - n_empty]
