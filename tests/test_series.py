from pathlib import Path

import mne
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lagspec import VAR
from lagspec.checks import DataWarning
from lagspec.series import as_recordings, match_rows

CASES = Path(__file__).parent / "data/cases"
MONTHS = pd.date_range("2001", periods=40, freq="MS", name="date")
CLEAN = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 3)), MONTHS, ["a", "b", "c"])
PANEL = pd.concat({"x": CLEAN, "y": CLEAN[5:] + 10}, names=["id"])

LABELS = {
    "dates": MONTHS,
    "date objects": pd.Index(MONTHS.date),
    "arrow dates": pd.Index(MONTHS.date, dtype="date32[pyarrow]"),
    "categories": pd.CategoricalIndex(MONTHS.strftime("%Y-%m")),
    "periods": MONTHS.to_period("M"),
    "years": pd.Index(np.arange(1980, 2020)),
    "nullable years": pd.Index(np.arange(1980, 2020), dtype="Int64"),
    "years as text": pd.Index(np.arange(1980, 2020).astype(str)),
    "named count": pd.RangeIndex(40, name="t"),
    "seconds": pd.Index(np.arange(40) * 0.72),
    "times of day": pd.Index(pd.date_range("2020-01-01 09:40", periods=40, freq="min").time),
    "durations": pd.to_timedelta(np.arange(40), "s"),
    "200101": MONTHS.strftime("%Y%m").astype(int),
    "2001.01": MONTHS.strftime("%Y.%m").astype(float),
    "quarters": pd.period_range("2001", periods=40, freq="Q").astype(str),
    "offsets": pd.date_range("2021-03-27", periods=40, freq="h", tz="Europe/Berlin").astype(str),
    "daily offsets": pd.date_range("2021-03-10", periods=40, tz="Europe/Berlin").astype(str),
    "year and month": pd.MultiIndex.from_arrays([MONTHS.year, MONTHS.month], names=["year", "month"]),
    **{form: MONTHS.strftime(form) for form in ("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%b %Y", "%YM%m")},
}


@pytest.mark.parametrize("form", LABELS)
@pytest.mark.parametrize("order", [np.arange(40), np.arange(40)[::-1], np.random.default_rng(1).permutation(40)])
def test_rows_are_put_in_time_order_and_given_back_as_they_came(form, order):
    frame = CLEAN.set_axis(LABELS[form]).iloc[order]
    series = as_recordings(frame)
    assert_array_equal(series.values, CLEAN)
    assert list(series.starts) == [0]
    pd.testing.assert_frame_equal(series.like(series.values, series.names), frame)


def test_a_file_with_the_newest_year_first_is_fitted_forwards():
    model = VAR(None).fit(pd.read_csv(CASES / "frame_years_newest_first.csv", index_col=0))
    assert abs(model.coefs_[0][1, 0]) > 2 * abs(model.coefs_[0][0, 1])
    assert list(model.forecast(2).index) == [2020, 2021]


def test_row_numbers_and_names_are_not_times():
    reversed_by_hand = CLEAN[::-1].reset_index(drop=True)[::-1]
    with pytest.warns(DataWarning, match="count down"):
        assert_array_equal(as_recordings(reversed_by_hand).values, CLEAN)
    assert_array_equal(as_recordings(CLEAN.set_axis([f"scan{k}" for k in range(40)])).values, CLEAN)


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_a_frame_indexed_by_id_and_time_is_a_recording_for_each_id(seed, is_swapped, is_counted):
    panel = PANEL.rename(index=MONTHS.get_loc, level="date").rename_axis([None, None]) if is_counted else PANEL
    panel = (panel.swaplevel() if is_swapped else panel).sample(frac=1, random_state=seed)
    series = as_recordings(panel)
    by_id = dict(zip(series.ids, series.split(series.values), strict=True))
    assert_array_equal(by_id["x"], CLEAN)
    assert_array_equal(by_id["y"], CLEAN[5:] + 10)
    assert list(series.starts) == [0, len(series.times[0])]
    pd.testing.assert_frame_equal(series.like(series.values, series.names), panel)


def test_a_list_comes_back_as_a_list():
    frames = [CLEAN[:10], CLEAN[10:][::-1], CLEAN[["c", "b", "a"]][::-1]]
    series = as_recordings(frames)
    for found, given_frame in zip(series.like(series.values, series.names), frames, strict=True):
        pd.testing.assert_frame_equal(found, given_frame[["a", "b", "c"]])


@pytest.mark.parametrize("file", ["blank_weekends.csv", "dotted_holidays.csv", "market_hours.csv"])
def test_closed_times_are_no_gaps(file):
    frame = pd.read_csv(CASES / file, index_col=0, na_values=".")
    series = as_recordings(frame)
    assert_array_equal(series.values, frame.dropna())
    assert list(series.starts) == [0]
    pd.testing.assert_frame_equal(series.like(series.values, series.names), frame)
    assert_array_equal(match_rows(series, frame.to_numpy(), "exog").values, series.values)


