"""Transforms that make series stationary, and their inverses for forecasts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagspec.checks import some
from lagspec.clock import breaks

# McCracken and Ng (2016)
FRED_CODES = {
    1: (),
    2: ("diff",),
    3: ("diff", "diff"),
    4: ("log",),
    5: ("log", "diff"),
    6: ("log", "diff", "diff"),
    7: ("growth", "diff"),
}

Steps = tuple[str, ...]


def steps_by_series(frame: pd.DataFrame, transform: Sequence[str]) -> dict[str, Steps]:
    """Each series' steps. "codes" stands for the steps of its FRED-MD code."""
    codes = frame.attrs.get("codes", {})
    if "codes" in transform and (absent := [name for name in frame.columns if codes.get(name) not in FRED_CODES]):
        raise ValueError(f"transform: codes needs a row 'Transform:' with a code from 1 to 7 for {some(absent)}.")
    return {
        name: tuple(step for word in transform for step in (FRED_CODES[codes[name]] if word == "codes" else [word]))
        for name in frame.columns
    }


def by_steps(steps: dict[str, Steps]) -> dict[Steps, list[str]]:
    groups: dict[Steps, list[str]] = {}
    for name, own in steps.items():
        groups.setdefault(tuple(own), []).append(name)
    return groups


def apply_steps(frame: pd.DataFrame, steps: dict[str, Steps]) -> pd.DataFrame:
    """The transformed series, without the first rows that differencing uses up."""
    groups = by_steps(steps)
    result = pd.concat([_stages(frame[names], own)[-1] for own, names in groups.items()], axis=1)
    return result[frame.columns].iloc[max(len(own) - own.count("log") for own in groups) :]


def undo_steps(history: pd.DataFrame, steps: Steps, future: np.ndarray) -> np.ndarray:
    """Paths (…, n_steps, n_series) of transformed values in the original units, continuing `history`."""
    for step, before in zip(steps[::-1], _stages(history, steps)[-2::-1], strict=True):
        last = before.to_numpy()[-1]
        if step == "log":
            future = np.exp(future)
        else:
            future = last + future.cumsum(axis=-2) if step == "diff" else last * (1 + future).cumprod(axis=-2)
    return future


def _stages(frame: pd.DataFrame, steps: Steps) -> list[pd.DataFrame]:
    stages = [frame]
    for step in steps:
        if step == "log":
            if (bad := frame.to_numpy() <= 0).any():
                row, column = np.argwhere(bad)[0]
                cell = f"{frame.columns[column]!r} is {frame.iloc[row, column]:g} at {frame.index[row]}"
                raise ValueError(f"The log needs positive values, but {cell}. Leave it out with columns, or drop log.")
            frame = np.log(frame)
        else:
            before = frame.shift()
            before.iloc[breaks(frame.index)] = np.nan  # a change over absent rows is not a change over one
            frame = frame - before if step == "diff" else frame / before.where(before != 0) - 1
        stages.append(frame)
    return stages
