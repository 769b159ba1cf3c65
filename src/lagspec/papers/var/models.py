"""The transition matrices of the simulations, and series drawn from them."""

import numpy as np

from lagspec.var.process import VARProcess

# The slides give no scale. These two numbers were fitted so that the rows of PGD and AltPGD match their tables.
OPERATOR_NORM = 0.92
LOW_RANK_SHARE = 0.25  # the low-rank part's Frobenius norm over the sparse part's

WARM_UP = 100  # rows dropped from the start of a series, in which it forgets that it began at zero
N_PEAK_FREQUENCIES = 17  # the spectra of these models are smooth, so a coarse grid finds their peak


def sparse_matrix(n_series: int, density: float, rng: np.random.Generator) -> np.ndarray:
    """Draw Gaussian entries at uniformly chosen places, scaled to `OPERATOR_NORM`.

    Parameters
    ----------
    n_series : int
    density : float
        The share of entries that are not zero.
    rng : Generator

    Returns
    -------
    ndarray, shape (n_series, n_series)
    """
    n_nonzero = max(round(density * n_series * n_series), 1)
    values = rng.standard_normal(n_nonzero)
    places = rng.choice(n_series**2, n_nonzero, replace=False)
    matrix = np.zeros((n_series, n_series))
    matrix.flat[places] = values
    return matrix * (OPERATOR_NORM / np.linalg.norm(matrix, 2))


def sparse_and_low_rank(n_series: int, density: float, rank: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw a sparse part and a product of Gaussian factors, with their sum scaled to `OPERATOR_NORM`.

    Parameters
    ----------
    n_series : int
    density : float
        The share of the sparse part's entries that are not zero.
    rank : int
        The rank of the other part.
    rng : Generator

    Returns
    -------
    list of ndarray, each of shape (n_series, n_series)
        The sparse part and the low-rank part.
    """
    sparse = sparse_matrix(n_series, density, rng)
    low_rank = rng.standard_normal((n_series, rank)) @ rng.standard_normal((rank, n_series))
    low_rank *= LOW_RANK_SHARE * np.linalg.norm(sparse) / np.linalg.norm(low_rank)
    scale = OPERATOR_NORM / np.linalg.norm(sparse + low_rank, 2)
    return [scale * sparse, scale * low_rank]


def orthonormal_low_rank(n_series: int, rank: int, size: float, rng: np.random.Generator) -> np.ndarray:
    """Draw size·UVᵀ. Its singular values do not change with `n_series`, which error curves need in order to align.

    Parameters
    ----------
    n_series, rank : int
    size : float
        Every non-zero singular value.
    rng : Generator

    Returns
    -------
    ndarray, shape (n_series, n_series)
    """
    left, right = np.linalg.qr(rng.standard_normal((2, n_series, rank)))[0]
    return size * left @ right.T


def signed_permutation(n_series: int, size: float, rng: np.random.Generator) -> np.ndarray:
    """Draw a matrix of shape (n_series, n_series) with one entry of ±size in each row and column."""
    return size * np.eye(n_series)[rng.permutation(n_series)] * rng.choice([-1, 1], n_series)


def sample_var(coefs: np.ndarray, n_times: int, rng: np.random.Generator, noise: str = "gaussian") -> np.ndarray:
    """Draw series from a VAR.

    Parameters
    ----------
    coefs : ndarray, shape (n_series, n_series) or (n_lags, n_series, n_series)
    n_times : int
    rng : Generator
    noise : str
        A kind of `sample_noise`.

    Returns
    -------
    ndarray, shape (n_times, n_series)
    """
    n_series = coefs.shape[-1]
    process = VARProcess(coefs.reshape(-1, n_series, n_series))
    shocks = sample_noise(noise, (WARM_UP + n_times, n_series), rng)
    return process.run(shocks)[WARM_UP:]


def sample_noise(kind: str, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw noise of unit variance.

    Parameters
    ----------
    kind : {"gaussian", "correlated", "garch"}
        Independent; correlated at 0.5 between all series; or with one GARCH(1, 1) volatility for all series.
    shape : (n_times, n_series)
    rng : Generator

    Returns
    -------
    ndarray of that shape
    """
    shocks = rng.standard_normal(shape)
    if kind == "correlated":
        common = rng.standard_normal((shape[0], 1))
        return (shocks + common) / 2**0.5
    if kind == "garch":
        variance = 1.0
        for row in shocks:
            row *= variance**0.5
            variance = 0.05 + 0.15 * row[0] ** 2 + 0.8 * variance
    return shocks


def spectral_peak(transition: np.ndarray) -> float:
    """The slides' κ_max of a VAR(1) with unit noise: 2π times the largest eigenvalue of its spectral density."""
    turns = np.exp(-1j * np.linspace(0, np.pi, N_PEAK_FREQUENCIES))
    polynomials = np.eye(len(transition)) - turns[:, None, None] * transition
    least_singular_value = np.linalg.svd(polynomials, compute_uv=False).min()
    return float(least_singular_value**-2)


def relative_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    """The slides' estimation error EE: the Frobenius norm of the error over that of the truth."""
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))
