"""Fits without a structure: the whole VAR, and each series on its own lags."""

import numpy as np

from lagspec.var.design import Design, pseudo_inverse


def fit_ordinary(design: Design) -> np.ndarray:
    """Ordinary least squares. Collinear series share their coefficient."""
    n_series, n_features = design.shape
    n_parameters = n_features + design.free.shape[1]
    if design.counts.min() <= n_parameters:
        raise ValueError(
            f"Least squares needs more than {n_parameters} usable rows for each of {n_series} series at "
            f"{design.lags} lag(s), and has {design.counts.min()}. Use a structure, such as VAR('sparse')."
        )
    predictors, targets = np.hstack([design.predictors(), design.free[design.rows]]), design.lagged(0)
    coef = np.empty(design.shape)
    for positions, series in design.patterns:
        coef[series] = _regress(predictors[positions], targets[positions][:, series])[:n_features].T
    return coef


def fit_own_lags(design: Design) -> np.ndarray:
    """Each series' autoregression, as coefficients of the whole VAR."""
    n_series = design.shape[0]
    columns = [design.lagged(lag).astype(float) for lag in range(design.lags + 1)]
    free = design.free[design.rows]
    data = np.stack([design.masked(column - free @ design.on_free(column)).T for column in columns], axis=1)
    moments = data @ data.transpose(0, 2, 1)
    own = np.linalg.pinv(moments[:, 1:, 1:], hermitian=True) @ moments[:, 1:, :1]
    coef = np.zeros(design.shape)
    coef[own_lags(design)] = own.reshape(n_series * design.lags)
    return coef


def own_lags(design: Design) -> np.ndarray:
    """True at the coefficients of each series on its own past."""
    return np.tile(np.eye(design.shape[0], dtype=bool), design.lags)


def _regress(predictors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = predictors.T @ predictors
    norms = np.sqrt(gram.diagonal())
    if norms.all():
        scaled = gram / np.outer(norms, norms)
        # The normal equations are several times faster than an SVD, and as good while well conditioned.
        if np.linalg.eigvalsh(scaled)[0] > 1e-5:
            return np.linalg.solve(scaled, predictors.T @ targets / norms[:, None]) / norms[:, None]
    return pseudo_inverse(predictors) @ targets
