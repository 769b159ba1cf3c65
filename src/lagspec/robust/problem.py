"""A matrix in standard units, and the factors that are fitted to it."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from lagspec.kernels import kernel
from lagspec.robust.medians import GAUSSIAN_MEDIAN, LEAST_SAMPLED, SAMPLE_SIZE, sample, sample_of, size_quantiles

# A column's unit is at least this share of its centre, so that rounding errors are not taken for its spread.
LEAST_UNIT = 1e-6
# Residuals are capped here, so that float32 holds them.
HUGE = 1e30
# A fit is exact when most columns have met their goals, and every row and column is within this multiple of its own.
EXACT_MARGIN = 10
# A residual is then an outlier from this multiple of its goal.
LEAST_OUTLIER = 100
# An exact entry may be off by so many rounding errors of its column's centre.
ROUNDING_ERRORS = 4
# A row is weighted down, lest it decide a component by itself, once the first quartile of its entries' sizes is four
# times that of Gaussian numbers.
USUAL_QUARTILE = 4 * 0.32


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

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Factors":
        """The factors of some rows and columns."""
        return Factors(self.left[rows], self.right[columns])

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
        Each column's median, and its spread about that, in the precision of the result.
    varies : ndarray of bool, of shape (n_columns,)
        False where most of a column is one number, as in a black bar. Such a column says nothing about the noise.
    goals : ndarray of shape (n_columns,)
        The residual, in standard units, at which a column is fitted exactly.
    row_sizes : ndarray of shape (n_rows,)
        The least scale of each row: 1, or more for a row of unusually large numbers.
    row_counts, column_counts : ndarray of int
        The observed entries of each row and of each column.
    """

    matrix: np.ndarray
    centres: np.ndarray
    units: np.ndarray
    varies: np.ndarray
    goals: np.ndarray
    row_sizes: np.ndarray
    row_counts: np.ndarray
    column_counts: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, tol: float) -> Self:
        """Find the standard units of a matrix, whose residuals count as zero under `tol` in those units."""
        centres, units, varies, n_sampled = _locate(matrix.take(sample(len(matrix)), axis=0))
        thin = np.flatnonzero((len(matrix) > SAMPLE_SIZE) & ((n_sampled < LEAST_SAMPLED) | (units == 0)))
        if len(thin):
            centres[thin], units[thin], varies[thin], _ = _locate(matrix[:, thin])
        precision = np.finfo(units.dtype)
        units = np.maximum(units, LEAST_UNIT * np.abs(centres))
        units[units < precision.tiny] = 1
        goals = tol + ROUNDING_ERRORS * precision.eps * np.abs(centres / units, dtype=float)
        bounds = np.where(varies, USUAL_QUARTILE * units, np.nan)
        n_usual, row_counts, column_counts = _survey(matrix, centres, bounds)
        problem = cls(matrix, centres, units, varies, goals, np.ones(len(matrix)), row_counts, column_counts)
        return replace(problem, row_sizes=_row_sizes(problem, np.flatnonzero(n_usual <= row_counts / 4)))

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Problem":
        """Some rows and columns, in the same units."""
        matrix = take(self.matrix, rows, columns)
        scales = (self.centres[columns], self.units[columns], self.varies[columns], self.goals[columns])
        return Problem(matrix, *scales, self.row_sizes[rows], *count_observed(matrix))

    def standard(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The entries in some rows and columns, in standard units and in the precision of the result."""
        raw = take(self.matrix, rows, columns)
        entries = np.empty(raw.shape, self.units.dtype)
        subtract(raw, self.centres[columns], 1 / self.units[columns], np.zeros_like(entries), entries)
        return entries

    def most_components(self, share: float) -> int:
        """The most components whose parameters number no more than this share of the observed entries."""
        shape = self.matrix.shape
        return bisect_right(range(1, min(shape)), share * self.n_observed, key=partial(_n_parameters, *shape))

    @cached_property
    def telling_columns(self) -> np.ndarray:
        """The positions of the columns that vary, or of all if none does."""
        return np.flatnonzero(self.varies | ~self.varies.any())

    @cached_property
    def n_observed(self) -> int:
        """The entries that are not missing."""
        return int(self.row_counts.sum())

    @property
    def observed_share(self) -> float:
        """The share of the entries that are not missing."""
        return self.n_observed / self.matrix.size


def _n_parameters(n_rows: int, n_columns: int, n_components: int) -> int:
    return n_columns + n_components * (n_rows + n_columns - n_components - 1)


def _row_sizes(problem: Problem, large: np.ndarray) -> np.ndarray:
    """Outliers may fill half of a row, but only its own size can raise its first quartile, as in the `large` rows."""
    sizes = np.ones(len(problem.matrix))
    if len(large):
        quartiles = size_quantiles(problem.standard(large, sample_of(problem.telling_columns)), 0.25)
        sizes[large] = np.maximum(quartiles / USUAL_QUARTILE, 1)
    return sizes


def _locate(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each column's median, the spread of the entries that differ from it, whether those are most, and its count."""
    columns = np.array(matrix.T, np.result_type(matrix, np.float32), order="C")
    columns.sort(axis=1)
    centres, units = np.zeros((2, len(columns)), columns.dtype)
    ties, counts = np.zeros((2, len(columns)), int)
    _locate_sorted(columns, centres, units, ties, counts)
    return centres, units, (2 * ties <= counts) & (counts > 0), counts


@kernel
def _locate_sorted(
    columns: np.ndarray, centres: np.ndarray, units: np.ndarray, ties: np.ndarray, counts: np.ndarray
) -> None:
    for j in range(len(columns)):
        column = columns[j]
        count = len(column)
        while count and np.isnan(column[count - 1]):
            count -= 1
        if not count:
            continue
        centre = column[count // 2]
        n_tied = 0
        for i in range(count):
            n_tied += column[i] == centre
        # The lower of two middle deviations, since of two one may be a gross error.
        span = min((count + n_tied - 1) // 2, count - 1)
        # The entries nearest to the centre are neighbours. Bisection finds the first of them.
        first = 0
        last = count - 1 - span
        while first < last:
            trial = (first + last) // 2
            if centre - column[trial] > column[trial + span + 1] - centre:
                first = trial + 1
            else:
                last = trial
        centres[j] = centre
        units[j] = max(centre - column[first], column[first + span] - centre) / GAUSSIAN_MEDIAN
        ties[j] = n_tied
        counts[j] = count


@kernel
def take(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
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
    huge = np.float32(HUGE)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            residual = (matrix[i, j] - centres[j]) * inverse_units[j] - fitted[i, j]
            residuals[i, j] = huge if abs(residual) > huge else residual


def count_observed(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries of each row, and of each column, that are not NaN."""
    zeros = np.zeros(matrix.shape[1], np.result_type(matrix, np.float32))
    return _survey(matrix, zeros, zeros)[1:]


@kernel
def _survey(matrix: np.ndarray, centres: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's entries within the bounds of the centres, and each row's and each column's that are not NaN."""
    n_within = np.empty(matrix.shape[0], np.int64)
    row_counts = np.empty(matrix.shape[0], np.int64)
    column_counts = np.zeros(matrix.shape[1], np.int32)
    for i in range(matrix.shape[0]):
        within = np.int32(0)
        observed = np.int32(0)
        for j in range(matrix.shape[1]):
            is_observed = matrix[i, j] == matrix[i, j]
            within = np.int32(within + (abs(matrix[i, j] - centres[j]) <= bounds[j]))
            observed = np.int32(observed + is_observed)
            column_counts[j] += is_observed
        n_within[i] = within
        row_counts[i] = observed
    return n_within, row_counts, column_counts
