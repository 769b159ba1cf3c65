import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec.robust import regression
from lagspec.robust.projection import regress


@pytest.mark.parametrize("batch_size", [60, 2**19])
def test_exact_steps_solve_each_rows_weighted_ridge_regression(batch_size, rng, monkeypatch):
    monkeypatch.setattr(regression, "BATCH_SIZE", batch_size)
    predictors = rng.standard_normal((30, 5)) * np.geomspace(1e-3, 1e3, 5)
    weights = rng.random((11, 30))
    pulls = rng.standard_normal((11, 30)) @ predictors
    ridges = rng.random(5) * np.geomspace(1e-6, 1e6, 5)
    grams = np.einsum("ij,jk,jl->ikl", weights, predictors, predictors) + np.diag(ridges)
    expected = np.linalg.solve(grams, pulls[..., None])[..., 0]
    assert_allclose(regression.exact_steps(pulls.T, weights.T, predictors.T, ridges).T, expected, rtol=1e-3)


@pytest.mark.parametrize("n_predictors", [1, 6, 30])
@pytest.mark.parametrize(("errors", "missing"), [(0, 0), (0.25, 0), (0.1, 0.5)])
def test_robust_regression_finds_the_coefficients_despite_outliers(n_predictors, errors, missing, rng):
    predictors = rng.standard_normal((600, n_predictors)) * np.geomspace(1, 1e3, n_predictors)
    coefs = rng.standard_normal((80, n_predictors)) / np.geomspace(1, 1e3, n_predictors)
    targets = predictors @ coefs.T + (rng.random((600, 80)) < errors) * rng.uniform(-50, 50, (600, 80))
    targets[rng.random(targets.shape) < missing] = np.nan
    found = regress(targets, predictors, np.ones(600), np.full(80, 1e-9))
    assert_allclose(predictors @ found.T, predictors @ coefs.T, atol=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_gram_root_makes_vectors_orthonormal_and_survives_dependent_ones(dtype, rng):
    vectors = (rng.standard_normal((80, 6)) * np.geomspace(1e-6, 1e6, 6)).astype(dtype)
    root, inverse = regression.gram_root(vectors)
    assert_allclose(np.abs(root), np.abs(np.linalg.qr(vectors.astype(float)).R), rtol=1e-3)
    assert_allclose(vectors @ inverse, np.linalg.qr(vectors).Q * np.sign(np.linalg.qr(vectors).R.diagonal()), atol=1e-5)
    dependent = np.hstack([vectors, 3 * vectors, 0 * vectors])
    basis = dependent @ regression.gram_root(dependent)[1]
    assert np.isfinite(basis).all()
    assert_allclose(basis @ (basis.T @ vectors[:, 0]), vectors[:, 0], atol=1e-9)


def test_a_coefficient_that_no_weighted_entry_fixes_stays_finite(rng):
    predictors = rng.standard_normal((500, 40), np.float32)
    predictors[:, 20:] = predictors[:, :20]
    weights = rng.random((200, 500), np.float32)
    residuals = rng.standard_normal((200, 500), np.float32)
    steps = regression.exact_steps((weights * residuals @ predictors).T, weights.T, predictors.T).T
    assert (np.vecdot(weights, (residuals - steps @ predictors.T) ** 2) < np.vecdot(weights, residuals**2)).all()
