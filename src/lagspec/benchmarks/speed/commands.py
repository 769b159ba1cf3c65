"""The `lagspec` command and the workflow, from a CSV file to its page, with every process's start.

Each function here returns the calls that `large.run` times.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import yaml

from lagspec.benchmarks.speed.inputs import csv_folder, frame_of
from lagspec.kernels import n_threads
from lagspec.spectral.estimator import DynamicPCA
from lagspec.var.estimator import VAR

LAGSPEC = [sys.executable, "-c", "from lagspec.cli import main; raise SystemExit(main())"]
ANALYSES = ["var", "responses", "connectedness", "spectral", "instantaneous_network", "dca"]


def analyze(**data: Any) -> dict[str, Callable[[], Any]]:
    """`lagspec analyze` with its defaults, on the `frame_of` these arguments."""
    _compile()
    folder = csv_folder(frame_of(**data))
    return {"lagspec analyze": lambda: _lagspec(mkdtemp(dir=folder.name), "analyze", "../series.csv")}


def workflow(**data: Any) -> dict[str, Callable[[], Any]]:
    """The workflow with every analysis of one table, on the `frame_of` these arguments; and then a second run."""
    _compile()
    folder = csv_folder(frame_of(**data))
    config = {"datasets": {"series": {"path": "../series.csv", "analyses": ANALYSES}}}
    Path(folder.name, "config.yaml").write_text(yaml.safe_dump(config), "utf-8")
    places: list[str] = []

    def run(is_new: bool) -> None:
        if is_new:
            places.append(mkdtemp(dir=folder.name))
        _lagspec(places[-1], "reproduce", "datasets", "--configfile", "../config.yaml")

    return {"six analyses": lambda: run(is_new=True), "again, with nothing to do": lambda: run(is_new=False)}


def _compile() -> None:
    """Fill numba's cache with the usual kernels. `first_call.py` times their compiling."""
    frame = frame_of(d=100, n=1000)
    model = VAR(lags="auto").fit(frame)
    model.forecast(1)
    model.network()
    DynamicPCA().fit(frame)


def _lagspec(place: str, *arguments: str) -> None:
    command = [*LAGSPEC, *arguments, "--cores", str(n_threads())]
    done = subprocess.run(command, cwd=place, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(f"lagspec {arguments[0]} failed: {done.stderr[-1000:]}")
