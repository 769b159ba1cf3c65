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

# At these numbers of features, sweeps were timed to beat working sets above these shares of non-zeros.
CROSSOVER_FEATURES = (500, 1000)
CROSSOVER_SHARES = (0.09, 0.15)
# With no more coefficients than this, choosing a solver costs more than the better one saves.
SMALL_PROBLEM = 5000
# A problem that takes more sweeps is ill-conditioned, and the working sets' Newton steps finish it sooner.
MOST_SWEEPS = 40
# A rough fit of a few targets is enough to tell the share of non-zeros.
PILOT_TARGETS = 4
PILOT_TOLERANCE = 1e-2
PILOT_EPOCHS = 30
# Features whose squared correlations average more than this leave an ℓ1 ball valleys so flat that the objective seems
# to settle before it has. The solver then aims at this share of the tolerance.
COLLINEAR = 0.25
COLLINEAR_CAUTION = 0.1


def solve(
    loss: LeastSquares,
    structures: Sequence[Structure],
    *,
    start: Sequence[np.ndarray] | None = None,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise a least-squares loss over a sum of structured parts.

    The lasso is solved by coordinate descent, and every other problem by proximal gradient.

    Parameters
    ----------
    loss : LeastSquares
    structures : sequence of Structure
        Each with its alpha or radius set.
    start : sequence of ndarray of shape (n_targets, n_features), optional
        One part for each structure; zeros by default.
    tol : float
        The excess over the least objective that is allowed, relative to it.
    max_iter : int
    tick : callable
        It is called after each piece of work.

    Returns
    -------
    Solution
    """
    lasso = structures[0]
    if not is_l1(structures) or lasso.alpha is None:
        if is_l1(structures) and _is_collinear(loss.gram):
            tol *= COLLINEAR_CAUTION
        return proximal_gradient(loss, structures, start=start, tol=tol, max_iter=max_iter, callback=lambda _: tick())

    coef = None if start is None else start[0]
    n_sweeps = 0
    if _suits_sweeps(loss, lasso, coef):
        solution = sweeps(loss, lasso, start=coef, tol=tol, max_iter=min(max_iter, MOST_SWEEPS), tick=tick)
        if solution.converged:
            return solution
        coef = solution.coef
        n_sweeps = solution.n_iter
    solution = coordinate_descent(loss, lasso.alpha, lasso.weights, start=coef, tol=tol, max_iter=max_iter, tick=tick)
    return replace(solution, n_iter=n_sweeps + solution.n_iter)


def _is_collinear(gram: np.ndarray) -> bool:
    return bool(np.vdot(gram, gram) > COLLINEAR * np.trace(gram) ** 2)


def _suits_sweeps(loss: LeastSquares, lasso: Structure, start: np.ndarray | None) -> bool:
    """Whether the start, or a rough solution for a few targets, has too many non-zeros for working sets to pay."""
    if len(loss.gap_rows) or loss.cross.size <= SMALL_PROBLEM:
        return False
    rows = slice(None, None, len(loss.cross) // PILOT_TARGETS + 1)
    if start is None:
        few = replace(loss, cross=loss.cross[rows].copy(), energy=loss.energy[rows].copy())
        weights = None if lasso.weights is None else np.asarray(lasso.weights)[rows]
        sample = coordinate_descent(few, lasso.alpha or 0.0, weights, tol=PILOT_TOLERANCE, max_iter=PILOT_EPOCHS).coef
    else:
        sample = start[rows]
    crossover = np.interp(len(loss.gram), CROSSOVER_FEATURES, CROSSOVER_SHARES)
    return bool(np.mean(sample != 0) > crossover)
