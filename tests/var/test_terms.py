import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from lagspec.clock import following
from lagspec.series import as_recordings
from lagspec.var.levels import levels_differ, recording_levels
from lagspec.var.terms import Terms, find_terms

TIME = np.arange(300)[:, None]


def autoregression(coefs, shape, rng):
    noise = rng.standard_normal((shape[0] + 200, *shape[1:]))
    return lfilter([1], np.append(1, -np.array(coefs)), noise, axis=0)[200:]


def dated(values, step):
    return pd.DataFrame(values, pd.date_range("2001-01-01", periods=len(values), freq=step))


def terms_of(data, **settings):
    return find_terms(as_recordings(data), **settings)


@pytest.mark.parametrize("coefs", [[0], [0.95], [1], [1.7, -0.96]], ids=["white", "persistent", "walk", "rhythm"])
@pytest.mark.parametrize("n_series", [1, 10])
def test_series_without_terms_have_none(coefs, n_series, rng):
    found = [terms_of(autoregression(coefs, (300, n_series), rng)).names for _ in range(40)]
    assert sum(map(bool, found)) <= 1


def test_a_shift_in_the_mean_is_not_continued_as_a_trend(rng):
    assert not any(terms_of(autoregression([0.4], (300, 20), rng) + 3 * (TIME > 150)).trend for _ in range(10))


@pytest.mark.parametrize("period", [12, 52, 17.3])
def test_a_sine_of_unknown_period_is_found_beside_a_trend(period, rng):
    sines = np.sin(2 * np.pi * TIME / period + rng.uniform(0, 7, 20))
    terms = terms_of(autoregression([0.4], (300, 20), rng) + sines + 0.02 * TIME)
    assert terms.trend
    assert [season.period for season in terms.seasons] == pytest.approx([period], rel=0.003)


@pytest.mark.parametrize(
    ("step", "pattern", "words"),
    [
        ("D", lambda dates: dates.day_of_week > 4, "weekday effects"),
        ("B", lambda dates: dates.day_of_week == 0, "weekday effects"),
        ("MS", lambda dates: dates.month == 12, "a yearly season (6 harmonics)"),
        ("QS", lambda dates: dates.quarter == 4, "a yearly season (2 harmonics)"),
        ("h", lambda dates: np.cos(2 * np.pi * dates.hour / 24), "a daily season"),
    ],
)
def test_calendar_patterns_continue_past_gaps_into_the_future(step, pattern, words, rng):
    frame = dated(autoregression([0.4], (300, 8), rng), step)
    frame += 6 * np.asarray(pattern(frame.index))[:, None]
    ahead = following(frame.index, 30)
    frame = frame.drop(frame.index[100:111])
    terms = Terms.from_state(json.loads(json.dumps(terms_of(frame).to_state())))
    assert terms.describe() == words
    past = np.column_stack([np.ones(len(frame)), terms.columns(frame.index)])
    assert np.linalg.matrix_rank(past) == len(terms.names) + 1
    slopes = np.linalg.lstsq(past, frame.mean(axis=1))[0]
    np.testing.assert_allclose(slopes[0] + terms.columns(ahead) @ slopes[1:], 6 * np.asarray(pattern(ahead)), atol=0.6)


def test_terms_can_be_given_or_turned_off(rng):
    noise = rng.standard_normal((300, 3))
    assert terms_of(noise, trend=True, seasons=[12]).names == ["trend", "cos 1/12", "sin 1/12"]
    assert terms_of(dated(noise, "B"), seasons=5).names == ["Tuesday", "Wednesday", "Thursday", "Friday"]
    assert terms_of(noise + TIME + 9 * np.sin(TIME), trend=False, seasons=False).describe() == "none"
    for settings in ({"trend": "yes"}, {"seasons": "weekly"}, {"seasons": [1]}, {"seasons": True}):
        with pytest.raises(ValueError, match="must be 'auto'"):
            terms_of(noise, **settings)


def test_dated_terms_refuse_rows_without_dates(rng):
    with pytest.raises(ValueError, match="need dates"):
        terms_of(dated(rng.standard_normal((50, 2)), "D"), trend=True).columns(pd.RangeIndex(5))


def test_gaps_constants_and_units_do_not_matter(rng):
    values = autoregression([0.4], (300, 6), rng) + 2 * np.sin(2 * np.pi * TIME / 12)
    values[rng.random(values.shape) < 0.05] = np.nan
    values[:, 0] = 7
    assert terms_of(values * [1, 1e-9, 1e9, 1, 1, 1]).describe() == "a season of 12 rows"


@pytest.mark.parametrize("n_rows", [5, 10, 25])
@pytest.mark.parametrize("common", [0, 1])
def test_short_recordings_with_their_own_means_give_the_true_own_lag(n_rows, common, rng):
    own_lags = []
    for _ in range(5):  # with five rows, one estimate has a standard error of 0.02
        alike = autoregression([0.4], (n_rows, 200, 21), rng).transpose(1, 0, 2)
        alike = alike[:, :, 1:] + common * alike[:, :, :1]
        recordings = alike + 2 * rng.standard_normal((200, 1, 20))
        levelled = recordings - recording_levels(as_recordings(recordings))[:, None]
        levelled -= levelled.mean(axis=(0, 1))
        coef = np.linalg.lstsq(levelled[:, :-1].reshape(-1, 20), levelled[:, 1:].reshape(-1, 20))[0]
        own_lags.append(coef.diagonal().mean())
    assert np.mean(own_lags) == pytest.approx(0.4, abs=0.03)
    assert levels_differ(as_recordings(recordings))
    assert not levels_differ(as_recordings(alike))


def test_a_trend_that_runs_through_recordings_is_no_difference_in_level(rng):
    frame = pd.DataFrame(rng.standard_normal((300, 4)) + 0.05 * TIME)
    series = as_recordings([frame[:100], frame[100:200], frame[200:]])
    assert levels_differ(series)
    assert not levels_differ(series, free=find_terms(series).stacked(series.times))


def test_a_strong_season_of_two_series_is_found_among_hundreds(rng):
    series = rng.standard_normal((1200, 300))
    assert not find_terms(as_recordings(series)).names
    series[:, [7, 211]] += 4 * np.sin(2 * np.pi * np.arange(1200) / 25)[:, None]
    assert [season.period for season in find_terms(as_recordings(series)).seasons] == [25]
