import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.api import VAR as TheirVAR

from lagspec import VAR, VARProcess
from lagspec.var.measures import spillovers

PROCESS = VARProcess([[0.8, 0, 0], [0.5, -0.4, 0], [0, 0.2, 0.3]], None, 0.8 * np.eye(3) + 0.2, list("abc"))

# As R's Spillover package prints it.
PUBLISHED = [
    [88.757, 7.291, 0.345, 3.606],
    [10.214, 81.446, 2.727, 5.614],
    [0.468, 3.696, 93.694, 2.142],
    [5.692, 7.026, 1.548, 85.735],
]


def test_diebold_and_yilmazs_table(markets):
    spill = VAR(None, 4).fit(markets).connectedness(10)
    assert_allclose(spill.table, PUBLISHED, atol=5e-4)
    assert spill.total == pytest.approx(12.592, abs=5e-4)
    assert spill.from_others["Stocks"] == pytest.approx(100 - 88.757, abs=1e-3)
    assert spill.to_others["Stocks"] == pytest.approx(10.214 + 0.468 + 5.692, abs=2e-3)
    assert spill.to_frame().loc["Net", "Stocks"] == spill.net["Stocks"] == pytest.approx(5.131, abs=2e-3)


def test_orthogonalized_shares_are_those_of_statsmodels():
    series = PROCESS.simulate(200, random_state=0)
    theirs = TheirVAR(series).fit(2).fevd(7).decomp[:, -1]
    assert_allclose(VAR(None, 2).fit(series).connectedness(7, "orthogonalized").table, 100 * theirs)


@pytest.mark.parametrize("steps", [1, 10, 100])
def test_bands_add_up_to_the_whole(steps, monkeypatch):
    monkeypatch.setattr(spillovers, "MOST_VALUES", 30)
    whole = PROCESS.connectedness(steps)
    parts = PROCESS.connectedness(steps, bands=[(0, 0.013), (0.013, 0.21), (0.21, 0.5)])
    assert_allclose(sum(part.table for part in parts), whole.table)
    assert_allclose(sum(part.net for part in parts), whole.net, atol=1e-10)
    assert sum(part.total for part in parts) == pytest.approx(whole.total)
    assert whole.within == pytest.approx(whole.total)


def test_a_band_is_the_integral_of_the_spectrum():
    def integral(low, high):
        shifts = np.exp(-2j * np.pi * np.linspace(low, high, 4001))[:, None, None]
        responses = np.linalg.inv(np.eye(3) - shifts * PROCESS.coefs[0]) @ PROCESS.noise_covariance
        return np.trapezoid(np.abs(responses) ** 2, dx=(high - low) / 4000, axis=0)

    (ours,) = PROCESS.connectedness(200, bands=[(8, 12)], sampling_rate=100)
    assert ours.band == (8, 12)
    assert_allclose(ours.table, 100 * integral(0.08, 0.12) / integral(0, 0.5).sum(axis=1, keepdims=True), rtol=1e-6)


def test_a_constant_series_changes_nothing():
    series = PROCESS.simulate(200, random_state=0)
    expected = VAR(None).fit(series).connectedness().total
    assert VAR(None).fit(series.assign(flat=2.0)).connectedness().total == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("bands", [(0, 0.1), [(0.2, 0.1)], [(0, 3.14)], [(0, 0.1), (0.1,)], []])
def test_bad_bands_are_refused(bands):
    with pytest.raises(ValueError, match="bands"):
        PROCESS.connectedness(bands=bands)


def test_cumulative_responses_are_those_of_statsmodels():
    series = PROCESS.simulate(200, random_state=0)
    ours = VAR(None, 2).fit(series).impulse_response(6, "orthogonalized", cumulative=True)
    assert_allclose(ours, TheirVAR(series).fit(2).irf(6).orth_cum_effects, atol=1e-12)
