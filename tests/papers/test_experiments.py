import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec.papers.dca.adhd import experiment as adhd
from lagspec.papers.dca.models import paper_model
from lagspec.papers.dca.spectrum_error.experiment import spectrum_errors
from lagspec.papers.trials import run_batch
from lagspec.papers.var.highway import experiment as highway
from lagspec.papers.var.models import spectral_peak
from lagspec.papers.var.sp500 import experiment as sp500
from lagspec.papers.var.tables.experiment import support_scores
from lagspec.spectral.spectrum import lag_covariances, spectral_density


def test_batching_and_order_do_not_change_a_trial():
    def batch(first, last, seed=0):
        rows = run_batch(
            "lagspec.papers.var.tables.experiment:sparse", "name", seed, first, last, {"d": 10, "n": 80}, density=0.2
        )
        return rows.loc[rows["metric"] == "ee", "value"].tolist()

    later, earlier = batch(3, 4), batch(1, 2)
    assert batch(1, 4) == earlier + later
    assert len({*earlier, *later, *batch(1, 2, seed=1)}) == 12


def test_support_scores_follow_the_slides_definitions():
    found = support_scores(np.array([1, 0, 1, 0, 0, 0]), np.array([1, 1, 0, 0, 0, 0]))
    assert found == {"tpr": 50, "far": 25, "misses_over_zeros": 25}


def test_spectrum_errors_equal_the_direct_norms(rng):
    model, grid = paper_model(12, 2, 4, rng), np.arange(100) / 100
    covariances = lag_covariances(model.sample(500, rng), 6)
    direct = np.linalg.norm(spectral_density(covariances[:5], grid) - model.spectra(grid), axis=(1, 2)).mean() / 12
    assert spectrum_errors(model, covariances, "parzen")[4] == pytest.approx(direct)


def test_spectral_peak_of_an_ar1():
    assert spectral_peak(np.diag([0.2, -0.5])) == pytest.approx(4)


def test_the_kernel_does_not_underflow():
    found = adhd.kernel_average(np.array([7.0, 10, 20]), np.array([8.0, 12]), np.array([[1.0], [3]]), 0.01)
    assert_allclose(found.ravel(), [1, 2, 3])


def test_highway_masks_reach_their_scores_which_the_temporal_mean_does_not(mirror):
    f1 = highway.study(mirror, 1, False)["scores"].set_index(["method", "mask"])["f1"]
    assert f1["temporal mean", "plain"] < 0.8 < 0.82 <= f1["AltPGD", "plain"]
    assert f1["RobustPCA", "coherent"] >= 0.945


def test_live_prices_name_a_failed_ticker_and_never_fit_it(tmp_path, rng):
    sectors = np.repeat([sector for pair in sp500.PAIRS for sector in pair], 4)
    prices = (
        pd.DataFrame(np.exp(0.01 * rng.standard_normal((300, 16)).cumsum(axis=0))).add_prefix("T").assign(T3=np.nan)
    )
    prices.to_parquet(tmp_path / "yahoo.parquet")
    pd.DataFrame({"Symbol": prices.columns, "GICS Sector": sectors}).to_csv(tmp_path / "constituents.csv")
    tables = sp500.study(tmp_path, "yahoo.parquet", 0.1)
    assert list(tables["changes"]["ticker"]) == ["T3"]
    assert set(tables["stocks"]["ticker"]) == set(prices.columns) - {"T3"}
