"""Constrained VARs against spgl1 and pyproximal.

A peer is told its step and the iteration at which it first gets accurate enough, for free. A helped peer also has
its problem reduced to d rows by a Cholesky factor of the Gram matrix.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.linalg import LinearOperator

from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import generator
from lagspec.papers.var.models import orthonormal_low_rank, sample_var, sparse_and_low_rank, sparse_matrix
from lagspec.studies.benchmark.lasso import ACCURACY
from lagspec.studies.benchmark.timing import Contender
from lagspec.var.estimator import VAR

Problem = Callable[[], tuple[np.ndarray, np.ndarray]]
Score = Callable[[np.ndarray], float]


def given_radius(d: int, n: int, density: float = 0, rank: int = 0) -> list[Contender]:
    """Scores are the objective's relative excess, after scaling a block that is outside its ball back on to it."""
    rng, structures = generator("benchmark", d, n, density, rank), [Sparse()] * bool(density) + [LowRank()] * bool(rank)
    if density and rank:
        truth = sparse_and_low_rank(d, density, rank, rng)
    else:
        truth = [sparse_matrix(d, density, rng) if density else orthonormal_low_rank(d, rank, 0.8, rng)]
    x = sample_var(total(truth), n + 1, rng)
    balls = [structure.replace(radius=structure.norm(part)) for structure, part in zip(structures, truth, strict=True)]
    ours, gram, cross = (
        partial(VAR, sum(balls[1:], balls[0]), standardize=False, fit_intercept=False),
        x[:-1].T @ x[:-1],
        x[:-1].T @ x[1:],
    )

    def objective(transition: np.ndarray) -> float:
        return float(np.vdot(x[1:], x[1:]) + np.vdot(transition, gram @ transition - 2 * cross))

    best = objective(ours(tol=1e-9).fit(x).coefs_[0].T)

    def excess(stacked: np.ndarray) -> float:
        parts = zip(balls, stacked.reshape(-1, d, d), strict=True)
        if (rough := objective(stacked.reshape(-1, d, d).sum(axis=0)) / best - 1) > 10 * ACCURACY:
            return rough
        return (
            objective(total([part / max(ball.norm(part) / (ball.radius or 0), 1) for ball, part in parts])) / best - 1
        )

    def reduced() -> tuple[np.ndarray, np.ndarray]:
        factor = cholesky(x[:-1].T @ x[:-1])
        return factor, solve_triangular(factor, x[:-1].T @ x[1:], trans="T")

    def our_excess(model: VAR) -> float:
        return excess(
            np.array([(model.low_rank_ if isinstance(ball, LowRank) else model.sparse_)[0].T for ball in balls])
        )

    rows, step = (
        [Contender("lagspec", lambda: ours().fit(x), our_excess, role="ours")],
        1 / np.linalg.eigvalsh(gram)[-1],
    )
    settings = _best_settings(reduced, balls, step, excess)
    for role, problem in {"peer": lambda: (x[:-1], x[1:]), "helped": reduced}.items():
        rows.append(Contender("pyproximal", partial(_pyproximal, problem, balls, **settings), excess, role=role))
        if not rank:
            fit = partial(_spgl1, problem, balls[0])
            rows.append(
                Contender(
                    "spgl1",
                    partial(fit, next(k for k in range(2, 500) if excess(fit(k)) <= ACCURACY)),
                    excess,
                    role=role,
                )
            )
    return rows


def _spgl1(problem: Problem, ball: Structure, iterations: int) -> np.ndarray:
    import spgl1

    X, Y = problem()
    return spgl1.spgl1(_operator(X, 1), Y.ravel(), tau=ball.radius, iter_lim=iterations, opt_tol=1e-14)[0]


def _pyproximal(problem: Problem, balls: list[Structure], **settings: Any) -> np.ndarray:
    import pylops
    import pyproximal
    from pyproximal.optimization.primal import ProximalGradient

    X, Y = problem()
    d = X.shape[1]
    sets = [
        pyproximal.NuclearBall((d, d), b.radius, xtol=1e-8)
        if isinstance(b, LowRank)
        else pyproximal.L1Ball(d * d, b.radius, xtol=1e-8)
        for b in balls
    ]
    constraint = sets[0] if len(sets) == 1 else pyproximal.VStack(sets, nn=[d * d] * len(sets))
    loss = pyproximal.L2(Op=pylops.aslinearoperator(_operator(X, len(balls))), b=Y.ravel())
    return ProximalGradient(loss, constraint, np.zeros(len(balls) * d * d), **settings)


def _best_settings(problem: Problem, balls: list[Structure], step: float, excess: Score) -> dict[str, Any]:
    """Of plain steps, long or usual, and FISTA's, the ones that need the fewest iterations."""
    best: dict[str, Any] = {"niter": 3000}
    for acceleration, tau in ((None, 1.5 * step), ("fista", step / len(balls)), (None, step)):
        scores: list[float] = []

        def watch(stacked: np.ndarray, scores: list[float] = scores) -> None:
            scores.append(excess(stacked))
            if scores[-1] <= ACCURACY or (len(scores) > 5 and scores[-1] > 0.99 * scores[-5] and acceleration is None):  # noqa: B023
                raise StopIteration

        with suppress(StopIteration):
            _pyproximal(problem, balls, tau=tau, acceleration=acceleration, niter=best["niter"], callback=watch)
        if scores[-1] <= ACCURACY:
            best = {"tau": tau, "acceleration": acceleration, "niter": len(scores)}
    return best


def _operator(X: np.ndarray, n_blocks: int) -> LinearOperator:
    """Stacked blocks → X·(their sum), flattened."""
    n, d = X.shape
    return LinearOperator(
        (n * d, n_blocks * d * d),
        matvec=lambda v: (X @ total(list(v.reshape(n_blocks, d, d)))).ravel(),
        rmatvec=lambda v: np.tile((X.T @ v.reshape(n, d)).ravel(), n_blocks),
        dtype=float,
    )
