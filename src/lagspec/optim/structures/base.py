"""What all structures share, and their sums.

Proximal maps and projections follow Parikh and Boyd (2014), Proximal Algorithms, chapter 6.
"""

from collections.abc import Callable
from copy import deepcopy
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from lagspec.optim.threshold import ball_threshold

Compose = Callable[[np.ndarray], np.ndarray]
Step = Callable[[np.ndarray, float], tuple[np.ndarray, float]]

# Stands in for a penalty of zero, so that an infinite weight still gives an infinite penalty and not 0·∞.
LEAST_PENALTY = 1e-300


class Structure(BaseEstimator):
    """A norm R(x) = Σ wₖ mₖ(x) over the magnitudes m of a matrix. A subclass defines `decompose`.

    Every method takes x as an array of shape (n_targets, n_features), and leaves it unchanged.

    Parameters
    ----------
    alpha : float, optional
        Add the penalty alpha·R(x) to the loss.
    radius : float, optional
        Constrain R(x) ≤ radius. With neither alpha nor radius, `VAR` tunes alpha.
    weights : array_like, optional
        One for each magnitude, 1 by default. 0 leaves a magnitude free, and infinity holds it at zero.
    """

    was_tuned = False  # true in a `VAR.structure_` that tuning chose, so that a refit prepares the data as it did

    def __init__(self, alpha: float | None = None, radius: float | None = None, weights: Any = None) -> None:
        self.alpha = alpha
        self.radius = radius
        self.weights = weights

    def __sklearn_clone__(self) -> Self:
        return deepcopy(self)

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """Take a matrix apart.

        Parameters
        ----------
        x : ndarray of shape (n_targets, n_features)

        Returns
        -------
        magnitudes : ndarray
            Numbers of at least zero, in any shape that depends only on that of x.
        compose : callable
            Takes smaller magnitudes, and builds the matrix that has them and is otherwise like x.
        """
        raise NotImplementedError

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        """The magnitudes of x, as `decompose` gives them."""
        return self.decompose(x)[0]

    def default_weights(self, entries: np.ndarray) -> np.ndarray | None:
        """The weights to tune with.

        Parameters
        ----------
        entries : ndarray of shape (n_targets, n_features)
            The weight that is wanted for each entry of the matrix.

        Returns
        -------
        ndarray or None
            One weight for each magnitude, or None if weights on entries cannot apply to this structure.
        """
        return None

    def degrees_of_freedom(self, x: np.ndarray) -> np.ndarray:
        """The number of fitted parameters in each row of x, of shape (n_targets,)."""
        return (x != 0).sum(axis=1)

    def norm(self, x: np.ndarray) -> float:
        """R(x), the weighted sum of the magnitudes of x."""
        return self.weighted_sum(self.magnitudes(x))

    def weighted_sum(self, magnitudes: np.ndarray) -> float:
        """R of a matrix with these magnitudes. A zero with an infinite weight adds nothing."""
        if self.weights is None:
            return float(magnitudes.sum(dtype=float))
        used = np.flatnonzero(magnitudes > 0)
        return float(magnitudes.take(used) @ np.take(self.weights, used).astype(float))

    def dual_norm(self, x: np.ndarray) -> float:
        """The largest magnitude of x per unit of weight. Of a gradient at zero, the least alpha that gives zero."""
        return largest_ratio(self.magnitudes(x), self._weights)

    def prox(self, x: np.ndarray, threshold: float) -> np.ndarray:
        """The proximal map of the norm.

        Parameters
        ----------
        x : ndarray of shape (n_targets, n_features)
        threshold : float
            The amount by which a magnitude of weight 1 shrinks.

        Returns
        -------
        ndarray of shape (n_targets, n_features)
            The z that minimises ½‖z − x‖² + threshold·R(z).
        """
        penalised = self.replace(alpha=threshold, radius=None)
        return penalised.step(x, 1.0)[0]

    def project(self, x: np.ndarray, radius: float) -> np.ndarray:
        """The projection on to a ball of the norm.

        Parameters
        ----------
        x : ndarray of shape (n_targets, n_features)
        radius : float

        Returns
        -------
        ndarray of shape (n_targets, n_features)
            The point nearest to x with R(z) ≤ radius.
        """
        constrained = self.replace(alpha=None, radius=radius)
        return constrained.step(x, 1.0)[0]

    def step(self, x: np.ndarray, size: float) -> tuple[np.ndarray, float]:
        """The projection of x if the structure has a radius, and otherwise its proximal step.

        Parameters
        ----------
        x : ndarray of shape (n_targets, n_features)
        size : float
            The solver's step size, by which alpha is multiplied.

        Returns
        -------
        part : ndarray of shape (n_targets, n_features)
        penalty : float
            alpha·R(part), or zero with a radius.
        """
        magnitudes, compose = self.decompose(x)
        shrunk, penalty = self._shrink(magnitudes, size)
        return compose(shrunk), penalty

    def stepper(self) -> Step:
        """`step` for one run of a solver, which may carry something over from call to call."""
        return self.step

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise ValueError unless the settings suit a matrix of this shape."""
        name = type(self).__name__
        if self.alpha is not None and self.radius is not None:
            raise ValueError(f"{name} takes alpha or radius, not both.")
        for label, value in (("alpha", self.alpha), ("radius", self.radius)):
            if value is None:
                continue
            if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
                raise ValueError(f"{name}'s {label} must be a finite number of at least 0, not {value!r}.")
        weights = self._weights
        if weights is None:
            return
        expected = self.magnitudes(np.zeros(shape, np.float32)).shape
        if weights.shape != expected or not (weights >= 0).all():
            raise ValueError(f"{name}'s weights must be at least 0, with shape {expected}.")

    def replace(self, **settings: Any) -> Self:
        """A copy with the given constructor arguments changed. Unlike `clone`, it shares the arrays."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, **settings)
        return other

    @property
    def is_set(self) -> bool:
        """Whether alpha or radius is given, so that nothing is left to tune."""
        return self.alpha is not None or self.radius is not None

    def __add__(self, other: "Structure | Sum") -> "Sum":
        return Sum(self, other)

    @property
    def _weights(self) -> np.ndarray | None:
        if self.weights is None:
            return None
        return np.asarray(self.weights, dtype=float)

    def _shrink(self, magnitudes: np.ndarray, size: float) -> tuple[np.ndarray, float]:
        """The magnitudes after a step of this size, and their penalty."""
        weights = self._weights
        if self.radius is None:
            threshold = size * (self.alpha or 0.0)
        else:
            threshold = ball_threshold(magnitudes, self.radius, weights)

        cuts: float | np.ndarray = threshold
        if weights is not None:
            cuts = max(threshold, LEAST_PENALTY) * weights
        shrunk = magnitudes - cuts
        np.maximum(shrunk, 0, out=shrunk)
        shrunk = shrunk.astype(magnitudes.dtype, copy=False)

        if not self.alpha:
            return shrunk, 0.0
        return shrunk, self.alpha * self.weighted_sum(shrunk)


class Sum(BaseEstimator):
    """A matrix that is the sum of parts with a structure each, written `Sparse() + LowRank()`.

    Parameters
    ----------
    first, second : Structure or Sum
    """

    def __init__(self, first: "Structure | Sum", second: "Structure | Sum") -> None:
        self.first = first
        self.second = second

    def __add__(self, other: "Structure | Sum") -> "Sum":
        return Sum(self, other)

    def __repr__(self) -> str:
        return f"{self.first!r} + {self.second!r}"


def per_weight(magnitudes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Magnitudes per unit of weight.

    Parameters
    ----------
    magnitudes : ndarray
    weights : ndarray of the same shape, or None for ones

    Returns
    -------
    ndarray of the same shape
        Zero where a magnitude is not penalised.
    """
    if weights is None:
        return magnitudes
    return ratio_or_zero(magnitudes, np.asarray(weights))


def largest_ratio(magnitudes: np.ndarray, weights: np.ndarray | None) -> float:
    """The largest entry of `per_weight(magnitudes, weights)`."""
    return float(per_weight(magnitudes, weights).max())


def ratio_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The ratio of two arrays of one shape, and zero where the denominator is zero."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
