"""Hashes of code and data. In a rule's params they make Snakemake rerun just what an edit affects."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lagspec.pipeline.home import PACKAGE

RESOURCES = {"lagspec.data.download": "manifest.tsv", "lagspec.report.pages": "templates/*"}
LARGEST_HASHED = 32 * 2**20


@cache
def code_hash(*modules: str) -> str:
    """A hash of these modules, and of all that they import from lagspec or from the working folder."""
    files: set[Path] = set()
    pending = list(modules)
    while pending:
        if (file := _source(name := pending.pop())) and file not in files:
            files |= {file, *(file.parent.glob(RESOURCES[name]) if name in RESOURCES else [])}
            pending += _imports(file)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(file.read_bytes()).digest() for file in files))).hexdigest()[
        :16
    ]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_stamp(paths: list[str]) -> str:
    """A hash of small files' content, and of large files' size and time. An absent file has a stamp too."""
    stamps = []
    for path in map(Path, paths):
        for file in sorted(path.iterdir()) if path.is_dir() else [path] * path.exists():
            status = file.stat()
            is_small = file.is_file() and status.st_size < LARGEST_HASHED and file == path
            stamps.append(sha256(file) if is_small else f"{file.name} {status.st_size} {status.st_mtime_ns}")
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]


@cache
def _source(module: str) -> Path | None:
    base = (PACKAGE.parent if module.partition(".")[0] == "lagspec" else Path()).joinpath(*module.split("."))
    return next((file for file in (base.with_suffix(".py"), base / "__init__.py") if file.is_file()), None)


@cache
def _imports(file: Path) -> list[str]:
    # The package's own names load lazily, so there the imports for type checkers are the real ones.
    return list(_imported(ast.parse(file.read_bytes()), skip_types=file != PACKAGE / "__init__.py"))


def _imported(node: ast.AST, skip_types: bool) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    elif not (skip_types and isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from () if isinstance(child, ast.expr) else _imported(child, skip_types)
