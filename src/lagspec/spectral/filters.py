"""Filters between series and scores, and how bases on a grid of frequencies become one."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.linalg import schur

from lagspec.spectral.spectrum import adjoint, phasors
from lagspec.spectral.stretches import spaced

BLOCK_CELLS = 2**19  # in a temporary array, so that memory does not grow with the product of rows and lags


@dataclass(frozen=True)
class Filter:
    """Matrices cₕ at consecutive lags h: equation (2.2) of Lu, Chen, Zhu, Han and Liu.

    Attributes
    ----------
    taps : ndarray, shape (n_lags, n_series, n_components)
    lags : ndarray, shape (n_lags,)
        Consecutive and rising. They include 0, and need not be centred on it.
    """

    taps: np.ndarray
    lags: np.ndarray

    @classmethod
    def centred(cls, taps: np.ndarray) -> "Filter":
        """The filter whose middle tap is at lag 0."""
        return cls(taps, np.arange(len(taps)) - len(taps) // 2)

    @property
    def reach(self) -> int:
        """The farthest lag."""
        return int(np.abs(self.lags).max())

    def compress(self, x: np.ndarray, starts: np.ndarray | None = None) -> np.ndarray:
        """The scores ζₜ = Σ cₕᴴ xₜ₊ₕ.

        Parameters
        ----------
        x : ndarray, shape (n_times, n_series)
            Centred rows, which are taken to be zero beyond the ends of their stretch.
        starts : ndarray, optional
            The first row of each unbroken stretch.

        Returns
        -------
        ndarray, shape (n_times, n_components)
        """
        rows, positions = spaced(x, starts, self.reach)
        return _convolve(rows, self.taps[::-1].conj(), -self.lags[-1])[positions]

    def reconstruct(self, scores: np.ndarray, starts: np.ndarray | None = None) -> np.ndarray:
        """The centred rows xₜ = Σ cₕ ζₜ₋ₕ.

        Parameters
        ----------
        scores : ndarray, shape (n_times, n_components)
            They are taken to be zero beyond the ends of their stretch.
        starts : ndarray, optional
            The first row of each unbroken stretch.

        Returns
        -------
        ndarray, shape (n_times, n_series)
        """
        rows, positions = spaced(scores, starts, self.reach)
        return _convolve(rows, self.taps.transpose(0, 2, 1), self.lags[0])[positions]

    def frequency_response(self, frequencies: np.ndarray) -> np.ndarray:
        """C(ω) = Σ cₕ exp(−2πiωh) at frequencies in cycles per row, shape (n_frequencies, n_series, n_components)."""
        return np.tensordot(phasors(frequencies, self.lags), self.taps, 1)


def _convolve(rows: np.ndarray, weights: np.ndarray, first_lag: int) -> np.ndarray:
    """yₜ = Σₖ rowsₜ₋ₕ @ weightsₖ with h = first_lag + k, in blocks of rows."""
    n_lags, n_inputs, n_outputs = weights.shape
    convolve_block = _multiply_then_shift if n_inputs > n_outputs else _shift_then_multiply
    result = np.empty((len(rows), n_outputs), np.result_type(rows, weights))
    step = max(BLOCK_CELLS // max(n_inputs, n_outputs, n_lags * min(n_inputs, n_outputs)), 8 * n_lags)
    for first in range(0, len(rows), step):
        last = min(first + step, len(rows))
        earliest = first - first_lag - n_lags + 1
        latest = last - first_lag
        block = rows[max(earliest, 0) : latest]
        if earliest < 0 or latest > len(rows):
            padded = np.zeros((latest - earliest, n_inputs), rows.dtype)
            padded[max(-earliest, 0) :][: len(block)] = block
            block = padded
        result[first:last] = convolve_block(block, weights)
    return result


def _multiply_then_shift(block: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rows of the convolution to which every weight contributes. This way suits few outputs."""
    n_lags, n_inputs, n_outputs = weights.shape
    n_rows = len(block) - n_lags + 1
    terms = (weights[::-1].transpose(0, 2, 1).reshape(-1, n_inputs) @ block.T).reshape(n_lags, n_outputs, -1)
    total = terms[0, :, :n_rows].copy()
    for shift in range(1, n_lags):
        total += terms[shift, :, shift : shift + n_rows]
    return total.T


