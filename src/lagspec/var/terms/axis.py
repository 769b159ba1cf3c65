"""Row labels as numbers of steps, so that a term has one value at each label, whatever rows are absent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lagspec.clock import as_dates

# The cycles of the calendar, in each unit of dated rows.
CALENDAR = {
    "days": {"daily": 1.0, "weekly": 7.0, "monthly": 365.2425 / 12, "yearly": 365.2425},
    "months": {"yearly": 12.0},
}
# Dates at least this many days apart are counted in months, which differ in length. Four weeks are not a month.
SHORTEST_MONTHLY_STEP = 29.5


@dataclass(frozen=True)
class Axis:
    """The time axis of some recordings.

    Attributes
    ----------
    unit : {"days", "months", "numbers", "rows"}
        What labels are counted in. Labels that are no times, such as names, count by their position, as "rows".
    origin : float
        The earliest label, in that unit.
    step : float
        The usual distance between rows, in that unit.
    """

    unit: str = "rows"
    origin: float = 0.0
    step: float = 1.0

    @classmethod
    def of(cls, times: list[pd.Index]) -> Self:
        """The axis of recordings with these indexes."""
        units = {_unit(index) for index in times}
        if len(units) > 1 or units == {"rows"}:
            return cls()
        unit = units.pop()
        distances = np.concatenate([np.diff(_count(index, unit)) for index in times])
        distances = distances[distances > 0]
        if not len(distances):
            return cls()
        usual = np.sort(distances)[(len(distances) - 1) // 2]
        # The mean of the regular distances is free of the rounding in any one of them.
        step = distances[np.abs(distances - usual) < 0.25 * usual].mean()
        if _is_dated(times[0]) and usual >= SHORTEST_MONTHLY_STEP:
            unit = "months"
            step = round(step / CALENDAR["days"]["monthly"])
        origin = min(_count(index, unit)[0] for index in times)
        return cls(unit, float(origin), float(step))

    def steps(self, times: pd.Index) -> np.ndarray:
        """How many steps each label lies after the origin, shape (len(times),)."""
        if self.unit == "numbers" and not pd.api.types.is_numeric_dtype(times):
            raise ValueError("The trend and seasons were fitted on numbered rows, so these rows need numbers too.")
        return (_count(times, self.unit) - self.origin) / self.step

    @property
    def cycles(self) -> dict[str, float]:
        """The periods, in steps, of the calendar's cycles that are long enough to show."""
        periods = {name: length / self.step for name, length in CALENDAR.get(self.unit, {}).items()}
        return {name: period for name, period in periods.items() if period >= 2}

    @property
    def is_daily(self) -> bool:
        return self.unit == "days" and abs(self.step - 1) < 0.01


def wall_clock(times: pd.Index) -> pd.DatetimeIndex:
    """Dates or periods as local times: daily habits follow the clock on the wall through daylight saving."""
    dates = as_dates(times)
    if dates is None:
        raise ValueError("The trend and seasons were fitted by date, so these rows need dates too.")
    return dates.tz_localize(None)


def _is_dated(times: pd.Index) -> bool:
    return as_dates(times) is not None


def _unit(times: pd.Index) -> str:
    if _is_dated(times) or isinstance(times, pd.TimedeltaIndex):
        return "days"
    if pd.api.types.is_numeric_dtype(times) and times.is_monotonic_increasing and times.is_unique:
        return "numbers"
    return "rows"


def _count(times: pd.Index, unit: str) -> np.ndarray:
    if unit == "months":
        return wall_clock(times).to_numpy().astype("datetime64[M]").astype(float)
    if isinstance(times, pd.TimedeltaIndex):
        return times.to_numpy() / np.timedelta64(1, "D")
    if unit == "days":
        return (wall_clock(times).to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    # The rows that follow labels without an order are numbered by a range.
    if unit == "numbers" or isinstance(times, pd.RangeIndex):
        return times.to_numpy(float)
    return np.arange(len(times), dtype=float)
