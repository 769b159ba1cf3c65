"""The best of several starts. The problem is not convex, and each start escapes a trap that catches another."""

from dataclasses import replace

import numpy as np

from lagspec.robust.alternation import Budget, Fit, Plan, alternate
from lagspec.robust.components import LEAST_PROBES, without_negligible, without_unseen
from lagspec.robust.medians import SAMPLE_SIZE, column_quantiles, sample
from lagspec.robust.patterns import aligned, has_excess, has_pattern, set_signs
from lagspec.robust.problem import EXACT_MARGIN, LEAST_OUTLIER, Factors, Problem
from lagspec.robust.regression import GRAM_ROUNDING
from lagspec.robust.residuals import CUT, Residuals, Scales
from lagspec.robust.start import SAMPLE_RATIO
from lagspec.robust.stragglers import free_trapped

# The usual run. Outliers can be told from the pattern only while the entries well outnumber its parameters.
WARY = Plan()
# A tight cut lets go of outliers that are so many, and so near, that the usual run takes them for noise.
SCEPTICAL = Plan(cut=1.5, patience=4)
# It has found something if it brings the scale down to this share.
BREAKTHROUGH = 0.6
# It is tried on a sample with so many rows and columns for each component. With fewer, overfitting would do as much.
SIDE_PER_COMPONENT = 10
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
# On its way, a run may need this multiple of the components that it ends with.
PASSING_COMPONENTS = 1.5
# Plain PCA is tried on up to so many entries, where it takes under a second.
LARGEST_PLAIN_SIZE = 2**21
# It may have this share of the full rank. A few totals among the columns do not make a noisy panel exact.
PLAIN_SHARE = 0.75


def best_fit(residuals: Residuals, start: Factors, budget: Budget) -> Fit:
    """Fit a low-rank matrix to the entries that are not outliers.

    Parameters
    ----------
    residuals : Residuals
        The problem and its work arrays. On return they hold the residuals of the result.
    start : Factors
    budget : Budget

    Returns
    -------
    Fit
    """
    problem = residuals.problem
    fit = _settle(residuals, start, WARY, budget)
    is_full = fit.factors.n_components >= problem.most_components(WARY.largest_share)
    if fit.is_noisy and not is_full:
        fit = _try_sceptical(residuals, fit, budget)
    if fit.omitted and fit.has_settled:
        # What it left out makes its outliers crowd and form patterns, so those are no sign of a trap.
        return fit
    lacks_room = is_full and not fit.is_exact
    if lacks_room or not fit.has_settled or _has_odd_outliers(residuals, fit):
        fit = _try_trusting(residuals, fit, lacks_room, budget)
    return _try_freeing(residuals, fit, budget)


def try_plain(residuals: Residuals, fit: Fit) -> Fit:
    """Plain PCA in place of a noisy fit, if it is exact. Many components of like size pass for noise in the sweeps."""
    problem = residuals.problem
    n_rows, n_columns = problem.matrix.shape
    if problem.observed_share < 1 or problem.matrix.size > LARGEST_PLAIN_SIZE:
        return fit
    entries = problem.standard(np.arange(n_rows), np.arange(n_columns)).astype(float)
    means = entries.mean(axis=0)
    entries -= means
    energies = np.linalg.eigvalsh(entries.T @ entries if n_rows > n_columns else entries @ entries.T)
    rank = np.count_nonzero(energies > GRAM_ROUNDING * energies[-1])
    # Copies of rows or columns, such as repeated frames, lower the rank of any matrix.
    n_distinct = min(len(np.unique(np.abs(entries).sum(axis=axis))) for axis in (0, 1))
    if rank > PLAIN_SHARE * n_distinct:
        return fit
    left = np.linalg.svd(entries, full_matrices=False).U[:, :rank]
    # An outlier only raises the rank, by a component that gives its row all the leverage that the means leave.
    if np.isclose(np.vecdot(left, left), 1 - 1 / n_rows).any():
        return fit
    factors = Factors(np.column_stack([np.ones(n_rows), left]), np.column_stack([means, entries.T @ left]))
    residuals.scales = replace(fit.scales, typical=0.0)
    plain = alternate(residuals, factors, WARY, Budget(0))
    return plain if plain.is_exact else _restored(residuals, fit)


def _has_odd_outliers(residuals: Residuals, fit: Fit) -> bool:
    """Whether the outliers form a pattern, or crowd into some rows and columns of a matrix without noise."""
    problem = residuals.problem
    if has_pattern(residuals.values, fit.scales.rows, _cuts(problem, fit)):
        return True
    if fit.is_noisy:
        return False
    sound = residuals.within(_cuts(problem, fit))
    sides = ((problem.row_counts, sound.row_counts), (problem.column_counts, sound.column_counts))
    return all(has_excess(n_observed - n_sound, n_observed) for n_observed, n_sound in sides)


def _try_freeing(residuals: Residuals, fit: Fit, budget: Budget) -> Fit:
    """Further runs, for as long as some rows or columns do better on another fit than their own."""
    problem = residuals.problem
    while fit.factors.n_components:
        cuts = _cuts(problem, fit)
        signs = residuals.weights
        set_signs(residuals.values, problem.row_sizes, cuts.astype(np.float32), signs)
        rows = aligned(signs.T, fit.factors.right[:, 1:] / cuts[:, None])
        columns = aligned(signs, fit.factors.left[:, 1:] / problem.row_sizes[:, None])
        freed = free_trapped(problem, fit.factors, rows, columns, cuts)
        if freed is None:
            break
        better = _better(residuals, fit, _settle(residuals, freed, WARY, budget))
        if better is fit:
            break
        fit = better
    return fit


