"""What a regression's rows are cleared of before its lags are looked at: recordings' means and known predictors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft
from scipy.sparse import csr_array

from lagspec.var.design import Design

# Shocks are followed for this many rows when the bias of a projection is added up.
MEMORY = 100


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
        """The nuisance on the rows of a design whose recordings begin at the rows `firsts`."""
        recording = np.searchsorted(firsts, design.rows, side="right")
        _, recording, lengths = np.unique(recording, return_inverse=True, return_counts=True)
        means = csr_array((lengths[recording] ** -0.5, (recording, np.arange(len(recording)))))
        known = design.deterministic[design.rows]
        known = known / np.maximum(np.linalg.norm(known, axis=0), 1e-300)
        vectors, sizes, _ = np.linalg.svd(known - means.T @ (means @ known), full_matrices=False)
        return cls(means, vectors[:, sizes > 1e-10])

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
    left = fft.rfft(left.astype(np.float32), length, axis=0)
    right = fft.rfft(right.astype(np.float32), length, axis=0)
    return fft.irfft(np.vecdot(left, right).real.astype(float), length)[1 : memory + 1]
