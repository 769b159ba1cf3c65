"""Proximal gradient over blocks. PGD is the case of one block, and AltPGD of two."""

from collections.abc import Callable, Sequence

import numpy as np

from lagspec.optim.losses import Loss
from lagspec.optim.stopping import FLOOR, Solution, duality_gap, gap_allowance, remaining_decrease, total
from lagspec.optim.structures import Structure

SPECTRAL_STEPS = 12


def proximal_gradient(
    loss: Loss,
    blocks: Sequence[Structure],
    *,
    start: Sequence[np.ndarray] | None = None,
    step: float | None = None,
    accelerate: bool = True,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    callback: Callable[[list[np.ndarray]], object] | None = None,
) -> Solution:
    """Minimise loss(Σ xₖ) over blocks xₖ, each penalised or constrained by its structure.

    A given `step` with `accelerate=False` is Algorithm 1 or 2 of Lv, Cui and Liu (2021). By default the first
    steps are Barzilai and Borwein's, which finish an easy problem. After those the step follows the curvature met
    along the way, with Nesterov's momentum, which restarts whenever the objective rises.
    The run ends when the objective's estimated distance from its limit is below `tol`, relative, and the
    duality gap bears that out. `tol=0` runs `max_iter` steps.
    `callback` sees the blocks after every step.
    """
    cross, at_zero = loss.cross, loss.at_zero
    if start is None:
        x, gradient, value = [np.zeros_like(cross) for _ in blocks], -cross, at_zero
    else:
        x = [part.astype(cross.dtype, copy=False) for part in start]
        gradient = loss.hessian(total(x)) - cross
        value = at_zero + float(np.sum(total(x) * (gradient - cross), dtype=float)) / 2
    size = step or _first_step(loss, gradient)
    steppers = [block.step if step else block.stepper() for block in blocks]
    y, y_gradient, y_value, age, next_check = x, gradient, value, 0, 0
    objectives: list[float] = []
    for n_iter in range(1, max_iter + 1):
        is_spectral = not step and n_iter <= SPECTRAL_STEPS
        while True:
            descent = size * y_gradient
            steps = [stepper(part - descent, size) for stepper, part in zip(steppers, y, strict=True)]
            moves = [new - old for (new, _), old in zip(steps, y, strict=True)]
            move = total(moves)
            # Working with increments keeps rounding errors in proportion to the move, even in float32.
            bend = loss.hessian(move)
            curvature, length = _dot(move, bend), sum(_dot(part, part) for part in moves)
            if step or not size * curvature > (2 if is_spectral else 1.2) * length:
                break
            size = min(0.7 * size, length / curvature)
        if is_spectral and curvature > 0:
            size = min(length / curvature, 4 * size)
        elif not step and size * curvature < 0.9 * length:
            size *= 1.2
        previous, previous_gradient = x, gradient
        x, penalty = [new for new, _ in steps], sum(cost for _, cost in steps)
        gradient = np.add(bend, y_gradient, out=bend)
        value = y_value + _dot(y_gradient, move) + curvature / 2
        objectives.append(value + penalty)
        if callback:
            callback(x)
        if not np.isfinite(value):
            break
        scale = max(value + penalty, FLOOR * at_zero)
        if tol and n_iter >= next_check and (not length or remaining_decrease(objectives) <= tol * scale):
            allowance = gap_allowance(blocks, tol, n_iter) * scale
            if not length or duality_gap(blocks, total(x), gradient, value, penalty) <= allowance:
                return Solution(x, value + penalty, n_iter, True)
            next_check = n_iter + n_iter // 10
        age = 0 if is_spectral or (n_iter > 1 and objectives[-1] > objectives[-2]) else age + 1
        y, y_gradient, y_value = x, gradient, value
        if accelerate and age > 1:
            momentum = (age - 1) / (age + 2)
            pushes = [momentum * (new - old) for new, old in zip(x, previous, strict=True)]
            push, turn = total(pushes), momentum * (gradient - previous_gradient)
            y_value = value + _dot(gradient, push) + _dot(push, turn) / 2
            y = [np.add(shift, part, out=shift) for part, shift in zip(x, pushes, strict=True)]
            y_gradient = np.add(turn, gradient, out=turn)
    return Solution(x, objectives[-1], n_iter, False)


def _first_step(loss: Loss, gradient: np.ndarray) -> float:
    """The exact line-search step along the gradient."""
    direction = gradient / (np.abs(gradient).max() or 1)
    curvature = _dot(direction, loss.hessian(direction))
    return _dot(direction, direction) / curvature if curvature > 0 else 1.0


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b))
