"""The covariance of a VAR's noise, held as a factor so that thousands of series need no square matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lagspec.memory import require_memory
from lagspec.var.chance import chance_variances, supported_root

ROUNDING = 1e-6  # how far a given correlation matrix may be from symmetric and positive semidefinite
# Correlations within this many standard errors of zero are dropped, and larger ones shrink a little. The rest then
# shrink as if this many rows for each series had shown none. Both were chosen on FRED-MD's nowcasts.
CHANCE_ERRORS = 3
ROWS_PER_SERIES = 2
SQUARE_COPIES = 10  # matrices of all pairs that `supported` holds at its peak


@dataclass(frozen=True)
class Noise:
    """Noise with covariance factor·factorᵀ.

    Attributes
    ----------
    factor : array, shape (n_series, n_shocks)
        With fewer shocks than series, the covariance is singular.
    chance : array of shape (n_series,), or None
        The `chance_variances` of the rows that the factor was estimated from, or None to take it as exact.
    """

    factor: np.ndarray
    chance: np.ndarray | None = None

    @classmethod
    def of(cls, covariance: Any, n_series: int) -> "Noise":
        """Check a user's covariance matrix. None is the identity, and a `Noise` is taken as it is."""
        if isinstance(covariance, Noise):
            return covariance
        if covariance is None:
            return cls(np.eye(n_series))
        matrix = np.asarray(covariance, float)
        if matrix.shape != (n_series, n_series) or not np.isfinite(matrix).all():
            raise ValueError(f"noise_covariance must be a finite matrix of shape ({n_series}, {n_series}).")
        noise = cls.from_covariance(matrix)
        if (np.abs(noise.covariance - matrix) > ROUNDING * np.outer(noise.spread, noise.spread)).any():
            raise ValueError("noise_covariance must be symmetric and positive semidefinite.")
        return noise

    @classmethod
    def from_covariance(cls, covariance: np.ndarray) -> Self:
        """The factor is the symmetric root of the correlations, so it depends on neither units nor order."""
        spread = np.sqrt(covariance.diagonal().clip(0))
        units = np.where(spread > 0, spread, 1)
        values, vectors = np.linalg.eigh(covariance / np.outer(units, units))
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        return cls(spread[:, None] * root)

    @classmethod
    def from_rows(cls, rows: np.ndarray, is_penalized: bool) -> Self:
        """The noise whose covariance is rowsᵀ·rows, with no more shocks than rows or series.

        After a fit that `is_penalized`, the correlations are in doubt as the coefficients were. Least squares takes
        them as they are, as in the textbooks.
        """
        noise = cls(rows.T) if len(rows) <= rows.shape[1] else cls.from_covariance(rows.T @ rows)
        return replace(noise, chance=chance_variances(rows)) if is_penalized else noise

    @cached_property
    def supported(self) -> "Noise":
        """Noise with the same variances, and only as much correlation as the rows support.

        Every measure of a process rests on this. A forecast's variance is linear in the covariance, so chance does
        not bias it, and it uses the narrower `factor`.
        """
        if self.chance is None:
            return self
        n_series = len(self.factor)
        require_memory(8.0 * SQUARE_COPIES * n_series**2, f"The noise covariance of {n_series} series")
        return Noise(self.spread[:, None] * supported_root(self.correlation, self.chance))

    @property
    def correlation(self) -> np.ndarray:
        """A series without noise has a row of zeros."""
        unit_factor = self.unit_factor
        return unit_factor @ unit_factor.T

    @property
    def covariance(self) -> np.ndarray:
        return self.factor @ self.factor.T

    @cached_property
    def spread(self) -> np.ndarray:
        """Each series' standard deviation."""
        return np.linalg.norm(self.factor, axis=1)

    @property
    def unit_factor(self) -> np.ndarray:
        """The factor of the correlation matrix. A series without noise has a row of zeros."""
        return self.factor / np.where(self.spread > 0, self.spread, 1)[:, None]

    def draw(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        """Gaussian rows, shape (n_rows, n_series)."""
        return rng.standard_normal((n_rows, self.factor.shape[1])) @ self.factor.T

    def shrunk(self, n_rows: int) -> "Noise":
        """Noise of full rank with the same variances, for regressing some series on others.

        Parameters
        ----------
        n_rows : int
            The rows that this covariance was estimated from. The fewer, the more its correlations shrink.
        """
        n_series = len(self.factor)
        correlation = self.correlation
        squares = np.square(correlation).clip(1e-300, 1)
        chance = CHANCE_ERRORS**2 * (1 - squares) ** 2 / n_rows
        correlation *= (1 - chance / squares).clip(0)
        values, vectors = np.linalg.eigh(correlation)
        correlation = (vectors * values.clip(0)) @ vectors.T
        correlation += ROWS_PER_SERIES * n_series / n_rows * np.eye(n_series)
        root = np.linalg.cholesky(correlation) / np.sqrt(correlation.diagonal())[:, None]
        return Noise(self.spread[:, None] * root)
