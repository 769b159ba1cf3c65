"""What a regression's rows are cleared of before its lags are looked at: recordings' means and known predictors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft
from scipy.sparse import csr_array

from lagspec.var.design import Design
from lagspec.var.inference.variances import transformed

# Shocks are followed for this many rows when the bias of a projection is added up.
MEMORY = 100
# A predictor with less of its square than this left, in some rows and beside their means, adds nothing to them.
UNSEEN = 1e-10


@dataclass(frozen=True)
class Nuisance:
    """An orthonormal basis in two parts, the first of which may have thousands of columns.

    Attributes
    ----------
    means : sparse array, shape (n_recordings, n_rows)
        Each row is constant on one recording.
    known : ndarray, shape (n_rows, n_known)
        What the deterministic predictors add to those.
    """

    means: csr_array
    known: np.ndarray

    @classmethod
    def of(cls, design: Design, firsts: np.ndarray) -> Self:
        """The nuisance on the rows of a design whose recordings begin at the rows `firsts`.

        Its deterministic predictors must be orthonormal over all times, as `prepare` leaves them. Their products
        then lose no digits, and are far quicker than a decomposition of the rows for each number of lags.
        """
        recording = np.searchsorted(firsts, design.rows, side="right")
        _, recording, lengths = np.unique(recording, return_inverse=True, return_counts=True)
        means = csr_array((lengths[recording] ** -0.5, (recording, np.arange(len(recording)))))
        known = design.deterministic[design.rows]
        known -= means.T @ (means @ known)
        squares, directions = np.linalg.eigh(known.T @ known)
        is_seen = squares > UNSEEN
        return cls(means, known @ (directions[:, is_seen] / np.sqrt(squares[is_seen])))

    @property
    def size(self) -> int:
        """The degrees of freedom that it takes."""
        return self.means.shape[0] + self.known.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        """The number of rows in each recording."""
        return np.diff(self.means.indptr)

    def coordinates(self, columns: np.ndarray) -> np.ndarray:
        """The columns' coefficients in the basis, shape (size, n_columns)."""
        return np.vstack([self.means @ columns, self.known.T @ columns])

    def removed_from(self, columns: np.ndarray) -> np.ndarray:
        """The columns less their projection on the basis, as a new array."""
        residuals = columns - self.means.T @ (self.means @ columns)
        if self.known.size:
            residuals -= self.known @ (self.known.T @ residuals)
        return residuals

    @cached_property
    def overlaps(self) -> np.ndarray:
        """The sums of the first, second and later diagonals of the projection's matrix."""
        of_known = overlaps(self.known, self.known)
        distances = np.arange(1, len(of_known) + 1)[:, None]
        return of_known + (1 - distances / self.lengths).clip(0).sum(axis=1)


def overlaps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The sums of the first, second and later diagonals of left · rightᵀ, as the mean of those above and below."""
    memory = min(MEMORY, len(left) // 2)
    length = fft.next_fast_len(len(left) + memory, real=True)
    of_left = transformed(left, length)
    of_right = of_left if right is left else transformed(right, length)
    products = (of_left.real * of_right.real + of_left.imag * of_right.imag).sum(axis=0, dtype=float)
    return fft.irfft(products, length)[1 : memory + 1]
