"""RobustPCA, which is not told the rank, against methods that are.

Those peers work in single precision, and get their thresholds and their number of iterations for free, from a search
that knows the truth. RobustPCA is timed with its defaults, and also as they are: in single precision, at the loosest
tolerance that recovers the matrix.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np

from lagspec.benchmarks.speed.robust_peers import Factors, acc_alt_proj, ircur
from lagspec.benchmarks.speed.timing import Contender
from lagspec.papers.trials import generator
from lagspec.papers.var.models import relative_error
from lagspec.robust.estimator import RobustPCA

Method = Callable[[np.ndarray], Iterator[Factors]]

RECOVERED = 1e-5  # the relative error that counts as exact recovery
LARGEST_FOR_PYRPCA = 1000  # it takes a full SVD in each iteration, and would need minutes on a larger matrix

# The settings that are searched.
OUR_TOLERANCES = (1e-5, 3e-6, 1e-6)
FIRST_THRESHOLDS = (0.125, 0.25, 0.5, 1.0)  # as shares of the truth's largest entry
DECAYS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8)
SAMPLINGS = (1, 2, 4)  # IRCUR takes the least that recovers the matrix
MOST_ITERATIONS = 80  # the slowest decay has then passed the rounding errors of single precision


def recovery(size: int, rank: int) -> list[Contender]:
    """Race to the low-rank part of a square matrix, in which a tenth of the entries have errors of up to ±50.

    Parameters
    ----------
    size, rank : int
        The matrix's side, and its low-rank part's rank.

    Returns
    -------
    list of Contender
        Their scores are that part's relative errors. IRCUR reads only a sample of the matrix, so it is no like rival.
    """
    rng = generator("benchmark", size, rank)
    factors = (rng.standard_normal((size, rank)), rng.standard_normal((rank, size)))
    truth = factors[0] @ factors[1]
    matrix = truth + (rng.random(truth.shape) < 0.1) * rng.uniform(-50, 50, truth.shape)
    error = partial(relative_error, truth=truth)
    largest = float(np.abs(truth).max())
    grid: list[dict[str, Any]] = [
        {"rank": rank, "threshold": share * largest, "decay": decay}
        for decay, share in product(DECAYS, FIRST_THRESHOLDS)
    ]

    contenders = [Contender("lagspec, defaults", lambda: RobustPCA().fit(matrix).low_rank_, error, role="ours")]
    for tol in OUR_TOLERANCES:
        if error(_ours_in_single_precision(matrix, tol)) <= RECOVERED:
            contenders.append(Contender("lagspec", partial(_ours_in_single_precision, matrix, tol), error, role="ours"))
            break
    fit = _fewest_iterations([partial(acc_alt_proj, **settings) for settings in grid], matrix, factors)
    if fit is None:
        raise ValueError(f"AccAltProj does not recover a matrix of side {size} and rank {rank}, so it cannot be timed.")
    contenders.append(Contender("AccAltProj", fit, error))
    for sampling in SAMPLINGS:
        fit = _fewest_iterations([partial(ircur, sampling=sampling, **settings) for settings in grid], matrix, factors)
        if fit is not None:
            contenders.append(Contender("IRCUR", fit, error, role="unlike"))
            break
    if size <= LARGEST_FOR_PYRPCA:
        contenders.append(Contender("pyrpca", partial(_pyrpca, matrix), error))
    return contenders


def _ours_in_single_precision(matrix: np.ndarray, tol: float) -> np.ndarray:
    return RobustPCA(tol=tol).fit(matrix.astype(np.float32)).low_rank_


def _fewest_iterations(methods: list[Method], matrix: np.ndarray, truth: Factors) -> Callable[[], np.ndarray] | None:
    """A call of the method that recovers the truth soonest, or None if none does."""
    single = matrix.astype(np.float32)
    best = None
    most = MOST_ITERATIONS
    for method in methods:
        last_error = np.inf
        for n_iter, estimate in enumerate(islice(method(single), most), 1):
            error = _factored_error(estimate, truth)
            if error <= RECOVERED:
                best = partial(_run, method, matrix, n_iter)
                most = n_iter - 1
            # A threshold that has fallen below the residuals leaves the estimate where it is.
            if error <= RECOVERED or np.isclose(error, last_error, rtol=0.01, atol=0):
                break
            last_error = error
    return best


def _run(method: Method, matrix: np.ndarray, n_iter: int) -> np.ndarray:
    left, right = next(islice(method(matrix.astype(np.float32)), n_iter - 1, None))
    return left @ right


def _factored_error(estimate: Factors, truth: Factors) -> float:
    """The relative error, without forming either matrix."""
    difference = (np.hstack([estimate[0], -truth[0]]), np.vstack([estimate[1], truth[1]]))
    squares = [np.vdot(left.T @ left, right @ right.T) for left, right in (difference, truth)]
    return float(abs(squares[0] / squares[1]) ** 0.5)


def _pyrpca(matrix: np.ndarray) -> np.ndarray:
    from pyrpca import rpca_pcp_ialm

    return rpca_pcp_ialm(matrix, len(matrix) ** -0.5, tol=RECOVERED, verbose=False)[0]
