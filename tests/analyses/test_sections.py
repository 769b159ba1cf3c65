"""Each analysis, from an entry to what its section says, on series whose truth is known."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec import VARProcess, load
from lagspec.analyses.prepare import prepare
from lagspec.files import read_result, write_result
from lagspec.pipeline.config import load_config
from lagspec.pipeline.entries import local_files, options_of, reading_settings
from lagspec.report.section import Section

# a drives b, and the surprises of b and c are correlated.
CHAIN = VARProcess(
    [[0.5, 0, 0], [0.6, 0.2, 0], [0, 0, 0.3]], None, [[1, 0, 0], [0, 1, 0.6], [0, 0.6, 1]], names=list("abc")
)


@pytest.fixture
def made(tmp_path, monkeypatch):
    """Write frames as files, and make one section of them. Return its findings and a reader of its tables."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda self, path, **_: path.touch())  # the slow part

    def make(analysis, frames, **entry):
        (tmp_path / "data").mkdir()
        for name, frame in (frames if isinstance(frames, dict) else {"one": frames}).items():
            frame.to_csv(tmp_path / f"data/{name}.csv", index=False)
        entry = load_config({"datasets": {"x": {"path": str(tmp_path / "data"), **entry}}})["datasets"]["x"]
        dataset = prepare(local_files(entry), "table", **reading_settings(entry))["dataset"]
        result = import_module(f"lagspec.analyses.{analysis}.analysis").analyse(dataset, **options_of(entry, analysis))
        write_result(import_module(f"lagspec.analyses.{analysis}.section").section(result), tmp_path / "section")
        findings = " ".join(Section.outline(tmp_path / "section")["findings"])
        return findings, lambda name: read_result(tmp_path / f"section/{name}.csv")

    return make


@pytest.mark.parametrize("by", ["lag", "pair"])
def test_the_vars_findings_name_its_edge_and_its_gain(by, made, tmp_path):
    findings, table = made("var", CHAIN.simulate(800, random_state=0), var={"lags": 1, "by": by, "fdr": 0.01})
    assert "The surest: a → b." in findings
    assert "the VAR beats the autoregression" in findings
    assert table("gains").query("horizon == 1").set_index("series")["beyond_chance"]["b"]
    assert_allclose(
        load(tmp_path / "section/model.npz").forecast(12).T.to_numpy().ravel(), table("forecast")["forecast"]
    )


def test_responses_of_logged_differences_are_levels_in_percent(made):
    growth = 0.01 * CHAIN.simulate(4000, random_state=0)
    frame = np.exp(growth.cumsum()).assign(c=100 * growth["c"])
    entry = {"transform": ["log", "diff"], "transform_of": {"c": []}, "var": {"structure": "none", "lags": 1}}
    findings, table = made("responses", frame, responses={"shocks": ["a", "c"], "n_draws": 50}, **entry)
    last = table("responses").query("step == 24").set_index(["shock", "series"])
    # In the long run a rises by 1/(1 - 0.5) percent, and b by 0.6/(1 - 0.2) of that. c, in levels, returns.
    assert_allclose(last.loc[[("a", "a"), ("a", "b"), ("c", "c")], "response"], [2, 1.5, 0], atol=0.15)
    assert last.loc["a", "unit"].tolist() == ["%", "%", "own units"]
    assert (last["lower"] <= last["upper"]).all()
    assert "b rises by 1." in findings


def test_connectedness_names_the_giver_and_its_bands_add_up(made):
    entry = {"var": {"structure": "none", "lags": 1}, "connectedness": {"bands": [[0, 0.1], [0.1, 0.5]], "window": 700}}
    findings, table = made("connectedness", CHAIN.simulate(750, random_state=0), **entry)
    assert "a gives the most" in findings
    assert "b receives the most" in findings
    total = table("table").set_index("receiver").loc["To others", "From others"]
    assert total == pytest.approx(CHAIN.connectedness(10).total, abs=3)
    assert table("band_totals")["total"].sum() == pytest.approx(total)
    assert_allclose(table("rolling")["total"], total, atol=2)


def test_a_rhythm_is_found_in_hertz_with_its_source(made):
    rhythm = 2 * 0.95 * np.cos(2 * np.pi * 10 / 100)
    process = VARProcess([[[rhythm, 0], [0.5, 0]], [[-(0.95**2), 0], [0, 0]]], names=["a", "b"])
    entry = {"var": {"structure": "none", "lags": 2}, "spectral": {"sampling_rate": 100, "measures": ["granger"]}}
    findings, table = made("spectral", process.simulate(4000, random_state=0), **entry)
    assert float(findings.split("peaks at ")[1].split()[0]) == pytest.approx(10, abs=0.4)
    assert "links are a → b" in findings
    power = table("power").set_index("frequency")
    assert np.median(power / table("welch").set_index("frequency").to_numpy()) == pytest.approx(1, abs=0.1)


def test_a_link_within_a_row(made):
    entry = {"var": {"lags": 1}, "instantaneous_network": {"fdr": 0.01}}
    findings, table = made("instantaneous_network", CHAIN.simulate(800, random_state=0), **entry)
    assert "1 link" in findings
    assert set(table("network").iloc[0][["source", "target"]]) == {"b", "c"}


@pytest.mark.parametrize("options", [{}, {"groups": {"with": "with_*", "without": ["without_*"]}}])
def test_an_edge_of_one_group(options, made):
    apart = VARProcess(np.diag([0.5, 0.2, 0.3]), names=list("abc"))
    frames = {f"with_{k}": CHAIN.simulate(200, random_state=k) for k in range(10)}
    frames |= {f"without_{k}": apart.simulate(200, random_state=10 + k) for k in range(10)}
    findings, _ = made("group_network", frames, group_network=options)
    assert "The surest: a → b" in findings
    assert ("with (10) and without (10)" in findings) == bool(options)


def test_the_components_that_are_scored_are_those_that_are_reported(made, tmp_path, rng):
    # The second factor appears only in the last fifth, so a fit to the rest would not choose it.
    factors = rng.standard_normal((500, 2)) * np.where(np.arange(500)[:, None] < 400, [1, 0], [1, 3])
    frame = pd.DataFrame(factors @ rng.standard_normal((2, 20)) + 0.5 * rng.standard_normal((500, 20))).add_prefix("x")
    findings, table = made("dca", frame, dca={"causal": True})
    model = load(tmp_path / "section/model.npz")
    assert model.causal
    assert model.n_components_ > 1
    assert f"With {model.n_components_} components" in findings
    assert set(table("held_out")["components"]) == {model.n_components_}


def test_noise_has_no_component(made, rng):
    findings, _ = made("dca", pd.DataFrame(rng.standard_normal((300, 20))).add_prefix("x"))
    assert "no common component" in findings
