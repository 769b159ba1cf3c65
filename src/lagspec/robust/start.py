"""A start for a large matrix, from a few of its rows and columns."""

from dataclasses import replace

import numpy as np

from lagspec.robust.alternation import Budget, Fit, Plan, alternate
from lagspec.robust.medians import sample
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.residuals import Residuals

# A sample is worth fitting first if the matrix has this many times its entries.
SAMPLE_RATIO = 6
# It must have few parameters for each entry, so that the other rows and columns can be fitted on it alone.
CORNER = Plan(largest_share=0.2, patience=4, stops_when_full=True)
# The first sample's side, which serves up to rank 12. It grows by at least this factor until the rank fits.
FIRST_SIDE = 128
LEAST_GROWTH = 1.5
# The side that a component needs, with room to spare for those that a small sample hides
SIDE_PER_COMPONENT = 16
# A sample that explains less of the variance than this says too little about the rank.
LEAST_EXPLAINED = 0.3
ROWS = Plan(patience=4, only="rows")
COLUMNS = Plan(patience=4, only="columns")


def sampled_start(problem: Problem, budget: Budget) -> tuple[Factors, float]:
    """Fit some rows and columns, then every row on those columns, and every column on those rows.

    This is divide-and-conquer factorisation in the manner of Mackey, Talwalkar and Jordan (2011). A sample can miss
    a weak or local component, so the result is only a start for sweeps over the whole matrix.

    Parameters
    ----------
    problem : Problem
    budget : Budget

    Returns
    -------
    factors : Factors
        Zero if the matrix is small, or if no small sample shows its rank.
    typical : float
        The scale of the sample's residuals.
    """
    n_rows, n_columns = problem.matrix.shape
    side = FIRST_SIDE
    while SAMPLE_RATIO * min(side, n_rows) * min(side, n_columns) <= problem.matrix.size:
        rows = sample(np.arange(n_rows), side)
        columns = sample(np.arange(n_columns), side)
        corner = problem.part(rows, columns)
        needed = 0.0
        if corner.n_observed:
            fit = alternate(Residuals(corner), Factors.zero(corner.matrix.shape), CORNER, budget)
            if 0 < fit.factors.n_components < corner.most_components(CORNER.largest_share):
                tall = _fit_rows(problem.part(np.arange(n_rows), columns), fit, budget)
                right = _fit_columns(problem.part(rows, np.arange(n_columns)), tall, rows, budget)
                return Factors(tall.factors.left, right), fit.scales.typical
            # The components that are missing may be as strong as those found.
            explained = max(1 - fit.scales.typical**2, LEAST_EXPLAINED)
            needed = SIDE_PER_COMPONENT * fit.factors.n_components / explained
        side = int(max(LEAST_GROWTH * side, needed))
    return Factors.zero(problem.matrix.shape), 1.0


def _fit_rows(problem: Problem, corner: Fit, budget: Budget) -> Fit:
    left = np.zeros((len(problem.matrix), 1 + corner.factors.n_components))
    left[:, 0] = 1
    residuals = Residuals(problem)
    residuals.scales = replace(corner.scales, rows=residuals.row_sizes)
    return alternate(residuals, Factors(left, corner.factors.right), ROWS, budget)


def _fit_columns(problem: Problem, tall: Fit, rows: np.ndarray, budget: Budget) -> np.ndarray:
    right = np.zeros((problem.matrix.shape[1], 1 + tall.factors.n_components))
    residuals = Residuals(problem)
    residuals.scales = replace(residuals.scales, rows=tall.scales.rows[rows])
    return alternate(residuals, Factors(tall.factors.left[rows], right), COLUMNS, budget).factors.right
