"""Forecasts of transformed series, in the units that the user gave."""

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.var.exog import future_exog
from lagspec.analyses.var.model import Fitted
from lagspec.data.transforms import by_steps, undo_steps
from lagspec.var.forecast.predictor import Interval

FEWEST_PATHS = 400  # ten of them then lie beyond each bound of a 95% interval
MOST_PATHS = 2000
MOST_VALUES = 20_000_000  # in all paths together, which is 160 MB
PATH_COPIES = 5  # held at the peak of their simulation
LONGEST_RAGGED_END = 24  # rows by which a series may end early and still be forecast in its original units
ROWS_TO_UNDO = 3  # the most earlier rows that undoing a series' steps needs


def forecast_in_original_units(
    dataset: Dataset, fitted: Fitted, steps: int, level: float
) -> tuple[Interval, list[str]]:
    """Forecast the last recording. The bounds are quantiles of simulated paths, transformed back.

    Parameters
    ----------
    dataset, fitted : the data, and the VAR of their recordings.
    steps, level : the number of rows ahead, and the intervals' coverage.

    Returns
    -------
    The forecast and its bounds, each of shape (steps, n_series); and notes on what was assumed of exogenous series.
    """
    model = fitted.model
    names = model.names_
    mean, draws, notes = _simulated(dataset, fitted, steps)
    shift = pd.Series(dataset.shift, dataset.original.columns)[names].to_numpy()
    scale = pd.Series(dataset.scale, dataset.original.columns)[names].to_numpy()
    paths = np.concatenate([[mean], draws])
    del draws
    paths *= scale
    paths += shift
    ending = model.completed_.to_numpy() * scale + shift
    history = history_of(dataset, fitted)
    for own_steps, members in by_steps({name: dataset.steps[name] for name in names}).items():
        columns = names.get_indexer(members)
        past = _carried_to_the_end(history[members], own_steps, ending[:, columns])
        paths[:, :, columns] = undo_steps(past, own_steps, paths[:, :, columns])
    lower, upper = np.quantile(paths[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
    return Interval(*(pd.DataFrame(values, mean.index, names) for values in (paths[0], lower, upper))), notes


def forecast_bytes(steps: int, n_series: int) -> float:
    """The memory that `forecast_in_original_units` needs."""
    return 8.0 * PATH_COPIES * _n_paths(steps, n_series) * steps * n_series


def _n_paths(steps: int, n_series: int) -> int:
    return int(np.clip(MOST_VALUES // (steps * n_series), FEWEST_PATHS, MOST_PATHS))


def history_of(dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
    """The forecast series as they were read, up to the row that the forecasts follow."""
    n_ahead = len(dataset.recordings[-1]) - len(fitted.series[-1])
    return dataset.original[fitted.model.names_].iloc[: len(dataset.original) - n_ahead]


def _simulated(dataset: Dataset, fitted: Fitted, steps: int) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The forecast in the transformed units, draws of shape (n_paths, steps, n_series) around it, and notes."""
    model = fitted.model
    n_paths = _n_paths(steps, len(model.names_))
    if fitted.exog is None:
        return model.forecast(steps), model.forecast_paths(steps, n_paths, random_state=0), []
    past = fitted.exog[-1]
    future = future_exog(dataset.recordings[-1][past.columns], len(past), steps, n_paths)
    draws = model.forecast_paths(steps, n_paths, exog=future.expected, random_state=0)
    # The model is linear, so the effects of surprises in the exogenous series simply add to its paths.
    inputs = future.surprises @ model.exog_coefs_.T
    draws += model.process_.run(inputs.transpose(1, 2, 0)).transpose(2, 0, 1)
    return model.forecast(steps, exog=future.expected), draws, future.notes


def _carried_to_the_end(original: pd.DataFrame, steps: tuple[str, ...], ending: np.ndarray) -> pd.DataFrame:
    """The last rows as read, with their gaps filled from `ending`, the model's last transformed rows."""
    past = original.tail(LONGEST_RAGGED_END + ROWS_TO_UNDO).copy()
    for row in np.flatnonzero(past.isna().any(axis=1)):
        from_end = len(past) - row
        if row >= ROWS_TO_UNDO and from_end <= len(ending):
            predicted = undo_steps(past.iloc[:row], steps, ending[None, -from_end])[0]
            past.iloc[row] = np.where(past.iloc[row].isna(), predicted, past.iloc[row])
    return past
