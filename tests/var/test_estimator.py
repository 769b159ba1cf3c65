import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import TimeSeriesSplit

from lagspec import VAR, GroupSparse, LowRank, Sparse, read_series
from lagspec.checks import DataWarning
from lagspec.data.transforms import apply_steps, steps_by_series
from lagspec.optim.structures import Structure
from lagspec.papers.var import models
from lagspec.papers.var.models import relative_error, sample_var

STRUCTURES = ["auto", "ridge", "sparse", "group-sparse", "low-rank", "sparse+low-rank", None]
RAW = {"standardize": False, "fit_intercept": False}


@pytest.fixture
def driven(rng):
    """a drives b, and nothing else drives anything."""
    coefs = np.zeros((4, 4))
    coefs[1, 0] = 0.8
    return pd.DataFrame(sample_var(coefs, 500, rng) + 3, pd.date_range("1980", periods=500, freq="MS"), list("abcd"))


@pytest.mark.parametrize(("d", "lags", "intercept"), [(6, 1, False), (6, 3, True), (150, 2, True)])
def test_given_alpha_is_scikit_learn_s_lasso(d, lags, intercept, rng):
    parts = [sample_var(models.sparse_matrix(d, 0.1, rng), n, rng) + 0.3 for n in (90, 130)]
    X = np.vstack([np.hstack([x[lags - lag : -lag] for lag in range(1, lags + 1)]) for x in parts])
    lasso = Lasso(0.15, fit_intercept=intercept, tol=1e-10).fit(X, np.vstack([x[lags:] for x in parts]))
    model = VAR(Sparse(alpha=0.15), lags, standardize=False, fit_intercept=intercept).fit(parts)
    assert_allclose(np.hstack(list(model.coefs_)), lasso.coef_, atol=1e-3)
    assert_allclose(model.intercept_, lasso.intercept_, atol=1e-3)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_every_output_has_a_driving_b(structure, driven):
    model = VAR(structure).fit(driven)
    assert np.abs(model.coefs_[0]).argmax() == np.abs(model.impulse_response(1)[1]).argmax() == 4
    assert model.variance_decomposition(3)[-1, 1, 0] > 0.25
    assert model.forecast(1).iloc[0]["b"] == pytest.approx(3 + 0.8 * (driven["a"].iloc[-1] - 3), abs=0.35)
    assert model.network().iloc[0].tolist()[:4] == ["a", "b", 1, pytest.approx(0.8, abs=0.1)]
    assert "a → b" in model.summary()


@pytest.mark.parametrize("structure", STRUCTURES[:-1])
def test_refitting_the_tuned_structure_gives_the_same_coefficients(structure, rng):
    x = sample_var(0.5 * np.eye(12) + 0.4 * models.sparse_matrix(12, 0.1, rng), 300, rng)
    model = pickle.loads(pickle.dumps(VAR(structure, 2).fit(x)))
    assert_array_equal(VAR(model.structure_, 2).fit(x).coefs_, model.coefs_)
    assert_allclose(model.sparse_ + model.low_rank_, model.coefs_, atol=1e-12)


@settings(max_examples=12)
@given(
    st.sampled_from(STRUCTURES),
    st.permutations(range(6)),
    st.lists(st.sampled_from([1e-8, 1, 1e6]), min_size=6, max_size=6),
)
def test_order_and_units_of_the_columns_do_not_matter(structure, order, units):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(sample_var(models.sparse_matrix(6, 0.2, rng), 200, rng) + 2)
    plain, other = VAR(structure).fit(frame), VAR(structure).fit((frame * units)[order])
    assert_allclose(other.forecast(3).sort_index(axis=1) / units, plain.forecast(3), atol=1e-3)
    assert other.network().iloc[:, :3].equals(plain.network().iloc[:, :3])


