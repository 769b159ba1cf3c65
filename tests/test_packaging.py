import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging import tags
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

CONDA_NAMES = {"matplotlib": "matplotlib-base", "mne": "mne-base", "opencv-python-headless": "py-opencv"}


@pytest.fixture(scope="module")
def project(root):
    return tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]


def floors(requirements):
    return {requirement.name: requirement.specifier for requirement in map(Requirement, requirements)}


def test_conda_s_environment_has_the_floors_of_the_package(project, root):
    *conda, by_pip = yaml.safe_load((root / "envs/lagspec.yaml").read_text("utf-8"))["dependencies"]
    listed = floors([*conda, *by_pip["pip"]])
    pythons = listed.pop("python")
    del listed["pip"]
    needed = {CONDA_NAMES.get(name, name): floor for name, floor in floors(project["dependencies"]).items()}
    assert listed == {name: floor for name, floor in needed.items() if not name.startswith("snakemake")}
    assert (root / ".python-version").read_text().strip() in pythons & SpecifierSet(project["requires-python"])


def glibc_2_28(processor):
    return [
        f"manylinux2014_{processor}",
        f"manylinux1_{processor}",
        *(f"manylinux_2_{minor}_{processor}" for minor in range(5, 29)),
    ]


@pytest.mark.parametrize(
    ("system", "processor", "platforms"),
    [
        ("linux", "x86_64", glibc_2_28("x86_64")),
        ("linux", "aarch64", glibc_2_28("aarch64")),
        ("darwin", "arm64", list(tags.mac_platforms((15, 0), "arm64"))),
    ],
)
@pytest.mark.parametrize("minor", [11, 12, 13])
def test_the_platforms_of_the_manual_need_no_compiler(system, processor, platforms, minor, root):
    packages = {}
    for package in tomllib.loads((root / "uv.lock").read_text("utf-8"))["package"]:
        packages.setdefault(package["name"], []).append(package)
    (lagspec,) = packages["lagspec"]
    wanted = [*lagspec["dependencies"], *lagspec["dev-dependencies"]["dev"]]
    usable = {
        *tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platforms),
    }
    machine = {"python_full_version": f"3.{minor}.0", "sys_platform": system, "platform_machine": processor}
    has_wheel = {}
    while wanted:
        need = wanted.pop()
        if need["name"] in has_wheel or ("marker" in need and not Marker(need["marker"]).evaluate(machine)):
            continue
        (package,) = [p for p in packages[need["name"]] if p["version"] == need.get("version", p["version"])]
        wanted += package.get("dependencies", [])
        for extra in need.get("extra", []):
            wanted += package["optional-dependencies"][extra]
        names = [wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", [])]
        has_wheel[need["name"]] = any(usable & parse_wheel_filename(name)[3] for name in names)
    assert len(has_wheel) > 100
    assert {name for name, found in has_wheel.items() if not found} <= {"connection-pool"}  # it is pure Python


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
@pytest.mark.parametrize(("on_path", "expected"), [("echo theirs $@", "theirs"), ("exit 127", "ours")])
def test_the_wrapper_prefers_a_working_uv_on_the_path(on_path, expected, root, tmp_path):
    clone = tmp_path / "a clone"
    scripts = {tmp_path / "uv": on_path, clone / ".uv/bin/uv": "echo ours $@"}
    for path, command in scripts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{command}\n")
        path.chmod(0o755)
    shutil.copy(root / "uv", clone)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    output = subprocess.check_output([clone / "uv", "run", "pytest"], env=environment, text=True)
    assert output == f"{expected} run pytest\n"
