"""What a recording's past errors say of its next rows: its own intercept, its volatility and its tails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lagspec.var.forecast.shape import Shape
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.process import VARProcess

MOST_ROWS = 1000  # older errors have no weight left in the volatility, and add little to an intercept
# The tails are those of the last rows that hold this many errors, as they change too, but of no fewer rows than this.
TAIL_ERRORS = 3000
TAIL_ROWS = 200


@dataclass(frozen=True)
class Conditions:
    """The state of one recording.

    Attributes
    ----------
    shift : array, shape (n_series,)
        Its own intercept less the process's.
    shift_variance : float
        The variance of that estimate, over the noise's, averaged over the series.
    variance : array, shape (n_series,)
        The variance of the next shock, over the usual one.
    shape : Shape
    """

    shift: np.ndarray
    shift_variance: float
    variance: np.ndarray
    shape: Shape

    @classmethod
    def of(cls, errors: np.ndarray, process: VARProcess, uncertainty: Uncertainty, shape: Shape) -> Self:
        """From the recording's last `one_step_errors`. If they are too few to show their own, it keeps `shape`."""
        weight = uncertainty.weight_of_residual(np.count_nonzero(~np.isnan(errors), axis=0))
        shift = weight * np.nansum(errors, axis=0)
        scaled = standardized(errors - shift, process)
        variances = uncertainty.volatility.variances(scaled)
        recent = (scaled / np.sqrt(variances[:-1]))[-max(TAIL_ROWS, TAIL_ERRORS // process.n_series) :]
        return cls(shift, float(weight.mean()), variances[-1], shape.updated(recent))


def one_step_errors(
    values: np.ndarray, known: np.ndarray, starts: np.ndarray, process: VARProcess, level: np.ndarray
) -> np.ndarray:
    """Rows less their predictions, and NaN where a value is missing or has too few predecessors.

    Parameters
    ----------
    values, known : arrays, shape (n_times, n_series)
        The rows, and their deterministic part.
    starts : array of int
        The rows that begin a stretch.
    process : VARProcess
    level : array, shape (n_series,)
        Stands in for a missing lag of another series. A series has no error in a row that follows its own gap.
    """
    lags = process.lags
    errors = np.full(values.shape, np.nan)
    if len(values) <= lags:
        return errors
    filled = np.ascontiguousarray(np.where(np.isnan(values), level, values).T)
    predicted = process.lag_effect([filled[:, lags - lag : -lag] for lag in range(1, lags + 1)]).T + known[lags:]
    errors[lags:] = np.where(np.isnan(values[lags - 1 : -1]), np.nan, values[lags:] - predicted)
    too_early = (starts[:, None] + np.arange(lags)).ravel()
    errors[too_early[(too_early >= 0) & (too_early < len(values))]] = np.nan
    return errors


def standardized(errors: np.ndarray, process: VARProcess) -> np.ndarray:
    """Errors in units of each series' noise, and NaN for a series that has none."""
    spread = process.noise.spread
    return errors / np.where(spread > 0, spread, np.nan)
