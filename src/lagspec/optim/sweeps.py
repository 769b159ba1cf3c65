"""The lasso by coordinate descent on all targets at once, for solutions too dense for working sets."""

from collections.abc import Callable, Sequence

import numpy as np

from lagspec.kernels import kernel
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution, duality_gap, gap_allowance, remaining_decrease
from lagspec.optim.structures.base import LEAST_PENALTY, Structure

# Features taken together: enough for an efficient matrix product, and few enough to stay in the cache.
WIDTH = 64
# Steps overshoot by this multiple of the rate at which the error falls. Past the cap, zeros take longer to settle.
OVERSHOOT_PER_RATE = 0.5
LARGEST_OVERSHOOT = 0.3


def sweeps(
    loss: LeastSquares,
    structure: Structure,
    *,
    start: np.ndarray | None,
    tol: float,
    max_iter: int,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise loss(B) + alpha·Σ wᵢⱼ|Bᵢⱼ| by cyclic coordinate descent with successive over-relaxation.

    Features are taken WIDTH at a time, so that nearly all of an epoch's work is one matrix product.
    The work arrays have a row for each feature, so that the rest is vector arithmetic across targets.

    Parameters
    ----------
    loss : LeastSquares
        A loss without gaps.
    structure : Sparse
        With its alpha set.
    start : ndarray of shape (n_targets, n_features), or None for zeros
    tol : float
        As in `proximal_gradient`.
    max_iter : int
        The most epochs, each of which updates every coefficient once.
    tick : callable
        It is called after each epoch.

    Returns
    -------
    Solution
    """
    gram = loss.gram
    cross = loss.cross.T.copy()
    alpha = structure.alpha or 0.0
    weights = np.ones((1, cross.shape[1]))
    if structure.weights is not None:
        weights = np.transpose(structure.weights)
    # A finite cap keeps ∞·0 from arising.
    penalties = np.minimum(max(alpha, LEAST_PENALTY) * weights, np.finfo(cross.dtype).max / 4)
    penalties = penalties.astype(cross.dtype, order="C")

    objective = loss.at_zero
    if start is None:
        coef = np.zeros_like(cross)
    else:
        coef = start.T.astype(cross.dtype, order="C")
        coef[np.broadcast_to(np.isinf(weights), coef.shape)] = 0
        objective += float(np.sum(coef * (gram @ coef / 2 - cross), dtype=float)) + alpha * structure.norm(coef.T)

    objectives = [objective]
    reach = 1.0
    for n_iter in range(1, max_iter + 1):
        starts_at_zero = n_iter == 1 and start is None
        for first in range(0, len(gram), WIDTH):
            features = slice(first, first + WIDTH)
            n_filled = first if starts_at_zero else len(gram)
            slope = cross[features] - gram[features, :n_filled] @ coef[:n_filled]
            objective -= _sweep(gram, slope, coef, penalties, first, cross.dtype.type(reach))
        objectives.append(objective)
        tick()
        reach = _next_reach(objectives, reach)
        if remaining_decrease(objectives) <= tol * objective:
            penalty = alpha * structure.norm(coef.T)
            gradient = gram @ coef - cross
            gap = duality_gap([structure], coef.T, gradient.T, objective - penalty, penalty)
            if gap <= gap_allowance([structure], tol, n_iter) * objective:
                return Solution([coef.T.copy()], objective, n_iter, True)
    return Solution([coef.T.copy()], objective, max_iter, False)


def _next_reach(objectives: Sequence[float], reach: float) -> float:
    """The factor that lengthens each step: the slower the objective falls, the larger."""
    if len(objectives) < 3:
        return reach
    earlier = objectives[-3] - objectives[-2]
    latest = max(objectives[-2] - objectives[-1], 0)
    if not earlier > 0:
        return reach
    rate = (latest / earlier) ** 0.5
    return 1 + min(LARGEST_OVERSHOOT, OVERSHOOT_PER_RATE * rate)


@kernel
def _sweep(
    gram: np.ndarray, slope: np.ndarray, coef: np.ndarray, penalties: np.ndarray, first: int, reach: float
) -> float:
    """Update features first.. of every target once, in place. Return the objective's decrease.

    A feature's row of `slope` is brought up to date with the steps before it, and then replaced by its own step.
    `reach` lengthens the steps; any value under 2 lowers the objective.
    """
    decrease = 0.0
    n_targets = slope.shape[1]
    for j in range(len(slope)):
        pulls = slope[j]
        moments = gram[first + j, first:]
        # Four steps at a time, which saves loads and stores
        for k in range(0, j - 3, 4):
            a = moments[k]
            b = moments[k + 1]
            c = moments[k + 2]
            d = moments[k + 3]
            for i in range(n_targets):
                pulls[i] -= a * slope[k, i] + b * slope[k + 1, i] + c * slope[k + 2, i] + d * slope[k + 3, i]
        for k in range(j - j % 4, j):
            for i in range(n_targets):
                pulls[i] -= moments[k] * slope[k, i]

        curvature = moments[j]
        if curvature <= 0:
            pulls[:] = 0
            continue
        row = coef[first + j]
        penalty = penalties[min(first + j, len(penalties) - 1)]
        stiffness = curvature / reach
        for i in range(n_targets):
            old = row[i]
            pull = pulls[i] + stiffness * old
            new = (pull - min(max(pull, -penalty[i]), penalty[i])) / stiffness
            step = new - old
            decrease += step * (pulls[i] - 0.5 * curvature * step) - penalty[i] * (abs(new) - abs(old))
            row[i] = new
            pulls[i] = step
    return decrease
