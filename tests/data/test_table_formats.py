import gzip
import io
import zipfile

import mne
import numpy as np
import pandas as pd
import pytest
import rdata
import scipy.io
import scipy.sparse
import xlwt
from numpy.testing import assert_allclose, assert_array_equal

from lagspec import read_series
from lagspec.data.table import TableError, formats, read_recordings
from lagspec.series import as_recordings

DATES = pd.date_range("2001", periods=30, freq="MS", name="date", unit="us")
CLEAN = pd.DataFrame(np.random.default_rng(0).standard_normal((30, 3)).round(3), DATES, ["gdp", "rate", "Zürich"])
FOR_R = CLEAN.reset_index(drop=True).assign(date=pd.array(DATES.strftime("%F"), object)).astype({"date": "category"})


def write_xls(path):
    book = xlwt.Workbook()
    book.add_sheet("About").write(0, 0, "Invented numbers")
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([["date", *CLEAN], *CLEAN.itertuples()], 2):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str="General" if column else "D-MMM-YY"))
    book.save(path)


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Metadata_Country.csv", CLEAN.T.to_csv())
        archive.writestr("__MACOSX/._data.csv", "junk")
        archive.writestr("folder/data.csv", CLEAN.to_csv())


WRITERS = {
    **dict.fromkeys(["t.csv.gz", "t.csv.bz2", "t.CSV.xz", "t.csv.zip"], CLEAN.to_csv),
    "t.zip": write_zip,
    "t.xls": write_xls,
    "t.xlsx": CLEAN.to_excel,
    "t.dta": lambda path: CLEAN.to_stata(path, convert_dates={"date": "tm"}, version=118),
    "t.feather": CLEAN.reset_index().to_feather,
    "periods.parquet": CLEAN.to_period("M").to_parquet,
    "zoned.parquet": CLEAN.tz_localize("Europe/Berlin").to_parquet,
    "t.rds": lambda path: rdata.write_rds(path, FOR_R),
    "t.RData": lambda path: rdata.write_rda(path, {"n": 3, "macro": FOR_R}),
}


@pytest.mark.parametrize("file", WRITERS)
def test_each_format_gives_the_clean_frame(file, tmp_path):
    WRITERS[file](tmp_path / file)
    pd.testing.assert_frame_equal(read_series(tmp_path / file), CLEAN, check_freq=False, check_names=False)


@pytest.mark.parametrize("file", [*WRITERS, "t.mat", "t.npz", "t.edf", "t_raw.fif", "t.set"])
def test_a_damaged_file_is_refused_by_name(file, tmp_path):
    WRITERS.get(file, lambda path: path.write_bytes(b"junk" * 40))(tmp_path / file)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:100])
    with pytest.raises(TableError, match=f"{file}: it cannot be read"):
        read_series(tmp_path / file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Zürich", "año €", "°C µV", "São Paulo", "Århus", "“œ” – £"])
def test_short_files_as_windows_saves_them(encoding, name, tmp_path):
    (tmp_path / "t.csv").write_bytes(f"a,{name}\r\n1.5,2\r\n".encode(encoding))
    assert list(read_series(tmp_path / "t.csv")) == ["a", name]


def test_another_encoding(tmp_path):
    (tmp_path / "t.csv").write_bytes("日付,東京\n2020年1月6日,1.5\n".encode("shift_jis"))
    assert read_series(tmp_path / "t.csv", encoding="shift_jis").to_dict() == {
        "東京": {pd.Timestamp("2020-01-06"): 1.5}
    }
    with pytest.raises(ValueError, match="encoding"):
        read_series(tmp_path / "t.csv", encoding="no such")


@pytest.mark.parametrize(("file", "write"), [("t.mat", scipy.io.savemat), ("t.npz", lambda p, v: np.savez(p, **v))])
def test_variables_are_chosen_or_asked_for(file, write, tmp_path):
    path = tmp_path / file
    write(path, {"x": CLEAN.to_numpy(), "t": np.arange(30), "rate": 2.0})
    assert_array_equal(read_series(path), CLEAN)
    write(path, {"x": CLEAN.to_numpy(), "y": -CLEAN.to_numpy()})
    with pytest.raises(TableError, match=r"'x', 'y'\. Set sheet"):
        read_series(path)
    assert_array_equal(read_series(path, sheet="y"), -CLEAN)


def test_typed_files_keep_their_headers(tmp_path):
    pd.DataFrame(CLEAN.to_numpy()).to_parquet(tmp_path / "t.parquet")
    assert list(read_series(tmp_path / "t.parquet")) == ["0", "1", "2"]
    pd.concat({"Volume": CLEAN + 5, "Close": CLEAN}, axis=1, names=["Price", "Ticker"]).to_parquet(tmp_path / "t.pq")
    pd.testing.assert_frame_equal(read_series(tmp_path / "t.pq"), CLEAN, check_freq=False, check_names=False)


def test_a_matrix_inside_a_matlab_struct(tmp_path):
    scipy.io.savemat(
        tmp_path / "t.mat", {"run": {"label": "rest", "signal": CLEAN.to_numpy()}, "mask": scipy.sparse.eye(3)}
    )
    assert_array_equal(read_series(tmp_path / "t.mat", sheet="run.signal"), CLEAN)


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "LARGEST_FILE", 2**20)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**19))
    with pytest.raises(TableError, match="larger than the limit"):
        read_series(tmp_path / "t.csv.gz")


