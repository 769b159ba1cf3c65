"""Values as JSON and plain arrays. This is part of the format of saved models, so a tag never changes its meaning.

None, booleans, numbers, text and lists stand for themselves. Anything else is an object with one key, its tag.
"""

import datetime
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

Arrays = dict[str, np.ndarray]


def encode(value: Any, arrays: Arrays) -> Any:
    """Describe a value in JSON's types.

    Parameters
    ----------
    value
        Nested mappings, lists and tuples of scalars, dates, arrays, indexes, Series and DataFrames.
    arrays : dict
        Receives the arrays, which the description names by their keys.

    Returns
    -------
    The description, which `decode` turns back into the value.
    """
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.bool_ | np.integer | np.floating):
        return value.item()
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    tag, content = _take_apart(value)
    if tag != "array":
        return {tag: encode(content, arrays)}
    key = f"array_{len(arrays)}"
    arrays[key] = content
    return {tag: key}


def decode(description: Any, arrays: Arrays) -> Any:
    """The value that `encode` gave this description and these arrays."""
    if isinstance(description, list):
        return [decode(item, arrays) for item in description]
    if not isinstance(description, dict):
        return description
    ((tag, content),) = description.items()
    if tag == "array":
        return arrays[content]
    return BUILDERS[tag](*decode(content, arrays))


def _take_apart(value: Any) -> tuple[str, Any]:
    """A value's tag, and the arguments of that tag's builder."""
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return "array", value
    if isinstance(value, np.ndarray):
        return "objects", [value.ravel().tolist(), value.shape]
    if isinstance(value, tuple):
        return "tuple", list(value)
    if isinstance(value, Mapping):
        return "mapping", [[key, item] for key, item in value.items()]
    if isinstance(value, pd.DataFrame):
        return "frame", [[column.to_numpy() for _, column in value.items()], value.index, value.columns]
    if isinstance(value, pd.Series):
        return "series", [value.to_numpy(), value.index, value.name]
    if isinstance(value, pd.Index):
        return _take_index_apart(value)
    if isinstance(value, datetime.datetime | datetime.timedelta | pd.Period):
        return "label", [pd.Index([value])]
    if isinstance(value, datetime.date):
        return "date", [value.isoformat()]
    raise ValueError(f"{value!r} cannot be saved, as it is a {type(value).__name__}. Use text or numbers as labels.")


def _take_index_apart(index: pd.Index) -> tuple[str, list[Any]]:
    if isinstance(index, pd.RangeIndex):
        return "range", [index.start, index.stop, index.step, index.name]
    if isinstance(index, pd.MultiIndex):
        return "levels", [index.get_level_values(level) for level in range(index.nlevels)]
    if isinstance(index, pd.PeriodIndex):
        return "periods", [_steps(index), index.freqstr, index.name]
    if isinstance(index, pd.TimedeltaIndex):
        return "durations", [_steps(index), index.unit, index.name]
    if isinstance(index, pd.DatetimeIndex):
        return "dates", [_steps(index), index.unit, _zone(index), _frequency(index), index.name]
    return "index", [index.to_numpy(), index.name]


def _steps(times: pd.Index) -> np.ndarray:
    """The first time and the steps after it, as whole numbers. Even steps compress to almost nothing."""
    return np.diff(times.asi8, prepend=0)


def _zone(dates: pd.DatetimeIndex) -> str | None:
    if dates.tz is None:
        return None
    import pyarrow  # it names the zones of every time-zone library alike

    return pyarrow.timestamp("s", dates.tz).tz


def _frequency(dates: pd.DatetimeIndex) -> str | dict[str, Any] | None:
    frequency = dates.freq
    if type(frequency) is pd.offsets.CustomBusinessDay:
        return {"n": frequency.n, "weekmask": frequency.weekmask, "holidays": frequency.calendar.holidays}
    return dates.freqstr


def _dates(steps: np.ndarray, unit: str, zone: str | None, frequency: Any, name: Any) -> pd.DatetimeIndex:
    dates = pd.DatetimeIndex(np.cumsum(steps).view(f"datetime64[{unit}]"), name=name)
    if zone is not None:
        dates = dates.tz_localize("UTC").tz_convert(zone)
    if isinstance(frequency, dict):
        frequency = pd.offsets.CustomBusinessDay(**frequency | {"holidays": list(frequency["holidays"])})
    # pandas cannot parse the name of every frequency that it has. The dates themselves then show their spacing.
    with suppress(ValueError):
        dates = pd.DatetimeIndex(dates, freq=frequency)
    return dates


def _objects(items: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _frame(columns: list[np.ndarray], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)


BUILDERS: dict[str, Any] = {
    "objects": _objects,
    "tuple": lambda *items: items,
    "mapping": lambda *pairs: dict(pairs),
    "frame": _frame,
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "label": lambda index: index[0],
    "date": datetime.date.fromisoformat,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "periods": lambda steps, unit, name: pd.PeriodIndex.from_ordinals(np.cumsum(steps), freq=unit, name=name),
    "durations": lambda steps, unit, name: pd.TimedeltaIndex(np.cumsum(steps).view(f"timedelta64[{unit}]"), name=name),
    "dates": _dates,
    "index": lambda values, name: pd.Index(values, name=name, tupleize_cols=False),
}
