"""Finding the trend and the seasons of some series."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from lagspec.clock import as_dates
from lagspec.scaling import centre_and_scale, centred_by_recording
from lagspec.series import Recordings
from lagspec.var.terms.axis import Axis, wall_clock
from lagspec.var.terms.columns import Season, Terms
from lagspec.var.terms.evidence import Evidence

# The chance that noise passes for a wave: at one known frequency, or anywhere at an unknown one.
FALSE_ALARM = 0.002
# A season of unknown period must repeat this often, and a season of the calendar nearly twice.
FEWEST_CYCLES = 3.5
FEWEST_KNOWN_CYCLES = 1.9
# The finest detail of a season: every hour of a day.
MOST_HARMONICS = 12
# The part of a cycle by which a period that was estimated may drift from the true one, over all the rows.
SLIP = 0.2
# Each wave costs every series two coefficients.
MOST_WAVES = 24
# The search ends when this many of the highest peaks are no waves.
MOST_REJECTIONS = 4
# Fewer rows than this cannot tell a term from chance.
FEWEST_ROWS = 16
# Past this many values, an even selection of the series stands for them all.
MOST_VALUES = 2_000_000
# It keeps at least this many, since the periodogram of fewer has tall chance peaks, which are slow to rule out.
FEWEST_SELECTED = 5
# Rows that fill less than this share of their time span have no useful periodogram.
THINNEST_COVER = 0.05


def find_terms(series: Recordings, trend: bool | str = "auto", seasons: Any = "auto") -> Terms:
    """The trend and the seasons that the series share.

    Waves are taken one at a time from the peaks of the periodogram. A peak at a harmonic of the calendar's day, week,
    month or year, or of a season that is already known, needs less evidence than one at a new period.

    Parameters
    ----------
    series : Recordings
    trend : "auto" or bool
        Whether to include a straight line; "auto" decides from the data.
    seasons : "auto", False, a number or a list of numbers
        The periods, in rows. The data decide which harmonics each has beside the first. "auto" finds the periods too.

    Returns
    -------
    Terms
    """
    if not isinstance(trend, bool | np.bool_) and trend != "auto":
        raise ValueError(f"trend must be 'auto', True or False, not {trend!r}.")
    finds_periods = isinstance(seasons, str) and seasons == "auto"
    given = [] if finds_periods else _checked_periods(seasons)
    axis = Axis.of(series.times)
    steps = np.concatenate([axis.steps(index) for index in series.times])
    terms = Terms(axis, trend=trend != "auto" and bool(trend))
    for period in given:
        terms = _with_wave(terms, _in_steps(period, steps, axis), 1, series)
    has_seasons = finds_periods or bool(given)
    if len(steps) < FEWEST_ROWS or not (has_seasons or trend == "auto"):
        return terms

    values = _standardized(series)
    if not values.size:
        return terms

    def evidence_beyond(terms: Terms) -> Evidence:
        accepted = np.ones((len(values), 1))
        if terms.names:
            accepted = np.hstack([accepted, centred_by_recording(terms.stacked(series.times), series)])
        return Evidence(series, values, steps, accepted)

    if has_seasons and len(steps) > THINNEST_COVER * steps.max():
        for _ in range(MOST_WAVES):
            # A trend that is left in would hide long seasons.
            wave = _next_wave(evidence_beyond(replace(terms, trend=True)), terms, finds_periods)
            if wave is None:
                break
            terms = _with_wave(terms, *wave, series)
    if trend == "auto":
        terms = replace(terms, trend=evidence_beyond(terms).has_trend())
    return terms


def _checked_periods(seasons: Any) -> list[float]:
    if seasons is False or seasons is None:
        return []
    periods = list(seasons) if isinstance(seasons, Iterable) else [seasons]
    if not all(isinstance(period, Real) and 2 <= float(period) < np.inf for period in periods):
        raise ValueError(f"seasons must be 'auto', False, or periods of at least 2 rows, not {seasons!r}.")
    return [float(period) for period in periods]


def _in_steps(period: float, steps: np.ndarray, axis: Axis) -> float:
    """A period in rows, in steps. They differ where the calendar has closed times: five working days are a week."""
    mean_distance = steps.max() / max(len(np.unique(steps)) - 1, 1)
    for cycle in axis.cycles.values():
        if np.isclose(period, cycle, rtol=1e-6):
            return cycle
        if mean_distance > 1.1 and np.isclose(period * mean_distance, cycle, rtol=0.06):
            return cycle
    return period


def _standardized(series: Recordings) -> np.ndarray:
    """The series that vary, centred in each recording and of unit variance, with zero where missing."""
    stride = min(series.values.size // MOST_VALUES + 1, max(len(series.names) // FEWEST_SELECTED, 1))
    some = slice(None, None, stride)
    values = series.values[:, some]
    if len(series.times) > 1:
        values = centred_by_recording(values, series)
    values, _, _ = centre_and_scale(replace(series, values=values, names=series.names[some]), True, True, np.float32)
    if np.isnan(values.sum()):
        values = np.nan_to_num(values, copy=False)
    varies = np.einsum("ti,ti->i", values, values) > 0
    return values if varies.all() else values[:, varies]


def _next_wave(evidence: Evidence, terms: Terms, finds_periods: bool) -> tuple[float, int] | None:
    """The period and harmonic of the highest peak that is a wave, if any is."""
    periods = [season.period for season in terms.seasons]
    if finds_periods:
        cycles = [cycle for cycle in terms.axis.cycles.values() if evidence.span >= FEWEST_KNOWN_CYCLES * cycle]
        periods = cycles + periods
    surprise = -np.log(FALSE_ALARM)
    new_surprise = surprise + np.log(evidence.span / 2)
    peaks = np.column_stack(evidence.peaks())
    for peak, height in peaks[peaks[:, 0] * evidence.span > 1][:MOST_REJECTIONS]:
        for period in periods:
            harmonic = round(peak * period)
            is_near = abs(harmonic / period - peak) * evidence.span < 0.6
            is_possible = 1 <= harmonic <= min(MOST_HARMONICS, period / 2 + 1e-9)
            if is_near and is_possible and evidence.has_wave(harmonic / period, surprise):
                return period, harmonic
        is_new = finds_periods and peak * evidence.span >= FEWEST_CYCLES
        if is_new and evidence.could_be_wave(peak, height, new_surprise):
            frequency = evidence.sharpened(peak)
            if evidence.has_wave(frequency, new_surprise):
                return float(np.round(1 / frequency, 9)), 1
    return None


def _with_wave(terms: Terms, period: float, harmonic: int, series: Recordings) -> Terms:
    """The terms with one more wave. In daily rows, any weekly wave stands for a level on each weekday."""
    if terms.axis.is_daily and np.isclose(period, 7, rtol=1e-3) and as_dates(series.times[0]) is not None:
        days = np.unique(np.concatenate([wall_clock(index).day_of_week for index in series.times]))
        return replace(terms, weekdays=tuple(days[1:].tolist()))
    harmonics = {harmonic}
    others = []
    for season in terms.seasons:
        # A harmonic may have been found before its season. Two waves are one if they keep in step throughout.
        multiple = round(period / season.period)
        slip = abs(multiple / period - 1 / season.period) * max(len(index) for index in series.times)
        if season.period == period or (season.harmonics == (1,) and 1 < multiple <= MOST_HARMONICS and slip < SLIP):
            harmonics.update(multiple * own for own in season.harmonics)
        else:
            others.append(season)
    return replace(terms, seasons=(*others, Season(period, tuple(sorted(harmonics)))))
