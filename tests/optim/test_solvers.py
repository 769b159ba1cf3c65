import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso
from threadpoolctl import threadpool_limits

from lagspec import GroupSparse, LowRank, Sparse
from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.solve import solve
from lagspec.optim.stopping import duality_gap
from lagspec.papers.var.fnsl import fnsl


def samples(rng, n, n_features, n_targets, correlation=0.0):
    X = (1 - correlation) ** 0.5 * rng.standard_normal((n, n_features)) + correlation**0.5 * rng.standard_normal((n, 1))
    coef = rng.standard_normal((n_targets, n_features)) * (rng.random((n_targets, n_features)) < 0.3)
    return X, X @ coef.T + rng.standard_normal((n, n_targets))


def squares(X, Y, coef):
    return np.nansum((Y - X @ coef.T) ** 2) / (2 * len(X))


LASSO_SOLVERS = {
    "coordinates": lambda loss, alpha: coordinate_descent(loss, alpha),
    "proximal": lambda loss, alpha: proximal_gradient(loss, [Sparse(alpha)]),
    "fnsl": lambda loss, alpha: fnsl(loss, [Sparse(alpha)], max_iter=50_000),
}


@pytest.mark.parametrize("solver", LASSO_SOLVERS)
@pytest.mark.parametrize(("n", "correlation", "alpha"), [(200, 0, 0.1), (25, 0, 0.05), (100, 0.9, 0.02)])
def test_default_tolerance_is_within_a_millionth_of_scikit_learn(solver, n, correlation, alpha, rng):
    X, Y = samples(rng, n, 40, 5, correlation)
    best = Lasso(alpha, fit_intercept=False, tol=1e-13, max_iter=10**6).fit(X, Y).coef_
    solution = LASSO_SOLVERS[solver](LeastSquares.from_samples(X, Y), alpha)
    found, least = (squares(X, Y, coef) + alpha * np.abs(coef).sum() for coef in (solution.coef, best))
    assert solution.converged
    assert found <= least * (1 + 1e-6)
    assert solution.objective == pytest.approx(found, rel=1e-9)


@pytest.mark.parametrize(("n", "correlation"), [(60, 0), (6, 0), (60, 0.95)])
@pytest.mark.parametrize(
    "structures",
    [
        [Sparse(radius=5)],
        [LowRank(radius=2)],
        [GroupSparse(alpha=0.3)],
        [Sparse(radius=4), LowRank(radius=1)],
        [Sparse(alpha=0.1), LowRank(alpha=0.3)],
    ],
    ids=str,
)
def test_structured_problems_match_cvxpy(structures, n, correlation, rng):
    X, Y = samples(rng, n, 10, 5, correlation)
    norms = {
        Sparse: lambda z: cp.sum(cp.abs(z)),
        LowRank: cp.normNuc,
        GroupSparse: lambda z: cp.sum(cp.norm(cp.vstack([z[:, :5].flatten("C"), z[:, 5:].flatten("C")]), axis=0)),
    }
    parts = [(structure, cp.Variable((5, 10))) for structure in structures]
    cost = cp.sum_squares(Y - X @ sum(z for _, z in parts).T) / (2 * n)
    cost += sum(structure.alpha * norms[type(structure)](z) for structure, z in parts if structure.alpha)
    least = cp.Problem(cp.Minimize(cost), [norms[type(b)](z) <= b.radius for b, z in parts if b.radius]).solve(
        cp.CLARABEL
    )
    solution = solve(LeastSquares.from_samples(X, Y), structures)
    fits = list(zip(structures, solution.parts, strict=True))
    assert squares(X, Y, solution.coef) + sum((b.alpha or 0) * b.norm(x) for b, x in fits) == pytest.approx(
        least, rel=1e-6
    )
    assert all(structure.norm(x) <= structure.radius * (1 + 1e-9) for structure, x in fits if structure.radius)


