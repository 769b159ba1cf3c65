"""What a run was made from."""

import platform
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from lagspec.pipeline.fingerprint import code_hash, sha256
from lagspec.pipeline.home import HOME, PACKAGE

PACKAGES = ("lagspec", "snakemake", "numpy", "scipy", "pandas", "numba", "scikit-learn", "matplotlib", "nilearn", "av")


def source_hash() -> str:
    """A hash of the whole package, which identifies the code with or without git."""
    return code_hash(
        *(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in PACKAGE.rglob("*.py"))
    )


def record(
    config: dict[str, Any],
    source: str,
    statuses: list[dict[str, Any]] | None = None,
    reading: dict[str, Any] | None = None,
) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    checksums = {file: digest for status in statuses or [] for file, digest in status["files"].items()}
    for path in map(Path, reading["files"] if reading else []):
        checksums |= {
            str(file): sha256(file) for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.is_file()
        }
    return {
        "code": {"source_hash": source, "commit": _commit()},
        "versions": versions,
        "config": config,
        "data": checksums,
    }


def _commit() -> str | None:
    with suppress(OSError, subprocess.CalledProcessError):
        if (HOME / ".git").exists():
            return subprocess.check_output(
                ["git", "describe", "--always", "--dirty"], cwd=HOME, text=True, stderr=subprocess.DEVNULL
            ).strip()
    return None
