"""Labelled forecasts, intervals and paths from a process and the end of its data."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lagspec.checks import fraction, whole_number
from lagspec.clock import following
from lagspec.series import Recordings, as_recordings
from lagspec.var.forecast.conditions import MOST_ROWS, Conditions, one_step_errors
from lagspec.var.forecast.future import exog_rows, given_rows
from lagspec.var.forecast.origin import NEEDS_PAST_EXOG, Origin, Tail
from lagspec.var.forecast.outlook import Outlook
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.process import VARProcess

CACHED_VALUES = 2**18  # of the paths are given their tails at a time


@dataclass(frozen=True)
class Interval:
    """Forecasts with their lower and upper bounds, each a frame of shape (steps, n_series)."""

    mean: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame


@dataclass(frozen=True)
class Predictor:
    """All that forecasts need of a fit. `VAR` documents the methods' arguments.

    Attributes
    ----------
    process : VARProcess
    uncertainty : Uncertainty
    tail, conditions
        The end and the state of the recording that is continued.
    first_row : int
        The `checksum` of that recording's first row, by which a history without labels is placed in time.
    """

    process: VARProcess
    uncertainty: Uncertainty
    tail: Tail
    conditions: Conditions
    first_row: int

    @cached_property
    def origin(self) -> Origin:
        return Origin.of(self.tail, self.conditions.shift, self.process, self.uncertainty)

    def forecast(self, steps: int, exog: Any = None, history: Any = None, given: Any = None) -> pd.DataFrame:
        """The expected next rows."""
        predictor, times, future_exog = self._continuing(history, steps, exog)
        return pd.DataFrame(predictor._outlook(times, future_exog, given).mean(), times, self.process.names)

    def interval(self, steps: int, level: float, exog: Any = None, history: Any = None, given: Any = None) -> Interval:
        """The expected next rows, and bounds that hold each value with probability `level`."""
        gaussian_size = ndtri((1 + fraction("level", level)) / 2)
        predictor, times, future_exog = self._continuing(history, steps, exog)
        outlook = predictor._outlook(times, future_exog, given)
        mean = pd.DataFrame(outlook.mean(), times, self.process.names)
        half_width = np.sqrt(outlook.variance()) * predictor._size(gaussian_size, outlook)
        return Interval(mean, mean - half_width, mean + half_width)

    def paths(self, steps: int, n_paths: int, exog: Any, given: Any, random_state: Any) -> np.ndarray:
        """Draws from the distribution behind `interval`, shape (n_paths, steps, n_series)."""
        _, times, future_exog = self._continuing(None, steps, exog)
        outlook = self._outlook(times, future_exog, given)
        errors = outlook.draw_errors(whole_number("n_paths", n_paths), np.random.default_rng(random_state))
        spread = np.sqrt(outlook.variance())
        mean = outlook.mean()
        for some in np.array_split(errors, min(errors.size // CACHED_VALUES + 1, len(errors))):
            sizes = self._size(np.abs(some) / np.where(spread > 0, spread, 1), outlook)
            some[:] = mean + np.sign(some) * sizes * spread
        return errors

    def simulate(self, n_times: int, exog: Any, random_state: Any) -> pd.DataFrame:
        """One continuation with Gaussian noise, with the fitted coefficients taken to be true."""
        _, times, future_exog = self._continuing(None, n_times, exog)
        outlook = self._outlook(times, future_exog, None)
        noise = self.process.noise.supported
        certain = replace(outlook, carrier=self.process, noise=noise, extrapolation=outlook.extrapolation[:, :0])
        rows = certain.mean() + certain.draw_errors(1, np.random.default_rng(random_state))[0]
        return pd.DataFrame(rows, times, self.process.names)

    def _outlook(self, times: pd.Index, exog: np.ndarray, given: Any) -> Outlook:
        process = self.process
        known = process.deterministic(times, exog) + self.conditions.shift
        values = given_rows(given, process.names, times)
        noise = self.uncertainty.one_step(process, is_conditioned=not np.isnan(values).all())
        extrapolation = self.uncertainty.extrapolation(np.hstack([process.terms.columns(times), exog]))
        if self.conditions.shift_variance:
            own_intercept = np.full((len(times), 1), self.conditions.shift_variance**0.5)
            extrapolation = np.hstack([extrapolation, own_intercept])
        origin = replace(self.origin, rows=self.uncertainty.without_passed_outliers(self.origin.rows))
        return Outlook(process, self.uncertainty.carrier(process), origin, known, noise, extrapolation, values)

    def _size(self, gaussian_size: Any, outlook: Outlook) -> np.ndarray:
        """A size of Gaussian errors, carried over to the current volatility and the real tails."""
        volatility = self.uncertainty.volatility
        usual = np.cumsum(outlook.shock_variances, axis=0)
        usual[usual == 0] = 1
        # Each shock departs from the usual variance by less than the one before.
        departures = outlook.shock_variances.copy()
        for step in range(1, outlook.steps):
            departures[step] += volatility.persistence * departures[step - 1]
        ratio = 1 + (self.conditions.variance - 1) * departures / usual
        concentration = np.cumsum((outlook.shock_variances / usual[-1]) ** 2, axis=0) / (usual / usual[-1]) ** 2
        return np.sqrt(ratio) * self.conditions.shape.size(gaussian_size, concentration)

    def _continuing(self, history: Any, steps: int, exog: Any) -> tuple["Predictor", pd.Index, np.ndarray]:
        """The predictor at the end of a history, the next labels, and the exogenous series at them."""
        whole_number("steps", steps)
        names = self.process.exog_coefs.columns
        if history is None:
            times = following(self.tail.clock, steps)
            return self, times, exog_rows(exog, names, times[:0], times)[1]
        series = as_recordings(history, self.process.names)
        values, starts = last_recording(series)
        clock = self._placed(series, values)
        times = following(clock, steps)
        past_exog, future_exog = exog_rows(exog, names, clock, times)
        tail = Tail.of(values, past_exog, clock, starts, self.process.lags)
        if tail.has_rows_of(self.tail):
            return self, times, future_exog
        rows = slice(max(len(values) - MOST_ROWS, 0), None)
        if self.uncertainty.between.any() and np.isnan(past_exog[rows]).any():
            raise ValueError(f"Each recording has its own level, and estimating the history's {NEEDS_PAST_EXOG}")
        known = self.process.deterministic(clock[rows], past_exog[rows])
        errors = one_step_errors(values[rows], known, starts - rows.start, self.process, self.uncertainty.level)
        conditions = Conditions.of(errors, self.process, self.uncertainty, self.conditions.shape)
        return replace(self, tail=tail, conditions=conditions), times, future_exog

    def _placed(self, series: Recordings, values: np.ndarray) -> pd.Index:
        """The labels of a history. A trend or seasons need to know where in time an array lies."""
        clock = series.times[-1]
        fitted = self.tail
        if series.is_frame or not self.process.terms.names:
            return clock
        ends_alike = np.array_equal(values[-len(fitted.values) :], fitted.values, equal_nan=True)
        if ends_alike and len(values) <= len(fitted.clock):
            return fitted.clock[-len(values) :]
        if checksum(values[0]) == self.first_row:
            n_beyond = len(values) - len(fitted.clock)
            return (
                fitted.clock.append(following(fitted.clock, n_beyond)) if n_beyond > 0 else fitted.clock[: len(values)]
            )
        raise ValueError(
            f"The model has {self.process.terms.describe()}, so it must know when the history was. Give a frame whose "
            "index has the dates or row numbers, or an array that starts or ends where the fitted data do."
        )


def last_recording(series: Recordings) -> tuple[np.ndarray, np.ndarray]:
    """The values of the last recording, and the rows of it that begin a stretch."""
    first = len(series.values) - len(series.times[-1])
    return series.values[first:], series.starts[series.starts >= first] - first


def checksum(row: np.ndarray) -> int:
    """A number that tells one row of values from others, and does not give the values away."""
    return zlib.crc32(np.nan_to_num(row).astype("<f8").tobytes())
