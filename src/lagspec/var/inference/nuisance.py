"""What a regression's rows are cleared of before its lags are looked at: recordings' means and known predictors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from lagspec.kernels import thread_map
from lagspec.var.design import Design
from lagspec.var.inference.columns import at_rows, column_blocks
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
    lengths : ndarray of int, shape (n_recordings,)
        The number of rows in each recording. Each has a column of the basis, which is constant on those rows.
    known : ndarray, shape (n_rows, n_known)
        What the deterministic predictors add to those.
    """

    lengths: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, design: Design, firsts: np.ndarray) -> Self:
        """The nuisance on the rows of a design whose recordings begin at the rows `firsts`.

        Its deterministic predictors must be orthonormal over all times, as `prepare` leaves them. Their products
        then lose no digits, and are far quicker than a decomposition of the rows for each number of lags.
        """
        lengths = np.diff(np.searchsorted(design.rows, firsts), append=len(design.rows))
        means = cls(lengths[lengths > 0], np.empty((len(design.rows), 0)))
        known = means.removed_from(at_rows(design.deterministic, design.rows))
        squares, directions = np.linalg.eigh(known.T @ known)
        is_seen = squares > UNSEEN
        return cls(means.lengths, known @ (directions[:, is_seen] / np.sqrt(squares[is_seen])))

    @property
    def size(self) -> int:
        """The degrees of freedom that it takes."""
        return len(self.lengths) + self.known.shape[1]

    def coordinates(self, columns: np.ndarray) -> np.ndarray:
        """The columns' coefficients in the basis, shape (size, n_columns)."""
        sums = np.add.reduceat(columns, np.cumsum(self.lengths) - self.lengths)
        return np.vstack([sums / np.sqrt(self.lengths)[:, None], self.known.T @ columns])

    def projection(self, coordinates: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Some rows of the columns that have these `coordinates`."""
        of_means, of_known = np.split(coordinates, [len(self.lengths)])
        recording = np.searchsorted(np.cumsum(self.lengths), rows, side="right")
        return of_means[recording] / np.sqrt(self.lengths[recording, None]) + self.known[rows] @ of_known

    def removed_from(self, columns: np.ndarray) -> np.ndarray:
        """The columns less their projection on the basis, as a new array."""
        of_means, of_known = np.split(self.coordinates(columns), [len(self.lengths)])
        taken = np.repeat(of_means.T / np.sqrt(self.lengths), self.lengths, axis=1)
        if self.known.size:
            taken += of_known.T @ self.known.T
        return np.subtract(columns.T, taken, out=taken).T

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

    def products_of(columns: slice) -> np.ndarray:
        of_left = transformed(left[:, columns], length)
        of_right = of_left if right is left else transformed(right[:, columns], length)
        return (of_left * of_right.conj()).real.sum(axis=0, dtype=float)

    products = np.sum(thread_map(products_of, column_blocks(left)), axis=0)
    return fft.irfft(products, length)[1 : memory + 1]
