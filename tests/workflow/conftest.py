import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lagspec.papers.var.models import sample_var


class Project:
    """A folder in which the workflow of a checkout runs, always offline."""

    def __init__(self, folder, checkout, mirror):
        self.folder = folder
        self.command = [sys.executable, "-m", "snakemake", "--snakefile", str(checkout / "Snakefile")]
        self.env = {**os.environ, "PYTHONPATH": str(checkout / "src"), "LAGSPEC_DATA_MIRROR": str(mirror)}

    def arguments(self, *arguments, cores=2, config=None):
        # JSON is YAML, and keeps the types that --config would lose.
        pd.Series({"size": "smoke", "offline": True, **(config or {})}).to_json(self.folder / "mine.yaml")
        return [*self.command, *arguments, *["--cores", str(cores)] * bool(cores), "--configfile", "mine.yaml"]

    def run(self, *arguments, fails=False, **options):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(
            self.arguments(*arguments, **options), cwd=self.folder, env=self.env, check=False, **output
        )
        assert bool(done.returncode) == fails, done.stdout[-4000:]
        return done.stdout

    def pending(self, *arguments, **options):
        """The names of the files that a run would write."""
        lines = re.findall(r"^ +output: (.*)", self.run("--dry-run", *arguments, **options), re.MULTILINE)
        return {re.sub(r"results/(smoke|datasets)/", "", path) for line in lines for path in line.split(", ")}


@pytest.fixture
def project(tmp_path, root):
    """An empty folder, with no mirror."""
    return Project(tmp_path, root, tmp_path / "no mirror")


@pytest.fixture(scope="session")
def smoke(tmp_path_factory, root, maybe_mirror):
    """A copy of the checkout, so that tests may edit it, after a complete smoke run."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("src", "workflow", "config", "envs", "profiles", "results/reference"):
        shutil.copytree(root / name, folder / name)
    shutil.copy(root / "Snakefile", folder)
    project = Project(folder, folder, maybe_mirror)
    project.output = project.run()
    return project


@pytest.fixture
def prices(tmp_path, rng):
    """Simulated prices in which the first series leads the second."""
    returns = sample_var(np.diag([0.7, 0], -1), 200, rng)
    names = ["=lead", "<script>follow", "US$ 1_a$"]
    frame = pd.DataFrame(np.exp(0.01 * returns.cumsum(axis=0)), pd.bdate_range("2020", periods=200, name="date"), names)
    frame.to_csv(path := tmp_path / "my {prices}.csv")
    return path
