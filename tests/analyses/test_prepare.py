"""A dataset's entry, from its files to its recordings."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec import read_series
from lagspec.analyses.download import prices
from lagspec.analyses.prepare import prepare
from lagspec.data.yahoo import retry_stamp
from lagspec.pipeline.entries import kind_of, local_files, reading_settings, watched_files


@pytest.fixture
def daily(rng):
    dates = pd.date_range("2020", periods=120, name="date")
    return pd.DataFrame(np.exp(rng.standard_normal((120, 3))), dates, ["a", "b", "c"]).round(6)


def prepared(path, **entry):
    entry["path"] = str(path)
    return prepare(local_files(entry), kind_of(entry), **reading_settings(entry))


@pytest.mark.parametrize(
    ("spelling", "start", "end"),
    [
        ("%d.%m.%Y", "01.03.2020", "02.04.2020"),
        ("%d/%m/%Y", "01/03/2020", "2/4/2020"),
        ("%m/%d/%Y", "03/01/2020", "4/2/2020"),
        ("%d/%m/%Y", "2020-03", "2020-04-02"),
        ("%Y-%m-%d", "March 2020", "2 April 2020"),
    ],
)
def test_start_and_end_are_read_as_the_files_own_dates_are(spelling, start, end, daily, tmp_path):
    daily.to_csv(tmp_path / "a.csv", date_format=spelling)
    times = prepared(tmp_path / "a.csv", start=start, end=end)["dataset"].original.index
    assert (times[0], times[-1]) == (pd.Timestamp(2020, 3, 1), pd.Timestamp(2020, 4, 2))


def test_a_bound_that_could_be_two_dates_is_refused(daily, tmp_path):
    daily.to_csv(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="year first"):
        prepared(tmp_path / "a.csv", start="01/03/2020")


def test_a_dataset_is_what_read_series_gives_and_says_what_was_inferred(daily, tmp_path):
    daily.iloc[5, 1] = -9999
    daily.assign(remark="fine")[::-1].to_csv(path := tmp_path / "a.csv.gz")
    result = prepared(path, read={"missing": [-9999]})
    expected = read_series(path, missing=[-9999])
    pd.testing.assert_frame_equal(result["dataset"].recordings[0], expected, check_freq=False)
    assert "120 rows from 2020-01-01 to 2020-04-29" in result["reading"]["summary"]
    assert set(expected.attrs["notes"]) <= set(result["reading"]["notes"])
    assert "remark" in " ".join(result["reading"]["notes"])


def test_a_folder_with_a_file_for_each_ticker_is_one_recording(daily, tmp_path):
    for name, closes in daily.items():
        fields = {"Open": 1.1 * closes, "High": 1.2 * closes, "Low": 0.9 * closes, "Close": closes, "Volume": 100}
        pd.DataFrame(fields).to_csv(tmp_path / f"{name}.csv")
    (tmp_path / "README.txt").write_text("Prices.")
    (recording,) = prepared(tmp_path, transform=["log", "diff"])["dataset"].recordings
    assert list(recording) == ["a", "b", "c"]
    assert_allclose(recording, np.log(daily).diff()[1:])


def test_an_eeg_recording_keeps_its_names_and_rate(tmp_path, rng):
    info = mne.create_info(["Fz", "Cz", "Oz"], 250, "eeg")
    mne.io.RawArray(1e-5 * rng.standard_normal((3, 1000)), info, verbose=False).save(tmp_path / "rest_raw.fif")
    result = prepared(tmp_path / "rest_raw.fif", drop=["Cz"], end=2)
    assert (result["dataset"].sampling_rate, list(result["dataset"].original)) == (250, ["Fz", "Oz"])
    assert "501 rows, sampled at 250 Hz" in result["reading"]["summary"]
    assert watched_files({"path": "rest.set"}) == ["rest.set", "rest.fdt"]


def test_dates_codes_and_exceptions_come_from_the_entry(daily, tmp_path):
    daily.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "codes.csv").write_text("name,other,mine\na,1,log-diff\nb,1,2\n")
    entry = {"dates": {"first": "1990-04", "every": "quarter"}, "codes": {"file": "codes.csv", "column": "mine"}}
    (recording,) = prepared(tmp_path / "a.csv", transform_of={"c": ["log"]}, **entry)["dataset"].recordings
    expected = np.column_stack([np.log(daily["a"]).diff(), daily["b"].diff(), np.log(daily["c"])])
    assert_allclose(recording, expected[1:])
    assert prepared(tmp_path / "a.csv", dates=entry["dates"])["dataset"].row_name == "quarter"
    assert list(recording.index[:2]) == [pd.Timestamp(1990, 7, 1), pd.Timestamp(1990, 10, 1)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"drop": ["x"]}, "drop names 'x'"),
        ({"transform_of": {"x": []}}, "transform_of names 'x'"),
        ({"dates": {"first": 1990, "every": "year"}}, "has dates of its own"),
        ({"codes": {"file": "a.csv"}}, "code from 1 to 7"),
        ({"start": "2021"}, "has no row from 2021"),
        ({"start": "soon"}, "are not times like"),
    ],
)
def test_an_entry_that_does_not_fit_its_data_is_refused(entry, message, daily, tmp_path):
    daily.to_csv(tmp_path / "a.csv")
    with pytest.raises(ValueError, match=message):
        prepared(tmp_path / "a.csv", **entry)


def test_a_rerun_asks_yahoo_for_the_missing_ticker_alone(yahoo_service, daily, tmp_path):
    closes = daily[daily.index.day_of_week < 5].rename(columns=str.upper)
    yahoo_service.closes = {"A": closes["A"], "B": closes["B"]}
    store = {"cache": str(tmp_path), "offline": False}  # the fixture answers in this process
    request = {"tickers": ["A", "B", "C"], "start": "2020-01", "end": "2020-03"}
    stamps = [retry_stamp(str(tmp_path), **request)]

    def run():
        result = prepare([], "table", prices(store, **request), start=request["start"], end=request["end"])
        stamps.append(retry_stamp(str(tmp_path), **request))
        return result

    assert "'C'" in run()["reading"]["notes"][0]
    yahoo_service.closes = {"C": closes["C"]}
    yahoo_service.asked.clear()
    assert_allclose(run()["dataset"].original, closes[:"2020-03-31"])
    assert yahoo_service.asked == ["C"]
    assert stamps[0] != stamps[1] == stamps[2]
