"""A matrix in standard units, and the factors that are fitted to it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lagspec.kernels import kernel
from lagspec.robust.medians import GAUSSIAN_MEDIAN, LEAST_SAMPLED, sample, sorted_quantiles

# A column's unit is at least this share of its centre, so that rounding errors are not taken for its spread.
LEAST_UNIT = 1e-6
# Residuals are capped here, so that float32 holds them.
HUGE = 1e30
# An exact entry may be off by so many rounding errors of its column's centre.
ROUNDING_ERRORS = 4


@dataclass(frozen=True)
class Factors:
    """The matrix left @ right.T, in standard units.

    Attributes
    ----------
    left : ndarray of shape (n_rows, 1 + n_components)
        Its first column is all ones,
    right : ndarray of shape (n_columns, 1 + n_components)
        so that the first column of this one is an offset for each of the matrix's columns.
    """

    left: np.ndarray
    right: np.ndarray

    @classmethod
    def zero(cls, shape: tuple[int, ...]) -> Self:
        """No components and no offsets: each column is at its centre."""
        return cls(np.ones((shape[0], 1)), np.zeros((shape[1], 1)))

    def leading(self, n_components: int) -> "Factors":
        """The offsets and the first components."""
        return Factors(self.left[:, : 1 + n_components], self.right[:, : 1 + n_components])

    @property
    def n_components(self) -> int:
        """The rank, without the offsets."""
        return self.left.shape[1] - 1

    @property
    def n_parameters(self) -> int:
        """The free numbers in a matrix of this rank, with the offsets."""
        return _n_parameters(len(self.left), len(self.right), self.n_components)


@dataclass(frozen=True)
class Problem:
    """A matrix, with what brings its columns to standard units: (matrix − centres) / units.

    Attributes
    ----------
    matrix : ndarray of shape (n_rows, n_columns)
        Real numbers of any dtype in C order, with NaN where one is missing. It is never changed.
    centres, units : ndarray of shape (n_columns,)
        Each column's median, and its spread about that.
    varies : ndarray of bool, of shape (n_columns,)
        False where most of a column is one number, as in a black bar. Such a column says nothing about the noise.
    goals : ndarray of shape (n_columns,)
        The residual, in standard units, at which a column is fitted exactly.
    row_counts, column_counts : ndarray of int
        The observed entries of each row and of each column.
    """

    matrix: np.ndarray
    centres: np.ndarray
    units: np.ndarray
    varies: np.ndarray
    goals: np.ndarray
    row_counts: np.ndarray
    column_counts: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, tol: float) -> Self:
        """Find the standard units of a matrix, whose residuals count as zero under `tol` in those units."""
        row_counts, column_counts = _counts(matrix)
        sampled = matrix[sample(np.arange(len(matrix)))]
        centres, units, varies = _locate(sampled)
        n_sampled = _counts(sampled)[1]
        thin = np.flatnonzero((n_sampled < column_counts) & ((n_sampled < LEAST_SAMPLED) | (units == 0)))
        if len(thin):
            centres[thin], units[thin], varies[thin] = _locate(matrix[:, thin])
        units = np.maximum(units, LEAST_UNIT * np.abs(centres))
        units[units == 0] = 1
        rounding = ROUNDING_ERRORS * np.finfo(np.result_type(matrix, np.float32)).eps * np.abs(centres) / units
        return cls(matrix, centres, units, varies, tol + rounding, row_counts, column_counts)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Problem":
        """Some rows and columns, in the same units."""
        matrix = _take(self.matrix, rows, columns)
        scales = (self.centres[columns], self.units[columns], self.varies[columns], self.goals[columns])
        return Problem(matrix, *scales, *_counts(matrix))

    def standard(self, rows: np.ndarray, columns: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """The entries in some rows and columns, in standard units."""
        entries: np.ndarray = np.zeros((len(rows), len(columns)), dtype)
        raw = _take(self.matrix, rows, columns)
        subtract(raw, self.centres[columns], 1 / self.units[columns], entries, entries)
        return entries

    def most_components(self, share: float) -> int:
        """The most components whose parameters number no more than this share of the observed entries."""
        n_rows, n_columns = self.matrix.shape
        counts = _n_parameters(n_rows, n_columns, np.arange(1, min(n_rows, n_columns)))
        return int(np.count_nonzero(counts <= share * self.n_observed))

    @property
    def n_observed(self) -> int:
        """The entries that are not missing."""
        return int(self.row_counts.sum())


def _n_parameters(n_rows: int, n_columns: int, n_components: Any) -> Any:
    return n_columns + n_components * (n_rows + n_columns - n_components - 1)


def _locate(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's median, the spread of the entries that differ from it, and whether those are the majority."""
    columns = np.array(matrix.T, np.result_type(matrix, np.float32), order="C")
    columns.sort(axis=1)
    counts = np.count_nonzero(columns == columns, axis=1)
    centres = sorted_quantiles(columns, counts, 0.5)
    columns -= centres[:, None].astype(columns.dtype)
    np.abs(columns, out=columns)
    columns.sort(axis=1)
    tied = np.count_nonzero(columns == 0, axis=1) / np.maximum(counts, 1)
    # The lower of two middle values, since of two deviations one may be a gross error.
    levels = (1 + tied) / 2 - 0.25 / np.maximum(counts, 1)
    units = sorted_quantiles(columns, counts, levels) / GAUSSIAN_MEDIAN
    return centres, units, (tied <= 0.5) & (units > 0)


@kernel
def _take(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """matrix[np.ix_(rows, columns)], several times as fast."""
    taken = np.empty((len(rows), len(columns)), matrix.dtype)
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(columns)):
            taken[i, j] = row[np.uint64(columns[j])]
    return taken


@kernel
def subtract(
    matrix: np.ndarray, centres: np.ndarray, inverse_units: np.ndarray, fitted: np.ndarray, residuals: np.ndarray
) -> None:
    """Set `residuals` to the matrix in standard units less `fitted`. Those beyond HUGE are set to it."""
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            residual = (matrix[i, j] - centres[j]) * inverse_units[j] - fitted[i, j]
            residuals[i, j] = HUGE if abs(residual) > HUGE else residual


@kernel
def _counts(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    row_counts = np.zeros(matrix.shape[0], np.int64)
    column_counts = np.zeros(matrix.shape[1], np.int64)
    for i in range(matrix.shape[0]):
        count = 0
        for j in range(matrix.shape[1]):
            is_observed = matrix[i, j] == matrix[i, j]
            count += is_observed
            column_counts[j] += is_observed
        row_counts[i] = count
    return row_counts, column_counts
