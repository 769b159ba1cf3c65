"""The lasso by coordinate descent on working sets, one target at a time."""

from collections.abc import Callable

import numpy as np

from lagspec.kernels import kernel, thread_map
from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import FLOOR, Solution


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
    """Minimise loss(B) + alpha·Σ wᵢⱼ|Bᵢⱼ| until each target's relative duality gap is below `tol`.

    `n_iter` is the largest number of epochs that a target took.
    """
    n_targets, n_features = loss.cross.shape
    coef = np.zeros(loss.cross.shape) if start is None else start.astype(float, order="C")
    weights = np.ones((1, n_features)) if weights is None else np.ascontiguousarray(weights, float)
    report = np.empty((n_targets, 3))
    arrays = (loss.gram, loss.cross, loss.energy, loss.gap_rows, loss.gaps, weights, coef, report)
    # Short calls keep Ctrl-C responsive; small problems are not worth a thread.
    chunk = n_targets if coef.size < 300_000 else 32

    def run(first: int) -> None:
        _descend(*arrays, first, min(first + chunk, n_targets), max(float(alpha), 1e-300), float(tol), max_iter)
        tick()

    thread_map(run, range(0, n_targets, chunk))
    return Solution([coef], float(report[:, 0].sum()), int(report[:, 1].max()), bool(report[:, 2].all()))


@kernel
def _descend(
    gram: np.ndarray,
    cross: np.ndarray,
    energy: np.ndarray,
    gap_rows: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    coef: np.ndarray,
    report: np.ndarray,
    first: int,
    last: int,
    alpha: float,
    tol: float,
    max_iter: int,
) -> None:
    """Solve targets first..last in place, and report each one's objective, epochs and convergence."""
    n_features = len(gram)
    slope, target, penalty = np.empty(n_features), np.empty(n_features), np.empty(n_features)
    excess, chosen = np.empty(n_features), np.empty(n_features, np.uint32)
    for i in range(first, last):
        b, row = coef[i], weights[min(i, len(weights) - 1)]
        for j in range(n_features):
            target[j] = cross[i, j]
            penalty[j] = alpha * row[j]
            b[j] = b[j] if row[j] < np.inf else 0.0
        epochs = 0
        while True:
            _full_slope(gram, gap_rows, gaps[i], target, b, slope)
            objective, gap = _gap(b, slope, target, penalty, energy[i])
            goal = tol * max(objective, FLOOR * energy[i])
            if (gap <= goal and epochs) or epochs >= max_iter or not np.isfinite(gap):
                break
            size, is_whole = _working_set(b, slope, penalty, excess, chosen)
            index = chosen[:size]
            # Precision is wasted on a set that is still growing.
            goal = 0.5 * goal if is_whole else max(0.5 * goal, 0.01 * gap)
            block = _block(gram, gap_rows, gaps[i], index)
            epochs += _solve_set(block, index, b, slope, target, penalty, energy[i], goal, max_iter - epochs)
        report[i, 0], report[i, 1], report[i, 2] = objective, epochs, gap <= goal


@kernel
def _full_slope(
    gram: np.ndarray, gap_rows: np.ndarray, gaps: np.ndarray, target: np.ndarray, b: np.ndarray, slope: np.ndarray
) -> None:
    """slope = target − Gb, minus the gradient, where G leaves out the rows at which the target is unobserved."""
    for j in range(len(b)):
        slope[j] = target[j]
    for j in range(len(b)):
        if b[j] != 0:
            _subtract(slope, b[j], gram[j])
    for t in range(len(gaps)):
        if gaps[t]:
            fitted = 0.0
            for j in range(len(b)):
                fitted += gap_rows[t, j] * b[j]
            _subtract(slope, -fitted, gap_rows[t])


@kernel
def _subtract(vector: np.ndarray, factor: float, other: np.ndarray) -> None:
    for j in range(len(vector)):
        vector[j] -= factor * other[j]


@kernel
def _gap(
    b: np.ndarray, slope: np.ndarray, target: np.ndarray, penalty: np.ndarray, energy: float
) -> tuple[float, float]:
    """The objective and the duality gap. A free coefficient adds its own first-order term to the gap."""
    squares, cost, aligned, free, scale = energy, 0.0, 0.0, 0.0, 1.0
    for j in range(len(b)):
        is_free = penalty[j] < 1e-290
        squares -= b[j] * (target[j] + slope[j])
        cost += penalty[j] * abs(b[j]) if b[j] != 0 else 0.0
        aligned += 0.0 if is_free else b[j] * slope[j]
        free += abs(b[j] * slope[j]) if is_free else 0.0
    for j in range(len(b)):
        if scale * abs(slope[j]) > penalty[j] and penalty[j] >= 1e-290:
            scale = penalty[j] / abs(slope[j])
    return squares / 2 + cost, (1 - scale) ** 2 * squares / 2 + cost - scale * aligned + free


