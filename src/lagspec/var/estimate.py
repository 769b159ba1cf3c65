"""From solved coefficients of the scaled series to a process in the data's units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Structure
from lagspec.scaling import means_and_deviations
from lagspec.var.auto.rows import lost_mean
from lagspec.var.dependence import identities, obeying
from lagspec.var.design import Design, by_lag, pseudo_inverse
from lagspec.var.forecast.conditions import MOST_ROWS, Conditions, one_step_errors, standardized
from lagspec.var.forecast.origin import Tail
from lagspec.var.forecast.predictor import Predictor, checksum, last_recording
from lagspec.var.forecast.shape import GAUSSIAN
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.forecast.volatility import MOST_ROWS as VOLATILITY_ROWS
from lagspec.var.forecast.volatility import STEADY, Volatility
from lagspec.var.noise import Noise
from lagspec.var.preparation import Prepared, by_row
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
        What it was fitted on.
    structures : list of Structure
        With their penalties set; none for least squares.
    parts : list of arrays of shape `design.shape`
        One for each structure, or the one matrix of least squares.
    selection : Selection or None
        None if nothing was tuned.
    n_iter, converged
        How the final solver ended.
    used : array of shape (n_series,), or None
        The degrees of freedom that each series' lags took, where the structures cannot tell them from the parts.
    """

    design: Design
    structures: list[Structure]
    parts: list[np.ndarray]
    selection: Selection | None = None
    n_iter: int = 0
    converged: bool = True
    used: np.ndarray | None = None


