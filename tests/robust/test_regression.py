import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec.robust import regression


@pytest.mark.parametrize("batch_size", [60, 2**19])
def test_exact_steps_solve_each_rows_weighted_ridge_regression(batch_size, rng, monkeypatch):
    monkeypatch.setattr(regression, "BATCH_SIZE", batch_size)
    predictors = rng.standard_normal((30, 5)) * np.geomspace(1e-3, 1e3, 5)
    weights = rng.random((11, 30))
    pulls = rng.standard_normal((11, 30)) @ predictors
    ridges = rng.random(5) * np.geomspace(1e-6, 1e6, 5)
    grams = np.einsum("ij,jk,jl->ikl", weights, predictors, predictors) + np.diag(ridges)
    expected = np.linalg.solve(grams, pulls[..., None])[..., 0]
    assert_allclose(regression.exact_steps(pulls, weights, predictors, ridges), expected, rtol=1e-3)
