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
    size = _group_size_beside_low_rank(structures, loss.cross.shape)
    if size:
        # Alternation first takes the Gram matrix apart, which costs more than all the steps of an easy problem.
        if not loss.has_blocks(len(loss.gram)):
            n_steps = min(max_iter, SPECTRAL_STEPS)
            trial = proximal_gradient(
                loss, structures, start=start, tol=tol, max_iter=n_steps, callback=lambda _: tick()
            )
            if trial.converged or n_steps == max_iter:
                return trial
            start = trial.parts
        return alternate(loss, structures, group_size=size, start=start, tol=tol, max_iter=max_iter, tick=tick)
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


def goes_by_coordinates(structures: Sequence[Structure]) -> bool:
    """Whether `solve` takes these structures by coordinate descent, once their penalty is set."""
    return bool(structures) and structures[0].radius is None and _group_size(structures, (1, 1)) is not None


def _group_size(structures: Sequence[Structure], shape: tuple[int, ...]) -> int | None:
    """1 for a lasso, the number of lags for groups that are pairs of series, and None for anything else."""
    if is_l1(structures):
        return 1
    first, *others = structures
    if others or type(first) is not GroupSparse or first.groups is not None:
        return None
    n_targets, n_features = shape
    return n_features // n_targets


def _group_size_beside_low_rank(structures: Sequence[Structure], shape: tuple[int, ...]) -> int | None:
    """`_group_size` of the penalty beside a nuclear one, 1 if that is alone, and None unless `alternate` applies."""
    others = [structure for structure in structures if not is_nuclear_penalty(structure)]
    if len(others) != len(structures) - 1 or shape[1] > MOST_ALTERNATING_FEATURES:
        return None
    if not others:
        return 1
    if others[0].alpha is None:
        return None
    return _group_size(others, shape)


def _is_collinear(gram: np.ndarray) -> bool:
    return bool(np.vdot(gram, gram) > COLLINEAR * np.trace(gram) ** 2)
