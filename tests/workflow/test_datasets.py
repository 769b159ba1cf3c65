import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest

from lagspec import load
from lagspec.data.video import write_video
from lagspec.files import read_result


def test_every_kind_of_dataset_gets_its_page_and_a_broken_one_costs_only_itself(project, prices, server, rng):
    folder, before = project.folder, prices.read_bytes()
    server.body = before
    write_video(folder / "clip.mp4", rng.integers(100, 110, (12, 32, 48), np.uint8))
    image = Path(nibabel.__file__).parent / "tests/data/functional.nii"
    (folder / "broken.csv").write_text("a,b\n1.5,2\n2.5,oops\n3,1\n")
    datasets = {
        "prices": {"path": prices.name, "transform": ["log", "diff"], "analyses": ["var"], "var": {"lags": 1}},
        "remote": {"url": server.url, "sha256": hashlib.sha256(before).hexdigest(), "analyses": ["dca"]},
        "brain": {"path": [str(image)] * 2, "analyses": ["dca"]},
        "clip": {"path": "clip.mp4"},
        "broken": {"path": "broken.csv"},
        "absent": {"path": "absent*.csv"},
    }
    config = {"datasets": datasets, "offline": False}  # for the server on loopback; only datasets are asked for
    closing = project.run("datasets", fails=True, config=config).split("Exiting because")[-1]
    assert "broken.csv: row 3, column 'b': 'oops'" in closing
    assert "No file matches absent*.csv" in closing
    results = folder / "results/datasets"
    assert {page.parent.name for page in results.glob("*/index.html")} == {"prices", "remote", "brain", "clip"}
    for page in results.glob("*/index.html"):
        assert all((page.parent / link).exists() for link in re.findall(r'(?:src|href)="([^"#]+)"', page.read_text()))
        assert "<script>follow" not in page.read_text()
        for figure in page.parent.glob("*/*.png"):
            assert figure.with_suffix(".pdf").exists()
        assert len(re.findall(r'PDF</a>, <a href="[^"]+csv">', page.read_text())) == page.read_text().count("<img")
    assert read_result(results / "prices/var/network.csv").iloc[0].tolist()[:2] == ["'=lead", "<script>follow"]
    assert list(load(results / "prices/var/model.npz").forecast(2)) == ["=lead", "<script>follow", "US$ 1_a$"]
    assert load(results / "remote/dca/model.npz").n_features_in_ == 3
    assert (results / "brain/dca/brain.png").exists()
    assert json.loads((results / "prices/run.json").read_text())["data"] == {
        prices.name: hashlib.sha256(before).hexdigest()
    }
    assert (prices.read_bytes(), (folder / "results/smoke").exists()) == (before, False)

    del datasets["broken"], datasets["absent"]
    assert project.pending("datasets", config=config) == set()
    datasets["remote"]["dca"] = {"n_components": 2}
    prices.write_bytes(before[: before.rindex(b"2020")])
    os.utime(prices, (0, 0))  # an older file may be a new one too
    pending = project.pending("datasets", config=config)
    assert {name.partition("/")[0] for name in pending} == {"prices", "remote"}
    assert "remote/work/dataset.pkl" not in pending


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs(source, root, tmp_path, prices):
    def run(*command, **options):
        return subprocess.run(
            list(map(str, command)), capture_output=True, text=True, check=False, **{"cwd": tmp_path, **options}
        )

    # Built with this environment's own tools, so that no network is needed.
    if source == "wheel":
        assert run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=root).returncode == 0
        package = next(tmp_path.glob("*.whl"))
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", f"--git-dir={tmp_path}/repo.git"]
        parts = [
            "src",
            "workflow",
            "config",
            "envs",
            "profiles",
            "Snakefile",
            "pyproject.toml",
            "README.md",
            "LICENSE",
            ".gitignore",
        ]
        run("git", "init", "--bare", "repo.git")
        run(*git, f"--work-tree={root}", "add", *parts, cwd=root)
        run(*git, f"--work-tree={root}", "commit", "-m", "test", cwd=root)
        package = f"git+{(tmp_path / 'repo.git').as_uri()}"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "site"]
    installed = run(sys.executable, "-m", "pip", "install", *options, package)
    assert installed.returncode == 0, installed.stderr
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}

    def lagspec(*arguments):
        return run(tmp_path / "site/bin/lagspec", *arguments, env=env)

    assert (
        str(tmp_path)
        in run(sys.executable, "-c", "from lagspec.pipeline import SNAKEFILE; print(SNAKEFILE)", env=env).stdout
    )
    if source == "wheel":
        done = lagspec("analyze", prices, "--transform", "log", "diff", "--analyses", "dca")
        assert "3 series" in Path(done.stdout.strip()).read_text()
        failed = lagspec("analyze", prices, "--columns", "absent")
        lines = [line for line in failed.stderr.splitlines() if not line.startswith("  ")]  # less those of progress
        assert (failed.returncode, len(lines)) == (1, 2)
        assert "no series named 'absent'" in failed.stderr
    else:
        table = "results/smoke/tables/dca_spectrum_error.csv"
        assert lagspec("reproduce", table, "--config", "size=smoke", "offline=true").returncode == 0
        assert np.allclose(
            read_result(tmp_path / table)["mean"],
            read_result(root / "tests/expected/tables/dca_spectrum_error.csv")["mean"],
            1e-3,
        )


def test_a_cohort_of_images_goes_from_the_config_to_its_figure(project, rng):
    (folder := project.folder / "my scans").mkdir()
    affine = np.array([[6.0, 0, 0, -72], [0, 6, 0, -108], [0, 0, 6, -48], [0, 0, 0, 1]])
    for k in range(8):
        nibabel.Nifti1Image(rng.standard_normal((25, 31, 23, 3), np.float32), affine).to_filename(folder / f"{k}.nii")
    (folder / "participants.csv").write_text("file,age\n" + "".join(f"{k}.nii,{8 + k}\n" for k in range(8)))
    config = {"adhd": {"cohorts": ["nifti"], "nifti_folder": folder.name}}
    project.run("results/smoke/figures/dca_adhd_prediction_nifti.png", config=config)
    table = read_result(project.folder / "results/smoke/tables/dca_adhd_prediction_nifti.csv")
    assert (table["mean"] > 0).all()
