"""Lag covariances and the spectral density, equations (3.1) and (3.2) of Lu, Chen, Zhu, Han and Liu.

Rₕ = E[xₜ₊ₕ xₜᴴ] and S(ω) = Σ w(h) Rₕ exp(−2πiωh), with ω in cycles per row.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

SMALL = 128  # series
WINDOWS: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
    "parzen": lambda u: np.where(u <= 0.5, 1 - 6 * u**2 * (1 - u), 2 * (1 - u) ** 3),
    "bartlett": lambda u: 1 - u,
    "hann": lambda u: np.cos(np.pi * u / 2) ** 2,
    None: np.ones_like,
}


def lag_window(name: str | None, cutoff: int) -> np.ndarray:
    """Weights of lags 0 … cutoff. Parzen's and Bartlett's keep the spectrum positive semidefinite."""
    return WINDOWS[name](np.arange(cutoff + 1) / (cutoff + 1))


def lag_covariances(x: np.ndarray, cutoff: int, pairs: str = "all") -> np.ndarray:
    """R₀ … R_cutoff of centred rows x, shape (cutoff + 1, n_series, n_series).

    "all" pairs of rows are summed and divided by the number of rows; "disjoint" pairs are averaged, as in (3.1).
    """
    covariances, conjugate = np.zeros((cutoff + 1, x.shape[1], x.shape[1]), x.dtype), x.conj()
    for lag in range(min(cutoff + 1, len(x))):
        stride = lag + 1 if pairs == "disjoint" else 1
        later = x[lag::stride]
        earlier = conjugate[: len(x) - lag : stride]
        covariances[lag] = later.T @ earlier / (len(later) if pairs == "disjoint" else len(x))
    return covariances


def spectral_density(covariances: np.ndarray, frequencies: np.ndarray, window: str | None = "parzen") -> np.ndarray:
    """S at each frequency, shape (n_frequencies, n_series, n_series)."""
    weights = lag_window(window, len(covariances) - 1)
    weights[0] /= 2
    kernel = weights * np.exp(-2j * np.pi * np.outer(frequencies, np.arange(len(weights))))
    half = np.tensordot(kernel.astype(np.result_type(covariances, np.complex64)), covariances, 1)
    return half + adjoint(half)


def frequency_grid(n_frequencies: int, is_real: bool) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies k/N that need solving, and each one's share of the circle.

    A real series has S(1 − ω) = conj S(ω), so frequencies up to ½ stand for their mirror images too.
    """
    steps = np.arange(n_frequencies // 2 + 1 if is_real else n_frequencies)
    is_paired = is_real & (steps > 0) & (2 * steps < n_frequencies)
    return steps / n_frequencies, (1 + is_paired) / n_frequencies


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


@dataclass(frozen=True)
class Spectrum:
    """The estimated spectrum of centred rows x, applied without forming an n_series × n_series matrix.

    No pair of rows reaches across one of `starts`.
    """

    x: np.ndarray
    cutoff: int
    window: str | None = "parzen"
    pairs: str = "all"
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, int))

    @property
    def n_series(self) -> int:
        return self.x.shape[1]

    @property
    def is_real(self) -> bool:
        return not np.iscomplexobj(self.x)

    @property
    def is_small(self) -> bool:
        """Whether its matrices are cheaper to form and decompose than to apply through the data."""
        return self.n_series <= max(SMALL, min(len(self.x) // 20, 3 * SMALL))

    def of(self, series: np.ndarray) -> Self:
        """The spectrum of some of the series, given by sorted indices."""
        return self if len(series) == self.n_series else replace(self, x=self.x.take(series, axis=1))

    @cached_property
    def covariances(self) -> np.ndarray:
        if self.pairs == "disjoint":
            stretches = np.split(self.x, self.starts[1:])
            return np.sum([lag_covariances(x, self.cutoff, "disjoint") * (len(x) / len(self.x)) for x in stretches], 0)
        spaced = self._spaced(self.x)
        return lag_covariances(spaced, self.cutoff) * (len(spaced) / len(self.x))

    def matrices(self, frequencies: np.ndarray) -> np.ndarray:
        return spectral_density(self.covariances, frequencies, self.window)

    def total_power(self, frequencies: np.ndarray) -> np.ndarray:
        """The trace of S at each frequency."""
        if self.pairs == "disjoint":
            traces = np.trace(self.covariances, axis1=1, axis2=2)
        else:
            stretches, lags = np.split(self.x, self.starts[1:]), range(self.cutoff + 1)
            sums = [[np.vdot(x[: max(len(x) - lag, 0)], x[lag:]) for lag in lags] for x in stretches]
            traces = np.sum(sums, axis=0, dtype=complex) / len(self.x)
        return spectral_density(traces[:, None, None], frequencies, self.window)[:, 0, 0].real

    def apply(self, frequencies: np.ndarray, bases: np.ndarray) -> np.ndarray:
        """S(ω) @ U(ω) for bases of shape (n_frequencies, n_series, k). Rows of zeros cost nothing."""
        support = np.flatnonzero(bases.any(axis=(0, 2)))
        if self.pairs == "disjoint" or self.n_series <= 32:
            return self.matrices(frequencies)[:, :, support] @ bases[:, support]
        # S U = xᵀ (K ∗ x̄U)/T, where K is the lag window turning at each frequency.
        n_frequencies, _, k = bases.shape
        dtype, lags = np.result_type(self.x, np.complex64), np.arange(-self.cutoff, self.cutoff + 1)
        used, result = self.of(support).x.conj(), np.empty(bases.shape, dtype)
        kernel = lag_window(self.window, self.cutoff)[np.abs(lags)] * np.exp(-2j * np.pi * np.outer(frequencies, lags))
        for first in range(0, n_frequencies, step := 2**22 // (k * max(self.x.shape)) + 1):
            part = slice(first, first + step)
            columns = bases[part, support].transpose(1, 0, 2).reshape(len(support), -1).astype(dtype)
            scores = self._convolve(_product(used, columns), kernel[part].astype(dtype).T)
            result[part] = _product(self.x.T, scores).reshape(self.n_series, -1, k).transpose(1, 0, 2)
        return result / len(self.x)

    def _convolve(self, scores: np.ndarray, kernels: np.ndarray) -> np.ndarray:
        """Each frequency's columns of scores convolved with its centred kernel, within stretches."""
        spaced = self._spaced(scores)
        size = fft.next_fast_len(len(spaced) + 2 * self.cutoff)
        transform = fft.fft(spaced, size, axis=0).reshape(size, kernels.shape[1], -1)
        transform *= fft.fft(kernels, size, axis=0)[:, :, None]
        return fft.ifft(transform.reshape(size, -1), axis=0, overwrite_x=True)[self._positions + self.cutoff]

    @cached_property
    def _positions(self) -> np.ndarray:
        rows = np.arange(len(self.x))
        return rows + self.cutoff * (np.searchsorted(self.starts, rows, side="right") - 1)

    def _spaced(self, rows: np.ndarray) -> np.ndarray:
        """The rows with `cutoff` rows of zeros between stretches."""
        if len(self.starts) == 1:
            return rows
        spaced = np.zeros((self._positions[-1] + 1, rows.shape[1]), rows.dtype)
        spaced[self._positions] = rows
        return spaced


def _product(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """matrix @ complex columns, without making a real matrix complex."""
    if np.iscomplexobj(matrix):
        return matrix @ columns
    return (matrix @ np.ascontiguousarray(columns).view(matrix.dtype)).view(columns.dtype)
