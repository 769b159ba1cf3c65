"""From solved coefficients of the scaled series to a process in the data's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Structure
from lagspec.var.dependence import identities, obeying
from lagspec.var.design import Design, by_lag, pseudo_inverse
from lagspec.var.forecast.origin import Tail
from lagspec.var.forecast.predictor import Predictor
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.noise import Noise
from lagspec.var.process import VARProcess
from lagspec.var.sample import Sample
from lagspec.var.selection.folds import degrees_of_freedom
from lagspec.var.selection.result import Selection

# A reweighted sparse fit has searched for its support, which makes each coefficient cost about this many.
COST_OF_SEARCH = 3


@dataclass(frozen=True)
class Solved:
    """What fitting found.

    Attributes
    ----------
    design : Design
    structures : list of Structure
        With their penalties set; none for least squares.
    parts : list of arrays of shape `design.shape`
        One for each structure, or the one matrix of least squares.
    selection : Selection or None
        None if nothing was tuned.
    n_iter, converged
        How the final solver ended.
    """

    design: Design
    structures: list[Structure]
    parts: list[np.ndarray]
    selection: Selection | None = None
    n_iter: int = 0
    converged: bool = True


class Estimate:
    """A solved VAR beside its training data. Everything but the coefficients is derived on demand.

    Parameters
    ----------
    solved : Solved
    sample : Sample
        What it was fitted to. Nothing is kept that the caller could change.
    """

    def __init__(self, solved: Solved, sample: Sample) -> None:
        series = sample.series
        self.solved = solved
        self.design = solved.design
        self.names = series.names
        self.exog_names = sample.exog_names
        self.times = sample.times
        self.parts = _without_constant_series(solved.parts, self.design)
        self.coef = total(self.parts)
        self.coefs = self.in_units(self.coef)
        clock = series.times[-1]
        first = len(series.values) - len(clock)
        self.tail = Tail.of(series.values[first:], sample.exog[first:], clock, series.starts - first, self.design.lags)

    def in_units(self, coef: np.ndarray) -> np.ndarray:
        """[A₁ … A_lags] of the scaled series, as the data's array of shape (lags, n_series, n_series)."""
        spread = self.design.spread
        coefs = by_lag(coef).astype(float, order="C")
        if (spread != 1).any():
            coefs *= spread[:, None]
            coefs /= spread
        return coefs

    @cached_property
    def process(self) -> VARProcess:
        design = self.design
        slopes = design.deterministic_coefs(self.coef) * design.spread
        intercept = design.mean - (self.coefs @ design.mean).sum(axis=0)
        if self._has_intercept:
            intercept += slopes[0]
        exog_coefs = pd.DataFrame(slopes[self._has_intercept :].T, self.names, self.exog_names)
        # A shrunken fit predicts a total slightly differently from its terms, but the total has no shock of its own.
        shocks = obeying(self.residuals / design.spread / np.sqrt(self._n_spare), identities(design))
        noise = Noise.from_rows(shocks * design.spread)
        return VARProcess(self.coefs, intercept, noise, self.names, exog_coefs=exog_coefs)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.process, self._uncertainty(), self.tail)

    @cached_property
    def residuals(self) -> np.ndarray:
        """In the data's units, and zero where the target is missing."""
        return self.design.residuals(self.coef) * self.design.spread

    @property
    def scale(self) -> np.ndarray:
        return self.design.spread

    @property
    def path(self) -> pd.DataFrame:
        selection = self.solved.selection
        return pd.DataFrame() if selection is None else selection.table()

    @property
    def low_rank(self) -> np.ndarray:
        """The sum of the low-rank structures' parts, in the shape of `coefs`."""
        return self._sum_of_parts(is_low_rank=True)

    @property
    def sparse(self) -> np.ndarray:
        """The sum of all other structures' parts."""
        return self._sum_of_parts(is_low_rank=False)

    def _sum_of_parts(self, is_low_rank: bool) -> np.ndarray:
        pairs = zip(self.solved.structures, self.parts, strict=False)
        parts = [part for structure, part in pairs if isinstance(structure, LowRank) == is_low_rank]
        return self.in_units(total(parts)) if parts else np.zeros_like(self.coefs)

    @property
    def _has_intercept(self) -> bool:
        return self.design.deterministic.shape[1] > len(self.exog_names)

    @cached_property
    def _n_parameters(self) -> np.ndarray:
        """The degrees of freedom spent on each series, leaving at least one."""
        used = degrees_of_freedom(self.solved.structures, self.parts) + self.design.deterministic.shape[1]
        return np.minimum(used, np.maximum(self.design.counts - 1, 0))

    @property
    def _n_spare(self) -> np.ndarray:
        return np.maximum(self.design.counts - self._n_parameters, 1)

    def _uncertainty(self) -> Uncertainty:
        design = self.design
        predictors = design.deterministic[design.rows, self._has_intercept :]
        centre = predictors.mean(axis=0) * self._has_intercept
        whitener = np.linalg.qr(pseudo_inverse(predictors - centre).T).R.T
        # Akaike's final prediction error, but for those predictors, whose own leverage is known in each row.
        n_averaged = np.maximum(self._n_parameters - predictors.shape[1], 0)
        cost = COST_OF_SEARCH if self._has_searched_support() else 1
        inflation = np.sqrt(1 + cost * n_averaged / self._n_spare)
        level = design.mean + design.values.mean(axis=0, dtype=float) * design.spread
        spread = design.values.std(axis=0, dtype=float) * design.spread
        return Uncertainty(len(design.rows), inflation, level, spread, centre, whitener)

    def _has_searched_support(self) -> bool:
        selection = self.solved.selection
        if selection is None or len(selection.chosen.alphas) < 2:
            return False
        return any(np.ndim(structure.weights) == 2 for structure in self.solved.structures)


def _without_constant_series(parts: list[np.ndarray], design: Design) -> list[np.ndarray]:
    """The parts, less the rounding errors that solvers leave in the coefficients of constant series."""
    suspects = np.flatnonzero(design.values[0] == 0)
    constant = suspects[~design.values[:, suspects].any(axis=0)]
    if not len(constant):
        return parts
    varies = np.ones(design.n_series, bool)
    varies[constant] = False
    return [np.where(np.outer(varies, np.tile(varies, design.lags)), part, 0) for part in parts]
