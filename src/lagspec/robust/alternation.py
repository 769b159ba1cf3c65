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

import numpy as np

from lagspec.robust.components import Search, before_fitting, noise_edge, principal, standard_bases
from lagspec.robust.medians import middle
from lagspec.robust.problem import EXACT_MARGIN, Factors
from lagspec.robust.residuals import CUT, Residuals, Scales
from lagspec.robust.steps import move_between, step_columns, step_rows

# A fit is still when a sweep moves it by this share of the error that the noise gives it anyway,
STILL_MOVE = 0.05
# and its rank has held for so many sweeps.
STEADY_SWEEPS = 3
# On real panels the fit can drift for ever. So that share grows by as much with every so many sweeps that gain nothing.
IDLE_SWEEPS = 5
# A scale has made progress when it falls to this share.
PROGRESS = 0.9
# A row or column lags when its scale is this many times that of the others.
LAGGING = 3
# While the scale falls to this share or less in a sweep, no component can be missing, and none is looked for.
FAST = 0.4
# New components lower the scale too, so after those it must fall further.
FAST_AFTER_GROWTH = 0.25
# Each row gets its own Gram matrix once moves shrink to no less than this share,
SLOW = 0.6
# or if less than this share of the entries is observed.
MOSTLY_OBSERVED = 0.7
# With so few components, the rows' own Gram matrices cost less than the sweeps that they save,
FEW_COMPONENTS = 12
# unless rows have so many entries that theirs hardly differ.
MANY_ENTRIES = 600
# With more components than this they cost ten sweeps each, unless the scale is under this share of a column's spread.
MANY_COMPONENTS = 40
NEARLY_NOISELESS = 1e-3
# A component must also explain this share of the residuals. That is less than noise reaches in a matrix of up to 800 a
# side. In a far larger one of real data, such as a video, hundreds of components pass the noise and change nothing.
LEAST_SHARE = 0.005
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
    is_start : bool
        A start gives up on reaching the largest rank, and does not wait for the rows and columns that lag.
    likely_rank : float
        A guess, which sets the width of the first search for components.
    """

    largest_share: float = 0.4
    most_components: int = sys.maxsize
    cut: float = CUT
    first_scales: np.ndarray | float = 0.0
    patience: int = 30
    is_start: bool = False
    likely_rank: float = 0.0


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
    omitted : float
        The largest singular value that passes the noise but was left out, as it explains too little. Otherwise zero.
    """

    factors: Factors
    scales: Scales
    is_exact: bool
    is_noisy: bool
    has_settled: bool
    omitted: float = 0.0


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
        gives_up = run.n_idle > plan.patience or (plan.is_start and is_full)
        if has_settled or gives_up or not budget.take():
            is_noisy = run.distance > EXACT_MARGIN
            has_settled = has_settled or (gives_up and not is_noisy)
            omitted = run.omitted if is_noisy else 0.0
            return Fit(run.factors, residuals.scales, is_exact, is_noisy, has_settled, omitted)
        run.sweep()