def test_columns_are_matched_by_label():
    numbered = pd.DataFrame(CLEAN.to_numpy())
    assert_array_equal(as_recordings(numbered[[2, 0, 1]], numbered.columns).values, CLEAN)
    assert_array_equal(as_recordings(CLEAN, numbered.columns).values, CLEAN)
    with pytest.raises(ValueError, match="differs in '0', '3'"):
        as_recordings(numbered.set_axis([1, 2, 3], axis=1), numbered.columns)


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.astype("Float64"),
        CLEAN.astype("float64[pyarrow]"),
        CLEAN.astype(object),
        pl.from_pandas(CLEAN[::-1].reset_index()),
        pl.from_pandas(CLEAN.reset_index()).with_columns(pl.col("date").dt.date()).lazy(),
        pl.from_pandas(CLEAN.reset_index()).with_columns(pl.col("date").dt.strftime("%Y-%m-%d")),
        pa.Table.from_pandas(CLEAN),
        pa.table(CLEAN.reset_index().to_dict("list")),
        xr.DataArray(CLEAN),
        xr.DataArray(CLEAN).T,
        CLEAN.to_xarray(),
    ],
    ids=lambda table: type(table).__module__,
)
def test_other_libraries_tables_keep_their_names_and_dates(table):
    series = as_recordings(table)
    assert_array_equal(series.values, CLEAN)
    assert (list(series.names), list(series.times[0])) == (["a", "b", "c"], list(MONTHS))


def test_other_libraries_panels():
    assert as_recordings(pl.from_pandas(PANEL.reset_index())).ids == ["x", "y"]
    cube = xr.DataArray(np.stack([CLEAN.T, -CLEAN.T]), {"trial": [0, 1], "channel": list(CLEAN), "time": range(40)})
    assert_array_equal(as_recordings(cube).values, np.vstack([CLEAN, -CLEAN]))


def test_mne_objects_bring_their_names_and_rate(rng):
    info = mne.create_info(["Fz", "Cz", "Pz", "STI"], 250, ["eeg", "eeg", "eeg", "stim"])
    info["bads"] = ["Cz"]
    values = rng.standard_normal((4, 1000))
    raw = mne.io.RawArray(values.copy(), info, verbose="error")
    series = as_recordings(raw)
    assert (list(series.names), series.sampling_rate, list(series.starts)) == (["Fz", "Pz"], 250, [0])
    assert_array_equal(series.values, values[[0, 2]].T)
    epochs = as_recordings(mne.make_fixed_length_epochs(raw, 1, verbose="error"))
    assert (epochs.sampling_rate, list(epochs.starts)) == (250, [0, 250, 500, 750])
    assert_allclose(epochs.values, series.values)
    raw.set_annotations(mne.Annotations([1, 3], [0.2, 0], ["BAD_blink", "boundary"]))
    assert list(np.flatnonzero(np.isnan(as_recordings([raw]).values[:, 0]))) == [*range(250, 300), 750]
    assert_array_equal(raw.get_data(), values)


def test_a_thinned_frame_has_a_lower_sampling_rate():
    frame = CLEAN.set_axis(pd.Index(np.arange(40) / 128, name="time"))
    frame.attrs["sampling_rate"] = 128
    assert [as_recordings(data).sampling_rate for data in (frame, frame[::2], CLEAN)] == [128, 64, None]
    with pytest.raises(ValueError, match="rates of 64 and 128"):
        as_recordings([frame, frame[::2]])


def test_an_array_of_epochs_is_refused_only_if_it_looks_transposed(rng):
    walks = rng.standard_normal((10, 60, 32)).cumsum(axis=1)
    for transposed in (walks.transpose(0, 2, 1), rng.standard_normal((10, 5, 300))):
        with pytest.raises(ValueError, match="transposed"):
            as_recordings(transposed)
        assert len(as_recordings(list(transposed)).times) == 10
    for upright in (walks, walks[:, :5], rng.standard_normal((200, 5, 50))):
        assert len(as_recordings(upright).names) == upright.shape[2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.set_axis(pd.date_range("1996", periods=20, freq="QS").append(MONTHS[:20])), "mixed frequencies: 1996"),
        (pd.read_csv(CASES / "quarterly_among_monthly.csv", index_col=0), "'b' has a value only every 3 rows"),
        (CLEAN[:3].set_axis(["01/02/2020", "02/02/2020", "03/02/2020"]), "day or the month first.*to_datetime"),
        (CLEAN[:3].set_axis(["2020-01-01", "soon", "2020-01-03"]), "'soon', which is not a date"),
        (CLEAN[:3].set_axis(["2020-01-01", None, "2020-01-03"]), "without a date, at position 1"),
        (CLEAN[:3].set_axis(["2020 wk 3", "2020 wk 2", "2020 wk 1"]), "unknown spelling"),
        (CLEAN.set_axis(MONTHS.year), "more than one row dated 2001"),
        ("macro.csv", "use read_series"),
    ],
)
def test_what_cannot_be_one_clock_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        as_recordings(data)


def test_a_second_table_is_matched_by_date():
    series = as_recordings(CLEAN[5:30][::-1])
    for form in ("dates", "periods", "200101", "%b %Y"):
        assert_array_equal(match_rows(series, -CLEAN.set_axis(LABELS[form])[::-1], "exog").values, -series.values)
    panel = as_recordings(PANEL)
    assert_array_equal(match_rows(panel, PANEL[::-1], "exog").values, panel.values)
    assert_array_equal(match_rows(panel, CLEAN, "exog").values, np.vstack([CLEAN, CLEAN[5:]]))


@pytest.mark.parametrize(
    ("data", "other", "message"),
    [
        (CLEAN, CLEAN.shift(1, "MS"), "no row for 2001-01-01"),
        (CLEAN, CLEAN.tz_localize("UTC"), "no row for 2001-01-01"),
        (CLEAN, CLEAN.to_numpy()[1:], "a row for each row"),
        (CLEAN[::-1], CLEAN.to_numpy(), "not in time order"),
        (CLEAN.to_numpy(), CLEAN[::-1], "not in time order"),
        (PANEL, PANEL.loc[["x"]], "no rows for 'y'"),
    ],
)
def test_a_second_table_with_other_rows_is_refused(data, other, message):
    with pytest.raises(ValueError, match=f"exog .*{message}"):
        match_rows(as_recordings(data), other, "exog")
