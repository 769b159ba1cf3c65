"""From bases on a grid of frequencies to filters, and what filters do to series.

A filter c has shape (2·reach + 1, n_series, n_components) and holds lags −reach … reach. It reconstructs
xₜ = Σ cₕ ζₜ₋ₕ from the scores ζₜ = Σ cₕᴴ xₜ₊ₕ.
"""

import numpy as np
from scipy import fft
from scipy.linalg import schur

from lagspec.spectral.spectrum import adjoint


def align(bases: np.ndarray, n_frequencies: int, is_real: bool) -> np.ndarray:
    """Other bases of the same subspaces, which vary as little as they can from one frequency to the next.

    Each is turned towards its neighbour (Procrustes), and the turn that closes the circle is spread evenly.
    A real series has only the frequencies up to ½, and closes the circle with their conjugates.
    """
    bases = bases.astype(complex)
    if is_real:
        bases[0] = _real_basis(bases[0])
    turns, turn = _nearest_unitary(adjoint(bases[1:]) @ bases[:-1]), np.eye(bases.shape[2])
    for k in range(1, len(bases)):
        turn = turns[k - 1] @ turn
        bases[k] = bases[k] @ turn
    last = bases[-1]
    closing = _nearest_unitary(adjoint(last) @ (last.conj() if is_real else bases[0]))
    triangle, vectors = schur(closing, output="complex")
    shares = np.arange(len(bases)) / n_frequencies
    return bases @ (
        (vectors * np.exp(1j * np.outer(shares, np.angle(triangle.diagonal())))[:, None]) @ adjoint(vectors)
    )


def whole_circle(bases: np.ndarray, n_frequencies: int) -> np.ndarray:
    """Add the frequencies above ½, if they are absent, as U(1 − ω) = conj U(ω)."""
    return np.concatenate([bases, bases[n_frequencies - len(bases) : 0 : -1].conj()])


def cosine_interpolation(bases: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Equation (4.2) between bases on the whole circle. The cosine's argument is π(Nω − k), not as printed."""
    steps, part = np.divmod(np.asarray(frequencies) * len(bases), 1)
    below, weight = steps.astype(int) % len(bases), (1 + np.cos(np.pi * part))[:, None, None] / 2
    return weight * bases[below] + (1 - weight) * bases[(below + 1) % len(bases)]


def make_filter(bases: np.ndarray, interpolation: str) -> np.ndarray:
    """The Fourier coefficients of the interpolated bases, which cover the whole circle.

    "cosine" gives those of (4.2), exactly, cut at lags ±N as in (4.3). "fourier" is the trigonometric
    interpolant: half as long, and exact for a pure delay.
    """
    n = len(bases)
    lags = np.arange(-n, n + 1) if interpolation == "cosine" else np.arange(-(n // 2), n // 2 + 1)
    if interpolation == "cosine":  # the transform of a raised-cosine bump two steps wide
        gain = np.sinc(2 * lags / n) + (np.sinc(2 * lags / n - 1) + np.sinc(2 * lags / n + 1)) / 2
    else:
        gain = np.where(2 * np.abs(lags) == n, 0.5, 1)
    return fft.ifft(bases, axis=0)[lags % n] * gain[:, None, None]


def compress(taps: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The scores of centred rows x, which are taken to be zero beyond their ends."""
    n_taps, n_series, n_components = taps.shape
    weights = taps.conj().transpose(1, 0, 2).reshape(n_series, -1)
    scores = np.zeros((len(x) + n_taps - 1, n_components), np.result_type(taps, x))
    for first in range(0, len(x), step := 2**21 // weights.shape[1] + 1):
        terms = (weights.T @ x[first : first + step].T).reshape(n_taps, n_components, -1)
        for k, term in enumerate(terms[::-1]):
            scores[first + k : first + k + term.shape[1]] += term.T
    return scores[n_taps // 2 : n_taps // 2 + len(x)]


def reconstruct(taps: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Centred rows from their scores, which are taken to be zero beyond their ends."""
    n_taps, n_series, _ = taps.shape
    padded = np.pad(scores, ((n_taps // 2, n_taps // 2), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, n_taps, axis=0)
    weights = taps[::-1].transpose(2, 0, 1).reshape(-1, n_series)
    step = 2**21 // len(weights) + 1
    return np.concatenate(
        [windows[k : k + step].reshape(-1, len(weights)) @ weights for k in range(0, len(scores), step)]
    )


def frequency_response(taps: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """C(ω) = Σ cₕ exp(−2πiωh)."""
    lags = np.arange(len(taps)) - len(taps) // 2
    return np.tensordot(np.exp(-2j * np.pi * np.outer(frequencies, lags)), taps, 1)


def _nearest_unitary(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def _real_basis(basis: np.ndarray) -> np.ndarray:
    """A real basis of a subspace that is its own conjugate."""
    return np.linalg.svd(np.hstack([basis.real, basis.imag]), full_matrices=False)[0][:, : basis.shape[1]]
