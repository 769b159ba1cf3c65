"""Charts of every series, as the data that a page's viewer draws when a reader picks one."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagspec.direction import in_order

# A line is thinned so that all series together stay within a few megabytes, but keeps what a screen can show.
MOST_VALUES = 400_000
POINTS = (100, 2000)  # the fewest and the most of one line
DIGITS = 4  # of a series' range, which is finer than a pixel


def view(
    title: str,
    lines: Mapping[str, pd.DataFrame],
    band: tuple[pd.DataFrame, pd.DataFrame] | None = None,
    notes: Mapping[Any, str] | None = None,
    axis: str = "",
) -> dict[str, Any]:
    """One chart for each series, as plain values. The arguments are those of `Section.view`."""
    first = next(iter(lines.values()))
    names = first.columns
    chart = {
        "title": in_order(title),
        "axis": axis,
        "dated": isinstance(first.index, pd.DatetimeIndex | pd.PeriodIndex),
        "names": list(map(str, names)),
        "notes": [in_order((notes or {}).get(name, "")) for name in names],
        "lines": [{"label": label, **_line(frame[names])} for label, frame in lines.items()],
    }
    if band:
        lower, upper = (frame[names].to_numpy(float) for frame in band)
        chart["band"] = {"x": _positions(band[0].index).tolist(), "lower": _lists(lower), "upper": _lists(upper)}
    return chart


def script(views: list[dict[str, Any]]) -> str:
    """The views as JavaScript. A page that is opened from disk may load scripts, but not JSON."""
    return f"views.push(...{json.dumps(views, separators=(',', ':'), allow_nan=False)});\n"


def _line(frame: pd.DataFrame) -> dict[str, Any]:
    x = _positions(frame.index)
    values = frame.to_numpy(float)
    n_points = int(np.clip(MOST_VALUES // frame.shape[1], *POINTS))
    if len(frame) > n_points:
        x, values = _envelope(x, values, n_points // 2)
    return {"x": x.tolist(), "y": _lists(values)}


def _envelope(x: np.ndarray, values: np.ndarray, n_stretches: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the largest value of each stretch of rows. Keeping every k-th row would hide the outliers."""
    edges = np.linspace(0, len(x), n_stretches + 1).astype(int)
    starts = edges[:-1]
    ends = edges[1:] - 1
    low = np.fmin.reduceat(values, starts)
    high = np.fmax.reduceat(values, starts)
    is_falling = values[ends] < values[starts]
    pairs = np.stack([np.where(is_falling, high, low), np.where(is_falling, low, high)], axis=1)
    return np.column_stack([x[starts], x[ends]]).ravel(), pairs.reshape(-1, values.shape[1])


def _positions(index: pd.Index) -> np.ndarray:
    """Dates as milliseconds of local time since 1970, durations as seconds, and other labels as row numbers."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return index.tz_localize(None).to_numpy("datetime64[ms]").astype(np.int64)
    if isinstance(index, pd.TimedeltaIndex):
        return index.total_seconds().to_numpy()
    if index.dtype.kind in "iuf":
        return index.to_numpy()
    return np.arange(len(index))


def _lists(values: np.ndarray) -> list[list[float | None]]:
    """Each column as a list of short numbers, with None for a gap."""
    columns = []
    for column in values.T:
        is_known = np.isfinite(column)
        spread = np.ptp(column[is_known]) if is_known.any() else 0
        if spread > 0:
            column = column.round(DIGITS - int(np.floor(np.log10(spread))))
        cells = column.astype(object)
        cells[~is_known] = None
        columns.append(cells.tolist())
    return columns
