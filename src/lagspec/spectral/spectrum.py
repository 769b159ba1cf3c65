"""Lag covariances and the spectral density, equations (3.1) and (3.2) of Lu, Chen, Zhu, Han and Liu.

Rₕ = E[xₜ₊ₕ xₜᴴ] and S(ω) = Σ w(h) Rₕ exp(−2πiωh), with ω in cycles per row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import fft

from lagspec.spectral.stretches import spaced

SMALL = 128  # series; up to here, decomposing each frequency's matrix is quicker than iterating through the data
ROWS_PER_SERIES = 20  # with this many, passes through the data cost more than matrices of up to 3 × SMALL series
TINY = 32  # series; up to here, even a single product with the spectrum is quicker through its matrices
BLOCK_CELLS = 2**22  # in a temporary array, so that memory does not grow with the number of frequencies
CACHED_CELLS = 2**17  # of a block of rows that is read again for each lag
FEWEST_ROWS = 2048  # in a block of rows, so that a product of many series runs at full speed
FEWEST_COLUMNS = 16  # in a block of series, so that each line of the cache that is read is used
MANY_LAGS = 12  # from here on, covariances are quicker through transforms,
ROWS_PER_LAG = 24  # given this many rows for each lag
MANY_TRACES = 24  # lags; a trace is so cheap that transforms pay only from here on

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
    if pairs == "all" and MANY_LAGS <= cutoff <= n_times // ROWS_PER_LAG:
        return _covariances_by_transform(x, cutoff)
    covariances = np.zeros((cutoff + 1, n_series, n_series), x.dtype)
    if pairs == "disjoint":
        for lag, (later, earlier) in enumerate(_disjoint_pairs(x, cutoff)):
            covariances[lag] = later.T @ earlier / len(later)
        return covariances
    conjugate = x.conj()
    step = max(CACHED_CELLS // n_series, FEWEST_ROWS)
    for first in range(0, n_times, step):
        for lag in range(min(cutoff + 1, n_times - first)):
            later = x[first + lag : first + lag + step]
            covariances[lag] += later.T @ conjugate[first : first + len(later)]
    covariances /= n_times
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
    cutoff = len(covariances) - 1
    lags = np.arange(-cutoff, cutoff + 1)
    kernels = lag_window(window, cutoff)[np.abs(lags)] * phasors(frequencies, lags)
    kernels = kernels.astype(np.result_type(covariances, np.complex64))
    n_series = covariances.shape[1]
    matrices = np.empty((len(kernels), n_series, n_series), kernels.dtype)
    step = max(CACHED_CELLS // (max(len(lags), len(kernels)) * n_series), FEWEST_COLUMNS)
    for first in range(0, n_series, step):
        rows = slice(first, first + step)
        two_sided = np.concatenate([adjoint(covariances[:0:-1, :, rows]), covariances[:, rows]])
        entries = _product(two_sided.reshape(len(lags), -1).T, kernels.T)
        matrices[:, rows] = entries.T.reshape(len(kernels), -1, n_series)
    return matrices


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


def fourier_transform(x: np.ndarray, size: int | None = None) -> np.ndarray:
    """The coefficients of rows x, padded to `size`, at the frequencies k/size; for real rows, only those up to ½."""
    if np.iscomplexobj(x):
        return fft.fft(x, size, axis=0)
    return fft.rfft(x, size, axis=0)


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
            return self._over_stretches(partial(lag_covariances, pairs="disjoint"))
        rows, _ = spaced(self.x, self.starts, self.cutoff)
        return lag_covariances(rows, self.cutoff) * (len(rows) / self.n_times)

    def matrices(self, frequencies: np.ndarray) -> np.ndarray:
        """S at these frequencies, shape (n_frequencies, n_series, n_series)."""
        return spectral_density(self.covariances, frequencies, self.window)

    @cached_property
    def traces(self) -> np.ndarray:
        """The traces of R₀ … R_cutoff, shape (cutoff + 1,)."""
        if self.pairs == "disjoint":
            return self._over_stretches(_disjoint_traces)
        rows, _ = spaced(self.x, self.starts, self.cutoff)
        return _lag_traces(rows, self.cutoff) / self.n_times

    def total_power(self, frequencies: np.ndarray) -> np.ndarray:
        """The trace of S at these frequencies, shape (n_frequencies,)."""
        return spectral_density(self.traces[:, None, None], frequencies, self.window)[:, 0, 0].real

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
        if self.pairs == "disjoint" or self.n_series <= TINY or "covariances" in vars(self):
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

    def _over_stretches(self, estimate: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
        """The mean of each stretch's `estimate(rows, cutoff)`, weighted by their lengths."""
        stretches = np.split(self.x, self.starts[1:])
        return np.sum([estimate(x, self.cutoff) * (len(x) / self.n_times) for x in stretches], axis=0)

    def _convolve(self, scores: np.ndarray, kernels: np.ndarray) -> np.ndarray:
        """Each frequency's columns of scores convolved with its centred kernel, within stretches."""
        rows, positions = spaced(scores, self.starts, self.cutoff)
        size = fft.next_fast_len(len(rows) + 2 * self.cutoff)
        transform = fft.fft(rows, size, axis=0).reshape(size, kernels.shape[1], -1)
        transform *= fft.fft(kernels, size, axis=0)[:, :, None]
        convolved = fft.ifft(transform.reshape(size, -1), axis=0, overwrite_x=True)
        return convolved[self.cutoff :][positions]


