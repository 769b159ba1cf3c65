"""The rows of a noisy matrix with few columns, in which an outlier can pass for a large value of a component."""

import numpy as np

from lagspec.robust.components import principal
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.regression import GRAM_ROUNDING
from lagspec.robust.residuals import CUT, Scales, by_strip

# With more columns, a row's other entries show up an outlier.
FEW_COLUMNS = 12
# A row keeps factors of so many standard deviations, if so many spare entries bear them out.
FAR = 10
LEAST_SPARE = 2


def refit_short_rows(problem: Problem, factors: Factors, scales: Scales) -> Factors:
    """Give each row its expected factors, given the spread of all rows' and those of its entries that are plausible.

    This is the posterior mean of probabilistic PCA (Tipping and Bishop 1999). An entry is left out, worst first, if it
    is beyond the cut from what the row's others predict, in standard errors of that prediction.
    """
    n_rows, n_columns = problem.matrix.shape
    if n_columns > FEW_COLUMNS or not factors.n_components:
        return factors
    factors = principal(factors, scales)[0]
    # In these units the rows' factors and the noise both have variance 1.
    left = factors.left * n_rows**0.5
    loadings = factors.right[:, 1:] / scales.columns[:, None] / n_rows**0.5
    # Under very little noise, rounding would otherwise lose the prior.
    prior = np.diag(1 + GRAM_ROUNDING * np.square(loadings).sum(axis=0))

    def refit(strip: slice) -> None:
        rows = np.arange(*strip.indices(n_rows))
        entries = (problem.standard(rows, np.arange(n_columns)) - factors.right[:, 0]) / scales.columns
        sizes = np.abs(entries - left[rows, 1:] @ loadings.T)
        n_spare = np.count_nonzero(sizes < CUT * problem.row_sizes[rows, None], axis=1) - factors.n_components
        is_used = sizes < CUT * scales.rows[rows, None]
        is_open = (n_spare < LEAST_SPARE) | (np.abs(left[rows, 1:]).max(axis=1) < FAR)
        while is_open.any():
            rows = rows[is_open]
            entries = entries[is_open]
            is_used = is_used[is_open]
            used = is_used[..., None] * loadings
            solvers = np.linalg.solve(used.mT @ used + prior, used.mT)
            left[rows, 1:] = np.matvec(solvers, np.where(is_used, entries, 0))
            variances = np.maximum(1 - np.vecdot(used, solvers.mT), np.finfo(float).eps)
            surprises = np.where(is_used, np.abs(entries - left[rows, 1:] @ loadings.T), 0) / np.sqrt(variances)
            is_used[np.arange(len(rows)), surprises.argmax(axis=1)] = False
            is_open = surprises.max(axis=1) > CUT

    by_strip(refit, (n_rows, loadings.size))
    return Factors(left / n_rows**0.5, factors.right)