def _shift_then_multiply(block: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The same, in a way that suits few inputs."""
    n_lags, n_inputs, n_outputs = weights.shape
    windows = sliding_window_view(block.ravel(), n_lags * n_inputs)[::n_inputs]
    return np.ascontiguousarray(windows) @ weights[::-1].reshape(-1, n_outputs)


def align(bases: np.ndarray, n_frequencies: int, is_real: bool) -> np.ndarray:
    """Other bases of the same subspaces, which vary as little as they can from one frequency to the next.

    Each is turned towards its neighbour (Procrustes), and the turn that closes the circle is spread evenly.

    Parameters
    ----------
    bases : ndarray, shape (n_solved, n_series, n_components)
        At the frequencies of `frequency_grid(n_frequencies, is_real)`.
    n_frequencies : int
    is_real : bool
        A real series has only the frequencies up to ½, and closes the circle with their conjugates.

    Returns
    -------
    ndarray, shaped as `bases`
    """
    bases = bases.astype(complex)
    if is_real:
        bases[0] = _real_basis(bases[0])
    steps = _nearest_unitary(adjoint(bases[1:]) @ bases[:-1])
    turn = np.eye(bases.shape[2])
    for k, step in enumerate(steps, start=1):
        turn = step @ turn
        bases[k] = bases[k] @ turn

    last = bases[-1]
    following = last.conj() if is_real else bases[0]
    triangle, vectors = schur(_nearest_unitary(adjoint(last) @ following), output="complex")
    angles = np.outer(np.arange(len(bases)) / n_frequencies, np.angle(triangle.diagonal()))
    closing_turns = (vectors * np.exp(1j * angles)[:, None]) @ adjoint(vectors)
    return bases @ closing_turns


def whole_circle(bases: np.ndarray, n_frequencies: int) -> np.ndarray:
    """Bases at all `n_frequencies` frequencies. Those above ½, if absent, are added as U(1 − ω) = conj U(ω)."""
    mirrored = bases[n_frequencies - len(bases) : 0 : -1].conj()
    return np.concatenate([bases, mirrored])


def cosine_interpolation(bases: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Equation (4.2) of Lu, Chen, Zhu, Han and Liu. The cosine's argument is π(Nω − k), not as printed.

    Parameters
    ----------
    bases : ndarray, shape (n_frequencies, n_series, n_components)
        On the whole circle.
    frequencies : ndarray, shape (n_points,)

    Returns
    -------
    ndarray, shape (n_points, n_series, n_components)
    """
    steps, fraction = np.divmod(np.asarray(frequencies) * len(bases), 1)
    below = steps.astype(int) % len(bases)
    above = (below + 1) % len(bases)
    weight = (1 + np.cos(np.pi * fraction))[:, None, None] / 2
    return weight * bases[below] + (1 - weight) * bases[above]


def make_filter(bases: np.ndarray, interpolation: str) -> np.ndarray:
    """The Fourier coefficients of the interpolated bases.

    Parameters
    ----------
    bases : ndarray, shape (n_frequencies, n_series, n_components)
        On the whole circle.
    interpolation : {"fourier", "cosine"}
        "cosine" gives the coefficients of (4.2), exactly, cut at lags ±N as in (4.3). "fourier" is the
        trigonometric interpolant: half as long, and exact for a pure delay.

    Returns
    -------
    ndarray, shape (n_lags, n_series, n_components)
        The taps of `Filter.centred`.
    """
    n_frequencies = len(bases)
    if interpolation == "cosine":
        lags = np.arange(-n_frequencies, n_frequencies + 1)
        scaled = 2 * lags / n_frequencies
        gain = np.sinc(scaled) + (np.sinc(scaled - 1) + np.sinc(scaled + 1)) / 2  # a raised cosine, two steps wide
    else:
        lags = np.arange(-(n_frequencies // 2), n_frequencies // 2 + 1)
        gain = np.where(2 * np.abs(lags) == n_frequencies, 0.5, 1)  # the two ends share one coefficient
    return fft.ifft(bases, axis=0)[lags % n_frequencies] * gain[:, None, None]


def _nearest_unitary(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def _real_basis(basis: np.ndarray) -> np.ndarray:
    """A real basis of a subspace that is its own conjugate."""
    left, _, _ = np.linalg.svd(np.hstack([basis.real, basis.imag]), full_matrices=False)
    return left[:, : basis.shape[1]]
