"""A rule is one call of one function."""

import atexit
import gc
import sys
import traceback
import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lagspec.pipeline.fingerprint import code_hash

ERROR = "lagspec error: "


def job(function: str, /, **settings: Any) -> dict[str, Any]:
    """The param that describes a call of "module:function", with a hash of the code that it runs.

    The function receives the settings, and the rule's named inputs, loaded. It returns the output's value,
    or a mapping from the outputs' names to their values.
    """
    names = [function, settings["trial"]] if "trial" in settings else [function]
    code = code_hash("lagspec.files", *(name.partition(":")[0] for name in names))
    return {"function": function, "settings": settings, "code": code}


def run(snakemake: Any) -> None:
    """Carry out a rule's job. A failure that a user can mend is one line; its traceback goes to the log."""
    gc.set_threshold(100_000)  # collecting during imports, and again at exit, is a fifth of a short job
    atexit.register(gc.freeze)
    from lagspec.files import read_result, write_result

    def loaded(value: Any) -> Any:
        return read_result(Path(value)) if isinstance(value, str) else [read_result(Path(path)) for path in value]

    call, log = snakemake.params.job, Path(snakemake.log[0] if snakemake.log else ".snakemake/lagspec.log")
    sys.path.append(str(Path.cwd()))
    with log.open("w", encoding="utf-8") as lines, warnings.catch_warnings():
        warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}", file=lines)
        try:
            inputs = {name: loaded(value) for name, value in snakemake.input.items()}
            result = resolve_name(call["function"])(
                **inputs, **call["settings"], **snakemake.params.get("untracked", {})
            )
            for name, path in list(snakemake.output.items()) or [("", snakemake.output[0])]:
                write_result(result[name] if name and isinstance(result, dict) else result, Path(path))
        except Exception as error:
            traceback.print_exc(file=lines)
            is_expected = isinstance(error, ValueError | OSError | MemoryError)
            cause = " ".join(str(error).split()) if is_expected else f"{error!r}; the traceback is in {log}"
            print(message := f"{ERROR}{snakemake.wildcards.get('dataset') or snakemake.rule}: {cause}", file=lines)
            sys.exit(message)


def errors_since(start: float) -> list[str]:
    """The messages of the jobs that have failed since a run began."""
    logs = [*Path("results").glob("*/logs/**/*.log"), *Path("results").glob("datasets/*/logs/*.log")]
    texts = [log.read_text("utf-8") for log in sorted(logs) if log.stat().st_mtime >= start]
    return [line for text in texts for line in text.splitlines() if line.startswith(ERROR)]
