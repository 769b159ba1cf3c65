import pandas as pd
import pytest

from lagspec import read_series
from lagspec.data.download import Unavailable
from lagspec.data.examples import fetch_example
from lagspec.data.transforms import transform_series


def test_fred_md_has_the_dates_and_codes_of_the_published_file(tmp_path, mirror, reference):
    fetched = read_series(fetch_example("fred_md", tmp_path, mirror=str(mirror), offline=True))
    published = read_series(reference / "fred_md.csv")
    shared = fetched.columns.intersection(published.columns)
    assert len(shared) > 100
    assert [name for name in shared if fetched.attrs["codes"][name] != published.attrs["codes"][name]] == []
    rates = [transform_series(levels, "codes").loc[:"2010", "FEDFUNDS"] for levels in (fetched, published)]
    pd.testing.assert_series_equal(*rates, check_names=False, atol=0.05, rtol=0)  # the vintages round differently


def test_an_example_that_cannot_be_had_says_where_to_save_it(tmp_path, monkeypatch):
    monkeypatch.delenv("LAGSPEC_DATA_MIRROR", raising=False)
    with pytest.raises(Unavailable, match=r"offline is set.*save https://.*dy2012\.rda"):
        fetch_example("volatility", tmp_path, offline=True)


def test_unknown_names_are_refused(tmp_path):
    with pytest.raises(ValueError, match="fred_md"):
        fetch_example("fred", tmp_path, offline=True)
    with pytest.raises(ValueError, match="'log'"):
        transform_series(pd.DataFrame({"a": [1.0, 2.0]}), "ln")
