"""The future of exogenous series."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec.analyses.patterns import continued
from lagspec.analyses.prepare import prepare
from lagspec.analyses.var.analysis import analyse

TIMES = np.arange(1.0, 213)
PATTERNS = {
    "trend": TIMES,
    "decimal years": (1990 + TIMES / 12).round(3),
    "square": TIMES**2,
    "december": TIMES % 12 == 0,
    "sine": np.sin(2 * np.pi * TIMES / 52).round(5),
    "shift": TIMES > 70,
}


@pytest.mark.parametrize("name", PATTERNS)
def test_an_exact_pattern_is_continued_across_gaps(name):
    values = PATTERNS[name].astype(float)
    past = values[:200].copy()
    past[[3, 100, 199]] = np.nan
    assert_allclose(continued(past, 12), values[200:], atol=1e-3)


def test_noise_and_prices_have_no_pattern(rng):
    assert continued(rng.standard_normal(200), 3) is None
    assert continued(100 + TIMES + rng.standard_normal(212).cumsum(), 3) is None


def analysed(frame, folder, **entry):
    frame.set_axis(pd.date_range("2000", periods=len(frame), freq="MS", name="date")).to_csv(folder / "a.csv")
    dataset = prepare([str(folder / "a.csv")], "table", exog=["x"], **entry)["dataset"]
    return analyse(dataset, structure="none", lags=1, exog=["x"], n_test=1)


@pytest.mark.parametrize("entry", [{}, {"columns": ["y"]}, {"columns": ["x", "y"]}])
def test_a_trend_column_goes_on_rising(entry, tmp_path, rng):
    frame = pd.DataFrame({"x": np.arange(1, 201), "y": 0.5 * np.arange(1, 201) + rng.standard_normal(200)})
    result = analysed(frame, tmp_path, **entry)
    assert_allclose(result.forecast.mean["y"], 0.5 * np.arange(201, 213), atol=0.5)
    assert "exact trend" in result.assumptions[0]


def test_a_dummy_is_not_logged_with_the_series(tmp_path, rng):
    december = (np.arange(1, 241) % 12 == 0).astype(int)
    frame = pd.DataFrame({"x": december, "y": np.exp(december + 0.01 * rng.standard_normal(240))})
    assert_allclose(analysed(frame, tmp_path, transform=["log"]).forecast.mean["y"], np.exp(december[:12]), rtol=0.01)


def test_last_rows_with_only_exog_are_a_scenario(tmp_path, rng):
    x = rng.standard_normal(212)
    frame = pd.DataFrame({"x": x, "y": 3 * x + 0.01 * rng.standard_normal(212)})
    frame.loc[200:, "y"] = np.nan
    forecast = analysed(frame, tmp_path).forecast.mean["y"]
    assert_allclose(forecast, 3 * x[200:], atol=0.02)
    assert forecast.index[0] == pd.Timestamp(2016, 9, 1)


def test_an_unknown_future_widens_the_intervals(tmp_path, rng):
    x = rng.standard_normal(1000)
    forecast = analysed(pd.DataFrame({"x": x, "y": 3 * x + rng.standard_normal(1000)}), tmp_path).forecast
    assert (forecast.upper - forecast.lower)["y"].mean() == pytest.approx(2 * 1.96 * 10**0.5, rel=0.15)
