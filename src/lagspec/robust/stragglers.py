"""The rows and columns that do not follow a fit: recovering those that can be, and naming the rest."""

from dataclasses import replace

import numpy as np

from lagspec.robust.alternation import Fit
from lagspec.robust.consensus import find_consensus
from lagspec.robust.medians import sample, sample_of, size_quantiles
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.projection import regress
from lagspec.robust.residuals import CUT

# A row or column whose residuals are this many times the others' does not follow their pattern. Real series differ
# in their noise by less.
ASTRAY = 30
# If more than this share of them are astray, the pattern itself is in doubt, and no consensus is looked for.
MOST_ASTRAY = 0.25
# So many of a long row's entries are enough to find its consensus.
MOST_ENTRIES = 2000
# A trapped row is refitted at scales of no less than these shares of its median outlier, one after the other.
TRUSTED_SHARES = (1, 1 / 4, 1 / 16, 0)


def recover_stragglers(problem: Problem, fit: Fit) -> tuple[Fit, np.ndarray, np.ndarray]:
    """Refit the rows and columns that are astray, as those are in which about half of the entries are outliers.

    Parameters
    ----------
    problem : Problem
    fit : Fit

    Returns
    -------
    fit : Fit
    lost_rows, lost_columns : ndarray of int
        Those that are still astray, or that have no more entries than there are components.
    """
    row_sizes = problem.row_sizes
    left = fit.factors.left.copy()
    right = fit.factors.right.copy()
    column_scales = fit.scales.columns.copy()
    least_scales = np.maximum(problem.goals, fit.scales.typical)
    row_is_lost = fit.scales.rows > ASTRAY * row_sizes
    column_is_lost = column_scales > ASTRAY * least_scales

    if fit.factors.n_components and 0 < row_is_lost.mean() <= MOST_ASTRAY:
        rows = np.flatnonzero(row_is_lost)
        columns = sample_of(np.flatnonzero(~column_is_lost), MOST_ENTRIES)
        targets = (problem.standard(rows, columns) - right[columns, 0]) / column_scales[columns]
        predictors = right[columns, 1:] / column_scales[columns, None]
        raw = problem.matrix[np.ix_(rows, columns)]
        left[rows, 1:], found = find_consensus(targets, predictors, left[rows, 1:], CUT * row_sizes[rows], raw)
        row_is_lost[rows[found]] = False

    if 0 < column_is_lost.mean() <= MOST_ASTRAY:
        rows = sample_of(np.flatnonzero(~row_is_lost), MOST_ENTRIES)
        columns = np.flatnonzero(column_is_lost)
        targets = problem.standard(rows, columns).T / row_sizes[rows]
        predictors = left[rows] / row_sizes[rows, None]
        raw = problem.matrix[np.ix_(rows, columns)].T
        right[columns], found = find_consensus(targets, predictors, right[columns], CUT * least_scales[columns], raw)
        column_is_lost[columns[found]] = False
        column_scales[columns[found]] = least_scales[columns[found]]

    row_is_lost |= problem.row_counts <= fit.factors.n_components
    column_is_lost |= problem.column_counts <= fit.factors.n_components
    fit = replace(fit, factors=Factors(left, right), scales=replace(fit.scales, columns=column_scales))
    return fit, np.flatnonzero(row_is_lost), np.flatnonzero(column_is_lost)


def free_trapped(
    problem: Problem, factors: Factors, rows: np.ndarray, columns: np.ndarray, cuts: np.ndarray
) -> Factors | None:
    """Refit some rows and columns, at first trusting their outliers, and keep each fit that more entries agree with.

    Where a component is zero in most rows, a column with a wrong share of it still fits most of its entries exactly.
    The sweeps take the others for outliers, and never return to them.

    Parameters
    ----------
    problem : Problem
    factors : Factors
    rows, columns : ndarray of int
        Those to try.
    cuts : ndarray of shape (n_columns,)
        The residual from which an entry is an outlier, in a row of size 1.

    Returns
    -------
    Factors, or None if no row or column gains
    """
    left = factors.left.copy()
    right = factors.right.copy()
    sizes = problem.row_sizes
    if len(columns):
        known = sample(len(left), MOST_ENTRIES)
        residuals = problem.standard(known, columns) - left[known] @ right[columns].T
        right[columns] += _escapes(residuals, left[known], sizes[known], cuts[columns])
    if len(rows):
        known = sample(len(right), MOST_ENTRIES)
        residuals = problem.standard(rows, known) - left[rows] @ right[known].T
        left[rows, 1:] += _escapes(residuals.T, right[known, 1:], cuts[known], sizes[rows])
    if np.array_equal(left, factors.left) and np.array_equal(right, factors.right):
        return None
    return Factors(left, right)


def _escapes(residuals: np.ndarray, predictors: np.ndarray, row_cuts: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The change of each column's coefficients that takes in its outliers, or zeros if it saves too few of them."""
    bounds = np.outer(row_cuts, cuts)
    is_outlier = np.abs(residuals) > bounds
    outlier_sizes = size_quantiles(np.where(is_outlier, residuals, np.nan).T / row_cuts, 0.5)
    changes = np.zeros((len(cuts), predictors.shape[1]))
    for share in TRUSTED_SHARES:
        least_scales = np.maximum(share * outlier_sizes, cuts / CUT)
        changes += regress(residuals - predictors @ changes.T, predictors, row_cuts, least_scales, own_grams=True)
    n_left = np.count_nonzero(np.abs(residuals - predictors @ changes.T) > bounds, axis=0)
    # Any fit can take in as many entries as it has coefficients.
    changes[n_left + predictors.shape[1] >= np.count_nonzero(is_outlier, axis=0)] = 0
    return changes
