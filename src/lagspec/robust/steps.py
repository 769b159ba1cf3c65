"""One step of weighted least squares for the rows' factors, or for the columns'."""

import numpy as np

from lagspec.robust.problem import Factors, take
from lagspec.robust.regression import JITTER, exact_steps, gram_root, heavy_ball
from lagspec.robust.residuals import Residuals

# A row's factors are shrunk by this share of a Gaussian prior. All of it would erase components just above the noise.
PRIOR_SHARE = 0.25


def step_rows(residuals: Residuals, factors: Factors, own_grams: bool, before: Factors | None) -> Factors:
    """Move the left factors.

    Parameters
    ----------
    residuals : Residuals
        Those of `factors`, after weighing.
    factors : Factors
    own_grams : bool
        Whether each row gets its own Gram matrix, which makes the step exact.
    before : Factors or None
        Those of a sweep earlier, if the move since then is to lend momentum.

    Returns
    -------
    Factors
    """
    scales = residuals.scales
    predictors = _divided(factors.right[:, 1:], scales.columns)
    pulls = predictors @ residuals.values.T
    if own_grams:
        steps = _shrunk(pulls, residuals.weights.T, predictors, _divided(factors.left[:, 1:], scales.rows), 0)
    else:
        last_steps = None if before is None else _divided(factors.left[:, 1:] - before.left[:, 1:], scales.rows)
        steps = _shared(pulls, residuals.row_weights, predictors, last_steps)
    left = factors.left.copy(order="F")
    left[:, 1:] += (steps * scales.rows).T
    return Factors(left, factors.right)


def step_columns(residuals: Residuals, factors: Factors, own_grams: bool, before: Factors | None) -> Factors:
    """Move the right factors and the offsets, which are not shrunk. The rest is as in `step_rows`."""
    scales = residuals.scales
    predictors = _divided(factors.left, scales.rows)
    pulls = predictors @ residuals.values
    if own_grams:
        steps = _shrunk(pulls, residuals.weights, predictors, _divided(factors.right, scales.columns), 1)
    else:
        last_steps = None if before is None else _divided(factors.right - before.right, scales.columns)
        steps = _shared(pulls, residuals.column_weights, predictors, last_steps)
    return Factors(factors.left, np.add(factors.right, (steps * scales.columns).T, order="F"))


def move_between(first: Factors, second: Factors, residuals: Residuals) -> float:
    """How far a sweep moved the fit, in standard errors for each parameter, from a sample of the weighted entries.

    Its two steps can undo one another, as when the prior shrinks the left factors and the right ones grow. So their
    own lengths say little.
    """
    rows = residuals.sampled_rows
    columns = residuals.sampled_columns
    before = first.part(rows, columns)
    after = second.part(rows, columns)
    left = _divided(np.hstack([after.left - before.left, before.left]), residuals.scales.rows[rows])
    right = _divided(np.hstack([after.right, after.right - before.right]), residuals.scales.columns[columns])
    changes = left.T @ right
    mean_square = float(np.vdot(changes * take(residuals.weights, rows, columns), changes)) / changes.size
    return (mean_square * residuals.values.size / second.n_parameters) ** 0.5


def _shared(
    pulls: np.ndarray, weight_sums: np.ndarray, predictors: np.ndarray, last_steps: np.ndarray | None
) -> np.ndarray:
    inverse = gram_root(predictors.T, JITTER)[1]
    steps = (inverse @ inverse.T).astype(np.float32) @ pulls
    if last_steps is None:
        heavy_ball(steps, steps, weight_sums, predictors.shape[1], 0)
    else:
        heavy_ball(steps, last_steps, weight_sums, predictors.shape[1], len(predictors))
    return steps


def _shrunk(
    pulls: np.ndarray, weights: np.ndarray, predictors: np.ndarray, coefs: np.ndarray, n_free: int
) -> np.ndarray:
    """Exact steps, with a ridge from the spread of each coefficient but the first `n_free`. It steadies short rows."""
    squares = np.vecdot(coefs, coefs)
    squares[:n_free] = np.inf
    squares[squares == 0] = np.inf
    ridges = PRIOR_SHARE * coefs.shape[1] / squares
    return exact_steps(pulls - ridges[:, None] * coefs, weights, predictors, ridges)


def _divided(factor: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Each row over its scale, in float32, transposed."""
    return np.divide(factor.T, scales, dtype=np.float32, order="C")
