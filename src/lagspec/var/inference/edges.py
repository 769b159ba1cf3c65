"""Granger edges with p-values and false-discovery control."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from lagspec.checks import DataWarning, some
from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.var.design import Design
from lagspec.var.gaps import usable_rows

HORIZON = 10  # lags of autocorrelation that are checked and allowed for


class NetworkRefused(ValueError):
    """The fit allows no valid test of its edges."""


@dataclass(frozen=True)
class Tests:
    """Debiased coefficients and their z-scores, both shaped as the coefficients, and the residuals behind them."""

    weights: np.ndarray
    scores: np.ndarray
    residuals: np.ndarray


def edges(design: Design, coef: np.ndarray, is_sparse: bool, names: pd.Index, fdr: float, own: bool) -> pd.DataFrame:
    """The edges that pass the Benjamini–Hochberg procedure, strongest evidence first."""
    design = replace(design, values=design.values.astype(float))
    tests = debiased_tests(design, coef, is_sparse)
    failed = misspecified(design, tests.residuals)
    varies = design.values.any(axis=0) & (np.ptp(design.values, axis=0) > 0)
    cause = (
        f"The residuals of {failed.sum()} of {varies.sum()} series ({some(names[failed])}) can be predicted from "
        f"the past, so {design.lags} lag(s) are too few or the series were band-pass filtered"
    )
    if failed.sum() > 0.5 * varies.sum():
        raise NetworkRefused(f"{cause}. Tests would find false edges. Try more lags, or unfiltered series.")
    if failed.any():
        warnings.warn(f"{cause}. Edges into those series were not tested.", DataWarning, stacklevel=3)
    pairs = np.outer(varies & ~failed, varies) & (own | ~np.eye(len(names), dtype=bool))
    tested = np.flatnonzero(np.tile(pairs, design.lags))
    p_values = 2 * ndtr(-np.abs(tests.scores.ravel()[tested]))
    found = benjamini_hochberg(p_values, fdr)
    target, lag, source = np.unravel_index(tested[found], (len(names), design.lags, len(names)))
    table = pd.DataFrame({"source": names[source].to_flat_index(), "target": names[target].to_flat_index()})
    weight = tests.weights.ravel()[tested[found]] * design.spread[target] / design.spread[source]
    table = table.assign(lag=lag + 1, weight=weight, p_value=p_values[found])
    table.attrs = {"n_tests": len(tested), "untested": list(names[failed])}
    return table


def benjamini_hochberg(p_values: np.ndarray, fdr: float) -> np.ndarray:
    """The positions of the discoveries, in order of their p-values."""
    order = np.flatnonzero(p_values <= fdr)
    order = order[np.argsort(p_values[order], kind="stable")]
    passes = np.flatnonzero(p_values[order] <= fdr * np.arange(1, len(order) + 1) / max(len(p_values), 1))
    return order[: passes[-1] + 1 if len(passes) else 0]


def debiased_tests(design: Design, coef: np.ndarray, is_sparse: bool) -> Tests:
    """A score test of every coefficient.

    Predictor j's instrument z is what the other predictors leave of it. The score is Σ zₜ rₜ, where r is the
    target's residual with j's coefficient put back to zero. Its variance is Σ zₜ² rₜ², which survives volatility
    clustering, times Bartlett's factor for any autocorrelation that z and r share.
    """
    predictors = design.predictors()
    predictors -= design.basis @ (design.basis.T @ predictors)
    norms = np.sqrt(np.square(predictors).mean(axis=0))
    predictors /= (norms := np.where(norms > 0, norms, np.inf))
    targets = design.less_deterministic(design.lagged(0))
    n_rows, n_features = predictors.shape
    gram = predictors.T @ predictors / n_rows
    is_exact = n_rows >= (3 * n_features if is_sparse else n_features + 30)
    if not (is_exact or is_sparse):
        raise NetworkRefused(
            f"With {n_rows} rows for {n_features} predictors, edges can be tested only under a sparse or "
            "group-sparse structure. Fit VAR('sparse') for the network."
        )
    if is_exact:
        # The ridge gives duplicate series an instrument of zero, and so no edges, where no test can tell them apart.
        precision = np.linalg.inv(gram + 1e-10 * np.eye(n_features))
        instruments = predictors @ (precision / precision.diagonal())
        leverage = instruments * predictors @ precision.diagonal() / n_rows + np.square(design.basis).sum(axis=1)
        support = np.broadcast_to(np.isfinite(norms), coef.shape)
    else:
        instruments, support = _nodewise_residuals(predictors, gram), coef != 0
        leverage = np.zeros(n_rows)
    fitted, residuals, used = _refit(design, predictors, targets, gram, support, is_exact)
    # A coefficient that was picked for its fit takes about two degrees of freedom from the residual.
    spare = np.maximum(design.counts - (1 if is_exact else 2) * used - design.basis.shape[1], 1)
    product = 0 if is_exact else residuals.T @ instruments  # exact residuals are orthogonal to every predictor
    residuals *= np.sqrt(design.counts / spare)
    # Least squares passes closest to rows of high leverage, and in a volatile spell those are the noisy ones.
    # So the variance weighs the rows as leave-one-out errors would.
    errors = residuals * ((1 - leverage.mean()) / (1 - leverage).clip(0.01))[:, None]
    seen = np.ones((n_rows, 1)) if design.observed is None else design.observed.astype(float)
    slope, squares = seen.T @ (instruments * predictors), np.square(instruments)
    score = product + fitted * slope
    variance = _rough_product(np.square(errors), squares)
    variance += 2 * fitted * _rough_product(errors, squares * instruments) + fitted**2 * (seen.T @ np.square(squares))
    variance *= np.maximum(1 + 2 * _autocorrelations(residuals).T @ _autocorrelations(instruments), 1)
    valid = (squares.mean(axis=0) > 1e-8) & (variance > 0) & (slope > 0)
    scores = np.divide(score, np.sqrt(np.abs(variance)), out=np.zeros_like(score), where=valid)
    return Tests(np.divide(score / norms, slope, out=np.zeros_like(score), where=valid), scores, residuals)


def misspecified(design: Design, residuals: np.ndarray) -> np.ndarray:
    """The series whose residuals can be predicted from their own past, or from any series one lag further back."""
    n_rows, n_series = residuals.shape
    horizon = min(HORIZON, n_rows // 5)
    own = np.zeros(n_series)
    for lag in range(1, horizon + 1):
        products = residuals[lag:] * residuals[:-lag]
        own += products.sum(axis=0) ** 2 / np.maximum(np.square(products).sum(axis=0), 1e-300)
    p_values = chdtrc(max(horizon, 1), own)
    kept = np.isin(design.rows, usable_rows(len(design.values), design.starts, design.missing, design.lags + 1))
    if kept.any():
        earlier, errors = design.values[design.rows[kept] - design.lags - 1], residuals[kept]
        earlier = earlier - earlier.mean(axis=0)
        cross = _rough_product(errors, earlier) ** 2 / np.maximum(_rough_product(errors**2, earlier**2), 1e-300)
        p_values = 2 * np.minimum(p_values, n_series * chdtrc(1, cross.max(axis=1)))
    failed = np.zeros(n_series, bool)
    failed[benjamini_hochberg(p_values, 0.02)] = True
    return failed


def _nodewise_residuals(predictors: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Each predictor less its lasso regression on the others (van de Geer et al. 2014)."""
    n_rows, n_features = predictors.shape
    loss = LeastSquares(gram, gram, gram.diagonal().copy(), predictors[:0], np.empty((n_features, 0), bool))
    weights, noise, coef = np.ones(gram.shape), np.ones(n_features), None
    for _ in range(3):  # the penalty follows each regression's own noise
        weights[:] = noise[:, None]
        np.fill_diagonal(weights, np.inf)
        # A quarter of the usual √(2 log p / n): what the penalty leaves of the other predictors biases the tests.
        alpha = 0.35 * (np.log(n_features + 1) / n_rows) ** 0.5
        coef = coordinate_descent(loss, alpha, weights, start=coef, tol=1e-3, max_iter=200).coef
        instruments = predictors - sparse_product(coef, predictors.T).T
        noise = np.sqrt(np.square(instruments).mean(axis=0)).clip(1e-6)
    return instruments


