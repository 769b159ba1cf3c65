"""The solver that suits a problem."""

from collections.abc import Callable, Sequence

import numpy as np

from lagspec.optim.alternating import alternate, is_nuclear_penalty
from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares
from lagspec.optim.proximal import SPECTRAL_STEPS, proximal_gradient
from lagspec.optim.stopping import Solution
from lagspec.optim.structures import GroupSparse, Structure, is_l1

# Features whose squared correlations average more than this leave an ℓ1 ball valleys so flat that the objective seems
# to settle before it has. The solver then aims at this share of the tolerance.
COLLINEAR = 0.25
COLLINEAR_CAUTION = 0.1
# Alternation needs all eigenvectors of the Gram matrix. Beyond this side they take over 0.3 GB, which no check of
# the memory allows for.
MOST_ALTERNATING_FEATURES = 3000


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

    The lasso and the group lasso of pairs of series are solved by coordinate descent. A penalised low-rank part,
    alone or beside one of those, is solved by alternation. Every other problem is left to proximal gradient.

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
    if goes_by_coordinates(structures):
        (lasso,) = structures
        size = _group_size(lasso, loss)
        coef = None if start is None else start[0]
        return coordinate_descent(
            loss, lasso.alpha or 0.0, lasso.weights, group_size=size, start=coef, tol=tol, max_iter=max_iter, tick=tick
        )
    if _goes_by_alternation(structures, loss):
        # Alternation first takes the Gram matrix apart, which costs more than all the steps of an easy problem.
        if not loss.has_blocks(len(loss.gram)):
            n_steps = min(max_iter, SPECTRAL_STEPS)
            trial = proximal_gradient(
                loss, structures, start=start, tol=tol, max_iter=n_steps, callback=lambda _: tick()
            )
            if trial.converged or n_steps == max_iter:
                return trial
            start = trial.parts
        size = min((_group_size(other, loss) for other in structures if not is_nuclear_penalty(other)), default=1)
        return alternate(loss, structures, group_size=size, start=start, tol=tol, max_iter=max_iter, tick=tick)
    if is_l1(structures) and _is_collinear(loss.gram):
        tol *= COLLINEAR_CAUTION
    return proximal_gradient(loss, structures, start=start, tol=tol, max_iter=max_iter, callback=lambda _: tick())


def goes_by_coordinates(structures: Sequence[Structure]) -> bool:
    """Whether these are a lasso, or a group lasso of pairs of series, which `solve` takes by coordinate descent."""
    if len(structures) != 1 or structures[0].radius is not None:
        return False
    (only,) = structures
    return is_l1(structures) or (type(only) is GroupSparse and only.groups is None)


def _group_size(structure: Structure, loss: LeastSquares) -> int:
    """1 for a lasso, and the number of lags for groups that are pairs of series."""
    n_targets, n_features = loss.cross.shape
    return 1 if is_l1([structure]) else n_features // n_targets


def _goes_by_alternation(structures: Sequence[Structure], loss: LeastSquares) -> bool:
    """Whether these are one nuclear penalty, alone or beside one that `goes_by_coordinates`."""
    others = [structure for structure in structures if not is_nuclear_penalty(structure)]
    if len(others) != len(structures) - 1 or len(loss.gram) > MOST_ALTERNATING_FEATURES:
        return False
    return not others or goes_by_coordinates(others)


def _is_collinear(gram: np.ndarray) -> bool:
    return bool(np.vdot(gram, gram) > COLLINEAR * np.trace(gram) ** 2)
