"""What a fit leaves unexplained: its size in each row and column, and the weight that each entry deserves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lagspec.kernels import kernel, thread_map
from lagspec.robust.medians import GAUSSIAN_MEDIAN, batches, middle, row_quantiles, sample, size_quantiles
from lagspec.robust.problem import Factors, Problem, subtract

# An entry this many standard deviations from the fit has no weight. Gaussian noise keeps over 90% of its information.
CUT = 3.5
# A row may be this much larger than most before it is weighted down, lest it decide a component by itself.
LARGE_ROW = 4
# The first quartile of the absolute values of Gaussian noise, in standard deviations
GAUSSIAN_QUARTILE = 0.32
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
    row_sizes : ndarray of shape (n_rows,)
        The least scale of each row: 1, or more for a row of unusually large numbers.
    """

    def __init__(self, problem: Problem, typical: float = 1.0) -> None:
        self.problem = problem
        n_rows, n_columns = problem.matrix.shape
        self.values = np.empty((n_rows, n_columns), np.float32)
        self.weights = np.empty((n_rows, n_columns), np.float32)
        self.row_weights = np.empty(n_rows)
        self.row_energies = np.empty(n_rows)
        self.column_weights = np.empty(n_columns)
        self.column_energies = np.empty(n_columns)
        self.telling_columns = np.flatnonzero(problem.varies)
        if not len(self.telling_columns):
            self.telling_columns = np.arange(n_columns)
        self.sampled_rows = sample(np.arange(n_rows))
        self.sampled_columns = sample(self.telling_columns)
        height = max(STRIP_SIZE // n_columns, LEAST_STRIP_HEIGHT)
        self.strips = [slice(first, first + height) for first in range(0, n_rows, height)]

        # Outliers may fill half of a row, but only its own size can raise its first quartile.
        quartiles = np.empty(n_rows)
        for rows in batches(n_rows):
            quartiles[rows] = size_quantiles(problem.standard(rows, self.sampled_columns, np.float32), 0.25)
        self.row_sizes = np.maximum(quartiles / GAUSSIAN_QUARTILE / LARGE_ROW, 1)
        self.scales = Scales(self.row_sizes, np.ones(n_columns), typical)

    def update(self, factors: Factors) -> None:
        """Set `values` to the residuals of these factors."""
        problem = self.problem
        is_single = np.result_type(problem.matrix, np.float32) == np.float32
        dtype: type = np.float32
        if self.scales.typical < SINGLE_PRECISION_SCALE and not is_single:
            dtype = np.float64
        left: np.ndarray = factors.left.astype(dtype)
        right: np.ndarray = factors.right.T.astype(dtype)
        inverse_units = 1 / problem.units

        def update_strip(rows: slice) -> None:
            subtract(problem.matrix[rows], problem.centres, inverse_units, left[rows] @ right, self.values[rows])

        self._by_strip(update_strip)

    def measure(self, factors: Factors, least: np.ndarray | float = 0.0, only: str | None = None) -> None:
        """Set `scales` from the residuals that `update` left.

        Parameters
        ----------
        factors : Factors
        least : float or ndarray of shape (n_columns,)
            Lower bounds on the columns' scales.
        only : {"rows", "columns"}, optional
            Measure only these, and keep the others' scales.
        """
        problem = self.problem
        rows = self.scales.rows
        columns = self.scales.columns
        typical = self.scales.typical
        # A fit can zero as many residuals as it has parameters, so each median is taken among the others.
        fitted_share = factors.n_parameters / problem.n_observed
        if only != "rows":
            shares = np.maximum((factors.n_components + 1) / np.maximum(problem.column_counts, 1), fitted_share)
            columns = row_quantiles(self.values.T, rows, self.sampled_rows, (1 + shares) / 2, problem.column_counts)
            columns /= GAUSSIAN_MEDIAN
            # Likewise, each component can copy one column.
            typical = middle(columns[self.telling_columns], factors.n_components)
            columns = np.maximum(columns, np.maximum(problem.goals, np.maximum(typical, least)))
        if only != "columns":
            shares = np.maximum(factors.n_components / np.maximum(problem.row_counts, 1), fitted_share)
            rows = row_quantiles(self.values, columns, self.sampled_columns, (1 + shares) / 2, problem.row_counts)
            rows /= GAUSSIAN_MEDIAN
            # A short row's scale is uncertain, and by chance would often be wide enough to hide an outlier.
            rows /= 1 + CHANCE_EXCESS / np.sqrt(np.maximum(problem.row_counts - factors.n_components, 1))
        # Only the product of the two scales is determined. The columns carry what all rows share.
        shared = 1.0
        if only is None:
            shared = max(middle(rows / self.row_sizes), 1)
        self.scales = Scales(np.maximum(rows / shared, self.row_sizes), columns * shared, typical * shared)

    def weigh(self, cut: float = CUT) -> None:
        """Set `weights`, which reach zero at `cut` scales, and turn `values` into weighted standard residuals."""
        row_factors = (1 / self.scales.rows).astype(np.float32)
        column_factors = (1 / self.scales.columns).astype(np.float32)

        def weigh_strip(rows: slice) -> np.ndarray:
            arrays = (self.values[rows], self.weights[rows], self.row_weights[rows], self.row_energies[rows])
            return _weigh(*arrays, row_factors[rows], column_factors, np.float32(cut))

        sums = np.sum(self._by_strip(weigh_strip), axis=0, dtype=float)
        self.column_weights, self.column_energies = sums

    def _by_strip(self, function: Callable[[slice], Any]) -> list[Any]:
        if self.values.size < LEAST_THREADED_SIZE:
            return [function(rows) for rows in self.strips]
        return thread_map(function, self.strips)


@kernel
def _weigh(
    values: np.ndarray,
    weights: np.ndarray,
    row_weights: np.ndarray,
    row_energies: np.ndarray,
    row_factors: np.ndarray,
    column_factors: np.ndarray,
    cut: np.float32,
) -> np.ndarray:
    """Weights (1 − (z / cut)⁴)² of the standard residuals z. Return the columns' sums of weights and of squares."""
    zero = np.float32(0)
    one = np.float32(1)
    inverse_square = one / (cut * cut)
    column_weights = np.zeros(values.shape[1], np.float32)
    column_energies = np.zeros(values.shape[1], np.float32)
    for i in range(values.shape[0]):
        total = zero
        energy = zero
        row_factor = row_factors[i]
        for j in range(values.shape[1]):
            standard = values[i, j] * row_factor * column_factors[j]
            is_inside = abs(standard) < cut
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
        row_weights[i] = total
        row_energies[i] = energy
    return np.stack((column_weights, column_energies))
