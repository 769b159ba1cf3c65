"""What a solver returns, and when it may stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lagspec.optim.structures import Structure, is_l1, per_weight

# An exact fit has objective zero, so tolerances are relative to at least this share of the loss at zero.
FLOOR = 1e-9

# The gap that goes with an excess of `tol` is about this multiple of √tol.
GAP_PER_ROOT_EXCESS = 0.3
# A lasso that takes more steps than this is in a flat valley, where the same gap hides a larger excess.
EASY_STEPS = 30
# The allowance then shrinks with the square of the steps, but no further than float32 can resolve.
MOST_TIGHTENING = 15

# Each of the two windows whose decreases are compared is this fraction of the run.
WINDOWS_IN_RUN = 5
# Fewer objectives than this show no trend.
LEAST_OBJECTIVES = 4
# The extrapolated decrease is multiplied by this, since convergence often slows down.
SAFETY_FACTOR = 8
# However fast the decreases fall, this share of the last is taken to remain.
LEAST_TAIL = 0.25
# Decreases that fall by less than this factor have no usable sum, and so many more of them are taken to remain.
LEAST_FALL = 1.1
LONGEST_TAIL = 10.0


@dataclass(frozen=True)
class Solution:
    """A solver's answer, and how it ended.

    Attributes
    ----------
    parts : list of ndarray of shape (n_targets, n_features)
        One matrix for each structure.
    objective : float
        The loss plus the penalties.
    n_iter : int
    converged : bool
    """

    parts: list[np.ndarray]
    objective: float
    n_iter: int
    converged: bool

    @property
    def coef(self) -> np.ndarray:
        """The sum of the parts."""
        return total(self.parts)


def total(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The sum of one or more arrays of one shape. A single array is returned as it is, without a copy."""
    return reduce(np.add, parts)


class Progress:
    """The objectives of a run with Nesterov's momentum, which restarts when they rise (O'Donoghue and Candès 2015).

    Parameters
    ----------
    structures : sequence of Structure
    at_zero : float
        The loss of zero coefficients.
    tol : float
        The excess over the least objective that is allowed, relative to it.
    """

    def __init__(self, structures: Sequence[Structure], at_zero: float, tol: float) -> None:
        self.structures = structures
        self.floor = FLOOR * at_zero
        self.tol = tol
        self.objectives: list[float] = []
        self.steps_since_restart = 0

    def add(self, objective: float, restart: bool = False) -> None:
        """Record a step."""
        has_risen = bool(self.objectives) and objective > self.objectives[-1]
        self.objectives.append(objective)
        self.steps_since_restart = 0 if restart or has_risen else self.steps_since_restart + 1

    @property
    def momentum(self) -> float:
        """The share of the last step by which the next should begin further on."""
        return max(self.steps_since_restart - 1, 0) / (self.steps_since_restart + 2)

    def has_settled(self) -> bool:
        """Whether the objective seems to be within the tolerance of its limit."""
        return remaining_decrease(self.objectives) <= self.tol * self._scale

    def is_borne_out(self, gap: float) -> bool:
        """Whether this duality gap is as small as the tolerance implies."""
        return gap <= gap_allowance(self.structures, self.tol, len(self.objectives)) * self._scale

    @property
    def _scale(self) -> float:
        return max(self.objectives[-1], self.floor)


def gap_allowance(structures: Sequence[Structure], tol: float, n_iter: int) -> float:
    """The duality gap that goes with a tolerance on the objective. It shrinks only as the root of the excess.

    Parameters
    ----------
    structures : sequence of Structure
    tol : float
        The excess over the least objective that is allowed, relative to it.
    n_iter : int
        The steps taken so far.

    Returns
    -------
    float
        The gap, relative to the objective.
    """
    allowance = GAP_PER_ROOT_EXCESS * tol**0.5
    if not is_l1(structures):
        return allowance
    # An ℓ1 norm's gap is the sharper one, and leaves no slack for the flat valley that a long run shows.
    tightening = max(n_iter / EASY_STEPS, 1) ** 2
    return allowance / min(tightening, MOST_TIGHTENING)


def remaining_decrease(objectives: Sequence[float]) -> float:
    """A cautious estimate of how far the last objective is above its limit.

    The decreases over the last two windows of the run are continued as a geometric series. Windows that grow with
    the run keep this sound when convergence is slower than linear.

    Parameters
    ----------
    objectives : sequence of float
        The objective after each step so far.

    Returns
    -------
    float
        Infinite while the run is too short to tell.
    """
    if len(objectives) < LEAST_OBJECTIVES:
        return np.inf
    window = max(1, len(objectives) // WINDOWS_IN_RUN)
    earlier = objectives[-1 - 2 * window] - objectives[-1 - window]
    latest = abs(objectives[-1 - window] - objectives[-1])
    tail = LONGEST_TAIL
    if earlier > LEAST_FALL * latest:
        tail = max(latest / (earlier - latest), LEAST_TAIL)
    return SAFETY_FACTOR * latest * tail


def duality_gap(
    structures: Sequence[Structure], coef: np.ndarray, gradient: np.ndarray, loss: float, penalty: float
) -> float:
    """An upper bound on the objective's excess over its least value.

    The dual point is the residual, scaled down until it is feasible (Fercoq, Gramfort and Salmon 2015).

    Parameters
    ----------
    structures : sequence of Structure
        Each with its alpha or radius set.
    coef, gradient : ndarray of shape (n_targets, n_features)
        The sum of the parts, and the loss's gradient there.
    loss, penalty : float
        The two terms of the objective there.

    Returns
    -------
    float
    """
    if is_l1(structures):
        return _gap_by_target(structures[0], coef, gradient, loss, penalty)
    scale = 1.0
    support = 0.0
    for structure in structures:
        if structure.radius is not None:
            support += structure.radius * structure.dual_norm(gradient)
        elif structure.alpha:
            pull = max(structure.dual_norm(gradient), structure.alpha)
            scale = min(scale, structure.alpha / pull)
    slope = float(np.vdot(gradient, coef))
    return abs((1 - scale) ** 2 * loss + scale * (slope + support) + penalty)


def _gap_by_target(structure: Structure, coef: np.ndarray, gradient: np.ndarray, loss: float, penalty: float) -> float:
    """An ℓ1 norm lets each target's residual have a scale of its own, which gives a far smaller gap.

    A ball counts as a penalty. Its multiplier is the one that the solution implies, or else the least that
    needs no scaling.
    """
    pulls = per_weight(np.abs(gradient), structure.weights).max(axis=1).astype(float)
    slopes = np.einsum("ij,ij->i", gradient, coef).astype(float)

    def gap(alpha: float, cost: float) -> float:
        scales = np.ones(len(pulls))
        if alpha > 0:
            scales = alpha / np.maximum(pulls, alpha)
        return abs(float((1 - scales.min()) ** 2 * loss + scales @ slopes + cost))

    if structure.radius is None:
        return gap(structure.alpha or 0.0, penalty)
    multipliers = [pulls.max()]
    if structure.radius and slopes.sum() < 0:
        multipliers.append(-slopes.sum() / structure.radius)
    return min(gap(alpha, alpha * structure.radius) for alpha in multipliers)