def test_tuning_beats_lasso_cv_by_30_percent_when_entries_stand_out_from_noise(rng):
    truth = models.signed_permutation(40, 0.3, rng) + models.signed_permutation(40, 0.4, rng)
    x = sample_var(truth, 500, rng)
    theirs = [LassoCV(alphas=30, cv=TimeSeriesSplit(5)).fit(x[:-1], y).coef_ for y in x[1:].T]
    assert relative_error(VAR().fit(x).coefs_[0], truth) < 0.7 * relative_error(np.array(theirs), truth)


def test_tuning_matches_the_oracle_on_the_slides_design(rng):
    truths = [models.sparse_matrix(100, 0.35, rng) for _ in range(10)]
    assert (
        np.mean([relative_error(VAR().fit(sample_var(truth, 1001, rng)).coefs_[0], truth) for truth in truths]) <= 0.48
    )


@pytest.mark.parametrize("has_sparse", [False, True])
def test_tuned_low_rank_is_within_5_percent_of_the_true_radii(has_sparse, rng):
    parts = (
        models.sparse_and_low_rank(40, 0.1, 2, rng) if has_sparse else [models.orthonormal_low_rank(40, 2, 0.8, rng)]
    )
    balls = [kind(radius=kind().norm(part)) for kind, part in zip([Sparse, LowRank][-len(parts) :], parts, strict=True)]
    x = sample_var(sum(parts), 1000, rng)
    tuned, oracle = VAR("sparse+low-rank" if has_sparse else "low-rank"), VAR(sum(balls[1:], balls[0]), **RAW)
    assert relative_error(tuned.fit(x).coefs_[0], sum(parts)) < 1.05 * relative_error(
        oracle.fit(x).coefs_[0], sum(parts)
    )


@pytest.mark.parametrize("criterion", ["validation", "aic", "bic"])
def test_each_criterion_tunes_with_fewer_rows_than_series(criterion, rng):
    truth = models.signed_permutation(80, 0.8, rng)
    assert relative_error(VAR(criterion=criterion).fit(sample_var(truth, 60, rng)).coefs_[0], truth) < 0.6


@pytest.mark.parametrize(("n_persistent", "paths"), [(0, {"penalized"}), (10, {"penalized", "free"}), (30, {"free"})])
def test_only_the_paths_that_may_win_are_tried(n_persistent, paths, rng):
    rows = sample_var(np.diag(0.6 * (np.arange(30) < n_persistent))[None], 500, rng)
    model = VAR("sparse", 2, adaptive=False).fit(rows)
    assert set(model.path_["own_lags"]) == paths
    rivals = [VAR("sparse", 2, adaptive=False, own_lags=way).fit(rows) for way in ("free", "penalized")]
    assert model.path_["score"].min() == pytest.approx(min(rival.path_["score"].min() for rival in rivals))


@pytest.mark.parametrize("row", [0, 590])
def test_a_series_that_is_constant_in_a_fold_does_not_sway_the_choice(row, rng):
    rows = sample_var(0.6 * np.roll(np.eye(6), 1, axis=0)[None], 600, rng)
    event = np.arange(len(rows)) == row
    path = VAR(lags=2).fit(np.column_stack([rows, event])).path_
    assert np.ptp(path["score"]) < 1  # the six other series can gain only log(1 − 0.6²)


def test_a_seasonal_lag_is_found_and_own_lags_are_freed(rng):
    coefs = np.zeros((6, 8, 8))
    coefs[0], coefs[5] = 0.3 * np.eye(8), 0.5 * np.eye(8)
    model = VAR(lags="auto").fit(sample_var(coefs, 500, rng))
    assert model.lags_ == 6
    assert "free" in set(model.path_["own_lags"])
    assert VAR(lags="auto").fit(sample_var(coefs[0], 500, rng)).lags_ == 1
    assert_array_equal(VAR(Sparse(alpha=9), own_lags="free").fit(sample_var(coefs, 99, rng)).coefs_[0] != 0, np.eye(8))


