"""What is known of the series without their lags: a constant, a trend, seasons, exogenous series, and levels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lagspec.series import Recordings
from lagspec.var.design import pseudo_inverse
from lagspec.var.levels import levels_differ, recording_levels
from lagspec.var.sample import Sample
from lagspec.var.settings import Settings
from lagspec.var.terms import Terms, find_terms

PILOT_LAGS = 2  # that the recordings' levels allow for, while the order is still open


@dataclass(frozen=True)
class Prepared:
    """A sample, ready for a design.

    Attributes
    ----------
    series : Recordings
        The series less their recording's level.
    has_intercept : bool
    terms : Terms
    deterministic : array, shape (n_times, n_deterministic)
        The constant if there is one, then the terms, then the exogenous series.
    levels : array of shape (n_recordings, n_series), or None
        None if the recordings share their level.
    """

    series: Recordings
    has_intercept: bool
    terms: Terms
    deterministic: np.ndarray
    levels: np.ndarray | None

    @classmethod
    def of(cls, sample: Sample, settings: Settings, is_tuned: bool) -> Self:
        """Find the terms and levels that the settings ask for.

        "auto" looks for them only if the fit `is_tuned` and has an intercept: any other fit states its own problem.
        """
        series = sample.series
        may_search = is_tuned and settings.fit_intercept
        trend, seasons, recording_means = (
            False if _is_auto(setting) and not may_search else setting
            for setting in (settings.trend, settings.seasons, settings.recording_means)
        )
        terms = Terms()
        predictors = sample.exog
        if trend is not False or seasons is not False:
            terms = find_terms(_less_exog(sample), trend, seasons)
            predictors = np.hstack([terms.stacked(series.times), sample.exog])
        levels = None
        lags = PILOT_LAGS if settings.lags == "auto" else min(settings.lags, PILOT_LAGS)
        if _has_levels(series, lags, predictors, recording_means):
            levels = recording_levels(series, lags, predictors)
            series = replace(series, values=series.values - by_row(levels, series))
        constant = np.ones((len(predictors), int(settings.fit_intercept)))
        return cls(series, settings.fit_intercept, terms, np.hstack([constant, predictors]), levels)


def by_row(levels: np.ndarray, series: Recordings) -> np.ndarray:
    """A row for each recording, repeated for each of its rows."""
    return np.repeat(levels, series.lengths, axis=0)


def _is_auto(setting: object) -> bool:
    return isinstance(setting, str) and setting == "auto"


def _has_levels(series: Recordings, lags: int, predictors: np.ndarray, setting: bool | str) -> bool:
    if len(series.times) == 1 or not setting:
        return False
    return setting is True or levels_differ(series, lags, predictors)


def _less_exog(sample: Sample) -> Recordings:
    """The series less their regression on the exogenous ones, so that a trend that the user gave is not found again."""
    series = sample.series
    if sample.exog_names.empty:
        return series
    exog = sample.exog - sample.exog.mean(axis=0)
    centred = np.nan_to_num(series.values - _observed_mean(series.values))
    return replace(series, values=series.values - exog @ (pseudo_inverse(exog) @ centred))


def _observed_mean(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / np.count_nonzero(~np.isnan(values), axis=0).clip(1)
