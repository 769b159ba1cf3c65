"""The two parts that a fit gives a matrix, in the matrix's own units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from lagspec.kernels import kernel
from lagspec.robust.alternation import Fit
from lagspec.robust.medians import GAUSSIAN_MEDIAN
from lagspec.robust.problem import EXACT_MARGIN, LEAST_OUTLIER, Problem
from lagspec.robust.residuals import by_strip

# The chance that Gaussian noise alone gives any outlier in the whole matrix
FALSE_ALARM = 0.01


@dataclass(frozen=True)
class Parts:
    """matrix ≈ low_rank + sparse.

    Attributes
    ----------
    low_rank, sparse : ndarray of the matrix's shape
    rank : int
    row_matches, column_matches : ndarray of int
        The entries of each row, and of each column, that `low_rank` matches as most must in an exact fit.
    """

    low_rank: np.ndarray
    sparse: np.ndarray
    rank: int
    row_matches: np.ndarray
    column_matches: np.ndarray

    @classmethod
    def of(cls, problem: Problem, fit: Fit, noises: np.ndarray | float = 0.0) -> Self:
        """Form both parts in one pass over the matrix. `noises` are the columns', in standard units."""
        matrix = problem.matrix
        dtype = problem.units.dtype
        left, right, rank = _in_given_units(problem, fit)
        left = left.astype(dtype)
        right = right.T.astype(dtype, order="C")
        distance = -ndtri(FALSE_ALARM / 2 / problem.n_observed)
        far = np.maximum(distance * np.maximum(noises, fit.scales.columns), LEAST_OUTLIER * problem.goals)
        far = (far * problem.units).astype(dtype)
        near = (GAUSSIAN_MEDIAN * EXACT_MARGIN * problem.goals * problem.units).astype(dtype)
        low_rank = np.empty(matrix.shape, dtype)
        sparse = np.empty(matrix.shape, dtype)
        row_matches = np.empty(len(matrix), int)

        def form(rows: slice) -> np.ndarray:
            np.matmul(left[rows], right, out=low_rank[rows])
            arrays = (matrix[rows], low_rank[rows], sparse[rows])
            row_matches[rows], column_matches = _compare(*arrays, problem.row_sizes[rows], near, far)
            return column_matches

        column_matches = np.sum(by_strip(form, matrix.shape), axis=0)
        return cls(low_rank, sparse, rank, row_matches, column_matches)


def largest_noise(problem: Problem) -> float:
    """The largest singular value that noise of scale 1 gives a fit to the observed entries."""
    n_rows, n_columns = problem.matrix.shape
    return (n_rows**0.5 + n_columns**0.5) / problem.observed_share**0.5


def _in_given_units(problem: Problem, fit: Fit) -> tuple[np.ndarray, np.ndarray, int]:
    """Factors of the low-rank part in the matrix's units, and its rank.

    The offsets add one to the rank, unless a change that noise could make puts them in the span of the components.
    """
    scales = fit.scales
    left = fit.factors.left / scales.rows[:, None]
    right = fit.factors.right / scales.columns[:, None]
    right[:, 0] += problem.centres / (problem.units * scales.columns)
    left_gram = left.T @ left
    right_gram = right.T @ right
    # The offsets are `mix` of the components' right vectors, and `rest`.
    mix = np.append(1, -np.linalg.solve(right_gram[1:, 1:], right_gram[1:, 0]))
    rest = right @ mix
    # The least change that removes `rest` moves all right vectors along it.
    shares = np.linalg.solve(left_gram, mix)
    shares /= shares @ mix
    change = np.linalg.norm(rest) * (shares @ left_gram @ shares) ** 0.5
    rank = len(mix)
    if change <= (largest_noise(problem) if fit.is_noisy else problem.matrix.size**0.5):
        right -= np.outer(rest, shares)
        rank -= 1
    # Left vectors with entries near 1 leave the right ones in the range of the matrix's dtype.
    sizes = np.sqrt(left_gram.diagonal() / len(left))
    right *= sizes
    right *= (scales.columns * problem.units)[:, None]
    return fit.factors.left / sizes, right, rank


@kernel
def _compare(
    matrix: np.ndarray, low_rank: np.ndarray, sparse: np.ndarray, sizes: np.ndarray, near: np.ndarray, far: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Put the residuals that are far into `sparse`, and count those that are near. Both grow with a row's size."""
    row_counts = np.empty(matrix.shape[0], np.int32)
    column_counts = np.zeros(matrix.shape[1], np.int32)
    for i in range(matrix.shape[0]):
        size = np.float32(sizes[i])
        count = np.int32(0)
        for j in range(matrix.shape[1]):
            residual = matrix[i, j] - low_rank[i, j]
            sparse[i, j] = residual if abs(residual) > size * far[j] else np.float32(0)
            is_near = abs(residual) <= size * near[j]
            count = np.int32(count + is_near)
            column_counts[j] += is_near
        row_counts[i] = count
    return row_counts, column_counts
