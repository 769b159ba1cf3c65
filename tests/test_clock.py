import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.tseries.holiday import USFederalHolidayCalendar

from lagspec.clock import breaks, closed_rows, describe, faults, following

TRADING = pd.offsets.CustomBusinessDay(calendar=USFederalHolidayCalendar())


def bare(times):
    """The same labels, without the frequency that pandas remembers."""
    return pd.Index(list(times), name="when")


def dates(frequency, start="2019-03-04", **more):
    return pd.date_range(start, periods=160, freq=frequency, **more)


def sessions(hours, days=None):
    days = pd.bdate_range("2021-03-01", periods=40) if days is None else days
    return pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in days for hour in hours])


def currency_week():
    hours = pd.date_range("2021-01-03 17:00", periods=24 * 50, freq="h")
    since_sunday = (hours.day_of_week + 1) % 7 * 24 + hours.hour
    return hours[(since_sunday >= 17) & (since_sunday < 5 * 24 + 17)]


CALENDARS = {
    **{name: dates(name) for name in ("D", "B", "2D", "W-FRI", "2W", "6W", "28D", "30D", "h", "7min", "7812500ns")},
    **{name: dates(name) for name in ("MS", "ME", "BME", "BMS", "SMS", "SME", "WOM-3FRI")},
    **{name: dates(name) for name in ("QS", "QE", "BQE", "6MS", "YS", "YE")},
    "sunday to thursday": dates(pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")),
    "monday to saturday": dates(pd.offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Fri Sat")),
    "three days a week": dates(pd.offsets.CustomBusinessDay(weekmask="Mon Wed Fri")),
    "the 15th": dates("MS") + pd.Timedelta(days=14),
    "closes": dates("B") + pd.Timedelta(hours=16),
    "local days": dates("D", tz="Europe/Berlin"),
    "local hours": dates("h", "2019-03-25", tz="Europe/Berlin"),
    "quarters as months": dates("QE").to_period("M"),
    "working days as days": dates("B").to_period("D"),
    "quarters": dates("QS").to_period("Q"),
    "weeks": dates("W").to_period("W"),
    "durations": pd.to_timedelta(np.arange(160) * 720, "ms"),
    "201912": dates("MS").strftime("%Y%m").astype(int),
    "201904": pd.Index(dates("QS").year * 100 + dates("QS").quarter).astype(int),
    "20191231": dates("B").strftime("%Y%m%d").astype(int),
    "years": pd.Index(np.arange(1850, 2010)),
    "seconds": pd.Index(np.arange(160) / 4),
    "market hours": sessions(np.arange(9.5, 16)),
    "a week of market hours": sessions(np.arange(9.5, 16, 0.25))[:230],
    "lunch break": sessions([9, 9.5, 10, 10.5, 11, 13, 13.5, 14, 14.5]),
    "local market hours": sessions(np.arange(9.5, 16)).tz_localize("America/New_York"),
    "currency week": currency_week(),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_the_calendar_continues_and_only_an_absent_stretch_is_a_break(name):
    whole = CALENDARS[name]
    past = bare(whole[:-40])
    assert list(following(past, 40)) == list(whole[-40:])
    assert following(past, 1).name == "when"
    assert not len(breaks(past))
    assert faults(past).change_of_frequency is None
    holed = past.delete(range(29, 34))
    assert list(breaks(holed)) == [29]
    assert list(following(holed, 40)) == list(whole[-40:])


@given(st.sampled_from(["D", "MS", "QE", "h", "W"]), st.integers(0, 1000), st.sampled_from([0.05, 0.3, 0.5]))
def test_every_absent_row_is_a_break(frequency, seed, share):
    kept = np.flatnonzero(np.random.default_rng(seed).random(600) > share)
    times = pd.date_range("1950", periods=600, freq=frequency)[kept]
    assert list(breaks(times)) == list(np.flatnonzero(np.diff(kept) > 1) + 1)
    assert faults(times).change_of_frequency is None


def test_holidays_are_closed_but_many_absent_working_days_are_gaps(rng):
    days = bare(pd.date_range("2015", "2019", freq=TRADING))
    assert not len(breaks(days))
    assert not len(breaks(sessions(np.arange(9.5, 16), days)))
    assert not len(breaks(sessions(np.arange(9.5, 16), days[:200]).tz_localize("America/New_York").tz_convert(None)))
    kept = np.flatnonzero(rng.random(600) > 0.3)
    assert list(breaks(pd.bdate_range("2015", periods=600)[kept])) == list(np.flatnonzero(np.diff(kept) > 1) + 1)


def test_stamps_without_a_step_have_no_breaks(rng):
    trades = pd.Timestamp("2020") + pd.to_timedelta(rng.exponential(5, 500).cumsum(), "s")
    assert not len(breaks(trades))
    assert "unevenly" in describe(trades)
    assert not len(breaks(pd.Index(np.arange(500) + rng.uniform(-0.1, 0.1, 500))))


def test_a_midnight_that_daylight_saving_skips():
    days = pd.date_range(end="2018-11-03", periods=30, tz="America/Sao_Paulo")
    for index in (days, bare(days)):
        assert list(following(index, 2).strftime("%d %H")) == ["04 01", "05 00"]
    assert list(following(days.append(following(days, 1)), 1).strftime("%d %H")) == ["05 00"]


@pytest.mark.parametrize(("slow", "fast"), [("QS", "MS"), ("YS", "QS"), ("MS", "B"), ("W", "D"), ("D", "h")])
@pytest.mark.parametrize("n_slow", [12, 100])
def test_a_change_of_frequency_is_found(slow, fast, n_slow):
    times = pd.date_range(end="1999-12-31", periods=n_slow, freq=slow).append(dates(fast, "2000")[:60])
    assert "is followed by" in faults(times).change_of_frequency


def test_only_empty_rows_at_closed_times_are_closed():
    days = pd.date_range("2021-01-04", "2021-06-29")
    is_closed = (days.day_of_week > 4) | (days == "2021-05-31")
    is_outage = (days >= "2021-03-06") & (days <= "2021-03-21")
    is_late = days >= "2021-06-28"
    found = closed_rows(days, is_closed | is_outage | is_late)
    assert list(found) == list(is_closed & ~is_outage)
    assert not closed_rows(days, days == "2021-05-31").any()


def test_short_indexes():
    assert list(following(pd.to_datetime(["2020-01-31", "2020-02-29"]), 1)) == [pd.Timestamp("2020-03-31")]
    assert list(following(bare(pd.bdate_range("2021-03-04", periods=4)), 4).day) == [10, 11, 12, 15]
    assert list(following(pd.period_range("2020-12", periods=1, freq="M"), 1).astype(str)) == ["2021-01"]
    assert list(following(pd.RangeIndex(7, 8), 2)) == [8, 9]
    assert list(following(pd.Index(["a", "b"]), 2)) == [2, 3]
    with pytest.raises(ValueError, match="at least two"):
        following(pd.to_datetime(["2020-01-31"]), 1)


def test_the_spacing_in_words():
    assert describe(dates("QS").delete(5)) == "one row every 3 months; breaks where rows are absent: 1"
    assert describe(sessions(np.arange(9.5, 16))) == "one row every hour; pauses taken as nights or holidays: 39"


def test_two_million_rows_take_little_time():
    days = pd.bdate_range("2000", periods=5200).to_numpy()
    times = pd.DatetimeIndex((days[:, None] + np.arange(570, 960) * np.timedelta64(1, "m")).ravel())
    start = time.process_time()
    assert following(times, 1)[0] == times[-390] + pd.offsets.BDay()
    assert time.process_time() - start < 2
