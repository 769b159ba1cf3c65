"""Self-tuned sparse VARs against the same tuning on scikit-learn's and adelie's solvers.

A peer is told where to put its paths, and the loosest tolerance that costs it no accuracy, for free.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lagspec.benchmarks.speed import gram_solvers
from lagspec.benchmarks.speed.gram_solvers import PathSolver
from lagspec.benchmarks.speed.inputs import frame_of
from lagspec.benchmarks.speed.lasso import regression, simulate
from lagspec.benchmarks.speed.timing import Contender
from lagspec.benchmarks.speed.tuned_peer import Grids, TunedPeer
from lagspec.papers.trials import generator
from lagspec.papers.var.models import relative_error, sample_var, sparse_matrix
from lagspec.var.estimator import VAR

# The tolerances offered to each peer, from the loosest down.
SCIKIT_LEARN_TOLERANCES = (1e-1, 3e-2, 1e-2, 1e-3)
ADELIE_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5)
FITTED_SHARE = 0.8  # of a real panel's rows
ALLOWED_EXCESS = 1.01  # a loose fit's error over that at the tightest tolerance


def lasso(d: int, n: int, density: float, lags: int = 1) -> list[Contender]:
    """Race `VAR("sparse")` against `lasso_path`, run in each of its ways.

    Parameters
    ----------
    d, n, density, lags
        The arguments of `lagspec.benchmarks.speed.lasso.simulate`.

    Returns
    -------
    list of Contender
        Their scores are the coefficients' relative errors.
    """
    coefs, series = simulate(d, n, density, lags)
    return _lasso_race(series, lags, partial(relative_error, truth=coefs))


def lasso_on_panel(panel: str, cache: str, lags: int) -> list[Contender]:
    """The same on a real panel in the folder `cache`, less its last fifth.

    The scores are the geometric means over the series of the squared one-step error in that fifth, over the variance.
    """
    series = frame_of(panel, cache).to_numpy()
    n_fitted = round(FITTED_SHARE * len(series))
    series = (series - series[:n_fitted].mean(axis=0)) / series[:n_fitted].std(axis=0)
    predictors, targets = regression(series[n_fitted - lags :], lags)

    def error(coefs: np.ndarray) -> float:
        errors = targets - predictors @ np.hstack(list(coefs)).T
        return float(np.exp(np.log(np.square(errors).mean(axis=0) / targets.var(axis=0)).mean()))

    return _lasso_race(series[:n_fitted], lags, error)


def default(**data: Any) -> list[Contender]:
    """Race `VAR()` against `VAR("sparse")`, one of its candidates. The `data` are the arguments of `frame_of`.

    The scores are the numbers of coefficients that are not zero.
    """
    frame = frame_of(**data)
    return [
        Contender("lagspec", lambda: VAR().fit(frame).coefs_, _n_nonzero, role="ours"),
        Contender("lagspec, sparse", lambda: VAR("sparse").fit(frame).coefs_, _n_nonzero),
    ]


def group_lasso(d: int, n: int, density: float, lags: int) -> list[Contender]:
    """Race `VAR("group-sparse")` against adelie, where a share `density` of the pairs of series act at every lag.

    The parameters and the result are those of `lasso`.
    """
    rng = generator("benchmark", "groups", d, n, density, lags)
    signs = rng.choice([-1, 1], (lags, d, d))
    coefs = sparse_matrix(d, density, rng) * signs / lags**0.5
    series = sample_var(coefs, n + lags, rng)
    error = partial(relative_error, truth=coefs)
    prepare = partial(gram_solvers.adelie, group_size=lags)
    contenders = [Contender("lagspec", lambda: VAR("group-sparse", lags).fit(series).coefs_, error, role="ours")]
    peer, grids = _loosest_peer(prepare, ADELIE_TOLERANCES, series, error, lags, group_size=lags)
    for name, threaded in (("adelie", False), ("adelie, threaded", True)):
        contenders.append(Contender(name, partial(replace(peer, threaded=threaded).fit, series, grids), error))
    return contenders


def _lasso_race(series: np.ndarray, lags: int, error: Callable[[np.ndarray], float]) -> list[Contender]:
    contenders = [Contender("lagspec", lambda: VAR("sparse", lags).fit(series).coefs_, error, role="ours")]
    peers = {}
    for name, (screening, threaded) in gram_solvers.SCIKIT_LEARN_VARIANTS.items():
        if screening not in peers:
            prepare = partial(gram_solvers.scikit_learn, screening=screening)
            peers[screening] = _loosest_peer(prepare, SCIKIT_LEARN_TOLERANCES, series, error, lags, group_size=1)
        peer, grids = peers[screening]
        contenders.append(Contender(name, partial(replace(peer, threaded=threaded).fit, series, grids), error))
    return contenders


def _loosest_peer(
    prepare: Callable[..., PathSolver],
    tolerances: tuple[float, ...],
    series: np.ndarray,
    error: Callable[[np.ndarray], float],
    lags: int,
    group_size: int,
) -> tuple[TunedPeer, Grids]:
    peers = [TunedPeer(partial(prepare, tol=tol), lags, group_size, threaded=False) for tol in tolerances]
    grids = peers[-1].grids(series)
    least_error = error(peers[-1].fit(series, grids))
    return next(peer for peer in peers if error(peer.fit(series, grids)) <= ALLOWED_EXCESS * least_error), grids


def _n_nonzero(coefs: np.ndarray) -> float:
    return float(np.count_nonzero(coefs))