def test_a_file_of_pickles_is_never_loaded(tmp_path):
    np.save(buffer := io.BytesIO(), np.array([{}, {}]))
    (tmp_path / "t.npy").write_bytes(buffer.getvalue())
    with pytest.raises(TableError, match="cannot be read"):
        read_series(tmp_path / "t.npy")


@pytest.mark.parametrize("file", ["t_raw.fif", "t_raw.fif.gz", "t.edf", "t.set", "t-epo.fif", "epochs.set"])
def test_eeg_files_bring_their_names_and_rate(file, tmp_path, rng):
    values = 1e-5 * rng.standard_normal((3, 512))
    with mne.use_log_level("error"):
        data = mne.io.RawArray(values, mne.create_info(["Fz", "Cz", "Pz"], 128, "eeg"))
        data = mne.make_fixed_length_epochs(data, 1, preload=True) if "epo" in file else data
        (data.save if "fif" in file else data.export)(tmp_path / file)
    assert len(read_recordings(tmp_path / file)) == (4 if "epo" in file else 1)
    series = as_recordings(read_series(tmp_path / file, columns=["Pz", "Fz"]))
    assert (list(series.names), series.sampling_rate) == (["Pz", "Fz"], 128)
    assert len(series.starts) == (4 if "epo" in file else 1)
    assert_allclose(series.values, values[[2, 0]].T, atol=2e-9)


def test_r_s_own_time_series():
    monthly = formats.R_CLASSES["ts"](CLEAN.to_numpy(), {"class": ["mts", "ts"], "tsp": [2001, 2003 + 5 / 12, 12]})
    assert list(monthly.index) == list(DATES)
    # The files that rdata ships were saved by R itself. Its first releases lack this one.
    pytest.importorskip("rdata", minversion="1.1")
    assert list(read_series(rdata.TESTDATA_PATH / "generated/test_ts__xdr__version_3.rds").index) == list(
        pd.date_range("2000-03", periods=3, freq="MS")
    )


@pytest.mark.parametrize(
    ("file", "shape", "first_name", "first_time"),
    [
        ("dy2012.rda", (2771, 4), "SP500", "1999-01-25"),
        ("volatilities.rda", (1960, 21), "S.P.500", "2010-01-04"),
        ("fred_qd.rda", (259, 233), "GDPC1", "1959-03-01"),
        ("fred_md.rda", (777, 118), "RPI", "2"),
        ("wind.rda", (6574, 12), "RPT", "1961-01-01"),
        ("eeglab_data.set", (30504, 32), "FPz", "0.0"),
    ],
)
def test_published_panels(file, shape, first_name, first_time, mirror):
    found = read_series(mirror / "panels" / file)
    assert (found.shape, found.columns[0], str(found.index[0])[:10]) == (shape, first_name, first_time)
    assert list(as_recordings(found).starts) == [0]
