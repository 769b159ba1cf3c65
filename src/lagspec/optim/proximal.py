"""Proximal gradient over a sum of structures. PGD is the case of one structure, and AltPGD of two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lagspec.optim.losses import Loss
from lagspec.optim.stopping import Progress, Solution, duality_gap, total
from lagspec.optim.structures.base import Step, Structure

# Barzilai and Borwein's steps finish an easy problem within so many. On a hard one, momentum does better.
SPECTRAL_STEPS = 12
# A step is taken again if its size times the curvature that it met is above this. Past 2 the objective would rise,
SPECTRAL_OVERSHOOT = 2
# and momentum is stable only a little past 1.
MOMENTUM_OVERSHOOT = 1.2
# A step that is taken again shrinks to at most this share, so that few retries are needed.
RETRY_SHRINKAGE = 0.7
# One flat direction may lengthen a spectral step by no more than this factor.
SPECTRAL_GROWTH = 4
# A step with momentum grows gently while its size times the curvature leaves room under 1.
MOMENTUM_GROWTH = 1.2
ROOM_TO_GROW = 0.9
# The duality gap costs about a step. After it fails, the run grows by this fraction before the next check.
CHECKS_IN_RUN = 10


@dataclass(frozen=True)
class _Point:
    """Parts, with the loss and its gradient at their sum."""

    parts: list[np.ndarray]
    gradient: np.ndarray
    loss: float


@dataclass(frozen=True)
class _Move:
    """Where a step ended, the penalty there, its squared length, and the loss's second derivative along it."""

    end: _Point
    penalty: float
    length: float
    curvature: float


def proximal_gradient(
    loss: Loss,
    structures: Sequence[Structure],
    *,
    start: Sequence[np.ndarray] | None = None,
    step: float | None = None,
    accelerate: bool = True,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    callback: Callable[[list[np.ndarray]], object] | None = None,
) -> Solution:
    """Minimise loss(Σ xₖ) over parts xₖ, each penalised or constrained by its structure.

    A given `step` with `accelerate=False` is Algorithm 1 or 2 of Lv, Cui and Liu (2021). By default the first
    steps are those of Barzilai and Borwein (1988). After those the step follows the curvature met along the way,
    with Nesterov's momentum, which restarts whenever the objective rises (O'Donoghue and Candès 2015).

    Parameters
    ----------
    loss : Loss
    structures : sequence of Structure
        Each with its alpha or radius set.
    start : sequence of ndarray of shape (n_targets, n_features), optional
        One part for each structure; zeros by default.
    step : float, optional
        A fixed step size. By default it adapts.
    accelerate : bool
        Whether to use momentum.
    tol : float
        The run ends when the objective's estimated distance from its limit is below this, relative, and the duality
        gap bears that out. With 0 it takes `max_iter` steps.
    max_iter : int
    callback : callable, optional
        It is given the parts after every step.

    Returns
    -------
    Solution
    """
    point = _first_point(loss, len(structures), start)
    if step:
        size = step
        steppers: list[Step] = [structure.step for structure in structures]
    else:
        size = _first_size(loss, point.gradient)
        steppers = [structure.stepper() for structure in structures]

    origin = point
    progress = Progress(structures, loss.at_zero, tol)
    next_check = 0
    for n_iter in range(1, max_iter + 1):
        previous = point
        is_spectral = not step and n_iter <= SPECTRAL_STEPS
        if step:
            move = _move(loss, steppers, origin, size)
        else:
            move, size = _adaptive_move(loss, steppers, origin, size, is_spectral)
        point = move.end
        objective = point.loss + move.penalty
        progress.add(objective, restart=is_spectral)
        if callback:
            callback(point.parts)
        if not np.isfinite(point.loss):
            break

        if tol and n_iter >= next_check:
            if not move.length:
                return Solution(point.parts, objective, n_iter, True)
            if progress.has_settled():
                gap = duality_gap(structures, total(point.parts), point.gradient, point.loss, move.penalty)
                if progress.is_borne_out(gap):
                    return Solution(point.parts, objective, n_iter, True)
                next_check = n_iter + n_iter // CHECKS_IN_RUN

        origin = point
        if accelerate and progress.momentum:
            origin = _extrapolate(point, previous, progress.momentum)
    return Solution(point.parts, objective, n_iter, False)


def _first_point(loss: Loss, n_parts: int, start: Sequence[np.ndarray] | None) -> _Point:
    cross = loss.cross
    if start is None:
        return _Point([np.zeros_like(cross) for _ in range(n_parts)], -cross, loss.at_zero)
    parts = [part.astype(cross.dtype, copy=False) for part in start]
    coef = total(parts)
    gradient = loss.hessian(coef) - cross
    change = float(np.sum(coef * (gradient - cross), dtype=float)) / 2
    return _Point(parts, gradient, loss.at_zero + change)


def _first_size(loss: Loss, gradient: np.ndarray) -> float:
    """The exact line-search step along the gradient."""
    direction = gradient / (np.abs(gradient).max() or 1)
    curvature = _dot(direction, loss.hessian(direction))
    if curvature > 0:
        return _dot(direction, direction) / curvature
    return 1.0


def _move(loss: Loss, steppers: Sequence[Step], origin: _Point, size: float) -> _Move:
    """One proximal step. Working with increments keeps rounding errors in proportion to the move, even in float32."""
    descent = size * origin.gradient
    parts = []
    changes = []
    penalty = 0.0
    for stepper, old in zip(steppers, origin.parts, strict=True):
        new, cost = stepper(old - descent, size)
        parts.append(new)
        changes.append(new - old)
        penalty += cost
    change = total(changes)
    length = sum(_dot(part_change, part_change) for part_change in changes)

    gradient = loss.hessian(change)
    curvature = _dot(change, gradient)
    gradient += origin.gradient
    value = origin.loss + _dot(origin.gradient, change) + curvature / 2
    return _Move(_Point(parts, gradient, value), penalty, length, curvature)


def _adaptive_move(
    loss: Loss, steppers: Sequence[Step], origin: _Point, size: float, is_spectral: bool
) -> tuple[_Move, float]:
    """A step no longer than the curvature along it allows, and the size for the next."""
    overshoot = SPECTRAL_OVERSHOOT if is_spectral else MOMENTUM_OVERSHOOT
    move = _move(loss, steppers, origin, size)
    while size * move.curvature > overshoot * move.length:
        size = min(RETRY_SHRINKAGE * size, move.length / move.curvature)
        move = _move(loss, steppers, origin, size)

    if is_spectral and move.curvature > 0:
        size = min(move.length / move.curvature, SPECTRAL_GROWTH * size)
    elif size * move.curvature < ROOM_TO_GROW * move.length:
        size *= MOMENTUM_GROWTH
    return move, size


def _extrapolate(point: _Point, previous: _Point, momentum: float) -> _Point:
    """The point further along the last step. The loss is quadratic, so its gradient there needs no product."""
    pushes = [momentum * (new - old) for new, old in zip(point.parts, previous.parts, strict=True)]
    push = total(pushes)
    turn = momentum * (point.gradient - previous.gradient)
    value = point.loss + _dot(point.gradient, push) + _dot(push, turn) / 2
    # The increments' arrays are reused for the results.
    parts = [np.add(shift, part, out=shift) for shift, part in zip(pushes, point.parts, strict=True)]
    gradient = np.add(turn, point.gradient, out=turn)
    return _Point(parts, gradient, value)


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b))
