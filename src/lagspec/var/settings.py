"""The parameters of `VAR`, checked, and what they mean for a given sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import fraction, one_of, some, whole_number
from lagspec.optim.structures import Sparse, Standalone, Structure, as_structures
from lagspec.series import Recordings

CRITERIA = ("validation", "aic", "bic")

USUAL_LAGS = 12  # tried by lags="auto": a year of monthly rows
MOST_PREDICTORS = 8000  # tried by lags="auto": their Gram matrix takes a quarter of a gigabyte
ROWS_PER_LAG = 10
STRETCH_PER_LAG = 4  # so that lags cost a short recording at most a quarter of its rows


@dataclass(frozen=True)
class Settings:
    """See `VAR` for each parameter."""

    structure: Any
    lags: Any
    max_lags: int | None
    fit_intercept: bool
    trend: bool | str
    seasons: Any
    recording_means: bool | str
    standardize: bool
    own_lags: str
    lag_decay: float
    adaptive: bool | str
    criterion: str
    tol: float
    max_iter: int
    progress: bool

    def __post_init__(self) -> None:
        one_of("own_lags", self.own_lags, ("auto", "penalized", "free"))
        one_of("trend", self.trend, ("auto", True, False))
        one_of("recording_means", self.recording_means, ("auto", True, False))
        one_of("adaptive", self.adaptive, ("auto", True, False))
        one_of("criterion", self.criterion, ("auto", *CRITERIA))
        whole_number("max_iter", self.max_iter)
        fraction("tol", self.tol)
        if self.lags != "auto":
            whole_number("lags, unless 'auto',", self.lags)
        if not (isinstance(self.lag_decay, Real) and 0 <= self.lag_decay < np.inf):
            raise ValueError(f"lag_decay must be a number of at least 0, not {self.lag_decay!r}.")

    def structures_for(self, names: pd.Index) -> list[Structure]:
        """Copies of the structures, with groups that were given by name put in the order of `names`."""
        structures = [_resolved(structure, names) for structure in as_structures(self.structure)]
        if len(structures) > 1 and any(isinstance(structure, Standalone) for structure in structures):
            raise ValueError("The structures 'auto' and 'ridge' cannot be part of a sum.")
        return structures

    def criterion_for(self, structures: list[Structure]) -> str:
        """The score to tune by. Least squares has only its lags to choose, which BIC does well."""
        if self.criterion != "auto":
            return self.criterion
        return "validation" if structures else "bic"

    def orders_for(self, structures: list[Structure], series: Recordings, n_deterministic: int) -> range:
        """The numbers of lags to compare."""
        n_series = len(series.names)
        lags = _lags_of(structures, n_series) if self.lags == "auto" else int(self.lags)
        if lags is not None:
            return range(lags, lags + 1)
        if self.max_lags is not None:
            return range(1, whole_number("max_lags", self.max_lags) + 1)
        predictors = MOST_PREDICTORS
        if not structures:
            fewest_observed = np.count_nonzero(~np.isnan(series.values), axis=0).min()
            predictors = int(fewest_observed) // 2 - n_deterministic
        most = min(most_lags(len(series.values), series.starts), predictors // n_series)
        return range(1, max(most, 1) + 1)


def most_lags(n_times: int, starts: np.ndarray) -> int:
    """The highest order that so many rows can support, in stretches that begin at `starts`."""
    stretch = int(np.median(np.diff(starts, append=n_times)))
    return max(min(USUAL_LAGS, n_times // ROWS_PER_LAG, stretch // STRETCH_PER_LAG), 1)


def _resolved(structure: Structure, names: pd.Index) -> Structure:
    weights = None if structure.weights is None else np.asarray(structure.weights, float)
    groups = getattr(structure, "groups", None)
    if not isinstance(groups, Mapping | pd.Series):
        return structure.replace(weights=weights)
    absent = [name for name in names if name not in groups]
    if absent:
        raise ValueError(f"groups has no label for {some(absent)}.")
    return structure.replace(weights=weights, groups=[groups[name] for name in names])


def _lags_of(structures: list[Structure], n_series: int) -> int | None:
    """The number of lags that a weight or a group label for each coefficient fixes, if any structure has those."""
    for structure in structures:
        by_entry = structure.weights if isinstance(structure, Sparse) else getattr(structure, "groups", None)
        shape = np.shape(by_entry)  # type: ignore[arg-type]
        if len(shape) == 2:
            return max(shape[1] // n_series, 1)
    return None
