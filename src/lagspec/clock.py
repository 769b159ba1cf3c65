"""The spacing of a time index: where rows are absent, and which labels come next."""

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)


def breaks(times: pd.Index) -> np.ndarray:
    """The positions of rows that do not follow the row before by one step."""
    if len(times) < 3 or isinstance(times, pd.RangeIndex):
        return np.empty(0, int)
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex):
        steps = np.diff(times.to_numpy("datetime64[ns]")) / DAY.to_timedelta64()
        usual = np.median(steps)
        # Weekends and holidays do not interrupt a series of working days.
        limit = 7.5 if 0.9 < usual < 1.1 and _skips_weekends(times) else 1.5 * usual
    elif pd.api.types.is_numeric_dtype(times) and times.is_monotonic_increasing and times.is_unique:
        steps = np.diff(times.to_numpy())
        limit = 1.5 * np.median(steps)
    else:
        return np.empty(0, int)
    late = np.flatnonzero(steps > limit) + 1
    # Stamps that are irregular throughout, such as the times of trades, have no step to miss.
    return late if len(late) < 0.25 * len(times) else np.empty(0, int)


def following(times: pd.Index, steps: int) -> pd.Index:
    """The labels of the next `steps` rows."""
    ahead = np.arange(1, steps + 1)
    if isinstance(times, pd.PeriodIndex):
        return pd.PeriodIndex([times[-1] + k for k in ahead], name=times.name)
    if isinstance(times, pd.DatetimeIndex):
        step = _date_step(times)
        return pd.DatetimeIndex([times[-1] + int(k) * step for k in ahead], name=times.name)
    if pd.api.types.is_numeric_dtype(times) and times.is_monotonic_increasing and len(times) > 1:
        spacing = np.sort(np.diff(times.to_numpy()))[(len(times) - 2) // 2]
        return pd.Index(times[-1] + spacing * ahead, name=times.name)
    return pd.RangeIndex(len(times), len(times) + steps)


def _date_step(times: pd.DatetimeIndex) -> pd.DateOffset | pd.Timedelta:
    if times.freq is not None:
        return times.freq
    if len(times) < 2:
        raise ValueError("One dated row does not show how far apart rows are; give at least two.")
    if len(times) > 2 and (name := pd.infer_freq(times)):
        return pd.tseries.frequencies.to_offset(name)
    usual = (times[1:] - times[:-1]).median()
    if usual >= 28 * DAY and (times.day.nunique() == 1 or times.day.min() > 24 or times.day.max() < 6):
        months = round(usual / DAY / 30.44)
        if times.day.nunique() == 1:
            return pd.DateOffset(months=months)
        if times.day.max() < 6:
            return pd.offsets.BMonthBegin(months)
        return pd.offsets.MonthEnd(months) if times.is_month_end.all() else pd.offsets.BMonthEnd(months)
    if usual == DAY and _skips_weekends(times):
        return pd.offsets.BusinessDay()
    return pd.DateOffset(days=usual.days) if usual == usual.days * DAY else usual


def _skips_weekends(times: pd.DatetimeIndex) -> bool:
    return bool(times.day_of_week.nunique() < 7 or (times.day_of_week > 4).mean() < 0.1)
