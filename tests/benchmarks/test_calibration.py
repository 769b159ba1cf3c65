"""A small seeded slice of the calibration, held to its stored numbers, and the target that runs all of it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from lagspec.benchmarks.calibration.drawing import draw
from lagspec.benchmarks.calibration.scenario import Promise, Refused, Scenario, run_scenario
from lagspec.benchmarks.calibration.table import areas, label
from lagspec.files import read_result, write_result
from lagspec.pipeline.regression import table_differences

AREAS = areas()
EXPECTED = Path(__file__).with_name("expected")
SLICE_TRIALS = 1
COMPARED = ["method", "design", "rate", "mean", "low", "high", "answered", "verdict"]


@pytest.mark.parametrize("area", AREAS)
def test_the_slice_has_not_moved(area, tmp_path):
    table = pd.concat(run_scenario(scenario, SLICE_TRIALS) for scenario in AREAS[area])[COMPARED]
    if os.environ.get("LAGSPEC_ACCEPT"):
        write_result(table, EXPECTED / f"{area}.csv")
    advice = f"If the change is meant: LAGSPEC_ACCEPT=1 uv run pytest tests/benchmarks -k 'slice and {area}'"
    assert (EXPECTED / f"{area}.csv").exists(), advice
    write_result(table, tmp_path / "new.csv")
    lines = table_differences("calibration", read_result(tmp_path / "new.csv"), read_result(EXPECTED / f"{area}.csv"))
    assert not lines, "\n".join([*lines, advice])


def test_every_scenario_has_its_own_name_and_a_promise():
    scenarios = [scenario for listed in AREAS.values() for scenario in listed]
    assert len({label(scenario) for scenario in scenarios}) == len(scenarios)
    assert all(scenario.promises for scenario in scenarios)


def test_the_figure_shows_refusals_apart_from_the_rates():
    def refuse(rng):
        raise Refused

    promises = (Promise("fdr", high=0.12),)
    scenarios = [
        Scenario("m", "answers", lambda rng: {"fdr": 0.5}, promises),
        Scenario("m", "refuses", refuse, promises),
    ]
    (axes,) = draw(pd.concat(run_scenario(scenario, 2) for scenario in scenarios).assign(area="a")).axes
    assert {text.get_position(): text.get_text() for text in axes.texts} == {
        (0, 0): "0.5 (≤ 0.12)",
        (1, 0): "0 (≤ 0.1)",
        (0, 1): "all refused",
        (1, 1): "1 (≤ 0.1)",
    }


def test_the_target_finds_a_new_area_and_runs_a_job_for_each_scenario(root, tmp_path):
    for name in ("src", "workflow", "config", "envs"):
        shutil.copytree(root / name, tmp_path / name)
    shutil.copy(root / "Snakefile", tmp_path)
    (tmp_path / "src/lagspec/benchmarks/calibration/coins.py").write_text(
        "from lagspec.benchmarks.calibration.scenario import Promise, Scenario\n"
        "FAIR = (Promise('heads', 0.4, 0.6),)\n"
        "SCENARIOS = [\n"
        "    Scenario('coin', 'p = 1/2', lambda rng: {'heads': rng.random() < 0.5}, FAIR),\n"
        "    Scenario('coin', 'p < 1/2', lambda rng: {'heads': rng.random() < 0.1}, FAIR),\n"
        "]\n"
    )
    (tmp_path / "mine.yaml").write_text(
        json.dumps({"offline": True, "calibration": {"areas": ["coins"], "trials": 900}})
    )
    command = [sys.executable, "-m", "snakemake", "calibration", "--cores", "1", "--configfile", "mine.yaml"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "src")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    results = tmp_path / "results/calibration"
    heads = read_result(results / "calibration.csv").query("rate == 'heads'")
    assert list(heads["mean"]) == pytest.approx([0.5, 0.1], abs=0.05)
    assert list(heads["verdict"]) == ["kept", "broken"]
    assert len(list(results.glob("work/coins/*.parquet"))) == 2
    assert (results / "calibration.png").stat().st_size
