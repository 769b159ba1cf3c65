import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.ar_model import AutoReg, ar_select_order

from lagspec import VAR, GroupSparse, Sparse, VARProcess
from lagspec.var.baselines import Autoregression
from lagspec.var.evaluation import backtest
from lagspec.var.scores import Backtest

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


@pytest.fixture
def frame():
    coefs = np.array([[[0.5, 0, 0], [0.5, 0, 0], [0, 0, 0.2]], np.zeros((3, 3)), np.diag([0, 0, 0.5])])
    rows = VARProcess(coefs, [1, 2, 3], names=list("abc")).simulate(300, random_state=0)
    return rows.set_axis(pd.date_range("1990", periods=300, freq="MS"))


class Wrapped:
    """A VAR that a backtest can reach only as it would a user's own forecaster."""

    def fit(self, X, exog=None):
        self.model = VAR(None, 2).fit(X, exog=exog)

    def forecast(self, steps, history, exog=None):
        return self.model.forecast(steps, history=history, exog=exog)


@pytest.mark.parametrize("has_exog", [False, True])
def test_any_forecaster_gets_the_same_rows_as_a_var(has_exog, frame, rng):
    frame.iloc[[270, 271, 285], 1] = np.nan
    exog = pd.DataFrame({"z": rng.standard_normal(300)}, frame.index) if has_exog else None
    errors = backtest({"own": Wrapped(), "var": VAR(None, 2)}, frame, 40, horizon=3, exog=exog).errors
    assert errors["var"].notna().sum().tolist() == [40, 37, 40]
    assert_allclose(errors["own"], errors["var"], atol=1e-8)


def test_the_autoregression_is_statsmodels_at_the_order_of_bic(frame):
    ours = Autoregression(8).fit(frame).estimate_.coefs.diagonal(axis1=1, axis2=2)
    orders = [len(ar_select_order(frame[name], 8, "bic").ar_lags) for name in frame]
    assert max(orders) == 3
    for own, name, order in zip(ours.T, frame, orders, strict=True):
        assert_allclose(own[own != 0], AutoReg(frame[name], order).fit().params.iloc[1:])


@pytest.mark.parametrize("structure", [Sparse(weights=1 + np.eye(3)), GroupSparse(groups=["x", "x", "y"])])
def test_a_late_series_leaves_positional_settings_in_place(structure, frame):
    frame.iloc[:260, 2] = np.nan
    assert VAR(structure).backtest(frame).errors["var"].count().tolist() == [60, 60, 36]


def test_several_horizons_are_each_the_backtest_of_that_horizon(frame):
    together = VAR(None).backtest(frame, 10, horizon=[1, 4], refit_every=1)
    for horizon in (1, 4):
        alone = VAR(None).backtest(frame, 10, horizon=horizon, refit_every=1)
        assert_allclose(together.at(horizon).errors["var"], alone.errors["var"])
    assert together.by_horizon[["horizon", "method"]].iloc[[0, -1]].to_numpy().tolist() == [[1, "var"], [4, "ar"]]


def test_only_a_real_gain_is_beyond_chance():
    rows = VARProcess([[0.5, 0, 0], [0.5, 0, 0], [0, 0, 0.2]], names=list("abc")).simulate(1500, random_state=0)
    gains = VAR(None).backtest(rows, 1000).gains()
    assert gains.loc["b", "gain"] > 0.1
    assert gains.index[gains["beyond_chance"] & (gains["gain"] > 0)].tolist() == ["b"]


@pytest.mark.parametrize("horizon", [1, 6])
def test_the_test_of_gains_keeps_its_level_with_overlapping_errors(horizon, rng):
    errors = {name: pd.DataFrame(rng.standard_normal((120, 600))).rolling(horizon).sum() for name in ("var", "ar")}
    p_values = Backtest({horizon: errors}, pd.Series(np.ones(600)), horizon).gains()["p_value"]
    assert 0.02 < np.mean(p_values < 0.05) < 0.08


def test_a_backtest_gives_each_recording_its_own_mean(rng):
    recordings = [rng.standard_normal((30, 3)) + rng.normal(0, 10, 3) for _ in range(20)]
    errors = backtest({"var": VAR()}, recordings, 60).errors["var"]
    assert errors.abs().median().max() < 1


def test_fits_side_by_side_give_the_same_errors(monkeypatch, rng):
    series = rng.standard_normal((300, 3))
    monkeypatch.setattr("lagspec.kernels.n_threads", lambda: 1)
    alone = VAR().backtest(series)
    monkeypatch.setattr("lagspec.kernels.n_threads", lambda: 3)
    together = VAR().backtest(series)
    for method, errors in alone.errors.items():
        pd.testing.assert_frame_equal(together.errors[method], errors)
