from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.tsa.vector_ar import util

from lagspec import VAR
from lagspec.checks import DataWarning
from lagspec.papers.var.models import sample_var
from lagspec.series import as_recordings
from lagspec.var.design import Design
from lagspec.var.least_squares import own_moments
from lagspec.var.process import VARProcess

CLOSE = {"rtol": 1e-8, "atol": 1e-10}


@pytest.fixture
def x(rng):
    return (
        sample_var(0.2 * rng.standard_normal((2, 4, 4)), 300, rng) @ rng.standard_normal((4, 4)) * [1, 10, 0.1, 3] + 7
    )


@pytest.mark.parametrize(("lags", "trend"), [(1, "c"), (3, "c"), (2, "n")])
def test_matches_statsmodels(x, lags, trend):
    x = x if trend == "c" else x - 7
    ours, theirs = VAR(None, lags, fit_intercept=trend == "c").fit(x), sm.tsa.VAR(x).fit(lags, trend=trend)
    assert_allclose(ours.coefs_, theirs.coefs, **CLOSE)
    assert_allclose(ours.intercept_, theirs.intercept, **CLOSE)
    assert_allclose(ours.noise_covariance_, theirs.sigma_u, **CLOSE)
    assert_allclose(ours.residuals_, theirs.resid, **CLOSE)
    assert_allclose(ours.forecast(12), theirs.forecast(x, 12), **CLOSE)
    assert_allclose(ours.forecast(3, history=x[:50]), theirs.forecast(x[:50], 3), **CLOSE)
    assert_allclose(ours.impulse_response(8), theirs.irf(8).irfs, **CLOSE)
    assert_allclose(ours.impulse_response(8, "orthogonalized"), theirs.irf(8).orth_irfs, **CLOSE)
    assert_allclose(ours.variance_decomposition(8), theirs.fevd(8).decomp.swapaxes(0, 1), **CLOSE)
    assert ours.spectral_radius_ == pytest.approx(1 / np.abs(theirs.roots).min())


def test_exogenous_series_match_statsmodels(x, rng):
    exog, future = rng.standard_normal((300, 2)), rng.standard_normal((5, 2))
    ours, theirs = VAR(None, 2).fit(x, exog=exog), sm.tsa.VAR(x, exog).fit(2)
    assert_allclose(ours.exog_coefs_, theirs.coefs_exog[:, 1:], **CLOSE)
    assert_allclose(ours.forecast(5, exog=future), theirs.forecast(x, 5, future), **CLOSE)
    with pytest.raises(ValueError, match="exog"):
        ours.forecast(5)


def test_matches_lutkepohl_e1():
    """West German investment, income and consumption: Lütkepohl (2005), sections 3.2.3 and 3.5.3."""
    levels = util.parse_lutkepohl_data(Path(util.__file__).parent / "tests/results/e1.dat")[0]
    x = np.diff(np.log(levels.tolist()), axis=0)[:-16]
    model = VAR(None, 2).fit(x)
    assert_allclose(
        model.coefs_[0], [[-0.320, 0.146, 0.961], [0.044, -0.153, 0.289], [-0.002, 0.225, -0.264]], atol=6e-4
    )
    assert_allclose(model.intercept_, [-0.017, 0.016, 0.013], atol=6e-4)
    assert_allclose(model.forecast(2), [[-0.011, 0.020, 0.022], [0.011, 0.020, 0.015]], atol=6e-4)
    interval = model.forecast_interval(1)
    assert_allclose((interval.upper - interval.mean).iloc[0], [0.095, 0.024, 0.019], atol=6e-4)


def test_a_generalised_response_is_the_orthogonalised_one_with_the_shock_ordered_first(x):
    order = [2, 0, 1, 3]
    first = VAR(None, 2).fit(x[:, order]).impulse_response(5, "orthogonalized")[:, :, 0]
    assert_allclose(VAR(None, 2).fit(x).impulse_response(5, "generalized", shocks=[2])[:, order, 0], first, **CLOSE)


