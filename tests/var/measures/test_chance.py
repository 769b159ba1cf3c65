import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec import VAR, VARProcess, load

N_SERIES = 200
N_TIMES = 100
SHARED = {
    "independent": np.zeros((N_SERIES, N_SERIES)),
    "factor": np.full((N_SERIES, N_SERIES), 0.2),
    "blocks": np.kron(np.eye(N_SERIES // 4), np.full((4, 4), 0.6)),
    "half in a factor": np.kron([[0.5, 0], [0, 0]], np.ones((N_SERIES // 2, N_SERIES // 2))),
}


def truth(noise):
    correlation = SHARED[noise].copy()
    np.fill_diagonal(correlation, 1)
    return VARProcess(0.4 * np.eye(N_SERIES), None, correlation)


@pytest.mark.parametrize("noise", SHARED)
def test_connectedness_does_not_count_chance(noise):
    process = truth(noise)
    model = VAR().fit(process.simulate(N_TIMES, random_state=0))
    assert model.connectedness().total == pytest.approx(process.connectedness().total, abs=7)


@pytest.mark.parametrize("lags", [1, 4])
def test_chance_raises_the_total_of_least_squares_as_the_manual_says(lags):
    samples = (VARProcess(own_lag * np.eye(20)).simulate(4000, random_state=0) for own_lag in (0, 0.9))
    white, persistent = (VAR(None, lags).fit(series).connectedness().total for series in samples)
    assert white == pytest.approx(100 * (lags + 1) * 20 / 4000, rel=0.25)
    assert persistent > white


def test_spillovers_stay_inside_their_blocks():
    model = VAR().fit(truth("blocks").simulate(N_TIMES, random_state=1))
    outside = model.connectedness().table.to_numpy() * (SHARED["blocks"] == 0)
    assert outside.sum(axis=1).mean() < 8


def test_shared_volatility_is_not_taken_for_correlation(rng):
    rows = rng.standard_normal((300, 100)) * np.exp(0.4 * rng.standard_normal((300, 1)))
    assert VAR("sparse").fit(rows).connectedness().total < 6


def test_windows_do_not_count_chance(rng):
    assert VAR().rolling_connectedness(rng.standard_normal((130, 60)), 100, every=10)["total"].max() < 7


def test_every_measure_follows_from_the_covariance_that_is_shown(tmp_path):
    model = VAR().fit(truth("blocks").simulate(N_TIMES, random_state=2).iloc[:, :16])
    model.save(tmp_path / "model.npz")
    for other in (VARProcess(model.coefs_, None, model.noise_covariance_), load(tmp_path / "model.npz")):
        for kind in ("generalized", "orthogonalized"):
            assert_allclose(other.impulse_response(3, kind), model.impulse_response(3, kind), atol=1e-8)
        for measure in ("coherence", "partial_coherence"):
            assert_allclose(other.spectral(measure, [0.1]), model.spectral(measure, [0.1]), atol=1e-8)


def test_variances_duplicates_and_constants_are_kept():
    series = truth("factor").simulate(N_TIMES, random_state=3)
    model = VAR("sparse").fit(series.assign(copy=series[0], flat=1.0))
    covariance = model.noise_covariance_
    assert_allclose(covariance.diagonal(), model.process_.noise.covariance.diagonal())
    assert np.linalg.eigvalsh(covariance).min() > -1e-10
    assert covariance[0, -2] == pytest.approx(covariance[0, 0], rel=0.02)
    assert not covariance[-1].any()


def test_the_default_agrees_with_diebold_and_yilmaz(markets):
    assert VAR(lags=4).fit(markets).connectedness().total == pytest.approx(12.59, abs=1)
