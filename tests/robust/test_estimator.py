import tracemalloc
import warnings
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from lagspec import LowRank, RobustPCA, Sparse
from lagspec.benchmarks.calibration.recovery import RECOVERABLE, TOO_HARD, Design, _sparse_factors, recover
from lagspec.papers.var.models import relative_error
from lagspec.robust.medians import sample
from lagspec.robust.start import LEAST_SIDE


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
    assert (fit.rank_, fit.converged_) == (10, True)
    assert not fit.sparse_[matrix == truth].any()
    assert np.linalg.norm(fit.low_rank_ - truth) < 1.2 * noise * (10 * 1000) ** 0.5
    assert fit.noise_ == pytest.approx(noise, rel=0.1)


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
    assert fit.converged_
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
    with pytest.raises(ValueError, match="'name' do not hold"):
        RobustPCA().fit(pd.DataFrame({"x": [1, 2], "name": ["a", "b"]}))
    with pytest.raises(ValueError, match="tol must"):
        RobustPCA(tol=-1).fit(np.eye(3))
    with pytest.warns(ConvergenceWarning, match="2 iterations"):
        RobustPCA(max_iter=2).fit(corrupted(rng, (50, 50), 2)[1])


@pytest.mark.parametrize("design", RECOVERABLE)
def test_awkward_matrices_are_recovered(design, rng):
    assert recover(RECOVERABLE[design], rng)["recovery"] == 1


@pytest.mark.parametrize("design", TOO_HARD)
def test_a_matrix_that_cannot_be_recovered_says_so(design, rng):
    truth, matrix = TOO_HARD[design].draw(rng)
    with pytest.warns(ConvergenceWarning):
        fit = RobustPCA().fit(matrix)
    assert not relative_error(fit.low_rank_, truth) < 1e-5
    assert not fit.converged_


@pytest.mark.parametrize("design", [Design((2000, 12), 3), Design((12, 2000), 3), Design((300, 100), 3, missing=0.7)])
def test_a_clean_matrix_has_no_outliers(design, rng):
    fit = RobustPCA().fit(design.draw(rng)[1])
    assert not fit.sparse_.any()
    assert (fit.rank_, fit.noise_) == (3, 0)


@pytest.mark.parametrize("structure", [None, Sparse(alpha=0.1) + LowRank(alpha=1)])
def test_a_wholly_missing_row_or_column_stays_missing(structure, rng):
    matrix = corrupted(rng, (60, 40), 2)[1]
    matrix[5] = np.nan
    matrix[:, 7] = np.nan
    fit = RobustPCA(structure).fit(matrix)
    assert_array_equal(np.isnan(fit.low_rank_), np.isnan(matrix))
    assert np.isfinite(fit.sparse_).all()


def test_lost_rows_and_columns_are_named_and_spare_the_others(rng):
    truth, matrix = corrupted(rng, (200, 80), 3)
    matrix[0] = np.nan
    matrix[4] = 50 * rng.standard_normal(80)
    matrix[9, 2:] = np.nan
    matrix[1:, 6] = 50 * rng.standard_normal(199)
    frame = pd.DataFrame(matrix, range(1900, 2100)).add_prefix("s")
    with pytest.warns(ConvergenceWarning, match="rows '1904', '1909' .* columns 's6'"):
        fit = RobustPCA().fit(frame)
    assert (fit.lost_rows_.tolist(), fit.lost_columns_.tolist()) == ([4, 9], [6])
    assert relative_error(fit.low_rank_[10:, 7:], truth[10:, 7:]) < 1e-5


def test_a_component_that_the_sample_misses_is_found_in_the_whole(rng):
    truth, matrix = corrupted(rng, (900, 900), 3)
    noise = 0.01 * rng.standard_normal(truth.shape)
    weak = 0.0018 * np.outer(*rng.standard_normal((2, 900)))
    assert RobustPCA().fit(matrix + noise).rank_ == 3
    with pytest.warns(ConvergenceWarning, match="no gap"):
        assert RobustPCA().fit(matrix + noise + weak).rank_ == 4


