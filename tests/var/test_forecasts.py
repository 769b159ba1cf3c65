from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t as student
from statsmodels.tsa.statespace.varmax import VARMAX

from lagspec import VAR, VARProcess

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")

COEFS = np.array([[[0.5, 0.2, 0], [0, 0.4, 0.3], [0.1, 0, 0.6]], 0.25 * np.eye(3)])
COVARIANCE = np.array([[1, 0.6, 0.3], [0.6, 2, -0.5], [0.3, -0.5, 1]])


@pytest.fixture
def frame():
    rows = VARProcess(COEFS, [1, 0, -1], COVARIANCE, list("abc")).simulate(300, random_state=0)
    return rows.set_axis(pd.date_range("1990", periods=300, freq="MS"))


@pytest.fixture(scope="module")
def long_fit():
    """So many rows that the error in its coefficients does not show."""
    return VAR(None, 2).fit(VARProcess(COEFS, [1, 0, -1], COVARIANCE).simulate(20_000, random_state=1))


def kalman(model, rows):
    """statsmodels' state-space form of the same process, run on these rows."""
    root = np.linalg.cholesky(model.noise_covariance_)
    parameters = np.concatenate([model.intercept_, np.hstack(list(model.coefs_)).ravel(), root[np.tril_indices(3)]])
    return VARMAX(rows, order=(2, 0), trend="c").smooth(parameters)


@pytest.mark.parametrize("pattern", ["ragged", "scattered", "dead"])
def test_forecasts_after_gaps_are_those_of_the_kalman_filter(pattern, long_fit, frame, rng):
    rows = frame.to_numpy().copy()
    if pattern == "ragged":
        rows[-4:, 0] = rows[-1, 1] = rows[-3] = np.nan
    elif pattern == "scattered":
        rows[np.arange(300), rng.integers(0, 3, 300)] = np.nan
    else:
        rows[100:, 2] = np.nan
    ours = long_fit.forecast_interval(5, history=rows)
    theirs = kalman(long_fit, rows).get_forecast(5)
    assert_allclose(ours.mean, theirs.predicted_mean, atol=0.02)
    assert_allclose((ours.upper - ours.mean) / 1.96, theirs.se_mean, rtol=0.005)


def test_an_absent_month_counts_as_a_missing_one(frame):
    blank = frame.copy()
    blank.iloc[-2] = np.nan
    expected = VAR(None, 2).fit(blank).forecast_interval(3)
    found = VAR(None, 2).fit(blank.dropna()).forecast_interval(3)
    assert_allclose([found.mean, found.upper], [expected.mean, expected.upper], rtol=1e-3)
    assert list(found.mean.index) == list(expected.mean.index)


def test_a_history_shorter_than_the_lags_is_refused(frame):
    with pytest.raises(ValueError, match=r"starts from 2 row.* has 1"):
        VAR(None, 2).fit(frame).forecast(1, history=frame.tail(1))


def test_gaps_in_a_history_are_estimated_with_its_own_exog(frame, rng):
    exog = pd.DataFrame({"z": np.arange(303.0)}, pd.date_range("1990", periods=303, freq="MS"))
    frame = frame.add(0.1 * exog["z"][:300], axis=0)
    frame.iloc[[-1, -51], 0] = np.nan
    model = VAR(None, 2).fit(frame, exog=exog[:300])
    expected = model.forecast(3, exog=exog[300:])
    assert_allclose(model.forecast(3, exog=exog[300:], history=frame), expected)
    assert_allclose(model.forecast(3, exog=exog, history=frame), expected)
    with pytest.raises(ValueError, match="a row for each row of the history"):
        model.forecast(3, exog=exog[250:253], history=frame[:250])


def test_forecasts_do_not_change_with_the_caller_s_array(frame):
    rows = frame.to_numpy().copy()
    expected = VAR(None, 2).fit(rows).forecast(2)
    model = VAR(None, 2).fit(rows)
    rows[:] = 0
    assert_allclose(model.forecast(2), expected)


def test_paths_have_the_intervals_quantiles_after_gaps_and_with_exog(frame):
    frame.iloc[-3:, 1] = np.nan
    trend = np.arange(330.0)[:, None] ** 2
    model = VAR(None, 2).fit(frame[-40:].to_numpy(), exog=trend[:40])
    interval = model.forecast_interval(20, 0.8, exog=trend[40:60])
    paths = model.forecast_paths(20, 20_000, exog=trend[40:60], random_state=0)
    assert_allclose((paths > interval.upper.to_numpy()).mean(axis=0), 0.1, atol=0.012)


