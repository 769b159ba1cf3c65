import os
import shutil
import signal
import subprocess
import time

import pytest

from lagspec.files import read_result
from lagspec.pipeline.config import ConfigError, load_config
from lagspec.pipeline.regression import differences


def test_a_killed_run_on_one_core_ends_with_the_numbers_of_two_cores(project, root):
    names = ["dca_spectrum_error", "var_sparse", "var_tuning"]
    targets, results = [f"results/smoke/tables/{name}.csv" for name in names], project.folder / "results/smoke"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    process = subprocess.Popen(project.arguments(*targets, cores=1), cwd=project.folder, env=project.env, **quiet)
    while process.poll() is None and len(list(results.glob("logs/simulate/**/*.log"))) < 2:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    # What a job that does not write atomically would leave behind.
    for log in results.glob("logs/simulate/**/*.log"):
        if not (
            output := results / "trials" / log.relative_to(results / "logs/simulate").with_suffix(".parquet")
        ).exists():
            output.write_text("half")
    project.run("--unlock", cores=None)
    project.run(*targets, "--rerun-incomplete", cores=1)
    shutil.copy(root / "tests/expected/scorecard.csv", results)
    others = frozenset(file.stem for file in (root / "tests/expected/tables").iterdir()) - set(names)
    assert differences(results, root / "tests/expected", others) == []


@pytest.mark.xdist_group("smoke")
def test_missing_data_cost_only_their_own_study_and_are_tried_again(mirror, smoke, tmp_path):
    copy = type(smoke)(shutil.copytree(smoke.folder, tmp_path / "copy"), smoke.folder, tmp_path / "no mirror")
    (copy.folder / "downloads/sp500/stockdata.rda").unlink()
    for file in copy.folder.glob("results/smoke/*/var_sp500*"):
        file.unlink()
    closing = copy.run().split("steps (100%) done")[-1]
    assert "sp500/stockdata.rda is missing" in closing
    assert "data_mirror" in closing
    verdicts = read_result(copy.folder / "results/smoke/scorecard.csv").groupby("item")["verdict"].first()
    assert verdicts["var_sp500"] == "not run"
    assert verdicts["highway"] != "not run"
    assert "stockdata.rda is missing" in copy.run("results/smoke/figures/var_sp500.png", fails=True)
    status = copy.folder / "results/smoke/status/sp500.json"
    failure = status.read_bytes()
    copy.run("--list-rules")
    assert "status/sp500.json" in copy.pending()
    assert status.read_bytes() == failure
    copy.run(config={"data_mirror": str(mirror)})
    assert "Nothing to be done" in copy.run()
    assert "figures/var_sp500.png" in (copy.folder / "results/smoke/index.html").read_text()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sise": "smoke"}, "Unknown key 'sise'. Did you mean 'size'"),
        ({"size": "reference"}, "size must be"),
        ({"simulations": {"var_sparse": {"n": []}}}, r"simulations\.var_sparse\.n"),
        ({"simulations": {"dca_accuracy": {"q": 300, "s": 400}}}, "q ≤ s ≤ d"),
        ({"simulations": {"dca_accuracy": {"s": 2}}}, "q ≤ s ≤ d"),
        ({"adhd": {"s": 2}}, "q ≤ s"),
        ({"adhd": {"cohorts": ["nifti"]}}, "needs nifti_folder"),
        ({"datasets": {"../out": {"path": "a.csv"}}}, "a name is"),
        ({"datasets": {"..": {"path": "a.csv"}}}, "a name is"),
        ({"datasets": {"a": {"path": "a.csv", "transfrom": []}}}, "Did you mean 'transform'"),
        ({"datasets": {"a": {"path": "a.csv", "var": {"lag": 2}}}}, r"in datasets\.a\.var\. Did you mean 'lags'"),
        ({"datasets": {"a": {"path": "a.csv", "dca": {"n_components": 3, "n_nonzero": 2}}}}, "n_nonzero"),
        ({"datasets": {"a": {"url": "http://127.0.0.1/a.csv"}}}, "sha256"),
        ({"datasets": {"a": {"path": "a.csv", "var": {"lags": "2"}}}}, "text, not a number"),
        ({"datasets": {"a": {"path": "a.csv", "var": {"lags": "many"}}}}, "a whole number or auto"),
        ({"datasets": {"a": {}}}, "just one of"),
        ({"datasets": {"a": {"path": "a.csv", "var": {"structure": "sparse+lowrank"}}}}, "Unknown structure"),
        ({"datasets": {"a": {"path": "a.csv", "var": {"structure": {"spares": None}}}}}, "Unknown structure"),
        ({"datasets": {"a": {"path": "a.avi", "analyses": ["var"]}}}, "var needs series"),
        ({"datasets": {"a": {"path": "results/datasets/a/var/mine.csv"}}}, "inside its own results"),
    ],
)
def test_a_bad_config_is_refused(config, message):
    with pytest.raises(ConfigError, match=message):
        load_config(config)


def test_a_bad_config_stops_the_workflow_before_any_job(project):
    output = project.run(fails=True, config={"sead": 1})
    assert "Did you mean 'seed'" in output
    assert "Traceback" not in output
    assert not (project.folder / "results").exists()
