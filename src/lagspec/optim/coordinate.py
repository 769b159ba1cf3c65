"""The lasso and the group lasso by greedy coordinate descent, one target at a time.

A group is one source at all lags: features g, g + n_groups, and so on. The lasso is the case of groups of one.
The kernels stand in one file because numba's cache does not notice an edit to a kernel that is called from another.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lagspec.kernels import kernel, n_threads, subkernel, thread_map
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import FLOOR, Solution

# A call takes targets with about this many coefficients: enough to be worth a thread, and quick enough for Ctrl-C.
COEFFICIENTS_PER_CALL = 40_000
# A smaller problem may still be a hard one, so on several threads it is cut into so many calls for each.
CALLS_PER_THREAD = 2
# A round updates the groups whose gain is above this share of a typical one, unless it has since fallen by this factor.
GREED = 0.3
STALE = 0.25
# Rows of the Gram matrix are subtracted this many at a time, which saves loads and stores of the slope.
BATCH = 4
# The gains understate what is left to gain. By how much is measured whenever their sum has fallen by this factor,
# and the estimate is multiplied by the safety factor.
MEASURED_FALL = 4
SAFETY_FACTOR = 2
# The duality gap shrinks only as the root of the excess. It must bear the estimate out to this multiple of √tol.
GAP_PER_ROOT_TOLERANCE = 1.5
# A large understatement, or a feature that another nearly duplicates, may hide a flatter valley than has shown so far.
# So past this, an understatement counts by its square.
TRUSTED_UNDERSTATEMENT = 4
# A neighbour that explains less of a feature's variance than this is covered by the safety factor.
CLOSE_SHARE = 0.5
# A problem of no more coefficients ends only when its duality gap proves it solved, which costs it no time.
SMALL_PROBLEM = 5000
# Most targets are solved in so many rounds. After them, Newton's step is taken whenever the rounds have cost as much.
EASY_ROUNDS = 10
# In multiplications along a row of the Gram matrix: what a round costs, in itself and for each feature that it scans,
# and what Newton's step costs for the square and the cube of the support's size.
ROUND_COST = 8000
SCAN_COST = 10
NEWTON_COSTS = (100, 2)
# Shares of a diagonal entry that are added to it, and that its pivot keeps, so that features may outnumber rows.
RIDGE = 1e-12
LEAST_PIVOT = 1e-9
# The equation for a group's norm is nearly linear, and Newton's method squares this error before it is used.
NORM_TOLERANCE = 1e-4
MOST_NORM_STEPS = 20
# Newton's step that gains nothing at a millionth of its length is given up.
MOST_HALVINGS = 20
# Counters start from this, since numba would compile each callee once more for a literal 0.
_ZERO: Any = np.int64(0)

# The eigenvectors of each group's block of the Gram matrix. The lasso has None, so that numba skips the groups' code.
Rotations = np.ndarray | None


class _Features(NamedTuple):
    """What all targets share.

    Each group's block of `gram` has the eigenvalues `spectra`. `curvature` is the largest of them,
    and `inverse` is one over that, or zero. `variances` are those of the groups' first features.
    `inflation` is one over the share of each that the nearest other one leaves, or NaN until that is needed.
    """

    gram: np.ndarray
    gap_rows: np.ndarray
    spectra: np.ndarray
    curvature: np.ndarray
    inverse: np.ndarray
    variances: np.ndarray
    inflation: np.ndarray


class _Target(NamedTuple):
    """One target's problem. `slope` is minus the loss's gradient, and `holes` are its unobserved `gap_rows`."""

    coef: np.ndarray
    slope: np.ndarray
    cross: np.ndarray
    penalty: np.ndarray
    holes: np.ndarray
    energy: float


class _Work(NamedTuple):
    """Space for a round: each group's gain, flags and their positions, and the features moved with their steps."""

    gains: np.ndarray
    shares: np.ndarray
    flags: np.ndarray
    busy_words: np.ndarray
    positions: np.ndarray
    moved: np.ndarray
    steps: np.ndarray
    block: np.ndarray


