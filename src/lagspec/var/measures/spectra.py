"""Power, and the links between series, at each frequency."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from lagspec.checks import one_of
from lagspec.kernels import strips, thread_map
from lagspec.memory import require_memory
from lagspec.var.measures.frequencies import checked_frequencies, rate_of
from lagspec.var.measures.granger import conditional_granger
from lagspec.var.measures.responses import correlation_root, duration, propagate

if TYPE_CHECKING:
    from lagspec.var.process import VARProcess

N_FREQUENCIES = 129  # by default; at 128 Hz they are half a hertz apart
LEAST_ROWS_PER_SERIES = 5  # with fewer, the inverse of an estimated covariance is over a quarter too large
COMPLEX_SOLVE = 16 / 3  # times n³ real multiplications solve n complex equations for n right-hand sides
SPARSE_COST = 25  # dense multiplications take as long as one by a sparse matrix's entry
MOST_VALUES = 2**22  # of responses, or of their transforms, that a thread holds at a time


class Spectra(np.ndarray):
    """A measure as an array `[frequency, target, source]` with labels. Its slices and sums are plain arrays.

    Attributes
    ----------
    measure : str
    frequencies : array, shape (n_frequencies,)
    names : Index
        The series' names.
    sampling_rate : float
    """

    measure: str
    frequencies: np.ndarray
    names: pd.Index
    sampling_rate: float

    @classmethod
    def of(cls, values: np.ndarray, measure: str, frequencies: np.ndarray, names: pd.Index, rate: float) -> Self:
        """Label the values."""
        spectra = values.view(cls)
        spectra.measure = measure
        spectra.frequencies = frequencies
        spectra.names = names
        spectra.sampling_rate = rate
        return spectra

    def to_frame(self) -> pd.DataFrame:
        """A row for each frequency, and a column for each (target, source)."""
        names = self.names.to_flat_index()
        pairs = pd.MultiIndex.from_product([names, names], names=["target", "source"])
        return pd.DataFrame(self[:].reshape(len(self), -1), pd.Index(self.frequencies, name="frequency"), pairs)

    def band(self, low: float, high: float) -> pd.DataFrame:
        """The mean over the frequencies from `low` to `high`, with targets in rows and sources in columns."""
        is_inside = (self.frequencies >= low) & (self.frequencies <= high)
        if not is_inside.any():
            raise ValueError(f"None of the frequencies lies from {low:g} to {high:g}.")
        return pd.DataFrame(self[is_inside].mean(axis=0), self.names, self.names)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        if not vars(self):  # as after reshaping
            return np.asarray, (np.asarray(self),)
        return self.of, (np.asarray(self), self.measure, self.frequencies, self.names, self.sampling_rate)


def spectral(
    process: VARProcess,
    measure: str,
    frequencies: Any = None,
    sampling_rate: float | None = None,
    *,
    n_rows: int | None = None,
) -> Spectra:
    """How strongly each series is linked to each other one, at each frequency.

    Let A(f) = I − Σₗ Aₗ·exp(−2πi·f·l/sampling_rate), H = A⁻¹, and S = H·noise_covariance·Hᴴ.

    Parameters
    ----------
    measure : str
        - "pdc": partial directed coherence, |Aᵢⱼ| over the norm of column j (Baccalá and Sameshima 2001).
        - "dtf": the directed transfer function, |Hᵢⱼ| over the norm of row i (Kamiński and Blinowska 1991).
        - "generalized_pdc", "generalized_dtf": the same for series that are scaled to noise of unit variance.
          Unlike those two, and like the rest, they do not depend on units.
        - "granger": Geweke's (1984) measure, conditional on all other series, in nats.
        - "coherence": the squared coherence |Sᵢⱼ|²/(SᵢᵢSⱼⱼ), as in `scipy.signal.coherence`.
        - "partial_coherence": the same of S⁻¹, which takes out all other series.
    frequencies : array of shape (n_frequencies,), optional
        From 0 to half the sampling rate; by default 129 that span that range.
    sampling_rate : float, optional
        Rows a second, for frequencies in hertz. By default it is that of the process: an EEG recording's own, and
        otherwise 1, for cycles per row.
    n_rows : int, optional
        The rows that the noise covariance was estimated from; `VAR.spectral` gives its own. "granger" and
        "partial_coherence" invert that matrix. With under five rows a series, its correlations are first shrunk
        towards zero, the more the fewer the rows.

    Returns
    -------
    Spectra, shape (n_frequencies, n_series, n_series)
        An array in which `[f, i, j]` is from series j to series i.
    """
    one_of("measure", measure, MEASURES)
    rate = rate_of(process, sampling_rate)
    grid = _grid(frequencies, rate)
    shape = (len(grid), process.n_series, process.n_series)
    require_memory(8.0 * np.prod(shape), f"This measure at {len(grid)} frequencies")
    scaled = _Scaled(process, n_rows)
    if measure == "granger":
        values = conditional_granger(scaled.coefs, scaled.whitener.T @ scaled.whitener, grid / rate)
    else:
        values = np.empty(shape)
        for position, cycles in enumerate(grid / rate):
            values[position] = _AT_A_FREQUENCY[measure](scaled, cycles)
    return Spectra.of(values, measure, grid, process.names, rate)


def power_spectrum(process: VARProcess, frequencies: Any = None, sampling_rate: float | None = None) -> pd.DataFrame:
    """Each series' one-sided spectral density, as `scipy.signal.welch` estimates it. Its integral is the variance.

    Parameters
    ----------
    frequencies, sampling_rate
        As for `spectral`.

    Returns
    -------
    DataFrame, shape (n_frequencies, n_series)
        In squared units per hertz, or per cycle per row. `attrs["sampling_rate"]` is the rate.
    """
    rate = rate_of(process, sampling_rate)
    grid = _grid(frequencies, rate)
    steps = duration(process, _steps_as_dear_as_solving(process, len(grid)))
    if steps is None:
        scaled = _Scaled(process)
        norms = np.array([np.linalg.norm(scaled.passed(scaled.factor, cycles), axis=1) for cycles in grid / rate])
        two_sided = np.square(norms * scaled.units)
    else:
        two_sided = _power_of_responses(process, steps, grid / rate)
    power = pd.DataFrame(2 / rate * two_sided, pd.Index(grid, name="frequency"), process.names)
    power.attrs["sampling_rate"] = rate
    return power


def _steps_as_dear_as_solving(process: VARProcess, n_frequencies: int) -> int:
    """How many steps of `_power_of_responses` take as many multiplications, for each shock, as H(f) does."""
    n_series = process.n_series
    solving = n_frequencies * COMPLEX_SOLVE * n_series**2
    step = min(process.coefs.size, SPARSE_COST * np.count_nonzero(process.coefs))
    return int(solving / (step + 2 * n_frequencies * n_series))


def _power_of_responses(process: VARProcess, steps: int, cycles: np.ndarray) -> np.ndarray:
    """The diagonal of S, as the squared Fourier transforms of the responses to the noise's independent shocks."""
    factor = process.noise.supported.factor
    angles = 2 * np.pi * np.outer(cycles, np.arange(steps + 1))
    waves = np.vstack([np.cos(angles), np.sin(angles)])
    width = MOST_VALUES // (max(waves.shape) * process.n_series) + 1

    def power_of(firsts: range) -> np.ndarray:
        squares = np.zeros((len(waves), process.n_series))
        for first in firsts:
            responses = np.array(list(propagate(process, factor[:, first : first + width], steps)))
            transforms = np.tensordot(waves, responses, 1)
            squares += np.einsum("fij,fij->fi", transforms, transforms)
        return squares[: len(cycles)] + squares[len(cycles) :]

    firsts = range(0, factor.shape[1], width)
    shares = strips(len(firsts), waves.size * factor.size)
    return np.sum(thread_map(power_of, [firsts[share] for share in shares]), axis=0)


