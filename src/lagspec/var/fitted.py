"""A fitted VAR as arrays in the data's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lagspec.optim.stopping import total
from lagspec.optim.structures import Structure
from lagspec.var import dynamics
from lagspec.var.design import Design
from lagspec.var.scoring import degrees_of_freedom


@dataclass(frozen=True)
class Fit:
    """The design, the structure's blocks and their coefficients as solved. The rest is derived on demand."""

    design: Design
    blocks: list[Structure]
    parts: list[np.ndarray]
    path: Sequence[dict[str, Any]] = ()
    n_iter: int = 0
    converged: bool = True

    def __post_init__(self) -> None:
        # Solvers leave rounding errors in the coefficients of constant series.
        suspects = np.flatnonzero(self.design.values[0] == 0)
        constant = suspects[~self.design.values[:, suspects].any(axis=0)]
        for part in self.parts:
            part[constant] = 0
            part[:, np.add.outer(len(part) * np.arange(self.design.lags), constant)] = 0

    def in_units(self, coef: np.ndarray) -> np.ndarray:
        """[A₁ … A_lags] of the scaled series, as the array (lags, n_series, n_series) of the data."""
        spread = self.design.spread
        coefs = coef.reshape(len(spread), -1, len(spread)).transpose(1, 0, 2).astype(float, order="C")
        if (spread != 1).any():
            coefs *= spread[:, None]
            coefs /= spread
        return coefs

    @cached_property
    def coefs(self) -> np.ndarray:
        return self.in_units(total(self.parts))

    @cached_property
    def residuals(self) -> np.ndarray:
        """Zero where the target is missing."""
        return self.design.residuals(total(self.parts)) * self.design.spread

    @cached_property
    def on_free(self) -> np.ndarray:
        """Coefficients of the free predictors, (n_free, n_series). If the series were centred, the first is 1."""
        mean, coef = self.design.mean, self.design.free_coefs(total(self.parts)) * self.design.spread
        coef[:1] += mean - (self.coefs @ mean).sum(axis=0)
        return coef

    @cached_property
    def n_parameters(self) -> np.ndarray:
        """The degrees of freedom spent on each series, leaving at least one."""
        used = degrees_of_freedom(self.blocks, self.parts) + self.design.free.shape[1]
        return np.minimum(used, np.maximum(self.design.counts - 1, 0))

    @cached_property
    def noise_factor(self) -> np.ndarray:
        """F with FFᵀ the noise covariance, and no more columns than rows or series."""
        scaled = self.residuals / np.sqrt(np.maximum(self.design.counts - self.n_parameters, 1))
        if len(scaled) <= scaled.shape[1]:
            return scaled.T
        covariance = scaled.T @ scaled
        spread = np.sqrt(covariance.diagonal())
        values, vectors = np.linalg.eigh(covariance / np.maximum(np.outer(spread, spread), 1e-300))
        return spread[:, None] * (vectors * np.sqrt(values.clip(0))) @ vectors.T

    @property
    def error_factor(self) -> np.ndarray:
        """`noise_factor`, widened for the error in the coefficients as in Akaike's final prediction error.

        A reweighted sparse fit has searched for its support, which makes each coefficient cost about three.
        """
        searched = any(b.weights is not None and b.weights.ndim == 2 and np.isinf(b.weights).any() for b in self.blocks)
        spare = np.maximum(self.design.counts - self.n_parameters, 1)
        return self.noise_factor * np.sqrt(1 + (3 if searched else 1) * self.n_parameters / spare)[:, None]

    @cached_property
    def spectral_radius(self) -> float:
        n_series = len(self.design.spread)
        return dynamics.spectral_radius(total(self.parts).reshape(n_series, -1, n_series).transpose(1, 0, 2))

    def filled(self, values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """A stretch with its missing values predicted, after `lags` rows of the mean."""
        lead = np.tile(self.design.mean, (self.design.lags, 1))
        return dynamics.complete(self.coefs, np.vstack([lead, values]), np.vstack([lead, free @ self.on_free]))

    def rolling(self, values: np.ndarray, free: np.ndarray, starts: np.ndarray, first: int, horizon: int) -> np.ndarray:
        """Forecasts of rows first…, each from the rows up to `horizon` before it in its own stretch."""
        lags, matrix = self.design.lags, dynamics.stacked(self.coefs)
        forecasts = np.full((len(values) - first, values.shape[1]), np.nan)
        for start, end in zip(starts, np.append(starts[1:], len(values)).clip(max=len(values)), strict=True):
            targets = np.arange(max(first, start + horizon + lags - 1), end)
            if len(targets):
                path = self.filled(values[start:end], free[start:end])
                state = np.hstack([path[targets - start - horizon + lags - lag] for lag in range(lags)])
                for ahead in range(1, horizon + 1):
                    step = (matrix @ state.T).T + free[targets - horizon + ahead] @ self.on_free
                    state = np.hstack([step, state[:, : -values.shape[1]]])
                forecasts[targets - first] = step
        return forecasts
