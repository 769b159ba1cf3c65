from dataclasses import replace

import numpy as np
import pytest

from lagspec.optim.alternating import alternate
from lagspec.optim.losses import LeastSquares
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.solve import solve
from lagspec.optim.structures import GroupSparse, LowRank, Sparse

N_SERIES = 12
N_LAGS = 2


def samples(design, rng):
    n_rows = 15 if design == "few rows" else 150
    X = rng.standard_normal((n_rows, N_SERIES * N_LAGS))
    if design in ("correlated", "gaps"):
        X += 3 * rng.standard_normal((n_rows, 2)) @ rng.standard_normal((2, X.shape[1]))
    if design == "copies":
        X[:, 1] = X[:, 0]
        X[:, 2] = 0
    truth = rng.standard_normal((N_SERIES, 2)) @ rng.standard_normal((2, X.shape[1])) / 5
    truth += rng.standard_normal(truth.shape) * (rng.random(truth.shape) < 0.1)
    Y = X @ truth.T + rng.standard_normal((n_rows, N_SERIES))
    if design == "gaps":
        Y[rng.random(Y.shape) < 0.2] = np.nan
    return X, Y


def solve_by_turns(loss, structures, **settings):
    return alternate(loss, structures, group_size=N_LAGS if type(structures[0]) is GroupSparse else 1, **settings)


def objective(X, Y, structures, parts):
    loss = np.nansum(np.square(Y - X @ sum(parts).T)) / (2 * len(X))
    return loss + sum(structure.alpha * structure.norm(part) for structure, part in zip(structures, parts, strict=True))


@pytest.mark.parametrize("design", ["plain", "correlated", "few rows", "copies", "gaps"])
@pytest.mark.parametrize(
    "structures",
    [[LowRank(0.5)], [Sparse(0.1), LowRank(0.5)], [LowRank(0.05), Sparse(0.02)], [GroupSparse(0.15), LowRank(0.5)]],
)
def test_it_reaches_the_minimum_that_proximal_gradient_finds(design, structures, rng):
    X, Y = samples(design, rng)
    loss = LeastSquares.from_samples(X, Y)
    least = proximal_gradient(loss, structures, tol=1e-11, max_iter=20_000).objective
    solution = solve_by_turns(loss, structures)
    assert solution.converged
    assert objective(X, Y, structures, solution.parts) == pytest.approx(solution.objective, rel=1e-9)
    assert solution.objective == pytest.approx(least, rel=1e-6)


def test_correlated_predictors_take_far_fewer_steps_than_proximal_gradient(rng):
    loss = LeastSquares.from_samples(*samples("correlated", rng))
    structures = [LowRank(0.5)]
    assert 5 * solve_by_turns(loss, structures).n_iter < proximal_gradient(loss, structures).n_iter


def test_with_orthonormal_predictors_it_shrinks_the_singular_values_by_their_weights(rng):
    loss = LeastSquares.from_samples(*samples("plain", rng))
    loss = replace(loss, gram=np.eye(len(loss.gram)), energy=10 * loss.energy)
    weights = np.array([0.1, 0.5, 1, *[np.inf] * (N_SERIES - 3)])
    left, values, right = np.linalg.svd(loss.cross, full_matrices=False)
    expected = left * np.maximum(values - 0.4 * weights, 0) @ right
    np.testing.assert_allclose(solve_by_turns(loss, [LowRank(0.4, weights=weights)]).coef, expected, atol=1e-9)


@pytest.mark.parametrize("start_alpha", [0.01, 100])
def test_the_rank_rises_or_falls_from_any_start(start_alpha, rng):
    loss = LeastSquares.from_samples(*samples("correlated", rng))
    structures = [Sparse(0.1), LowRank(0.5)]
    start = solve_by_turns(loss, [Sparse(0.1), LowRank(start_alpha)]).parts
    assert solve_by_turns(loss, structures, start=start).objective == pytest.approx(
        solve_by_turns(loss, structures).objective, rel=1e-6
    )


@pytest.mark.parametrize(("design", "is_hard"), [("plain", False), ("correlated", True)])
def test_only_a_hard_problem_pays_for_the_gram_matrixs_eigenvectors(design, is_hard, rng):
    loss = LeastSquares.from_samples(*samples(design, rng))
    assert solve(loss, [LowRank(0.5)], tol=1e-4).converged
    assert loss.has_blocks(len(loss.gram)) == is_hard
