"""The joint distribution of the next rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from lagspec.memory import require_memory
from lagspec.var.forecast.origin import Origin
from lagspec.var.measures.responses import propagate
from lagspec.var.noise import Noise
from lagspec.var.process import VARProcess

REDUNDANT = 1e-10  # relative eigenvalue below which some given values only repeat the others


@dataclass(frozen=True)
class Outlook:
    """Future rows as their mean plus a linear function of independent standard normal variables, the latents.

    The latents are, in order: the errors of the origin; a shock for each step; and, for each direction in which
    the deterministic predictors extrapolate, the errors of their coefficients, which are the same in all steps.
    Given values fix some combinations of the latents, and leave the others as they are (Waggoner and Zha 1999).

    Attributes
    ----------
    process, carrier : VARProcess
        The first gives the mean, and the second carries the errors forward.
    origin : Origin
    known : array, shape (steps, n_series)
        The deterministic part of the next rows.
    noise : Noise
        The errors one step ahead.
    extrapolation : array, shape (steps, n_directions)
        See `Uncertainty.extrapolation`.
    given : array, shape (steps, n_series)
        The values that are known already, and NaN elsewhere.
    """

    process: VARProcess
    carrier: VARProcess
    origin: Origin
    known: np.ndarray
    noise: Noise
    extrapolation: np.ndarray
    given: np.ndarray

    @property
    def steps(self) -> int:
        return len(self.known)

    @property
    def n_latents(self) -> int:
        n_vectors = self.steps + self.extrapolation.shape[1]
        return self.origin.loadings.shape[2] + n_vectors * self.noise.factor.shape[1]

    def mean(self) -> np.ndarray:
        """Shape (steps, n_series)."""
        mean = self.process.run(self.known, self.origin.rows)
        if not self._is_given.any():
            return mean
        directions, scores = self._fixed
        latents = directions @ (scores @ (self.given - mean)[self._is_given])
        return np.where(self._is_given, self.given, mean + self._errors(latents[:, None])[..., 0])

    def variance(self) -> np.ndarray:
        """Shape (steps, n_series) (Lütkepohl 2005, section 2.2.2)."""
        variance = np.cumsum(self.shock_variances, axis=0)
        variance += _squared_norms(self._origin_effects())
        for distances in self.extrapolation.T:
            variance += _squared_norms(self._coefficient_effects(distances))
        if self._is_given.any():
            directions, _ = self._fixed
            variance -= _squared_norms(iter(self._errors(directions)))
        return np.where(self._is_given, 0, variance.clip(0))

    def draw_errors(self, n_paths: int, rng: np.random.Generator) -> np.ndarray:
        """Gaussian departures from the mean, shape (n_paths, steps, n_series)."""
        require_memory(8.0 * n_paths * (2 * self.n_latents + 4 * self.known.size), "This simulation")
        latents = rng.standard_normal((self.n_latents, n_paths))
        if self._is_given.any():
            directions, _ = self._fixed
            latents -= directions @ (directions.T @ latents)
        return self._errors(latents).transpose(2, 0, 1) * ~self._is_given

    @cached_property
    def shock_variances(self) -> np.ndarray:
        """Row h is the variance that a shock adds to each series h steps later."""
        return _squared_norms(self._shock_effects())

    @cached_property
    def _is_given(self) -> np.ndarray:
        return ~np.isnan(self.given)

    @cached_property
    def _fixed(self) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal directions of the latents that are fixed, and the matrix from surprises to their scores."""
        require_memory(32.0 * self._is_given.sum() * self.n_latents, "Conditioning on this many given values")
        loadings = self._given_loadings()
        sizes = np.linalg.norm(loadings, axis=1)
        sizes[sizes == 0] = 1
        loadings /= sizes[:, None]
        variances, combinations = np.linalg.eigh(loadings @ loadings.T)
        is_kept = variances > REDUNDANT * variances[-1]
        whitener = combinations[:, is_kept] / np.sqrt(variances[is_kept])
        return loadings.T @ whitener, whitener.T / sizes

    def _given_loadings(self) -> np.ndarray:
        """The effect of every latent on each given value, shape (n_given, n_latents)."""
        steps, columns = np.nonzero(self._is_given)

        def in_given_cells(effects: Iterator[np.ndarray]) -> np.ndarray:
            return np.vstack([effect[is_given] for effect, is_given in zip(effects, self._is_given, strict=True)])

        of_shocks = np.zeros((len(steps), self.steps, self.noise.factor.shape[1]))
        for delay, effect in enumerate(self._shock_effects()):
            reached = np.flatnonzero(steps >= delay)
            of_shocks[reached, steps[reached] - delay] = effect[columns[reached]]
        of_coefficients = [in_given_cells(self._coefficient_effects(distances)) for distances in self.extrapolation.T]
        return np.hstack([in_given_cells(self._origin_effects()), of_shocks.reshape(len(steps), -1), *of_coefficients])

    def _errors(self, latents: np.ndarray) -> np.ndarray:
        """The errors that latents of shape (n_latents, n_paths) give, shape (steps, n_series, n_paths)."""
        of_origin, others = np.split(latents, [self.origin.loadings.shape[2]])
        vectors = others.reshape(self.steps + self.extrapolation.shape[1], self.noise.factor.shape[1], latents.shape[1])
        shocks = vectors[: self.steps] + np.tensordot(self.extrapolation, vectors[self.steps :], 1)
        return self.carrier.run(self.noise.factor @ shocks, self.origin.loadings @ of_origin)

    def _shock_effects(self) -> Iterator[np.ndarray]:
        return propagate(self.carrier, self.noise.factor, self.steps - 1)

    def _origin_effects(self) -> Iterator[np.ndarray]:
        return self.carrier.iterate(repeat(0.0, self.steps), self.origin.loadings)

    def _coefficient_effects(self, distances: np.ndarray) -> Iterator[np.ndarray]:
        return self.carrier.iterate(distance * self.noise.factor for distance in distances)


def _squared_norms(effects: Iterator[np.ndarray]) -> np.ndarray:
    return np.array([np.einsum("ij,ij->i", effect, effect) for effect in effects])
