"""A matrix split into its low-rank part and its outliers, with a verdict on whether the split can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from lagspec.kernels import kernel, thread_map
from lagspec.robust.alternation import LEAST_OUTLIER, Budget, Fit
from lagspec.robust.components import principal
from lagspec.robust.problem import Problem
from lagspec.robust.residuals import CUT, Residuals
from lagspec.robust.search import best_fit
from lagspec.robust.stragglers import recover_stragglers

# The default tolerance. None is below so many rounding errors, which makes it 1e-6 in float32.
TOLERANCE = 1e-7
ROUNDING_ERRORS = 8
# The chance that Gaussian noise alone gives any outlier in the whole matrix
FALSE_ALARM = 0.01
# A noisy split is clear if its weakest component is this many times the largest singular value of the noise,
CLEAR_GAP = 3
# or if its entries are this many times the noise, so that little depends on where the rank is cut.
CLEAR_SIGNAL = 3
# With fewer entries than this beyond the parameters, the noise itself is not known.
LEAST_SPARE_ENTRIES = 10


@dataclass(frozen=True)
class Split:
    """matrix ≈ low_rank + sparse.

    Attributes
    ----------
    low_rank, sparse : ndarray of the matrix's shape
    rank : int
    noise : float
        The standard deviation of what is left, in the median column.
    n_iter : int
    doubt : str
        Why the split cannot be trusted as a whole, or nothing.
    lost_rows, lost_columns : ndarray of int
        Those with too few sound entries to be recovered.
    """

    low_rank: np.ndarray
    sparse: np.ndarray
    rank: int
    noise: float
    n_iter: int
    doubt: str
    lost_rows: np.ndarray
    lost_columns: np.ndarray


def split_matrix(matrix: np.ndarray, tol: float | None, max_iter: int, tick: Callable[[], object]) -> Split:
    """Split a matrix, told neither its rank nor its noise.

    Parameters
    ----------
    matrix : ndarray of shape (n_rows, n_columns)
        NaN where an entry is missing. It is not changed.
    tol : float or None
        A residual under this share of its column's spread counts as zero. None suits the matrix's precision.
    max_iter : int
        The most sweeps.
    tick : callable
        It is called after each sweep.

    Returns
    -------
    Split
        In float64 for float64 and wide integers, and otherwise in float32.
    """
    dtype = np.result_type(matrix, np.float32)
    tol = max(tol or TOLERANCE, ROUNDING_ERRORS * float(np.finfo(dtype).eps))
    problem = Problem.of(np.ascontiguousarray(matrix), tol)
    budget = Budget(max_iter, tick)
    rows = np.flatnonzero(problem.row_counts)
    columns = np.flatnonzero(problem.column_counts)
    if len(rows) * len(columns) == matrix.size:
        return _split(problem, budget)

    split = _split(problem.part(rows, columns), budget)
    low_rank = np.full(matrix.shape, np.nan, dtype)
    low_rank[np.ix_(rows, columns)] = split.low_rank
    sparse = np.zeros(matrix.shape, dtype)
    sparse[np.ix_(rows, columns)] = split.sparse
    lost_rows = rows[split.lost_rows]
    lost_columns = columns[split.lost_columns]
    return replace(split, low_rank=low_rank, sparse=sparse, lost_rows=lost_rows, lost_columns=lost_columns)


def _split(problem: Problem, budget: Budget) -> Split:
    """Split a matrix that has some entry in every row and column."""
    matrix = problem.matrix
    fit, residuals = best_fit(problem, budget)
    row_sizes = residuals.row_sizes
    noises = _column_noises(residuals, fit)
    strips = residuals.strips
    del residuals

    doubt = ""
    if not fit.has_settled:
        doubt = f"it did not converge in {budget.n_iter} iterations"
    elif fit.is_noisy and not _is_clear(problem, fit):
        doubt = "no gap separates the low-rank part from the noise, so its rank and entries are only estimates"
    fit, lost_rows, lost_columns = recover_stragglers(problem, fit, row_sizes)

    dtype = np.result_type(matrix, np.float32)
    left, right = _in_given_units(problem, fit)
    low_rank = left.astype(dtype) @ right.T.astype(dtype)
    distance = -ndtri(FALSE_ALARM / 2 / problem.n_observed)
    bounds = (
        np.maximum(distance * np.maximum(noises, fit.scales.columns), LEAST_OUTLIER * problem.goals) * problem.units
    )
    sparse = np.empty_like(low_rank)
    thread_map(lambda rows: _outliers(matrix[rows], low_rank[rows], row_sizes[rows], bounds, sparse[rows]), strips)

    noise = 0.0
    if fit.is_noisy and problem.varies.any():
        noise = float(np.median((noises * problem.units)[problem.varies]))
    return Split(low_rank, sparse, left.shape[1], noise, budget.n_iter, doubt, lost_rows, lost_columns)


def _column_noises(residuals: Residuals, fit: Fit) -> np.ndarray:
    """Each column's noise, from its residuals inside the cut. Unlike the scales, outliers do not inflate it."""
    if fit.is_exact:
        return np.zeros(len(fit.scales.columns))
    squares, counts = _inner_squares(residuals.values, residuals.row_sizes, CUT * fit.scales.columns)
    free_share = max(1 - fit.factors.n_parameters / residuals.problem.n_observed, 1 / residuals.problem.n_observed)
    return np.sqrt(squares / np.maximum(counts, 1) / free_share)


