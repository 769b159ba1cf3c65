"""The rows that a forecast starts from. Missing values in them are estimated, and keep their uncertainty."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from lagspec.checks import counted
from lagspec.clock import breaks, following, label
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.process import VARProcess

# Where no run of rows is complete, filtering starts this many rows before the earliest of the series' last values,
# by when it has forgotten its own start; but never more than this many rows before the end.
SETTLING_ROWS = 100
MOST_ROWS = 5000

NEEDS_PAST_EXOG = "needs its exog. Give exog a row for each row of the history, and then one for each step."


@dataclass(frozen=True)
class Tail:
    """The end of a recording, from as far back as its last rows depend on.

    Attributes
    ----------
    values : array, shape (n_rows, n_series)
        NaN where a value, or a whole date, is missing.
    exog : array, shape (n_rows, n_exog)
        NaN where it is not known.
    times : Index
        The labels of these rows.
    clock : Index
        The labels of the whole recording, which show its calendar.
    """

    values: np.ndarray
    exog: np.ndarray
    times: pd.Index
    clock: pd.Index

    @classmethod
    def of(cls, values: np.ndarray, exog: np.ndarray, clock: pd.Index, starts: np.ndarray, lags: int) -> Self:
        """Copy the end of a recording.

        Parameters
        ----------
        values, exog : arrays with a row for each label of `clock`
        clock : Index
        starts : array of int
            The rows that begin a stretch.
        lags : int
        """
        first = len(values) - lags
        if first >= starts[-1] and not np.isnan(values[first:]).any():
            return cls(values[first:].astype(float), exog[first:].astype(float), clock[first:], clock)
        times, positions = _with_absent_rows(clock)
        is_present = (positions >= 0)[:, None]
        padded = np.where(is_present, values[positions], np.nan).astype(float)
        padded_exog = np.where(is_present, exog[positions], np.nan)
        first = first_needed(np.isnan(padded), lags)
        return cls(padded[first:].copy(), padded_exog[first:].copy(), times[first:], clock)

    def has_rows_of(self, other: "Tail") -> bool:
        """Whether both hold the same values at the same times."""
        return self.times.equals(other.times) and np.array_equal(self.values, other.values, equal_nan=True)


@dataclass(frozen=True)
class Origin:
    """A `Tail` with its gaps estimated.

    Attributes
    ----------
    rows : array, shape (n_rows, n_series)
    loadings : array, shape (lags, n_series, n_unknown)
        The errors of the last `lags` rows are these times independent standard normal variables.
    """

    rows: np.ndarray
    loadings: np.ndarray

    @classmethod
    def of(cls, tail: Tail, shift: np.ndarray, process: VARProcess, uncertainty: Uncertainty) -> Self:
        """Estimate the gaps of `tail` under the process, with `shift` added to its intercept."""
        lags = process.lags
        if len(tail.values) < lags:
            raise ValueError(f"A forecast starts from {counted(lags, 'row')}, and the history has {len(tail.values)}.")
        unknown_exog = np.flatnonzero(np.isnan(tail.exog[lags:]).any(axis=1))
        if len(unknown_exog):
            first = label(tail.times[lags + unknown_exog[0]])
            raise ValueError(f"The history ends with gaps, and estimating those from {first} on {NEEDS_PAST_EXOG}")
        rows = tail.values.copy()
        loadings = np.zeros((lags, process.n_series, 0))
        known = process.deterministic(tail.times, tail.exog) + shift
        for last, recent, errors in filter_gaps(tail.values, known, process, uncertainty):
            rows[last + 1 - lags : last + 1] = recent
            if last == len(rows) - 1:
                loadings = errors
        return cls(rows, loadings)


def filter_gaps(
    values: np.ndarray, known: np.ndarray, process: VARProcess, uncertainty: Uncertainty
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Kalman's filter, kept to the missing values (Durbin and Koopman 2012, section 4.10).

    A missing value is estimated from the rows before it, from the surprises of the other series in its own row,
    and from later rows for as long as it is one of their lags.

    Parameters
    ----------
    values : array, shape (n_times, n_series)
        Consecutive rows, NaN where missing.
    known : array, of the same shape
        Their deterministic part.
    process, uncertainty

    Yields
    ------
    last : int
        Each row that has a gap in it or in the `lags` rows before it.
    recent : array, shape (lags, n_series)
        The rows up to `last`, completed without any later row.
    loadings : array, shape (lags, n_series, n_unknown)
        Their errors, as in `Origin`.
    """
    lags = process.lags
    gaps = np.isnan(values)
    if not gaps.any():
        return
    rows = np.where(gaps, uncertainty.level, values)
    times, columns = np.nonzero(gaps[:lags])
    loadings = np.zeros((lags, process.n_series, len(times)))
    loadings[times, columns, np.arange(len(times))] = uncertainty.spread[columns]
    yield lags - 1, rows[:lags].copy(), loadings

    carrier = uncertainty.carrier(process)
    noise = uncertainty.one_step(process, is_conditioned=True)
    units = np.where(noise.spread > 0, noise.spread, 1)
    whitener = np.linalg.inv(noise.unit_factor + np.diag(noise.spread == 0))
    near_gap = np.convolve(gaps.any(axis=1), np.ones(lags + 1))[: len(values)] > 0
    for last in (np.flatnonzero(near_gap[lags:]) + lags).tolist():
        absent = np.flatnonzero(gaps[last])
        predicted = process.lag_effect(list(rows[last - lags : last][::-1])) + known[last]
        rows[last, absent] = predicted[absent]

        # The unknowns are the earlier errors, which are standard normal, and this row's gaps, which have no prior.
        n_earlier = loadings.shape[2]
        moved = carrier.lag_effect(list(loadings[::-1])) / units[:, None]
        effects = np.hstack([whitener @ moved, -whitener[:, absent]])
        prior = np.diag(np.arange(effects.shape[1]) < n_earlier)
        root = np.linalg.cholesky(prior + effects.T @ effects)
        posterior = solve_triangular(root, np.eye(len(root)), lower=True).T
        surprise = whitener @ ((rows[last] - predicted) / units)
        estimate = posterior @ (posterior.T @ (effects.T @ surprise))

        widened = np.zeros((lags, process.n_series, len(root)))
        widened[:-1, :, :n_earlier] = loadings[1:]
        widened[-1, absent, n_earlier + np.arange(len(absent))] = noise.spread[absent]
        window = slice(last + 1 - lags, last + 1)
        rows[window] += widened @ estimate
        loadings = _compressed(widened[gaps[window]] @ posterior, gaps[window])
        yield last, rows[window].copy(), loadings


