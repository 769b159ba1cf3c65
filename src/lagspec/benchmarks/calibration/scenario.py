"""A design, the rates that a method promises on it, and the seeded runs that measure them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.papers.trials import generator

STANDARD_ERRORS = 2  # a rate that sits exactly on its bound then fails about one time in forty
REFUSED = "refused"  # the name of the rate that every scenario has


class Refused(Exception):
    """Raised by a trial when the method declined to answer."""


@dataclass(frozen=True)
class Promise:
    """Bounds on the mean of a rate, over the runs that were answered.

    Attributes
    ----------
    rate : str
        A key of the trial's result.
    low, high : float, optional
        The least and the greatest mean that keep the promise.
    sampling_error : bool
        Whether the mean may lie two standard errors past a bound.
    """

    rate: str
    low: float | None = None
    high: float | None = None
    sampling_error: bool = False

    def is_kept(self, mean: float, standard_error: float) -> bool:
        """Whether a `mean` with this `standard_error` is within the bounds. A mean of NaN is not."""
        allowance = 0.0
        if self.sampling_error and math.isfinite(standard_error):
            allowance = STANDARD_ERRORS * standard_error
        if self.low is not None and mean < self.low - allowance:
            return False
        if self.high is not None and mean > self.high + allowance:
            return False
        return not math.isnan(mean)


@dataclass(frozen=True)
class Scenario:
    """One method on one design.

    Attributes
    ----------
    method, design : str
        Their names in the table. Together they label the random numbers, so no two scenarios share both.
    trial : callable
        One run. It takes a Generator and returns each rate's value by name, or raises `Refused`.
    promises : tuple of Promise
    trials : int
        The number of runs.
    most_refused : float
        The share of runs that the method may refuse.
    """

    method: str
    design: str
    trial: Callable[[np.random.Generator], dict[str, float]]
    promises: tuple[Promise, ...]
    trials: int = 100
    most_refused: float = 0.1


def run_scenario(scenario: Scenario, trials: int | None = None) -> pd.DataFrame:
    """Run a scenario, and judge its promises.

    Parameters
    ----------
    scenario : Scenario
    trials : int, optional
        The number of runs, in place of the scenario's own. Fewer runs are the first of the same sequence.

    Returns
    -------
    DataFrame
        A row for each promise, and a last one for the share of runs that were "refused". The columns are method,
        design, rate, mean, standard_error, low, high, trials, answered and verdict. A verdict is "kept" or
        "broken", or "unanswered" if every run was refused. A refused run counts towards no other rate.
    """
    if trials is None:
        trials = scenario.trials
    answers = []
    refusals = []
    for number in range(1, trials + 1):
        try:
            answers.append(scenario.trial(generator("calibration", scenario.method, scenario.design, number)))
            refusals.append(0.0)
        except Refused:
            refusals.append(1.0)

    rows = [_judged(promise, [answer[promise.rate] for answer in answers]) for promise in scenario.promises]
    rows.append(_judged(Promise(REFUSED, high=scenario.most_refused), refusals))
    table = pd.DataFrame(rows).astype({"low": float, "high": float})
    table.insert(0, "method", scenario.method)
    table.insert(1, "design", scenario.design)
    table = table.assign(trials=trials, answered=len(answers))
    return table[[*table.columns.drop("verdict"), "verdict"]]


def _judged(promise: Promise, values: list[float]) -> dict[str, Any]:
    """One row of the table. A NaN among the values is not skipped: it breaks the promise."""
    sample = pd.Series(values, dtype=float)
    mean = sample.mean(skipna=False)
    standard_error = sample.sem(skipna=False)
    if sample.empty:
        verdict = "unanswered"
    elif promise.is_kept(mean, standard_error):
        verdict = "kept"
    else:
        verdict = "broken"
    row = {"rate": promise.rate, "mean": mean, "standard_error": standard_error}
    return {**row, "low": promise.low, "high": promise.high, "verdict": verdict}
