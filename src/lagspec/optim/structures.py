"""Structures: norms that are a weighted sum of magnitudes, with their proximal maps and projections."""

from collections.abc import Callable, Sequence
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from lagspec.optim.eigen import chebyshev_filter, eigenpairs, largest_eigenvalue, subspace_step
from lagspec.optim.threshold import ball_threshold

Compose = Callable[[np.ndarray], np.ndarray]
Step = Callable[[np.ndarray, float], tuple[np.ndarray, float]]


class Structure(BaseEstimator):
    """A norm R(x) = Σ wₖ mₖ(x) over the magnitudes m of a matrix. A subclass defines `decompose`.

    Parameters
    ----------
    alpha : add the penalty alpha·R(x) to the loss.
    radius : constrain R(x) ≤ radius. With neither alpha nor radius, `VAR` tunes alpha.
    weights : one per magnitude, 1 by default. 0 leaves a magnitude free, and infinity holds it at zero.
    """

    def __init__(self, alpha: float | None = None, radius: float | None = None, weights: Any = None) -> None:
        self.alpha = alpha
        self.radius = radius
        self.weights = weights

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """The magnitudes of x, and a function that builds the like matrix with smaller magnitudes."""
        raise NotImplementedError

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        return self.decompose(x)[0]

    def default_weights(self, entries: np.ndarray) -> np.ndarray | None:
        """Weights to tune with, given a wanted weight for each matrix entry; None if they cannot apply."""
        return None

    def degrees_of_freedom(self, x: np.ndarray) -> np.ndarray:
        """The number of fitted parameters in each row of x."""
        return np.count_nonzero(x, axis=1)

    def norm(self, x: np.ndarray) -> float:
        return self._total(self.magnitudes(x))

    def dual_norm(self, x: np.ndarray) -> float:
        return largest_ratio(self.magnitudes(x), self._weights)

    def prox(self, x: np.ndarray, threshold: float) -> np.ndarray:
        """The z that minimises ½‖z − x‖² + threshold·R(z)."""
        return self.replace(alpha=threshold, radius=None).step(x, 1.0)[0]

    def project(self, x: np.ndarray, radius: float) -> np.ndarray:
        """The point nearest to x in the ball R(z) ≤ radius."""
        return self.replace(alpha=None, radius=radius).step(x, 1.0)[0]

    def step(self, x: np.ndarray, size: float) -> tuple[np.ndarray, float]:
        """The projection of x, or its proximal step of this size; and the penalty at the result."""
        magnitudes, compose = self.decompose(x)
        shrunk, penalty = self._shrink(magnitudes, size)
        return compose(shrunk), penalty

    def stepper(self) -> Step:
        """`step` for one run of a solver, which may carry something over from call to call."""
        return self.step

    def _shrink(self, magnitudes: np.ndarray, size: float) -> tuple[np.ndarray, float]:
        weights = self._weights
        if self.radius is None:
            threshold = size * (self.alpha or 0.0)
        else:
            threshold = ball_threshold(magnitudes, self.radius, weights)
        # The floor keeps 0·∞ from arising, so that an infinite weight always gives a zero.
        shrunk = magnitudes - (threshold if weights is None else max(threshold, 1e-300) * weights)
        shrunk = np.maximum(shrunk, 0, out=shrunk).astype(magnitudes.dtype, copy=False)
        return shrunk, self.alpha * self._total(shrunk) if self.alpha else 0.0

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise ValueError unless the settings suit a matrix of this shape."""
        name = type(self).__name__
        if self.alpha is not None and self.radius is not None:
            raise ValueError(f"{name} takes alpha or radius, not both.")
        for label, value in (("alpha", self.alpha), ("radius", self.radius)):
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name}'s {label} must be a finite number of at least 0, not {value!r}.")
        if (weights := self._weights) is not None:
            expected = self.magnitudes(np.zeros(shape, np.float32)).shape
            if weights.shape != expected or not (weights >= 0).all():
                raise ValueError(f"{name}'s weights must be at least 0, with shape {expected}.")

    def replace(self, **settings: Any) -> Self:
        """A copy with other settings. Unlike `clone`, it shares the arrays."""
        other = copy(self)
        other.__dict__.update(settings)
        return other

    @property
    def is_set(self) -> bool:
        return self.alpha is not None or self.radius is not None

    @property
    def blocks(self) -> list["Structure"]:
        return [self]

    def __add__(self, other: "Structure | Sum") -> "Sum":
        return Sum(self, other)

    @property
    def _weights(self) -> np.ndarray | None:
        return None if self.weights is None else np.asarray(self.weights, dtype=float)

    def _total(self, magnitudes: np.ndarray) -> float:
        if (weights := self._weights) is None:
            return float(magnitudes.sum(dtype=float))
        used = magnitudes > 0
        return float(magnitudes[used] @ weights[used])


class Sparse(Structure):
    """Few non-zero entries: the ℓ1 norm. Weights have the shape of the matrix."""

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        if np.iscomplexobj(x):
            return np.abs(x), lambda shrunk: np.sign(x) * shrunk
        return np.abs(x), lambda shrunk: np.copysign(shrunk, x)

    def default_weights(self, entries: np.ndarray) -> np.ndarray:
        return entries


class GroupSparse(Structure):
    """Few non-zero groups of entries: the sum of the groups' Euclidean norms.

    Parameters
    ----------
    groups : by default, a group is one pair of series over all lags. With a label for each series
        (a sequence; `VAR` also takes a mapping from column names), it is one pair of labels over all lags.
        An array of the matrix's shape labels each entry. Weights follow the sorted labels.
    """

    def __init__(
        self, alpha: float | None = None, radius: float | None = None, weights: Any = None, groups: Any = None
    ) -> None:
        super().__init__(alpha, radius, weights)
        self.groups = groups

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        norms, spread = self._pool(np.square(np.abs(x)))
        norms = np.sqrt(norms).astype(x.real.dtype, copy=False)
        return norms, lambda shrunk: spread(_ratio(shrunk, norms)) * x

    def default_weights(self, entries: np.ndarray) -> np.ndarray:
        # Noise gives a group a norm that grows with the root of its size.
        return np.sqrt(self._pool(np.square(entries))[0])

    def _pool(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """Sums of x over groups, and the function that gives each entry its group's value."""
        if np.ndim(self.groups) == 2:
            index = np.unique(self.groups, return_inverse=True)[1].reshape(np.shape(self.groups))
            if index.shape != x.shape:
                raise ValueError(f"groups has shape {index.shape}, but the matrix has shape {x.shape}.")
            return np.bincount(index.ravel(), x.ravel()), lambda values: values[index]
        n_series, (lags, rest) = len(x), divmod(x.shape[1], len(x))
        if rest or (self.groups is not None and np.shape(self.groups) != (n_series,)):
            raise ValueError(f"groups needs a label for each of {n_series} series, or for each entry of {x.shape}.")
        pairs = x.reshape(n_series, lags, n_series).sum(axis=1)
        if self.groups is None:
            return pairs, lambda values: np.tile(values, lags)
        labels, index = np.unique(self.groups, return_inverse=True)
        member = np.eye(len(labels), dtype=x.dtype)[index]
        return member.T @ pairs @ member, lambda values: np.tile(values[index][:, index], lags)


