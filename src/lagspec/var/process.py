"""A vector autoregression apart from any data."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lagspec.checks import counted, whole_number
from lagspec.var.measures import responses, spectra, spillovers
from lagspec.var.measures.frequencies import checked_rate
from lagspec.var.noise import Noise
from lagspec.var.terms.columns import Terms

# Products with a matrix this large are quicker in sparse form if under this share of it is non-zero.
LEAST_SPARSE_SIZE = 2**15
MOST_SPARSE_DENSITY = 0.04

LARGEST_EXACT_COMPANION = 600  # all eigenvalues of a larger companion matrix take seconds
FREE_RUN = 400  # steps whose growth gives the spectral radius of a larger one to about 1%
FORGOTTEN = 1e-3  # a simulation's warm-up lasts until this share of its start is left
WARM_UP = (100, 10_000)  # the least and the most rows of it


class VARProcess:
    """The process xₜ = intercept + termsₜ + A₁xₜ₋₁ + … + A_lags xₜ₋lags + B·exogₜ + noise (Lütkepohl 2005).

    Parameters
    ----------
    coefs : array, shape (lags, n_series, n_series)
        `[l, i, j]` is the effect of series j on series i, l + 1 rows later. One matrix means one lag.
    intercept : array, shape (n_series,), optional
        Zero by default.
    noise_covariance : array, shape (n_series, n_series), optional
        The identity by default.
    names : sequence, optional
        The series' names; by default their positions.
    exog_coefs : DataFrame, shape (n_series, n_exog), optional
        B, with a named column for each exogenous series.
    terms : Terms, optional
        A trend and seasons.
    term_coefs : array, shape (n_series, len(terms.names)), optional
        Their coefficients.
    sampling_rate : float
        Rows a second, which puts frequencies in hertz. At 1 they are in cycles per row.

    Attributes
    ----------
    coefs, intercept, noise_covariance, names, exog_coefs, terms, term_coefs, sampling_rate
        As above.
    lags, n_series : int
    """

    def __init__(
        self,
        coefs: Any,
        intercept: Any = None,
        noise_covariance: Any = None,
        names: Any = None,
        *,
        exog_coefs: Any = None,
        terms: Terms | None = None,
        term_coefs: Any = None,
        sampling_rate: float = 1,
    ) -> None:
        self.coefs = _checked_coefs(coefs)
        self.lags = len(self.coefs)
        self.n_series = self.coefs.shape[1]
        self.names = _checked_names(names, self.n_series)
        self.intercept = _checked_intercept(intercept, self.n_series)
        self.noise = Noise.of(noise_covariance, self.n_series)
        self.terms = terms or Terms()
        self.term_coefs = np.array([] if term_coefs is None else term_coefs, float)
        if self.term_coefs.size != self.n_series * len(self.terms.names):
            raise ValueError("term_coefs must have a row for each series, and a column for each of the terms' names.")
        self.term_coefs = self.term_coefs.reshape(self.n_series, len(self.terms.names))
        self.sampling_rate = checked_rate(sampling_rate)
        self.exog_coefs = pd.DataFrame(np.empty((self.n_series, 0)) if exog_coefs is None else exog_coefs)
        if len(self.exog_coefs) != self.n_series:
            raise ValueError(f"exog_coefs must have a row for each of the {self.n_series} series.")

    def __repr__(self) -> str:
        return f"<VARProcess of {self.n_series} series at {counted(self.lags, 'lag')}>"

    @property
    def noise_covariance(self) -> np.ndarray:
        """Shape (n_series, n_series)."""
        return self.noise.supported.covariance

    def lag_effect(self, recent: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """A₁xₜ₋₁ + … + A_lags xₜ₋lags: the one step that every forecast, response and simulation takes.

        Parameters
        ----------
        recent : sequence of 1 to `lags` arrays, each of shape (n_series,) or (n_series, n_paths)
            The last rows, newest first. Rows before these count as zero.

        Returns
        -------
        array, shaped as one of those rows
        """
        if len(recent) == 1:
            state = recent[0]
        elif isinstance(recent, np.ndarray):  # its rows lie end to end already
            state = recent.reshape(len(recent) * self.n_series, *recent.shape[2:])
        else:
            state = np.concatenate(recent)
        if len(recent) == self.lags:
            return self._stacked @ state
        return self._stacked[:, : len(state)] @ state

    def iterate(self, inputs: Iterable[Any], history: Any = ()) -> Iterator[np.ndarray]:
        """Yield xₜ = A₁xₜ₋₁ + … + A_lags xₜ₋lags + inputsₜ, one row for each input.

        Parameters
        ----------
        inputs : iterable of arrays, each of shape (n_series,) or (n_series, n_paths)
            All that is added to a row: its `deterministic` part, a shock, or both.
        history : array, shape (n_times, n_series) or (n_times, n_series, n_paths), optional
            The rows before the first input, oldest first. Rows before these count as zero.
        """
        recent = deque(history[::-1][: self.lags], maxlen=self.lags)
        for added in inputs:
            row = self.lag_effect(recent) + added if recent else np.array(added, float)
            recent.appendleft(row)
            yield row

    def run(self, inputs: np.ndarray, history: Any = ()) -> np.ndarray:
        """All the rows of `iterate`, whose parameters these are, as one array in the shape of `inputs`."""
        # Newest first, so that each step's lags are a slice and need no copy.
        rows = np.array(inputs[::-1], float, order="C")
        if len(history):
            rows = np.concatenate([rows, history[::-1][: self.lags]])
        for row in reversed(range(min(len(inputs), len(rows) - 1))):
            rows[row] += self.lag_effect(rows[row + 1 : row + 1 + self.lags])
        return np.ascontiguousarray(rows[: len(inputs)][::-1])

    def deterministic(self, times: pd.Index, exog: np.ndarray | None = None) -> np.ndarray:
        """The part of some rows that is known in advance: the intercept, the terms and the exogenous series.

        Parameters
        ----------
        times : Index
            The rows' labels.
        exog : array, shape (len(times), n_exog), optional
            The exogenous series in those rows. They count as zero if they are not given.

        Returns
        -------
        array, shape (len(times), n_series)
        """
        known = self.intercept + self.terms.columns(times) @ self.term_coefs.T
        if exog is not None and exog.size:
            known += exog @ self.exog_coefs.to_numpy().T
        return known

    def simulate(self, n_times: int, *, random_state: Any = None) -> pd.DataFrame:
        """Draw rows with Gaussian noise, and without any trend, seasons or exogenous series.

        A stable process is first run until it has forgotten its start. Any other starts from zero.

        Parameters
        ----------
        n_times : int
            The number of rows.
        random_state : int or Generator, optional
            The seed.

        Returns
        -------
        DataFrame, shape (n_times, n_series)
        """
        n_rows = whole_number("n_times", n_times)
        warm_up = 0
        if self.is_stable:
            memory = np.log(FORGOTTEN) / np.log(max(self.spectral_radius, FORGOTTEN))
            warm_up = int(np.clip(memory, *WARM_UP))
        shocks = self.noise.supported.draw(warm_up + n_rows, np.random.default_rng(random_state))
        rows = self.run(self.intercept + shocks)
        return pd.DataFrame(rows[warm_up:], columns=self.names)

    impulse_response = responses.impulse_response
    variance_decomposition = responses.variance_decomposition
    connectedness = spillovers.connectedness
    spectral = spectra.spectral
    power_spectrum = spectra.power_spectrum

    @cached_property
    def spectral_radius(self) -> float:
        """The largest modulus among the companion matrix's eigenvalues; to about 1% past 600 of them."""
        size = self.lags * self.n_series
        if size > LARGEST_EXACT_COMPANION:
            return self._growth_rate()
        companion = np.eye(size, k=-self.n_series)
        companion[: self.n_series] = np.hstack(list(self.coefs))
        return float(np.abs(np.linalg.eigvals(companion)).max())

    @property
    def is_stable(self) -> bool:
        """Whether shocks die out."""
        return self.spectral_radius < 1

    def _growth_rate(self) -> float:
        """The growth in a step of a run without inputs. Arnoldi's method is slow here: eigenvalues crowd a circle."""
        units = self.noise.spread + (self.noise.spread == 0)
        recent = np.random.default_rng(0).standard_normal((self.lags, self.n_series)) * units
        growth = []
        for _ in range(FREE_RUN):
            newest = self.lag_effect(list(recent[::-1]))
            recent = np.vstack([recent[1:], newest])
            size = np.linalg.norm(recent / units)
            if size == 0:
                return 0.0
            recent /= size
            growth.append(np.log(size))
        return float(np.exp(np.mean(growth[FREE_RUN // 4 :])))

    @cached_property
    def _stacked(self) -> np.ndarray | csr_array:
        """[A₁ … A_lags], sparse if that makes products faster."""
        matrix = self.coefs[0] if self.lags == 1 else np.hstack(list(self.coefs))
        if matrix.size <= LEAST_SPARSE_SIZE:
            return matrix
        nonzero = matrix != 0
        if np.count_nonzero(nonzero) >= MOST_SPARSE_DENSITY * matrix.size:
            return matrix
        rows, columns = np.divmod(np.flatnonzero(nonzero), matrix.shape[1])
        return csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)


def _checked_coefs(coefs: Any) -> np.ndarray:
    array = np.array(coefs, float, ndmin=3)
    if array.ndim != 3 or array.shape[1] != array.shape[2] or array.size == 0:
        raise ValueError(f"coefs must have shape (lags, n_series, n_series), not {np.shape(coefs)}.")
    if not np.isfinite(array).all():
        raise ValueError("coefs must be finite.")
    return array


def _checked_names(names: Any, n_series: int) -> pd.Index:
    if names is None:
        return pd.RangeIndex(n_series)
    index = names if isinstance(names, pd.Index) else pd.Index(names)
    if len(index) != n_series or not index.is_unique:
        raise ValueError(f"names must be {n_series} different labels, one for each series.")
    return index


def _checked_intercept(intercept: Any, n_series: int) -> np.ndarray:
    if intercept is None:
        return np.zeros(n_series)
    array = np.array(intercept, float)
    if array.shape != (n_series,) or not np.isfinite(array).all():
        raise ValueError(f"intercept must be {n_series} finite numbers, one for each series.")
    return array