def _is_clear(problem: Problem, fit: Fit) -> bool:
    """Whether the low-rank part stands clear of the noise."""
    if problem.n_observed - fit.factors.n_parameters < LEAST_SPARE_ENTRIES:
        return False
    if not fit.factors.n_components:
        levels = np.abs(problem.centres / problem.units + fit.factors.right[:, 0])
        return bool(np.median(levels / fit.scales.columns) > CLEAR_SIGNAL)
    _, values = principal(fit.factors, fit.scales)
    signal = np.linalg.norm(values) / problem.matrix.size**0.5
    return bool(values[-1] > CLEAR_GAP * _noise_edge(problem) or signal > CLEAR_SIGNAL)


def _noise_edge(problem: Problem) -> float:
    """The largest singular value that noise of scale 1 gives a fit to the observed entries."""
    n_rows, n_columns = problem.matrix.shape
    return (n_rows**0.5 + n_columns**0.5) * (problem.matrix.size / problem.n_observed) ** 0.5


def _in_given_units(problem: Problem, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Factors of the low-rank part in the matrix's units. The offsets add to the rank unless noise could give them."""
    factors = fit.factors
    scales = fit.scales
    right = factors.right.copy()
    right[:, 0] += problem.centres / problem.units
    left, left_root = np.linalg.qr(factors.left / scales.rows[:, None])
    _, right_root = np.linalg.qr(right / scales.columns[:, None])
    turn, values, _ = np.linalg.svd(left_root @ right_root.T, full_matrices=False)
    edge = _noise_edge(problem) if fit.is_noisy else problem.matrix.size**0.5
    rank = max(int(np.count_nonzero(values > edge)), factors.n_components)
    turn = turn[:, :rank]
    left = left @ turn * scales.rows[:, None]
    right = right @ left_root.T @ turn * problem.units[:, None]
    # Left vectors with entries near 1 leave the right ones in the range of the matrix's dtype.
    return left * len(left) ** 0.5, right / len(left) ** 0.5


@kernel
def _inner_squares(values: np.ndarray, row_sizes: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares, and the number, of each column's values that lie within its cut."""
    squares = np.zeros(len(cuts))
    counts = np.zeros(len(cuts))
    for i in range(len(values)):
        for j in range(len(cuts)):
            value = values[i, j] / row_sizes[i]
            if abs(value) < cuts[j]:
                squares[j] += value * value
                counts[j] += 1
    return squares, counts


@kernel
def _outliers(
    matrix: np.ndarray, low_rank: np.ndarray, row_sizes: np.ndarray, bounds: np.ndarray, sparse: np.ndarray
) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            residual = matrix[i, j] - low_rank[i, j]
            sparse[i, j] = residual if abs(residual) > row_sizes[i] * bounds[j] else 0.0
