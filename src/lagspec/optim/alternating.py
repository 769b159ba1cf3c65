"""A penalised low-rank part, alone or beside a lasso, by exact steps on each in turn.

Proximal gradient crawls when the predictors are correlated, as the lags of real series are. These steps do not.
The low-rank part is held as an orthonormal basis times some rows. For a given basis, each row is a group lasso of one
group, which the Gram matrix's eigenvectors solve. For given rows, the best basis is a Procrustes problem
(Chen and Huang 2012). The momentum is that of Chambolle and Pock (2015) for two blocks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lagspec.optim.coordinate import coordinate_descent, group_norms
from lagspec.optim.eigen import Eigensystem, eigenpairs
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Progress, Solution, duality_gap
from lagspec.optim.structures import LowRank, Structure

# The lasso is solved to this share of the tolerance. Were it rougher, the turns would stall before they had converged.
LASSO_SHARE = 0.25
# The rank can rise only in a turn that looks at all directions. Each time, the run grows by this factor until the next.
SEARCH_SPACING = 4


@dataclass(frozen=True)
class _Factored:
    """The low-rank part `basis @ rows`, with orthonormal columns and orthogonal rows, the longest first."""

    basis: np.ndarray
    rows: np.ndarray
    penalty: float

    @property
    def matrix(self) -> np.ndarray:
        return np.dot(self.basis, self.rows)  # `@` leaves a rank of one to a slow loop


def is_nuclear_penalty(structure: Structure) -> bool:
    """Whether the structure is a `LowRank` whose alpha penalises every singular value."""
    if type(structure) is not LowRank or structure.alpha is None:
        return False
    return bool(_thresholds(structure, 1).min() > 0)


def alternate(
    loss: LeastSquares,
    structures: Sequence[Structure],
    *,
    group_size: int = 1,
    start: Sequence[np.ndarray] | None = None,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise a least-squares loss plus a nuclear norm of one part and, if there is another, its (group) lasso.

    Parameters
    ----------
    loss : LeastSquares
    structures : sequence of Structure
        One that `is_nuclear_penalty`, and at most one other, whose alpha and weights go to `coordinate_descent`.
    group_size : int
        As in `coordinate_descent`.
    start : sequence of ndarray of shape (n_targets, n_features), optional
        One part for each structure; zeros by default.
    tol : float
        The excess over the least objective that is allowed, relative to it.
    max_iter : int
        The most turns, and the most rounds of the lasso in each.
    tick : callable
        It is called after each piece of work.

    Returns
    -------
    Solution
    """
    lassos = list(structures)
    position = [is_nuclear_penalty(structure) for structure in structures].index(True)
    nuclear = lassos.pop(position)
    parts = [np.zeros_like(loss.cross) for _ in structures]
    if start is not None:
        parts = [part.astype(loss.cross.dtype, copy=False) for part in start]
    low_rank = parts.pop(position)

    steps = _LowRankSteps(loss, nuclear)
    product = loss.hessian(low_rank)
    unexplained = loss.cross - sum(map(loss.hessian, parts))  # the cross moments that the lasso's part leaves
    previous_unexplained = unexplained
    progress = Progress(structures, loss.at_zero, tol)
    next_search = 1
    is_solved = False
    for n_iter in range(1, max_iter + 1):
        slope = unexplained - product
        if progress.momentum:
            slope += progress.momentum * (unexplained - previous_unexplained)
        if n_iter >= next_search:
            factored = steps.search(low_rank, slope)
            next_search = SEARCH_SPACING * n_iter
        else:
            factored = steps.turn(factored, slope)
        low_rank = factored.matrix
        product = steps.hessian(factored)

        rest = _loss_beside(loss, low_rank, product)
        solution = Solution([], rest.at_zero, 0, True)
        for lasso in lassos:
            solution = coordinate_descent(
                rest,
                lasso.alpha or 0.0,
                lasso.weights,
                group_size=group_size,
                start=parts[0],
                tol=LASSO_SHARE * tol,
                max_iter=max_iter,
                tick=tick,
            )
            parts = solution.parts
            previous_unexplained = unexplained
            unexplained = loss.cross - loss.hessian(solution.coef)
        objective = solution.objective + factored.penalty
        progress.add(objective)
        tick()

        if progress.has_settled():
            gap = duality_gap([nuclear], low_rank, product - unexplained, solution.objective, factored.penalty)
            is_solved = progress.is_borne_out(gap)
            next_search = n_iter + 1
        if is_solved or not np.isfinite(objective):
            break
    parts.insert(position, low_rank)
    return Solution(parts, objective, n_iter, is_solved and solution.converged)


