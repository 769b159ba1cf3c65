"""The weights of a penalty, as a product of separate parts.

A magnitude's weight is the user's weight × lag decay × free own lags × noise scale × reweighting.
The user's weights stay on the structure; a `Weighting` holds the other four.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from lagspec.optim.structures import Structure
from lagspec.var.design import own_lags

LEAST_NOISE = 1e-3  # of the mean noise; a series that is predicted exactly would otherwise go unpenalised
NEGLIGIBLE = 1e-6  # of the largest magnitude; smaller ones are the solver's rounding, and count as zero


@dataclass(frozen=True)
class Weighting:
    """What multiplies the user's weights.

    Attributes
    ----------
    lag_decay : float
        Lag l is penalised l to this power times as much as lag 1.
    free_own_lags : bool
        Leave each series' effect on itself unpenalised.
    noise : array of shape (n_series,), optional
        Each target's noise. A series with little noise needs less of a penalty.
    earlier_fit : list of arrays, optional
        A part for each structure. What was large in it is penalised less, and what was zero stays zero (Zou 2006).
    """

    lag_decay: float = 0
    free_own_lags: bool = False
    noise: np.ndarray | None = None
    earlier_fit: Sequence[np.ndarray] | None = None

    def apply(self, structures: Sequence[Structure], shape: tuple[int, int]) -> list[Structure]:
        """Copies of the structures, with all the parts multiplied into their weights.

        A structure whose alpha or radius is given states its own problem, so only `free_own_lags` changes it.

        Parameters
        ----------
        structures : list of Structure
            As the user gave them.
        shape : tuple
            The shape of [A₁ … A_lags].
        """
        weighted = []
        for position, structure in enumerate(structures):
            if structure.is_set:
                factors = self._freed(structure, shape)
            elif self.earlier_fit is None:
                factors = self._first_stage(structure, shape)
            else:
                factors = self._reweighted(structure, self.earlier_fit[position])
            weighted.append(structure.replace(weights=_product(structure.weights, factors)))
        return weighted

    def entries(self, shape: tuple[int, int], dtype: DTypeLike = float) -> np.ndarray:
        """Lag decay × free own lags × noise scale, for each entry of [A₁ … A_lags]. It may be a read-only view."""
        n_series, n_features = shape
        lags = np.arange(n_features) // n_series + 1
        entries = (lags[None, :] ** float(self.lag_decay)).astype(dtype)
        if self.noise is not None:
            entries = entries * relative_noise(self.noise)[:, None].astype(dtype)
        if self.free_own_lags:
            entries = entries * ~own_lags(shape)
        return np.broadcast_to(entries, shape)

    def _freed(self, structure: Structure, shape: tuple[int, int]) -> np.ndarray | None:
        if not self.free_own_lags:
            return None
        pooled = structure.default_weights((~own_lags(shape)).astype(float))
        return None if pooled is None else (pooled > 0).astype(float)

    def _first_stage(self, structure: Structure, shape: tuple[int, int]) -> np.ndarray | None:
        entries = self.entries(shape)
        pooled = structure.default_weights(entries)
        if pooled is None or pooled.min() == pooled.max():
            return None
        if structure.weights is None:
            return pooled
        # The user's weights take the place of the allowance for a group's size.
        return pooled / structure.default_weights(np.ones(shape))

    def _reweighted(self, structure: Structure, part: np.ndarray) -> np.ndarray:
        magnitudes = structure.magnitudes(part)
        pooled = structure.default_weights(self.entries(part.shape, magnitudes.dtype))
        kept = np.flatnonzero(magnitudes > NEGLIGIBLE * magnitudes.max())
        variances = 1.0 if pooled is None else np.square(pooled.flat[kept])
        factors = np.full(magnitudes.shape, np.inf, magnitudes.dtype)
        factors.put(kept, variances / magnitudes.take(kept))
        if self.free_own_lags and pooled is not None:
            factors[pooled == 0] = 0
        return factors


def relative_noise(noise: np.ndarray) -> np.ndarray:
    """Each series' noise over the mean of all, and never near zero."""
    return np.maximum(noise / (noise.mean() or 1), LEAST_NOISE)


def _product(given: np.ndarray | None, factors: np.ndarray | None) -> np.ndarray | None:
    """The user's weights times the factors. What the user frees, or holds at zero, stays so."""
    if given is None:
        return factors
    if factors is None:
        return given
    return np.multiply(given, factors, out=given.copy(), where=(given > 0) & np.isfinite(given))
