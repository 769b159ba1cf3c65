from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec.data import adhd
from lagspec.data.download import Unavailable
from lagspec.data.prices import read_panel, repair_splits, yahoo_prices
from lagspec.data.regions import seed_coordinates, seed_series
from lagspec.data.transforms import FRED_CODES, apply_steps, undo_steps


def test_splits_are_repaired_and_crashes_are_not(mirror, reference):
    prices = read_panel(mirror / "sp500/stockdata.rda")[0]
    returns, changes = repair_splits(prices)
    jumps = pd.read_csv(reference / "sp500_jumps.csv").set_index(["ticker", "price_row"])
    splits = jumps[jumps["implied_ratio"].round(2).isin([1.5, 2, 3]) & (jumps["status"] != "unverified")]
    changed = changes.set_index(["ticker", "price_row"]).index
    assert splits.index.isin(changed).mean() >= 0.9
    assert (~changed.isin(jumps.index)).sum() <= 3
    assert all(returns.loc[row, ticker] < -0.5 for ticker, row in (("BIIB", 542), ("NFLX", 450), ("ETFC", 1224)))
    assert (returns != np.log(prices).diff()[1:]).sum().sum() == len(changes)


def test_a_failed_ticker_is_retried_and_then_left_empty():
    calls = []

    def download(symbols, start, end, **_):
        calls.append((symbols, end))
        closes = {
            symbol: np.nan if symbol == "DEAD" or (symbol, len(calls)) == ("BUSY", 1) else 5.0 for symbol in symbols
        }
        return pd.concat({"Close": pd.DataFrame(closes, pd.date_range(start, periods=3)).sort_index(axis=1)}, axis=1)

    prices = yahoo_prices(["DEAD", "BRK.B", "BUSY", "VOD.L"], "2020-01-01", "2020-01-31", download, pause=0)
    assert calls == [(["DEAD", "BRK-B", "BUSY", "VOD.L"], "2020-02-01"), (["DEAD", "BUSY"], "2020-02-01")]
    assert prices.count().to_dict() == {"DEAD": 0, "BRK.B": 3, "BUSY": 3, "VOD.L": 3}
    with pytest.raises(Unavailable, match="no prices for A"):
        yahoo_prices(["A"], "2020-01-01", "2020-01-31", lambda *_, **__: pd.DataFrame(), pause=0)


def test_pinned_cohorts_have_the_stated_subjects(mirror):
    aal, power = (adhd.medians(cohort, mirror) for cohort in ("aal116", "power264"))
    assert (aal.shape, aal["age"].between(7.1, 21.82).sum(), power.shape) == ((479, 118), 478, (96, 266))
    squares = np.square(aal.set_index("subject").drop(columns="age")).sum(axis=1)
    assert squares["0016017"] / squares.sum() == pytest.approx(1 / 3, abs=0.05)


def write_brain(path, offset=0.0):
    """An image whose voxels hold their own x coordinate, plus the time and an offset."""
    affine = np.array([[4.0, 0, 0, -72], [0, 4, 0, -108], [0, 0, 4, -48], [0, 0, 0, 1]])
    values = np.broadcast_to((4.0 * np.arange(37) - 72)[:, None, None, None] + np.arange(5) + offset, (37, 46, 33, 5))
    nibabel.Nifti1Image(values.astype(np.float32), affine).to_filename(path)
    return str(path)


def test_a_folder_of_images_gives_264_seeds(tmp_path):
    write_brain(tmp_path / "one.nii")
    (tmp_path / "participants.csv").write_text("file,age\none.nii,9.5\n")
    table = adhd.medians("nifti", "", str(tmp_path))
    assert table.loc[0, "age"] == 9.5
    assert_allclose(table.iloc[0, 2:].astype(float), seed_coordinates()["x"] + 2, atol=2)


def test_seeds_outside_a_real_image_are_missing():
    series = seed_series(Path(nibabel.__file__).parent / "tests/data/functional.nii")
    assert series.shape == (20, 264)
    assert 10 <= series.notna().all().sum() <= 18
    assert series.index[1] == 2


def test_nilearn_s_phenotypes_are_joined_on_the_subject(tmp_path):
    (noise := tmp_path / "confounds.csv").write_text("a\tb\n" + "".join(f"{k % 2}\t{k % 3}\n" for k in range(5)))
    images = [write_brain(tmp_path / f"00{subject}_rest.nii") for subject in (10042, 10064)]
    people = pd.DataFrame({"Subject": [10064, 10042], "age": [15.9, 10.65], "adhd": [0, 1]})
    scans = adhd.nilearn_scans("", lambda **_: {"func": images, "confounds": [noise] * 2, "phenotypic": people})
    assert [(subject, age, series.shape) for subject, age, series in scans] == [("0010064", 15.9, (5, 264))]


@pytest.mark.parametrize("code", FRED_CODES)
def test_undoing_a_transform_continues_the_series(code, rng):
    levels = pd.DataFrame({"a": rng.uniform(5, 6, 20)})
    changes = apply_steps(levels, {"a": FRED_CODES[code]})
    assert_allclose(undo_steps(levels[:15], FRED_CODES[code], changes.to_numpy()[-5:]), levels[15:])


def test_transforms_follow_their_definitions():
    levels = pd.DataFrame({"a": [1.0, 2, 6, 12], "b": [1.0, 2, 6, 12]})
    assert_allclose(apply_steps(levels, {"a": FRED_CODES[5], "b": FRED_CODES[7]}), [[np.log(3), 1], [np.log(2), -1]])
    with pytest.raises(ValueError, match="'a' is 0 at 0"):
        apply_steps(levels - 1, {"a": ("log",), "b": ()})
