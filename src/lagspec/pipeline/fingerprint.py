"""Hashes of code and data. In a rule's params they make Snakemake rerun just what an edit affects."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from lagspec.pipeline.home import PACKAGE
from lagspec.pipeline.imports import files_run_by

# The files that a module reads, as patterns from its own folder. No import leads to them.
RESOURCES = {
    "data/download.py": "manifest.tsv",
    "report/pages.py": "templates/*",
}
# Data are stamped whenever the Snakefile is read, and hashing more than this would make that slow.
LARGEST_HASHED = 32 * 2**20


@cache
def code_hash(*modules: str) -> str:
    """A hash of these modules, and of all that they import from lagspec or from the user's own code."""
    files = files_run_by(modules)
    for module, pattern in RESOURCES.items():
        if PACKAGE / module in files:
            files.update((PACKAGE / module).parent.glob(pattern))
    return content_hash(files)


def content_hash(files: Iterable[Path]) -> str:
    """A hash of what these files hold, whatever their order and wherever they lie."""
    return short_hash(sorted(sha256(file) for file in files))


def data_stamp(paths: Iterable[str]) -> str:
    """A hash of small files' content, and of the size and time of large files and of a folder's files.

    An absent path adds nothing, so the stamp changes when it appears.
    """
    stamps: list[str] = []
    for path in map(Path, paths):
        if path.is_dir():
            stamps.extend(_size_and_time(file) for file in sorted(path.iterdir()))
        elif path.is_file() and path.stat().st_size < LARGEST_HASHED:
            stamps.append(sha256(path))
        elif path.exists():
            stamps.append(_size_and_time(path))
    return short_hash(stamps)


def sha256(path: Path) -> str:
    """A file's checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(value: object) -> str:
    """Sixteen hexadecimal digits that stand for a value with a stable `repr`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _size_and_time(file: Path) -> str:
    status = file.stat()
    return f"{file.name} {status.st_size} {status.st_mtime_ns}"