class Estimate:
    """A solved VAR beside its training data. Everything but the coefficients is derived on demand.

    Parameters
    ----------
    solved : Solved
    sample, prepared
        What it was fitted to, as given and as prepared. Nothing is kept that the caller could change.

    Attributes
    ----------
    design : Design
        The scaled series as they were observed, less their recordings' levels, with every row weighted alike.
    coef, coefs : arrays
        The coefficients, of the scaled series and in the data's units.
    """

    def __init__(self, solved: Solved, sample: Sample, prepared: Prepared) -> None:
        self.solved = solved
        self.design = solved.design.as_observed()
        self.names = sample.series.names
        self.exog_names = sample.exog_names
        self.has_intercept = prepared.has_intercept
        self.terms = prepared.terms
        self.levels = prepared.levels
        self.parts = _without_constant_series(solved.parts, self.design)
        self.coef = total(self.parts)
        self.coefs = self.in_units(self.coef)
        values, starts = last_recording(sample.series)
        self.tail = Tail.of(values, sample.exog[-len(values) :], sample.series.times[-1], starts, self.design.lags)
        self._first_row = checksum(values[0])
        self._layout = replace(sample.series, values=np.empty((0, 0)))

    def sample(self) -> Sample:
        """The training data again, to the precision of the fit."""
        design = self.design
        values = design.values * design.spread + design.mean
        if self.levels is not None:
            values += by_row(self.levels, self._layout)
        if design.missing is not None:
            values[design.missing] = np.nan
        exog = design.deterministic[:, self.has_intercept + len(self.terms.names) :]
        return Sample(replace(self._layout, values=values), exog, self.exog_names)

    @property
    def times(self) -> pd.Index:
        """The label of every row."""
        first, *others = self._layout.times
        return first.append(others)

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
        return self.process_with(self._noise())

    def process_with(self, noise: Noise | None) -> VARProcess:
        """The process with this noise. Its own takes long to find, and a forecast from complete rows needs none."""
        design = self.design
        slopes = self._slopes * design.spread
        constant, of_terms, of_exog = np.split(slopes, np.cumsum([self.has_intercept, len(self.terms.names)]))
        intercept = design.mean - (self.coefs @ design.mean).sum(axis=0) + constant.sum(axis=0)
        return VARProcess(
            self.coefs,
            intercept,
            noise,
            self.names,
            exog_coefs=pd.DataFrame(of_exog.T, self.names, self.exog_names),
            terms=self.terms,
            term_coefs=of_terms.T,
            sampling_rate=self._layout.sampling_rate or 1,
        )

    @cached_property
    def predictor(self) -> Predictor:
        uncertainty = replace(self.uncertainty, volatility=self._volatility())
        sample = self.sample()
        values, starts = last_recording(sample.series)
        first = max(len(values) - MOST_ROWS, 0)
        known = self.process.deterministic(self.tail.clock[first:], sample.exog[first - len(values) :])
        errors = one_step_errors(values[first:], known, starts - first, self.process, uncertainty.level)
        conditions = Conditions.of(errors, self.process, uncertainty, GAUSSIAN)
        return Predictor(self.process, uncertainty, self.tail, conditions, self._first_row)

    @cached_property
    def residuals(self) -> np.ndarray:
        """In the data's units, and zero where the target is missing."""
        design = self.design
        return design.masked(design.errors(self.coef) - design.known @ self._slopes) * design.spread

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

    @cached_property
    def n_parameters(self) -> np.ndarray:
        """The degrees of freedom spent on each series, leaving at least one."""
        used = self.solved.used
        if used is None:
            used = degrees_of_freedom(self.solved.structures, self.parts)
        return np.minimum(used + self.design.deterministic.shape[1], np.maximum(self.design.counts - 1, 0))

    def _sum_of_parts(self, is_low_rank: bool) -> np.ndarray:
        pairs = zip(self.solved.structures, self.parts, strict=False)
        parts = [part for structure, part in pairs if isinstance(structure, LowRank) == is_low_rank]
        return self.in_units(total(parts)) if parts else np.zeros_like(self.coefs)

    @cached_property
    def _slopes(self) -> np.ndarray:
        """The deterministic predictors' coefficients."""
        design = self.design
        fitted = self.solved.design
        slopes = fitted.deterministic_coefs(self.coef)
        if fitted is not design and self.has_intercept:
            slopes[0] += lost_mean(fitted, design.masked(design.errors(self.coef) - design.known @ slopes))
        return slopes

    @property
    def _n_spare(self) -> np.ndarray:
        return np.maximum(self.design.counts - self.n_parameters, 1)

    def _noise(self) -> Noise:
        fitted = self.solved.design
        shocks = self.residuals / fitted.spread if fitted is self.design else _robust_shocks(fitted, self.coef)
        # A shrunken fit predicts a total slightly differently from its terms, but the total has no shock of its own.
        rows = obeying(shocks / np.sqrt(self._n_spare), identities(self.design)) * fitted.spread
        return Noise.from_rows(rows, is_penalized=bool(self.solved.structures))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """With a constant variance, which is all that forecasts of the mean need. The `predictor` adds volatility."""
        design = self.design
        whitener = np.linalg.qr(pseudo_inverse(design.known).T).R.T
        n_deterministic = len(whitener)
        if not self.has_intercept:
            whitener = np.vstack([np.zeros(whitener.shape[1]), whitener])
        # Kendall's (1954) bias of an autoregression, with as much again for each deterministic term as for the mean.
        persistence = self.coefs.diagonal(axis1=1, axis2=2).sum(axis=0).clip(0, 1)
        bias = (n_deterministic * (1 + persistence) + 2 * persistence) / design.counts.clip(1)
        bias = np.minimum(bias, np.maximum(1 - persistence, 0)) * (persistence > 0)
        # Akaike's final prediction error, but for the deterministic predictors, whose leverage is known in each row.
        n_averaged = np.maximum(self.n_parameters - n_deterministic, 0)
        cost = COST_OF_SEARCH if self._has_searched_support() else 1
        inflation = np.sqrt(1 + cost * n_averaged / self._n_spare)
        means, deviations = means_and_deviations(design.values)
        level = design.mean + means * design.spread
        spread = deviations * design.spread
        return Uncertainty(
            len(design.rows), inflation, bias, level, spread, whitener, self._between(), STEADY, self._bounds()
        )

    def _volatility(self) -> Volatility:
        design = self.design
        recent = slice(-VOLATILITY_ROWS, None)
        errors = standardized(self.residuals[recent] * np.sqrt(design.counts / self._n_spare), self.process)
        if design.observed is not None:
            errors[~design.observed[recent]] = np.nan
        return Volatility.fit(errors)

    def _bounds(self) -> np.ndarray:
        fitted = self.solved.design
        if fitted.bounds is None or self.levels is not None:  # each recording would have bounds of its own
            return np.outer([-np.inf, np.inf], np.ones(fitted.n_series))
        return fitted.bounds * fitted.spread + fitted.mean

    def _between(self) -> np.ndarray:
        if self.levels is None:
            return np.zeros(self.design.n_series)
        intercepts = self.levels - self.levels @ self.coefs.sum(axis=0).T
        return np.nan_to_num(np.square(standardized(intercepts, self.process)).mean(axis=0))

    def _has_searched_support(self) -> bool:
        selection = self.solved.selection
        if selection is None or len(selection.chosen.alphas) < 2:
            return False
        return not all(isinstance(structure, LowRank) for structure in self.solved.structures)


def _robust_shocks(design: Design, coef: np.ndarray) -> np.ndarray:
    """Residuals of a clipped, weighted design: its correlations, and the variances that it has without weights."""
    weighted = design.residuals(coef)
    unweighted = weighted / design.root_weights
    sizes = np.linalg.norm(weighted, axis=0)
    return weighted * (np.linalg.norm(unweighted, axis=0) / np.where(sizes > 0, sizes, 1))


def _without_constant_series(parts: list[np.ndarray], design: Design) -> list[np.ndarray]:
    """The parts, less the rounding errors that solvers leave in the coefficients of constant series."""
    suspects = np.flatnonzero(design.values[0] == 0)
    constant = suspects[~design.values[:, suspects].any(axis=0)]
    if not len(constant):
        return parts
    varies = np.ones(design.n_series, bool)
    varies[constant] = False
    return [np.where(np.outer(varies, np.tile(varies, design.lags)), part, 0) for part in parts]
