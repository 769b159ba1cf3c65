import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.api import VAR as TheirVAR

import lagspec
from lagspec import VAR, Sparse, VARProcess
from lagspec.benchmarks.calibration import bands
from lagspec.checks import DataWarning
from lagspec.var.bands import interval
from lagspec.var.measures.responses import KINDS

COEFS = [[[0.5, 0.3, 0], [-0.2, 0.4, 0.25], [0.1, 0, -0.3]], [[-0.3, 0, 0.2], [0.15, -0.2, 0], [0, 0.35, 0.1]]]
PROCESS = VARProcess(COEFS, None, [[1, 0.3, -0.2], [0.3, 2, 0.5], [-0.2, 0.5, 0.7]], list("abc"))
QUICK = {"n_draws": 60, "random_state": 0}


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("kind", ["unit", "orthogonalized"])
def test_least_squares_agrees_with_statsmodels(kind, cumulative):
    series = PROCESS.simulate(3000, random_state=0)
    theirs = TheirVAR(series).fit(2).irf(5)
    errors = (theirs.cum_effect_stderr if cumulative else theirs.stderr)(orth=kind != "unit")
    band = VAR(None, 2).fit(series).response_interval(5, kind, cumulative=cumulative, n_draws=2000, random_state=0)
    assert_allclose(band.upper - band.lower, 2 * 1.645 * errors, rtol=0.13, atol=1e-6)
    assert (np.abs(band.median - band.mean) <= 0.25 * errors + 1e-6).all()


def test_a_generalized_shock_is_an_orthogonalized_one_that_comes_first():
    model = VAR(None, 2).fit(PROCESS.simulate(400, random_state=0))
    one, other = (model.response_interval(4, kind, shocks="a", n_draws=2000, random_state=0) for kind in KINDS[1:])
    assert_allclose(one.upper - one.lower, other.upper - other.lower, rtol=0.1)


@pytest.mark.parametrize(
    "trial",
    [
        bands.Trial(VAR("sparse"), bands.dense, 20, 200),
        bands.Trial(VAR(Sparse(alpha=10.0)), bands.sparse, 20, 200),
        bands.Trial(VAR(), bands.persistent, 20, 300),
        bands.Trial(VAR(), bands.sparse, 10, 300, bands.awkward),
    ],
    ids=["dense", "all shrunk to zero", "persistent", "recordings, gaps and exog"],
)
def test_bands_cover(trial, rng):
    rates = pd.DataFrame([trial(rng) for _ in range(4)]).mean()
    assert 0.85 < rates.mean() < 0.95
    assert rates.min() > 0.78


def test_most_of_the_bias_of_many_persistent_series_is_taken_out(rng):
    model = VAR(None).fit(VARProcess(0.8 * np.eye(30)).simulate(300, random_state=rng))
    band = model.response_interval(1, **QUICK)
    bias = 0.8 - band.mean[1].diagonal().mean()
    assert bias > 0.06
    assert abs(0.8 - band.median[1].diagonal().mean()) < bias / 2


@pytest.mark.parametrize("kind", KINDS)
def test_units_do_not_matter(kind):
    series = PROCESS.simulate(200, random_state=0)
    units = np.array([1e30, 1, 1e-30])
    band = VAR("sparse", 2).fit(series).response_interval(4, kind, **QUICK)
    other = VAR("sparse", 2).fit(series * units).response_interval(4, kind, **QUICK)
    factors = units[:, None] / (units if kind == "unit" else 1)
    assert_allclose(other.upper / factors, band.upper, atol=1e-4)


def test_a_band_is_labelled_and_holds_the_fit():
    model = VAR("sparse", 2).fit(PROCESS.simulate(200, random_state=0))
    band = model.response_interval(4, "generalized", shocks=["c", "a"], cumulative=True, **QUICK)
    assert_array_equal(band.mean, model.impulse_response(4, "generalized", shocks=["c", "a"], cumulative=True))
    assert ((band.lower <= band.mean) & (band.mean <= band.upper)).all()
    assert band.to_frame()["upper"]["c", "b", 3] == band.upper[3, 1, 0]
    narrow = model.response_interval(4, "generalized", shocks=["c", "a"], cumulative=True, level=0.5, **QUICK)
    assert ((band.lower <= narrow.lower) & (narrow.upper <= band.upper)).all()