def test_forecasts_given_later_values_are_those_of_the_kalman_smoother(long_fit, frame):
    rows = frame.to_numpy().copy()
    rows[-1, 0] = np.nan
    given = np.full((4, 3), np.nan)
    given[0, 1] = 3
    given[2, [0, 2]] = [-1, 2]
    unshrunk = replace(long_fit.predictor_.uncertainty, n_rows=10**12)
    ours = replace(long_fit.predictor_, uncertainty=unshrunk).interval(4, 0.95, history=rows, given=given)
    theirs = kalman(long_fit, np.vstack([rows, given]))
    spread = np.sqrt(theirs.smoothed_state_cov[range(3), range(3), -4:].T.clip(0))
    mean = theirs.smoothed_state[:3, -4:].T
    assert_allclose(ours.mean, mean, atol=0.005)
    assert_allclose((ours.upper - ours.mean) / 1.96, spread, atol=0.01)


def test_given_values_match_by_name_and_date(frame):
    model = VAR(None, 2).fit(frame)
    expected = model.forecast(3, given=[[np.nan] * 3, [np.nan, np.nan, 5]])
    assert expected.iloc[1, 2] == 5
    assert_allclose(model.forecast(3, given=pd.DataFrame({"c": [5]}, expected.index[[1]])), expected)
    paths = model.forecast_paths(3, 4000, given=expected.iloc[[1], [2]], random_state=0)
    assert_allclose(paths.mean(axis=0), expected, atol=0.1)
    assert np.ptp(paths[:, 1, 2]) == 0
    with pytest.raises(ValueError, match="given has a row at 2014-12-01"):
        model.forecast(3, given=frame.tail(1))
    with pytest.raises(ValueError, match="'z'"):
        model.forecast(3, given=pd.DataFrame({"z": [1.0]}))


def test_exog_of_other_dates_or_in_the_place_of_y_is_refused(frame):
    exog = frame[["c"]]
    with pytest.raises(ValueError, match="exog"):
        VAR(None).fit(frame[["a", "b"]], exog=exog).forecast(3, exog=exog.tail(3))
    with pytest.raises(ValueError, match="exog="):
        VAR(None).fit(frame[["a", "b"]], exog)


def test_a_trend_and_a_season_continue_into_forecasts(rng):
    steps = np.arange(324)
    signal = np.outer(0.05 * steps, [1, -1, 2]) + np.outer(np.sin(2 * np.pi * steps / 12), [3, 1, 2])
    rows = signal[:300] + 0.3 * VARProcess(0.4 * np.eye(3)).simulate(300, random_state=rng).to_numpy()
    model = VAR().fit(rows)
    assert "a linear trend and a season of 12" in model.summary()
    assert_allclose(model.forecast(24), signal[300:], atol=0.4)
    assert_allclose(model.forecast(24, history=rows[-5:]), model.forecast(24))
    assert_allclose(model.forecast(24, history=rows[:200]), signal[200:224], atol=0.4)
    with pytest.raises(ValueError, match="must know when the history was"):
        model.forecast(24, history=rows[100:200])
    for plain in (VAR(trend=False, seasons=False), VAR(None)):
        assert "The series have" not in plain.fit(rows).summary()


@pytest.mark.parametrize("length", [5, 10, 25])
def test_short_recordings_with_their_own_means_keep_their_own_lag(length, rng):
    process = VARProcess(0.4 * np.eye(6))
    levels = rng.normal(0, 3, (200, 1, 6))
    recordings = process.simulate(200 * 50, random_state=rng).to_numpy().reshape(200, 50, 6)[:, :length] + levels
    model = VAR().fit(list(recordings))
    assert model.coefs_[0].diagonal().mean() == pytest.approx(0.4, abs=0.03)
    assert_allclose(model.forecast(20).iloc[-1], levels[-1, 0], atol=5 / length**0.5)
    assert_allclose(model.forecast(20, history=recordings[0]).iloc[-1], levels[0, 0], atol=5 / length**0.5)


def test_intervals_widen_in_a_volatile_spell(rng):
    rows = rng.standard_normal((600, 8)) * np.repeat([1, 3, 1, 3, 1, 3], 100)[:, None]
    model = VAR().fit(rows)
    calm, stormy = (model.forecast_interval(1, history=rows[:end]) for end in (500, 600))
    assert (calm.upper - calm.mean).mean(axis=None) == pytest.approx(1.96, rel=0.25)
    assert (stormy.upper - stormy.mean).mean(axis=None) == pytest.approx(3 * 1.96, rel=0.25)


def test_intervals_have_the_residuals_tails(rng):
    rows = rng.standard_t(3, (1500, 8))
    model = VAR().fit(rows)
    for level in (0.68, 0.95, 0.99):
        interval = model.forecast_interval(1, level)
        assert (interval.upper - interval.mean).mean(axis=None) == pytest.approx(
            student.ppf(0.5 + level / 2, 3), rel=0.1
        )
