"""Which files a job's hash covers."""

import json
import subprocess
import sys

import pytest

from lagspec.pipeline.home import PACKAGE

FIND = """
import json
from lagspec.pipeline.imports import files_run_by
print(json.dumps([str(file) for file in files_run_by(["mine.job"])]))
"""
VAR = "var/estimator.py"
DCA = "spectral/estimator.py"
ROBUST = "robust/estimator.py"


@pytest.fixture
def covered(tmp_path):
    """The files behind a user's module with this text, in a package with helpers."""
    (tmp_path / "mine/deep").mkdir(parents=True)
    for name in ("mine/__init__", "mine/helper", "mine/unused", "mine/far", "beside"):
        (tmp_path / f"{name}.py").touch()
    (tmp_path / "mine/deep/near.py").write_text("from ..far import g")

    def find(text):
        (tmp_path / "mine/job.py").write_text(text)
        files = json.loads(subprocess.check_output([sys.executable, "-c", FIND], cwd=tmp_path))
        names = {file.removeprefix(f"{tmp_path}/").removeprefix(f"{PACKAGE}/") for file in files}
        return names - {"mine/job.py", "mine/__init__.py"}

    return find


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from .helper import f", {"mine/helper.py"}),
        ("from . import helper", {"mine/helper.py"}),
        ("from .deep.near import g", {"mine/deep/near.py", "mine/far.py"}),
        ("def f():\n    import beside, numpy, json", {"beside.py"}),
        ("if TYPE_CHECKING:\n    import beside\nelse:\n    import mine.far", {"mine/far.py"}),
        ("def broken(:", set()),
    ],
)
def test_a_users_helpers_are_followed(text, expected, covered):
    assert covered(text) == expected


@pytest.mark.parametrize(
    ("text", "used", "unused"),
    [
        ("from lagspec import VAR", {VAR}, {ROBUST}),
        ("from lagspec import RobustPCA", {ROBUST}, {VAR, DCA}),
        ("import lagspec as ls\nls.DynamicPCA()", {DCA}, {ROBUST}),
        ("import lagspec\ngetattr(lagspec, name)", {VAR, DCA, ROBUST}, set()),
        ("from lagspec import *", {VAR, DCA, ROBUST}, set()),
        ("from lagspec.plots import plot_forecast", {"plots/var.py", "plots/style.py"}, {"plots/video.py"}),
    ],
)
def test_a_name_of_the_library_leads_to_its_own_modules_alone(text, used, unused, covered):
    files = covered(text)
    assert used <= files
    assert not unused & files
