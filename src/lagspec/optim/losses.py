"""Quadratic losses f(B) = f(0) − ⟨cross, B⟩ + ½⟨B, hessian(B)⟩."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.sparse import csr_array


class Loss(Protocol):
    @property
    def cross(self) -> np.ndarray: ...

    @property
    def at_zero(self) -> float: ...

    def hessian(self, coef: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class LeastSquares:
    """(1/2n)‖Y − XBᵀ‖², held as second moments. B has shape (n_targets, n_features).

    Attributes
    ----------
    gram : XᵀX/n, shape (n_features, n_features). Its dtype sets the solvers' precision.
    cross : YᵀX/n, shape (n_targets, n_features), with unobserved targets counted as zero.
    energy : each target's mean square, counted likewise.
    gap_rows : the rows of X/√n at which some target is unobserved.
    gaps : shape (n_targets, len(gap_rows)), true where the target is unobserved.
    """

    gram: np.ndarray
    cross: np.ndarray
    energy: np.ndarray
    gap_rows: np.ndarray
    gaps: np.ndarray

    @classmethod
    def from_samples(cls, X: np.ndarray, Y: np.ndarray) -> Self:
        """The loss of predicting the rows of Y, which may hold NaN, from the rows of X."""
        X, Y = np.asarray(X, float), np.asarray(Y, float)
        if X.ndim != 2 or Y.ndim != 2 or len(X) != len(Y) or not np.isfinite(X).all():
            raise ValueError("X and Y must be matrices with the same number of rows, and X must be finite.")
        missing = np.isnan(Y)
        Y, n, rows = np.where(missing, 0, Y), len(X), missing.any(axis=1)
        gaps = np.ascontiguousarray(missing[rows].T)
        return cls(X.T @ X / n, Y.T @ X / n, np.square(Y).mean(axis=0), X[rows] / n**0.5, gaps)

    @property
    def at_zero(self) -> float:
        return float(self.energy.sum()) / 2

    def hessian(self, coef: np.ndarray) -> np.ndarray:
        product = sparse_product(coef, self.gram)
        if len(self.gap_rows):
            product -= ((coef @ self.gap_rows.T) * self.gaps) @ self.gap_rows
        return product


@dataclass(frozen=True)
class Distance:
    """½‖M − B‖² over the observed entries, the loss of robust PCA. `cross` is M, zero where unobserved."""

    cross: np.ndarray
    observed: np.ndarray | None = None

    @property
    def at_zero(self) -> float:
        return float(np.square(self.cross).sum(dtype=float)) / 2

    def hessian(self, coef: np.ndarray) -> np.ndarray:
        return coef.copy() if self.observed is None else coef * self.observed


def sparse_product(coef: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """coef @ matrix in the matrix's precision, skipping coef's zeros when they make that faster."""
    if min(matrix.shape) >= 256:
        sample = coef[:: len(coef) // 16 + 1]
        if np.count_nonzero(sample) < 0.04 * sample.size:
            rows, columns = np.divmod(np.flatnonzero(coef != 0), coef.shape[1])
            return csr_array((coef[rows, columns].astype(matrix.dtype), (rows, columns)), coef.shape) @ matrix
    return coef.astype(matrix.dtype, copy=False) @ matrix
