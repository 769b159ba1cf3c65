"""Quadratic losses f(B) = f(0) − ⟨cross, B⟩ + ½⟨B, hessian(B)⟩."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from lagspec.kernels import kernel, strips, thread_map

# A sparse product beats BLAS only for a matrix with at least this side, and under this share of non-zeros.
LEAST_SPARSE_SIDE = 64
LARGEST_SPARSE_SHARE = 0.15
# So many rows tell the share of non-zeros well enough.
SAMPLED_ROWS = 16


class Loss(Protocol):
    """What a solver needs to know of a quadratic loss."""

    @property
    def cross(self) -> np.ndarray:
        """Minus the gradient at zero, in the shape of the coefficients."""

    @property
    def at_zero(self) -> float:
        """The loss of zero coefficients."""

    def hessian(self, coef: np.ndarray) -> np.ndarray:
        """The Hessian applied to the coefficients, as a new array of their shape."""


@dataclass(frozen=True)
class LeastSquares:
    """(1/2n)‖Y − XBᵀ‖², held as second moments. B has shape (n_targets, n_features).

    Attributes
    ----------
    gram : ndarray of shape (n_features, n_features)
        XᵀX/n. Its dtype sets the solvers' precision.
    cross : ndarray of shape (n_targets, n_features)
        YᵀX/n, with unobserved targets counted as zero.
    energy : ndarray of shape (n_targets,)
        Each target's mean square, counted likewise.
    gap_rows : ndarray of shape (n_gap_rows, n_features)
        The rows of X/√n at which some target is unobserved.
    gaps : ndarray of bool, of shape (n_targets, n_gap_rows)
        True where the target is unobserved.
    """

    gram: np.ndarray
    cross: np.ndarray
    energy: np.ndarray
    gap_rows: np.ndarray
    gaps: np.ndarray

    @classmethod
    def from_samples(cls, X: np.ndarray, Y: np.ndarray) -> Self:
        """The loss of predicting the rows of Y from the rows of X.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            Finite predictors.
        Y : array_like of shape (n_samples, n_targets)
            Targets, with NaN where one is unobserved.

        Returns
        -------
        LeastSquares
        """
        X = np.asarray(X, float)
        Y = np.asarray(Y, float)
        if X.ndim != 2 or Y.ndim != 2 or len(X) != len(Y) or not np.isfinite(X).all():
            raise ValueError("X and Y must be matrices with the same number of rows, and X must be finite.")
        n_samples = len(X)
        missing = np.isnan(Y)
        has_gap = missing.any(axis=1)
        Y = np.where(missing, 0, Y)
        return cls(
            gram=X.T @ X / n_samples,
            cross=Y.T @ X / n_samples,
            energy=np.square(Y).mean(axis=0),
            gap_rows=X[has_gap] / n_samples**0.5,
            gaps=np.ascontiguousarray(missing[has_gap].T),
        )

    @property
    def at_zero(self) -> float:
        """The loss of zero coefficients."""
        return float(self.energy.sum()) / 2

    def hessian(self, coef: np.ndarray) -> np.ndarray:
        """Each row of coef times the Gram matrix of the samples at which its target is observed."""
        product = sparse_product(coef, self.gram)
        if len(self.gap_rows):
            product -= self.unobserved_part(coef)
        return product

    def unobserved_part(self, coef: np.ndarray) -> np.ndarray:
        """Each row of coef times the Gram matrix of the samples at which its target is not observed."""
        part = np.zeros(coef.shape, self.gram.dtype)
        _add_unobserved(part, np.ascontiguousarray(coef, part.dtype), self.gap_rows, self.gaps)
        return part

    def blocks(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The Gram matrix of each group of `size` features, which lie n_groups apart, taken apart.

        Returns
        -------
        eigenvalues : ndarray of shape (n_groups, size)
            In rising order. None is below the rounding error of its group's largest.
        eigenvectors : ndarray of shape (n_groups, size, size)
        """
        if size not in self._blocks:
            self._blocks[size] = _eigenpairs_of_blocks(self.gram, size)
        return self._blocks[size]

    def has_blocks(self, size: int) -> bool:
        """Whether `blocks` of this size have been worked out, and now cost nothing."""
        return size in self._blocks

    @cached_property
    def _blocks(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        return {}


@dataclass(frozen=True)
class Distance:
    """½‖M − B‖² over the observed entries, the loss of robust PCA.

    Attributes
    ----------
    cross : ndarray of shape (n_rows, n_columns)
        M, with zero where it is unobserved.
    observed : ndarray of bool, of the same shape, optional
        By default, every entry is observed.
    """

    cross: np.ndarray
    observed: np.ndarray | None = None

    @property
    def at_zero(self) -> float:
        """The loss of a zero matrix."""
        return float(np.square(self.cross).sum(dtype=float)) / 2

    def hessian(self, coef: np.ndarray) -> np.ndarray:
        """A copy of coef with zero at the unobserved entries."""
        if self.observed is None:
            return coef.copy()
        return coef * self.observed


def _eigenpairs_of_blocks(gram: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    if size == 1:
        return gram.diagonal().astype(float)[:, None], np.ones((len(gram), 1, 1))
    n_groups = len(gram) // size
    blocks = np.einsum("kglg->gkl", gram.reshape(size, n_groups, size, n_groups))
    values, vectors = np.linalg.eigh(blocks.astype(float))
    return np.maximum(values, np.finfo(gram.dtype).eps * values[:, -1:]), vectors


def sparse_product(coef: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """coef @ matrix, skipping coef's zeros when they make that faster.

    Parameters
    ----------
    coef : ndarray of shape (n_targets, n_features)
    matrix : ndarray of shape (n_features, n_columns)

    Returns
    -------
    ndarray of shape (n_targets, n_columns)
        In the matrix's precision.
    """
    coef = coef.astype(matrix.dtype, copy=False)
    product = np.empty((len(coef), matrix.shape[1]), matrix.dtype)
    n_products: float = len(coef) * matrix.size
    share = _share_used(coef) if min(matrix.shape) >= LEAST_SPARSE_SIDE else 1
    is_sparse = share < LARGEST_SPARSE_SHARE
    if is_sparse:
        n_products *= share / LARGEST_SPARSE_SHARE
        coef = np.ascontiguousarray(coef)
        matrix = np.ascontiguousarray(matrix)
    multiply = _multiply_sparse if is_sparse else np.matmul
    thread_map(lambda rows: multiply(coef[rows], matrix, product[rows]), strips(len(coef), n_products))
    return product


@kernel
def _multiply_sparse(coef: np.ndarray, matrix: np.ndarray, product: np.ndarray) -> None:
    """Rows of the matrix are added four at a time, which saves loads and stores of the product."""
    used = np.empty(coef.shape[1] + 1, np.uint32)
    for i in range(len(coef)):
        # Every column is written, and only a used one is counted: a branch here could not be predicted.
        n_used = np.uint64(0)
        for column in range(coef.shape[1]):
            used[n_used] = column
            n_used += np.uint64(coef[i, column] != 0)
        product[i] = 0
        n_batched = np.int64(n_used) // 4 * 4
        for first in range(0, n_batched, 4):
            a, b, c, d = used[first], used[first + 1], used[first + 2], used[first + 3]
            of_a, of_b, of_c, of_d = coef[i, a], coef[i, b], coef[i, c], coef[i, d]
            for k in range(matrix.shape[1]):
                product[i, k] += of_a * matrix[a, k] + of_b * matrix[b, k] + of_c * matrix[c, k] + of_d * matrix[d, k]
        for j in used[n_batched:n_used]:
            value = coef[i, j]
            for k in range(matrix.shape[1]):
                product[i, k] += value * matrix[j, k]


@kernel
def _add_unobserved(part: np.ndarray, coef: np.ndarray, gap_rows: np.ndarray, gaps: np.ndarray) -> None:
    for t in range(len(gap_rows)):
        for i in range(len(coef)):
            if gaps[i, t]:
                fit = part.dtype.type(0)
                for j in range(coef.shape[1]):
                    fit += coef[i, j] * gap_rows[t, j]
                for j in range(coef.shape[1]):
                    part[i, j] += fit * gap_rows[t, j]


def _share_used(coef: np.ndarray) -> float:
    sample = coef[:: len(coef) // SAMPLED_ROWS + 1]
    return np.count_nonzero(sample != 0) / sample.size
