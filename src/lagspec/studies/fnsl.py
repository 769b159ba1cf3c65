"""Our implementation of FNSL (Basu, Li and Michailidis 2019), the slides' rival.

The scheme was not checked against the authors' text or code; its solutions are checked against other solvers'.
It gets the same Gram matrices, proximal maps and stopping rule as PGD.
"""

from collections.abc import Sequence

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution, duality_gap, gap_allowance, remaining_decrease, total
from lagspec.optim.structures import Structure


def fnsl(loss: LeastSquares, blocks: Sequence[Structure], *, tol: float = 1e-6, max_iter: int = 10_000) -> Solution:
    """An accelerated proximal method with spectral steps and a line search, for blocks with an alpha.

    Gradients are taken at a blend of the iterate B and its running aggregate. B is what is returned, as the
    aggregate keeps stale non-zeros.
    """
    least = spectral = float(np.linalg.eigvalsh(loss.gram)[-1]) / 10
    x, objectives = [np.zeros_like(loss.cross) for _ in blocks], []
    gradient = aggregate_gradient = -loss.cross
    slack, memory = 0.0, np.inf
    for n_iter in range(1, max_iter + 1):
        while True:
            share = 1.0 if n_iter == 1 else 2 / (1 + (1 + 4 * spectral / memory) ** 0.5)
            size = 1 / (share * spectral)
            descent = size * ((1 - share) * aggregate_gradient + share * gradient)
            steps = [block.step(part - descent, size) for block, part in zip(blocks, x, strict=True)]
            moves = [new - old for (new, _), old in zip(steps, x, strict=True)]
            bend = loss.hessian(total(moves))
            curvature, length = float(np.vdot(total(moves), bend)), sum(float(np.vdot(move, move)) for move in moves)
            trial = min(1 / n_iter, (1 - 1 / n_iter) ** 2) * slack + length - curvature / spectral
            if trial >= -100 / n_iter**2:
                break
            spectral *= 2
        x, gradient, slack, memory = [new for new, _ in steps], gradient + bend, trial, share**2 * spectral
        aggregate_gradient = (1 - share) * aggregate_gradient + share * gradient
        spectral = max(least, curvature / length if length else 0)
        value, penalty = loss.at_zero + float(np.vdot(total(x), gradient - loss.cross)) / 2, sum(c for _, c in steps)
        objectives.append(value + penalty)
        is_settled = remaining_decrease(objectives) <= tol * objectives[-1]
        if (
            is_settled
            and duality_gap(blocks, total(x), gradient, value, penalty)
            <= gap_allowance(blocks, tol, n_iter) * objectives[-1]
        ):
            return Solution(x, objectives[-1], n_iter, True)
    return Solution(x, objectives[-1], max_iter, False)