def _thresholds(structure: Structure, n_values: int) -> np.ndarray:
    """Alpha times each singular value's weight. An infinite weight holds its value at zero, whatever alpha is."""
    weights = np.ones(n_values) if structure.weights is None else np.array(structure.weights, float)
    return np.multiply(weights, structure.alpha or 0.0, out=weights, where=np.isfinite(weights))


def _loss_beside(loss: LeastSquares, part: np.ndarray, product: np.ndarray) -> LeastSquares:
    """The loss of what is added to `part`, whose product with the Hessian is given."""
    cross = loss.cross - product
    return replace(loss, cross=cross, energy=loss.energy - np.vecdot(part, loss.cross + cross))


class _LowRankSteps:
    """Steps on the low-rank part alone. Each takes the slope there, which is minus the loss's gradient.

    They use the curvature of all rows, so a target's unobserved rows can only shorten them.
    """

    def __init__(self, loss: LeastSquares, structure: Structure) -> None:
        self.loss = loss
        values, vectors = loss.blocks(len(loss.gram))
        self.curvatures = values[0]
        self.axes = vectors[0].astype(loss.gram.dtype, copy=False)
        self.thresholds = _thresholds(structure, min(loss.cross.shape))

    def search(self, part: np.ndarray, slope: np.ndarray) -> _Factored:
        """Refit on the basis that a proximal gradient step gives, which may be of any rank."""
        moved = float(self.curvatures[-1]) * part + slope
        system = Eigensystem(moved @ moved.T)
        sizes = np.sqrt(system.values[: len(self.thresholds)].clip(0))
        basis = system.vectors(int(np.count_nonzero(sizes > self.thresholds)))
        return self._refit(basis, basis.T @ slope + (basis.T @ part) @ self.loss.gram)

    def turn(self, old: _Factored, slope: np.ndarray) -> _Factored:
        """Refit on the basis that best suits the old rows."""
        curved = old.rows @ self.loss.gram
        left, _, right = np.linalg.svd(slope @ old.rows.T + old.basis @ (curved @ old.rows.T), full_matrices=False)
        basis = left @ right
        return self._refit(basis, basis.T @ slope + (basis.T @ old.basis) @ curved)

    def hessian(self, factored: _Factored) -> np.ndarray:
        if len(self.loss.gap_rows):
            return self.loss.hessian(factored.matrix)
        return replace(factored, rows=factored.rows @ self.loss.gram).matrix

    def _refit(self, basis: np.ndarray, pulls: np.ndarray) -> _Factored:
        """The best rows for a basis, given the slope that each would have at zero."""
        thresholds = self.thresholds[: len(pulls)]
        pulls = (pulls @ self.axes).astype(float)
        norms = group_norms(pulls, self.curvatures, thresholds)
        kept = np.flatnonzero(norms)
        rows = pulls[kept] / (self.curvatures + (thresholds[kept] / norms[kept])[:, None])
        # The rows' norms add up to more than the nuclear norm until they are orthogonal.
        _, rotation = eigenpairs(rows @ rows.T)
        rows = rotation.T @ rows
        penalty = float(self.thresholds[: len(rows)] @ np.linalg.norm(rows, axis=1))
        dtype = self.axes.dtype
        return _Factored(basis[:, kept] @ rotation.astype(dtype), rows.astype(dtype) @ self.axes.T, penalty)
