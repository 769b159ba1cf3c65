"""The joint distribution of the next rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from lagspec.var.forecast.origin import Origin
from lagspec.var.measures.responses import propagate
from lagspec.var.noise import Noise
from lagspec.var.process import VARProcess


@dataclass(frozen=True)
class Outlook:
    """Future rows as their mean plus a linear function of independent standard normal variables, the latents.

    The latents are, in order: the errors of the origin; a shock for each step; and, for each direction in which
    the deterministic predictors extrapolate, the errors of their coefficients, which are the same in all steps.

    Attributes
    ----------
    process : VARProcess
    origin : Origin
    known : array, shape (steps, n_series)
        The deterministic part of the next rows.
    noise : Noise
        The errors one step ahead.
    extrapolation : array, shape (steps, n_directions)
        See `Uncertainty.extrapolation`.
    """

    process: VARProcess
    origin: Origin
    known: np.ndarray
    noise: Noise
    extrapolation: np.ndarray

    @property
    def steps(self) -> int:
        return len(self.known)

    @property
    def n_latents(self) -> int:
        n_vectors = self.steps + self.extrapolation.shape[1]
        return self.origin.loadings.shape[2] + n_vectors * self.noise.factor.shape[1]

    def mean(self) -> np.ndarray:
        """Shape (steps, n_series)."""
        return self.process.run(self.known, self.origin.rows)

    def variance(self) -> np.ndarray:
        """Shape (steps, n_series) (Lütkepohl 2005, section 2.2.2)."""
        variance = np.cumsum(_squared_norms(self._shock_effects()), axis=0)
        variance += _squared_norms(self._origin_effects())
        for distances in self.extrapolation.T:
            variance += _squared_norms(self._coefficient_effects(distances))
        return variance

    def errors(self, latents: np.ndarray) -> np.ndarray:
        """The errors that latents of shape (n_latents, n_paths) give, shape (steps, n_series, n_paths)."""
        of_origin, others = np.split(latents, [self.origin.loadings.shape[2]])
        vectors = others.reshape(-1, self.noise.factor.shape[1], latents.shape[1])
        shocks = vectors[: self.steps] + np.tensordot(self.extrapolation, vectors[self.steps :], 1)
        return self.process.run(self.noise.factor @ shocks, self.origin.loadings @ of_origin)

    def _shock_effects(self) -> Iterator[np.ndarray]:
        return propagate(self.process, self.noise.factor, self.steps - 1)

    def _origin_effects(self) -> Iterator[np.ndarray]:
        return self.process.iterate(repeat(0.0, self.steps), self.origin.loadings)

    def _coefficient_effects(self, distances: np.ndarray) -> Iterator[np.ndarray]:
        return self.process.iterate(distance * self.noise.factor for distance in distances)


def _squared_norms(effects: Iterator[np.ndarray]) -> np.ndarray:
    return np.array([np.einsum("ij,ij->i", effect, effect) for effect in effects])
