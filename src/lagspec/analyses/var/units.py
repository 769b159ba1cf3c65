"""Forecasts of transformed series, in the units that the user gave."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.data.transforms import by_steps, undo_steps
from lagspec.var.forecast.predictor import Interval

if TYPE_CHECKING:
    from lagspec.var.estimator import VAR

FEWEST_PATHS = 400  # ten of them then lie beyond each bound of a 95% interval
MOST_PATHS = 2000
MOST_VALUES = 20_000_000  # in all paths together, which is 160 MB
LONGEST_RAGGED_END = 24  # rows by which a series may end early and still be forecast in its original units
ROWS_TO_UNDO = 3  # the most earlier rows that undoing a series' steps needs


def forecast_in_original_units(dataset: Dataset, model: VAR, steps: int, level: float, **future: Any) -> Interval:
    """Forecast the last recording. The bounds are quantiles of simulated paths, transformed back.

    Parameters
    ----------
    dataset, model : the data, and the VAR that was fitted to their recordings.
    steps, level : the number of rows ahead, and the intervals' coverage.
    **future : further arguments of `VAR.forecast`.

    Returns
    -------
    The forecast and its bounds, each of shape (steps, n_series).
    """
    names = model.names_
    shift = pd.Series(dataset.shift, dataset.original.columns)[names].to_numpy()
    scale = pd.Series(dataset.scale, dataset.original.columns)[names].to_numpy()
    n_paths = int(np.clip(MOST_VALUES // (steps * len(names)), FEWEST_PATHS, MOST_PATHS))
    mean = model.forecast(steps, **future)
    draws = model.forecast_paths(steps, n_paths, random_state=0, **future)
    paths = np.concatenate([[mean], draws]) * scale + shift
    ending = model.completed_.to_numpy() * scale + shift
    for own_steps, members in by_steps({name: dataset.steps[name] for name in names}).items():
        columns = names.get_indexer(members)
        past = _carried_to_the_end(dataset.original[members], own_steps, ending[:, columns])
        paths[:, :, columns] = undo_steps(past, own_steps, paths[:, :, columns])
    lower, upper = np.quantile(paths[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return Interval(*(pd.DataFrame(values, mean.index, names) for values in (paths[0], lower, upper)))


def _carried_to_the_end(original: pd.DataFrame, steps: tuple[str, ...], ending: np.ndarray) -> pd.DataFrame:
    """The last rows as read, with their gaps filled from `ending`, the model's last transformed rows."""
    past = original.tail(LONGEST_RAGGED_END + ROWS_TO_UNDO).copy()
    for row in np.flatnonzero(past.isna().any(axis=1)):
        from_end = len(past) - row
        if row >= ROWS_TO_UNDO and from_end <= len(ending):
            predicted = undo_steps(past.iloc[:row], steps, ending[None, -from_end])[0]
            past.iloc[row] = np.where(past.iloc[row].isna(), predicted, past.iloc[row])
    return past
