import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from lagspec import LowRank, RobustPCA, Sparse
from lagspec.papers.var.models import relative_error


def corrupted(rng, shape=(500, 500), rank=10, size=20):
    truth = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))
    return truth, truth + (rng.random(shape) < 0.1) * rng.uniform(-size, size, shape)


@pytest.mark.parametrize("size", [1, 20, 1e3, 1e6])
def test_exact_recovery_whatever_the_size_of_the_errors(size, rng):
    truth, matrix = corrupted(rng, size=size)
    fit = RobustPCA().fit(matrix)
    assert relative_error(fit.low_rank_, truth) < 1e-5
    assert relative_error(fit.sparse_, matrix - truth) < 1e-4
    assert fit.rank_ == 10


@pytest.mark.parametrize("noise", [1e-4, 1e-2, 1])
def test_error_under_noise_is_near_that_of_knowing_the_outliers(noise, rng):
    truth, matrix = corrupted(rng)
    fit = RobustPCA().fit(matrix + noise * rng.standard_normal(matrix.shape))
    assert np.linalg.norm(fit.low_rank_ - truth) < 2 * noise * (10 * 1000) ** 0.5
    assert fit.noise_ == pytest.approx(noise, rel=0.3)


def test_missing_entries_are_filled(rng):
    truth, matrix = corrupted(rng, (300, 200), 4)
    matrix[missing := rng.random(matrix.shape) < 0.25] = np.nan
    fit = RobustPCA().fit(matrix)
    assert relative_error(fit.low_rank_, truth) < 1e-5
    assert not fit.sparse_[missing].any()


@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f4", 1e-25), ("f4", 1e25), ("f8", 1e-200), ("f8", 1e6)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_dtype_is_kept_and_scale_does_not_matter(dtype, scale, order, rng):
    truth, matrix = corrupted(rng, (120, 200), 3)
    fit = RobustPCA().fit(given := (scale * matrix).astype(dtype, order=order))
    assert fit.low_rank_.dtype == fit.sparse_.dtype == dtype
    assert relative_error(fit.low_rank_ / scale, truth) < 1e-4
    assert_array_equal(given, (scale * matrix).astype(dtype))


def test_a_tall_matrix_needs_a_small_multiple_of_its_memory(rng):
    truth, matrix = corrupted(rng, (30_000, 375), 3)
    matrix = matrix.astype(np.float32)
    RobustPCA().fit(matrix[:100])
    tracemalloc.start()
    fit = RobustPCA().fit(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * matrix.nbytes
    assert relative_error(fit.low_rank_, truth) < 1e-4


@pytest.mark.parametrize("matrix", [np.zeros((5, 7)), np.full((20, 9), 3), np.eye(30), np.arange(6.0)[None], [[2.0]]])
def test_degenerate_matrices_add_up(matrix):
    fit = RobustPCA().fit(matrix)
    assert_allclose(fit.low_rank_ + fit.sparse_, matrix, atol=1e-4)


def test_the_constrained_form_matches_cvxpy(rng):
    matrix, sparse, low_rank = corrupted(rng, (8, 6), 1)[1], cp.Variable((8, 6)), cp.Variable((8, 6))
    balls = [cp.sum(cp.abs(sparse)) <= 10, cp.normNuc(low_rank) <= 4]
    least = cp.Problem(cp.Minimize(cp.sum_squares(matrix - sparse - low_rank)), balls).solve(cp.CLARABEL)
    fit = RobustPCA(Sparse(radius=10) + LowRank(radius=4)).fit(matrix)
    assert np.square(matrix - fit.sparse_ - fit.low_rank_).sum() == pytest.approx(least, rel=1e-6)


def test_failures_are_named(rng):
    for matrix, message in (
        ([[1, np.inf]], r"\(0, 1\) is infinite"),
        ([1, 2], "matrix"),
        ([[1j]], "real"),
        ([[np.nan]], "missing"),
    ):
        with pytest.raises(ValueError, match=message):
            RobustPCA().fit(matrix)
    with pytest.raises(ValueError, match="radius or alpha"):
        RobustPCA(Sparse() + LowRank()).fit(np.eye(3))
    with pytest.warns(ConvergenceWarning):
        RobustPCA(max_iter=2).fit(corrupted(rng, (50, 50), 2)[1])
