import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lagspec.data import adhd
from lagspec.data.prices import read_panel, repair_splits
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


def test_pinned_cohorts_have_the_stated_subjects(mirror):
    aal, power = (adhd.medians(cohort, mirror) for cohort in ("aal116", "power264"))
    assert (aal.shape, aal["age"].between(7.1, 21.82).sum(), power.shape) == ((479, 118), 478, (96, 266))
    squares = np.square(aal.set_index("subject").drop(columns="age")).sum(axis=1)
    assert squares["0016017"] / squares.sum() == pytest.approx(1 / 3, abs=0.05)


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
