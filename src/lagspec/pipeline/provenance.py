"""What a run was made from."""

import platform
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from lagspec.pipeline.fingerprint import content_hash, sha256
from lagspec.pipeline.home import HOME, PACKAGE

PACKAGES = ("lagspec", "snakemake", "numpy", "scipy", "pandas", "numba", "scikit-learn", "matplotlib", "nilearn", "av")


def source_hash() -> str:
    """A hash of the whole package, which identifies the code with or without git."""
    return content_hash(PACKAGE.rglob("*.py"))


def record(
    config: dict[str, Any],
    source: str,
    statuses: list[dict[str, Any]] | None = None,
    reading: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """The content of run.json.

    Parameters
    ----------
    config : the settings that the run used.
    source : the result of `source_hash`.
    statuses : the papers' downloads, each with its files' checksums.
    reading : the account of a dataset, whose files are hashed here.
    """
    checksums: dict[str, str] = {}
    for status in statuses or []:
        checksums |= status["files"]
    if reading:
        checksums |= _checksums(reading["files"])
    return {
        "code": {"source_hash": source, "commit": _commit()},
        "versions": _versions(),
        "config": config,
        "data": checksums,
    }


def _checksums(paths: list[str]) -> dict[str, str]:
    files = []
    for path in map(Path, paths):
        files += sorted(path.iterdir()) if path.is_dir() else [path]
    return {str(file): sha256(file) for file in files if file.is_file()}


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def _commit() -> str | None:
    if not (HOME / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(command, cwd=HOME, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
