"""A matrix split into its low-rank part and its outliers, with a verdict on whether the split can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lagspec.robust.alternation import MOSTLY_OBSERVED, Budget, Fit
from lagspec.robust.components import principal
from lagspec.robust.narrow import refit_short_rows
from lagspec.robust.parts import Parts, largest_noise
from lagspec.robust.patterns import has_excess, has_pattern
from lagspec.robust.problem import Problem
from lagspec.robust.residuals import CUT, Residuals, median_levels
from lagspec.robust.search import best_fit, try_plain
from lagspec.robust.start import sampled_start
from lagspec.robust.stragglers import recover_stragglers

# The default tolerance. None is below so many rounding errors, which makes it 1e-6 in float32.
TOLERANCE = 1e-7
ROUNDING_ERRORS = 8
# A noisy split is clear if its weakest component is this many times the largest singular value of the noise.
CLEAR_GAP = 3
# In real panels the components fade into the noise. So they do when outliers or gaps hide the rank, and then the fit is
# wrong. It is believed if most entries are observed, no more than this share of those are outliers,
FEW_OUTLIERS = 0.06
# and the strongest component is this many times the noise, which leaves under a tenth of its vectors' energy to that.
LEADING_GAP = 2
# A fit without components must have levels of this many times the noise.
CLEAR_LEVEL = 3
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
    gap : float
        The weakest component's singular value over the largest of what is left. It is infinite without noise.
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
    gap: float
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
    start = sampled_start(problem, budget)
    if start.is_exact:
        parts = Parts.of(problem, start)
        if _is_borne_out(problem, start, parts):
            nothing = np.empty(0, int)
            return Split(parts.low_rank, parts.sparse, parts.rank, 0.0, np.inf, budget.n_iter, "", nothing, nothing)
        del parts

    residuals = Residuals(problem, start.scales.typical)
    fit = best_fit(residuals, start.factors, budget)
    if fit.is_noisy and min(_gaps(problem, fit), default=0) <= CLEAR_GAP:
        fit = try_plain(residuals, fit)
    noises, n_sound = _column_noises(residuals, fit)
    del residuals

    doubt = ""
    noise = 0.0
    gap = np.inf
    if fit.is_noisy:
        gaps = _gaps(problem, fit)
        gap = float(gaps[-1]) / max(fit.omitted / largest_noise(problem), 1) if len(gaps) else 0.0
        if problem.varies.any():
            noise = float(np.median((noises * problem.units)[problem.varies]))
        if not _is_clear(problem, fit, gaps, n_sound):
            doubt = "no gap separates the low-rank part from the noise, so its rank and entries are only estimates"
    if not fit.has_settled:
        doubt = f"it did not converge in {budget.n_iter} iterations"
    fit, lost_rows, lost_columns = recover_stragglers(problem, fit)
    if fit.is_noisy:
        fit = replace(fit, factors=refit_short_rows(problem, fit.factors, fit.scales))
    parts = Parts.of(problem, fit, noises)
    # A fit that is wrong wherever a rare component is at work would match most entries of such a matrix all the same.
    is_mostly_constant = problem.varies.mean() < 0.5
    if is_mostly_constant and not fit.is_noisy and not _has_random_outliers(problem, parts):
        doubt = doubt or "most columns are mostly one number, and the outliers cannot be told from a rare pattern"
    return Split(parts.low_rank, parts.sparse, parts.rank, noise, gap, budget.n_iter, doubt, lost_rows, lost_columns)


def _gaps(problem: Problem, fit: Fit) -> np.ndarray:
    """A noisy fit's singular values over the largest that independent noise would have."""
    return principal(fit.factors, fit.scales)[1] / largest_noise(problem)


def _is_borne_out(problem: Problem, fit: Fit, parts: Parts) -> bool:
    """Whether most entries of every row and column match a fit to samples, and the others fall at random."""
    row_levels, column_levels = median_levels(problem, fit.factors)
    if (parts.row_matches <= row_levels * problem.row_counts).any():
        return False
    if (parts.column_matches <= column_levels * problem.column_counts).any():
        return False
    return _has_random_outliers(problem, parts)


def _has_random_outliers(problem: Problem, parts: Parts) -> bool:
    """Whether the outliers of a fit without noise neither crowd into some rows or columns nor form a pattern."""
    sides = ((1, problem.row_counts, parts.row_matches), (0, problem.column_counts, parts.column_matches))
    for axis, n_observed, n_matched in sides:
        # Outliers are among the entries that do not match, so only an excess of those calls for counting them.
        is_suspect = has_excess(n_observed - n_matched, n_observed)
        if is_suspect and has_excess(np.count_nonzero(parts.sparse, axis=axis), n_observed):
            return False
    return not has_pattern(parts.sparse, problem.row_sizes, np.zeros(len(problem.units)))


def _column_noises(residuals: Residuals, fit: Fit) -> tuple[np.ndarray, int]:
    """Each column's noise, which unlike its scale only the residuals inside the cut decide, and the number of those."""
    problem = residuals.problem
    if fit.is_exact:
        return np.zeros(len(fit.scales.columns)), problem.n_observed
    sound = residuals.within(CUT * fit.scales.columns)
    free_share = max(1 - fit.factors.n_parameters / problem.n_observed, 1 / problem.n_observed)
    noises = np.sqrt(sound.column_squares / np.maximum(sound.column_counts, 1) / free_share)
    return noises, int(sound.row_counts.sum())


def _is_clear(problem: Problem, fit: Fit, gaps: np.ndarray, n_sound: int) -> bool:
    """Whether a noisy fit can be believed."""
    if problem.n_observed - fit.factors.n_parameters < LEAST_SPARE_ENTRIES:
        return False
    if not len(gaps):
        levels = np.abs(problem.centres / problem.units + fit.factors.right[:, 0])
        return bool(np.median(levels / fit.scales.columns) > CLEAR_LEVEL)
    if gaps[-1] > CLEAR_GAP:
        return True
    has_few_outliers = n_sound >= (1 - FEW_OUTLIERS) * problem.n_observed
    return bool(gaps[0] > LEADING_GAP and has_few_outliers and problem.observed_share >= MOSTLY_OBSERVED)
