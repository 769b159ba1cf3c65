"""The lasso by coordinate descent on all targets at once, for solutions too dense for working sets."""

from collections.abc import Callable

import numpy as np

from lagspec.kernels import kernel
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution, duality_gap, gap_allowance, remaining_decrease
from lagspec.optim.structures import Sparse

WIDTH = 128


def sweeps(
    loss: LeastSquares,
    block: Sparse,
    *,
    start: np.ndarray | None,
    tol: float,
    max_iter: int,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise loss(B) + alpha·R(B) for a loss without gaps; stop as `proximal_gradient` does.

    Features are taken WIDTH at a time, so that nearly all of an epoch's work is one matrix product.
    """
    gram, cross, alpha = loss.gram, loss.cross, block.alpha or 0.0
    coef = np.zeros_like(cross) if start is None else start.astype(cross.dtype, order="C")
    weights = np.ones((1, len(gram))) if block.weights is None else np.ascontiguousarray(block.weights, float)
    objective = loss.at_zero
    if start is not None:
        coef[np.broadcast_to(np.isinf(weights), coef.shape)] = 0
        objective += float(np.sum(coef * (loss.hessian(coef) / 2 - cross), dtype=float)) + alpha * block.norm(coef)
    objectives = [objective]
    for n_iter in range(1, max_iter + 1):
        for first in range(0, len(gram), WIDTH):
            part = slice(first, first + WIDTH)
            filled = first if n_iter == 1 and start is None else len(gram)
            slope = cross[:, part] - coef[:, :filled] @ gram[part, :filled].T
            objective -= _sweep(gram[part, part].copy(), slope, coef, weights, max(alpha, 1e-300), first)
        objectives.append(objective)
        tick()
        if remaining_decrease(objectives) <= tol * objective:
            penalty = alpha * block.norm(coef)
            gap = duality_gap([block], coef, loss.hessian(coef) - cross, objective - penalty, penalty)
            if gap <= gap_allowance(tol) * objective:
                return Solution([coef], objective, n_iter, True)
    return Solution([coef], objective, max_iter, False)


@kernel
def _sweep(
    gram: np.ndarray, slope: np.ndarray, coef: np.ndarray, weights: np.ndarray, alpha: float, first: int
) -> float:
    """Update features first.. of every target once, in place. Return the objective's decrease."""
    decrease, width = 0.0, len(gram)
    for tile in range(0, len(coef), 16):
        for j in range(width):
            curvature = gram[j, j]
            if curvature <= 0:
                continue
            inverse = 1.0 / curvature
            # Targets are independent, so running through several keeps the processor's pipeline full.
            for i in range(tile, min(tile + 16, len(coef))):
                old, penalty = coef[i, first + j], alpha * weights[min(i, len(weights) - 1), first + j]
                pull = slope[i, j] + curvature * old
                if old == 0 and abs(pull) <= penalty:
                    continue
                coef[i, first + j] = (pull - min(max(pull, -penalty), penalty)) * inverse
                new = coef[i, first + j]
                step = new - old
                decrease += step * (slope[i, j] - 0.5 * curvature * step) - penalty * (abs(new) - abs(old))
                for k in range(width):
                    slope[i, k] -= step * gram[j, k]
    return decrease
