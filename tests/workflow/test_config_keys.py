"""The schema, the manual's list of keys and the functions that take them agree."""

import inspect
import re
from pathlib import Path

import pytest
import yaml

from lagspec import VAR, DynamicPCA, read_series
from lagspec.pipeline.config import ConfigError, check_repeated_keys
from lagspec.pipeline.entries import ANALYSES
from lagspec.pipeline.home import SCHEMA
from lagspec.var.measures.spectra import MEASURES

TOP = yaml.safe_load(Path(SCHEMA).read_text("utf-8"))
ENTRY = TOP["properties"]["datasets"]["additionalProperties"]


def leaves(schema, prefix=""):
    for key, inner in schema["properties"].items():
        if "properties" in inner:
            yield from leaves(inner, f"{prefix}{key}.")
        else:
            yield prefix + key


def keys_of(name):
    return set(ENTRY["properties"][name]["properties"])


def test_the_manual_has_every_key_and_no_other(root):
    cells = re.findall(r"^\| (`.*?) \|", (root / "config/README.md").read_text("utf-8"), re.MULTILINE)
    listed = [key for cell in cells for key in re.findall(r"`(.*?)`", cell) if not key.endswith(".yaml")]
    known = {re.sub(r"^simulations\.\w+", "simulations.NAME", key) for key in leaves(TOP)} | set(leaves(ENTRY))
    assert sorted(listed) == sorted(known)


def test_every_option_of_the_library_is_a_key():
    assert keys_of("read") == set(inspect.signature(read_series).parameters) - {"path", "columns"}
    assert keys_of("dca") == set(DynamicPCA().get_params())
    assert keys_of("var") >= set(VAR().get_params(deep=False))
    assert set(ENTRY["properties"]["spectral"]["properties"]["measures"]["items"]["enum"]) == set(MEASURES)


def test_every_analysis_has_a_key_and_a_section(root):
    assert {file.parent.name for file in root.glob("src/lagspec/analyses/*/section.py")} == set(ANALYSES)
    assert set(ANALYSES) <= set(ENTRY["properties"])


def test_a_dataset_that_is_named_twice_is_refused(project):
    (project.folder / "twice.yaml").write_text(
        "datasets:\n  a: {path: a.csv}\n  b: {path: b.csv}\n  a: {path: c.csv}\n"
    )
    project.arguments = lambda *_, **__: [*project.command, "--list-rules", "--configfile", "twice.yaml"]
    assert "'a' is given twice, on lines 2 and 4" in project.run(fails=True)


def test_a_merged_key_may_be_overridden_but_none_repeated(tmp_path):
    (file := tmp_path / "mine.yaml").write_text("a: &a {x: 1}\nb: {<<: *a, x: 2}\n")
    check_repeated_keys([file])
    file.write_text("a: {b: {x: 1, x: 2}}\n")
    with pytest.raises(ConfigError, match="'x' is given twice"):
        check_repeated_keys([file])
