"""The solver that suits a problem."""

from collections.abc import Callable, Sequence

import numpy as np

from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.stopping import Solution
from lagspec.optim.structures import GroupSparse, Structure, is_l1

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

    The lasso and the group lasso of pairs of series are solved by coordinate descent, and every
    other problem by proximal gradient.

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
    first = structures[0]
    group_size = _group_size(structures, loss.cross.shape)
    if group_size and first.alpha is not None:
        coef = None if start is None else start[0]
        return coordinate_descent(
            loss, first.alpha, first.weights, group_size=group_size, start=coef, tol=tol, max_iter=max_iter, tick=tick
        )
    if is_l1(structures) and _is_collinear(loss.gram):
        tol *= COLLINEAR_CAUTION
    return proximal_gradient(loss, structures, start=start, tol=tol, max_iter=max_iter, callback=lambda _: tick())


def _group_size(structures: Sequence[Structure], shape: tuple[int, ...]) -> int | None:
    """1 for a lasso, the number of lags for groups that are pairs of series, and None for anything else."""
    if is_l1(structures):
        return 1
    first, *others = structures
    if others or type(first) is not GroupSparse or first.groups is not None:
        return None
    n_targets, n_features = shape
    return n_features // n_targets


def _is_collinear(gram: np.ndarray) -> bool:
    return bool(np.vdot(gram, gram) > COLLINEAR * np.trace(gram) ** 2)
