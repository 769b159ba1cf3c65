"""Our implementation of FNSL (Basu, Li and Michailidis 2019), the slides' rival.

The scheme was not checked against the authors' text or code; its solutions are checked against other solvers'.
It gets the same Gram matrices, proximal maps and stopping rule as PGD.
"""

from collections.abc import Sequence

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution, duality_gap, gap_allowance, remaining_decrease, total
from lagspec.optim.structures import Structure

# The scheme's own constants.
LEAST_CURVATURE_SHARE = 0.1  # of the Gram matrix's largest eigenvalue; it bounds the step
SLACK_ALLOWANCE = 100  # the line search lets its running slack fall to minus this, over the iteration squared


def fnsl(loss: LeastSquares, structures: Sequence[Structure], *, tol: float = 1e-6, max_iter: int = 10_000) -> Solution:
    """Minimise a penalised loss by an accelerated proximal method with spectral steps and a line search.

    Gradients are taken at a blend of the iterate and its running aggregate.

    Parameters
    ----------
    loss : LeastSquares
    structures : sequence of Structure
        Each has an alpha.
    tol : float
        The objective's relative distance from its limit at which to stop.
    max_iter : int

    Returns
    -------
    Solution
        The last iterate. The aggregate is not returned, as it keeps stale non-zeros.
    """
    least_curvature = LEAST_CURVATURE_SHARE * float(np.linalg.eigvalsh(loss.gram)[-1])
    curvature = least_curvature
    parts = [np.zeros_like(loss.cross) for _ in structures]
    gradient = -loss.cross
    aggregate_gradient = gradient
    slack = 0.0
    memory = np.inf  # the last step's share² × curvature; infinity gives the first step a share of 1
    objectives = []
    for n_iter in range(1, max_iter + 1):
        kept_slack = min(1 / n_iter, (1 - 1 / n_iter) ** 2) * slack
        while True:
            share = 2 / (1 + (1 + 4 * curvature / memory) ** 0.5)
            size = 1 / (share * curvature)
            descent = size * ((1 - share) * aggregate_gradient + share * gradient)
            steps = [structure.step(part - descent, size) for structure, part in zip(structures, parts, strict=True)]
            moves = [new - old for (new, _), old in zip(steps, parts, strict=True)]
            move = total(moves)
            gradient_change = loss.hessian(move)
            bend = float(np.vdot(move, gradient_change))
            squared_length = sum(float(np.vdot(each, each)) for each in moves)
            slack = kept_slack + squared_length - bend / curvature
            if slack >= -SLACK_ALLOWANCE / n_iter**2:
                break
            curvature *= 2

        parts = [part for part, _ in steps]
        gradient = gradient + gradient_change
        aggregate_gradient = (1 - share) * aggregate_gradient + share * gradient
        memory = share**2 * curvature
        curvature = least_curvature
        if squared_length > 0:
            curvature = max(least_curvature, bend / squared_length)

        coef = total(parts)
        value = loss.at_zero + float(np.vdot(coef, gradient - loss.cross)) / 2
        penalty = sum(cost for _, cost in steps)
        objective = value + penalty
        objectives.append(objective)
        if remaining_decrease(objectives) <= tol * objective:
            gap = duality_gap(structures, coef, gradient, value, penalty)
            if gap <= gap_allowance(structures, tol, n_iter) * objective:
                return Solution(parts, objective, n_iter, True)
    return Solution(parts, objectives[-1], max_iter, False)
