"""The manual's configs and extensions work, and the code keeps the layout that it describes."""

import ast
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

from lagspec import VAR, VARProcess
from lagspec.pipeline.config import load_config

# Each package may import those of lower rank.
RANKS = {
    "optim": 1,
    "spectral": 2,
    "var": 2,
    "robust": 2,
    "data": 2,
    "plots": 2,
    "report": 3,
    "papers": 4,
    "analyses": 4,
    "benchmarks": 5,
    "pipeline": 6,
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_config_examples_are_valid(root):
    examples = [block for page in [root / "README.md", *root.glob("docs/*.md")] for block in blocks(page, "yaml")]
    assert len([load_config(yaml.safe_load(example)) for example in examples]) >= 4


def test_a_new_structure_needs_no_edit_to_the_library(root, rng):
    names = {}
    exec(blocks(root / "docs/architecture.md", "python")[0], names)
    coefs = np.zeros((12, 12))
    coefs[:, 3] = 0.5
    series = VARProcess(coefs).simulate(600, random_state=rng)
    strengths = np.linalg.norm(VAR(names["Leaders"]()).fit(series).coefs_[0], axis=0)
    assert strengths[3] == pytest.approx(0.5 * 12**0.5, rel=0.15)
    assert np.delete(strengths, 3).max() < 0.2


def test_a_new_source_and_analysis_need_no_edit_to_the_library(root, tmp_path):
    page = root / "docs/architecture.md"
    for language, name in (("snakemake", "Snakefile"), ("python", "mine.py"), ("yaml", "mine.yaml")):
        (tmp_path / name).write_text(blocks(page, language)[-1])

    def snakemake(*arguments):
        command = [sys.executable, "-m", "snakemake", "datasets", "--cores", "2", "--keep-going", *arguments]
        command += ["--configfile", "mine.yaml", "--config", "offline=true"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout + done.stderr

    snakemake()
    assert "Autocorrelation" in (tmp_path / "results/datasets/waves/index.html").read_text()
    table = pd.read_csv(tmp_path / "results/datasets/waves/memory/memory.csv")
    assert table["lag 1"].tolist() == pytest.approx(np.cos(2 * np.pi / np.array([7, 12, 30])), abs=0.01)
    assert "Nothing to be done" in snakemake("--dry-run")
    with (tmp_path / "mine.py").open("a") as module:
        module.write("# an edit")
    assert "rule analysis_memory" in snakemake("--dry-run")


def test_links_lead_somewhere(root):
    for page in [root / "README.md", root / "config/README.md", *root.glob("docs/*.md")]:
        links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == []


def test_imports_point_one_way(root):
    assert {file.parent.name for file in root.glob("src/lagspec/*/__init__.py")} == set(RANKS)
    for file in root.glob("src/lagspec/*/**/*.py"):
        own, tree = file.relative_to(root / "src/lagspec").parts[0], ast.parse(file.read_text("utf-8"))
        imported = {
            node.module.split(".")[1]
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and node.module.startswith("lagspec.")
        }
        assert [name for name in imported - {own} if RANKS.get(name, 0) >= RANKS[own]] == [], file
