"""A rule is one call of one function."""

import atexit
import gc
import logging
import re
import sys
import traceback
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TextIO

from lagspec.pipeline.fingerprint import code_hash
from lagspec.pipeline.folders import DATASETS, withdraw_page
from lagspec.progress import STAGES, stage

ERROR = "lagspec error: "
STAGE = re.compile(r"lagspec \[(?P<job>[^\]]+)\] (?P<text>.+)")  # what a dataset's job says that it is doing
DONE = "done"
# The rules that make a part of a dataset's page: lagspec's, and those that a user adds.
PARTS_OF_A_PAGE = re.compile(r"dataset_(download|prepare|overview|analyse|section|record)|(source|analysis)_\w+")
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
    call = {"function": function, "settings": settings}
    return {**call, "code": code_hash("lagspec.files", *modules_of(call))}


def modules_of(call: dict[str, Any]) -> list[str]:
    """The modules of the functions that are named in a result of `job`."""
    functions = [call["function"]]
    functions += [value for value in call["settings"].values() if isinstance(value, str) and FUNCTION.fullmatch(value)]
    return [name.partition(":")[0] for name in functions]


def run(snakemake: Any) -> None:
    """Carry out a rule's job. A failure that a user can mend is one line; its traceback goes to the log."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    sys.path.append(str(Path.cwd()))
    dataset = snakemake.wildcards.get("dataset")
    log = _log_file(snakemake)
    with log.open("w", encoding="utf-8") as lines, warnings.catch_warnings():
        _log_warnings(lines)
        try:
            if dataset and PARTS_OF_A_PAGE.fullmatch(snakemake.rule):
                withdraw_page(dataset)
                _announce_stages(f"{dataset}/{log.stem}")
                stage(f"starting {log.stem}")
            _write_outputs(_call(snakemake), snakemake)
        except Exception as error:
            traceback.print_exc(file=lines)
            message = f"{ERROR}{dataset or snakemake.rule}: {_cause(error, log)}"
            print(message, file=lines)
            sys.exit(message)
        finally:
            stage(DONE)


def errors_since(start: float) -> list[str]:
    """The messages of the jobs that have failed since `start`, a value of `time.time()`."""
    logs = [*Path("results").glob("*/logs/**/*.log"), *DATASETS.glob("*/logs/*.log")]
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


def _write_outputs(result: Any, snakemake: Any) -> None:
    from lagspec.files import write_result

    if snakemake.rule.startswith("source_"):
        result = _with_times(result)
    paths = dict(snakemake.output.items())
    if not paths:
        write_result(result, Path(snakemake.output[0]))
    for name, value in _by_output(result, list(paths)).items():
        write_result(value, Path(paths[name]))


def _by_output(result: Any, names: list[str]) -> dict[str, Any]:
    """The value of each named output. One value, such as a figure, may go to several."""
    if not isinstance(result, dict):
        return dict.fromkeys(names, result)
    absent = [name for name in names if name not in result]
    if not absent:
        return {name: result[name] for name in names}
    if len(names) == 1:
        return {names[0]: result}
    raise ValueError(f"The rule has the outputs {names}, but the dict that its function returned lacks {absent}.")


def _with_times(table: Any) -> Any:
    """A source's table with a name on its index, so that whole numbers such as years are written too."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame | pd.Series) or any(table.index.names):
        return table
    if table.index.nlevels > 1 or table.index.equals(pd.RangeIndex(len(table))):
        return table
    return table.rename_axis("time")


def _log_file(snakemake: Any) -> Path:
    """The rule's own log. A user's rule that names none gets one beside lagspec's."""
    if snakemake.log:
        return Path(snakemake.log[0])
    dataset = snakemake.wildcards.get("dataset")
    folder = DATASETS / dataset / "logs" if dataset else Path(".snakemake/lagspec")
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{snakemake.rule}.log"


def _announce_stages(label: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"lagspec [{label}] %(message)s"))
    STAGES.addHandler(handler)
    STAGES.setLevel(logging.INFO)
    STAGES.propagate = False


def _log_warnings(lines: TextIO) -> None:
    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        print(f"{category.__name__}: {message}", file=lines)

    warnings.showwarning = show


def _cause(error: Exception, log: Path) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, MemoryError):
        shortage = text.removesuffix(".") or "Memory ran out"
        return f"{shortage}. Use fewer series or rows (columns, start, end), or allow more memory."
    if isinstance(error, EXPECTED_ERRORS):
        return text
    return f"{error!r}; the traceback is in {log}"