class LowRank(Structure):
    """Few non-zero singular values: the nuclear norm.

    Weights go with the singular values from the largest down, and must not decrease. Unequal weights
    make the problem non-convex; the solver then returns a stationary point.
    """

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        return self._from_eigenpairs(x, *eigenpairs(_short_gram(x)))

    def stepper(self) -> Step:
        """Steps that track the leading singular vectors from one to the next, in place of finding them all."""
        known: tuple[np.ndarray, np.ndarray] | None = None

        def step(x: np.ndarray, size: float) -> tuple[np.ndarray, float]:
            nonlocal known
            gram = _short_gram(x)
            while True:
                if known:
                    subspace = subspace_step(gram.__matmul__, chebyshev_filter(gram, *known), gram.dtype)
                    squares, vectors = subspace.values, subspace.vectors
                else:
                    squares, vectors = eigenpairs(gram)
                values, compose = self._from_eigenpairs(x, squares, vectors)
                shrunk, penalty = self._shrink(values, size)
                rank, was_tracked, known = int(np.count_nonzero(shrunk)), known is not None, None
                if not was_tracked or rank + 2 < len(squares):  # else the rank may have outgrown what is tracked
                    break
            if (tracked := rank + max(8, rank // 2)) <= len(gram) // 2 and squares[0] > 0:
                known = squares[:tracked], vectors[:, :tracked]
            return compose(shrunk), penalty

        return step

    @staticmethod
    def _from_eigenpairs(x: np.ndarray, squares: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, Compose]:
        values = np.zeros(len(vectors), squares.dtype)
        values[: len(squares)] = np.sqrt(np.maximum(squares, 0))

        def compose(shrunk: np.ndarray) -> np.ndarray:
            kept = np.flatnonzero(shrunk)
            basis = vectors[:, kept]
            scaled = basis * (shrunk[kept] / values[kept])
            return (x @ basis.conj()) @ scaled.T if len(x) > x.shape[1] else scaled @ (basis.conj().T @ x)

        return values, compose

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        # Squaring loses the small singular values, which a norm must count as the zeros that they are.
        values = np.linalg.svd(x, compute_uv=False)
        return np.where(values > 10 * np.finfo(values.dtype).eps * values[0], values, 0)

    def dual_norm(self, x: np.ndarray) -> float:
        if (weights := self._weights) is None:
            return max(largest_eigenvalue(_short_gram(x)), 0) ** 0.5
        return largest_ratio(np.sqrt(np.linalg.eigvalsh(_short_gram(x)).clip(0)), weights)

    def rank(self, x: np.ndarray) -> int:
        values = self.magnitudes(x)
        return int(np.count_nonzero(values > 1e-5 * values[0]))

    def degrees_of_freedom(self, x: np.ndarray) -> np.ndarray:
        rank = self.rank(x)
        return np.full(len(x), rank * (sum(x.shape) - rank) / len(x))

    def check(self, shape: tuple[int, ...]) -> None:
        super().check(shape)
        if (weights := self._weights) is not None and (weights[1:] < weights[:-1]).any():
            raise ValueError("LowRank's weights must not decrease.")


class Sum(BaseEstimator):
    """A matrix that is the sum of structured blocks, written `Sparse() + LowRank()`."""

    def __init__(self, first: "Structure | Sum", second: "Structure | Sum") -> None:
        self.first = first
        self.second = second

    @property
    def blocks(self) -> list[Structure]:
        return self.first.blocks + self.second.blocks

    def __add__(self, other: "Structure | Sum") -> "Sum":
        return Sum(self, other)

    def __repr__(self) -> str:
        return f"{self.first!r} + {self.second!r}"


NAMED = {"sparse": Sparse, "group-sparse": GroupSparse, "low-rank": LowRank}


def as_structures(structure: Any) -> list[Structure]:
    """The blocks of a structure, of a name such as "sparse+low-rank", or (no blocks) of None."""
    if isinstance(structure, Structure | Sum):
        return structure.blocks
    if structure is None or structure == "none":
        return []
    names = [name.strip() for name in str(structure).split("+")]
    if not set(names) <= set(NAMED):
        raise ValueError(f"Unknown structure {structure!r}: use {', '.join(NAMED)}, a sum of them, or None.")
    return [NAMED[name]() for name in names]


def is_l1(blocks: Sequence[Structure]) -> bool:
    """Whether the blocks are one ℓ1 norm, which treats each target by itself."""
    return len(blocks) == 1 and type(blocks[0]) is Sparse


def per_weight(magnitudes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Magnitudes per unit of weight, and zero where they are not penalised."""
    return magnitudes if weights is None else _ratio(magnitudes, np.asarray(weights))


def largest_ratio(magnitudes: np.ndarray, weights: np.ndarray | None) -> float:
    return float(per_weight(magnitudes, weights).max())


def _short_gram(x: np.ndarray) -> np.ndarray:
    """The Gram matrix of the short side. It has all that shrinking needs, at a fraction of the cost of an SVD."""
    wide = x.T if len(x) > x.shape[1] else x
    return wide @ wide.conj().T


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
