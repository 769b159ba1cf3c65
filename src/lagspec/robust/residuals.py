"""What a fit leaves unexplained: its size in each row and column, and the weight that each entry deserves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lagspec.kernels import cached_strips, kernel, thread_map
from lagspec.robust.medians import GAUSSIAN_MEDIAN, column_quantiles, middle, sample, sample_of
from lagspec.robust.problem import Factors, Problem, subtract

# An entry this many standard deviations from the fit has no weight. Gaussian noise keeps over 90% of its information.
CUT = 3.5
# A scale from n residuals is taken as lower by this over √n, which is nearly two of its standard errors.
CHANCE_EXCESS = 2
# Residuals are found in float32 while their scale is above this, which is a thousand of its rounding errors.
SINGLE_PRECISION_SCALE = 1e-4
# The matrix is worked on in strips of so many entries, which stay in the cache, but of no fewer rows than BLAS needs.
STRIP_SIZE = 2**18
LEAST_STRIP_HEIGHT = 64
# Fewer entries than this are not worth starting threads for.
LEAST_THREADED_SIZE = 2**21


@dataclass(frozen=True)
class Scales:
    """The residual of entry (i, j) has the standard deviation rows[i] * columns[j], in standard units.

    Attributes
    ----------
    rows : ndarray of shape (n_rows,)
        At least 1.
    columns : ndarray of shape (n_columns,)
        At least `typical`. If a column that is fitted better than most got more weight for it, it would be fitted
        better still, until a component copied it with its outliers.
    typical : float
        The scale of the median column.
    """

    rows: np.ndarray
    columns: np.ndarray
    typical: float


@dataclass(frozen=True)
class Tally:
    """The number of some residuals in each row and in each column, and each column's sum of their squares."""

    row_counts: np.ndarray
    column_counts: np.ndarray
    column_squares: np.ndarray


class Residuals:
    """The work arrays of a fit, each of the matrix's shape.

    They are float32, which holds a small residual as precisely as a large one.

    Parameters
    ----------
    problem : Problem
    typical : float
        The expected scale of the first residuals, which sets the precision in which they are found.

    Attributes
    ----------
    values : ndarray
        After `update`, the residuals in standard units, with NaN where an entry is missing. After `weigh`, the
        residuals divided by their scales and multiplied by their weights.
    weights : ndarray
        After `weigh`, from 0 for an outlier or a missing entry to 1 for a perfect fit.
    row_weights, column_weights, row_energies, column_energies : ndarray
        After `weigh`, each row's and column's sum of `weights`, and of the squares of `values`.
    scales : Scales
        As `measure` left them.
    """

    def __init__(self, problem: Problem, typical: float = 1.0) -> None:
        self.problem = problem
        n_rows, n_columns = problem.matrix.shape
        self.values = np.empty((n_rows, n_columns), np.float32)
        self.weights = np.empty((n_rows, n_columns), np.float32)
        self.row_weights, self.row_energies = np.empty((2, n_rows), np.float32)
        self.column_weights, self.column_energies = np.empty((2, n_columns), np.float32)
        self.sampled_rows = sample(n_rows)
        self.sampled_columns = sample_of(problem.telling_columns)
        self.scales = Scales(problem.row_sizes, np.ones(n_columns), typical)

    def update(self, factors: Factors) -> None:
        """Set `values` to the residuals of these factors."""
        by_strip(self._updater(factors), self.values.shape)

    def measure(self, factors: Factors, least: np.ndarray | float = 0.0) -> None:
        """Set `scales` from the residuals that `update` left.

        Parameters
        ----------
        factors : Factors
        least : float or ndarray of shape (n_columns,)
            Lower bounds on the columns' scales.
        """
        problem = self.problem
        row_levels, column_levels = median_levels(problem, factors)
        rows = self.scales.rows
        columns = column_quantiles(self.values, rows, self.sampled_rows, column_levels, problem.column_counts)
        columns /= GAUSSIAN_MEDIAN
        # Each component can copy one column, so the typical scale is taken among the others.
        typical = middle(columns[problem.telling_columns], factors.n_components)
        columns = np.maximum(columns, np.maximum(problem.goals, np.maximum(typical, least)))
        rows = column_quantiles(self.values.T, columns, self.sampled_columns, row_levels, problem.row_counts)
        # A short row's scale is uncertain, and by chance would often be wide enough to hide an outlier.
        n_free = np.maximum(problem.row_counts - factors.n_components, 1)
        rows = rows / (GAUSSIAN_MEDIAN + GAUSSIAN_MEDIAN * CHANCE_EXCESS / np.sqrt(n_free))
        # Only the product of the two scales is determined. The columns carry what all rows share.
        shared = max(middle(rows / problem.row_sizes), 1)
        self.scales = Scales(np.maximum(rows / shared, problem.row_sizes), columns * shared, typical * shared)

    def within(self, bounds: np.ndarray) -> Tally:
        """Count and sum the residuals that `update` left within these bounds, for a row of size 1."""
        return Tally(*_tally(self.values, self.problem.row_sizes, bounds.astype(np.float32)))

    def weigh(self, cut: float = CUT, factors: Factors | None = None) -> None:
        """Set `weights`, and turn `values` into weighted standard residuals.

        Parameters
        ----------
        cut : float
            The distance, in scales, at which the weights reach zero.
        factors : Factors, optional
            Update to these first, in the same pass over the matrix.
        """
        scales = self.scales
        column_factors = np.reciprocal(scales.columns, dtype=np.float32)
        update_strip = None if factors is None else self._updater(factors)

        def weigh_strip(rows: slice) -> np.ndarray:
            if update_strip:
                update_strip(rows)
            row_sums, column_sums = weigh(self.values[rows], self.weights[rows], scales.rows[rows], column_factors, cut)
            self.row_weights[rows], self.row_energies[rows] = row_sums
            return column_sums

        self.column_weights, self.column_energies = reduce(np.add, by_strip(weigh_strip, self.values.shape))

    def _updater(self, factors: Factors) -> Callable[[slice], None]:
        problem = self.problem
        dtype = precision_for(problem, self.scales.typical)
        left = factors.left.astype(dtype)
        right = factors.right.T.astype(dtype, order="C")
        inverse_units = 1 / problem.units

        def update_strip(rows: slice) -> None:
            subtract(problem.matrix[rows], problem.centres, inverse_units, left[rows] @ right, self.values[rows])

        return update_strip


