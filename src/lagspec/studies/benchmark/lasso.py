"""Sparse VARs against lasso packages, with alpha given and self-tuned."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import TimeSeriesSplit

from lagspec.optim.structures import Sparse
from lagspec.papers.trials import generator
from lagspec.papers.var.models import relative_error, sample_var, sparse_matrix
from lagspec.studies.benchmark.timing import Contender
from lagspec.var.estimator import VAR

ACCURACY = 1e-6
TOLERANCES = 10 ** -np.arange(0.5, 9, 0.5)
SAMPLED = 10  # series on which a peer that fits them one at a time is run


def simulate(d: int, n: int, density: float, lags: int = 1) -> tuple[np.ndarray, np.ndarray]:
    rng = generator("benchmark", d, n, density, lags)
    coefs = np.array([sparse_matrix(d, density, rng) for _ in range(lags)]) / lags**0.5
    return coefs, sample_var(coefs, n + lags, rng)


def regression(x: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray]:
    """Predictors and targets in the column-major order that coordinate descent wants."""
    return np.vstack([x[lags - lag : len(x) - lag].T for lag in range(1, lags + 1)]).T, np.asfortranarray(x[lags:])


def given_alpha(d: int, n: int, density: float, lags: int) -> list[Contender]:
    """Scores are the objective's relative excess. Each peer gets the loosest tolerance that is accurate enough."""
    import celer
    import skglm

    x = simulate(d, n, density, lags)[1]
    X, Y = regression(x, lags)
    alpha = float(ndtri(1 - density / 2)) / n**0.5  # lets through about this share of noise
    ours = partial(VAR, Sparse(alpha), lags, standardize=False, fit_intercept=False)

    def objective(coef: np.ndarray) -> float:
        return np.square(Y[:, : len(coef)] - X @ coef.T).sum() / (2 * n) + alpha * np.abs(coef).sum()

    best = np.hstack(list(ours(tol=1e-9).fit(x).coefs_))

    def excess(coef: np.ndarray) -> float:
        return objective(coef) / objective(best[: len(coef)]) - 1

    def together(tol: float, n_targets: int = d) -> np.ndarray:
        X, Y = regression(x, lags)
        return Lasso(alpha, fit_intercept=False, precompute=True, copy_X=False, tol=tol).fit(X, Y[:, :n_targets]).coef_

    def singly(estimator: Any, tol: float) -> np.ndarray:
        return np.array([estimator(alpha, fit_intercept=False, tol=tol).fit(X, y).coef_ for y in Y.T[:SAMPLED]])

    def loosest(fit: Callable[[float], np.ndarray], most: float = 1) -> float:
        return next(tol for tol in TOLERANCES[most >= TOLERANCES] if excess(fit(tol)) <= ACCURACY)

    contenders = [
        Contender("lagspec", lambda: ours().fit(x), lambda model: excess(np.hstack(list(model.coefs_))), role="ours"),
        Contender(
            "scikit-learn", partial(together, loosest(together, loosest(partial(together, n_targets=100)))), excess
        ),
    ]
    for name, estimator in (("celer", celer.Lasso), ("skglm", skglm.Lasso)):
        fit = partial(singly, estimator)
        contenders.append(Contender(name, partial(fit, loosest(fit)), excess, share=SAMPLED / d))
    return contenders


def lasso_cv(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The coefficients of the sampled series, each tuned by itself."""
    return np.array([LassoCV(alphas=30, cv=TimeSeriesSplit(5)).fit(X, y).coef_ for y in Y.T[:SAMPLED]])


def self_tuned(d: int, n: int, density: float) -> list[Contender]:
    """Scores are the relative errors of the sampled series' coefficients."""
    coefs, x = simulate(d, n, density)
    X, Y = regression(x, 1)

    def error(coef: np.ndarray) -> float:
        return relative_error(coef[:SAMPLED], coefs[0, :SAMPLED])

    ours = Contender("lagspec", lambda: VAR().fit(x).coefs_[0], error, role="ours")
    return [ours, Contender("LassoCV", partial(lasso_cv, X, Y), error, share=SAMPLED / d)]
