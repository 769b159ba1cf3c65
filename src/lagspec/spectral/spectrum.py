"""Lag covariances and the spectral density, equations (3.1) and (3.2) of Lu, Chen, Zhu, Han and Liu.

Rₕ = E[xₜ₊ₕ xₜᴴ] and S(ω) = Σ w(h) Rₕ exp(−2πiωh), with ω in cycles per row.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

SMALL = 128  # series; up to here, decomposing each frequency's matrix is quicker than iterating through the data
ROWS_PER_SERIES = 20  # with this many, passes through the data cost more than matrices of up to 3 × SMALL series
TINY = 32  # series; up to here, even a single product with the spectrum is quicker through its matrices
BLOCK_CELLS = 2**22  # in a temporary array, so that memory does not grow with the number of frequencies

WINDOWS: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
    "parzen": lambda u: np.where(u <= 0.5, 1 - 6 * u**2 * (1 - u), 2 * (1 - u) ** 3),
    "bartlett": lambda u: 1 - u,
    "hann": lambda u: np.cos(np.pi * u / 2) ** 2,
    None: np.ones_like,
}


def lag_window(name: str | None, cutoff: int) -> np.ndarray:
    """The weights w(h) of the lags. Parzen's and Bartlett's keep the spectrum positive semidefinite.

    Parameters
    ----------
    name : {"parzen", "bartlett", "hann", None}
        None weighs all lags alike.
    cutoff : int
        The largest lag.

    Returns
    -------
    ndarray, shape (cutoff + 1,)
    """
    return WINDOWS[name](np.arange(cutoff + 1) / (cutoff + 1))


def lag_covariances(x: np.ndarray, cutoff: int, pairs: str = "all") -> np.ndarray:
    """The covariances R₀ … R_cutoff.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows.
    cutoff : int
        The largest lag.
    pairs : {"all", "disjoint"}
        All pairs of rows are summed and divided by the number of rows. Disjoint pairs are averaged, as in (3.1).

    Returns
    -------
    ndarray, shape (cutoff + 1, n_series, n_series)
    """
    n_times, n_series = x.shape
    covariances = np.zeros((cutoff + 1, n_series, n_series), x.dtype)
    conjugate = x.conj()
    for lag in range(min(cutoff + 1, n_times)):
        if pairs == "disjoint":
            later = x[lag :: lag + 1]
            covariances[lag] = later.T @ conjugate[: n_times - lag : lag + 1] / len(later)
        else:
            covariances[lag] = x[lag:].T @ conjugate[: n_times - lag] / n_times
    return covariances


def spectral_density(covariances: np.ndarray, frequencies: np.ndarray, window: str | None = "parzen") -> np.ndarray:
    """The spectrum S(ω), equation (3.2).

    Parameters
    ----------
    covariances : ndarray, shape (cutoff + 1, n_series, n_series)
    frequencies : ndarray, shape (n_frequencies,)
    window : str or None
        As in `lag_window`.

    Returns
    -------
    ndarray, shape (n_frequencies, n_series, n_series)
    """
    weights = lag_window(window, len(covariances) - 1)
    weights[0] /= 2  # adding the adjoint counts lag 0 twice
    kernel = weights * phasors(frequencies, np.arange(len(weights)))
    half = np.tensordot(kernel.astype(np.result_type(covariances, np.complex64)), covariances, 1)
    return half + adjoint(half)


def frequency_grid(n_frequencies: int, is_real: bool) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies k/N that need solving.

    Parameters
    ----------
    n_frequencies : int
        N, the number of frequencies on the whole circle.
    is_real : bool
        A real series has S(1 − ω) = conj S(ω), so the frequencies up to ½ stand for their mirror images too.

    Returns
    -------
    frequencies, shares : ndarray
        Each frequency, and the share of the circle that it stands for.
    """
    steps = np.arange(n_frequencies // 2 + 1 if is_real else n_frequencies)
    is_paired = is_real & (steps > 0) & (2 * steps < n_frequencies)
    return steps / n_frequencies, np.where(is_paired, 2, 1) / n_frequencies


def phasors(frequencies: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """The factors exp(−2πiωh) of a Fourier transform, shape (len(frequencies), len(lags))."""
    return np.exp(-2j * np.pi * np.outer(frequencies, lags))


def adjoint(matrices: np.ndarray) -> np.ndarray:
    """The conjugate transpose of each matrix in a stack of shape (..., n_rows, n_columns)."""
    return matrices.conj().swapaxes(-1, -2)


def column_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Σₜ left·conj(right) for two arrays of shape (n_times, n_series): one number for each series."""
    return np.einsum("ij,ij->j", left, right.conj())


def fourier_transform(x: np.ndarray) -> np.ndarray:
    """The coefficients of rows x at the frequencies k/n_times; for real rows, only those up to ½."""
    if np.iscomplexobj(x):
        return fft.fft(x, axis=0)
    return fft.rfft(x, axis=0)


@dataclass(frozen=True)
class Spectrum:
    """An estimated spectrum, which can be applied without forming an n_series × n_series matrix.

    Attributes
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows, real or complex.
    cutoff, window, pairs
        As in `lag_covariances` and `lag_window`.
    starts : ndarray
        The first row of each unbroken stretch. No pair of rows reaches across one.
    """

    x: np.ndarray
    cutoff: int
    window: str | None = "parzen"
    pairs: str = "all"
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, int))

    @property
    def n_times(self) -> int:
        return self.x.shape[0]

    @property
    def n_series(self) -> int:
        return self.x.shape[1]

    @property
    def is_real(self) -> bool:
        return not np.iscomplexobj(self.x)

    @property
    def is_small(self) -> bool:
        """Whether its matrices are cheaper to form and decompose than to apply through the data."""
        return self.n_series <= max(SMALL, min(self.n_times // ROWS_PER_SERIES, 3 * SMALL))

    def of(self, series: np.ndarray) -> Self:
        """The spectrum of some of the series, given by sorted indices."""
        if len(series) == self.n_series:
            return self
        return replace(self, x=self.x.take(series, axis=1))

    @cached_property
    def covariances(self) -> np.ndarray:
        """R₀ … R_cutoff, shape (cutoff + 1, n_series, n_series)."""
        if self.pairs == "disjoint":
            stretches = np.split(self.x, self.starts[1:])
            terms = [lag_covariances(x, self.cutoff, "disjoint") * (len(x) / self.n_times) for x in stretches]
            return np.sum(terms, axis=0)
        spaced = self._spaced(self.x)
        return lag_covariances(spaced, self.cutoff) * (len(spaced) / self.n_times)

    def matrices(self, frequencies: np.ndarray) -> np.ndarray:
        """S at these frequencies, shape (n_frequencies, n_series, n_series)."""
        return spectral_density(self.covariances, frequencies, self.window)

    def total_power(self, frequencies: np.ndarray) -> np.ndarray:
        """The trace of S at these frequencies, shape (n_frequencies,)."""
        if self.pairs == "disjoint":
            traces = np.trace(self.covariances, axis1=1, axis2=2)
        else:
            traces = np.zeros(self.cutoff + 1, complex)
            for x in np.split(self.x, self.starts[1:]):
                for lag in range(min(self.cutoff + 1, len(x))):
                    traces[lag] += np.vdot(x[: len(x) - lag], x[lag:])
            traces /= self.n_times
        return spectral_density(traces[:, None, None], frequencies, self.window)[:, 0, 0].real

    def apply(self, frequencies: np.ndarray, bases: np.ndarray) -> np.ndarray:
        """The products S(ω) U(ω) = xᵀ (K ∗ x̄U)/n_times, where K is the lag window turning at each frequency.

        Parameters
        ----------
        frequencies : ndarray, shape (n_frequencies,)
        bases : ndarray, shape (n_frequencies, n_series, n_columns)
            U at each frequency. Rows of zeros cost nothing.

        Returns
        -------
        ndarray, shaped as `bases`
        """
        support = np.flatnonzero(bases.any(axis=(0, 2)))
        if self.pairs == "disjoint" or self.n_series <= TINY:
            return self.matrices(frequencies)[:, :, support] @ bases[:, support]
        n_frequencies, _, n_columns = bases.shape
        dtype = np.result_type(self.x, np.complex64)
        lags = np.arange(-self.cutoff, self.cutoff + 1)
        kernels = lag_window(self.window, self.cutoff)[np.abs(lags)] * phasors(frequencies, lags)
        used = self.of(support).x.conj()
        images = np.empty(bases.shape, dtype)
        step = BLOCK_CELLS // (n_columns * max(self.x.shape)) + 1
        for first in range(0, n_frequencies, step):
            block = slice(first, first + step)
            columns = bases[block, support].transpose(1, 0, 2).reshape(len(support), -1).astype(dtype)
            scores = self._convolve(_product(used, columns), kernels[block].astype(dtype).T)
            images[block] = _product(self.x.T, scores).reshape(self.n_series, -1, n_columns).transpose(1, 0, 2)
        return images / self.n_times

    def _convolve(self, scores: np.ndarray, kernels: np.ndarray) -> np.ndarray:
        """Each frequency's columns of scores convolved with its centred kernel, within stretches."""
        spaced = self._spaced(scores)
        size = fft.next_fast_len(len(spaced) + 2 * self.cutoff)
        transform = fft.fft(spaced, size, axis=0).reshape(size, kernels.shape[1], -1)
        transform *= fft.fft(kernels, size, axis=0)[:, :, None]
        convolved = fft.ifft(transform.reshape(size, -1), axis=0, overwrite_x=True)
        return convolved[self._positions + self.cutoff]

    @cached_property
    def _positions(self) -> np.ndarray:
        rows = np.arange(self.n_times)
        stretch = np.searchsorted(self.starts, rows, side="right") - 1
        return rows + self.cutoff * stretch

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
