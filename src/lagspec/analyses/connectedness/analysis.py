"""Diebold and Yilmaz's connectedness of a dataset: in all, by frequency and over time."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.analyses.var.model import fit_model
from lagspec.progress import stage
from lagspec.var.estimator import VAR
from lagspec.var.measures.spillovers import Connectedness


@dataclass(frozen=True)
class ConnectednessResult:
    """The table of the `whole` sample, one for each band, and any totals of `rolling` windows."""

    model: VAR
    kind: str
    whole: Connectedness
    by_band: list[Connectedness]
    rolling: pd.DataFrame | None
    window: int | None
    row_name: str
    warnings: list[str]


def analyse(
    dataset: Dataset,
    var: dict[str, Any],
    steps: int = 10,
    kind: str = "generalized",
    bands: list[list[float]] | None = None,
    window: int | None = None,
) -> ConnectednessResult:
    """Measure the spillovers in the entry's VAR.

    Parameters
    ----------
    dataset, var : the prepared data, and the arguments of `fit_model`.
    steps, kind, bands : as for `VAR.connectedness`. Bands are in hertz if the files state a sampling rate.
    window : the rows of each window of `VAR.rolling_connectedness`, on the last recording. By default none is fitted.
    """
    with noted_warnings() as notes:
        fitted = fit_model(dataset, **var)
        model = fitted.model
        whole = model.connectedness(steps, kind)
        by_band = []
        if bands:
            by_band = model.connectedness(steps, kind, bands=bands, sampling_rate=dataset.sampling_rate)
        rolling = None
        if window:
            stage("fitting the rolling windows")
            exog = {"exog": fitted.exog[-1]} if fitted.exog else {}
            rolling = model.rolling_connectedness(fitted.series[-1], window=window, steps=steps, kind=kind, **exog)
    return ConnectednessResult(model, kind, whole, by_band, rolling, window, dataset.row_name, notes)
