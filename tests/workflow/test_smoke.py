"""The smoke run: its numbers, and what an edit makes it do again."""

import filecmp
import json
import os
from contextlib import contextmanager

import pytest

from lagspec.files import read_result
from lagspec.pipeline.regression import differences

pytestmark = pytest.mark.xdist_group("smoke")

REAL = ("dca_adhd", "var_sp500", "highway")
CLOSING = {"scorecard.csv", "index.html", "run.json"}


@contextmanager
def edited(path):
    before, status = path.read_bytes(), path.stat()
    path.write_bytes(before + b"\n# an edit\n")
    yield
    path.write_bytes(before)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def moved(smoke, root, real):
    tables = {file.stem for file in (root / "tests/expected/tables").iterdir()}
    skip = frozenset(name for name in tables if name.startswith(REAL) != real)
    return differences(smoke.folder / "results/smoke", root / "tests/expected", skip)


def test_simulated_numbers_have_not_moved(smoke, root):
    lines = moved(smoke, root, real=False)
    assert not lines, "\n".join([*lines, "If the change is meant: uv run lagspec accept smoke"])


def test_real_data_numbers_have_not_moved(mirror, smoke, root):
    lines = moved(smoke, root, real=True)
    assert not lines, "\n".join([*lines, "If the change is meant: uv run lagspec accept smoke"])


def test_the_page_shows_every_figure_and_the_run_is_recorded(mirror, smoke, root):
    results = smoke.folder / "results/smoke"
    page, record = (results / "index.html").read_text(), json.loads((results / "run.json").read_text())
    names = {file.name for file in (root / "results/reference/figures").iterdir()} | {"highway.png", "highway.pdf"}
    assert {file.name for file in (results / "figures").iterdir()} == names
    assert all(f"figures/{name}" in page for name in names)
    assert "http" not in page
    assert list(read_result(results / "tables/var_sparse.csv"))[:6] == ["n", "method", "tpr", "far", "ee", "seconds"]
    assert (record["config"]["size"], len(record["data"])) == ("smoke", 792)
    assert record["versions"]["numpy"]
    assert record["code"]["source_hash"]


def test_a_second_run_has_nothing_to_do(mirror, smoke):
    assert "Nothing to be done" in smoke.run(config={"data_mirror": "elsewhere"})


@pytest.mark.parametrize(
    ("module", "redone", "kept"),
    [
        (
            "papers/dca/accuracy/drawing.py",
            ("figures/dca_information",),
            ("trials/", "tables/", "figures/var_", "figures/dca_adhd"),
        ),
        ("papers/var/tables/claims.py", ("scorecard.csv", "index.html"), ("trials/", "tables/", "figures/")),
        (
            "spectral/filters.py",
            ("trials/dca_accuracy", "tables/dca_adhd"),
            ("trials/var_", "trials/dca_best", "tables/highway"),
        ),
        ("papers/var/fnsl.py", ("trials/var_sparse/", "tables/var_sp500"), ("trials/dca_", "trials/var_tuning")),
    ],
)
def test_editing_a_module_redoes_what_depends_on_it(module, redone, kept, mirror, smoke):
    with edited(smoke.folder / "src/lagspec" / module):
        pending = smoke.pending()
    assert all(any(name.startswith(prefix) for name in pending) for prefix in redone)
    assert not [name for name in pending if name.startswith(kept)]


def test_a_new_grid_point_is_the_only_one_computed(mirror, smoke):
    pending = smoke.pending(config={"simulations": {"var_tuning": {"n": [600, 700]}}}) - CLOSING
    table, figures = "tables/var_tuning.csv", {"figures/var_tuning.png", "figures/var_tuning.pdf"}
    assert pending == {"trials/var_tuning/d40_n700/1-2.parquet", table, *figures}


def test_a_config_value_redoes_its_study_alone(mirror, smoke):
    pending = smoke.pending(config={"sp500": {"density": 0.05}}) - CLOSING
    assert pending
    assert all("var_sp500" in name for name in pending)


def test_check_fails_on_an_incomplete_run_and_the_reference_is_untouched(smoke, root):
    assert "var_sparse: not run" in smoke.run("check", fails=True)
    for folder in ("", "tables", "figures"):
        comparison = filecmp.dircmp(root / "results/reference" / folder, smoke.folder / "results/reference" / folder)
        assert not comparison.diff_files + comparison.left_only + comparison.right_only
