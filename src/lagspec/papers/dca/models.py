"""Factor models whose spectrum is known."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from lagspec.spectral.spectrum import adjoint


@dataclass(frozen=True)
class FactorModel:
    """xᵢₜ = Σₖ loadingsᵢₖ·fₖ(t − delaysᵢₖ) + white noise, with independent AR(1) factors of unit innovations."""

    loadings: np.ndarray
    delays: np.ndarray
    persistence: float
    noise_sd: float

    def sample(self, n_times: int, rng: np.random.Generator) -> np.ndarray:
        (n_series, n_factors), lead = self.loadings.shape, self.delays.max()
        shocks = rng.standard_normal((n_times + lead, n_factors))
        shocks[0] /= (1 - self.persistence**2) ** 0.5  # start in the stationary distribution
        factors = lfilter([1], [1, -self.persistence], shocks, axis=0)
        x = rng.standard_normal((n_times, n_series))
        x *= self.noise_sd
        for delay in range(lead + 1):
            weights = (self.loadings * (self.delays == delay))[self.support]
            x[:, self.support] += factors[lead - delay : lead - delay + n_times] @ weights.T
        return x

    @property
    def support(self) -> np.ndarray:
        return np.flatnonzero(self.loadings.any(axis=1))

    def transfer(self, frequencies: np.ndarray) -> np.ndarray:
        """H(ω), with S(ω) = HHᴴ + noise_sd²·I."""
        turn = np.exp(-2j * np.pi * frequencies)[:, None, None]
        return self.loadings * turn**self.delays / (1 - self.persistence * turn)

    def spectra(self, frequencies: np.ndarray) -> np.ndarray:
        transfer = self.transfer(frequencies)
        return transfer @ adjoint(transfer) + self.noise_sd**2 * np.eye(len(self.loadings))


def paper_model(n_series: int, n_components: int, n_nonzero: int, rng: np.random.Generator) -> FactorModel:
    """Section 5.1 of the paper: Gaussian loadings on the first series, no delays, persistence 0.8, unit noise."""
    loadings = np.zeros((n_series, n_components))
    loadings[:n_nonzero] = rng.standard_normal((n_nonzero, n_components))
    return FactorModel(loadings, np.zeros(loadings.shape, int), 0.8, 1.0)


def delayed_model(n_series: int, n_components: int, n_nonzero: int, rng: np.random.Generator) -> FactorModel:
    """Series that follow the factors 0 to 3 rows late, which ordinary PCA cannot express."""
    loadings = paper_model(n_series, n_components, n_nonzero, rng).loadings
    return FactorModel(loadings, rng.integers(0, 4, loadings.shape), 0.5, 0.5)