def test_plain_steps_are_algorithm_2(rng):
    X, Y = samples(rng, 50, 6, 6)
    sparse = low_rank = np.zeros((6, 6))
    for _ in range(7):
        gradient = (X @ (sparse + low_rank).T - Y).T @ X / 50
        sparse, low_rank = Sparse().project(sparse - 0.2 * gradient, 3), LowRank().project(low_rank - 0.2 * gradient, 1)
    structures = [Sparse(radius=3), LowRank(radius=1)]
    found = proximal_gradient(
        LeastSquares.from_samples(X, Y), structures, step=0.2, accelerate=False, tol=0, max_iter=7
    )
    assert_allclose(found.parts, [sparse, low_rank], atol=1e-12)
    assert (found.n_iter, found.converged) == (7, False)


@pytest.mark.parametrize("solver", ["coordinates", "proximal"])
def test_an_unobserved_target_leaves_its_row_out(solver, rng):
    X, Y = samples(rng, 80, 12, 3)
    Y[rng.random(Y.shape) < 0.3] = np.nan
    found = LASSO_SOLVERS[solver](LeastSquares.from_samples(X, Y), 0.1).coef
    for coef, y in zip(found, Y.T, strict=True):
        seen = ~np.isnan(y)
        assert_allclose(
            coef, Lasso(0.1 / seen.mean(), fit_intercept=False, tol=1e-12).fit(X[seen], y[seen]).coef_, atol=2e-3
        )


@pytest.mark.parametrize("alpha", [0.02, 1.0])
def test_large_weighted_lasso_meets_its_optimality_conditions_on_any_threads(alpha, rng):
    X, Y = samples(rng, 600, 260, 1200)
    loss, weights = (
        LeastSquares.from_samples(X, Y),
        rng.choice([0, 1, 2, np.inf], (1200, 260), p=[0.01, 0.5, 0.4, 0.09]),
    )
    fits = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.append(solve(loss, [Sparse(alpha, weights=weights)], tol=1e-11).coef)
    slope, used = loss.cross - fits[0] @ loss.gram, fits[0] != 0
    assert_allclose(slope[used], alpha * weights[used] * np.sign(fits[0][used]), atol=2e-4)
    assert (np.abs(slope[~used]) <= alpha * weights[~used] + 2e-4).all()
    assert_allclose(*fits, atol=1e-9)


def hard_design(rng, kind, n_series, lags):
    """Lagged series whose Gram matrix hides flat valleys, in several ways."""
    n_times = 50 if kind == "few rows" else 400
    x = rng.standard_normal((n_times, n_series))
    x[1:] += 0.5 * np.roll(x[:-1], 1, axis=1)
    if kind == "twins":
        x[:, :10] = x[:, 10:20] + 0.01 * x[:, :10]
    if kind == "total":
        x[:, 0] = x[:, 1:20].sum(axis=1)
    if kind == "factor":
        x += 3 * rng.standard_normal((n_times, 1))
    if kind == "walks":
        x = x.cumsum(axis=0)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    return np.hstack([x[lags - lag : -lag] for lag in range(1, lags + 1)]), x[lags:]


def least_bound(X, Y, coef, alpha, size):
    """The dual objective at the scaled residuals, which no fit can beat."""
    residuals = np.nan_to_num(Y - X @ coef.T)
    pulls = np.linalg.norm((residuals.T @ X / len(X)).reshape(len(coef), size, -1), axis=1).max(axis=1)
    dual = residuals * np.minimum(alpha / pulls, 1)
    return np.sum(dual * (2 * np.nan_to_num(Y) - dual)) / (2 * len(X))


