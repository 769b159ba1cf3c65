"""One step of weighted least squares for the rows' factors, or for the columns'."""

import numpy as np

from lagspec.kernels import kernel
from lagspec.robust.problem import Factors, take
from lagspec.robust.regression import JITTER, exact_steps, heavy_ball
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
    predictors = divided(factors.right[:, 1:], scales.columns)
    pulls = residuals.values @ predictors
    if own_grams:
        coefs = divided(factors.left[:, 1:], scales.rows)
        ridges = _prior(coefs)
        pulls -= ridges * coefs
        steps = exact_steps(pulls, residuals.weights, predictors, ridges)
    else:
        last_steps = None if before is None else divided((factors.left - before.left)[:, 1:], scales.rows)
        steps = _shared(pulls, residuals.row_weights, predictors, last_steps)
    return Factors(_moved(factors.left, steps, scales.rows), factors.right)


def step_columns(residuals: Residuals, factors: Factors, own_grams: bool, before: Factors | None) -> Factors:
    """Move the right factors and the offsets, which are not shrunk. The rest is as in `step_rows`."""
    scales = residuals.scales
    predictors = divided(factors.left, scales.rows)
    pulls = residuals.values.T @ predictors
    if own_grams:
        coefs = divided(factors.right, scales.columns)
        ridges = _prior(coefs)
        ridges[0] = 0
        pulls -= ridges * coefs
        steps = exact_steps(pulls, residuals.weights.T, predictors, ridges)
    else:
        last_steps = None if before is None else divided(factors.right - before.right, scales.columns)
        steps = _shared(pulls, residuals.column_weights, predictors, last_steps)
    return Factors(factors.left, _moved(factors.right, steps, scales.columns))


def move_between(first: Factors, second: Factors, residuals: Residuals) -> float:
    """How far a sweep moved the fit, in standard errors for each parameter, from a sample of the weighted entries.

    Its two steps can undo one another, as when the prior shrinks the left factors and the right ones grow. So their
    own lengths say little.
    """
    rows = residuals.sampled_rows
    columns = residuals.sampled_columns
    before = first.part(rows, columns)
    after = second.part(rows, columns)
    left = divided(np.hstack([after.left - before.left, before.left]), residuals.scales.rows[rows])
    right = divided(np.hstack([after.right, after.right - before.right]), residuals.scales.columns[columns])
    changes = left @ right.T
    mean_square = float(np.vdot(changes * take(residuals.weights, rows, columns), changes)) / changes.size
    return (mean_square * residuals.values.size / second.n_parameters) ** 0.5


def _shared(
    pulls: np.ndarray, weight_sums: np.ndarray, predictors: np.ndarray, last_steps: np.ndarray | None
) -> np.ndarray:
    gram = predictors.T @ predictors
    gram.flat[:: len(gram) + 1] = np.maximum((1 + JITTER) * gram.diagonal(), np.finfo(gram.dtype).tiny)
    steps = pulls @ np.linalg.inv(gram)
    lengths, momenta = heavy_ball(
        weight_sums.astype(np.float32), len(predictors), 0 if last_steps is None else len(gram)
    )
    steps *= lengths[:, None]
    if last_steps is not None:
        steps += momenta[:, None] * last_steps
    return steps


def _prior(coefs: np.ndarray) -> np.ndarray:
    """The ridge for each column of coefficients, from its spread over all rows. It steadies rows with few entries."""
    squares = np.einsum("ik,ik->k", coefs, coefs)
    return np.divide(PRIOR_SHARE * len(coefs), squares, out=np.zeros_like(squares), where=squares > 0)


@kernel
def divided(matrix: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Each row over its scale, in float32."""
    result = np.empty(matrix.shape, np.float32)
    for i in range(matrix.shape[0]):
        factor = 1 / scales[i]
        for k in range(matrix.shape[1]):
            result[i, k] = matrix[i, k] * factor
    return result


@kernel
def _moved(coefs: np.ndarray, steps: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The coefficients, with steps that are in scales added to their last columns."""
    moved = coefs.copy()
    for i in range(len(steps)):
        row = moved[i, coefs.shape[1] - steps.shape[1] :]
        for k in range(steps.shape[1]):
            row[k] += steps[i, k] * scales[i]
    return moved
