"""The lasso by coordinate descent on all targets at once, for solutions too dense for working sets."""

from collections.abc import Callable

import numpy as np

from lagspec.kernels import kernel
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution, duality_gap, gap_allowance, remaining_decrease
from lagspec.optim.structures import Structure

WIDTH = 64


def sweeps(
    loss: LeastSquares,
    block: Structure,
    *,
    start: np.ndarray | None,
    tol: float,
    max_iter: int,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise loss(B) + alpha·‖B‖₁ for a loss without gaps; stop as `proximal_gradient` does.

    Features are taken WIDTH at a time, so that nearly all of an epoch's work is one matrix product.
    The work arrays have a row for each feature, so that the rest is vector arithmetic across targets.
    The slower the objective falls, the further each step overshoots (successive over-relaxation).
    """
    gram, cross, alpha = loss.gram, loss.cross.T.copy(), block.alpha or 0.0
    coef = np.zeros_like(cross) if start is None else start.T.astype(cross.dtype, order="C")
    weights = np.ones((1, cross.shape[1])) if block.weights is None else np.transpose(block.weights)
    # The cap keeps ∞·0 from arising.
    penalties = np.minimum(max(alpha, 1e-300) * weights, np.finfo(cross.dtype).max / 4).astype(cross.dtype, order="C")
    objective = loss.at_zero
    if start is not None:
        coef[np.broadcast_to(np.isinf(weights), coef.shape)] = 0
        objective += float(np.sum(coef * (gram @ coef / 2 - cross), dtype=float)) + alpha * block.norm(coef.T)
    objectives, converged, reach = [objective], False, 1.0
    for n_iter in range(1, max_iter + 1):
        for first in range(0, len(gram), WIDTH):
            part = slice(first, first + WIDTH)
            filled = first if n_iter == 1 and start is None else len(gram)
            slope = cross[part] - gram[part, :filled] @ coef[:filled]
            objective -= _sweep(gram, slope, coef, penalties, first, cross.dtype.type(reach))
        objectives.append(objective)
        tick()
        if n_iter > 1 and (before := objectives[-3] - objectives[-2]) > 0:
            reach = 1 + min(0.3, 0.5 * (max(objectives[-2] - objective, 0) / before) ** 0.5)
        if remaining_decrease(objectives) <= tol * objective:
            penalty = alpha * block.norm(coef.T)
            gap = duality_gap([block], coef.T, (gram @ coef - cross).T, objective - penalty, penalty)
            if converged := gap <= gap_allowance([block], tol, n_iter) * objective:
                break
    return Solution([coef.T.copy()], objective, n_iter, converged)


@kernel
def _sweep(
    gram: np.ndarray, slope: np.ndarray, coef: np.ndarray, penalties: np.ndarray, first: int, reach: float
) -> float:
    """Update features first.. of every target once, in place. Return the objective's decrease.

    A feature's row of `slope` is brought up to date with the steps before it, and then replaced by its own step.
    `reach` lengthens the steps; any value under 2 lowers the objective.
    """
    decrease, n_targets = 0.0, slope.shape[1]
    for j in range(len(slope)):
        pulls, row, moments = slope[j], coef[first + j], gram[first + j, first:]
        for k in range(0, j - 3, 4):  # four at a time, which saves loads and stores
            a, b, c, d = moments[k], moments[k + 1], moments[k + 2], moments[k + 3]
            for i in range(n_targets):
                pulls[i] -= a * slope[k, i] + b * slope[k + 1, i] + c * slope[k + 2, i] + d * slope[k + 3, i]
        for k in range(j - j % 4, j):
            for i in range(n_targets):
                pulls[i] -= moments[k] * slope[k, i]
        curvature, penalty = moments[j], penalties[min(first + j, len(penalties) - 1)]
        if curvature <= 0:
            pulls[:] = 0
            continue
        stiffness = curvature / reach
        for i in range(n_targets):
            old, pull = row[i], pulls[i] + stiffness * row[i]
            new = (pull - min(max(pull, -penalty[i]), penalty[i])) / stiffness
            step = new - old
            decrease += step * (pulls[i] - 0.5 * curvature * step) - penalty[i] * (abs(new) - abs(old))
            row[i], pulls[i] = new, step
    return decrease
