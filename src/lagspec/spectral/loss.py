"""How far a fit is from the best compression of a known spectrum."""

import numpy as np

from lagspec.spectral.spectrum import adjoint


def information_loss(response: np.ndarray, transfer: np.ndarray, noise_variance: float, shares: np.ndarray) -> float:
    """The mean squared error ∫ tr (I − CCᴴ) S (I − CCᴴ): equation (B.1) of Lu, Chen, Zhu, Han and Liu.

    Parameters
    ----------
    response : ndarray, shape (n_frequencies, n_series, n_components)
        C, the frequency response of a two-sided filter.
    transfer : ndarray, shape (n_frequencies, n_series, n_factors)
    noise_variance : float
        The true spectrum is S = HHᴴ + noise_variance·I, where H is `transfer`.
    shares : ndarray, shape (n_frequencies,)
        Each frequency's share of the circle.

    Returns
    -------
    float
    """
    overlap = adjoint(response) @ response
    of_factors = adjoint(response) @ transfer
    passed = of_factors @ adjoint(of_factors) + noise_variance * overlap
    total_power = _trace(adjoint(transfer) @ transfer) + noise_variance * transfer.shape[1]
    return float(shares @ (total_power - 2 * _trace(passed) + _trace(overlap @ passed)))


def optimal_loss(spectra: np.ndarray, n_components: int, shares: np.ndarray) -> float:
    """The least information loss (Brillinger 1969): the integral of all but the leading eigenvalues.

    Parameters
    ----------
    spectra : ndarray, shape (n_frequencies, n_series, n_series)
        S, the true spectrum.
    n_components : int
    shares : ndarray, shape (n_frequencies,)
        Each frequency's share of the circle.

    Returns
    -------
    float
    """
    trailing = np.linalg.eigvalsh(spectra)[:, :-n_components]
    return float(shares @ trailing.sum(axis=1))


def subspace_distance(bases: np.ndarray, others: np.ndarray) -> np.ndarray:
    """‖UUᴴ − VVᴴ‖ in the Frobenius norm.

    Parameters
    ----------
    bases, others : ndarray, shape (n_frequencies, n_series, n_components)
        U and V.

    Returns
    -------
    ndarray, shape (n_frequencies,)
    """
    squared = _overlap(bases, bases) + _overlap(others, others) - 2 * _overlap(bases, others)
    return np.sqrt(np.maximum(squared, 0))


def _overlap(bases: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.square(np.abs(adjoint(bases) @ others)).sum(axis=(-2, -1))


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.trace(matrices, axis1=-2, axis2=-1).real
