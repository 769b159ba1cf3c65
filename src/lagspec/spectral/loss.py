"""How far a fit is from the best compression of a known spectrum."""

import numpy as np

from lagspec.spectral.spectrum import adjoint


def information_loss(response: np.ndarray, spectra: np.ndarray, shares: np.ndarray) -> float:
    """Equation (B.1), ∫ tr (I − CCᴴ) S (I − CCᴴ), from C and S on a grid with these shares of the circle."""
    passed, overlap = adjoint(response) @ spectra @ response, adjoint(response) @ response
    return float(shares @ (_trace(spectra) - 2 * _trace(passed) + _trace(overlap @ passed)))


def optimal_loss(spectra: np.ndarray, n_components: int, shares: np.ndarray) -> float:
    """Brillinger's optimum: the integral of all but the leading eigenvalues."""
    return float(shares @ np.linalg.eigvalsh(spectra)[:, :-n_components].sum(axis=1))


def subspace_distance(bases: np.ndarray, others: np.ndarray) -> np.ndarray:
    """‖UUᴴ − VVᴴ‖ in the Frobenius norm, at each frequency."""

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.square(np.abs(adjoint(a) @ b)).sum(axis=(-2, -1))

    return np.sqrt(np.maximum(inner(bases, bases) + inner(others, others) - 2 * inner(bases, others), 0))


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.trace(matrices, axis1=-2, axis2=-1).real