@kernel
def _working_set(
    b: np.ndarray, slope: np.ndarray, penalty: np.ndarray, excess: np.ndarray, chosen: np.ndarray
) -> tuple[int, bool]:
    """Choose the support and the worst violators. Return their number, and whether all violators are in."""
    n_active = n_violators = 0
    bar = 0.0
    for j in range(len(b)):
        excess[j] = abs(slope[j]) - penalty[j] if b[j] == 0 else -1.0
        n_active += b[j] != 0
        n_violators += excess[j] > 0
    while n_violators > max(32, 2 * n_active):
        mean = 0.0
        for j in range(len(b)):
            mean += excess[j] if excess[j] > bar else 0.0
        mean /= n_violators
        n_violators = 0
        for j in range(len(b)):
            n_violators += excess[j] > mean
        if n_violators == 0 or mean <= bar:  # ties
            break
        bar = mean
    size = 0
    for j in range(len(b)):
        # Near violators come too: they often enter once the others have moved.
        if b[j] != 0 or excess[j] > bar or (bar == 0 and abs(slope[j]) > 0.9 * penalty[j]):
            chosen[size] = j
            size += 1
    return size, bar == 0


@kernel
def _block(gram: np.ndarray, gap_rows: np.ndarray, gaps: np.ndarray, index: np.ndarray) -> np.ndarray:
    """The working set's own Gram matrix."""
    size = len(index)
    block, values = np.empty((size, size)), np.empty(size)
    for j in range(size):
        row = gram[index[j]]
        for k in range(size):
            block[j, k] = row[index[k]]
    for t in range(len(gaps)):
        if gaps[t]:
            for j in range(size):
                values[j] = gap_rows[t, index[j]]
            for j in range(size):
                _subtract(block[j], values[j], values)
    return block


@kernel
def _solve_set(
    block: np.ndarray,
    index: np.ndarray,
    full_b: np.ndarray,
    full_slope: np.ndarray,
    full_target: np.ndarray,
    full_penalty: np.ndarray,
    energy: float,
    goal: float,
    max_iter: int,
) -> int:
    """Cycle over the working set until its duality gap reaches `goal`. Return the epochs taken."""
    size = len(index)
    work = np.empty((5, size))
    b, slope, target, penalty, inverse = work[0], work[1], work[2], work[3], work[4]
    for j in range(size):
        b[j], slope[j] = full_b[index[j]], full_slope[index[j]]
        target[j], penalty[j] = full_target[index[j]], full_penalty[index[j]]
        inverse[j] = 1 / block[j, j] if block[j, j] > 0 else 0.0
    epoch = 0
    while epoch < max_iter:
        for j in range(size):
            pull = slope[j] + block[j, j] * b[j]
            new = (pull - min(max(pull, -penalty[j]), penalty[j])) * inverse[j]
            if new != b[j]:
                change, b[j] = new - b[j], new
                for k in range(size):
                    slope[k] -= change * block[j, k]
        epoch += 1
        if not _gap(b, slope, target, penalty, energy)[1] > goal:
            break
        # By now the epochs have cost as much as an exact solve, which no correlation between features can slow.
        if epoch % (8 + size // 4) == 0:
            _newton(block, b, slope, penalty)
    for j in range(size):
        full_b[index[j]] = b[j]
    return epoch


@kernel
def _newton(block: np.ndarray, b: np.ndarray, slope: np.ndarray, penalty: np.ndarray) -> None:
    """Move to the minimum over the support with its signs held, dropping each coefficient that reaches zero."""
    support, size = np.empty(len(b), np.int64), 0
    for j in range(len(b)):
        support[size] = j
        size += b[j] != 0
    upper, step = np.zeros((size, size)), np.empty(size)
    for j in range(size):  # Cholesky, block = upperᵀ upper; the ridge allows more features than rows
        for k in range(j, size):
            upper[j, k] = block[support[j], support[k]]
        ridge = 1e-12 * upper[j, j]
        for k in range(j):
            _subtract(upper[j, j:], upper[k, j], upper[k, j:])
        root = max(upper[j, j] + ridge, 1e3 * ridge) ** 0.5
        for k in range(j + 1, size):
            upper[j, k] /= root
        upper[j, j] = root
    for _ in range(size):
        descent, curvature = _direction(upper, support, b, slope, penalty, step), 0.0
        for j in range(size):
            for k in range(size):
                curvature += step[j] * block[support[j], support[k]] * step[k]
        if not descent > 0:
            return
        length, stop = descent / curvature if curvature > descent else 1.0, -1
        for j in range(size):
            if penalty[support[j]] > 1e-290 and step[j] * b[support[j]] < 0 and -b[support[j]] / step[j] < length:
                length, stop = -b[support[j]] / step[j], j
        for j in range(size):
            change = -b[support[j]] if j == stop else length * step[j]
            b[support[j]] += change
            _subtract(slope, change, block[support[j]])
        if stop < 0:
            return
        _drop(upper, stop)


@kernel
def _direction(
    upper: np.ndarray, support: np.ndarray, b: np.ndarray, slope: np.ndarray, penalty: np.ndarray, step: np.ndarray
) -> float:
    """Put Newton's step in `step`, by two triangular solves. Return the rate at which it lowers the objective."""
    size, descent = len(step), 0.0
    for j in range(size):
        value = b[support[j]]
        step[j] = slope[support[j]] - (penalty[support[j]] if value > 0 else -penalty[support[j]]) if value else 0.0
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
        cosine, sine = upper[j, j] / radius, row[j] / radius
        for k in range(j, len(upper)):
            upper[j, k], row[k] = cosine * upper[j, k] + sine * row[k], cosine * row[k] - sine * upper[j, k]
    for j in range(len(upper)):
        upper[j, gone] = upper[gone, j] = 1.0 if j == gone else 0.0
