import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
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
    assert found.mean.index.equals(expected.mean.index)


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
