"""Robust regression of many columns on the same predictors, each at a scale that follows its own residuals."""

from dataclasses import dataclass

import numpy as np

from lagspec.kernels import kernel
from lagspec.robust.medians import GAUSSIAN_MEDIAN, column_quantiles, sample
from lagspec.robust.problem import count_observed
from lagspec.robust.regression import LEAST_MEAN_WEIGHT, exact_steps, heavy_ball, orthonormal
from lagspec.robust.residuals import CUT, weigh

# Where outliers are 35% of a column, a step takes a third off its scale. So many steps then reach any tolerance.
MOST_STEPS = 40
# A column is still when a step moves each of its coefficients by this many standard errors, on average.
STILL_STEP = 0.3
# A step is expected to shrink the scale as the one before did, but to no less than this share.
LEAST_SHRINKAGE = 0.15
# The columns that are left after so many steps get their own Gram matrices.
MANY_STEPS = 12
# A scale is the median of this share of the entries, or of the least number. It only has to be roughly right.
MEASURED_SHARE = 0.4
LEAST_MEASURED = 80


@dataclass
class _Active:
    """The columns that are still being fitted. The last axis of every array runs over them.

    `coefs` and the last `moves` are those of an orthonormal basis of the predictors. `counts` are the observed entries,
    and `levels` the quantiles that are the medians of those that the fit cannot zero.
    """

    positions: np.ndarray
    targets: np.ndarray
    least_scales: np.ndarray
    counts: np.ndarray
    levels: np.ndarray
    coefs: np.ndarray
    moves: np.ndarray
    scales: np.ndarray

    def only(self, kept: np.ndarray) -> "_Active":
        return _Active(*(array.take(kept, axis=-1) for array in vars(self).values()))


def regress(
    targets: np.ndarray,
    predictors: np.ndarray,
    row_scales: np.ndarray,
    least_scales: np.ndarray,
    *,
    cut: float = CUT,
    most_steps: int = MOST_STEPS,
    own_grams: bool = False,
) -> np.ndarray:
    """Fit each column by reweighted least squares, from zero, until it is still or has reached its least scale.

    Parameters
    ----------
    targets : ndarray of shape (n_rows, n_columns)
        NaN where an entry is missing. Residuals are found in its precision.
    predictors : ndarray of shape (n_rows, n_predictors)
    row_scales : ndarray of shape (n_rows,)
        The relative size of each row's noise.
    least_scales : ndarray of shape (n_columns,)
        Lower bounds on the columns' scales.
    cut : float
        The distance, in scales, at which an entry loses all weight.
    most_steps : int
    own_grams : bool
        Whether every step is exact. It must be if a few rows alone decide a coefficient.

    Returns
    -------
    ndarray of shape (n_columns, n_predictors)
        The coefficients.
    """
    n_rows, n_predictors = predictors.shape
    basis, root = orthonormal(predictors / row_scales[:, None])
    single_basis = basis.T.astype(np.float32)
    scaled_basis = (basis * row_scales[:, None]).astype(targets.dtype)
    row_factors = (1 / row_scales).astype(np.float32)
    measured = sample(n_rows, max(int(MEASURED_SHARE * n_rows), LEAST_MEASURED))
    active = _start(np.ascontiguousarray(targets), least_scales, n_predictors)
    own_grams = own_grams or active.counts.sum() < LEAST_MEAN_WEIGHT * targets.size
    coefs = np.empty_like(active.coefs)

    values = active.targets.astype(np.float32)
    weights = np.empty_like(values)
    for n_steps in range(1, most_steps + 1):
        sizes = column_quantiles(values, row_scales, measured, active.levels, active.counts)
        scales = np.maximum(sizes / GAUSSIAN_MEDIAN, active.least_scales, dtype=np.float32)
        _, (weight_sums, _) = weigh(values, weights, row_factors, 1 / scales, cut)
        pulls = single_basis @ values
        if own_grams or n_steps > MANY_STEPS:
            active.moves = exact_steps(pulls.T.copy(), weights.T, single_basis.T.copy()).T * scales
        else:
            lengths, momenta = heavy_ball(weight_sums, n_rows, n_predictors)
            active.moves *= momenta
            active.moves += pulls * (lengths * scales)
        active.coefs += active.moves

        unfinished = np.flatnonzero(_goes_on(pulls, scales, active.scales, active.least_scales))
        active.scales = scales
        if not len(unfinished) or n_steps == most_steps:
            break
        # Setting the finished columns aside costs a copy, which pays once they are most.
        if 2 * len(unfinished) < len(scales):
            coefs[:, active.positions] = active.coefs
            active = active.only(unfinished)
            weights = np.empty(active.targets.shape, np.float32)
        fitted = scaled_basis @ active.coefs
        values = np.subtract(active.targets, fitted, out=fitted).astype(np.float32, copy=False)
    coefs[:, active.positions] = active.coefs
    return coefs.T @ np.linalg.inv(root).T


def _start(targets: np.ndarray, least_scales: np.ndarray, n_predictors: int) -> _Active:
    _, counts = count_observed(targets)
    return _Active(
        positions=np.arange(len(counts)),
        targets=targets,
        least_scales=least_scales.astype(np.float32),
        counts=counts,
        levels=(1 + n_predictors / np.maximum(counts, 1)) / 2,
        coefs=np.zeros((n_predictors, len(counts)), targets.dtype),
        moves=np.zeros((n_predictors, len(counts)), np.float32),
        scales=np.zeros(len(counts), np.float32),
    )


@kernel
def _goes_on(pulls: np.ndarray, scales: np.ndarray, before: np.ndarray, least_scales: np.ndarray) -> np.ndarray:
    """Whether each column still moves, and this step is not expected to take it to its least scale."""
    squares = np.zeros(len(scales), np.float32)
    for k in range(len(pulls)):
        for j in range(len(scales)):
            squares[j] += pulls[k, j] * pulls[k, j]
    goes_on = np.empty(len(scales), np.bool_)
    for j in range(len(scales)):
        shrinkage = max(scales[j] / max(before[j], scales[j]), LEAST_SHRINKAGE)
        goes_on[j] = (squares[j] > len(pulls) * STILL_STEP**2) & (shrinkage * scales[j] > least_scales[j])
    return goes_on
