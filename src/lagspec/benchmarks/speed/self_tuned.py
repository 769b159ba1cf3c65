"""Self-tuned sparse VARs against the same tuning on scikit-learn's and adelie's solvers.

A peer is told where to put its paths, and the loosest tolerance that costs it no accuracy, for free.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lagspec.benchmarks.speed import gram_solvers
from lagspec.benchmarks.speed.gram_solvers import PathSolver
from lagspec.benchmarks.speed.lasso import simulate
from lagspec.benchmarks.speed.timing import Contender
from lagspec.benchmarks.speed.tuned_peer import TunedPeer
from lagspec.papers.trials import generator
from lagspec.papers.var.models import relative_error, sample_var, sparse_matrix
from lagspec.var.estimator import VAR

# The tolerances offered to each peer, from the loosest down.
SCIKIT_LEARN_TOLERANCES = (1e-1, 3e-2, 1e-2, 1e-3)
ADELIE_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5)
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
    error = partial(relative_error, truth=coefs)
    contenders = [Contender("lagspec", lambda: VAR("sparse", lags).fit(series).coefs_, error, role="ours")]
    for name, (screening, threaded) in gram_solvers.SCIKIT_LEARN_VARIANTS.items():
        prepare = partial(gram_solvers.scikit_learn, screening=screening)
        fit = _fastest_fit(prepare, SCIKIT_LEARN_TOLERANCES, series, error, lags, group_size=1, threaded=threaded)
        contenders.append(Contender(name, fit, error))
    return contenders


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
    for name, threaded in (("adelie", False), ("adelie, threaded", True)):
        fit = _fastest_fit(prepare, ADELIE_TOLERANCES, series, error, lags, group_size=lags, threaded=threaded)
        contenders.append(Contender(name, fit, error))
    return contenders


def _fastest_fit(
    prepare: Callable[..., PathSolver],
    tolerances: tuple[float, ...],
    series: np.ndarray,
    error: Callable[[np.ndarray], float],
    lags: int,
    group_size: int,
    threaded: bool,
) -> Callable[[], np.ndarray]:
    peers = [TunedPeer(partial(prepare, tol=tol), lags, group_size, threaded) for tol in tolerances]
    grids = peers[-1].grids(series)
    fits = [partial(peer.fit, series, grids) for peer in peers]
    least_error = error(fits[-1]())
    return next(fit for fit in fits if error(fit()) <= ALLOWED_EXCESS * least_error)
