import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from snakemake.iocontainers import OutputFiles, Params

from lagspec.papers.trials import run_batch
from lagspec.pipeline.jobs import job
from lagspec.pipeline.preloading import ADDRESS, start_server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the server.")

CLIENT = (
    "import pickle, sys; from lagspec.pipeline.preloading import run_preloaded as r; r(pickle.load(sys.stdin.buffer))"
)
BATCH = {
    "trial": "lagspec.papers.dca.spectrum_error.experiment:best_cutoff",
    "name": "test",
    "seed": 0,
    "first": 1,
    "last": 2,
    "point": {"d": 12, "T": 300},
    "q": 2,
    "s": 4,
    "max_cutoff": 5,
}
ENDLESS = {"last": 10**9}


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(ADDRESS, "")
        with start_server() as process:
            yield process


def start_job(folder, threads=1, env=None, **changes):
    rule = SimpleNamespace(
        rule="trials",
        threads=threads,
        wildcards={},
        log=["job.log"],
        input={},
        output=OutputFiles(toclone=["rows.parquet"]),
        params=Params(fromdict={"job": job("lagspec.papers.trials:run_batch", **BATCH | changes)}),
    )
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-X", "importtime", "-c", CLIENT], cwd=folder, env=env, **pipes)
    process.stdin.write(pickle.dumps(rule))
    process.stdin.flush()
    return process


def running_jobs(server):
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    return [int(pid) for pid in children if "zombie" not in Path(f"/proc/{pid}/status").read_text()]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("threads", "is_gone", "is_served"), [(1, False, True), (2, False, False), (1, True, False)])
def test_a_job_has_the_same_result_wherever_it_runs(threads, is_gone, is_served, server, tmp_path):
    env = {**os.environ, ADDRESS: str(tmp_path / "gone")} if is_gone else None
    client = start_job(tmp_path, threads, env)
    imports = client.communicate()[1]
    assert client.returncode == 0
    assert (b"scipy" not in imports) == is_served
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "rows.parquet"), run_batch(**BATCH))


def test_a_failure_reaches_snakemake_and_the_log(server, tmp_path):
    client = start_job(tmp_path, trial="lagspec.papers.absent:trial")
    assert b"lagspec error: trials: ModuleNotFoundError" in client.communicate()[1]
    assert client.returncode == 1
    assert "Traceback" in (tmp_path / "job.log").read_text()


def test_a_cancelled_job_stops_its_work(server, tmp_path):
    client = start_job(tmp_path, **ENDLESS)
    wait_for((tmp_path / "job.log").exists)
    assert running_jobs(server)
    client.kill()
    client.communicate()
    wait_for(lambda: not running_jobs(server))


def test_a_job_that_is_killed_fails(server, tmp_path):
    client = start_job(tmp_path, **ENDLESS)
    wait_for((tmp_path / "job.log").exists)
    os.kill(*running_jobs(server), 9)
    assert b"its process was killed" in client.communicate()[1]
    assert client.returncode == 1


def test_the_server_is_private_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setenv(ADDRESS, "")
    with start_server() as process:
        folder = Path(os.environ[ADDRESS]).parent
        assert folder.stat().st_mode & 0o077 == 0
    assert process.returncode == 0
    assert not folder.exists()
