"""Trends and seasons as predictors."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.var.terms.axis import Axis, wall_clock

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Season:
    """A pattern that repeats every `period` steps. Harmonic k is a cosine and a sine with k cycles in a period."""

    period: float
    harmonics: tuple[int, ...] = (1,)


@dataclass(frozen=True)
class Terms:
    """Predictors that are known functions of time. The constant is not among them, and `Terms()` has none.

    Attributes
    ----------
    axis : Axis
        Turns labels into numbers of steps.
    trend : bool
        Whether there is a straight line, which rises by one at each step.
    seasons : tuple of Season
    weekdays : tuple of int
        The days of the week, with Monday as 0, that have a level of their own. One observed day is the baseline.
    """

    axis: Axis = field(default_factory=Axis)
    trend: bool = False
    seasons: tuple[Season, ...] = ()
    weekdays: tuple[int, ...] = ()

    @property
    def names(self) -> list[str]:
        """A name for each of the `columns`."""
        names = ["trend"] if self.trend else []
        for season in self.seasons:
            for harmonic in season.harmonics:
                n_columns = waves(np.empty(0), harmonic / season.period).shape[1]
                names += [f"{kind} {harmonic}/{season.period:g}" for kind in ("cos", "sin")[:n_columns]]
        return names + [WEEKDAYS[day] for day in self.weekdays]

    def columns(self, times: pd.Index) -> np.ndarray:
        """The terms at any labels of the kind that they were found on: past, future, or with gaps.

        Parameters
        ----------
        times : pandas.Index

        Returns
        -------
        ndarray, shape (len(times), len(names))
        """
        if not self.names:
            return np.empty((len(times), 0))
        steps = self.axis.steps(times)
        columns = [steps] if self.trend else []
        for season in self.seasons:
            columns += [waves(steps, harmonic / season.period) for harmonic in season.harmonics]
        if self.weekdays:
            columns.append(np.equal.outer(wall_clock(times).day_of_week.to_numpy(), self.weekdays))
        return np.column_stack(columns).astype(float)

    def stacked(self, times: list[pd.Index]) -> np.ndarray:
        """The `columns` of several recordings, one below the other."""
        return np.vstack([self.columns(index) for index in times])

    def describe(self) -> str:
        """The terms in words, such as "a linear trend and a yearly season (3 harmonics)", or "none"."""
        phrases = ["a linear trend"] if self.trend else []
        phrases += [self._phrase(season) for season in self.seasons]
        if self.weekdays:
            phrases.append("weekday effects")
        if len(phrases) > 1:
            return f"{', '.join(phrases[:-1])} and {phrases[-1]}"
        return phrases[0] if phrases else "none"

    def to_state(self) -> dict[str, Any]:
        """Plain values, from which `from_state` rebuilds the terms."""
        return {
            "unit": self.axis.unit,
            "origin": self.axis.origin,
            "step": self.axis.step,
            "trend": self.trend,
            "seasons": [{"period": season.period, "harmonics": list(season.harmonics)} for season in self.seasons],
            "weekdays": list(self.weekdays),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The terms that `to_state` described."""
        axis = Axis(state["unit"], state["origin"], state["step"])
        seasons = tuple(Season(season["period"], tuple(season["harmonics"])) for season in state["seasons"])
        return cls(axis, state["trend"], seasons, tuple(state["weekdays"]))

    def _phrase(self, season: Season) -> str:
        rows = "days" if self.axis.is_daily else "rows"
        phrase = f"a season of {season.period:.4g} {rows}"
        for name, period in self.axis.cycles.items():
            if np.isclose(period, season.period):
                phrase = f"a {name} season"
        if len(season.harmonics) > 1:
            phrase += f" ({len(season.harmonics)} harmonics)"
        return phrase


def waves(steps: np.ndarray, frequency: float) -> np.ndarray:
    """The cosine and sine at `frequency` cycles a step, as columns. At half a cycle a step there is no sine."""
    angles = 2 * np.pi * frequency * steps
    if abs(frequency - 0.5) < 1e-9:
        return np.cos(angles)[:, None]
    return np.column_stack([np.cos(angles), np.sin(angles)])
