"""A start for a large matrix, from a few of its rows and columns."""

from dataclasses import dataclass, replace

import numpy as np

from lagspec.kernels import threads_for
from lagspec.robust.alternation import LAGGING, Budget, Fit, Plan, alternate
from lagspec.robust.components import without_negligible
from lagspec.robust.medians import sample, sample_of
from lagspec.robust.problem import Factors, Problem
from lagspec.robust.projection import regress
from lagspec.robust.residuals import CUT, Residuals, Scales, by_strip, precision_for

# A sample is worth fitting first if the matrix has this many times its entries.
SAMPLE_RATIO = 4
# It must have few parameters for each entry, so that the other rows and columns can be fitted on it alone.
CORNER = Plan(largest_share=0.35, patience=4, is_start=True)
# Its fit takes about so many matrix products, between which BLAS's threads stay awake.
N_PRODUCTS = 20
# Its rows and columns hold so many entries for each component that is expected, and at least the least number.
SIDE_PER_COMPONENT = 6
LEAST_SIDE = 96
# Columns that hardly correlate may have many components, or much noise. The guess of the rank stops here.
LARGEST_GUESS = 80
# Another row or column, if it had no outliers, would be fitted on so many entries for each component, or on the least.
ENTRIES_PER_COMPONENT = 3.5
LEAST_ENTRIES = 42
# Outliers raise that number, until the sound entries outnumber them by only this share of all.
LEAST_MARGIN = 0.2


@dataclass(frozen=True)
class Corner:
    """The fit to some rows and columns of a matrix, and the share of their entries that are not outliers."""

    rows: np.ndarray
    columns: np.ndarray
    fit: Fit
    sound_share: float


def sampled_start(problem: Problem, budget: Budget) -> Fit:
    """Fit a corner of the matrix, then the other rows on its columns, and the other columns on its rows.

    This is divide-and-conquer factorisation in the manner of Mackey, Talwalkar and Jordan (2011). A sample can miss
    a weak or local component, so the result is only a start, which the whole matrix must bear out.

    Parameters
    ----------
    problem : Problem
    budget : Budget

    Returns
    -------
    Fit
        It claims to be exact if the corner's was. It is zero if the matrix is small, or if no corner shows its rank.
    """
    corner = _fit_corner(problem, budget)
    if corner is None:
        scales = Scales(problem.row_sizes, np.ones(len(problem.units)), 1.0)
        return Fit(Factors.zero(problem.matrix.shape), scales, is_exact=False, is_noisy=True, has_settled=False)
    typical = corner.fit.scales.typical
    scales = Scales(problem.row_sizes, np.maximum(problem.goals, typical), typical)
    return replace(corner.fit, factors=_extend(problem, corner, scales), scales=scales)


def _fit_corner(problem: Problem, budget: Budget) -> Corner | None:
    """The first of ever larger corners that has room for its components."""
    n_rows, n_columns = problem.matrix.shape
    most_entries = problem.matrix.size / SAMPLE_RATIO
    largest_side = int(max(most_entries**0.5, most_entries / min(n_rows, n_columns)))
    if largest_side < LEAST_SIDE:
        return None
    rank = min(_likely_rank(problem), LARGEST_GUESS)
    side = min(int(max(SIDE_PER_COMPONENT * rank, LEAST_SIDE) / problem.observed_share), largest_side)
    while side <= largest_side:
        rows = sample(n_rows, side)
        columns = sample(n_columns, side)
        part = problem.part(rows, columns)
        side *= 2
        if not part.n_observed:
            continue
        residuals = Residuals(part)
        with threads_for(N_PRODUCTS * part.matrix.size * rank):
            fit = alternate(residuals, Factors.zero(part.matrix.shape), replace(CORNER, likely_rank=rank), budget)
        factors = without_negligible(fit.factors, part)
        if factors.n_components and fit.factors.n_components < part.most_components(CORNER.largest_share):
            n_sound = residuals.within(CUT * fit.scales.columns).row_counts.sum()
            return Corner(rows, columns, replace(fit, factors=factors), n_sound / part.n_observed)
        rank = 2 * fit.factors.n_components
    return None


def _likely_rank(problem: Problem) -> float:
    """The number of equal components that would make the columns correlate as they do: r gives mean squares of 1 / r.

    The correlations are those of the entries' signs, which no outlier can sway, and which are 2 / π of the true ones.
    """
    entries = problem.standard(sample(len(problem.matrix), LEAST_SIDE), sample_of(problem.telling_columns, LEAST_SIDE))
    signs = (entries > 0).astype(np.float32) - (entries < 0)
    products = signs.T @ signs
    n_terms = float(products.trace()) ** 2 / signs.size / len(products)
    n_pairs = len(products) * (len(products) - 1)
    np.fill_diagonal(products, 0)
    # Chance alone gives each product a mean square of the number of its terms.
    excess = float(np.vdot(products, products)) - n_pairs * n_terms
    if excess <= 0:
        return np.inf
    return (2 / np.pi * n_terms) ** 2 * n_pairs / excess


def _extend(problem: Problem, corner: Corner, least: Scales) -> Factors:
    """The factors of all rows and columns, each fitted until it is still or has reached its least scale."""
    factors = corner.fit.factors
    scales = corner.fit.scales
    dtype = precision_for(problem, scales.typical)
    # By Hoeffding's bound, the entries that ensure a sound majority grow as the inverse square of its margin.
    margin = max(2 * corner.sound_share - 1, LEAST_MARGIN)
    n_sound = max(ENTRIES_PER_COMPONENT * factors.n_components, LEAST_ENTRIES)
    n_entries = int(n_sound / margin**2 / problem.observed_share)
    known_rows = sample(len(corner.rows), n_entries)
    known_columns = sample(len(corner.columns), n_entries)
    known = factors.part(known_rows, known_columns)

    left = np.ones((len(least.rows), 1 + factors.n_components))
    left[corner.rows] = factors.left
    right = np.empty((len(least.columns), 1 + factors.n_components))
    right[corner.columns] = factors.right
    other_rows = _to_fit(corner.rows, scales.rows, least.rows)
    other_columns = _to_fit(corner.columns, scales.columns, least.columns)

    def fit_rows(strip: slice) -> None:
        rows = other_rows[strip]
        targets = problem.standard(rows, corner.columns[known_columns]).astype(dtype, copy=False)
        targets -= known.right[:, 0].astype(dtype)
        left[rows, 1:] = regress(targets.T, known.right[:, 1:], scales.columns[known_columns], least.rows[rows])

    def fit_columns(strip: slice) -> None:
        columns = other_columns[strip]
        targets = problem.standard(corner.rows[known_rows], columns).astype(dtype, copy=False)
        right[columns] = regress(targets, known.left, scales.rows[known_rows], least.columns[columns])

    by_strip(fit_rows, (len(other_rows), len(known_columns)))
    by_strip(fit_columns, (len(other_columns), len(known_rows)))
    return Factors(left, right)


def _to_fit(in_corner: np.ndarray, scales: np.ndarray, least_scales: np.ndarray) -> np.ndarray:
    """The positions of the rows, or columns, that are outside the corner or that lag in it."""
    needs_fit = np.ones(len(least_scales), bool)
    needs_fit[in_corner] = scales > LAGGING * least_scales[in_corner]
    return np.flatnonzero(needs_fit)