def _cuts(problem: Problem, fit: Fit) -> np.ndarray:
    """The residual from which an entry of each column is an outlier, in a row of scale 1."""
    return CUT * np.maximum(fit.scales.columns, EXACT_MARGIN * problem.goals)


def _try_sceptical(residuals: Residuals, fit: Fit, budget: Budget) -> Fit:
    problem = residuals.problem
    # Outliers that pass for noise are everywhere, so a sample shows whether the run is worth making.
    side = max(SAMPLE_SIZE, SIDE_PER_COMPONENT * fit.factors.n_components)
    rows = sample(len(problem.row_counts), side)
    columns = sample(len(problem.column_counts), side)
    if SAMPLE_RATIO * len(rows) * len(columns) <= problem.matrix.size:
        part = problem.part(rows, columns)
        if part.n_observed and not _squeezed(Residuals(part), fit.factors.part(rows, columns), fit, budget):
            return fit
    squeezed = _squeezed(residuals, fit.factors, fit, budget)
    if squeezed:
        return _better(residuals, fit, _settle(residuals, squeezed, WARY, budget))
    return _restored(residuals, fit)


def _squeezed(residuals: Residuals, start: Factors, fit: Fit, budget: Budget) -> Factors | None:
    """The factors of a sceptical run, if it leaves far less noise than the fit."""
    squeezed = alternate(residuals, start, SCEPTICAL, budget)
    if squeezed.scales.typical < BREAKTHROUGH * fit.scales.typical:
        return squeezed.factors
    return None


def _try_trusting(residuals: Residuals, fit: Fit, lacks_room: bool, budget: Budget) -> Fit:
    problem = residuals.problem
    plan = TRUSTING
    if lacks_room:
        plan = replace(plan, largest_share=ROOMY_SHARE)
    if not fit.is_noisy:
        plan = replace(plan, most_components=_most_that_could_win(residuals, fit))
    residuals.scales = replace(fit.scales, rows=residuals.problem.row_sizes, typical=1.0)
    start = Factors.zero(problem.matrix.shape)
    residuals.update(start)
    levels = np.full(len(start.right), TRUSTED_QUANTILE)
    sizes = column_quantiles(residuals.values, start.left[:, 0], residuals.sampled_rows, levels, problem.column_counts)
    trusting = _settle(residuals, start, replace(plan, first_scales=np.maximum(sizes, 1, dtype=float)), budget)
    is_modest = trusting.factors.n_components <= problem.most_components(WARY.largest_share)
    if is_modest or trusting.scales.typical < NEXT_TO_NOTHING * fit.scales.typical:
        return _better(residuals, fit, trusting)
    return _restored(residuals, fit)


def _most_that_could_win(residuals: Residuals, fit: Fit) -> int:
    """The components worth allowing a rival of a fit without noise: with more, no saving of outliers could pay."""
    problem = residuals.problem
    n_outliers = problem.n_observed - residuals.within(_cuts(problem, fit)).row_counts.sum()
    n_more = n_outliers / OUTLIERS_PER_PARAMETER / sum(problem.matrix.shape)
    return int(PASSING_COMPONENTS * (fit.factors.n_components + n_more)) + LEAST_PROBES


def _settle(residuals: Residuals, start: Factors, plan: Plan, budget: Budget) -> Fit:
    """A run, and further ones for as long as the fit does as well without some of its components."""
    n_iter = budget.n_iter
    fit = alternate(residuals, start, plan, budget)
    if budget.n_iter == n_iter:
        # A run without sweeps has left no weights.
        residuals.weigh()
        _restored(residuals, fit)
    while fit.factors.n_components:
        factors = without_negligible(fit.factors, residuals.problem)
        # The last sweep's weights serve.
        factors = without_unseen(factors, fit.scales, residuals.weights)
        if factors.n_components == fit.factors.n_components:
            break
        simpler = alternate(residuals, factors, Plan(most_components=0), budget)
        if _better(residuals, fit, simpler) is fit:
            break
        fit = simpler
    return fit


def _better(residuals: Residuals, first: Fit, second: Fit) -> Fit:
    """The fit that takes fewer numbers to write down, where an outlier is what lies beyond the sharper one's cut."""
    columns = np.minimum(first.scales.columns, second.scales.columns)
    columns = np.maximum(columns, LEAST_OUTLIER * residuals.problem.goals)
    typical = min(first.scales.typical, second.scales.typical)
    residuals.scales = Scales(residuals.problem.row_sizes, columns, typical)

    def cost(fit: Fit) -> float:
        residuals.weigh(factors=fit.factors)
        n_parameters = _parameters_in_use(fit.factors, residuals.scales)
        return OUTLIERS_PER_PARAMETER * n_parameters - float(residuals.row_weights.sum())

    # The second is judged last, which leaves its weights in the work arrays.
    return _restored(residuals, min(first, second, key=cost))


def _parameters_in_use(factors: Factors, scales: Scales) -> int:
    """The components' free numbers, but for the rows and columns that the fit leaves at the columns' centres."""
    left = factors.left / scales.rows[:, None]
    right = factors.right / scales.columns[:, None]
    n_rows = np.count_nonzero(np.vecdot(left @ (right.T @ right), left) > 1)
    n_columns = np.count_nonzero(np.vecdot(right @ (left.T @ left), right) > 1)
    return factors.n_components * max(int(n_rows + n_columns) - factors.n_components - 1, 1)


def _restored(residuals: Residuals, fit: Fit) -> Fit:
    """The fit, once the work arrays hold its residuals again."""
    residuals.scales = fit.scales
    residuals.update(fit.factors)
    return fit