@pytest.mark.parametrize("shape", [(900, 800), (4000, 150), (150, 4000)])
@pytest.mark.parametrize(("rank", "dtype"), [(1, "f8"), (25, "f8"), (12, "f4")])
def test_a_large_matrix_is_recovered_from_its_samples(shape, rank, dtype, rng):
    truth, matrix = corrupted(rng, shape, rank)
    fit = RobustPCA().fit(matrix.astype(dtype))
    assert (fit.rank_, fit.converged_, fit.gap_) == (rank, True, np.inf)
    assert relative_error(fit.low_rank_, truth) < {"f8": 2e-7, "f4": 3e-6}[dtype]
    assert_allclose(fit.sparse_, matrix - truth, atol=5e-3)


def test_a_row_that_is_sound_only_in_the_sample_does_not_pass(rng):
    _, matrix = corrupted(rng, (900, 900), 3)
    unsampled = np.delete(np.arange(900), sample(900, LEAST_SIDE))
    matrix[unsampled[0], unsampled] = rng.uniform(-20, 20, len(unsampled))
    with pytest.warns(ConvergenceWarning, match="too few sound"):
        fit = RobustPCA().fit(matrix)
    assert fit.lost_rows_.tolist() == [unsampled[0]]


def test_threads_change_no_result(rng):
    truth, matrix = corrupted(rng, (30_000, 100), 4)
    with threadpool_limits(2):
        assert relative_error(RobustPCA().fit(matrix).low_rank_, truth) < 1e-6


@pytest.mark.parametrize("size", [100, 700])
def test_levels_add_to_the_rank_only_outside_the_span_of_the_components(size, rng):
    left, right = rng.standard_normal((2, size, 3))
    for truth, rank in (((left + 100) @ right.T, 3), (left @ right.T + rng.standard_normal(size), 4)):
        fit = RobustPCA().fit(truth)
        assert fit.rank_ == np.linalg.matrix_rank(fit.low_rank_) == rank
        assert relative_error(fit.low_rank_, truth) < 1e-6


@pytest.mark.parametrize("seed", range(12))
def test_columns_are_not_trapped_by_factors_that_are_mostly_zero(seed):
    assert recover(RECOVERABLE["factors with 70% zeros"], np.random.default_rng(seed))["recovery"] == 1


def test_a_low_rank_part_that_is_itself_sparse_is_not_silently_taken_for_outliers(rng):
    left, right = np.abs(rng.standard_normal((2, 250, 5))) * (rng.random((2, 250, 5)) > 0.9)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fit = RobustPCA().fit(left @ right.T)
    assert fit.rank_ > 0
    assert fit.converged_ == (relative_error(fit.low_rank_, left @ right.T) < 1e-5)


@pytest.mark.parametrize("seed", [3, 4, 13, 14])
def test_a_single_trapped_row_or_column_is_freed(seed):
    """The sweeps trap one with each of these seeds, and its outliers are too few to stand out by their number."""
    design = Design((300, 200), 3, 0.05, reshape=partial(_sparse_factors, zeros=0.9))
    assert recover(design, np.random.default_rng([1, seed]))["recovery"] == 1


def test_a_narrow_matrix_that_fills_the_usual_room_gets_more():
    design = Design((2000, 12), 6, missing=0.001)
    assert all(recover(design, np.random.default_rng([1, seed]))["recovery"] for seed in range(8))


@pytest.mark.parametrize(("shape", "rank"), [((200, 200), 130), ((100, 1000), 70)])
def test_an_exact_matrix_of_high_rank_does_not_pass_as_noisy(shape, rank, rng):
    truth = Design(shape, rank).draw(rng)[0]
    fit = RobustPCA().fit(truth)
    assert (fit.rank_, fit.noise_, fit.converged_) == (rank, 0, True)
    assert relative_error(fit.low_rank_, truth) < 1e-10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_outliers_or_repeated_rows_do_not_pass_for_a_high_rank(rng):
    spiked = Design((200, 200), 130).draw(rng)[0]
    spiked[3, 4] += 500
    repeated = np.repeat(rng.standard_normal((100, 400)), 2, axis=0)[:, :140]
    assert RobustPCA().fit(spiked).sparse_[3, 4] > 400
    assert RobustPCA().fit(repeated).noise_ > 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaps_in_four_noisy_columns_are_filled_nearly_as_by_the_true_model(rng):
    loadings = np.array([1.0, -0.8, 1.2, 0.7])
    clean = np.outer(rng.standard_normal(4000), loadings) + rng.standard_normal((4000, 4))
    is_hidden = rng.random(clean.shape) < 0.15
    is_hidden[is_hidden.all(axis=1)] = False
    is_error = rng.random(clean.shape) < 0.03
    fit = RobustPCA().fit(np.where(is_hidden, np.nan, clean + is_error * rng.choice([-10, 10], clean.shape)))
    is_sound = ~is_hidden & ~is_error
    expected = np.outer((clean * is_sound) @ loadings / (1 + is_sound @ loadings**2), loadings)
    assert np.linalg.norm((fit.low_rank_ - clean)[is_hidden]) < 1.05 * np.linalg.norm((expected - clean)[is_hidden])
    assert (fit.sparse_[is_error & ~is_hidden] != 0).mean() > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_row_with_one_entry_is_filled_under_the_least_noise(rng):
    truth = Design((500, 10), 2).draw(rng)[0]
    matrix = truth + 1e-10 * rng.standard_normal(truth.shape)
    matrix[:5, 1:] = np.nan
    fit = RobustPCA(tol=1e-14).fit(matrix)
    assert fit.noise_ > 0
    assert np.abs(fit.low_rank_[:5]).max() < np.abs(truth).max()
    assert relative_error(fit.low_rank_[5:], truth[5:]) < 1e-9