class _Run:
    """The state that sweeps hand on.

    `level` is the scale that the run has reached, and `before` the scales of a sweep earlier. `distance` is the median
    column's scale over its goal, which is 1 once the goal is met. `move` is the last sweep's change of the fit, in
    standard errors for each parameter; it is not measured while the scale falls fast or the rank changes. `n_steady`
    counts the sweeps since the rank changed, and `n_idle` those since the level or the rank set a record.
    """

    def __init__(self, residuals: Residuals, factors: Factors, plan: Plan) -> None:
        problem = residuals.problem
        self.residuals = residuals
        self.factors = factors
        self.factors_before: Factors | None = None
        self.plan = plan
        self.most_components = min(problem.most_components(plan.largest_share), plan.most_components)
        self.needs_own_grams = problem.observed_share < MOSTLY_OBSERVED
        # Large gaps give each component echoes, which a bold search would take for further ones.
        self.search = Search(problem.matrix.shape, plan.likely_rank, plan.is_start and not self.needs_own_grams)
        self.least_scales = np.atleast_1d(plan.first_scales)
        self.is_annealing = bool(self.least_scales.any())
        self.least_goal = float(problem.goals.min())
        self.before = residuals.scales
        self.distance = np.inf
        self.level = np.inf
        self.best_level = np.inf
        self.most_reached = 0
        self.level_at_drop = np.inf
        self.omitted = 0.0
        self.move = np.inf
        self.n_steady = 0
        self.n_idle = 0

    def measure(self) -> None:
        self.before = self.residuals.scales
        self.residuals.update(self.factors)
        self.residuals.measure(self.factors, self.least_scales)
        scales = self.residuals.scales
        self.distance = middle(scales.columns / self.residuals.problem.goals)
        self.level = max(scales.typical, self.least_goal)
        if self.is_annealing:
            self.level = max(self.level, middle(self.least_scales))
        self.n_idle += 1
        reached = self.level * middle(scales.rows)
        if reached < PROGRESS * self.best_level or self.factors.n_components > self.most_reached:
            self.best_level = min(reached, self.best_level)
            self.most_reached = max(self.factors.n_components, self.most_reached)
            self.n_idle = 0

    def is_exact(self) -> bool:
        scales = self.residuals.scales
        problem = self.residuals.problem
        if self.distance > 1:
            return False
        columns_are = (scales.columns <= EXACT_MARGIN * problem.goals).all()
        rows_are = (scales.rows <= EXACT_MARGIN * problem.row_sizes).all()
        return self.plan.is_start or bool(columns_are and rows_are)

    def is_still(self) -> bool:
        scales = self.residuals.scales
        if self.omitted and not self.is_annealing and scales.typical > PROGRESS * self.before.typical:
            # Weak components would creep in for dozens of sweeps. A sweep is held to the share that they are held to.
            return self.move**2 * self.factors.n_parameters < LEAST_SHARE * self.residuals.values.size
        still_move = STILL_MOVE * max(self.n_idle / IDLE_SWEEPS, 1)
        if self.is_annealing or self.n_steady < STEADY_SWEEPS or self.move > still_move:
            return False
        # One lagging row or column adds little to the move, so it is waited for while it catches up.
        before = self.before
        rows = (before.rows > LAGGING) & (scales.rows < PROGRESS * before.rows)
        columns = (before.columns > LAGGING * before.columns.min()) & (scales.columns < PROGRESS * before.columns)
        return not (rows.any() or columns.any())

    def sweep(self) -> None:
        self.residuals.weigh(self.plan.cut)
        n_components = self.factors.n_components
        fall = FAST if self.n_steady else FAST_AFTER_GROWTH
        is_closing_in = self.factors_before is not None and self.residuals.scales.typical < fall * self.before.typical
        # Choosing the components turns them, so the last move lends momentum only while they are left alone.
        before = self.factors_before
        if not is_closing_in:
            before = None
            self._choose_components()
        self.n_steady += 1
        if self.factors.n_components != n_components:
            self.n_steady = 0
            self.residuals.weigh(self.plan.cut, self.factors)
        elif self.is_annealing:
            self._anneal()

        n_rows, n_columns = self.residuals.values.shape
        self.factors_before = self.factors
        if self.factors.n_components:
            self.factors = step_rows(self.residuals, self.factors, self._has_own_grams(n_columns), before)
            self.residuals.weigh(self.plan.cut, self.factors)
        self.factors = step_columns(self.residuals, self.factors, self._has_own_grams(n_rows), before)
        earlier_move = self.move
        self.move = np.inf
        if not is_closing_in and (self.n_steady or self.is_annealing or self.omitted):
            self.move = move_between(self.factors_before, self.factors, self.residuals)
        if self.n_steady >= STEADY_SWEEPS and self._is_slow(earlier_move):
            self.needs_own_grams = True

    def _has_own_grams(self, n_entries: int) -> bool:
        """Whether rows, or columns, of this length take exact steps."""
        return self.needs_own_grams or (self.factors.n_components <= FEW_COMPONENTS and n_entries < MANY_ENTRIES)

    def _anneal(self) -> None:
        """Lower the least scales, and lift them once most lie under the residuals' own."""
        self.least_scales = ANNEALING * self.least_scales
        if self.move < STILL_MOVE:
            self.least_scales *= ANNEALING**2
        own_scale = max(self.residuals.scales.typical, self.least_goal)
        if middle(self.least_scales) < ANNEALED * own_scale:
            self.least_scales = np.zeros(1)
            self.is_annealing = False

    def _is_slow(self, earlier_move: float) -> bool:
        """Whether the fit as a whole closes in too slowly."""
        # Noise hides what exact steps would gain, so with many components they are not worth their cost.
        is_affordable = self.factors.n_components <= MANY_COMPONENTS or self.level < NEARLY_NOISELESS
        if not is_affordable or not STILL_MOVE < self.move < np.inf:
            return False
        return self.move * _least(self.residuals.scales) > SLOW * earlier_move * _least(self.before)

    def _choose_components(self) -> None:
        """Drop the components that have faded into the noise, or else add those that stand out of the residuals."""
        residuals = self.residuals
        scales = residuals.scales
        self.factors, values = principal(self.factors, scales)
        left, right = standard_bases(self.factors, scales, values)
        row_energies = before_fitting(residuals.row_energies, left)
        column_energies = before_fitting(residuals.column_energies, right)
        edge = noise_edge(row_energies, column_energies)
        if self.level <= self.least_goal:
            # The scales are held at the goals, and what is small beside those does not count.
            edge = max(edge, noise_edge(residuals.row_weights, residuals.column_weights))
        least_value = max(edge, float(LEAST_SHARE * row_energies.sum()) ** 0.5)
        n_kept = int(np.count_nonzero(values > FADED * least_value))
        room = self.most_components - n_kept
        if n_kept < len(values):
            self.factors = self.factors.leading(n_kept)
            self.level_at_drop = self.level
        elif room > 0 and self.level < PROGRESS * self.level_at_drop:
            self.factors = self.search.extend(self.factors, residuals, (left, right), least_value, room)
            self.omitted = self.search.strongest_left if self.search.strongest_left > edge else 0.0


def _least(scales: Scales) -> float:
    """The scale of the best-fitted columns, in the median row."""
    return scales.columns.min() * middle(scales.rows)