def median_levels(problem: Problem, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
    """For each row, and each column, the quantile that is the median of the residuals that the fit cannot zero."""
    least = (1 + factors.n_parameters / problem.n_observed) / 2
    row_levels = 0.5 + factors.n_components / 2 / np.maximum(problem.row_counts, 1)
    column_levels = 0.5 + (factors.n_components + 1) / 2 / np.maximum(problem.column_counts, 1)
    return np.maximum(row_levels, least), np.maximum(column_levels, least)


def precision_for(problem: Problem, scale: float) -> np.dtype:
    """The dtype in which residuals of this scale must be found."""
    if scale < SINGLE_PRECISION_SCALE:
        return problem.units.dtype
    return np.dtype(np.float32)


def by_strip(function: Callable[[slice], Any], shape: tuple[int, ...]) -> list[Any]:
    """Call a function on each strip of the rows of a matrix of this shape, on several threads if it is large."""
    strips = cached_strips(shape, STRIP_SIZE, LEAST_STRIP_HEIGHT)
    if shape[0] * shape[1] < LEAST_THREADED_SIZE:
        return [function(rows) for rows in strips]
    return thread_map(function, strips)


@kernel
def weigh(
    values: np.ndarray, weights: np.ndarray, row_scales: np.ndarray, column_factors: np.ndarray, cut: float
) -> tuple[np.ndarray, np.ndarray]:
    """Set `weights` to (1 − (z / cut)⁴)² for z = values / row_scales * column_factors, and `values` to weights * z.

    It returns the sums of the weights and of the squared values, stacked: first the rows', and then the columns'.
    """
    zero = np.float32(0)
    one = np.float32(1)
    bound = np.float32(cut)
    inverse_square = one / (bound * bound)
    row_sums = np.empty((2, values.shape[0]), np.float32)
    column_sums = np.empty((2, values.shape[1]), np.float32)
    column_sums[:] = 0
    column_weights = column_sums[0]
    column_energies = column_sums[1]
    for i in range(values.shape[0]):
        total = zero
        energy = zero
        row_factor = np.float32(1 / row_scales[i])
        for j in range(values.shape[1]):
            standard = values[i, j] * row_factor * column_factors[j]
            is_inside = abs(standard) < bound
            standard = standard if is_inside else zero
            square = standard * standard * inverse_square
            root = one - square * square
            weight = root * root if is_inside else zero
            pull = weight * standard
            weights[i, j] = weight
            values[i, j] = pull
            total += weight
            energy += pull * pull
            column_weights[j] += weight
            column_energies[j] += pull * pull
        row_sums[0, i] = total
        row_sums[1, i] = energy
    return row_sums, column_sums


@kernel
def _tally(values: np.ndarray, row_sizes: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    row_counts = np.empty(len(values), np.int64)
    column_counts = np.zeros(len(bounds), np.int32)
    column_squares = np.zeros(len(bounds))
    for i in range(len(values)):
        count = np.int32(0)
        factor = np.float32(1 / row_sizes[i])
        for j in range(len(bounds)):
            value = values[i, j] * factor
            is_within = abs(value) <= bounds[j]
            count = np.int32(count + is_within)
            column_counts[j] += is_within
            column_squares[j] += value * value if is_within else np.float32(0)
        row_counts[i] = count
    return row_counts, column_counts, column_squares
