"""Labelled forecasts, intervals and paths from a process and the end of its data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lagspec.checks import fraction, whole_number
from lagspec.clock import following
from lagspec.memory import require_memory
from lagspec.series import as_recordings
from lagspec.var.forecast.origin import Origin, Tail
from lagspec.var.forecast.outlook import Outlook
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.process import VARProcess
from lagspec.var.sample import complete_exog


@dataclass(frozen=True)
class Interval:
    """Forecasts with their lower and upper bounds, each a frame of shape (steps, n_series)."""

    mean: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame


@dataclass(frozen=True)
class Predictor:
    """All that forecasts need of a fit. `VAR` documents the methods' arguments."""

    process: VARProcess
    uncertainty: Uncertainty
    tail: Tail

    @cached_property
    def origin(self) -> Origin:
        return Origin.of(self.tail, self.process, self.uncertainty)

    def forecast(self, steps: int, exog: Any = None, history: Any = None) -> pd.DataFrame:
        """The expected next rows."""
        outlook, times = self._outlook(steps, exog, history)
        return pd.DataFrame(outlook.mean(), times, self.process.names)

    def interval(self, steps: int, level: float, exog: Any = None, history: Any = None) -> Interval:
        """The expected next rows, and bounds that hold each value with probability `level`."""
        quantile = ndtri((1 + fraction("level", level)) / 2)
        outlook, times = self._outlook(steps, exog, history)
        mean = pd.DataFrame(outlook.mean(), times, self.process.names)
        half_width = quantile * np.sqrt(outlook.variance())
        return Interval(mean, mean - half_width, mean + half_width)

    def paths(self, steps: int, n_paths: int, exog: Any, random_state: Any) -> np.ndarray:
        """Draws from the distribution behind `interval`, shape (n_paths, steps, n_series)."""
        outlook, _ = self._outlook(steps, exog, None)
        return _draw(outlook, whole_number("n_paths", n_paths), random_state)

    def simulate(self, n_times: int, exog: Any, random_state: Any) -> pd.DataFrame:
        """One continuation, with the fitted coefficients taken to be true."""
        outlook, times = self._outlook(n_times, exog, None)
        certain = replace(outlook, noise=self.process.noise, extrapolation=outlook.extrapolation[:, :0])
        return pd.DataFrame(_draw(certain, 1, random_state)[0], times, self.process.names)

    def _outlook(self, steps: int, exog: Any, history: Any) -> tuple[Outlook, pd.Index]:
        whole_number("steps", steps)
        exog_values = self._exog_values(exog)
        tail = self.tail
        n_past = 0
        if history is not None:
            tail, n_past = self._tail_of(history, exog_values, steps)
        if exog is None:
            exog_values = np.empty((steps, 0))
        elif len(exog_values) != n_past + steps:
            raise ValueError(f"exog has {len(exog_values)} rows for {steps} steps.")
        origin = self.origin if tail is self.tail else Origin.of(tail, self.process, self.uncertainty)
        times = following(tail.clock, steps)
        future = exog_values[-steps:]
        known = self.process.deterministic(times, future)
        noise = self.uncertainty.one_step(self.process)
        return Outlook(self.process, origin, known, noise, self.uncertainty.extrapolation(future)), times

    def _exog_values(self, exog: Any) -> np.ndarray:
        names = self.process.exog_coefs.columns
        if (exog is None) != names.empty:
            raise ValueError("Give exog, with a row for each step, if and only if the model was fitted with exog.")
        if exog is None:
            return np.empty((0, 0))
        return complete_exog(as_recordings(exog, names))

    def _tail_of(self, history: Any, exog_values: np.ndarray, steps: int) -> tuple[Tail, int]:
        """The end of a history, and how many rows of the exogenous values belong to it."""
        series = as_recordings(history, self.process.names)
        clock = series.times[-1]
        first = len(series.values) - len(clock)
        past_exog = np.full((len(clock), exog_values.shape[1]), np.nan)
        n_past = 0
        if len(exog_values) == len(clock) + steps:
            past_exog = exog_values[:-steps]
            n_past = len(clock)
        tail = Tail.of(series.values[first:], past_exog, clock, series.starts - first, self.process.lags)
        if not n_past and tail.has_rows_of(self.tail):
            return replace(tail, exog=self.tail.exog), 0
        return tail, n_past


def _draw(outlook: Outlook, n_paths: int, random_state: Any) -> np.ndarray:
    require_memory(8.0 * n_paths * (2 * outlook.n_latents + 3 * outlook.known.size), "This simulation")
    latents = np.random.default_rng(random_state).standard_normal((outlook.n_latents, n_paths))
    return outlook.mean() + outlook.errors(latents).transpose(2, 0, 1)
