"""Files of format 1 must open for ever. Never write them again: a later format needs files of its own."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec import load

HERE = Path(__file__).parent


def stored(name):
    return pd.read_csv(HERE / f"{name}.csv", index_col=0, parse_dates=True)


def test_a_var_gives_the_results_that_it_gave_when_saved():
    """It has simulated series with a trend, a season, an exogenous series, outliers and a ragged end."""
    model = load(HERE / "var_format_1.npz")
    interval = model.forecast_interval(4, exog=[[0.0], [1], [2], [3]])
    expected = stored("var_format_1")
    assert list(interval.mean.index) == list(expected.index)
    assert list(interval.mean) == ["a", "b", "c"]
    assert_allclose(pd.concat([interval.mean, interval.upper], axis=1), expected, rtol=1e-6)
    assert model.impulse_response(2, "orthogonalized").sum() == pytest.approx(10.83528590)
    assert "a linear trend and a yearly season" in model.summary()


@pytest.mark.parametrize("name", ["pca_format_1", "causal_pca_format_1"])
def test_a_dynamic_pca_gives_the_scores_that_it_gave_when_saved(name):
    expected = stored(name)
    scores = load(HERE / f"{name}.npz").transform(expected.drop(columns="component_1"))
    assert_allclose(scores["component_1"], expected["component_1"], rtol=1e-6)
