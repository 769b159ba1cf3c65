"""The lasso by coordinate descent on working sets, one target at a time.

In the kernels, `coef`, `cross` and `penalty` are one target's rows, and `slope` is minus the loss's gradient. They
stand in one file because numba's cache does not notice an edit to a kernel that is called from another.
"""

from collections.abc import Callable

import numpy as np

from lagspec.kernels import kernel, thread_map
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import FLOOR, Solution
from lagspec.optim.structures.base import LEAST_PENALTY

# A penalty under this is LEAST_PENALTY times a weight, or zero: its coefficient is free.
FREE_PENALTY = 1e-290
# Fewer coefficients than this are not worth a thread.
LEAST_THREADED_SIZE = 300_000
# Short calls keep Ctrl-C responsive.
TARGETS_PER_CALL = 32
# A working set takes in at most so many violators, or so many for each non-zero, since most of them never enter.
FEW_VIOLATORS = 32
VIOLATORS_PER_NONZERO = 2
# A coefficient whose slope is this share of its penalty often enters once the others have moved.
NEAR_VIOLATION = 0.9
# A working set is solved to this share of the goal, so that the whole problem then meets it.
GOAL_MARGIN = 0.5
# Precision is wasted on a set that is still growing: it only needs to cut the gap to this share.
GROWING_SET_GAP = 0.01
# An exact solve costs about as much as so many epochs, and one more for each so many features.
NEWTON_EPOCHS = 8
FEATURES_PER_NEWTON_EPOCH = 4
# Shares of a diagonal entry that are added to it, and that its pivot keeps, so that features may outnumber rows.
RIDGE = 1e-12
LEAST_PIVOT = 1e-9


