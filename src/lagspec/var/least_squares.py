"""Fits without a structure: the whole VAR, and each series on its own lags."""

import numpy as np

from lagspec.var.dependence import identities, obeying
from lagspec.var.design import Design, pseudo_inverse

# While the predictors' correlations have no smaller eigenvalue, the normal equations keep eleven digits,
# and they are several times faster than an SVD.
WELL_CONDITIONED = 1e-5
ROUNDING = 1e-12  # of the sums of squares, added so that exactly predictable series can be factorised
MOST_VALUES = 2**23  # lagged values held at a time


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
            f"{design.lags} lag(s), and has {design.counts.min()}. Use a structure, such as VAR('sparse')."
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
    return (np.linalg.pinv(moments[:, 1:, 1:], hermitian=True) @ moments[:, 1:, :1])[..., 0]


def own_moments(design: Design) -> np.ndarray:
    """Each series' sums of products among lags 0 … `design.lags`, after its deterministic part is taken out.

    Returns
    -------
    array, shape (n_series, lags + 1, lags + 1)
    """
    width = MOST_VALUES // (len(design.rows) * (design.lags + 1)) + 1
    moments = []
    for first in range(0, design.n_series, width):
        group = design.of(slice(first, first + width))
        data = np.stack([group.lagged(lag).T for lag in range(design.lags + 1)], axis=1, dtype=float)
        if group.observed is not None:
            data *= group.observed.T[:, None]
        for positions, series in group.patterns:
            known = np.zeros_like(group.known)
            known[positions] = group.known[positions]
            rows = data[series].reshape(-1, len(known))
            data[series] -= (rows @ pseudo_inverse(known).T @ known.T).reshape(-1, *data.shape[1:])
        moments.append(data @ data.transpose(0, 2, 1))
    return np.concatenate(moments)


def unexplained_by_order(moments: np.ndarray) -> np.ndarray:
    """Each series' residual sum of squares at 1, 2, … lags, from its `own_moments`. It is never quite zero."""
    # With the target last, each entry in the last row of a Cholesky factor is what one more lag explains.
    reordered = np.roll(moments, -1, axis=(1, 2))
    rounding = ROUNDING * moments.trace(axis1=1, axis2=2)[:, None] + 1e-150
    roots = np.linalg.cholesky(reordered + rounding[:, :, None] * np.eye(moments.shape[1]))
    return np.maximum(moments[:, 0, :1] - np.cumsum(roots[:, -1, :-1] ** 2, axis=1), rounding)


def _regress(predictors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = predictors.T @ predictors
    norms = np.sqrt(gram.diagonal())
    if norms.all():
        correlations = gram / np.outer(norms, norms)
        if np.linalg.eigvalsh(correlations)[0] > WELL_CONDITIONED:
            return np.linalg.solve(correlations, predictors.T @ targets / norms[:, None]) / norms[:, None]
    return pseudo_inverse(predictors) @ targets
