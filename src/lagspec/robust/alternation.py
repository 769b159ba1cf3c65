"""Robust alternating least squares, at a rank and a noise level that follow the residuals.

A sweep measures the residuals' scale in each row and column, weighs each entry by its distance from the fit, and
takes a step of weighted least squares for the rows' factors and then for the columns' (Gabriel and Zamir 1979).
Components are added while the weighted residuals have singular values that noise could not have. The scale falls
with the residuals, so ever smaller outliers lose their weight and ever weaker components appear, until the fit is
exact or only noise is left.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lagspec.robust.components import Search, before_fitting, noise_edge, principal, standard_bases
from lagspec.robust.medians import middle
from lagspec.robust.problem import Factors
from lagspec.robust.residuals import CUT, Residuals, Scales
from lagspec.robust.steps import step_columns, step_rows

# A fit is still when a sweep moves it by this share of the error that the noise gives it anyway,
STILL_MOVE = 0.05
# and its rank has held for so many sweeps.
STEADY_SWEEPS = 3
# A scale has made progress when it falls to this share.
PROGRESS = 0.9
# A row or column lags when its scale is this many times that of the others.
LAGGING = 3
# A fit is exact when most columns have met their goals, and every row and column is within this multiple of its own.
EXACT_MARGIN = 10
# A residual is then an outlier from this multiple of its goal.
LEAST_OUTLIER = 100
# While the scale falls to this share or less in a sweep, no component can be missing, and none is looked for.
FAST = 0.4
# Each row gets its own Gram matrix once moves shrink to no less than this share,
SLOW = 0.6
# or if less than this share of the entries is observed.
MOSTLY_OBSERVED = 0.7
# With so few components, the rows' own Gram matrices cost less than the sweeps that they save.
FEW_COMPONENTS = 12
# With more components than this they cost ten sweeps each, unless the scale is under this share of a column's spread.
MANY_COMPONENTS = 40
NEARLY_NOISELESS = 1e-3
# A component is dropped under this share of the level at which it would be added, so that it does not come and go.
FADED = 0.7
# The least scale falls to this share in each sweep, which the fit can keep up with. A still fit skips ahead.
ANNEALING = 0.6
# It is lifted when most columns' are this share of their own scales.
ANNEALED = 0.13


@dataclass(frozen=True)
class Plan:
    """How one run goes.

    Attributes
    ----------
    largest_share : float
        The fit's parameters may number up to this share of the observed entries.
    most_components : int
        A further limit on the components that are added.
    cut : float
        The distance, in scales, at which an entry loses all weight.
    first_scales : float or ndarray of shape (n_columns,)
        No column's scale starts below these. They then fall, so that at first even large residuals are trusted.
    patience : int
        The run gives up after so many sweeps without progress.
    stops_when_full : bool
        Whether it also gives up on reaching the largest rank.
    only : {"rows", "columns"}, optional
        Fit only these factors, at the rank given.
    """

    largest_share: float = 0.4
    most_components: int = sys.maxsize
    cut: float = CUT
    first_scales: np.ndarray | float = 0.0
    patience: int = 30
    stops_when_full: bool = False
    only: Literal["rows", "columns"] | None = None


@dataclass(frozen=True)
class Fit:
    """Where a run ended.

    Attributes
    ----------
    factors : Factors
    scales : Scales
    is_exact : bool
        Whether every row and column is fitted to the tolerance, but for its outliers.
    is_noisy : bool
        Whether most are far from that.
    has_settled : bool
        False if the run had no sweeps left, or gave up while far from exact.
    """

    factors: Factors
    scales: Scales
    is_exact: bool
    is_noisy: bool
    has_settled: bool


class Budget:
    """The sweeps that all runs of one fit share. `tick` is called after each."""

    def __init__(self, max_iter: int, tick: Callable[[], object] = lambda: None) -> None:
        self.max_iter = max_iter
        self.tick = tick
        self.n_iter = 0

    def take(self) -> bool:
        """Count a sweep, and say whether there was one left."""
        if self.n_iter >= self.max_iter:
            return False
        self.n_iter += 1
        self.tick()
        return True


def alternate(residuals: Residuals, factors: Factors, plan: Plan, budget: Budget) -> Fit:
    """Sweep until the fit is exact or still.

    Parameters
    ----------
    residuals : Residuals
        The problem and its work arrays. On return they hold the residuals of the result, before weighing.
    factors : Factors
        The start.
    plan : Plan
    budget : Budget

    Returns
    -------
    Fit
    """
    run = _Run(residuals, factors, plan)
    while True:
        run.measure()
        is_exact = run.is_exact()
        has_settled = is_exact or run.is_still()
        is_full = run.factors.n_components >= run.most_components
        gives_up = run.n_idle > plan.patience or (plan.stops_when_full and is_full)
        if has_settled or gives_up or not budget.take():
            is_noisy = run.distance_from_goals() > EXACT_MARGIN
            has_settled = has_settled or (gives_up and not is_noisy)
            return Fit(run.factors, residuals.scales, is_exact, is_noisy, has_settled)
        run.sweep()


class _Run:
    """The state that sweeps hand on.

    `level` is the scale that the run has reached, and `before` the scales of a sweep earlier. `move` is the last
    sweep's change of the fit, in standard errors for each parameter. `n_steady` counts the sweeps since the rank
    changed, and `n_idle` those since the level or the rank set a record.
    """

    def __init__(self, residuals: Residuals, factors: Factors, plan: Plan) -> None:
        problem = residuals.problem
        self.residuals = residuals
        self.factors = factors
        self.plan = plan
        self.most_components = min(problem.most_components(plan.largest_share), plan.most_components)
        self.search = Search(len(problem.matrix))
        self.needs_own_grams = problem.n_observed < MOSTLY_OBSERVED * problem.matrix.size
        self.least_scales = np.atleast_1d(plan.first_scales)
        self.before = residuals.scales
        self.level = np.inf
        self.best_level = np.inf
        self.most_reached = 0
        self.level_at_drop = np.inf
        self.move = np.inf
        self.n_steady = 0
        self.n_idle = 0

    def measure(self) -> None:
        self.before = self.residuals.scales
        self.residuals.update(self.factors)
        self.residuals.measure(self.factors, self.least_scales, self.plan.only)
        self.level = max(self.residuals.scales.typical, middle(self.least_scales), self.residuals.problem.goals.min())
        self.n_idle += 1
        scales = self.residuals.scales
        reached = self.level * middle(scales.rows)
        if reached < PROGRESS * self.best_level or self.factors.n_components > self.most_reached:
            self.best_level = min(reached, self.best_level)
            self.most_reached = max(self.factors.n_components, self.most_reached)
            self.n_idle = 0

    def distance_from_goals(self) -> float:
        """The median column's scale over its goal, which is 1 once the goal is met."""
        return middle(self.residuals.scales.columns / self.residuals.problem.goals)

    def is_exact(self) -> bool:
        scales = self.residuals.scales
        columns_are = (scales.columns <= EXACT_MARGIN * self.residuals.problem.goals).all()
        rows_are = (scales.rows <= EXACT_MARGIN * self.residuals.row_sizes).all()
        return bool(columns_are and rows_are) and self.distance_from_goals() <= 1

    def is_still(self) -> bool:
        scales = self.residuals.scales
        if self.least_scales.any() or self.n_steady < STEADY_SWEEPS or self.move > STILL_MOVE:
            return False
        # One lagging row or column adds little to the move, so it is waited for while it catches up.
        before = self.before
        rows = (before.rows > LAGGING) & (scales.rows < PROGRESS * before.rows)
        columns = (before.columns > LAGGING * before.columns.min()) & (scales.columns < PROGRESS * before.columns)
        return not (rows.any() or columns.any())

    def sweep(self) -> None:
        self.residuals.weigh(self.plan.cut)
        n_components = self.factors.n_components
        is_closing_in = self.n_steady > 0 and self.residuals.scales.typical < FAST * self.before.typical
        if self.plan.only is None and not is_closing_in:
            self._choose_components()
        self.n_steady += 1
        if self.factors.n_components == n_components:
            self._anneal()
        else:
            self.n_steady = 0
            self._reweigh()

        own_grams = self.needs_own_grams or self.factors.n_components <= FEW_COMPONENTS
        row_squares = 0.0
        column_squares = 0.0
        if self.plan.only != "columns" and self.factors.n_components:
            self.factors, row_squares = step_rows(self.residuals, self.factors, own_grams)
            if self.plan.only is None:
                self._reweigh()
        if self.plan.only != "rows":
            self.factors, column_squares = step_columns(self.residuals, self.factors, own_grams)
        earlier_move = self.move
        self.move = ((row_squares + column_squares) / self.factors.n_parameters) ** 0.5
        if self.n_steady >= STEADY_SWEEPS and self._is_slow(earlier_move):
            self.needs_own_grams = True

    def _anneal(self) -> None:
        """Lower the least scales, and lift them once most lie under the residuals' own."""
        self.least_scales = ANNEALING * self.least_scales
        if self.move < STILL_MOVE:
            self.least_scales *= ANNEALING**2
        own_scale = max(self.residuals.scales.typical, self.residuals.problem.goals.min())
        if middle(self.least_scales) < ANNEALED * own_scale:
            self.least_scales = np.zeros(1)

    def _is_slow(self, earlier_move: float) -> bool:
        """Whether the fit as a whole, or its worst row or column, closes in too slowly."""
        scales = self.residuals.scales
        before = self.before
        # With one side fixed, exact steps end the run as soon as the first sweeps have set the outliers aside.
        if self.plan.only and self.factors.n_components <= MANY_COMPONENTS:
            return True
        # Noise hides what exact steps would gain, so with many components they are not worth their cost.
        is_affordable = self.factors.n_components <= MANY_COMPONENTS or self.level < NEARLY_NOISELESS
        has_shrunk = self.move * _least(scales) <= SLOW * earlier_move * _least(before)
        if is_affordable and self.move > STILL_MOVE and not has_shrunk:
            return True
        worst = scales.rows.max() * scales.columns.max()
        is_nearly_done = self.plan.only is None and self.distance_from_goals() <= 1
        return bool(is_nearly_done and worst > SLOW * before.rows.max() * before.columns.max())

    def _reweigh(self) -> None:
        self.residuals.update(self.factors)
        self.residuals.weigh(self.plan.cut)

    def _choose_components(self) -> None:
        """Drop the components that have faded into the noise, or else add those that stand out of the residuals."""
        residuals = self.residuals
        scales = residuals.scales
        self.factors, values = principal(self.factors, scales)
        left, right = standard_bases(self.factors, scales, values)
        row_energies = before_fitting(residuals.row_energies, left)
        column_energies = before_fitting(residuals.column_energies, right)
        edge = noise_edge(row_energies, column_energies)
        if self.level <= residuals.problem.goals.min():
            # The scales are held at the goals, and what is small beside those does not count.
            edge = max(edge, noise_edge(residuals.row_weights, residuals.column_weights))
        n_kept = int(np.count_nonzero(values > FADED * edge))
        room = self.most_components - n_kept
        if n_kept < len(values):
            self.factors = self.factors.leading(n_kept)
            self.level_at_drop = self.level
        elif room > 0 and self.level < PROGRESS * self.level_at_drop:
            self.factors = self.search.extend(self.factors, residuals, (left, right), edge, room)


def _least(scales: Scales) -> float:
    """The scale of the best-fitted columns, in the median row."""
    return scales.columns.min() * middle(scales.rows)
