"""The solver that suits a problem."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.stopping import Solution
from lagspec.optim.structures import Structure, is_l1
from lagspec.optim.sweeps import sweeps

# Numbers of features, and the share of non-zeros above which sweeps beat working sets there
CROSSOVER = ((500, 1000), (0.09, 0.15))


def solve(
    loss: LeastSquares,
    blocks: Sequence[Structure],
    *,
    start: Sequence[np.ndarray] | None = None,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise a least-squares loss over a sum of blocks, each with its alpha or radius set.

    `tick` is called after each piece of work.
    """
    block = blocks[0]
    if not is_l1(blocks) or block.alpha is None:
        return proximal_gradient(loss, blocks, start=start, tol=tol, max_iter=max_iter, callback=lambda _: tick())
    coef, n_sweeps = None if start is None else start[0], 0
    if not len(loss.gap_rows) and loss.cross.size > 5000 and _is_dense(loss, block, coef):
        solution = sweeps(loss, block, start=coef, tol=tol, max_iter=min(max_iter, 40), tick=tick)
        if solution.converged:
            return solution
        coef, n_sweeps = solution.coef, solution.n_iter
    solution = coordinate_descent(loss, block.alpha, block.weights, start=coef, tol=tol, max_iter=max_iter, tick=tick)
    return replace(solution, n_iter=n_sweeps + solution.n_iter)


def _is_dense(loss: LeastSquares, block: Structure, start: np.ndarray | None) -> bool:
    """Whether the start, or a rough solution for a few targets, has too many non-zeros for working sets to pay."""
    rows, dense = slice(None, None, len(loss.cross) // 4 + 1), np.interp(len(loss.gram), *CROSSOVER)
    if start is not None:
        return bool(np.mean(start[rows] != 0) > dense)
    few = replace(loss, cross=loss.cross[rows].copy(), energy=loss.energy[rows].copy())
    weights = None if block.weights is None else np.asarray(block.weights)[rows]
    pilot = coordinate_descent(few, block.alpha or 0.0, weights, tol=1e-2, max_iter=30)
    return bool(np.mean(pilot.coef != 0) > dense)