class _Scaled:
    """A process with each series divided by the size of its noise, so that no solver sees the data's units."""

    def __init__(self, process: VARProcess, n_rows: int | None = None) -> None:
        self.process = process
        self.n_rows = n_rows
        self.units = np.where(process.noise.spread > 0, process.noise.spread, 1)
        self.coefs = process.coefs * self.units / self.units[:, None]
        self.identity = np.eye(process.n_series)

    @cached_property
    def factor(self) -> np.ndarray:
        """That of the noise's correlation matrix."""
        return self.process.noise.supported.unit_factor

    @cached_property
    def whitener(self) -> np.ndarray:
        """The W for which WᵀW is the inverse of the noise's correlation matrix."""
        noise = self.process.noise
        n_series, n_shocks = noise.factor.shape
        if self.n_rows is not None and self.n_rows < LEAST_ROWS_PER_SERIES * n_series:
            noise = noise.shrunk(self.n_rows)
        elif n_shocks < n_series:  # such a factor is the residuals themselves, one for each row
            noise = noise.shrunk(n_shocks)
        consequence = "so nothing is left of it given the others. Drop one such series and fit again, or use 'pdc'"
        return np.linalg.inv(correlation_root(noise, self.process.names, consequence))

    def polynomial(self, cycles: float) -> np.ndarray:
        """A(f)."""
        angles = 2 * np.pi * cycles * np.arange(1, len(self.coefs) + 1)
        real = self.identity - np.tensordot(np.cos(angles), self.coefs, 1)
        return real + 1j * np.tensordot(np.sin(angles), self.coefs, 1)

    def passed(self, inputs: np.ndarray, cycles: float) -> np.ndarray:
        """H(f)·inputs."""
        try:
            return np.linalg.solve(self.polynomial(cycles), inputs)
        except np.linalg.LinAlgError:
            raise ValueError(
                f"The process has a unit root, and so infinite power, at {cycles:g} cycles per row. "
                "Leave that frequency out, or difference the series."
            ) from None

    def pdc(self, cycles: float) -> np.ndarray:
        return _normalized(np.abs(self.polynomial(cycles)) * self.units[:, None], axis=0)

    def generalized_pdc(self, cycles: float) -> np.ndarray:
        return _normalized(np.abs(self.polynomial(cycles)), axis=0)

    def dtf(self, cycles: float) -> np.ndarray:
        return _normalized(np.abs(self.passed(self.identity, cycles)) / self.units, axis=1)

    def generalized_dtf(self, cycles: float) -> np.ndarray:
        return _normalized(np.abs(self.passed(self.identity, cycles)), axis=1)

    def coherence(self, cycles: float) -> np.ndarray:
        return _squared_cosines(self.passed(self.factor, cycles))

    def partial_coherence(self, cycles: float) -> np.ndarray:
        return _squared_cosines((self.whitener @ self.polynomial(cycles)).T)