def test_groups_enter_whole(driven):
    blocks = VAR(GroupSparse(alpha=0.3, groups={"a": "x", "c": "x", "b": "y", "d": "y"}), 2).fit(driven).coefs_ != 0
    assert_array_equal(blocks, np.tile(np.outer([0, 1, 0, 1], [1, 0, 1, 0]), (2, 1, 1)))


def test_a_new_structure_is_one_small_class(driven):
    class Leaders(Structure):
        def decompose(self, x):
            norms = np.linalg.norm(x, axis=0)
            return norms, lambda shrunk: x * shrunk / np.maximum(norms, 1e-30)

    assert list(VAR(Leaders()).fit(driven).coefs_[0].any(axis=0)) == [True, False, False, False]


@pytest.mark.parametrize("structure", STRUCTURES)
def test_constant_and_identical_columns(structure, driven):
    model = VAR(structure).fit(driven.assign(flat=0.1, twin=driven["c"]))
    interval = model.forecast_interval(12)
    assert np.isfinite([interval.lower, interval.upper]).all()
    assert_allclose(interval.mean["flat"], 0.1)
    assert "flat" not in model.network(1).to_numpy()


def test_white_noise_forecasts_its_mean(rng):
    x = rng.standard_normal((300, 30)) + 10
    assert np.abs(VAR().fit(x).forecast(1) - x.mean(axis=0)).max().max() < 0.15


@pytest.mark.parametrize("frequency", ["B", "D", "W-FRI", "MS", "ME", "QS", "YE", "h"])
@pytest.mark.parametrize("has_hole", [False, True])
def test_forecasts_carry_the_next_dates(frequency, has_hole, rng):
    dates = pd.date_range("1990-03-05", periods=72, freq=frequency)
    frame = pd.DataFrame(rng.standard_normal((60, 2)), list(dates[:60]), ["a", "b"]).drop(
        dates[[9] if has_hole else []]
    )
    forecast = VAR(None).fit(frame[::-1]).forecast(12)
    assert (list(forecast.index), list(forecast.columns)) == (list(dates[60:]), ["a", "b"])
    assert_allclose(forecast, VAR(None).fit(frame).forecast(12))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_ragged_series_do_not_cost_the_others_their_rows(structure, driven):
    driven.iloc[:300, 2] = driven.iloc[-5:, 3] = np.nan
    with pytest.warns(DataWarning, match="305 values are missing.* 0 rows were unusable"):
        model = VAR(structure).fit(driven)
    assert list(model.residuals_.count()) == [499, 499, 200, 494]
    assert model.forecast(1).index[0] == driven.index[-1] + pd.DateOffset(months=1)
    assert_allclose(model.forecast(12).iloc[-1], 3, atol=0.2)


@pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")
def test_a_late_series_does_not_lend_its_edge_to_a_correlated_one(rng):
    cause, other, noise = rng.standard_normal((3, 2000))
    frame = pd.DataFrame({"cause": cause, "echo": 0.7 * cause + 0.7 * other, "effect": np.roll(cause, 1) + noise})
    frame.loc[:1000, "cause"] = np.nan
    assert_allclose(VAR(None).fit(frame).coefs_[0, 2, :2], [1, 0], atol=0.1)


def test_a_short_series_fits_with_a_penalty_and_says_so_without(rng):
    x = rng.standard_normal((5, 8))
    assert VAR(Sparse(alpha=0.1)).fit(x).forecast(2).shape == (2, 8)
    with pytest.raises(ValueError, match=r"Sparse\(alpha"):
        VAR().fit(x)


def test_a_tiny_penalty_converges_or_warns(rng):
    x = rng.standard_normal((20, 40))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = VAR(Sparse(alpha=1e-7), max_iter=300).fit(x)
    assert model.converged_ != any(warning.category is ConvergenceWarning for warning in caught)
    with pytest.warns(ConvergenceWarning):
        VAR(LowRank(alpha=0.01), max_iter=2).fit(x)


