"""Constrained VARs against spgl1 and pyproximal.

A peer is told its step and the iteration at which it first gets accurate enough, for free. A helped peer also has
its problem reduced to d rows by a Cholesky factor of the Gram matrix.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.linalg import LinearOperator

from lagspec.benchmarks.speed.timing import ACCURACY, Contender
from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import generator
from lagspec.papers.var.models import orthonormal_low_rank, sample_var, sparse_and_low_rank, sparse_matrix
from lagspec.papers.var.pgd import true_balls
from lagspec.var.estimator import VAR

Problem = Callable[[], tuple[np.ndarray, np.ndarray]]  # makes the predictors and the targets
Score = Callable[[np.ndarray], float]

MOST_ITERATIONS = 3000
STALL_WINDOW = 5  # plain steps whose excess has not fallen by 1% over this many scores are given up
PROJECTION_TOLERANCE = 1e-8  # of pyproximal's bisection; far below the accuracy asked for


def given_radius(d: int, n: int, density: float = 0, rank: int = 0) -> list[Contender]:
    """Race to the least squares within the true radii.

    Parameters
    ----------
    d, n : int
        The numbers of series and rows.
    density : float
        The share of non-zeros in the sparse part, or 0 for no such part.
    rank : int
        The rank of the low-rank part, or 0 for no such part.

    Returns
    -------
    list of Contender
        Their scores are the objective's relative excess, after scaling any part outside its ball back on to it.
    """
    rng = generator("benchmark", d, n, density, rank)
    structures, truth = _design(d, density, rank, rng)
    series = sample_var(total(truth), n + 1, rng)
    balls = true_balls(structures, truth)
    ours = partial(VAR, reduce(operator.add, balls), standardize=False, fit_intercept=False)
    predictors = series[:-1]
    targets = series[1:]
    gram = predictors.T @ predictors
    cross = predictors.T @ targets

    def objective(coef: np.ndarray) -> float:
        return float(np.vdot(targets, targets) + np.vdot(coef, gram @ coef - 2 * cross))

    best = objective(ours(tol=1e-9).fit(series).coefs_[0].T)

    def excess(stacked: np.ndarray) -> float:
        parts = stacked.reshape(-1, d, d)
        unscaled = objective(parts.sum(axis=0)) / best - 1
        if unscaled > 10 * ACCURACY:  # too far off for the norms, which are costly, to matter
            return unscaled
        inside = [part / max(ball.norm(part) / (ball.radius or 0), 1) for ball, part in zip(balls, parts, strict=True)]
        return objective(total(inside)) / best - 1

    def our_excess(model: VAR) -> float:
        parts = {Sparse: model.sparse_, LowRank: model.low_rank_}
        return excess(np.array([parts[type(ball)][0].T for ball in balls]))

    def whole() -> tuple[np.ndarray, np.ndarray]:
        return predictors, targets

    def reduced() -> tuple[np.ndarray, np.ndarray]:
        factor = cholesky(predictors.T @ predictors)
        return factor, solve_triangular(factor, predictors.T @ targets, trans="T")

    contenders = [Contender("lagspec", lambda: ours().fit(series), our_excess, role="ours")]
    settings = _best_settings(reduced, balls, 1 / np.linalg.eigvalsh(gram)[-1], excess)
    for role, problem in {"peer": whole, "helped": reduced}.items():
        contenders.append(Contender("pyproximal", partial(_pyproximal, problem, balls, **settings), excess, role=role))
        if not rank:
            fit = partial(_spgl1, problem, balls[0])
            iterations = next(count for count in range(2, MOST_ITERATIONS) if excess(fit(count)) <= ACCURACY)
            contenders.append(Contender("spgl1", partial(fit, iterations), excess, role=role))
    return contenders


def _design(
    n_series: int, density: float, rank: int, rng: np.random.Generator
) -> tuple[list[Structure], list[np.ndarray]]:
    if density and rank:
        return [Sparse(), LowRank()], sparse_and_low_rank(n_series, density, rank, rng)
    if density:
        return [Sparse()], [sparse_matrix(n_series, density, rng)]
    return [LowRank()], [orthonormal_low_rank(n_series, rank, 0.8, rng)]


def _spgl1(problem: Problem, ball: Structure, iterations: int) -> np.ndarray:
    import spgl1

    predictors, targets = problem()
    product = _operator(predictors, 1)
    return spgl1.spgl1(product, targets.ravel(), tau=ball.radius, iter_lim=iterations, opt_tol=1e-14)[0]


def _pyproximal(problem: Problem, balls: list[Structure], **settings: Any) -> np.ndarray:
    import pylops
    import pyproximal
    from pyproximal.optimization.primal import ProximalGradient

    predictors, targets = problem()
    n_series = predictors.shape[1]
    sets = []
    for ball in balls:
        if isinstance(ball, LowRank):
            sets.append(pyproximal.NuclearBall((n_series, n_series), ball.radius, xtol=PROJECTION_TOLERANCE))
        else:
            sets.append(pyproximal.L1Ball(n_series**2, ball.radius, xtol=PROJECTION_TOLERANCE))
    constraint = sets[0]
    if len(sets) > 1:
        constraint = pyproximal.VStack(sets, nn=[n_series**2] * len(sets))
    loss = pyproximal.L2(Op=pylops.aslinearoperator(_operator(predictors, len(balls))), b=targets.ravel())
    return ProximalGradient(loss, constraint, np.zeros(len(balls) * n_series**2), **settings)


def _best_settings(problem: Problem, balls: list[Structure], step: float, excess: Score) -> dict[str, Any]:
    """Of plain steps, long or usual, and FISTA's, the ones that need the fewest iterations."""
    best: dict[str, Any] = {"niter": MOST_ITERATIONS}
    for acceleration, tau in ((None, 1.5 * step), ("fista", step / len(balls)), (None, step)):
        scores = _trace(problem, balls, excess, tau=tau, acceleration=acceleration, niter=best["niter"])
        if scores[-1] <= ACCURACY:
            best = {"tau": tau, "acceleration": acceleration, "niter": len(scores)}
    return best


def _trace(problem: Problem, balls: list[Structure], excess: Score, **settings: Any) -> list[float]:
    """pyproximal's excess at each iteration, until it is accurate enough or plain steps stall."""
    scores: list[float] = []

    def watch(stacked: np.ndarray) -> None:
        scores.append(excess(stacked))
        has_stalled = len(scores) > STALL_WINDOW and scores[-1] > 0.99 * scores[-STALL_WINDOW]
        if scores[-1] <= ACCURACY or (has_stalled and settings["acceleration"] is None):
            raise StopIteration

    with suppress(StopIteration):
        _pyproximal(problem, balls, callback=watch, **settings)
    return scores


def _operator(predictors: np.ndarray, n_parts: int) -> LinearOperator:
    """The map from the parts, stacked in one vector, to the predictors times their sum, flattened."""
    n_times, n_series = predictors.shape

    def forward(stacked: np.ndarray) -> np.ndarray:
        return (predictors @ total(list(stacked.reshape(n_parts, n_series, n_series)))).ravel()

    def backward(residuals: np.ndarray) -> np.ndarray:
        return np.tile((predictors.T @ residuals.reshape(n_times, n_series)).ravel(), n_parts)

    return LinearOperator((n_times * n_series, n_parts * n_series**2), matvec=forward, rmatvec=backward, dtype=float)
