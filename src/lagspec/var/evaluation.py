"""Backtests: forecasts of rows that no fit or choice has seen."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone

from lagspec.checks import DataWarning, whole_number
from lagspec.kernels import n_threads, thread_map
from lagspec.memory import available_memory, require_memory
from lagspec.var.estimate import Estimate
from lagspec.var.forecast.conditions import one_step_errors
from lagspec.var.forecast.origin import filter_gaps, first_needed
from lagspec.var.precedent import Precedent
from lagspec.var.sample import Sample
from lagspec.var.scores import Backtest

TEST_SHARE = 5  # by default, one row in this many is forecast
N_FITS = 5  # by default
FEWEST_VALUES = 2  # a series with fewer before a fit has not started, and is not forecast
# A fit to very many series shares its own work among the cores. Fits to fewer are made side by side, if the memory
# holds so many copies of the sample for each, and so many bytes for each pair of series: some Gram matrices at 12 lags.
MOST_SERIES_SIDE_BY_SIDE = 500
SAMPLE_COPIES = 50
BYTES_PER_PAIR = 3000


class Forecaster(Protocol):
    """What a backtest takes. `VAR` and the baselines are forecasters.

    `exog` is passed only if there are exogenous series. Several copies may be fitted at once, on different threads.
    """

    def fit(self, X: Any, *, exog: Any = None) -> Any:
        """Fit to a frame, or to a list of them."""

    def forecast(self, steps: int, *, history: Any = None, exog: Any = None) -> Any:
        """The `steps` rows after the frame `history`. `exog` covers the history and then those rows."""


def backtest(
    forecasters: Mapping[str, Forecaster],
    X: Any,
    n_test: int | None = None,
    *,
    horizon: int | Sequence[int] = 1,
    refit_every: int | None = None,
    exog: Any = None,
) -> Backtest:
    """Forecast each of the last rows from the rows well before it, in an expanding window.

    Parameters
    ----------
    forecasters : mapping from names to `Forecaster`
        Copies are fitted, so these are left as they are.
    X, exog
        As for `VAR.fit`.
    n_test : int, optional
        The number of rows to forecast; by default a fifth.
    horizon : int or list of int
        How many rows ahead each forecast is made. Several horizons share their fits.
    refit_every : int, optional
        The number of forecasts that each fit makes. By default there are five fits.
    """
    sample = Sample.of(X, exog)
    values = sample.series.values
    names = sample.series.names
    n_times = len(values)
    n_test = max(n_times // TEST_SHARE, 1) if n_test is None else whole_number("n_test", n_test)
    first = n_times - n_test
    horizons = [whole_number("horizon", steps) for steps in np.atleast_1d(horizon).tolist()] or [0]
    longest = whole_number("horizon", max(horizons))
    if first - longest < FEWEST_VALUES:
        raise ValueError(f"n_test={n_test} at horizon {longest} leaves too few of the {n_times} rows to fit on.")
    origins = np.arange(first - longest, n_times - min(horizons))
    require_memory(24.0 * len(origins) * longest * len(names), "This backtest")
    forecasts: dict[int, dict[str, np.ndarray]] = {steps: {} for steps in horizons}
    for name, forecaster in forecasters.items():
        paths = rolling_forecasts(forecaster, sample, origins, longest, refit_every)
        for steps in horizons:
            forecasts[steps][name] = paths[longest - steps :][:n_test, steps - 1].copy()
    actual = pd.DataFrame(values[first:], sample.times[first:], names)
    errors = {steps: _common_errors(actual, by_method) for steps, by_method in forecasts.items()}
    before = pd.DataFrame(values[:first], columns=names)
    return Backtest(errors, before.var(ddof=0).where(before.max() > before.min()), horizons[0])


def _common_errors(actual: pd.DataFrame, forecasts: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
    """Each method's errors, in the cells that all methods forecast."""
    scored = actual.mask(np.isnan(list(forecasts.values())).any(axis=0))
    return {name: scored - rows for name, rows in forecasts.items()}


