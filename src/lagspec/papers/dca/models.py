"""Factor models whose spectrum is known."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from lagspec.spectral.spectrum import adjoint

LONGEST_DELAY = 3


@dataclass(frozen=True)
class FactorModel:
    """xᵢₜ = Σₖ loadingsᵢₖ·fₖ(t − delaysᵢₖ) + white noise, with independent AR(1) factors of unit innovations.

    Attributes
    ----------
    loadings : ndarray, shape (n_series, n_factors)
    delays : ndarray of int, shape (n_series, n_factors)
        By how many rows each series follows each factor.
    persistence : float
        The factors' autoregressive coefficient.
    noise_sd : float
        The noise's standard deviation.
    """

    loadings: np.ndarray
    delays: np.ndarray
    persistence: float
    noise_sd: float

    @property
    def support(self) -> np.ndarray:
        """The positions of the series that load on some factor."""
        return np.flatnonzero(self.loadings.any(axis=1))

    def sample(self, n_times: int, rng: np.random.Generator) -> np.ndarray:
        """Draw stationary series, of shape (n_times, n_series)."""
        n_series, n_factors = self.loadings.shape
        lead = self.delays.max()
        shocks = rng.standard_normal((n_times + lead, n_factors))
        shocks[0] /= (1 - self.persistence**2) ** 0.5  # start in the stationary distribution
        factors = lfilter([1], [1, -self.persistence], shocks, axis=0)
        series = rng.standard_normal((n_times, n_series))
        series *= self.noise_sd
        for delay in range(lead + 1):
            weights = (self.loadings * (self.delays == delay))[self.support]
            delayed = factors[lead - delay : lead - delay + n_times]
            series[:, self.support] += delayed @ weights.T
        return series

    def transfer(self, frequencies: np.ndarray) -> np.ndarray:
        """H(ω) at frequencies in cycles per row, of shape (n_frequencies, n_series, n_factors)."""
        turn = np.exp(-2j * np.pi * frequencies)[:, None, None]
        return self.loadings * turn**self.delays / (1 - self.persistence * turn)

    def spectra(self, frequencies: np.ndarray) -> np.ndarray:
        """S(ω) = HHᴴ + noise_sd²·I, of shape (n_frequencies, n_series, n_series)."""
        transfer = self.transfer(frequencies)
        return transfer @ adjoint(transfer) + self.noise_sd**2 * np.eye(len(self.loadings))


def paper_model(n_series: int, n_components: int, n_nonzero: int, rng: np.random.Generator) -> FactorModel:
    """Draw the model of the paper's Section 5.1, which has no delays.

    Parameters
    ----------
    n_series, n_components : int
        The numbers of series and of factors.
    n_nonzero : int
        This many series, the first ones, have Gaussian loadings. The others are noise.
    rng : Generator

    Returns
    -------
    FactorModel
    """
    loadings = np.zeros((n_series, n_components))
    loadings[:n_nonzero] = rng.standard_normal((n_nonzero, n_components))
    return FactorModel(loadings, np.zeros(loadings.shape, int), persistence=0.8, noise_sd=1.0)


def delayed_model(n_series: int, n_components: int, n_nonzero: int, rng: np.random.Generator) -> FactorModel:
    """Draw a model whose series follow the factors 0 to 3 rows late, which ordinary PCA cannot express.

    The parameters and the result are those of `paper_model`.
    """
    loadings = paper_model(n_series, n_components, n_nonzero, rng).loadings
    delays = rng.integers(0, LONGEST_DELAY + 1, loadings.shape)
    return FactorModel(loadings, delays, persistence=0.5, noise_sd=0.5)
