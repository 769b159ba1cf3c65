"""Transforms that make series stationary, and their inverses for forecasts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagspec.checks import one_of, some
from lagspec.clock import breaks, closed_rows
from lagspec.series import refuse_slower_series

Steps = tuple[str, ...]

# McCracken and Ng (2016)
FRED_CODES: dict[int, Steps] = {
    1: (),
    2: ("diff",),
    3: ("diff", "diff"),
    4: ("log",),
    5: ("log", "diff"),
    6: ("log", "diff", "diff"),
    7: ("growth", "diff"),
}


def transform_series(frame: pd.DataFrame, *transform: str) -> pd.DataFrame:
    """Take logarithms and differences, as a dataset's key `transform` does.

    Parameters
    ----------
    frame : DataFrame, shape (n_times, n_series)
        The series in time order, as `read_series` gives them.
    *transform : {"log", "diff", "codes"}
        The steps, in order. "codes" stands for each series' own steps, from the row "Transform:" of a FRED-MD file.

    Returns
    -------
    DataFrame
        The transformed series, without the first rows that differencing uses up.
    """
    for word in transform:
        one_of("transform", word, ("log", "diff", "codes"))
    return apply_steps(frame, steps_by_series(frame, transform))


def steps_by_series(frame: pd.DataFrame, transform: Sequence[str]) -> dict[str, Steps]:
    """Each series' steps.

    Parameters
    ----------
    frame : the series. `attrs["codes"]` has their FRED-MD codes, if the file had any.
    transform : "log", "diff" and "codes", in order. "codes" stands for the steps of each series' own code.
    """
    steps = {}
    for name in frame.columns:
        own: list[str] = []
        for word in transform:
            own += _coded_steps(frame, name) if word == "codes" else [word]
        steps[name] = tuple(own)
    return steps


def by_steps(steps: dict[str, Steps]) -> dict[Steps, list[str]]:
    """The names of the series that share each sequence of steps."""
    groups: dict[Steps, list[str]] = {}
    for name, own in steps.items():
        groups.setdefault(tuple(own), []).append(name)
    return groups


def apply_steps(frame: pd.DataFrame, steps: dict[str, Steps]) -> pd.DataFrame:
    """The transformed series, without the first rows that differencing uses up.

    Parameters
    ----------
    frame : shape (n_times, n_series), in time order. A difference spans closed times, but not absent rows.
    steps : each series' steps, as from `steps_by_series`.
    """
    frame = _open_rows(frame)
    refuse_slower_series(frame.to_numpy(float), frame.columns)
    groups = by_steps(steps)
    result = pd.concat([_stages(frame[names], own)[-1] for own, names in groups.items()], axis=1)
    n_used_up = max(len(own) - own.count("log") for own in groups)
    return result[frame.columns].iloc[n_used_up:]


def undo_steps(history: pd.DataFrame, steps: Steps, future: np.ndarray) -> np.ndarray:
    """Transformed values in the original units.

    Parameters
    ----------
    history : shape (n_times, n_series), the series before they were transformed.
    steps : the steps that they all took.
    future : shape (..., n_steps, n_series), paths of transformed values that continue `history`.
    """
    inputs = _stages(_open_rows(history), steps)[:-1]
    for step, before in zip(steps[::-1], inputs[::-1], strict=True):
        last = before.to_numpy()[-1]
        if step == "log":
            future = np.exp(future)
        elif step == "diff":
            future = last + future.cumsum(axis=-2)
        else:
            future = last * (1 + future).cumprod(axis=-2)
    return future


def _coded_steps(frame: pd.DataFrame, name: str) -> Steps:
    codes = frame.attrs.get("codes", {})
    if not codes:
        raise ValueError(
            f"transform: codes needs a row 'Transform:' with a code from 1 to 7 for {some(frame.columns)}."
        )
    if codes.get(name) not in FRED_CODES:
        found = f"the code {codes[name]:g}" if name in codes else "no code"
        raise ValueError(
            f"{name!r} has {found} in the row 'Transform:', where codes run from 1 (no change) to 7. "
            "Mend it, leave the series out with columns, or set transform."
        )
    return FRED_CODES[codes[name]]


def _open_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[~closed_rows(frame.index, frame.isna().to_numpy().all(axis=1))]


def _stages(frame: pd.DataFrame, steps: Steps) -> list[pd.DataFrame]:
    """The series as given, and after each step."""
    stages = [frame]
    for step in steps:
        stages.append(_log(stages[-1]) if step == "log" else _change(stages[-1], step))
    return stages


def _log(frame: pd.DataFrame) -> pd.DataFrame:
    is_bad = frame.to_numpy() <= 0
    if is_bad.any():
        row, column = np.argwhere(is_bad)[0]
        cell = f"{frame.columns[column]!r} is {frame.iloc[row, column]:g} at {frame.index[row]}"
        raise ValueError(f"The log needs positive values, but {cell}. Leave it out with columns, or drop log.")
    return np.log(frame)


def _change(frame: pd.DataFrame, step: str) -> pd.DataFrame:
    before = frame.shift()
    before.iloc[breaks(frame.index)] = np.nan  # a change over absent rows is not a change over one
    if step == "diff":
        return frame - before
    return frame / before.where(before != 0) - 1
