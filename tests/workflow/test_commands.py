"""`lagspec analyze` when things are run twice, fail, or are killed."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from lagspec import cli
from lagspec.pipeline import watch

COMMAND = [sys.executable, "-c", "import sys; from lagspec.cli import main; sys.exit(main())", "analyze"]
QUICK = ["--set", "var.lags=1", "--set", "var.structure=none", "--set", "var.n_test=1"]


@pytest.fixture
def analyze(tmp_path, monkeypatch, capfd, rng):
    """Run the command in a folder that has a/data.csv and b/data.csv."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Path(name).mkdir()
        frame = pd.DataFrame(rng.standard_normal((60, 2)), pd.date_range("2020", periods=60, name="day"))
        frame.add_prefix(name).to_csv(f"{name}/data.csv")

    def run(*arguments, fails=False):
        status = cli.main(["analyze", *arguments])
        out, err = capfd.readouterr()
        assert status == fails, err
        return Path(out.strip()), [line for line in err.splitlines() if not line.startswith("  ")]

    return run


def test_a_page_is_of_one_run_that_succeeded(analyze):
    page, said = analyze("a/data.csv", "--analyses", "connectedness", *QUICK)
    assert "2 series ('a0', 'a1') were read from data.csv: 60 rows from 2020-01-01 to 2020-02-29" in said[1]
    assert said[1].replace("'", "&#39;") in page.read_text()
    assert cli._name_for(["a/data.csv"]) == "data"
    assert cli._name_for(["b/data.csv"]) == "b_data"

    # The second try must fail too, and not find that the old section will do.
    for _ in range(2):
        _, said = analyze("a/data.csv", "--analyses", "connectedness", *QUICK, "--set", "var.exog=[z]", fails=True)
        assert said[1:] == ["lagspec error: data: var.exog names 'z', but the series are 'a0', 'a1'."]
        assert not page.exists()

    assert analyze("b/data.csv", "--name", "data", "--analyses", "spectral", *QUICK)[0] == page
    assert "b0" in page.read_text()
    assert {path.name for path in page.parent.iterdir()} == {
        "index.html",
        "run.json",
        "as-read",
        "spectral",
        "logs",
        "work",
    }


def test_a_run_goes_on_after_its_terminal_was_closed(analyze):
    arguments = ["a/data.csv", "--analyses", "connectedness", *QUICK]
    as_in_a_terminal = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # nohup would pass on its own setting
    first = subprocess.Popen(
        [*COMMAND, *arguments], stderr=subprocess.DEVNULL, start_new_session=True, preexec_fn=as_in_a_terminal
    )
    while first.poll() is None and not Path("results/datasets/data/logs/prepare.log").exists():
        time.sleep(0.02)
    assert "Another run is analysing 'data'" in analyze(*arguments, fails=True)[1][0]
    os.killpg(first.pid, signal.SIGHUP)
    assert first.wait() == -signal.SIGHUP
    assert analyze(*arguments)[0].exists()


def test_a_folder_that_cannot_be_written_is_one_line(analyze):
    Path("results").touch()  # it stops root too, which a folder's permissions do not
    (line,) = analyze("a/data.csv", fails=True)[1]
    assert "run in one that you may write to" in line


def test_a_long_step_is_named_while_it_runs(monkeypatch, capsys):
    monkeypatch.setattr(watch, "QUIET_SECONDS", 0)
    monkeypatch.setattr(watch, "SECONDS_BETWEEN_LINES", 0)
    script = """
import sys, time
from lagspec.pipeline.jobs import _announce_stages
from lagspec.progress import counter, stage
print("lagspec [a/dca] fitting", "lagspec [a/dca] done", "Snakemake's own words", sep="\\n", file=sys.stderr)
_announce_stages("a/var")
stage("fitting the VAR")
with counter("Tuning", "fits", True) as tick:
    for _ in range(12):
        time.sleep(0.2)
        tick()
"""
    assert watch.run_watched([sys.executable, "-c", script]) == (0, ["Snakemake's own words"])
    assert " s: fitting the VAR (tuning: " in capsys.readouterr().err