def _disjoint_pairs(x: np.ndarray, cutoff: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each lag that has any, the later rows of its pairs and the conjugates of the earlier ones."""
    conjugate = x.conj()
    return [(x[lag :: lag + 1], conjugate[: len(x) - lag : lag + 1]) for lag in range(min(cutoff + 1, len(x)))]


def _disjoint_traces(x: np.ndarray, cutoff: int) -> np.ndarray:
    traces = np.zeros(cutoff + 1, complex)
    for lag, (later, earlier) in enumerate(_disjoint_pairs(x, cutoff)):
        traces[lag] = np.einsum("ij,ij->i", later, earlier).mean(dtype=complex)
    return traces


def _lag_traces(x: np.ndarray, cutoff: int) -> np.ndarray:
    """Σₜ xₜᴴ xₜ₊ₕ for each lag h, in blocks that stay in the processor's cache."""
    if cutoff >= MANY_TRACES:
        size = fft.next_fast_len(len(x) + cutoff, real=True)
        step = max(CACHED_CELLS // size, FEWEST_COLUMNS)
        blocks = (fourier_transform(x[:, first : first + step], size) for first in range(0, x.shape[1], step))
        power = sum(column_products(block.T, block.T).real.astype(float) for block in blocks)
        inverse = fft.ifft if np.iscomplexobj(x) else fft.irfft
        return inverse(power, size)[: cutoff + 1]
    traces = np.zeros(cutoff + 1, complex)
    step = max(CACHED_CELLS // x.shape[1], 1)
    for first in range(0, len(x), step):
        block = x[first : first + step]
        for lag in range(min(cutoff + 1, len(x) - first)):
            later = x[first + lag : first + lag + step]
            traces[lag] += np.vdot(block[: len(later)], later)
    return traces


def _covariances_by_transform(x: np.ndarray, cutoff: int) -> np.ndarray:
    """`lag_covariances` for all pairs, in a time that does not grow with the cutoff.

    Each segment of rows is correlated with itself and the next, through their transforms at twice its length.
    """
    n_times, n_series = x.shape
    length = fft.next_fast_len(cutoff, real=True)
    alternating = np.where(np.arange(2 * length) % 2, -1, 1).astype(np.float32)[:, None, None]
    step = length * max(BLOCK_CELLS // (4 * length * n_series), 1)
    cross_spectra: Any = 0
    for first in range(0, n_times, step):
        n_segments = math.ceil(min(step, n_times - first) / length)
        rows = x[first : first + (n_segments + 1) * length]
        n_whole, n_left_over = divmod(len(rows), length)
        padded = np.zeros((2 * length, n_segments + 1, n_series), x.dtype)
        padded[:length, :n_whole] = rows[: n_whole * length].reshape(n_whole, length, n_series).transpose(1, 0, 2)
        if n_left_over:
            padded[:n_left_over, n_whole] = rows[n_whole * length :]
        segments = fourier_transform(padded)
        with_next = alternating[: len(segments)] * segments[:, 1:]
        with_next += segments[:, :-1]
        conjugates = np.conjugate(segments, out=segments)
        cross_spectra += with_next.transpose(0, 2, 1) @ conjugates[:, :-1]
    inverse = fft.ifft if np.iscomplexobj(x) else fft.irfft
    return inverse(cross_spectra, 2 * length, axis=0)[: cutoff + 1] / n_times


def _product(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """matrix @ complex columns, without making a real matrix complex."""
    if np.iscomplexobj(matrix):
        return matrix @ columns
    return (matrix @ np.ascontiguousarray(columns).view(matrix.dtype)).view(columns.dtype)
