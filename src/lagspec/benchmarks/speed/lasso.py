"""Sparse VARs against lasso packages, with alpha given and self-tuned."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.linear_model import Lasso

from lagspec.benchmarks.lasso_cv import N_SAMPLED, lasso_cv
from lagspec.benchmarks.speed.timing import ACCURACY, Contender
from lagspec.optim.structures import Sparse
from lagspec.papers.trials import generator
from lagspec.papers.var.models import relative_error, sample_var, sparse_matrix
from lagspec.var.estimator import VAR

TOLERANCES = 10 ** -np.arange(0.5, 9, 0.5)  # those offered to a peer, from the loosest down
N_PILOT_SERIES = 100  # tolerances that fail on this many series are not tried on all


def simulate(n_series: int, n_times: int, density: float, lags: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Draw a case's sparse VAR.

    Parameters
    ----------
    n_series, n_times : int
        `n_times` counts the rows that have all their lags.
    density : float
        The share of coefficients that are not zero.
    lags : int

    Returns
    -------
    coefs : ndarray, shape (lags, n_series, n_series)
    series : ndarray, shape (n_times + lags, n_series)
    """
    rng = generator("benchmark", n_series, n_times, density, lags)
    coefs = np.array([sparse_matrix(n_series, density, rng) for _ in range(lags)]) / lags**0.5
    return coefs, sample_var(coefs, n_times + lags, rng)


def regression(series: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray]:
    """The lagged predictors and the targets of `series`, in the column-major order that coordinate descent wants."""
    lagged = [series[lags - lag : len(series) - lag].T for lag in range(1, lags + 1)]
    return np.vstack(lagged).T, np.asfortranarray(series[lags:])


def given_alpha(d: int, n: int, density: float, lags: int) -> list[Contender]:
    """Race to the lasso's solution. Each peer gets the loosest tolerance that is accurate enough.

    Parameters
    ----------
    d, n, density, lags
        The arguments of `simulate`.

    Returns
    -------
    list of Contender
        Their scores are the objective's relative excess over its least value.
    """
    import celer
    import skglm

    series = simulate(d, n, density, lags)[1]
    predictors, targets = regression(series, lags)
    alpha = float(ndtri(1 - density / 2)) / n**0.5  # lets through about this share of noise
    ours = partial(VAR, Sparse(alpha), lags, standardize=False, fit_intercept=False)
    best = np.hstack(list(ours(tol=1e-9).fit(series).coefs_))

    def objective(coef: np.ndarray) -> float:
        residuals = targets[:, : len(coef)] - predictors @ coef.T
        return np.square(residuals).sum() / (2 * n) + alpha * np.abs(coef).sum()

    def excess(coef: np.ndarray) -> float:
        return objective(coef) / objective(best[: len(coef)]) - 1

    def our_excess(model: VAR) -> float:
        return excess(np.hstack(list(model.coefs_)))

    def together(tol: float, n_targets: int = d) -> np.ndarray:
        predictors, targets = regression(series, lags)
        lasso = Lasso(alpha, fit_intercept=False, precompute=True, copy_X=False, tol=tol)
        return lasso.fit(predictors, targets[:, :n_targets]).coef_

    def singly(estimator: Any, tol: float) -> np.ndarray:
        fits = [estimator(alpha, fit_intercept=False, tol=tol).fit(predictors, y) for y in targets.T[:N_SAMPLED]]
        return np.array([fit.coef_ for fit in fits])

    def loosest(fit: Callable[[float], np.ndarray], most: float = 1) -> float:
        return next(tol for tol in TOLERANCES[most >= TOLERANCES] if excess(fit(tol)) <= ACCURACY)

    pilot_tolerance = loosest(partial(together, n_targets=N_PILOT_SERIES))
    contenders = [
        Contender("lagspec", lambda: ours().fit(series), our_excess, role="ours"),
        Contender("scikit-learn", partial(together, loosest(together, pilot_tolerance)), excess),
    ]
    for name, estimator in (("celer", celer.Lasso), ("skglm", skglm.Lasso)):
        fit = partial(singly, estimator)
        contenders.append(Contender(name, partial(fit, loosest(fit)), excess, share=N_SAMPLED / d))
    return contenders


def self_tuned(d: int, n: int, density: float) -> list[Contender]:
    """Race to a tuned lasso on a VAR(1) from `simulate`. Scores are the sampled series' relative errors."""
    coefs, series = simulate(d, n, density)
    predictors, targets = regression(series, 1)

    def error(coef: np.ndarray) -> float:
        return relative_error(coef[:N_SAMPLED], coefs[0, :N_SAMPLED])

    return [
        Contender("lagspec", lambda: VAR("sparse").fit(series).coefs_[0], error, role="ours"),
        Contender("LassoCV", partial(lasso_cv, predictors, targets), error, share=N_SAMPLED / d),
    ]
