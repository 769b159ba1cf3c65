"""A user's tables about the next rows, lined up with them."""

from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import some
from lagspec.clock import label
from lagspec.frames import as_pandas
from lagspec.series import Recordings, as_recordings, match_rows
from lagspec.var.sample import complete_exog


def exog_rows(exog: Any, names: pd.Index, past: pd.Index, future: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """The exogenous series in the past rows and in the future ones.

    Parameters
    ----------
    exog : table or None
        A table with times is matched by them. Any other has a row for each future row, perhaps after one for each
        past row.
    names : Index
        The model's exogenous series.
    past, future : Index
        The labels of the history, and of the forecast.

    Returns
    -------
    past, future : arrays with a column for each name
        `past` is NaN where it was not given.
    """
    if (exog is None) != names.empty:
        raise ValueError("Give exog, with a row for each step, if and only if the model was fitted with exog.")
    unknown_past = np.full((len(past), len(names)), np.nan)
    if exog is None:
        return unknown_past, np.empty((len(future), 0))
    table = as_recordings(exog, names)
    if _has_times(table, future):
        rows = as_recordings(pd.DataFrame(np.zeros((len(future), 1)), future), pd.RangeIndex(1))
        in_future = complete_exog(match_rows(rows, exog, "exog", names))
        return table.frames()[-1].reindex(past).to_numpy(), in_future
    values = complete_exog(table)
    if len(values) == len(future):
        return unknown_past, values
    if len(values) == len(past) + len(future):
        return values[: len(past)], values[len(past) :]
    raise ValueError(f"exog has {len(values)} rows for {len(future)} steps.")


def given_rows(given: Any, names: pd.Index, future: pd.Index) -> np.ndarray:
    """What is known of the future rows, as an array of shape (len(future), len(names)) that is NaN elsewhere.

    Parameters
    ----------
    given : table or None
        It may leave out series and rows. Rows are matched by their times, or else taken to be the first ones.
    names, future : Index
        The model's series, and the labels of the forecast.
    """
    rows = np.full((len(future), len(names)), np.nan)
    if given is None:
        return rows
    given = as_pandas(given)
    if isinstance(given, pd.Series):
        given = given.to_frame()
    if isinstance(given, pd.DataFrame):
        others = given.columns.difference(names, sort=False)
        if len(others):
            raise ValueError(f"given has columns that are not among the model's series: {some(others)}.")
        given = given.reindex(columns=names)
    table = as_recordings(given, names)
    positions = np.arange(len(table.values))
    if _has_times(table, future):
        positions = future.get_indexer(table.times[-1])
    is_outside = (positions < 0) | (positions >= len(future))
    if is_outside.any():
        raise ValueError(
            f"given has a row at {label(table.times[-1][is_outside.argmax()])}, and the forecast runs from "
            f"{label(future[0])} to {label(future[-1])}."
        )
    rows[positions] = table.values
    return rows


def _has_times(table: Recordings, future: pd.Index) -> bool:
    """Whether a table's labels are times. Mere row numbers are not, unless they are those of the future rows."""
    times = table.times[-1]
    if not table.is_frame:
        return False
    if pd.api.types.is_integer_dtype(times):
        is_row_count = times.equals(pd.RangeIndex(len(times)))
        return pd.api.types.is_numeric_dtype(future) and not is_row_count
    return True