def test_a_huge_row_of_a_narrow_noisy_matrix_is_not_taken_for_outliers(rng):
    truth = np.outer(rng.standard_normal(1000), rng.uniform(0.5, 2, 6))
    truth[0] *= 300 / truth[0, 0]
    fit = RobustPCA().fit(truth + 0.1 * rng.standard_normal(truth.shape))
    assert_allclose(fit.low_rank_[0], truth[0], rtol=0.02)


@pytest.mark.parametrize("n_columns", [12, 100])
def test_components_that_fade_into_the_noise_converge_without_a_gap(n_columns, rng):
    loadings = rng.standard_normal((n_columns, n_columns)) / np.arange(1, n_columns + 1)[:, None]
    fit = RobustPCA().fit(rng.standard_normal((1500, n_columns)) @ loadings)
    assert fit.converged_
    assert 0.5 < fit.gap_ < 3


def test_no_result_depends_on_a_columns_units_or_level(rng):
    matrix = corrupted(rng, (200, 60), 3)[1] + 0.1 * rng.standard_normal((200, 60)) + rng.normal(0, 5, 60)
    units = 10 ** rng.uniform(-6, 6, 60)
    levels = rng.normal(0, 100, 60)
    plain = RobustPCA().fit(matrix)
    other = RobustPCA().fit((matrix + levels) * units)
    assert_allclose(other.low_rank_ / units - levels, plain.low_rank_, atol=1e-3)
    assert_array_equal(other.sparse_ != 0, plain.sparse_ != 0)


@pytest.mark.parametrize("library", ["nullable", "polars", "arrow", "xarray"])
def test_tables_fit_with_their_names(library, rng):
    truth = Design((80, 20), 2).draw(rng)[0]
    frame = pd.DataFrame(truth.copy()).add_prefix("s")
    frame.loc[3, "s5"] += 40
    frame.loc[8, "s2"] = np.nan
    table = {
        "nullable": lambda: frame.astype("Float64"),
        "polars": lambda: pytest.importorskip("polars").from_pandas(frame),
        "arrow": lambda: pytest.importorskip("pyarrow").Table.from_pandas(frame),
        "xarray": lambda: pytest.importorskip("xarray").DataArray(frame, dims=["time", "series"]),
    }[library]()
    fit = RobustPCA().fit(table)
    assert_allclose(fit.low_rank_, truth, atol=1e-5)
    assert list(fit.feature_names_in_) == list(frame.columns)
    expected = {"row": 3, "column": "s5", "expected": pytest.approx(truth[3, 5], abs=1e-5), "excess": pytest.approx(40)}
    assert fit.outliers().to_dict("records") == [expected]


def test_a_large_matrix_of_ever_weaker_patterns_keeps_only_those_that_matter(rng):
    strengths = 1 / np.arange(1, 1501) ** 0.6
    truth = (rng.standard_normal((1500, 1500), np.float32) * strengths.astype(np.float32)) @ rng.standard_normal(
        (1500, 3000), np.float32
    )
    split = RobustPCA().fit(truth)
    assert split.rank_ < 150
    assert split.gap_ < 3
    left_out = np.square(strengths[split.rank_ :]).sum() / np.square(strengths).sum()
    assert np.square(truth - split.low_rank_).sum() / np.square(truth).sum() == pytest.approx(left_out, rel=0.25)
