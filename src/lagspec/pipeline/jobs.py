"""A rule is one call of one function."""

import atexit
import gc
import re
import sys
import traceback
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TextIO

from lagspec.pipeline.fingerprint import code_hash

ERROR = "lagspec error: "
FUNCTION = re.compile(r"\w+(\.\w+)*:\w+")
# What a user's data or settings can cause. Any other exception is a fault in the code.
EXPECTED_ERRORS = (ValueError, OSError, MemoryError)
# Collecting garbage during imports, and again at exit, is a fifth of a short job.
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def job(function: str, /, **settings: Any) -> dict[str, Any]:
    """Describe a call, for the param `job` of a rule whose script is `SCRIPT`.

    Parameters
    ----------
    function : str
        "module:function". It receives the settings and the rule's named inputs, loaded by their suffixes. It returns
        the value of the rule's one output, or a dict from the names of several outputs to their values.
    **settings
        Plain values. One that names another "module:function" counts as code that the call runs.

    Returns
    -------
    dict
        The function, the settings, and a hash of the code. Snakemake reruns the job when any of them changes.
    """
    functions = [function]
    functions += [value for value in settings.values() if isinstance(value, str) and FUNCTION.fullmatch(value)]
    modules = [name.partition(":")[0] for name in functions]
    return {"function": function, "settings": settings, "code": code_hash("lagspec.files", *modules)}


def run(snakemake: Any) -> None:
    """Carry out a rule's job. A failure that a user can mend is one line; its traceback goes to the log."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    sys.path.append(str(Path.cwd()))
    log = Path(snakemake.log[0] if snakemake.log else ".snakemake/lagspec.log")
    with log.open("w", encoding="utf-8") as lines, warnings.catch_warnings():
        _log_warnings(lines)
        try:
            _write_outputs(_call(snakemake), snakemake.output)
        except Exception as error:
            traceback.print_exc(file=lines)
            subject = snakemake.wildcards.get("dataset") or snakemake.rule
            message = f"{ERROR}{subject}: {_cause(error, log)}"
            print(message, file=lines)
            sys.exit(message)


def errors_since(start: float) -> list[str]:
    """The messages of the jobs that have failed since `start`, a value of `time.time()`."""
    logs = [*Path("results").glob("*/logs/**/*.log"), *Path("results").glob("datasets/*/logs/*.log")]
    messages = []
    for log in sorted(logs):
        if log.stat().st_mtime >= start:
            messages += [line for line in log.read_text("utf-8").splitlines() if line.startswith(ERROR)]
    return list(dict.fromkeys(messages))


def _call(snakemake: Any) -> Any:
    from lagspec.files import read_result  # it loads pandas, which reading the Snakefile does not need

    inputs = {}
    for name, paths in snakemake.input.items():
        if isinstance(paths, str):
            inputs[name] = read_result(Path(paths))
        else:
            inputs[name] = [read_result(Path(path)) for path in paths]
    call = snakemake.params.job
    function = resolve_name(call["function"])
    return function(**inputs, **call["settings"], **snakemake.params.get("untracked", {}))


def _write_outputs(result: Any, outputs: Any) -> None:
    from lagspec.files import write_result

    paths = dict(outputs.items())
    if not paths:
        write_result(result, Path(outputs[0]))
    for name, path in paths.items():
        # A value that is no dict, such as a figure, is written to every output.
        value = result[name] if isinstance(result, dict) else result
        write_result(value, Path(path))


def _log_warnings(lines: TextIO) -> None:
    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        print(f"{category.__name__}: {message}", file=lines)

    warnings.showwarning = show


def _cause(error: Exception, log: Path) -> str:
    if isinstance(error, EXPECTED_ERRORS):
        return " ".join(str(error).split())
    return f"{error!r}; the traceback is in {log}"