@pytest.mark.parametrize("kind", ["plain", "twins", "total", "factor", "walks", "few rows", "gaps"])
@pytest.mark.parametrize(("structure", "size"), [(Sparse, 1), (GroupSparse, 2)])
def test_a_large_problem_ends_within_its_tolerance_whatever_its_design(structure, size, kind, rng):
    X, Y = hard_design(rng, kind, 60, 2)
    if kind == "gaps":
        Y = np.where(rng.random(Y.shape) < np.linspace(0, 0.8, 60), np.nan, Y)
    loss = LeastSquares.from_samples(X, Y)
    alpha = (0.3 if kind == "walks" else 1) / len(X) ** 0.5
    solution = solve(loss, [structure(alpha)])
    found = squares(X, Y, solution.coef) + alpha * structure().norm(solution.coef)
    best = coordinate_descent(loss, alpha, group_size=size, start=solution.coef, tol=1e-15, max_iter=10**5).coef
    assert solution.converged
    assert solution.objective == pytest.approx(found, rel=1e-9)
    assert found <= least_bound(X, Y, best, alpha, size) * (1 + 1e-6)


def test_weighted_groups_match_proximal_gradient(rng):
    loss = LeastSquares.from_samples(*hard_design(rng, "plain", 12, 3))
    structure = GroupSparse(0.1, weights=rng.choice([0, 1, 2, np.inf], (12, 12)))
    start = [rng.standard_normal(loss.cross.shape)]
    expected = proximal_gradient(loss, [structure], tol=1e-14).coef
    assert_allclose(solve(loss, [structure], start=start, tol=1e-12).coef, expected, atol=1e-5)


def test_sparse_product_equals_the_dense_one(rng):
    coef, matrix = rng.integers(-3, 3, (300, 400)) * (rng.random((300, 400)) < 0.01), rng.integers(-3, 3, (400, 260))
    assert_array_equal(sparse_product(coef.astype(float), matrix.astype(float)), coef @ matrix)


@pytest.mark.parametrize("setting", ["alpha", "radius"])
def test_the_duality_gap_bounds_the_excess_and_vanishes_at_the_optimum(setting, rng):
    loss = LeastSquares.from_samples(*samples(rng, 40, 12, 6))
    best = solve(loss, [Sparse(0.1)], tol=1e-13).coef
    structure = Sparse(0.1) if setting == "alpha" else Sparse(radius=np.abs(best).sum())

    def objective_and_gap(coef):
        gradient, penalty = loss.hessian(coef) - loss.cross, (structure.alpha or 0) * np.abs(coef).sum()
        value = loss.at_zero + np.vdot(coef, gradient - loss.cross) / 2
        return value + penalty, duality_gap([structure], coef, gradient, value, penalty)

    least, gap = objective_and_gap(best)
    assert gap < 1e-9
    for size in np.logspace(-5, 0, 30):
        near = Sparse().project(best + size * rng.standard_normal(best.shape), np.abs(best).sum())
        objective, gap = objective_and_gap(near)
        assert 0 < objective - least <= gap


@pytest.mark.parametrize("seed", [24, 26, 248])  # designs on which the usual stopping rule ends early
def test_an_l1_ball_meets_the_tolerance_on_nearly_collinear_series(seed):
    rng = np.random.default_rng(seed)
    n_times, n_series = rng.choice([15, 60, 300]), rng.choice([5, 12, 30])
    shared, n_factors = rng.choice([0.9, 0.99, 0.999, 0.9999]), rng.choice([1, 3])
    x = rng.standard_normal((n_times + 1, n_factors)) @ rng.standard_normal((n_factors, n_series))
    x = shared**0.5 * x / x.std(axis=0) + (1 - shared) ** 0.5 * rng.standard_normal(x.shape)
    x -= x.mean(axis=0)
    loss = LeastSquares.from_samples(x[:-1], x[1:])
    best = coordinate_descent(loss, np.abs(loss.cross).max() * 10 ** rng.uniform(-3, -0.3), tol=1e-12).coef
    found = solve(loss, [Sparse(radius=np.abs(best).sum())])
    assert found.converged
    assert squares(x[:-1], x[1:], found.coef) <= squares(x[:-1], x[1:], best) * (1 + 1e-6)
