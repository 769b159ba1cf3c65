"""The rows and columns that do not follow a fit: recovering those that can be, and naming the rest."""

from dataclasses import replace

import numpy as np

from lagspec.robust.alternation import Fit
from lagspec.robust.consensus import find_consensus
from lagspec.robust.medians import sample
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.residuals import CUT

# A row or column whose residuals are this many times the others' does not follow their pattern. Real series differ
# in their noise by less.
ASTRAY = 30
# If more than this share of them are astray, the pattern itself is in doubt, and no consensus is looked for.
MOST_ASTRAY = 0.25
# So many of a long row's entries are enough to find its consensus.
MOST_ENTRIES = 2000


def recover_stragglers(problem: Problem, fit: Fit, row_sizes: np.ndarray) -> tuple[Fit, np.ndarray, np.ndarray]:
    """Refit the rows and columns that are astray, as those are in which about half of the entries are outliers.

    Parameters
    ----------
    problem : Problem
    fit : Fit
    row_sizes : ndarray of shape (n_rows,)
        The least scale of each row.

    Returns
    -------
    fit : Fit
    lost_rows, lost_columns : ndarray of int
        Those that are still astray, or that have no more entries than there are components.
    """
    left = fit.factors.left.copy()
    right = fit.factors.right.copy()
    column_scales = fit.scales.columns.copy()
    least_scales = np.maximum(problem.goals, fit.scales.typical)
    row_is_lost = fit.scales.rows > ASTRAY * row_sizes
    column_is_lost = column_scales > ASTRAY * least_scales

    if fit.factors.n_components and 0 < row_is_lost.mean() <= MOST_ASTRAY:
        rows = np.flatnonzero(row_is_lost)
        columns = sample(np.flatnonzero(~column_is_lost), MOST_ENTRIES)
        targets = (problem.standard(rows, columns) - right[columns, 0]) / column_scales[columns]
        predictors = right[columns, 1:] / column_scales[columns, None]
        raw = problem.matrix[np.ix_(rows, columns)]
        left[rows, 1:], found = find_consensus(targets, predictors, left[rows, 1:], CUT * row_sizes[rows], raw)
        row_is_lost[rows[found]] = False

    if 0 < column_is_lost.mean() <= MOST_ASTRAY:
        rows = sample(np.flatnonzero(~row_is_lost), MOST_ENTRIES)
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
