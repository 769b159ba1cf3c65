import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec.analyses.dca import analysis as dca_analysis
from lagspec.analyses.dca import section as dca_section
from lagspec.analyses.prepare import prepare
from lagspec.analyses.var import analysis as var_analysis
from lagspec.analyses.var import section as var_section
from lagspec.files import read_result, write_result


def test_forecasts_are_in_the_original_units_even_for_a_series_that_ends_early(tmp_path, rng):
    growth = 0.01 + 0.001 * rng.standard_normal((200, 3))
    prices = pd.DataFrame(
        100 * np.exp(growth.cumsum(axis=0)), pd.date_range("2000", periods=200, freq="MS"), list("abc")
    )
    prices.assign(c=prices["c"][:-3]).to_csv(tmp_path / "prices.csv")
    dataset = prepare([str(tmp_path / "prices.csv")], "table", transform=["log", "diff"])["dataset"]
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
    result = prepare(sorted(map(str, tmp_path.iterdir())), "table", start=10, end=69)
    last = result["dataset"].recordings[1]
    assert_allclose(last["a"] * frames[1]["a"][10:70].std() + frames[1]["a"][10:70].mean(), frames[1]["a"][10:70])
    assert "not in every file: 'd', 'e'" in " ".join(result["reading"]["notes"])
    assert dca_analysis.analyse(result["dataset"]).scores.shape[0] == 120


@pytest.mark.parametrize(("n_times", "n_series"), [(12, 3), (60, 1), (30, 50), (80, 2)])
@pytest.mark.parametrize("has_constant", [False, True])
def test_small_and_odd_tables_get_both_sections(n_times, n_series, has_constant, tmp_path, rng):
    frame = pd.DataFrame(rng.standard_normal((n_times, n_series))).add_prefix("x")
    (frame.assign(level=2.5) if has_constant else frame).to_csv(path := tmp_path / "table.csv", index=False)
    dataset = prepare([str(path)], "table")["dataset"]
    for analysis, report, name in ((var_analysis, var_section, "forecast"), (dca_analysis, dca_section, "scores")):
        write_result(report.section(analysis.analyse(dataset)), tmp_path / name)
        assert np.isfinite(read_result(tmp_path / name / f"{name}.csv").iloc[:, -1]).all()
