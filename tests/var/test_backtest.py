import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.ar_model import AutoReg, ar_select_order

from lagspec import VAR, GroupSparse, Sparse, VARProcess
from lagspec.var.baselines import Autoregression
from lagspec.var.evaluation import backtest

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
    ours = Autoregression(8).fit(frame).predictor_.process.coefs.diagonal(axis1=1, axis2=2)
    orders = [len(ar_select_order(frame[name], 8, "bic").ar_lags) for name in frame]
    assert max(orders) == 3
    for own, name, order in zip(ours.T, frame, orders, strict=True):
        assert_allclose(own[own != 0], AutoReg(frame[name], order).fit().params.iloc[1:])


@pytest.mark.parametrize("structure", [Sparse(weights=1 + np.eye(3)), GroupSparse(groups=["x", "x", "y"])])
def test_a_late_series_leaves_positional_settings_in_place(structure, frame):
    frame.iloc[:260, 2] = np.nan
    assert VAR(structure).backtest(frame).errors["var"].count().tolist() == [60, 60, 36]
