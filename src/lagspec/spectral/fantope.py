"""The convex relaxation (4.1) of sparse PCA, by ADMM: Algorithms 3 to 5 of Lu, Chen, Zhu, Han and Liu."""

from dataclasses import dataclass

import numpy as np

from lagspec.optim.eigen import Eigensystem
from lagspec.optim.structures import Sparse


@dataclass(frozen=True)
class Relaxation:
    """The last iterate, and the average of all iterates, which is what Algorithm 3 returns."""

    last: np.ndarray
    average: np.ndarray
    n_iter: int
    converged: bool


def project_fantope(matrix: np.ndarray, n_components: int) -> np.ndarray:
    """The nearest point of the Fantope: the Hermitian matrices with eigenvalues in [0, 1] of a given sum.

    Parameters
    ----------
    matrix : ndarray, shape (n_series, n_series)
        Hermitian.
    n_components : int
        The sum of the eigenvalues.

    Returns
    -------
    ndarray, shape (n_series, n_series)
    """
    system = Eigensystem(matrix)
    # The shift θ is at least the eigenvalue of rank n_components less 1, and no eigenvalue under θ has a weight.
    values = system.values
    values = values[values >= values[n_components - 1] - 1]
    # The sum of clip(λ − θ, 0, 1) is piecewise linear in θ, so interpolating between its knots is exact.
    knots = np.sort(np.append(values, values - 1))[::-1]
    sums = np.clip(values - knots[:, None], 0, 1).sum(axis=1)
    shift = np.interp(n_components, sums, knots)
    weights = np.clip(values - shift, 0, 1)
    weights = weights[weights > 0]
    used = system.vectors(len(weights))
    return (used * weights) @ used.conj().T


def fantope_admm(
    matrix: np.ndarray, n_components: int, rho: float, beta: float, *, tol: float = 1e-6, max_iter: int = 10_000
) -> Relaxation:
    """Maximise ⟨S, Π⟩ − rho·‖Π‖₁ over the Fantope.

    Parameters
    ----------
    matrix : ndarray, shape (n_series, n_series)
        S, real or complex, and Hermitian.
    n_components : int
        The trace of Π.
    rho : float
        The weight of the ℓ1 norm.
    beta : float
        ADMM's penalty.
    tol : float
        The size of both residuals at which to stop, relative to that of a projection.
    max_iter : int

    Returns
    -------
    Relaxation
    """
    structure = Sparse(rho)
    sparse = np.zeros_like(matrix)
    dual = np.zeros_like(matrix)
    total = np.zeros_like(matrix)
    for n_iter in range(1, max_iter + 1):
        previous = sparse
        projection = project_fantope(sparse + (dual + matrix) / beta, n_components)
        sparse = structure.step(projection - dual / beta, 1 / beta)[0]
        dual -= beta * (projection - sparse)
        total += projection
        residual = max(np.linalg.norm(projection - sparse), np.linalg.norm(sparse - previous))
        if residual <= tol * n_components**0.5:
            return Relaxation(projection, total / n_iter, n_iter, converged=True)
    return Relaxation(projection, total / max_iter, max_iter, converged=False)
