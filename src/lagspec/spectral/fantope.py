"""The convex relaxation (4.1) of sparse PCA, by ADMM: Algorithms 3 to 5 of Lu, Chen, Zhu, Han and Liu."""

from dataclasses import dataclass

import numpy as np

from lagspec.optim.structures import Sparse


@dataclass(frozen=True)
class Relaxation:
    """The last iterate, and the average of all iterates, which is what Algorithm 3 returns."""

    last: np.ndarray
    average: np.ndarray
    n_iter: int
    converged: bool


def project_fantope(matrix: np.ndarray, n_components: int) -> np.ndarray:
    """The nearest Hermitian matrix with eigenvalues in [0, 1] that sum to `n_components`."""
    values, vectors = np.linalg.eigh(matrix)
    # The sum of clip(λ − θ, 0, 1) is piecewise linear in θ, so interpolating between its knots is exact.
    knots = np.sort(np.append(values, values - 1))[::-1]
    shift = np.interp(n_components, np.clip(values - knots[:, None], 0, 1).sum(axis=1), knots)
    weights = np.clip(values - shift, 0, 1)
    used = vectors[:, weights > 0]
    return (used * weights[weights > 0]) @ used.conj().T


def fantope_admm(
    matrix: np.ndarray, n_components: int, rho: float, beta: float, *, tol: float = 1e-6, max_iter: int = 10_000
) -> Relaxation:
    """Maximise ⟨S, Π⟩ − rho·‖Π‖₁ over the Fantope, for a real or complex Hermitian S. `beta` is ADMM's penalty."""
    sparse, dual, total, entries = np.zeros_like(matrix), np.zeros_like(matrix), np.zeros_like(matrix), Sparse(rho)
    for n_iter in range(1, max_iter + 1):
        projection = project_fantope(sparse + (dual + matrix) / beta, n_components)
        previous, sparse = sparse, entries.step(projection - dual / beta, 1 / beta)[0]
        dual -= beta * (projection - sparse)
        total += projection
        if max(np.linalg.norm(projection - sparse), np.linalg.norm(sparse - previous)) <= tol * n_components**0.5:
            return Relaxation(projection, total / n_iter, n_iter, True)
    return Relaxation(projection, total / max_iter, max_iter, False)