def test_recordings_share_a_model_but_no_lag(x):
    parts = [x[:100], x[150:]]
    design = np.vstack([np.column_stack([part[:-1], np.ones(len(part) - 1)]) for part in parts])
    expected = np.linalg.lstsq(design, np.vstack([part[1:] for part in parts]))[0]
    assert_allclose(VAR(None).fit(parts).coefs_[0], expected[:4].T, **CLOSE)


@pytest.mark.parametrize("form", ["empty row", "absent date", "absent number"])
def test_no_lag_spans_a_dropped_row(x, form):
    frame = pd.DataFrame(x, None if form == "absent number" else pd.date_range("1990", periods=300, freq="MS"))
    frame.iloc[100] = np.nan
    if form == "empty row":
        with pytest.warns(DataWarning, match="3 rows were unusable"):
            found = VAR(None, 2).fit(frame)
    else:
        found = VAR(None, 2).fit(frame.dropna())
    assert_allclose(found.coefs_, VAR(None, 2).fit([x[:100], x[101:]]).coefs_, **CLOSE)


def test_lags_are_chosen(rng):
    coefs = np.array([0.3 * np.eye(3), np.zeros((3, 3)), 0.4 * np.eye(3)[[1, 2, 0]]])
    assert VAR(None, "auto").fit(sample_var(coefs, 600, rng)).lags_ == 3


def test_too_few_rows_name_the_alternative(rng):
    with pytest.raises(ValueError, match=r"VAR\('sparse'\)"):
        VAR(None).fit(rng.standard_normal((20, 30)))


def test_simulation_has_the_fitted_dynamics(x):
    model = VAR(None, 2).fit(x)
    again = VAR(None, 2).fit(model.simulate(40_000, random_state=0))
    assert np.linalg.norm(again.noise_covariance_ - model.noise_covariance_) < 0.03 * np.linalg.norm(
        model.noise_covariance_
    )
    assert again.spectral_radius_ == pytest.approx(model.spectral_radius_, abs=0.02)


def test_paths_have_the_intervals_quantiles(x):
    model = VAR(None, 2).fit(x)
    interval, paths = model.forecast_interval(4, 0.8), model.forecast_paths(4, 20_000, random_state=0)
    assert_allclose((paths > interval.upper.to_numpy()).mean(axis=0), 0.1, atol=0.01)


def test_large_spectral_radius_is_close_to_the_exact_one(rng):
    coefs = rng.standard_normal((1, 620, 620)) / 26
    assert VARProcess(coefs).spectral_radius == pytest.approx(np.abs(np.linalg.eigvals(coefs[0])).max(), rel=0.01)


def test_a_rounded_total_does_not_blow_up_the_coefficients(x):
    rounded = np.column_stack([x, x.sum(axis=1)]).round(3)
    model = VAR(None, 2).fit(rounded)
    assert np.abs(model.coefs_).max() < 2 * np.abs(VAR(None, 2).fit(x).coefs_).max()
    assert_allclose(model.forecast(3).iloc[:, :4], VAR(None, 2).fit(x).forecast(3), atol=0.03)


@pytest.mark.parametrize("lags", [1, 2, 7])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_own_moments_are_those_of_each_series_regression(lags, is_weighted, rng):
    values = rng.standard_normal((90, 3))
    values[[20, 21, 70], 1] = np.nan
    known = np.column_stack([np.ones(90), np.arange(90), np.arange(90) == 70])
    design = Design.build(as_recordings([values[:40], values[40:]]), known, True, True, np.float64).with_lags(lags)
    if is_weighted:
        design = replace(design, weights=rng.uniform(0.1, 1, 90), offset=rng.standard_normal((90, 3)))
    for series, moments in enumerate(own_moments(design)):
        seen = design.observed[:, series]
        columns = np.column_stack([design.lagged(lag)[seen, series] for lag in range(lags + 1)])
        columns -= design.known[seen] @ np.linalg.lstsq(design.known[seen], columns)[0]
        assert_allclose(moments, columns.T @ columns, atol=1e-8)
