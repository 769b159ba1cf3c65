import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.api import VAR as TheirVAR

from lagspec import VAR, LowRank, Sparse, VARProcess
from lagspec.checks import DataWarning

LINKED = VARProcess([[0.5, 0, 0], [0.7, 0.3, 0], [0, 0.7, 0.2]], names=list("abc"))
APART = VARProcess(0.4 * np.eye(3), names=list("abc"))


@pytest.fixture
def series():
    return LINKED.simulate(160, random_state=0).set_axis(pd.bdate_range("2020", periods=160))


def test_least_squares_windows_are_those_of_statsmodels(series):
    rolling = VAR(None, 2).rolling_connectedness(series, 100, 6, "orthogonalized")
    assert rolling.index.equals(series.index[99:])
    for first in (0, 55, 60):
        shares = 100 * TheirVAR(series.to_numpy()[first : first + 100]).fit(2).fevd(6).decomp[:, -1]
        assert rolling["total"].iloc[first] == pytest.approx(100 - shares.trace() / 3)
        assert rolling["net: a"].iloc[first] == pytest.approx(shares[:, 0].sum() - 100)
        assert rolling["from: c"].iloc[first] == pytest.approx(100 - shares[2, 2])


@pytest.mark.parametrize("structure", [None, Sparse(alpha=0.1), Sparse(alpha=0.2) + LowRank(alpha=0.2)])
def test_a_window_with_a_given_penalty_is_a_fit_to_its_rows(structure, series, rng):
    exog = pd.DataFrame({"known": rng.standard_normal(160)}, series.index)
    model = VAR(structure, 2, tol=1e-10)
    rolling = model.rolling_connectedness(series, 100, every=7, exog=exog)
    assert not hasattr(model, "coefs_")
    assert rolling.index[-1] == series.index[-1]
    spill = model.fit(series[-107:-7], exog=exog[-107:-7]).connectedness()
    assert_allclose(rolling.filter(like="to: ").iloc[-2], spill.to_others, atol=0.01)


@pytest.mark.parametrize("structure", ["auto", "sparse", "group-sparse", "low-rank"])
def test_a_change_of_regime_shows_in_any_units(structure):
    series = pd.concat([APART.simulate(300, random_state=0), LINKED.simulate(300, random_state=1)], ignore_index=True)
    model = VAR(structure, "auto", max_lags=2)
    total = model.rolling_connectedness(series, 150, every=50)["total"]
    assert total.loc[:299].max() < 8
    assert total.loc[449:].between(20, LINKED.connectedness().total + 10).all()
    other = model.rolling_connectedness(series.assign(flat=1.0) * [1e6, 1, 1e-6, 1], 150, every=50)["total"]
    assert_allclose(other, total, atol=1.5)


@pytest.mark.parametrize("structure", ["auto", "sparse"])
def test_tuning_adds_no_jumps(structure, markets):
    plain = VAR(None, 4).rolling_connectedness(markets[-700:])["total"]
    tuned = VAR(structure, 4).rolling_connectedness(markets[-700:])["total"]
    assert (tuned - plain).diff().abs().max() < 2  # the data themselves move least squares by up to 3 points a day
    assert tuned.diff().std() < 1.1 * plain.diff().std()
    assert tuned.corr(plain) > 0.9


@pytest.mark.parametrize("structure", [None, "auto", "sparse"])
def test_windows_before_a_series_starts_are_empty(structure, series):
    series.iloc[:70, 1] = np.nan
    series.iloc[120, 0] = np.nan
    with pytest.warns(DataWarning, match="windows have too few"):
        total = VAR(structure).rolling_connectedness(series, 60, every=10)["total"]
    assert total[:4].isna().all()
    assert total[5:].between(5, 60).all()


def test_what_cannot_be_done_is_refused(series):
    with pytest.raises(ValueError, match="longer than the series"):
        VAR().rolling_connectedness(series, 200)
    with pytest.raises(ValueError, match="use a structure"):
        VAR(None, 12).rolling_connectedness(series, 40)
    with pytest.raises(ValueError, match="one recording"):
        VAR().rolling_connectedness([series, series], 100)
    with pytest.raises(ValueError, match="No window has"):
        VAR().rolling_connectedness(series.assign(b=series["b"][:20]), 100)
