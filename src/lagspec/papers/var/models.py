"""The transition matrices of the simulations, and series drawn from them."""

import numpy as np

from lagspec.var.dynamics import run

# The slides give no scale. This one number was fitted so that PGD's rows match their first table.
OPERATOR_NORM = 0.92


def sparse_matrix(d: int, density: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian entries at uniformly chosen places, scaled to the operator norm."""
    matrix, size = np.zeros(d * d), max(round(density * d * d), 1)
    matrix[rng.choice(d * d, size, replace=False)] = rng.standard_normal(size)
    return matrix.reshape(d, d) * (OPERATOR_NORM / np.linalg.norm(matrix.reshape(d, d), 2))


def sparse_and_low_rank(d: int, density: float, rank: int, rng: np.random.Generator) -> list[np.ndarray]:
    """S, and an L with a quarter of its Frobenius norm, their sum scaled to the operator norm."""
    sparse, low_rank = sparse_matrix(d, density, rng), rng.standard_normal((d, rank)) @ rng.standard_normal((rank, d))
    low_rank *= 0.25 * np.linalg.norm(sparse) / np.linalg.norm(low_rank)
    scale = OPERATOR_NORM / np.linalg.norm(sparse + low_rank, 2)
    return [scale * sparse, scale * low_rank]


def orthonormal_low_rank(d: int, rank: int, size: float, rng: np.random.Generator) -> np.ndarray:
    """size·UVᵀ: every singular value is the same whatever d, as error curves need in order to collapse."""
    left, right = np.linalg.qr(rng.standard_normal((2, d, rank)))[0]
    return size * left @ right.T


def signed_permutation(d: int, size: float, rng: np.random.Generator) -> np.ndarray:
    """One entry of ±size in each row and column."""
    return size * np.eye(d)[rng.permutation(d)] * rng.choice([-1, 1], d)


def sample_var(coefs: np.ndarray, n_times: int, rng: np.random.Generator, noise: str = "gaussian") -> np.ndarray:
    """Rows of a VAR with `sample_noise`, after 100 rows of warm-up. `coefs` is one matrix, or one for each lag."""
    coefs = coefs.reshape(-1, *coefs.shape[-2:])
    return run(coefs, np.zeros(coefs.shape[:2]), sample_noise(noise, (n_times + 100, coefs.shape[1]), rng))[100:]


def sample_noise(kind: str, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance: "gaussian", "correlated" at 0.5, or "garch" with one volatility for all series."""
    shocks = rng.standard_normal(shape)
    if kind == "correlated":
        return (shocks + rng.standard_normal((shape[0], 1))) / 2**0.5
    variance = 1.0
    for row in shocks if kind == "garch" else []:
        row *= variance**0.5
        variance = 0.05 + 0.15 * row[0] ** 2 + 0.8 * variance
    return shocks


def spectral_peak(transition: np.ndarray) -> float:
    """κ_max: 2π times the largest eigenvalue of the spectral density, over 17 frequencies."""
    polynomials = np.eye(len(transition)) - np.exp(-1j * np.linspace(0, np.pi, 17))[:, None, None] * transition
    return float(np.linalg.svd(polynomials, compute_uv=False)[:, -1].min() ** -2)


def relative_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))