_AT_A_FREQUENCY: dict[str, Callable[[_Scaled, float], np.ndarray]] = {
    "pdc": _Scaled.pdc,
    "dtf": _Scaled.dtf,
    "generalized_pdc": _Scaled.generalized_pdc,
    "generalized_dtf": _Scaled.generalized_dtf,
    "coherence": _Scaled.coherence,
    "partial_coherence": _Scaled.partial_coherence,
}
MEASURES = (*_AT_A_FREQUENCY, "granger")


def _grid(frequencies: Any, rate: float) -> np.ndarray:
    if frequencies is None:
        return np.linspace(0, rate / 2, N_FREQUENCIES)
    grid = checked_frequencies("frequencies", frequencies, rate)
    if grid.ndim != 1:
        raise ValueError(f"frequencies must be a list of numbers, not an array of shape {grid.shape}.")
    return grid


def _normalized(matrix: np.ndarray, axis: int) -> np.ndarray:
    norms = np.linalg.norm(matrix, axis=axis, keepdims=True)
    return matrix / np.where(norms > 0, norms, 1)


def _squared_cosines(rows: np.ndarray) -> np.ndarray:
    directions = _normalized(rows, axis=1)
    return np.minimum(np.abs(directions @ directions.conj().T) ** 2, 1)