def rolling_forecasts(
    forecaster: Forecaster, sample: Sample, origins: np.ndarray, steps: int, refit_every: int | None = None
) -> np.ndarray:
    """Forecasts from many origins, each by a fit to rows up to an origin no later than its own.

    Parameters
    ----------
    forecaster : Forecaster
    sample : Sample
    origins : array of int, increasing
        The last known row of each forecast.
    steps : int
    refit_every : int, optional
        The number of origins that each fit serves. By default there are five fits.

    Returns
    -------
    array, shape (len(origins), steps, n_series)
        NaN where a forecast would reach across a break or past the end, and for series that have not started.
    """
    values = sample.series.values
    block = -(-len(origins) // N_FITS) if refit_every is None else whole_number("refit_every", refit_every)
    forecasts = np.empty((len(origins), steps, values.shape[1]))

    def serve(firsts: np.ndarray) -> None:
        precedent = Precedent()
        for first in firsts:
            served = slice(first, first + block)
            n_known = origins[first] + 1
            has_started = _have_started(values[:n_known])
            # A constant keeps the place of a series that has not started, so that weights and groups still line up.
            visible = sample if has_started.all() else sample.with_values(np.where(has_started, values, 0))
            fitted = _fit(forecaster, visible, n_known, precedent)
            forecasts[served] = np.where(has_started, forecast_from(fitted, visible, origins[served], steps), np.nan)

    firsts = np.arange(0, len(origins), block)
    # The fits of a run share their work, and runs are made side by side.
    n_series = values.shape[1]
    runs = np.array_split(firsts, min(N_FITS, len(firsts)) if n_series <= MOST_SERIES_SIDE_BY_SIDE else 1)
    bytes_per_run = SAMPLE_COPIES * values.nbytes + BYTES_PER_PAIR * n_series**2
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # each fit would repeat what a fit to all rows says
        if min(n_threads(), len(runs)) * bytes_per_run < available_memory().n_bytes:
            thread_map(serve, runs[::-1])  # the longest first
        else:
            for run in runs:
                serve(run)
    ends = np.append(sample.series.starts[1:], len(values))
    own_end = ends[np.searchsorted(ends, origins, side="right")]
    forecasts[origins[:, None] + np.arange(1, steps + 1) >= own_end[:, None]] = np.nan
    return forecasts


def _have_started(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij->j", ~np.isnan(values), dtype=float) >= FEWEST_VALUES


def _fit(forecaster: Forecaster, sample: Sample, n_known: int, precedent: Precedent) -> Any:
    frames, exog = sample.frames(n_known)
    if len(frames) == 1:
        frames = frames[0]
        exog = exog and exog[0]
    model = clone(forecaster, safe=False)
    if hasattr(model, "precedent"):
        model.precedent = precedent
    model.fit(frames, **_exog_argument(exog))
    return model


def forecast_from(fitted: Any, sample: Sample, origins: np.ndarray, steps: int) -> np.ndarray:
    """One fitted forecaster's forecasts from many origins. The rest is as for `rolling_forecasts`."""
    estimate = getattr(fitted, "estimate_", None)
    if isinstance(estimate, Estimate):
        return _forecast_together(estimate, sample, origins, steps)
    forecasts = np.full((len(origins), steps, sample.series.values.shape[1]), np.nan)
    frames, exog = sample.frames(len(sample.exog))
    ends = np.cumsum([len(frame) for frame in frames])
    for position, origin in enumerate(origins):
        number = np.searchsorted(ends, origin, side="right")
        n_known = origin + 1 - ends[number] + len(frames[number])
        n_ahead = min(steps, len(frames[number]) - n_known)
        if n_ahead:
            argument = _exog_argument(exog and exog[number].iloc[: n_known + n_ahead])
            forecasts[position, :n_ahead] = fitted.forecast(n_ahead, history=frames[number].iloc[:n_known], **argument)
    return forecasts


def _exog_argument(exog: Any) -> dict[str, Any]:
    return {} if exog is None else {"exog": exog}


def _forecast_together(estimate: Estimate, sample: Sample, origins: np.ndarray, steps: int) -> np.ndarray:
    """The forecasts of a linear process from all origins in one run, as its paths."""
    process = estimate.process_with(noise=None)
    uncertainty = estimate.uncertainty
    lags = process.lags
    values = sample.series.values
    starts = sample.series.starts
    known = process.deterministic(sample.times, sample.exog)
    stretch_start = starts[np.searchsorted(starts, origins, side="right") - 1]
    has_lags = origins + 1 - stretch_start >= lags
    recent = values[np.maximum(origins[:, None] + np.arange(1 - lags, 1), 0)].astype(float)
    has_gaps = has_lags & np.isnan(recent).any(axis=(1, 2))
    for start in np.unique(stretch_start[has_gaps]):
        positions = {origins[position]: position for position in np.flatnonzero(has_gaps & (stretch_start == start))}
        first = start + first_needed(np.isnan(values[start : min(positions) + 1]), lags)
        rows = slice(first, max(positions) + 1)
        for last, completed, _ in filter_gaps(values[rows], known[rows], estimate.process, uncertainty):
            if first + last in positions:
                recent[positions[first + last]] = completed
    recent = uncertainty.without_passed_outliers(recent)
    ahead = np.minimum(origins[:, None] + np.arange(1, steps + 1), len(values) - 1)
    inputs = known[ahead] + _shifts(estimate, sample, known, origins)[:, None]
    forecasts = process.run(inputs.transpose(1, 2, 0), recent.transpose(1, 2, 0)).transpose(2, 0, 1)
    forecasts[~has_lags] = np.nan
    return forecasts


def _shifts(estimate: Estimate, sample: Sample, known: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The own intercept of each origin's recording, from its rows up to that origin."""
    uncertainty = estimate.uncertainty
    series = sample.series
    if not uncertainty.between.any():
        return np.zeros((len(origins), 1))
    errors = series.split(one_step_errors(series.values, known, series.starts, estimate.process, uncertainty.level))
    sums = np.vstack([np.nancumsum(part, axis=0) for part in errors])
    counts = np.vstack([np.cumsum(~np.isnan(part), axis=0) for part in errors])
    return uncertainty.weight_of_residual(counts[origins]) * sums[origins]
