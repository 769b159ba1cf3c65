"""What a solver returns, and when it may stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lagspec.optim.structures import Structure, is_l1, per_weight

# An exact fit has objective zero, so tolerances are relative to at least this share of the loss at zero.
FLOOR = 1e-9


@dataclass(frozen=True)
class Solution:
    """One matrix for each block of the structure, and how the solver ended."""

    parts: list[np.ndarray]
    objective: float
    n_iter: int
    converged: bool

    @property
    def coef(self) -> np.ndarray:
        return total(self.parts)


def total(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(np.add, blocks)


def gap_allowance(blocks: Sequence[Structure], tol: float, n_iter: int) -> float:
    """The relative duality gap that goes with `tol`: it shrinks only as the root of the objective's excess.

    An ℓ1 norm's gap is the sharper one, and leaves no slack for the flat valley that a long run shows.
    """
    return 0.3 * tol**0.5 / (min(max(n_iter / 30, 1) ** 2, 15) if is_l1(blocks) else 1)


def remaining_decrease(objectives: Sequence[float]) -> float:
    """A cautious estimate of how far the last objective is above its limit.

    The decreases over the last two fifths of the run are continued as a geometric series, and the sum is
    multiplied by eight. Windows that grow with the run keep this sound when convergence is slower than linear.
    """
    window = max(1, len(objectives) // 5)
    if len(objectives) < 4:
        return np.inf
    before = objectives[-1 - 2 * window] - objectives[-1 - window]
    last = abs(objectives[-1 - window] - objectives[-1])
    return 8 * last * (max(last / (before - last), 0.25) if before > 1.1 * last else 10.0)


def duality_gap(
    blocks: Sequence[Structure], coef: np.ndarray, gradient: np.ndarray, loss: float, penalty: float
) -> float:
    """The gap to the dual point given by the residual, scaled down until it is feasible."""
    if is_l1(blocks):
        return _gap_by_target(blocks[0], coef, gradient, loss, penalty)
    scale, support = 1.0, 0.0
    for block in blocks:
        if block.radius is not None:
            support += block.radius * block.dual_norm(gradient)
        elif block.alpha:
            scale = min(scale, block.alpha / max(block.dual_norm(gradient), block.alpha))
    return abs((1 - scale) ** 2 * loss + scale * (float(np.vdot(gradient, coef)) + support) + penalty)


def _gap_by_target(block: Structure, coef: np.ndarray, gradient: np.ndarray, loss: float, penalty: float) -> float:
    """An ℓ1 norm lets each target's residual have a scale of its own, which gives a far smaller gap.

    A ball counts as a penalty. Its multiplier is the one that the solution implies, or else the least that
    needs no scaling.
    """
    pulls = per_weight(np.abs(gradient), block.weights).max(axis=1).astype(float)
    slopes = np.einsum("ij,ij->i", gradient, coef).astype(float)

    def gap(alpha: float, cost: float) -> float:
        scales = alpha / np.maximum(pulls, alpha) if alpha > 0 else np.ones(len(pulls))
        return abs(float((1 - scales.min()) ** 2 * loss + scales @ slopes + cost))

    if block.radius is None:
        return gap(block.alpha or 0.0, penalty)
    implied = -slopes.sum() / block.radius if block.radius and slopes.sum() < 0 else pulls.max()
    return min(gap(alpha, alpha * block.radius) for alpha in (implied, pulls.max()))