def _refit(
    design: Design, predictors: np.ndarray, targets: np.ndarray, gram: np.ndarray, support: np.ndarray, shared: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Least squares on each target's support: the coefficients, the residuals and the supports' sizes."""
    fitted, n_rows = np.zeros(support.shape), len(predictors)
    cross, series = targets.T @ predictors / n_rows, np.arange(len(support))
    for members in [series[group] for _, group in design.patterns] if shared else series[:, None]:
        columns = np.flatnonzero(support[members[0]])
        block = gram[np.ix_(columns, columns)] + 1e-10 * np.eye(len(columns))
        if design.observed is not None:
            absent = predictors[np.ix_(~design.observed[:, members[0]], columns)]
            block -= absent.T @ absent / n_rows
        cells = np.ix_(members, columns)
        fitted[cells] = np.linalg.solve(block, cross[cells].T).T
    return fitted, design.masked(targets - sparse_product(fitted, predictors.T).T), support.sum(axis=1)


def _rough_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """leftᵀ right to six digits, which is plenty for a variance, in half the time."""
    units = [np.maximum(np.abs(side).max(axis=0), 1e-300) for side in (left, right)]
    return (left / units[0]).astype(np.float32).T @ (right / units[1]).astype(np.float32) * np.outer(*units)


def _autocorrelations(values: np.ndarray) -> np.ndarray:
    energy = np.maximum(np.square(values).sum(axis=0), 1e-300)
    return np.array([np.einsum("ij,ij->j", values[lag:], values[:-lag]) for lag in range(1, HORIZON + 1)]) / energy
