"""Robust regression of many columns on the same predictors, each at a scale that follows its own residuals."""

import numpy as np

from lagspec.robust.medians import GAUSSIAN_MEDIAN, column_quantiles, sample
from lagspec.robust.problem import count_observed
from lagspec.robust.regression import LEAST_MEAN_WEIGHT, exact_steps, gram_root, heavy_ball
from lagspec.robust.residuals import CUT, weigh

# Where outliers are 35% of a column, a step takes a third off its scale. So many steps then reach any tolerance.
MOST_STEPS = 40
# A column is still when a step moves each of its coefficients by this many standard errors, on average.
STILL_STEP = 0.3
# The first steps share one Gram matrix. The larger it is, the longer exact steps wait: a step for so many entries.
ENTRIES_PER_STEP = 110
# Setting the finished columns aside costs a copy, which pays once they are this share.
FINISHED_SHARE = 0.3
# A scale is the median of this share of the entries, or of the least number. It only has to be roughly right.
MEASURED_SHARE = 0.4
LEAST_MEASURED = 80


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
    inverse_root = gram_root(predictors / row_scales[:, None])[1]
    # The coefficients are those of this basis, which is orthonormal once its rows are divided by their scales.
    basis = predictors @ inverse_root
    unit_basis = (basis.T / row_scales).astype(np.float32, order="C")
    basis = basis.astype(targets.dtype)
    measured = sample(n_rows, max(int(MEASURED_SHARE * n_rows), LEAST_MEASURED))
    targets = np.ascontiguousarray(targets)
    counts = count_observed(targets)[1]
    # The quantiles that are the medians of the residuals that the fit cannot zero
    levels = (1 + n_predictors / np.maximum(counts, 1)) / 2
    n_shared_steps = 1 + n_predictors**2 // ENTRIES_PER_STEP
    if own_grams or counts.sum() < LEAST_MEAN_WEIGHT * targets.size:
        n_shared_steps = 0

    results = np.empty((n_predictors, len(counts)), targets.dtype)
    active = np.arange(len(counts))
    coefs = np.zeros_like(results)
    moves = np.zeros(coefs.shape, np.float32)
    is_moving = np.ones(len(counts), bool)
    values = targets.astype(np.float32)
    weights = np.empty_like(values)
    for step in range(most_steps):
        if step:
            # In float32 no further array is needed, and the others stay in the cache.
            fitted = np.matmul(basis, coefs, out=values if targets.dtype == values.dtype else None)
            np.subtract(targets, fitted, out=values)
        scales = column_quantiles(values, row_scales, measured, levels[active], counts[active]) / GAUSSIAN_MEDIAN
        kept = (is_moving & (scales > least_scales[active])).nonzero()[0]
        if step and not len(kept):
            break
        if step and len(kept) < (1 - FINISHED_SHARE) * len(active):
            results[:, active] = coefs
            active = active[kept]
            scales = scales[kept]
            targets, values, coefs, moves = (array.take(kept, axis=1) for array in (targets, values, coefs, moves))
            weights = np.empty_like(values)

        scales = np.maximum(scales, least_scales[active], dtype=np.float32)
        weight_sums = weigh(values, weights, row_scales, 1 / scales, cut)[1][0]
        pulls = unit_basis @ values
        is_moving = np.square(pulls).sum(axis=0) > n_predictors * STILL_STEP**2
        pulls *= scales
        if step < n_shared_steps:
            heavy_ball(pulls, moves, weight_sums, n_rows, n_predictors)
            moves = pulls
        else:
            moves = exact_steps(pulls, weights, unit_basis)
        coefs += moves
    results[:, active] = coefs
    return (inverse_root @ results).T