def coordinate_descent(
    loss: LeastSquares,
    alpha: float,
    weights: np.ndarray | None = None,
    *,
    group_size: int = 1,
    start: np.ndarray | None = None,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise loss(B) + alpha·Σ wᵢⱼ‖Bᵢⱼ‖, where Bᵢⱼ is target i's coefficients in group j.

    The updates are the covariance updates of Friedman, Hastie and Tibshirani (2010). Each costs a row of the Gram
    matrix, while finding what every group would gain costs only a few. So each round updates just the groups that
    gain most, as in the Gauss-Southwell rule (Nutini and others 2015). Where correlated features make that slow,
    Newton's step is taken on the support.

    Parameters
    ----------
    loss : LeastSquares
    alpha : float
    weights : ndarray of shape (n_targets, n_groups), optional
        0 leaves a group free, and infinity holds it at zero.
    group_size : int
    start : ndarray of shape (n_targets, n_features), optional
        Zeros by default.
    tol : float
        The excess over each target's least objective that is allowed, relative to it.
    max_iter : int
        The most rounds for a target.
    tick : callable
        It is called after each batch of targets.

    Returns
    -------
    Solution
        In the precision of the loss. Its `n_iter` is the largest number of rounds that a target took.
    """
    n_targets, n_features = loss.cross.shape
    n_groups = n_features // group_size
    dtype = loss.gram.dtype
    coefs = np.zeros(loss.cross.shape, dtype) if start is None else start.astype(dtype, order="C")
    if weights is None:
        weights = np.ones((1, n_groups))
    weights = np.ascontiguousarray(weights, dtype)
    alpha = dtype.type(min(alpha, float(np.finfo(dtype).max)))
    inflation = np.full(n_groups, np.inf if coefs.size <= SMALL_PROBLEM else np.nan)
    spectra, rotations = loss.blocks(group_size)
    shared = (loss.gram, loss.gap_rows, spectra, rotations if group_size > 1 else None, inflation)
    report = np.empty((n_targets, 3))
    batch = COEFFICIENTS_PER_CALL // n_features + 1
    if n_threads() > 1:
        batch = min(batch, n_targets // (CALLS_PER_THREAD * n_threads()) + 1)

    def run(first: int) -> None:
        rows = slice(first, first + batch)
        own_weights = weights if len(weights) == 1 else weights[rows]
        targets = (loss.cross[rows], loss.energy[rows], loss.gaps[rows], own_weights, coefs[rows], report[rows])
        _descend(*shared, *targets, alpha, float(tol), max_iter)
        tick()

    thread_map(run, range(0, n_targets, batch))
    objectives, rounds, converged = report.T.tolist()
    return Solution([coefs], sum(objectives), int(max(rounds)), all(converged))


@kernel
def _descend(
    gram: np.ndarray,
    gap_rows: np.ndarray,
    spectra: np.ndarray,
    rotations: Rotations,
    inflation: np.ndarray,
    crosses: np.ndarray,
    energies: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    coefs: np.ndarray,
    report: np.ndarray,
    alpha: float,
    tol: float,
    max_iter: int,
) -> None:
    """Solve some targets in place, and report each one's objective, rounds and convergence."""
    n_groups, group_size = spectra.shape
    n_features = len(gram)
    curvature = np.empty(n_groups, gram.dtype)
    inverse = np.empty(n_groups, gram.dtype)
    variances = np.empty(n_groups, gram.dtype)
    for g in range(n_groups):
        variances[g] = gram[g, g]
        curvature[g] = spectra[g, -1]
        inverse[g] = 1 / curvature[g] if curvature[g] > 0 else 0
    features = _Features(gram, gap_rows, spectra, curvature, inverse, variances, inflation)
    work = _Work(
        np.empty(n_groups, gram.dtype),
        np.empty(n_groups, gram.dtype),
        np.zeros((n_groups + 7) // 8 * 8, np.uint8),
        np.empty(n_groups // 8 + 2, np.uint32),
        np.empty(n_groups + 1, np.uint32),
        np.zeros(n_features + BATCH, np.uint32),
        np.empty(n_features + BATCH, gram.dtype),
        np.empty((3, group_size)),
    )
    slope = np.empty(n_features, gram.dtype)
    penalty = np.empty(n_groups, gram.dtype)
    holes = np.empty(len(gap_rows) + 1, np.uint32)
    for i in range(len(coefs)):
        weight = weights[min(i, len(weights) - 1)]
        for g in range(n_groups):
            penalty[g] = alpha * weight[g] if weight[g] < np.inf else weight[g]
        n_holes = 0
        for t in range(len(gap_rows)):
            holes[n_holes] = t
            n_holes += gaps[i, t]
        target = _Target(coefs[i], slope, crosses[i], penalty, holes[:n_holes], energies[i])
        _begin(features, target, work)
        report[i, 0], report[i, 1], report[i, 2] = _solve(features, rotations, target, work, tol, max_iter)


@subkernel
def _begin(features: _Features, target: _Target, work: _Work) -> None:
    """Clear what must be zero in the start, and find the slope there."""
    coef = target.coef
    n_groups, group_size = features.spectra.shape
    slope, cross = target.slope, target.cross
    for j in range(len(coef)):
        slope[j] = cross[j]
    n_moved = _ZERO
    for g in work.positions[: _groups_in_use(target, work)]:
        for lag in range(group_size):
            work.moved[n_moved] = g + lag * n_groups
            if target.penalty[g] == np.inf or features.inverse[g] == 0:
                coef[work.moved[n_moved]] = 0
            work.steps[n_moved] = coef[work.moved[n_moved]]
            n_moved += 1
    _finish_move(features, target, work, _ZERO, n_moved)


@subkernel
def _solve(
    features: _Features, rotations: Rotations, target: _Target, work: _Work, tol: float, max_iter: int
) -> tuple[float, int, bool]:
    """Run rounds until one target is solved. Return its objective, the rounds taken, and whether it converged."""
    n_features = len(target.coef)
    group_size = n_features // len(target.penalty)
    floor = FLOOR * target.energy
    objective = target.energy / 2  # an upper bound, until it is first computed
    understatement = 1.0
    marked_gain = np.inf
    marked_objective = objective
    cost_since_newton = 0
    n_rounds = 0
    n_moved = 1
    while True:
        gain, typical = _find_gains(features, rotations, target, work)
        if gain < marked_gain / MEASURED_FALL:
            understatement = max((marked_objective - objective) / (marked_gain - gain), understatement)
            marked_gain = gain
            marked_objective = objective
        is_stuck = n_moved == 0 or gain == 0  # every step is lost in rounding
        is_last = is_stuck or n_rounds == max_iter or not np.isfinite(gain)
        if is_last or SAFETY_FACTOR * understatement * gain <= tol * max(objective, floor):
            in_play = work.positions[: _groups_in_play(target, work)]
            exact, gap = _objective_and_gap(target, in_play)
            marked_objective += exact - objective
            objective = exact
            scale = max(objective, floor)
            goal = tol * scale
            is_solved = is_stuck or max(gap, gain) <= goal
            if not is_solved and gap <= GAP_PER_ROOT_TOLERANCE * tol**0.5 * scale:
                is_solved = SAFETY_FACTOR * _likely_excess(features, target, work, in_play, understatement) <= goal
            if is_solved or is_last:
                return objective, n_rounds, is_solved

        n_moved, decrease = _round(features, rotations, target, work, GREED * typical)
        objective -= decrease
        n_rounds += 1
        cost_since_newton += ROUND_COST + (SCAN_COST + n_moved) * n_features
        if n_rounds >= EASY_ROUNDS and n_rounds % 2 == 0:
            size = group_size * _groups_in_use(target, work)
            newton_cost = size * (n_features + NEWTON_COSTS[0] * size + NEWTON_COSTS[1] * size**2)
            if cost_since_newton > newton_cost:
                objective -= _newton_move(features, target, work, size)
                cost_since_newton = 0


@subkernel
def _find_gains(features: _Features, rotations: Rotations, target: _Target, work: _Work) -> tuple[float, float]:
    """Set each group's gain: twice the decrease that its update is sure to bring, over the target's energy.

    Return the sum of the decreases, and the mean gain when each is weighted by itself.
    """
    coef, slope, penalty = target.coef, target.slope, target.penalty
    curvature, inverse, gains = features.curvature, features.inverse, work.gains
    real = gains.dtype.type
    n_groups = len(gains)
    energy = target.energy if target.energy > 0 else 1.0
    unit = real(1 / energy)
    if rotations is None:
        for j in range(n_groups):
            pull = slope[j] + curvature[j] * coef[j]
            push = min(max(pull, -penalty[j]), penalty[j]) - slope[j]
            gains[j] = (push * inverse[j]) * (push * unit)
    else:
        shares = work.shares
        shares[:] = 0
        gains[:] = 0
        for first in range(0, len(coef), n_groups):
            lag_slope, lag_coef = slope[first:], coef[first:]
            for g in range(n_groups):
                shares[g] += (lag_slope[g] + curvature[g] * lag_coef[g]) ** 2
        for g in range(n_groups):
            norm = np.sqrt(shares[g])
            shares[g] = penalty[g] / norm if norm > penalty[g] else real(1)
        for first in range(0, len(coef), n_groups):
            lag_slope, lag_coef = slope[first:], coef[first:]
            for g in range(n_groups):
                push = shares[g] * (lag_slope[g] + curvature[g] * lag_coef[g]) - lag_slope[g]
                gains[g] += (push * inverse[g]) * (push * unit)
    total = real(0)
    squares = real(0)
    for g in range(n_groups):
        total += gains[g]
        squares += gains[g] * gains[g]
    return total * energy / 2, squares / total


@subkernel
def _round(features: _Features, rotations: Rotations, target: _Target, work: _Work, bar: float) -> tuple[int, float]:
    """Update the groups whose gain is above the bar. Return the number of features moved, and the decrease."""
    gram = features.gram
    coef, slope, penalty = target.coef, target.slope, target.penalty
    gains, flags, moved, steps = work.gains, work.flags, work.moved, work.steps
    real = gains.dtype.type
    n_groups = len(gains)
    rounded_bar = real(bar)
    for g in range(n_groups):
        flags[g] = gains[g] > rounded_bar
    n_flagged = _find_flags(work)
    least_gain = STALE * bar * target.energy
    n_moved = _ZERO
    n_applied = _ZERO
    decrease = 0.0
    for g in work.positions[:n_flagged]:
        if rotations is None:
            own_slope = _current_slope(slope, gram, moved, steps, g, n_applied, n_moved)
            old = coef[g]
            pull = own_slope + features.curvature[g] * old
            new = (pull - min(max(pull, -penalty[g]), penalty[g])) * features.inverse[g]
            step = new - old
            if features.curvature[g] * step * step > least_gain:
                decrease += step * (own_slope - features.curvature[g] * step / 2) - penalty[g] * (abs(new) - abs(old))
                coef[g] = new
                moved[n_moved] = g
                steps[n_moved] = step
                n_moved += 1
        else:
            n_moved, group_decrease = _update_group(features, rotations, target, work, g, n_applied, n_moved)
            decrease += group_decrease
        while n_moved - n_applied >= BATCH:
            _subtract_batch(slope, gram, moved, steps, n_applied)
            n_applied += BATCH
    return n_moved, decrease + _finish_move(features, target, work, n_applied, n_moved)


@subkernel
def _update_group(
    features: _Features, rotations: np.ndarray, target: _Target, work: _Work, g: int, n_applied: int, n_moved: int
) -> tuple[int, float]:
    """Minimise over one group exactly, in the coordinates where its block is diagonal (Qin and others 2013)."""
    coef, block, spectra = target.coef, work.block, features.spectra
    n_groups, size = spectra.shape
    penalty = target.penalty[g]
    old, pull, new = block[0], block[1], block[2]
    for k in range(size):
        old[k] = 0
        pull[k] = 0
    for lag in range(size):
        j = g + lag * n_groups
        own_slope = _current_slope(target.slope, features.gram, work.moved, work.steps, j, n_applied, n_moved)
        for k in range(size):
            old[k] += rotations[g, lag, k] * coef[j]
            pull[k] += rotations[g, lag, k] * own_slope
    for k in range(size):
        pull[k] += spectra[g, k] * old[k]

    norm = _group_norm(pull, spectra[g], penalty)
    decrease = 0.0
    old_squares = 0.0
    for k in range(size):
        new[k] = pull[k] * norm / (spectra[g, k] * norm + penalty) if norm > 0 else 0.0
        decrease += (new[k] - old[k]) * (pull[k] - spectra[g, k] * (new[k] + old[k]) / 2)
        old_squares += old[k] ** 2
    for lag in range(size):
        j = g + lag * n_groups
        value = 0.0
        for k in range(size):
            value += rotations[g, lag, k] * new[k]
        before = coef[j]
        coef[j] = value
        work.moved[n_moved] = j
        work.steps[n_moved] = coef[j] - before
        n_moved += coef[j] != before
    return n_moved, decrease - penalty * (norm - old_squares**0.5)


@kernel
def group_norms(pulls: np.ndarray, spectrum: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """For each row of `pulls`, the norm of the x that minimises ½ Σ spectrum·x² − pull·x + penalty·‖x‖."""
    norms = np.empty(len(pulls))
    for k in range(len(pulls)):
        norms[k] = _group_norm(pulls[k], spectrum, penalties[k])
    return norms


@subkernel
def _group_norm(pull: np.ndarray, spectrum: np.ndarray, penalty: float) -> float:
    """The norm r of a group's solution, at which Σ pull² / (spectrum·r + penalty)² is 1; or zero."""
    squares = 0.0
    for k in range(len(pull)):
        squares += pull[k] ** 2
    norm = max(squares**0.5 - penalty, 0.0) / spectrum[-1]
    for _ in range(MOST_NORM_STEPS if norm > 0 else 0):
        total = 0.0
        fall = 0.0
        for k in range(len(pull)):
            inverse = 1 / (spectrum[k] * norm + penalty)
            total += (pull[k] * inverse) ** 2
            fall += (pull[k] * inverse) ** 2 * inverse * spectrum[k]
        step = total * (total**0.5 - 1) / fall
        norm += step
        if step < NORM_TOLERANCE * norm:
            break
    return norm


@subkernel
def _current_slope(
    slope: np.ndarray, gram: np.ndarray, moved: np.ndarray, steps: np.ndarray, j: int, n_applied: int, n_moved: int
) -> float:
    """One feature's slope, after the few steps that are still waiting for their batch."""
    value = slope[j]
    for k in range(BATCH - 1):
        if n_applied + k < n_moved:
            value -= steps[n_applied + k] * gram[moved[n_applied + k], j]
    return value


@subkernel
def _subtract_batch(slope: np.ndarray, gram: np.ndarray, moved: np.ndarray, steps: np.ndarray, first: int) -> None:
    a, b, c, d = moved[first], moved[first + 1], moved[first + 2], moved[first + 3]
    step_a, step_b, step_c, step_d = steps[first], steps[first + 1], steps[first + 2], steps[first + 3]
    for j in range(len(slope)):
        slope[j] -= step_a * gram[a, j] + step_b * gram[b, j] + step_c * gram[c, j] + step_d * gram[d, j]


@subkernel
def _finish_move(features: _Features, target: _Target, work: _Work, n_applied: int, n_moved: int) -> float:
    """Bring the slope up to date with the steps taken. Return the decrease that the target's holes add.

    The steps treat its unobserved rows as if they were fitted exactly before the move, which can only shorten them.
    """
    slope, moved, steps, gap_rows = target.slope, work.moved, work.steps, features.gap_rows
    for k in range(n_moved, n_moved + BATCH):
        moved[k] = moved[max(n_moved - 1, 0)]
        steps[k] = 0
    for first in range(n_applied, n_moved, BATCH):
        _subtract_batch(slope, features.gram, moved, steps, first)
    decrease = 0.0
    for t in target.holes:
        change = slope.dtype.type(0)
        for k in range(n_moved):
            change += gap_rows[t, moved[k]] * steps[k]
        for j in range(len(slope)):
            slope[j] += change * gap_rows[t, j]
        decrease += change**2 / 2
    return decrease


@subkernel
def _find_flags(work: _Work) -> int:
    """List the flags that are set in `work.positions`, and return their number.

    Most words of eight flags have none. Each candidate is written, and only a true one is counted, since a branch
    here could not be predicted.
    """
    flags, busy_words, positions = work.flags, work.busy_words, work.positions
    words = flags.view(np.uint64)
    n_busy = np.uint64(0)
    for word in range(len(words)):
        busy_words[n_busy] = word
        n_busy += np.uint64(words[word] != 0)
    count = np.uint64(0)
    for word in busy_words[:n_busy]:
        for byte in range(8):
            j = np.uint64(8 * word + byte)
            positions[count] = j
            count += np.uint64(flags[j])
    return np.int64(count)  # type: ignore[return-value]


@subkernel
def _groups_in_use(target: _Target, work: _Work) -> int:
    """List the groups that are not zero in `work.positions`, and return their number."""
    work.gains[:] = 0
    return _groups_in_play(target, work)


@subkernel
def _groups_in_play(target: _Target, work: _Work) -> int:
    """The same, with the groups that would gain by entering."""
    gains, flags = work.gains, work.flags
    for g in range(len(gains)):
        flags[g] = gains[g] != 0
    for first in range(0, len(target.coef), len(gains)):
        lag_coef = target.coef[first:]
        for g in range(len(gains)):
            flags[g] |= np.uint8(lag_coef[g] != 0)
    return _find_flags(work)


@subkernel
def _objective_and_gap(target: _Target, in_play: np.ndarray) -> tuple[float, float]:
    """The objective and the duality gap. A free group adds its own first-order term to the gap."""
    coef, slope, penalty = target.coef, target.slope, target.penalty
    group_size = len(coef) // len(penalty)
    squares = target.energy
    cost = 0.0
    aligned = 0.0
    free = 0.0
    scale = 1.0  # the residual times this is a feasible dual point
    for g in in_play:
        coef_squares = 0.0
        slope_squares = 0.0
        product = 0.0
        for lag in range(group_size):
            j = np.uint32(g + lag * len(penalty))
            value = np.float64(coef[j])
            squares -= value * target.cross[j]
            product += value * slope[j]
            coef_squares += value**2
            slope_squares += np.float64(slope[j]) ** 2
        squares -= product
        if penalty[g] == 0:
            free += abs(product)
            continue
        aligned += product
        cost += penalty[g] * np.sqrt(coef_squares)
        if scale**2 * slope_squares > np.float64(penalty[g]) ** 2:
            scale = penalty[g] / np.sqrt(slope_squares)
    objective = squares / 2 + cost
    gap = (1 - scale) ** 2 * squares / 2 + cost - scale * aligned + free
    return objective, gap


@subkernel
def _likely_excess(
    features: _Features, target: _Target, work: _Work, in_play: np.ndarray, understatement: float
) -> float:
    """How far the objective is above its minimum, if each gain understates as much as it may."""
    inflation = features.inflation
    excess = 0.0
    for g in in_play:
        if np.isnan(inflation[g]):
            inflation[g] = _inflation(features.gram[g], features.variances, g)
        worst = max(inflation[g], understatement)
        if work.gains[g] > 0:
            excess += work.gains[g] * worst * max(worst / TRUSTED_UNDERSTATEMENT, 1)
    return excess * target.energy / 2


@subkernel
def _inflation(moments: np.ndarray, variances: np.ndarray, g: int) -> float:
    """From a group's first row of the Gram matrix. Few have a close neighbour, so a count on vectors comes first."""
    bar = variances[g] * variances.dtype.type(CLOSE_SHARE)
    n_close = np.int32(0)
    for k in range(len(variances)):
        n_close += np.int32(moments[k] * moments[k] > bar * variances[k])
    explained = 0.0
    for k in range(len(variances) if n_close > 1 else 0):
        if k != g and variances[k] > 0:
            explained = max(moments[k] / variances[k] * moments[k] / variances[g], explained)
    return 1 / max(1 - explained, 0)


@kernel
def _newton_move(features: _Features, target: _Target, work: _Work, size: int) -> float:
    """Take Newton's step in double precision, on the `size` features of the groups in use. Return the decrease."""
    n_groups, group_size = features.spectra.shape
    support = work.moved
    for j in range(size):
        support[j] = work.positions[j // group_size] + j % group_size * n_groups
    gram = np.empty((size, size))
    space = np.empty((size + 3, size))
    vectors = np.empty((4, size))
    coef, slope, penalty, row = vectors[0], vectors[1], vectors[2], vectors[3]
    for j in range(size):
        coef[j] = target.coef[support[j]]
        slope[j] = target.slope[support[j]]
        penalty[j] = target.penalty[work.positions[j // group_size]]
        for k in range(size):
            gram[j, k] = features.gram[support[j], support[k]]
    for t in target.holes:
        for j in range(size):
            row[j] = features.gap_rows[t, support[j]]
        for j in range(size):
            _subtract(gram[j], row[j], row)
    decrease = _newton(gram, coef, slope, penalty, space, group_size)
    for j in range(size):
        before = target.coef[support[j]]
        target.coef[support[j]] = coef[j]
        work.steps[j] = target.coef[support[j]] - before
    _finish_move(features, target, work, _ZERO, size)
    return decrease


@subkernel
def _subtract(vector: np.ndarray, factor: float, other: np.ndarray) -> None:
    for j in range(len(vector)):
        vector[j] -= factor * other[j]


@subkernel
def _newton(
    gram: np.ndarray, coef: np.ndarray, slope: np.ndarray, penalty: np.ndarray, space: np.ndarray, group_size: int
) -> float:
    """Move towards the minimum over these groups, dropping each that reaches zero on the way. Return the decrease.

    Here each group's features are neighbours. A norm curves only across its own direction, so a lasso's step is exact.
    """
    size = len(coef)
    upper, step, turn, norms = space[:size], space[size], space[size + 1], space[size + 2]
    _find_norms(coef, group_size, norms)
    for j in range(size):
        first = j - j % group_size
        for k in range(size):
            upper[j, k] = gram[j, k]
        for k in range(first, first + group_size if group_size > 1 else first):
            upper[j, k] += penalty[j] / norms[j] * ((j == k) - coef[j] * coef[k] / norms[j] ** 2)
    _factorise(upper)

    decrease = 0.0
    for _ in range(size):
        for j in range(size):
            step[j] = slope[j] - penalty[j] * coef[j] / norms[j] if norms[j] > 0 else 0.0
        _solve_factorised(upper, step)
        length, dropped = _first_to_vanish(coef, step, penalty, norms, group_size)
        for j in range(dropped, dropped + group_size if dropped >= 0 else dropped):
            step[j] = -coef[j] / length
        curvature = _turn(gram, step, turn)
        for _ in range(MOST_HALVINGS):
            gain = length * (_dot(slope, step) - length * curvature / 2)
            gain -= _added_penalty(coef, step, length, penalty, norms, group_size)
            if gain > 0:
                break
            length /= 2
            dropped = -1
        if not gain > 0:
            break
        _subtract(coef, -length, step)
        _subtract(slope, length, turn)
        decrease += gain
        if dropped < 0:
            break
        for j in range(dropped, dropped + group_size):
            coef[j] = 0
            _drop(upper, j)
        _find_norms(coef, group_size, norms)
    return decrease


@subkernel
def _find_norms(coef: np.ndarray, group_size: int, norms: np.ndarray) -> None:
    """Give each feature the norm of its group."""
    for first in range(0, len(coef), group_size):
        group = coef[first : first + group_size]
        norms[first : first + group_size] = np.sqrt(_dot(group, group))


@subkernel
def _first_to_vanish(
    coef: np.ndarray, step: np.ndarray, penalty: np.ndarray, norms: np.ndarray, group_size: int
) -> tuple[float, int]:
    """The share of the step at which a penalised group first passes zero, and its first feature; or 1 and −1."""
    length = 1.0
    vanishing = -1
    for first in range(0, len(coef), group_size):
        shrinking = -_dot(coef[first : first + group_size], step[first:])
        if penalty[first] > 0 and norms[first] ** 2 < length * shrinking:
            length = norms[first] ** 2 / shrinking
            vanishing = first
    return length, vanishing


@subkernel
def _added_penalty(
    coef: np.ndarray, step: np.ndarray, length: float, penalty: np.ndarray, norms: np.ndarray, group_size: int
) -> float:
    """What a step adds to the penalty, in a form that loses no digits when it is short."""
    added = 0.0
    for first in range(0, len(coef), group_size):
        growth = 0.0
        squares = 0.0
        for j in range(first, first + group_size):
            growth += length * step[j] * (2 * coef[j] + length * step[j])
            squares += (coef[j] + length * step[j]) ** 2
        if norms[first] > 0:
            added += penalty[first] * growth / (np.sqrt(squares) + norms[first])
    return added


@subkernel
def _dot(vector: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j] * other[j]
    return total


@subkernel
def _turn(gram: np.ndarray, step: np.ndarray, turn: np.ndarray) -> float:
    """Set turn = gram·step, and return the curvature along the step."""
    for j in range(len(step)):
        turn[j] = _dot(gram[j], step)
    return _dot(turn, step)


@subkernel
def _factorise(matrix: np.ndarray) -> None:
    """Replace the upper triangle by U, where UᵀU is the matrix with a tiny ridge."""
    for j in range(len(matrix)):
        row = matrix[j, j:]
        diagonal = row[0]
        for k in range(j):
            _subtract(row, matrix[k, j], matrix[k, j:])
        root = np.sqrt(max(row[0] + RIDGE * diagonal, LEAST_PIVOT * diagonal))
        for k in range(len(row)):
            row[k] *= 1 / root
        row[0] = root


@subkernel
def _solve_factorised(upper: np.ndarray, step: np.ndarray) -> None:
    """Turn minus a gradient into Newton's step, in place."""
    size = len(step)
    for j in range(size):
        step[j] /= upper[j, j]
        _subtract(step[j + 1 :], step[j], upper[j, j + 1 :])
    for j in range(size - 1, -1, -1):
        step[j] = (step[j] - _dot(upper[j, j + 1 :], step[j + 1 :])) / upper[j, j]


@subkernel
def _drop(upper: np.ndarray, gone: int) -> None:
    """Take a feature out of a Cholesky factor, by rotating its row into the rows below."""
    row = upper[gone]
    for j in range(gone + 1, len(upper)):
        radius = (upper[j, j] ** 2 + row[j] ** 2) ** 0.5
        cosine = upper[j, j] / radius
        sine = row[j] / radius
        own, other = upper[j, j:], row[j:]
        for k in range(len(own)):
            kept = own[k]
            own[k] = cosine * kept + sine * other[k]
            other[k] = cosine * other[k] - sine * kept
    for j in range(len(upper)):
        upper[j, gone] = 0.0
        upper[gone, j] = 0.0
    upper[gone, gone] = 1.0
