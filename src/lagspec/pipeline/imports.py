"""Which source files a module runs, found by reading them and without importing anything.

Only lagspec and the user's own code are followed. Installed packages are recorded in run.json by their versions.
"""

import ast
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from lagspec.pipeline.home import PACKAGE


def files_run_by(modules: Iterable[str]) -> set[Path]:
    """The source files of these modules, and of all that they import."""
    seen = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in seen and source_file(module):
            seen.add(module)
            pending.extend(_imported_by(module))
    return {file for file in map(source_file, seen) if file}


@cache
def source_file(module: str) -> Path | None:
    """The file of a module of lagspec or of the user, and None for any other name."""
    roots = [PACKAGE.parent] if _is_ours(module) else _users_folders()
    for root in roots:
        base = root.joinpath(*module.split("."))
        for file in (base / "__init__.py", base.with_suffix(".py")):
            if file.is_file():
                return file
    return None


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "lagspec"


def _users_folders() -> list[Path]:
    """The folders that Python imports from, less those of its own library and of installed packages."""
    installed = [Path(folder).resolve() for folder in (*site.getsitepackages(), site.getusersitepackages())]
    installed.append(Path(ast.__file__).parent.resolve())
    folders = [Path(folder).resolve() for folder in sys.path]
    own = [folder for folder in folders if not any(map(folder.is_relative_to, installed))]
    return [*own, Path.cwd()]


def _tree(module: str) -> ast.Module:
    """Trees are not kept: the garbage collector would go through all their nodes again and again."""
    file = source_file(module)
    try:
        return ast.parse(file.read_bytes() if file else "")
    except SyntaxError:  # its own jobs will say so, and the others can run
        return ast.parse("")


@cache
def _imported_by(module: str) -> list[str]:
    names = []
    tree = _tree(module)
    for statement in _import_statements(tree):
        if isinstance(statement, ast.ImportFrom):
            origin = _origin(statement, module)
            if _is_ours(module) and not _is_ours(origin):
                continue
            for alias in statement.names:
                names.extend(_homes(origin, alias.name))
        else:
            for alias in statement.names:
                names.extend(_used_through(alias, tree))
    if _is_ours(module):
        return [name for name in names if _is_ours(name)]
    # A user's package may do anything when it is imported. Ours only gather names.
    package = module.rpartition(".")[0]
    return [*names, package] if package else names


def _import_statements(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """The imports that can run: those inside functions too, but not those for type checkers."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children = node.orelse
    for child in children:
        if not isinstance(child, ast.expr):
            yield from _import_statements(child)


def _origin(statement: ast.ImportFrom, module: str) -> str:
    """The absolute name after `from`, in a statement of `module`."""
    file = source_file(module)
    package = module
    if file and file.name != "__init__.py":
        package = module.rpartition(".")[0]
    try:
        return resolve_name("." * statement.level + (statement.module or ""), package)
    except ImportError:  # a relative import from outside a package, which fails in its own job
        return module


def _homes(origin: str, name: str) -> list[str]:
    """The modules that `from origin import name` depends on."""
    gathered = _gathered(origin)
    if name in gathered:
        return _homes(*gathered[name])
    if name == "*":
        return [origin, *(home for each in gathered for home in _homes(origin, each))]
    submodule = f"{origin}.{name}"
    if source_file(submodule):
        return [submodule]
    return [origin]


@cache
def _gathered(package: str) -> dict[str, tuple[str, str]]:
    """The names that a package of ours passes on, each with the module and the name that it comes from.

    The top package loads its names on first use, so there the imports for type checkers are the real ones.
    """
    file = source_file(package)
    if not _is_ours(package) or not file or file.name != "__init__.py":
        return {}
    gathered = {}
    for statement in ast.walk(_tree(package)):
        if isinstance(statement, ast.ImportFrom) and _origin(statement, package).startswith(f"{package}."):
            for alias in statement.names:
                gathered[alias.asname or alias.name] = (_origin(statement, package), alias.name)
    return gathered


def _used_through(alias: ast.alias, tree: ast.Module) -> list[str]:
    """The modules behind `import name`. For the top package, those of the attributes that the code uses."""
    if not _is_ours(alias.name) or (alias.asname and alias.name != "lagspec"):
        return [alias.name]
    bound = alias.asname or "lagspec"
    mentions = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == bound]
    attributes = [node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.value in mentions]
    if len(attributes) < len(mentions):  # it is handed on, as to getattr, and any name may be used
        attributes = ["*"]
    return [alias.name, *(home for name in attributes for home in _homes("lagspec", name))]
