import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lagspec import VAR, Ridge, Sparse, VARProcess, load
from lagspec.papers.var.models import relative_error, signed_permutation
from lagspec.series import as_recordings
from lagspec.var.auto.ridge import OWN_SIZE, RidgePath
from lagspec.var.design import Design, own_lags

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


def sparse_rows(rng, factors=0):
    truth = signed_permutation(40, 0.3, rng) + signed_permutation(40, 0.3, rng)
    shocks = rng.standard_normal((400, 40))
    if factors:
        shocks = 0.3**0.5 * shocks + rng.standard_normal((400, factors)) @ rng.normal(0, 0.5, (factors, 40))
    return truth, VARProcess(truth).run(shocks)


def dense_rows(rng):
    """Each series has its own persistence, and a weak effect of every other."""
    truth = np.diag(rng.uniform(0.2, 0.7, 30)) + rng.normal(0, 0.05, (30, 30))
    return truth, VARProcess(truth).run(rng.standard_normal((400, 30)))


def spoiled_rows(rng):
    truth, rows = sparse_rows(rng)
    rows[[150, 151, 370]] += rng.normal(0, 30, (3, 40))
    return truth, rows


def level_rows(rng):
    return np.eye(5), rng.standard_normal((300, 5)).cumsum(axis=0)


def seasonal_rows(rng):
    truth, rows = sparse_rows(rng)
    return truth, rows + np.sin(2 * np.pi * np.arange(400) / 12)[:, None] * rng.uniform(1, 2, 40)


def test_a_sparse_truth_gets_the_lasso_itself(rng):
    _, rows = sparse_rows(rng)
    assert_array_equal(VAR().fit(rows).coefs_, VAR("sparse").fit(rows).coefs_)


@pytest.mark.parametrize(
    ("design", "share", "words"),
    [
        (dense_rows, 0.95, "average of a sparse and a dense fit"),
        (spoiled_rows, 0.5, "clipped"),
        (lambda rng: sparse_rows(rng, factors=3), 0.7, r"3 common factor"),
    ],
)
def test_the_default_beats_the_lasso_where_the_lasso_s_assumptions_fail(design, share, words, rng):
    errors = []
    for _ in range(3):
        truth, rows = design(rng)
        model = VAR().fit(rows)
        errors.append([relative_error(fit.coefs_[0], truth) for fit in (model, VAR("sparse").fit(rows))])
    ours, lasso = np.mean(errors, axis=0)
    assert ours < share * lasso
    assert words in model.summary()
    assert "each series' own AR" in model.summary()


def test_independent_series_get_no_effects_between_them(rng):
    rows = VARProcess([0.5 * np.eye(10), 0.3 * np.eye(10)]).simulate(500, random_state=rng)
    coef = np.hstack(list(VAR(lags=2).fit(rows).coefs_))
    assert np.abs(coef[~own_lags(coef.shape)]).sum() < 0.02 * np.abs(coef).sum()


@pytest.mark.parametrize("structure", ["auto", "ridge"])
def test_levels_shrink_towards_a_random_walk(structure, rng):
    _, rows = level_rows(rng)
    assert_allclose(VAR(structure, 6).fit(rows).coefs_.sum(axis=0), np.eye(5), atol=0.08)


@pytest.mark.parametrize("period", [24, 52, 168])
def test_a_long_seasonal_lag_is_found(period, rng):
    own = np.zeros(period)
    own[[0, -1]] = 0.4, 0.3
    model = VAR(lags="auto", seasons=False).fit(
        VARProcess(own[:, None, None] * np.eye(3)).simulate(4000, random_state=rng)
    )
    assert model.lags_ == period
    assert_allclose(model.coefs_[-1].diagonal(), 0.3, atol=0.06)


@pytest.mark.parametrize("structure", ["auto", "ridge"])
@pytest.mark.parametrize("lags", [2, "auto"])
@pytest.mark.parametrize(
    "design", [dense_rows, spoiled_rows, level_rows, seasonal_rows, lambda rng: sparse_rows(rng, factors=3)]
)
def test_the_chosen_structure_repeats_the_fit_also_after_saving(structure, lags, design, rng, tmp_path):
    _, rows = design(rng)
    model = VAR(structure, lags, max_lags=3).fit(rows)
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert_allclose(VAR(loaded.structure_, loaded.lags_).fit(rows).coefs_, model.coefs_, atol=1e-6)
    assert_allclose(loaded.forecast(3), model.forecast(3))
    assert_array_equal(model.sparse_ + model.low_rank_, model.coefs_)


@pytest.mark.parametrize("n_times", [20, 200])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_the_ridge_path_is_each_series_posterior_mean(n_times, has_gaps, rng):
    rows = rng.standard_normal((n_times, 10))
    if has_gaps:
        rows[: n_times // 4, 3] = np.nan
    design = Design.build(as_recordings(rows), np.ones((n_times, 1)), True, True, np.float64).with_lags(3)
    noise = rng.uniform(0.5, 1, 10)
    found = RidgePath(design, design.loss(), noise, 0.5, np.zeros(10, bool)).coef(0.7)
    lags = np.repeat([1, 2, 3], 10)
    predictors = design.predictors() - design.predictors().mean(axis=0)
    for target in (0, 3):
        seen = ~np.isnan(rows[3:, target])
        variances = 1 / (len(seen) * 0.7 * lags) + (OWN_SIZE / lags) ** 2 * own_lags(design.shape)[target]
        precision = predictors[seen].T @ predictors[seen] + np.diag(np.tile(noise, 3) ** 2 / variances)
        values = design.lagged(0)[seen, target]
        assert_allclose(
            found[target], np.linalg.solve(precision, predictors[seen].T @ (values - values.mean())), atol=1e-5
        )


def test_a_huge_ridge_penalty_leaves_own_lags_alone(rng):
    _, rows = dense_rows(rng)
    coef = VAR(Ridge(alpha=1e9)).fit(rows).coefs_[0]
    assert_allclose(coef, np.diag([pd.Series(column).autocorr() for column in rows.T]), atol=0.02)


def test_the_dense_structures_cannot_be_summed(rng):
    with pytest.raises(ValueError, match="cannot be part of a sum"):
        VAR(Sparse() + Ridge()).fit(rng.standard_normal((50, 3)))
