"""One step of weighted least squares for the rows' factors, or for the columns'."""

import numpy as np

from lagspec.robust.problem import Factors
from lagspec.robust.regression import exact_steps, shared_steps
from lagspec.robust.residuals import Residuals

# A row's factors are shrunk by this share of a Gaussian prior. All of it would erase components just above the noise.
PRIOR_SHARE = 0.25


def step_rows(residuals: Residuals, factors: Factors, own_grams: bool) -> tuple[Factors, float]:
    """Move the left factors.

    Parameters
    ----------
    residuals : Residuals
        Those of `factors`, after weighing.
    factors : Factors
    own_grams : bool
        Whether each row gets its own Gram matrix, which makes the step exact.

    Returns
    -------
    factors : Factors
    squares : float
        The move's weighted sum of squares, in scales.
    """
    scales = residuals.scales
    coefs = factors.left[:, 1:] / scales.rows[:, None]
    predictors = factors.right[:, 1:] / scales.columns[:, None]
    pulls = (residuals.values @ predictors.astype(np.float32)).astype(float)
    if own_grams:
        ridges = _prior(coefs)
        pulls -= ridges * coefs
        steps = exact_steps(pulls, residuals.weights, predictors, ridges)
    else:
        steps = shared_steps(pulls, residuals.row_weights / len(predictors), predictors)
    left = factors.left.copy()
    left[:, 1:] += steps * scales.rows[:, None]
    return Factors(left, factors.right), abs(float(np.vdot(steps, pulls)))


def step_columns(residuals: Residuals, factors: Factors, own_grams: bool) -> tuple[Factors, float]:
    """Move the right factors and the offsets, which are not shrunk. The rest is as in `step_rows`."""
    scales = residuals.scales
    coefs = factors.right / scales.columns[:, None]
    predictors = factors.left / scales.rows[:, None]
    pulls = (predictors.astype(np.float32).T @ residuals.values).T.astype(float, order="C")
    if own_grams:
        ridges = _prior(coefs)
        ridges[0] = 0
        pulls -= ridges * coefs
        steps = exact_steps(pulls, residuals.weights.T, predictors, ridges)
    else:
        steps = shared_steps(pulls, residuals.column_weights / len(predictors), predictors)
    right = factors.right + steps * scales.columns[:, None]
    return Factors(factors.left, right), abs(float(np.vdot(steps, pulls)))


def _prior(coefs: np.ndarray) -> np.ndarray:
    """The ridge for each column of coefficients, from its spread over all rows. It steadies rows with few entries."""
    variances = np.mean(np.square(coefs), axis=0)
    return np.divide(PRIOR_SHARE, variances, out=np.zeros_like(variances), where=variances > 0)
