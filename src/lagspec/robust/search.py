"""The best of several starts. The problem is not convex, and each start escapes a trap that catches another."""

from dataclasses import replace

import numpy as np

from lagspec.optim.eigen import largest_eigenvalue
from lagspec.robust.alternation import EXACT_MARGIN, LEAST_OUTLIER, Budget, Fit, Plan, alternate
from lagspec.robust.components import noise_edge, principal, without_unseen
from lagspec.robust.medians import batches, sample, size_quantiles
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.residuals import CUT, Residuals, Scales
from lagspec.robust.start import sampled_start

# The usual run. Outliers can be told from the pattern only while the entries well outnumber its parameters.
WARY = Plan()
# A tight cut lets go of outliers that are so many, and so near, that the usual run takes them for noise.
SCEPTICAL = Plan(cut=1.5, patience=4)
# It has found something if it brings the scale down to this share.
BREAKTHROUGH = 0.6
# A run that starts by trusting large entries finds components that live on few rows and columns.
TRUSTING = Plan(patience=12)
# Each column's first scale is this quantile of its entries' sizes.
TRUSTED_QUANTILE = 0.99
# If the usual run had no room for more components, this one may have so many parameters for each entry. Any real
# panel is fitted a little better by so high a rank, so it must bring the noise down to this share to be believed.
ROOMY_SHARE = 0.8
NEXT_TO_NOTHING = 0.03
# Of two fits, the better takes fewer numbers to write down. A parameter must save so many outliers.
OUTLIERS_PER_PARAMETER = 2


def best_fit(problem: Problem, budget: Budget) -> tuple[Fit, Residuals]:
    """Fit a low-rank matrix to the entries that are not outliers.

    Parameters
    ----------
    problem : Problem
    budget : Budget

    Returns
    -------
    fit : Fit
    residuals : Residuals
        The work arrays, which hold the residuals of that fit.
    """
    start, typical = sampled_start(problem, budget)
    residuals = Residuals(problem, typical)
    fit = _settle(residuals, start, WARY, budget)
    is_full = fit.factors.n_components >= problem.most_components(WARY.largest_share)
    if fit.is_noisy and not is_full:
        fit = _try_sceptical(residuals, fit, budget)
    lacks_room = is_full and not fit.is_exact
    if lacks_room or not fit.has_settled or _has_patterned_outliers(residuals, fit):
        fit = _try_trusting(residuals, fit, lacks_room, budget)
    return fit, residuals


def _try_sceptical(residuals: Residuals, fit: Fit, budget: Budget) -> Fit:
    squeezed = alternate(residuals, fit.factors, SCEPTICAL, budget)
    if squeezed.scales.typical < BREAKTHROUGH * fit.scales.typical:
        fit = _better(residuals, fit, _settle(residuals, squeezed.factors, WARY, budget))
    _restore(residuals, fit)
    return fit


def _try_trusting(residuals: Residuals, fit: Fit, lacks_room: bool, budget: Budget) -> Fit:
    problem = residuals.problem
    plan = replace(TRUSTING, first_scales=_large_entries(problem, residuals.sampled_rows))
    if lacks_room:
        plan = replace(plan, largest_share=ROOMY_SHARE)
    residuals.scales = replace(fit.scales, rows=residuals.row_sizes, typical=1.0)
    trusting = _settle(residuals, Factors.zero(problem.matrix.shape), plan, budget)
    is_modest = trusting.factors.n_components <= problem.most_components(WARY.largest_share)
    if is_modest or trusting.scales.typical < NEXT_TO_NOTHING * fit.scales.typical:
        fit = _better(residuals, fit, trusting)
    _restore(residuals, fit)
    return fit


def _settle(residuals: Residuals, start: Factors, plan: Plan, budget: Budget) -> Fit:
    """A run, and further ones for as long as the fit does as well without some of its components."""
    n_iter = budget.n_iter
    fit = alternate(residuals, start, plan, budget)
    if budget.n_iter == n_iter:
        return fit
    while fit.factors.n_components:
        # Components that are hardly above the tolerance are left over from the early sweeps.
        factors, values = principal(fit.factors, Scales(residuals.row_sizes, residuals.problem.goals, 0.0))
        factors = factors.leading(int(np.count_nonzero(values > EXACT_MARGIN * residuals.values.size**0.5)))
        # The last sweep's weights serve.
        factors = without_unseen(factors, fit.scales, residuals.weights)
        if factors.n_components == fit.factors.n_components:
            break
        simpler = alternate(residuals, factors, Plan(most_components=0), budget)
        if _better(residuals, fit, simpler) is fit:
            _restore(residuals, fit)
            break
        fit = simpler
        _restore(residuals, fit)
    return fit


def _better(residuals: Residuals, first: Fit, second: Fit) -> Fit:
    """The fit that takes fewer numbers to write down, where an outlier is what lies beyond the sharper one's cut."""
    columns = np.minimum(first.scales.columns, second.scales.columns)
    columns = np.maximum(columns, LEAST_OUTLIER * residuals.problem.goals)
    typical = min(first.scales.typical, second.scales.typical)
    residuals.scales = Scales(residuals.row_sizes, columns, typical)

    def cost(fit: Fit) -> float:
        residuals.update(fit.factors)
        residuals.weigh()
        return OUTLIERS_PER_PARAMETER * fit.factors.n_parameters - float(residuals.row_weights.sum())

    # The second is judged last, which leaves its weights in the work arrays.
    return min(first, second, key=cost)


def _restore(residuals: Residuals, fit: Fit) -> None:
    residuals.scales = fit.scales
    residuals.update(fit.factors)


def _has_patterned_outliers(residuals: Residuals, fit: Fit) -> bool:
    """Whether the signs of the outliers form a low-rank pattern that chance would not."""
    rows = residuals.sampled_rows
    columns = sample(np.arange(len(fit.scales.columns)))
    values = residuals.values[np.ix_(rows, columns)]
    scales = np.maximum(fit.scales.columns, EXACT_MARGIN * residuals.problem.goals)
    cuts = CUT * np.outer(fit.scales.rows[rows], scales[columns])
    signs = (values > cuts).astype(np.float32) - (values < -cuts)
    # Outliers of one sign raise every column's mean, which is no reason to trust them.
    signs -= signs.mean(axis=0)
    squares = np.square(signs)
    return largest_eigenvalue(signs.T @ signs) > noise_edge(squares.sum(axis=1), squares.sum(axis=0)) ** 2


def _large_entries(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """The size, in standard units, under which nearly all of each column's entries in these rows lie."""
    sizes = [size_quantiles(problem.standard(rows, some).T, TRUSTED_QUANTILE) for some in batches(len(problem.units))]
    return np.maximum(np.concatenate(sizes), 1)