def test_prices_are_called_non_stationary_and_explosions_are_announced(rng):
    with pytest.warns(DataWarning, match=r"non-stationary.*\[log, diff\]"):
        VAR().fit(np.exp(0.01 * rng.standard_normal((500, 5)).cumsum(axis=0)))
    with pytest.warns(DataWarning, match="non-stationary"):
        model = VAR(None).fit(sample_var(np.array([[1.03]]), 100, rng))
    with pytest.warns(DataWarning, match="unstable"):
        model.forecast(3)


def test_a_nearly_exact_fit_is_redone_in_double_precision(rng):
    x = sample_var(0.9999 * np.eye(60), 3000, rng)
    with pytest.warns(DataWarning):
        fits = [VAR(Sparse(alpha=0.5), tol=tol, **RAW).fit(x).coefs_[0] for tol in (1e-6, 1e-11)]
    found, best = (np.square(x[1:] - x[:-1] @ coef.T).sum() / (2 * 2999) + 0.5 * np.abs(coef).sum() for coef in fits)
    assert found <= best * (1 + 1e-6)


@pytest.mark.parametrize(("d", "n_times"), [(30, 300), (80, 60)])
def test_intervals_cover_95_percent(d, n_times, rng):
    hits = []
    for _ in range(20):
        x = sample_var(models.sparse_matrix(d, 0.02, rng), n_times + 6, rng)
        interval = VAR().fit(x[:-6]).forecast_interval(6)
        hits.append((interval.lower < x[-6:]) & (x[-6:] < interval.upper))
    assert 0.93 <= np.mean(hits) <= 0.97


def test_backtest_uses_earlier_rows_only(driven):
    result = VAR().backtest(driven, 20, horizon=2, refit_every=1)
    target, known = driven.iloc[490], driven.iloc[:489]
    assert_allclose(result.errors["var"].iloc[10], target - VAR().fit(known).forecast(2).iloc[1])
    assert_allclose(result.errors["mean"].iloc[10], target - known.mean())
    assert_allclose(result.errors["last"].iloc[10], target - known.iloc[-1])
    assert result.errors["ar"].iloc[10]["b"] == pytest.approx(
        target["b"] - VAR(None).fit(known["b"]).forecast(2).iloc[1, 0]
    )
    assert VAR().backtest(driven).scores["scaled_mse"].idxmin() == "var"


def test_fred_md_backtest_beats_the_mean_and_each_series_own_ar(reference):
    levels = read_series(reference / "fred_md.csv")
    errors = VAR(lags=4).backtest(apply_steps(levels, steps_by_series(levels, ["codes"])), 120).scores["scaled_mse"]
    assert errors["var"] < errors["ar"] < errors["mean"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.assign(note="x"), "not numbers: 'note'"),
        (lambda frame: frame.reset_index(), "Dates go in the index"),
        (lambda frame: frame.assign(b=np.inf), "infinite in column 'b' at row 1980"),
        (lambda frame: frame.assign(b=np.nan), "'b' has no values"),
        (lambda frame: pd.concat([frame, frame[:1]]), "more than one row dated"),
        (lambda frame: frame.rename(columns={"b": "a"}), "more than one column"),
        (lambda frame: [frame, frame.rename(columns={"b": "z"})], "Recording 1.*'z'"),
        (lambda frame: frame[:1], "too short"),
    ],
)
def test_bad_input_is_named(spoil, message, driven):
    with pytest.raises(ValueError, match=message):
        VAR().fit(spoil(driven))


def test_a_fit_that_cannot_fit_in_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"needs about [\d.]+ GiB"):
        VAR().fit(np.zeros((12, 400_000)))


def test_the_estimators_load_no_heavy_package():
    heavy = {"snakemake", "nilearn", "yfinance", "av", "matplotlib"}
    code = f"import sys; from lagspec import *; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
