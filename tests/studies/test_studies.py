import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec.analyses import datasets
from lagspec.files import read_result, write_result
from lagspec.papers.dca.models import paper_model
from lagspec.papers.trials import run_batch
from lagspec.papers.var.models import spectral_peak
from lagspec.pipeline.config import load_config
from lagspec.report import dca_section, var_section
from lagspec.spectral.spectrum import lag_covariances, spectral_density
from lagspec.studies import adhd, dca_analysis, highway, sp500, var_analysis
from lagspec.studies.benchmark import accuracy
from lagspec.studies.dca_spectrum import spectrum_errors
from lagspec.studies.var_tables import support_scores


def test_batching_and_order_do_not_change_a_trial():
    def batch(first, last, seed=0):
        rows = run_batch(
            "lagspec.studies.var_tables:sparse", "name", seed, first, last, {"d": 10, "n": 80}, density=0.2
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


def test_highway_masks_reach_their_scores(mirror):
    f1 = highway.study(mirror, 1, False)["scores"].set_index(["method", "mask"])["f1"]
    assert f1["AltPGD", "plain"] >= 0.82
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


def test_forecasts_are_in_the_original_units_even_for_a_series_that_ends_early(tmp_path, rng):
    growth = 0.01 + 0.001 * rng.standard_normal((200, 3))
    prices = pd.DataFrame(
        100 * np.exp(growth.cumsum(axis=0)), pd.date_range("2000", periods=200, freq="MS"), list("abc")
    )
    prices.assign(c=prices["c"][:-3]).to_csv(tmp_path / "prices.csv")
    dataset = datasets.prepare([str(tmp_path / "prices.csv")], "table", transform=["log", "diff"])["dataset"]
    forecast = var_analysis.analyse(dataset, lags=1).forecast
    assert_allclose(forecast.mean.iloc[-1], prices.iloc[-1] * np.exp(0.12), rtol=0.01)
    assert_allclose(np.log(forecast.upper / forecast.mean).iloc[-1], 1.96 * 0.001 * 12**0.5, rtol=0.25)


def test_recordings_are_matched_by_name_selected_and_put_on_one_scale(tmp_path, rng):
    frames = [
        pd.DataFrame(rng.normal(50 * k, 1 + k, (80, 4)), columns=list(names))
        for k, names in enumerate(["abcd", "cbae"])
    ]
    for k, frame in enumerate(frames):
        frame.to_csv(tmp_path / f"{k}.csv")
    result = datasets.prepare(sorted(map(str, tmp_path.iterdir())), "table", start=10, end=69)
    last = result["dataset"].recordings[1]
    assert_allclose(last["a"] * frames[1]["a"][10:70].std() + frames[1]["a"][10:70].mean(), frames[1]["a"][10:70])
    assert "not in every file: 'd', 'e'" in result["reading"]["notes"][0]
    assert dca_analysis.analyse(result["dataset"]).scores.shape[0] == 120


@pytest.mark.parametrize(("n_times", "n_series"), [(12, 3), (60, 1), (30, 50), (80, 2)])
@pytest.mark.parametrize("has_constant", [False, True])
def test_small_and_odd_tables_get_both_sections(n_times, n_series, has_constant, tmp_path, rng):
    frame = pd.DataFrame(rng.standard_normal((n_times, n_series))).add_prefix("x")
    (frame.assign(level=2.5) if has_constant else frame).to_csv(path := tmp_path / "table.csv", index=False)
    dataset = datasets.prepare([str(path)], "table")["dataset"]
    for analysis, report, name in ((var_analysis, var_section, "forecast"), (dca_analysis, dca_section, "scores")):
        write_result(report.section(analysis.analyse(dataset)), tmp_path / name)
        assert np.isfinite(read_result(tmp_path / name / f"{name}.csv").iloc[:, -1]).all()


@pytest.mark.parametrize("name", load_config({})["accuracy"])
def test_each_accuracy_study_runs_its_first_case(name):
    case = load_config({})["accuracy"][name]["cases"][0]
    table = accuracy.run_cases(f"{accuracy.__name__}:{name}", name, 1, [case])
    assert table["mean"].between(0, 1.05).all()