def coordinate_descent(
    loss: LeastSquares,
    alpha: float,
    weights: np.ndarray | None = None,
    *,
    start: np.ndarray | None = None,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise loss(B) + alpha·Σ wᵢⱼ|Bᵢⱼ|.

    The updates are the covariance updates of Friedman, Hastie and Tibshirani (2010). They cycle over a working set,
    which holds the non-zero coefficients and the zeros that most violate the optimality conditions.

    Parameters
    ----------
    loss : LeastSquares
    alpha : float
    weights : ndarray of shape (n_targets, n_features), optional
        0 leaves a coefficient free, and infinity holds it at zero.
    start : ndarray of shape (n_targets, n_features), optional
        Zeros by default.
    tol : float
        Each target's run ends when its duality gap is below this, relative to its objective.
    max_iter : int
        The most epochs for a target.
    tick : callable
        It is called after each batch of targets.

    Returns
    -------
    Solution
        Its `n_iter` is the largest number of epochs that a target took.
    """
    n_targets, n_features = loss.cross.shape
    coefs = np.zeros(loss.cross.shape) if start is None else start.astype(float, order="C")
    weights = np.ones((1, n_features)) if weights is None else np.ascontiguousarray(weights, float)
    alpha = max(float(alpha), LEAST_PENALTY)
    batch = n_targets if coefs.size < LEAST_THREADED_SIZE else TARGETS_PER_CALL
    report = np.empty((n_targets, 3))
    moments = (loss.gram, loss.cross, loss.energy, loss.gap_rows, loss.gaps)

    def run(first: int) -> None:
        last = min(first + batch, n_targets)
        _descend(*moments, weights, coefs, report, first, last, alpha, float(tol), max_iter)
        tick()

    thread_map(run, range(0, n_targets, batch))
    objectives, epochs, converged = report.T
    return Solution([coefs], float(objectives.sum()), int(epochs.max()), bool(converged.all()))


@kernel
def _descend(
    gram: np.ndarray,
    crosses: np.ndarray,
    energies: np.ndarray,
    gap_rows: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    coefs: np.ndarray,
    report: np.ndarray,
    first: int,
    last: int,
    alpha: float,
    tol: float,
    max_iter: int,
) -> None:
    """Solve targets first..last in place, and report each one's objective, epochs and convergence."""
    n_features = len(gram)
    slope = np.empty(n_features)
    cross = np.empty(n_features)
    penalty = np.empty(n_features)
    excess = np.empty(n_features)
    chosen = np.empty(n_features, np.uint32)
    for i in range(first, last):
        coef = coefs[i]
        energy = energies[i]
        weight = weights[min(i, len(weights) - 1)]
        for j in range(n_features):
            cross[j] = crosses[i, j]
            penalty[j] = alpha * weight[j]
            coef[j] = coef[j] if weight[j] < np.inf else 0.0
        epochs = 0
        while True:
            _full_slope(gram, gap_rows, gaps[i], cross, coef, slope)
            objective, gap = _objective_and_gap(coef, slope, cross, penalty, energy)
            goal = tol * max(objective, FLOOR * energy)
            # The gap cannot see a free coefficient that is still zero, so one epoch is always taken.
            is_solved = gap <= goal and epochs > 0
            if is_solved or epochs >= max_iter or not np.isfinite(gap):
                break
            size, has_all_violators = _working_set(coef, slope, penalty, excess, chosen)
            index = chosen[:size]
            set_goal = GOAL_MARGIN * goal
            if not has_all_violators:
                set_goal = max(set_goal, GROWING_SET_GAP * gap)
            set_gram = _set_gram(gram, gap_rows, gaps[i], index)
            epochs += _solve_set(set_gram, index, coef, slope, cross, penalty, energy, set_goal, max_iter - epochs)
        report[i, 0] = objective
        report[i, 1] = epochs
        report[i, 2] = gap <= goal


@kernel
def _full_slope(
    gram: np.ndarray, gap_rows: np.ndarray, gaps: np.ndarray, cross: np.ndarray, coef: np.ndarray, slope: np.ndarray
) -> None:
    """Set slope = cross − G·coef, where G leaves out the rows at which the target is unobserved."""
    for j in range(len(coef)):
        slope[j] = cross[j]
    for j in range(len(coef)):
        if coef[j] != 0:
            _subtract(slope, coef[j], gram[j])
    for t in range(len(gaps)):
        if gaps[t]:
            fitted = 0.0
            for j in range(len(coef)):
                fitted += gap_rows[t, j] * coef[j]
            _subtract(slope, -fitted, gap_rows[t])


@kernel
def _subtract(vector: np.ndarray, factor: float, other: np.ndarray) -> None:
    for j in range(len(vector)):
        vector[j] -= factor * other[j]


@kernel
def _objective_and_gap(
    coef: np.ndarray, slope: np.ndarray, cross: np.ndarray, penalty: np.ndarray, energy: float
) -> tuple[float, float]:
    """The objective and the duality gap. A free coefficient adds its own first-order term to the gap."""
    squares = energy
    cost = 0.0
    aligned = 0.0
    free = 0.0
    # Conditional expressions let this loop run on vectors, where branches would not.
    for j in range(len(coef)):
        is_free = penalty[j] < FREE_PENALTY
        squares -= coef[j] * (cross[j] + slope[j])
        cost += penalty[j] * abs(coef[j]) if coef[j] != 0 else 0.0
        aligned += 0.0 if is_free else coef[j] * slope[j]
        free += abs(coef[j] * slope[j]) if is_free else 0.0
    # The residual times `scale` is a feasible dual point.
    scale = 1.0
    for j in range(len(coef)):
        if scale * abs(slope[j]) > penalty[j] and penalty[j] >= FREE_PENALTY:
            scale = penalty[j] / abs(slope[j])
    objective = squares / 2 + cost
    gap = (1 - scale) ** 2 * squares / 2 + cost - scale * aligned + free
    return objective, gap


@kernel
def _working_set(
    coef: np.ndarray, slope: np.ndarray, penalty: np.ndarray, excess: np.ndarray, chosen: np.ndarray
) -> tuple[int, bool]:
    """Put the support and the worst violators in `chosen`. Return their number, and whether all violators are in."""
    n_nonzero = 0
    n_violators = 0
    for j in range(len(coef)):
        excess[j] = abs(slope[j]) - penalty[j] if coef[j] == 0 else -1.0
        n_nonzero += coef[j] != 0
        n_violators += excess[j] > 0

    # Raise the bar to the mean excess above it until few enough are left, which is quicker than sorting.
    bar = 0.0
    while n_violators > max(FEW_VIOLATORS, VIOLATORS_PER_NONZERO * n_nonzero):
        mean = 0.0
        for j in range(len(coef)):
            mean += excess[j] if excess[j] > bar else 0.0
        mean /= n_violators
        n_violators = 0
        for j in range(len(coef)):
            n_violators += excess[j] > mean
        are_tied = n_violators == 0 or mean <= bar
        if are_tied:
            break
        bar = mean

    has_all_violators = bar == 0
    size = 0
    for j in range(len(coef)):
        is_near = has_all_violators and abs(slope[j]) > NEAR_VIOLATION * penalty[j]
        if coef[j] != 0 or excess[j] > bar or is_near:
            chosen[size] = j
            size += 1
    return size, has_all_violators


@kernel
def _set_gram(gram: np.ndarray, gap_rows: np.ndarray, gaps: np.ndarray, index: np.ndarray) -> np.ndarray:
    """The working set's own Gram matrix, without the rows at which the target is unobserved."""
    size = len(index)
    set_gram = np.empty((size, size))
    for j in range(size):
        row = gram[index[j]]
        for k in range(size):
            set_gram[j, k] = row[index[k]]
    values = np.empty(size)
    for t in range(len(gaps)):
        if gaps[t]:
            for j in range(size):
                values[j] = gap_rows[t, index[j]]
            for j in range(size):
                _subtract(set_gram[j], values[j], values)
    return set_gram


@kernel
def _solve_set(
    gram: np.ndarray,
    index: np.ndarray,
    full_coef: np.ndarray,
    full_slope: np.ndarray,
    full_cross: np.ndarray,
    full_penalty: np.ndarray,
    energy: float,
    goal: float,
    max_iter: int,
) -> int:
    """Cycle over the working set, whose Gram matrix is given, until its gap reaches `goal`. Return the epochs taken."""
    size = len(index)
    work = np.empty((5, size))
    coef = work[0]
    slope = work[1]
    cross = work[2]
    penalty = work[3]
    inverse = work[4]
    for j in range(size):
        coef[j] = full_coef[index[j]]
        slope[j] = full_slope[index[j]]
        cross[j] = full_cross[index[j]]
        penalty[j] = full_penalty[index[j]]
        inverse[j] = 1 / gram[j, j] if gram[j, j] > 0 else 0.0

    epochs = 0
    while epochs < max_iter:
        for j in range(size):
            pull = slope[j] + gram[j, j] * coef[j]
            new = (pull - min(max(pull, -penalty[j]), penalty[j])) * inverse[j]
            if new != coef[j]:
                change = new - coef[j]
                coef[j] = new
                for k in range(size):
                    slope[k] -= change * gram[j, k]
        epochs += 1
        _, gap = _objective_and_gap(coef, slope, cross, penalty, energy)
        if not gap > goal:
            break
        # By now the epochs have cost as much as an exact solve, which no correlation between features can slow.
        if epochs % (NEWTON_EPOCHS + size // FEATURES_PER_NEWTON_EPOCH) == 0:
            _newton(gram, coef, slope, penalty)

    for j in range(size):
        full_coef[index[j]] = coef[j]
    return epochs


@kernel
def _newton(gram: np.ndarray, coef: np.ndarray, slope: np.ndarray, penalty: np.ndarray) -> None:
    """Move to the minimum over the support with its signs held, dropping each coefficient that reaches zero."""
    support = np.empty(len(coef), np.int64)
    size = 0
    for j in range(len(coef)):
        support[size] = j
        size += coef[j] != 0
    upper = _cholesky(gram, support, size)
    step = np.empty(size)
    for _ in range(size):
        descent = _direction(upper, support, coef, slope, penalty, step)
        if not descent > 0:
            return
        curvature = 0.0
        for j in range(size):
            for k in range(size):
                curvature += step[j] * gram[support[j], support[k]] * step[k]
        length = 1.0
        if curvature > descent:
            length = descent / curvature

        first_at_zero = -1
        for j in range(size):
            feature = support[j]
            nears_zero = penalty[feature] > FREE_PENALTY and step[j] * coef[feature] < 0
            if nears_zero and -coef[feature] / step[j] < length:
                length = -coef[feature] / step[j]
                first_at_zero = j
        for j in range(size):
            feature = support[j]
            change = length * step[j]
            if j == first_at_zero:
                change = -coef[feature]
            coef[feature] += change
            _subtract(slope, change, gram[feature])
        if first_at_zero < 0:
            return
        _drop(upper, first_at_zero)


@kernel
def _cholesky(gram: np.ndarray, support: np.ndarray, size: int) -> np.ndarray:
    """The upper triangular U for which UᵀU is the Gram matrix of support[:size], with a tiny ridge."""
    upper = np.zeros((size, size))
    for j in range(size):
        for k in range(j, size):
            upper[j, k] = gram[support[j], support[k]]
        diagonal = upper[j, j]
        for k in range(j):
            _subtract(upper[j, j:], upper[k, j], upper[k, j:])
        root = max(upper[j, j] + RIDGE * diagonal, LEAST_PIVOT * diagonal) ** 0.5
        for k in range(j + 1, size):
            upper[j, k] /= root
        upper[j, j] = root
    return upper


@kernel
def _direction(
    upper: np.ndarray, support: np.ndarray, coef: np.ndarray, slope: np.ndarray, penalty: np.ndarray, step: np.ndarray
) -> float:
    """Put Newton's step in `step`, by two triangular solves. Return the rate at which it lowers the objective."""
    size = len(step)
    for j in range(size):
        feature = support[j]
        if coef[feature] > 0:
            step[j] = slope[feature] - penalty[feature]
        elif coef[feature] < 0:
            step[j] = slope[feature] + penalty[feature]
        else:
            step[j] = 0.0
    descent = 0.0
    for j in range(size):
        step[j] /= upper[j, j]
        descent += step[j] ** 2
        _subtract(step[j + 1 :], step[j], upper[j, j + 1 :])
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            step[j] -= upper[j, k] * step[k]
        step[j] /= upper[j, j]
    return descent


@kernel
def _drop(upper: np.ndarray, gone: int) -> None:
    """Take a feature out of a Cholesky factor, by rotating its row into the rows below."""
    row = upper[gone]
    for j in range(gone + 1, len(upper)):
        radius = (upper[j, j] ** 2 + row[j] ** 2) ** 0.5
        cosine = upper[j, j] / radius
        sine = row[j] / radius
        for k in range(j, len(upper)):
            kept = upper[j, k]
            upper[j, k] = cosine * kept + sine * row[k]
            row[k] = cosine * row[k] - sine * kept
    for j in range(len(upper)):
        upper[j, gone] = 0.0
        upper[gone, j] = 0.0
    upper[gone, gone] = 1.0
