"""Impulse responses with bands, in units that a reader can name."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.analyses.var.model import check_names, fit_model, most_influential
from lagspec.progress import stage
from lagspec.var.estimator import VAR

MOST_DRAWN = 9  # three rows of panels
PERCENT = 100
# What a series measures after the steps that are left on it.
UNITS = {(): "own units", ("log",): "%", ("diff",): "change", ("log", "diff"): "growth, % points"}


@dataclass(frozen=True)
class ResponsesResult:
    """Responses to some shocks.

    Attributes
    ----------
    table : a row for each shock, series and step, with the "response", its "lower" and "upper" bounds and its "unit".
    shown : for each shock, the series to draw.
    """

    model: VAR
    table: pd.DataFrame
    shown: dict[str, list[str]]
    kind: str
    level: float
    row_name: str
    warnings: list[str]


def analyse(
    dataset: Dataset,
    var: dict[str, Any],
    shocks: list[str] | None = None,
    series: list[str] | None = None,
    kind: str = "generalized",
    steps: int = 24,
    level: float = 0.9,
    cumulative: bool | str = "auto",
    **options: Any,
) -> ResponsesResult:
    """Follow shocks through the entry's VAR.

    Parameters
    ----------
    dataset, var : the prepared data, and the arguments of `fit_model`.
    shocks : the series to shock; by default the one that moves the others most.
    series : the series to draw; by default those that move the most for their scale.
    cumulative : whether to add the responses up. "auto" does so for differenced series, which gives their levels.
    kind, steps, level, **options : as for `VAR.response_interval`.
    """
    with noted_warnings() as notes:
        model = fit_model(dataset, **var).model
        names = model.names_
        shocks = shocks or [most_influential(model)]
        check_names("responses.shocks", shocks, names)
        check_names("responses.series", series or [], names)
        is_summed = np.array([_is_summed(dataset.steps[name], cumulative) for name in names])
        stage("drawing the responses' bands")
        values = np.empty((3, steps + 1, len(names), len(shocks)))
        for summed in np.unique(is_summed):
            band = model.response_interval(
                steps, kind, shocks=shocks, level=level, cumulative=bool(summed), random_state=0, **options
            )
            values[:, :, is_summed == summed] = np.array([band.mean, band.lower, band.upper])[:, :, is_summed == summed]

    shown = {shock: series or _most_moved(model, values[0, :, :, k], shock) for k, shock in enumerate(shocks)}
    scales = [_scale(dataset, name, summed) for name, summed in zip(names, is_summed, strict=True)]
    factors, units = zip(*scales, strict=True)
    values *= np.array(factors)[:, None]
    rows = pd.MultiIndex.from_product([shocks, names, range(steps + 1)], names=["shock", "series", "step"])
    table = pd.DataFrame(values.T.reshape(-1, 3), rows, ["response", "lower", "upper"]).reset_index()
    table["unit"] = table["series"].map(dict(zip(names, units, strict=True)))
    return ResponsesResult(model, table, shown, kind, level, dataset.row_name, notes)


def _is_summed(steps: tuple[str, ...], cumulative: bool | str) -> bool:
    if cumulative == "auto":
        return steps[-1:] == ("diff",)
    return bool(cumulative)


def _scale(dataset: Dataset, name: str, is_summed: bool) -> tuple[float, str]:
    """The factor that puts a series' response into a unit with a name, and that name."""
    steps = dataset.steps[name]
    suffix = ""
    if is_summed and steps[-1:] == ("diff",):
        steps = steps[:-1]
    elif is_summed:
        suffix = ", summed"
    if isinstance(dataset.scale, pd.Series):  # each recording was divided by its own
        return 1, f"standard deviations{suffix}"
    if steps not in UNITS:
        return 1, f"after {', '.join(steps)}{suffix}"
    factor = PERCENT if "log" in steps else 1
    return factor, UNITS[steps] + suffix


def _most_moved(model: VAR, responses: np.ndarray, shock: str) -> list[str]:
    """The shocked series, and the others that move the most; all of them, in their order, if they are few."""
    if len(model.names_) <= MOST_DRAWN:
        return list(model.names_)
    movement = pd.Series(np.abs(responses).max(axis=0) / model.scale_, model.names_)
    return [shock, *movement.drop(shock).nlargest(MOST_DRAWN - 1).index]
