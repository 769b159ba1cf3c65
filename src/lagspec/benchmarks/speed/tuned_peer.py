"""lagspec's way of tuning a sparse VAR, on a peer's solver.

All series share one Gram matrix in single precision, and one penalty, which the last fifth of the rows chooses. A
second stage reweights each group of coefficients by its first estimate (Zou 2006), and is kept if it predicts better.
A lasso is the case of groups of one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lagspec.benchmarks.speed.gram_solvers import PathSolver, for_each_series

TRAINING_SHARE = 0.8

# The paths are as long and as fine as lagspec's usually are. The second stage's threshold is the penalty's root.
FIRST_LENGTH = 6
SECOND_LENGTH = 7
FIRST_RATIO = 0.7
SECOND_RATIO = FIRST_RATIO**2
LONGEST_SEARCH = 20  # penalties; by then they have fallen over a thousandfold


class Moments(NamedTuple):
    """XᵀX/n, YᵀX/n, and each series' mean square."""

    gram: np.ndarray
    cross: np.ndarray
    energy: np.ndarray


class Grids(NamedTuple):
    """Each stage's falling penalties, for the training rows."""

    first: np.ndarray
    second: np.ndarray


@dataclass(frozen=True)
class Split:
    """A standardised VAR as a regression, in which each series' lags are neighbours.

    Attributes
    ----------
    training, whole : Moments
    held_predictors : ndarray, shape (n_series × lags, n_held_out)
    held_targets : ndarray, shape (n_series, n_held_out)
    scale : ndarray, shape (n_series,)
        Each series' standard deviation.
    """

    training: Moments
    whole: Moments
    held_predictors: np.ndarray
    held_targets: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray, lags: int) -> Self:
        """Split `series`, of shape (n_times, n_series). Each row enters one matrix product only."""
        values = np.ascontiguousarray(series.T, np.float32)
        values -= values.mean(axis=1, keepdims=True)
        scale = np.sqrt(np.einsum("it,it->i", values, values) / len(series))
        values /= scale[:, None]
        targets = values[:, lags:]
        n_rows = targets.shape[1]
        predictors = np.stack([values[:, lags - lag : -lag] for lag in range(1, lags + 1)], axis=1).reshape(-1, n_rows)
        n_train = round(TRAINING_SHARE * n_rows)
        early = _sums(predictors[:, :n_train], targets[:, :n_train])
        late = _sums(predictors[:, n_train:], targets[:, n_train:])
        training = Moments(*(part / n_train for part in early))
        whole = Moments(*((part + rest) / n_rows for part, rest in zip(early, late, strict=True)))
        return cls(training, whole, predictors[:, n_train:].copy(), targets[:, n_train:], scale)

    def errors(self, paths: np.ndarray) -> np.ndarray:
        """The held-out squared error at each penalty, for `paths` of shape (n_series, n_predictors, n_penalties)."""
        errors = np.zeros(paths.shape[2])
        for path, target in zip(paths, self.held_targets, strict=True):
            used = np.flatnonzero(np.abs(path) @ np.ones(path.shape[1], path.dtype))  # far quicker than any(axis=1)
            residuals = path[used].T @ self.held_predictors[used] - target
            errors += np.einsum("kt,kt->k", residuals, residuals)
        return errors


@dataclass(frozen=True)
class TunedPeer:
    """The tuning, on one solver.

    Attributes
    ----------
    prepare : callable
        Makes the solver for a Gram matrix.
    lags : int
    group_size : int
        1 for the lasso, or `lags` to group each series' lags.
    threaded : bool
        Whether the series are shared among threads.
    """

    prepare: Callable[[np.ndarray], PathSolver]
    lags: int
    group_size: int
    threaded: bool

    def fit(self, series: np.ndarray, grids: Grids) -> np.ndarray:
        """Tune and fit.

        Parameters
        ----------
        series : ndarray, shape (n_times, n_series)
        grids : Grids

        Returns
        -------
        ndarray, shape (lags, n_series, n_series)
            The coefficients, in the series' own units.
        """
        split = Split.of(series, self.lags)
        paths = self._first_stage(split.training, grids.first)
        first_errors = split.errors(paths)
        first = first_errors.argmin()
        pilot = paths[:, :, first]
        second_errors = split.errors(self._second_stage(split.training, pilot, grids.second))
        second = second_errors.argmin()

        # With more rows, these penalties keep the thresholds at the same number of standard errors.
        coef = self._first_stage(split.whole, grids.first[[first]] * TRAINING_SHARE**0.5, pilot)[:, :, 0]
        if second_errors[second] < first_errors[first]:
            coef = self._second_stage(split.whole, coef, grids.second[[second]] * TRAINING_SHARE)[:, :, 0]
        coefs = coef.reshape(len(coef), -1, self.lags).transpose(2, 0, 1)
        return coefs * (split.scale[:, None] / split.scale)

    def grids(self, series: np.ndarray) -> Grids:
        """Place each path so that it ends one step past its best penalty. The peer is told this for free."""
        split = Split.of(series, self.lags)
        largest = float(self._group_norms(split.training.cross).max())
        first = _placed(
            lambda alphas: split.errors(self._first_stage(split.training, alphas)), largest, FIRST_RATIO, FIRST_LENGTH
        )
        pilot = self._first_stage(split.training, first)[:, :, -2]
        second = _placed(
            lambda alphas: split.errors(self._second_stage(split.training, pilot, alphas)),
            largest**2,
            SECOND_RATIO,
            SECOND_LENGTH,
        )
        return Grids(first, second)

    def _first_stage(self, moments: Moments, alphas: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        solver = self.prepare(moments.gram)
        paths = np.empty((*moments.cross.shape, len(alphas)), np.float32)

        def fit_one(target: int) -> None:
            own_start = None if start is None else start[target].copy()  # the solver overwrites it
            paths[target] = solver(moments.cross[target], moments.energy[target], alphas, own_start)

        for_each_series(fit_one, len(paths), self.threaded)
        return paths

    def _second_stage(self, moments: Moments, pilot: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """Scaling each predictor by its pilot estimate divides its penalty by that, and drops those that were zero."""
        sizes = np.repeat(self._group_norms(pilot), self.group_size, axis=1)
        paths = np.zeros((*pilot.shape, len(alphas)), np.float32)

        def fit_one(target: int) -> None:
            support = np.flatnonzero(sizes[target])
            if len(support):
                weights = sizes[target, support]
                solver = self.prepare(
                    moments.gram.take(support, axis=0).take(support, axis=1) * np.outer(weights, weights)
                )
                path = solver(moments.cross[target, support] * weights, moments.energy[target], alphas, None)
                paths[target, support] = path * weights[:, None]

        for_each_series(fit_one, len(paths), self.threaded)
        return paths

    def _group_norms(self, matrix: np.ndarray) -> np.ndarray:
        if self.group_size == 1:
            return np.abs(matrix)
        return np.linalg.norm(matrix.reshape(len(matrix), -1, self.group_size), axis=2)


def _sums(predictors: np.ndarray, targets: np.ndarray) -> Moments:
    return Moments(predictors @ predictors.T, targets @ predictors.T, np.einsum("it,it->i", targets, targets))


def _placed(errors: Callable[[np.ndarray], np.ndarray], largest: float, ratio: float, length: int) -> np.ndarray:
    """A path of this length, moved down from `largest` until its last penalty no longer has the least error."""
    for last in range(2, LONGEST_SEARCH):
        alphas = largest * ratio ** np.arange(last - length + 1, last + 1)
        found = errors(alphas)
        if found[-1] > found.min():
            break
    return alphas
