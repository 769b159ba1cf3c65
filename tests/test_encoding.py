import datetime
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

from lagspec.encoding import decode, encode

HOLIDAYS = pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu", holidays=["2020-01-06", "2020-03-02"])


def round_trip(value):
    arrays = {}
    description = json.loads(json.dumps(encode(value, arrays)))
    assert all(array.dtype.kind != "O" for array in arrays.values())
    return decode(description, arrays)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3, 30, 2, name="row"),
        pd.Index(["a", "東京", ""]),
        pd.Index(["a", 1, 2.5, ("b", 2), pd.Timestamp("2020"), datetime.date(2020, 1, 2)]),
        pd.Index([0.5, 1.5]),
        pd.Index([201911, 201912], name=("a", 1)),
        pd.MultiIndex.from_product([["x", "y"], [1, 2]], names=["group", None]),
        pd.period_range("1600Q1", periods=9, freq="Q-NOV"),
        pd.to_timedelta([0, 4, 8], "ms"),
        pd.date_range("1500", periods=9, freq="MS", unit="s"),
        pd.date_range("2020-03-28", periods=60, freq="h", tz="Europe/Berlin"),
        pd.date_range("2020-03-28", periods=60, freq="h", tz="Europe/Berlin").tz_convert("+05:30"),
        pd.date_range("2020", periods=20, freq=HOLIDAYS),
    ],
)
def test_an_index_comes_back_with_its_type_name_and_frequency(index):
    found = round_trip(index)
    assert_index_equal(found, index, exact=True)
    assert getattr(found, "freq", None) == getattr(index, "freq", None)


def test_nested_values_come_back():
    value = {"a": [1, None, (2.5, "x")], 3: {"array": True}, ("k", 1): float("inf")}
    assert round_trip(value) == value
    frame = pd.DataFrame({"n": [1, 2], "stage": ["plain", None], "score": [0.5, np.nan]})
    assert_frame_equal(round_trip(frame), frame)


def test_an_unknown_object_is_named():
    with pytest.raises(ValueError, match="cannot be saved, as it is a set"):
        encode({"a": {1}}, {})