def _compressed(errors: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Loadings with the covariance of `errors` in the cells `gaps`, and no more columns than there are such cells."""
    triangle = np.linalg.qr(errors.T).R.T
    loadings = np.zeros((*gaps.shape, triangle.shape[1]))
    loadings[gaps] = triangle
    return loadings


def _with_absent_rows(clock: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """The last labels with those of absent rows put in, and each one's position in `clock`, or −1 if absent."""
    labels = []
    positions = []
    end = len(clock)
    for start in [*breaks(clock)[::-1], 0]:
        start = max(start, end - MOST_ROWS)
        labels.append(clock[start:end])
        positions.append(np.arange(start, end))
        if start == 0 or sum(map(len, positions)) >= MOST_ROWS:
            break
        absent = _labels_between(clock, start)
        labels.append(absent)
        positions.append(np.full(len(absent), -1))
        end = start
    earliest, *later = labels[::-1]
    return earliest.append(later), np.concatenate(positions[::-1])


def _labels_between(clock: pd.Index, start: int) -> pd.Index:
    """The labels that the break before row `start` skips."""
    steps = 2
    while True:
        ahead = following(clock[:start], steps)
        absent = ahead[ahead < clock[start]]
        if len(absent) < steps or steps >= MOST_ROWS:
            return absent
        steps *= 4


def first_needed(gaps: np.ndarray, lags: int) -> int:
    """The first of the last `lags` complete rows in a run; or, if those are too far back, where filtering starts."""
    if len(gaps) < lags:
        return 0
    incomplete = np.convolve(gaps.any(axis=1), np.ones(lags), "valid")
    complete_runs = np.flatnonzero(incomplete == 0)
    rows_since_last_value = (~gaps[::-1]).argmax(axis=0).max()
    settled = len(gaps) - rows_since_last_value - lags - SETTLING_ROWS
    return int(max(0, settled, *complete_runs[-1:]))
