"""Finding every area's scenarios, and gathering their results in one table."""

import hashlib
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pandas as pd

from lagspec.benchmarks.calibration.scenario import Scenario, run_scenario

LONGEST_LABEL = 80  # well within any file system's limit on a name


def areas() -> dict[str, list[Scenario]]:
    """The `SCENARIOS` of each module of this package that has them, by the module's name."""
    found = {}
    for entry in pkgutil.iter_modules([str(Path(__file__).parent)]):
        module = import_module(f"{__package__}.{entry.name}")
        if hasattr(module, "SCENARIOS"):
            found[entry.name] = module.SCENARIOS
    return found


def label(scenario: Scenario) -> str:
    """A name for a scenario's files. A hash keeps apart two names that differ only in their punctuation."""
    words = re.sub(r"[^a-z0-9]+", "-", f"{scenario.method} {scenario.design}".lower()).strip("-")
    digest = hashlib.sha256(repr((scenario.method, scenario.design)).encode()).hexdigest()
    return f"{words[:LONGEST_LABEL]}-{digest[:6]}"


def run_one(scenarios: str, chosen: str, trials: int | None) -> pd.DataFrame:
    """Run one scenario.

    Parameters
    ----------
    scenarios : str
        The list that holds it, as "module:SCENARIOS".
    chosen : str
        Its `label`.
    trials : int or None
        The number of runs, in place of the scenario's own.

    Returns
    -------
    DataFrame
        The result of `run_scenario`, after a first column "area" with the module's name.
    """
    (scenario,) = (each for each in pkgutil.resolve_name(scenarios) if label(each) == chosen)
    table = run_scenario(scenario, trials)
    module = scenarios.partition(":")[0]
    table.insert(0, "area", module.rpartition(".")[2])
    return table


def gather(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The results of `run_one`, in one table."""
    return pd.concat(parts, ignore_index=True)
