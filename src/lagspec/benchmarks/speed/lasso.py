"""Sparse VARs against lasso packages, with alpha given."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from lagspec.benchmarks.speed.gram_solvers import SCIKIT_LEARN_VARIANTS, for_each_series, scikit_learn
from lagspec.benchmarks.speed.inputs import frame_of
from lagspec.benchmarks.speed.timing import ACCURACY, Contender
from lagspec.optim.structures import Sparse
from lagspec.papers.trials import generator
from lagspec.papers.var.models import sample_var, sparse_matrix
from lagspec.var.estimator import VAR

TOLERANCES = 10 ** -np.arange(0.5, 9, 0.25)  # those offered to a peer, from the loosest down
N_SAMPLED = 10  # celer and skglm share no work between series, so they are timed on this many and scaled up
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
    """`race` on a sample from `simulate`, whose arguments these are."""
    return race(simulate(d, n, density, lags)[1], density, lags)


def given_alpha_on_panel(panel: str, cache: str, density: float, lags: int) -> list[Contender]:
    """`race` on the standardised series of a real panel, in the folder `cache`."""
    series = frame_of(panel, cache).to_numpy()
    return race((series - series.mean(axis=0)) / series.std(axis=0), density, lags)


def race(series: np.ndarray, density: float, lags: int) -> list[Contender]:
    """Race to the lasso's solution. Each peer gets the loosest tolerance that is accurate enough.

    scikit-learn works on one Gram matrix in single precision, as lagspec does.

    Parameters
    ----------
    series : ndarray, shape (n_times, n_series)
    density : float
        The penalty lets about this share of pure noise through.
    lags : int

    Returns
    -------
    list of Contender
        Their scores are the objective's relative excess over its least value.
    """
    import celer
    import skglm

    predictors, targets = regression(series, lags)
    n, d = targets.shape
    alpha = float(ndtri(1 - density / 2)) / n**0.5
    ours = partial(VAR, Sparse(alpha), lags, standardize=False, fit_intercept=False)
    best = np.hstack(list(ours(tol=1e-9).fit(series).coefs_))

    def objective(coef: np.ndarray) -> float:
        residuals = targets[:, : len(coef)] - predictors @ coef.T
        return np.square(residuals).sum() / (2 * n) + alpha * np.abs(coef).sum()

    def excess(coef: np.ndarray) -> float:
        return objective(coef) / objective(best[: len(coef)]) - 1

    def our_excess(model: VAR) -> float:
        return excess(np.hstack(list(model.coefs_)))

    def together(screening: bool, threaded: bool, tol: float, n_targets: int = d) -> np.ndarray:
        predictors, targets = regression(series.astype(np.float32), lags)
        targets = targets[:, :n_targets]
        solver = scikit_learn(predictors.T @ predictors / n, tol, screening)
        cross = targets.T @ predictors / n
        energy = np.einsum("ti,ti->i", targets, targets) / n
        coef = np.empty_like(cross)

        def fit_one(target: int) -> None:
            coef[target] = solver(cross[target], energy[target], np.array([alpha]), None)[:, 0]

        for_each_series(fit_one, len(coef), threaded)
        return coef

    def singly(estimator: Any, tol: float) -> np.ndarray:
        fits = [estimator(alpha, fit_intercept=False, tol=tol).fit(predictors, y) for y in targets.T[:N_SAMPLED]]
        return np.array([fit.coef_ for fit in fits])

    def loosest(fit: Callable[[float], np.ndarray], most: float = 1) -> float:
        for tol in TOLERANCES[most >= TOLERANCES]:
            if excess(fit(tol)) <= ACCURACY:
                return float(tol)
        raise ValueError(f"A peer does not come within {ACCURACY} of the least objective, so it cannot be timed.")

    contenders = [Contender("lagspec", lambda: ours().fit(series), our_excess, role="ours")]
    # The variants take the same steps towards the same gap, so one tolerance serves them all.
    searched = partial(together, True, True)
    tolerance = loosest(searched, loosest(partial(searched, n_targets=N_PILOT_SERIES)))
    for name, (screening, threaded) in SCIKIT_LEARN_VARIANTS.items():
        contenders.append(Contender(name, partial(together, screening, threaded, tolerance), excess))
    for name, estimator in (("celer", celer.Lasso), ("skglm", skglm.Lasso)):
        sampled_fit = partial(singly, estimator)
        contenders.append(
            Contender(name, partial(sampled_fit, loosest(sampled_fit)), excess, share=min(N_SAMPLED / d, 1))
        )
    return contenders
