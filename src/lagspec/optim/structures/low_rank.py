"""Few non-zero singular values."""

from collections.abc import Callable

import numpy as np

from lagspec.optim.eigen import Eigensystem, Subspace, chebyshev_filter, largest_eigenvalue, subspace_step
from lagspec.optim.structures.base import Compose, Step, Structure, largest_ratio

# A singular value under this share of the largest does not count towards the rank: float32 cannot tell it from zero.
RANK_TOLERANCE = 1e-5
# The SVD of an exactly low-rank matrix gives its zeros as up to this many rounding errors of the largest value.
ROUNDING_ERRORS = 10
# Vectors tracked beyond the rank, so that it can grow by a few in one step.
LEAST_SPARE = 8
# The last tracked values are underestimates. A rank that leaves no more of them than this may have outgrown them.
UNRELIABLE_VALUES = 2


class LowRank(Structure):
    """Few non-zero singular values: the nuclear norm, shrunk as in Cai, Candès and Shen (2010).

    Parameters
    ----------
    alpha, radius : float, optional
        The penalty's strength, or a bound on the norm. With neither, `VAR` tunes alpha.
    weights : array_like of the length of the matrix's shorter side, optional
        They go with the singular values from the largest down, and must not decrease. Unequal weights make the
        problem non-convex; the solver then returns a stationary point.
    """

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """The magnitudes are the singular values, largest first."""
        system = Eigensystem(_short_gram(x))
        return _from_eigenpairs(x, system.values, system.vectors)

    def stepper(self) -> Step:
        """Steps that track the leading singular vectors from one to the next, in place of finding them all."""
        return _TrackedSteps(self)

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        """The singular values by a full SVD: squaring would lose the zeros, which a norm must count as such."""
        values = np.linalg.svd(x, compute_uv=False)
        rounding = ROUNDING_ERRORS * np.finfo(values.dtype).eps * values[0]
        return np.where(values > rounding, values, 0)

    def dual_norm(self, x: np.ndarray) -> float:
        """The largest singular value of x per unit of weight."""
        gram = _short_gram(x)
        weights = self._weights
        if weights is None:
            return max(largest_eigenvalue(gram), 0) ** 0.5
        squares = np.linalg.eigvalsh(gram).clip(0)
        return largest_ratio(np.sqrt(squares), weights)

    def rank(self, x: np.ndarray) -> int:
        """The number of singular values of x above 1e-5 of the largest."""
        values = self.magnitudes(x)
        return int(np.count_nonzero(values > RANK_TOLERANCE * values[0]))

    def degrees_of_freedom(self, x: np.ndarray) -> np.ndarray:
        """The parameters of a matrix of the rank of x, shared equally among its rows."""
        rank = self.rank(x)
        n_parameters = rank * (sum(x.shape) - rank)
        return np.full(len(x), n_parameters / len(x))

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise ValueError unless the settings suit a matrix of this shape."""
        super().check(shape)
        weights = self._weights
        if weights is not None and (weights[1:] < weights[:-1]).any():
            raise ValueError("LowRank's weights must not decrease.")


class _TrackedSteps:
    """`LowRank.step` for a matrix that changes little from one call to the next."""

    def __init__(self, structure: LowRank) -> None:
        self.structure = structure
        self.tracked: tuple[np.ndarray, np.ndarray] | None = None

    def __call__(self, x: np.ndarray, size: float) -> tuple[np.ndarray, float]:
        gram = _short_gram(x)
        system: Eigensystem | Subspace
        if self.tracked is None:
            system = Eigensystem(gram)
        else:
            system = subspace_step(gram.__matmul__, chebyshev_filter(gram, *self.tracked))
        squares = system.values
        values, compose = _from_eigenpairs(x, squares, system.vectors)
        shrunk, penalty = self.structure._shrink(values, size)
        rank = int(np.count_nonzero(shrunk))

        is_outgrown = self.tracked is not None and rank + UNRELIABLE_VALUES >= len(squares)
        self.tracked = None
        if is_outgrown:
            return self(x, size)
        n_tracked = rank + max(LEAST_SPARE, rank // 2)
        # Past half of the vectors, an exact step is as quick.
        if n_tracked <= len(gram) // 2 and squares[0] > 0:
            self.tracked = (squares[:n_tracked], system.vectors(n_tracked))
        return compose(shrunk), penalty


def _short_gram(x: np.ndarray) -> np.ndarray:
    """The Gram matrix of the short side. It has all that shrinking needs, at a fraction of the cost of an SVD."""
    if _is_tall(x):
        x = x.T
    return x @ x.conj().T


def _from_eigenpairs(
    x: np.ndarray, squares: np.ndarray, vectors: Callable[[int], np.ndarray]
) -> tuple[np.ndarray, Compose]:
    """`decompose` from leading eigenpairs of the short Gram matrix. The other singular values count as zero."""
    values = np.zeros(min(x.shape), squares.dtype)
    values[: len(squares)] = np.sqrt(np.maximum(squares, 0))

    def compose(shrunk: np.ndarray) -> np.ndarray:
        kept = np.flatnonzero(shrunk)
        basis = vectors(kept.max(initial=-1) + 1)[:, kept]
        scaled = basis * (shrunk[kept] / values[kept])
        if _is_tall(x):
            return (x @ basis.conj()) @ scaled.T
        return scaled @ (basis.conj().T @ x)

    return values, compose


def _is_tall(x: np.ndarray) -> bool:
    return x.shape[0] > x.shape[1]