def test_the_seed_alone_decides_the_draws(monkeypatch):
    model = VAR("sparse").fit(PROCESS.simulate(100, random_state=0))
    band = model.response_interval(3, **QUICK)
    monkeypatch.setattr(interval, "thread_map", lambda function, items: [function(item) for item in items[::-1]])
    assert_allclose(model.response_interval(3, shocks="b", **QUICK).lower, band.lower[..., [1]], atol=1e-6)


@pytest.mark.parametrize("structure", [None, "sparse", "group-sparse", "sparse+low-rank"])
def test_constant_and_duplicate_series_leave_the_others_bands_alone(structure):
    series = PROCESS.simulate(400, random_state=0)
    settings = {"shocks": "a", "n_draws": 400, "random_state": 0}
    band = VAR(structure, 2).fit(series).response_interval(3, "generalized", **settings)
    wider = VAR(structure, 2).fit(series.assign(flat=3.0, twin=series["b"]))
    other = wider.response_interval(3, "generalized", **settings)
    assert not other.upper[:, 3].any()
    assert_allclose((other.upper - other.lower)[:, :3], band.upper - band.lower, rtol=0.35)


def test_the_monetary_shock(reference):
    table = pd.read_csv(reference / "fred_md.csv", index_col=0).loc["1/1/1965":"6/1/1995"].reset_index(drop=True)
    series = table[["INDPRO", "UNRATE", "CPIAUCSL", "PPICMM", "FEDFUNDS", "NONBORRES", "M1SL"]].copy()
    logged = series.columns.difference(["UNRATE", "FEDFUNDS"])
    series[logged] = 100 * np.log(series[logged])
    with pytest.warns(DataWarning):
        model = VAR(None, 12).fit(series)
    band = model.response_interval(48, "orthogonalized", shocks="FEDFUNDS", n_draws=2000, random_state=0)
    assert band.mean[24, 0, 0] / band.mean[0, 4, 0] == pytest.approx(-0.43, abs=0.005)
    errors = TheirVAR(series).fit(12).irf(48).stderr(orth=True)[1:, :, 4]
    ratios = (band.upper - band.lower)[1:, :, 0] / (2 * 1.645 * errors)
    assert ratios.min() > 0.8
    assert np.median(ratios[:12]) < 1.5  # wider for the volatility of 1980
    assert ratios.max() < 3  # far ahead, the draws near a unit root fan out, but must not explode


def test_what_cannot_be_done_is_refused(tmp_path):
    model = VAR(None).fit(PROCESS.simulate(100, random_state=0))
    for settings, message in [({"level": 90}, "level"), ({"n_draws": 10}, "at least 20"), ({"shocks": "z"}, "'z'")]:
        with pytest.raises(ValueError, match=message):
            model.response_interval(3, **settings)
    with pytest.raises(MemoryError, match="shocks"):
        model.response_interval(10**9)
    model.save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="training data"):
        lagspec.load(tmp_path / "model.npz").response_interval(3)


@pytest.mark.parametrize("n_times", [25, 200])
@pytest.mark.parametrize("kind", ["unit", "generalized"])
def test_draws_are_the_same_without_their_matrices(n_times, kind, monkeypatch, rng):
    model = VAR("ridge", 3).fit(VARProcess(0.5 * np.eye(12)).simulate(n_times, random_state=rng).assign(flat=1.0))
    bands = []
    for passes in (0, 100):
        monkeypatch.setattr("lagspec.var.bands.draws.PASSES_PER_STATE", passes)
        bands.append(model.response_interval(5, kind, shocks=[0, 3], n_draws=25, random_state=0))
    for bound in ("lower", "median", "upper"):
        assert_allclose(getattr(bands[0], bound), getattr(bands[1], bound), atol=1e-5)
