"""Fits without a structure: the whole VAR, and each series on its own lags."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagspec.checks import counted
from lagspec.kernels import cached_strips, kernel, thread_map
from lagspec.var.dependence import identities, obeying
from lagspec.var.design import Design, pseudo_inverse

# While the predictors' correlations have no smaller eigenvalue, the normal equations keep eleven digits,
# and they are several times faster than an SVD.
WELL_CONDITIONED = 1e-5
ROUNDING = 1e-12  # of the sums of squares, added so that exactly predictable series can be factorised
CANCELLATION = 1e-13  # of the sums of squares: what rounding may leave when the deterministic part is subtracted
TINY = 1e-150  # added too, for a series that is all zero
UNSEEN = 1e-10  # a deterministic direction with less of its square in a series' observed rows is absent from them
MOST_VALUES = 2**18  # lagged values held at a time, so that they stay in the processor's cache
CACHED_ROWS = 2048


def fit_ordinary(design: Design) -> np.ndarray:
    """Ordinary least squares (Lütkepohl 2005, section 3.2). Collinear series share their coefficient.

    Parameters
    ----------
    design : Design

    Returns
    -------
    array of shape `design.shape`
    """
    n_series, n_features = design.shape
    n_parameters = n_features + design.deterministic.shape[1]
    if design.counts.min() <= n_parameters:
        raise ValueError(
            f"Least squares needs more than {n_parameters} usable rows for each of {n_series} series at "
            f"{counted(design.lags, 'lag')}, and has {design.counts.min()}. Use a structure, such as VAR('sparse')."
        )
    predictors = np.hstack([obeying(design.predictors(), identities(design)), design.known])
    targets = design.lagged(0)
    coef = np.empty(design.shape)
    for positions, series in design.patterns:
        slopes = _regress(predictors[positions], targets[positions][:, series])
        coef[series] = slopes[:n_features].T
    return coef


def fit_own_lags(design: Design) -> np.ndarray:
    """Each series' autoregression by least squares.

    Parameters
    ----------
    design : Design

    Returns
    -------
    array, shape (n_series, lags)
    """
    moments = own_moments(design)
    gram = moments[:, 1:, 1:] + TINY * np.eye(design.lags)
    return np.linalg.solve(gram, moments[:, 1:, :1])[..., 0]


def own_moments(design: Design) -> np.ndarray:
    """Each series' sums of products among lags 0 … `design.lags`, after its deterministic part is taken out.

    Returns
    -------
    array, shape (n_series, lags + 1, lags + 1)
    """
    n_times = len(design.values)
    moments = np.empty((design.n_series, design.lags + 1, design.lags + 1))
    values_per_series = n_times + moments[0].size
    for positions, series in design.patterns:
        # Rows are laid out by time, with a weight of zero where there is no target.
        rows = design.rows[positions]
        roots = design.root_weights[positions, 0].astype(float)
        weights = np.zeros(n_times)
        weights[rows] = np.square(roots)
        basis = design.basis[positions].astype(float)
        sizes, directions = np.linalg.eigh(basis.T @ basis)
        orthonormal = (directions[:, sizes > UNSEEN] / np.sqrt(sizes[sizes > UNSEEN])).T @ basis.T
        known = np.zeros((len(orthonormal), n_times))
        known[:, rows] = orthonormal * roots
        numbers = np.arange(design.n_series)[series]
        chunks = [numbers[strip] for strip in cached_strips((len(numbers), values_per_series), MOST_VALUES)]
        thread_map(partial(_fill_own_moments, moments, design, weights, known), chunks)
    return moments


def _fill_own_moments(
    moments: np.ndarray, design: Design, weights: np.ndarray, known: np.ndarray, series: np.ndarray
) -> None:
    """For some series that have the same rows. The rows of `known` are their weighted deterministic directions."""
    values = np.ascontiguousarray(design.values.T[series], float)
    targets = values if design.offset is None else values - design.offset.T[series]
    products = _weighted_products(values, targets, weights, design.lags)
    taken = np.empty((len(values), len(known), design.lags + 1))
    for number, direction in enumerate(known):
        taken[:, number] = _lagged_products(direction[None], values, design.lags)
    taken[:, :, 0] = targets @ known.T
    diagonals = np.einsum("ill->il", products)
    diagonals += CANCELLATION * diagonals.sum(axis=1, keepdims=True)
    moments[series] = products - np.einsum("ikl,ikm->ilm", taken, taken)


def _weighted_products(values: np.ndarray, targets: np.ndarray, weights: np.ndarray, lags: int) -> np.ndarray:
    """Σₜ weightsₜ zₜzₜᵀ for each row of `values`, where zₜ is the target at t and the `lags` values before t.

    Going one lag back in both factors moves the weights by one row. So only the first two rows of the result need a
    sum over all times, and the others differ from them by the times at which the weight changes.
    """
    products = np.empty((len(values), lags + 1, lags + 1))
    weighted = targets * weights
    products[:, 0] = _lagged_products(weighted, values, lags)
    products[:, 0, 0] = np.einsum("it,it->i", weighted, targets)
    products[:, :, 0] = products[:, 0]
    if lags == 0:
        return products
    next_weights = np.append(weights[1:], 0)
    products[:, 1, 1:] = _lagged_products(values * next_weights, values, lags - 1)
    products[:, 1:, 1] = products[:, 1, 1:]
    if lags == 1:
        return products

    changes = next_weights - weights
    times = np.flatnonzero(changes)
    windows = sliding_window_view(values, lags - 1, axis=1)  # oldest first
    steps = np.zeros((len(values), lags - 1, lags - 1))
    height = MOST_VALUES // (len(values) * lags) + lags
    for first in range(0, len(times), height):
        some = times[first : first + height]
        before = windows[:, some - (lags - 1)]
        steps += (before * changes[some, None]).mT @ before
    steps = steps[:, ::-1, ::-1]
    for lag in range(2, lags + 1):
        products[:, lag, 2:] = products[:, lag - 1, 1:-1] + steps[:, lag - 2]
    return products


@kernel
def _lagged_products(factors: np.ndarray, values: np.ndarray, lags: int) -> np.ndarray:
    """[i, l] is Σₜ factors[i, t]·values[i, t − l], for l up to `lags`. One row of factors serves all series."""
    n_series, n_times = values.shape
    products = np.zeros((n_series, lags + 1))
    for series in range(n_series):
        for start in range(0, n_times, CACHED_ROWS):
            stop = min(start + CACHED_ROWS, n_times)
            for lag in range(min(lags + 1, stop)):
                first = max(start, lag)
                now = factors[series % len(factors), first:stop]
                before = values[series, first - lag : stop - lag]
                total = 0.0
                for row in range(len(now)):
                    total += now[row] * before[row]
                products[series, lag] += total
    return products


def unexplained_by_order(moments: np.ndarray) -> np.ndarray:
    """Each series' residual sum of squares at 1, 2, … lags, from its `own_moments`. It is never quite zero."""
    # With the target last, each entry in the last row of a Cholesky factor is what one more lag explains.
    order = np.roll(np.arange(moments.shape[1]), -1)
    rounding = ROUNDING * moments.trace(axis1=1, axis2=2)[:, None] + TINY
    explained = np.empty((len(moments), len(order) - 1))

    def factorise(strip: slice) -> None:
        reordered = moments[strip].take(order, axis=1).take(order, axis=2)
        diagonals = np.einsum("ill->il", reordered)
        diagonals += rounding[strip]
        explained[strip] = np.square(np.linalg.cholesky(reordered)[:, -1, :-1])

    thread_map(factorise, cached_strips((len(moments), len(order) ** 2)))
    return np.maximum(moments[:, 0, :1] - np.cumsum(explained, axis=1), rounding)


def _regress(predictors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = predictors.T @ predictors
    norms = np.sqrt(gram.diagonal())
    if norms.all():
        correlations = gram / np.outer(norms, norms)
        if np.linalg.eigvalsh(correlations)[0] > WELL_CONDITIONED:
            return np.linalg.solve(correlations, predictors.T @ targets / norms[:, None]) / norms[:, None]
    return pseudo_inverse(predictors) @ targets
