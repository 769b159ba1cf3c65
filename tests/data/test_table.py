import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lagspec import read_series
from lagspec.data.table import TableError

DATES = pd.bdate_range("2020-01-02", periods=30, name="date")
CLEAN = pd.DataFrame(
    (np.random.default_rng(0).standard_normal((30, 3)) * [1, 50, 4000]).round(2), DATES, ["gdp", "Zürich", "sales"]
)
LONG = CLEAN.stack().rename_axis(["date", "name"]).rename("value").reset_index()


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, file="my data.csv", **options):
        (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_series(tmp_path / file, **options)

    return write_and_read


def assert_same(found, expected=CLEAN):
    assert (list(found.columns), list(found.index)) == (list(expected.columns), list(expected.index))
    assert_array_equal(found, expected)


def binary(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN.to_csv(),
    "tabs": CLEAN.to_csv(sep="\t"),
    "spaces": CLEAN.reset_index().to_string(index=False),
    "german": CLEAN.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted decimal commas": CLEAN.to_csv(decimal=","),
    "thousands": CLEAN.map("{:,.2f}".format).to_csv(),
    "german thousands": CLEAN.map(lambda v: f"{v:,.2f}".translate(str.maketrans(",.", ".,"))).to_csv(sep=";"),
    "currency": CLEAN.map(lambda v: f"(${-v})" if v < 0 else f"${v}").to_csv(),
    "windows": "\ufeff" + CLEAN.to_csv(lineterminator="\r\n"),
    "title": "Monthly report, 2020\nSource:,Statistics office\n\n" + CLEAN.to_csv() + "\nSource: ours\n",
    "year as title": "2020,,,\n,,,\n" + CLEAN.to_csv(),
    "comments": "# made by a script\n" + CLEAN.to_csv(),
    "units": CLEAN.to_csv().replace("\n", "\n,bn,%,EUR\n", 1),
    "total": CLEAN.to_csv() + "Total,1,2,3\n",
    "empty rows": CLEAN.to_csv().replace("\n", "\n\n,,,\n"),
    "trailing commas": CLEAN.to_csv().replace("\n", ",\n"),
    "newest first": CLEAN[::-1].to_csv(),
    "row numbers": CLEAN.reset_index().to_csv(),
    "year beside dates": CLEAN.assign(year=2020).to_csv(),
    "date last": CLEAN.assign(day=DATES).to_csv(index=False),
    "r row names": CLEAN.to_csv().removeprefix("date,"),
    "calendar": CLEAN.assign(Year=DATES.year, Month=DATES.month, Day=DATES.day).to_csv(index=False),
    "offsets": CLEAN.tz_localize("America/New_York").to_csv(),
    "spreadsheet days": CLEAN.set_axis(pd.Index((DATES - pd.Timestamp("1899-12-30")).days, name="date")).to_csv(),
    "transposed": CLEAN.T.to_csv(),
    "stacked by pandas": LONG.rename(columns={"value": 0}).to_csv(index=False),
    "long": LONG.to_csv(index=False),
    "long by name": LONG.sort_values("name", key=lambda names: names.map(list(CLEAN).index))[
        ["name", "date", "value"]
    ].to_csv(),
    **{
        form: CLEAN.to_csv(date_format=form)
        for form in ("%m/%d/%Y", "%d/%m/%y", "%Y%m%d", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d")
    },
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_frame(form, read):
    assert_same(read(SAVED[form]))


@pytest.mark.parametrize("middle", ["", "\n", ",,,\n", "# a comment\n"])
def test_a_large_file_reads_as_a_small_one_does(middle, read, rng):
    frame = pd.DataFrame(rng.standard_normal((20_000, 3)), pd.date_range("1950", periods=20_000), list("abc"))
    frame.iloc[9000, 1] = np.nan
    text = "A title\n" + frame[:5000].to_csv() + middle + frame[5000:].to_csv(header=False) + "Source: ours\n"
    assert_same(read(text), frame)
    with pytest.raises(TableError, match=f"row {7003 + bool(middle)}, column 'a': 'x'"):
        read(text.replace(repr(float(frame.iloc[7000, 0])), "x"))


def test_typed_formats(read):
    assert_same(read(binary(lambda file: CLEAN.to_excel(file, startrow=2, startcol=1)), "book.xlsx"))
    assert_same(read(binary(CLEAN[::-1].to_parquet), "t.parquet"))
    assert_same(read(binary(LONG.to_parquet), "t.parquet"))
    assert_same(read(binary(lambda file: np.save(file, CLEAN)), "t.npy"), pd.DataFrame(CLEAN.to_numpy()))


def test_without_a_header_or_times(read):
    bare = pd.DataFrame(CLEAN.to_numpy())
    assert_same(read(binary(lambda file: np.savetxt(file, CLEAN)), "t.1D"), bare)
    assert_same(read(CLEAN.to_csv(header=False)), bare.set_axis(DATES))
    assert_same(read(bare.to_csv()), bare.rename(columns=str))
    assert_same(read(bare.to_csv(index=False)), bare.rename(columns=str))
    assert list(read(binary(lambda file: np.savetxt(file, CLEAN, header="a b c")), "t.txt")) == ["a", "b", "c"]
    assert_same(read(CLEAN[["gdp"]].to_csv(index=False)), CLEAN[["gdp"]].reset_index(drop=True))


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("Year", range(1990, 2020)),
        ("x", range(1, 31)),
        ("", range(2019, 1989, -1)),
        ("sec", np.arange(30) * 0.72),
        ("when", 1959 + np.arange(30) / 12),
    ],
)
@pytest.mark.parametrize("header", [True, False])
def test_a_counting_column_is_never_a_series(name, times, header, read):
    found = read(CLEAN.set_axis(pd.Index(times, name=name)).to_csv(header=header))
    assert found.shape == (30, 3)
    assert found.index.is_monotonic_increasing


@pytest.mark.parametrize("form", ["%Y-%m", "%b %Y", "%YM%m", "%Y%m", "%m/%d/%Y", "%d/%m/%Y", "%b-%y", "quarter"])
def test_months_and_quarters(form, read):
    dates = pd.date_range("1959", periods=30, freq="QS" if form == "quarter" else "MS", name="date")
    labels = dates.to_period("Q") if form == "quarter" else dates.strftime(form)
    assert_same(read(CLEAN.set_axis(labels).to_csv()), CLEAN.set_axis(dates))


def test_yahoo_exports(read):
    fields = pd.concat({"Close": CLEAN, "Volume": CLEAN * 0 + 5}, axis=1, names=["Price", "Ticker"]).rename_axis("Date")
    assert_same(read(fields.to_csv()))
    assert_same(read(fields.swaplevel(axis=1).to_csv()))
    assert (read(fields.to_csv(), value="Volume") == 5).all().all()
    fields[("Adj Close", "DEAD")] = fields[("Close", "DEAD")] = np.nan
    assert_same(found := read(fields.to_csv()))
    assert "'DEAD'" in found.attrs["notes"][-1]
    single = read("Date,Close,Volume\n2020-01-02,1.5,7\n2020-01-03,null,null\n2020-01-06,2.5,9\n")
    assert_array_equal(single["Close"], [1.5, np.nan, 2.5])


def test_published_files(reference, mirror):
    fred = read_series(reference / "fred_md.csv")
    np.testing.assert_allclose(fred, pd.read_csv(reference / "fred_md.csv").iloc[1:-1, 1:], rtol=1e-14)
    assert (fred.index[1], fred.attrs["codes"]["NONBORRES"]) == (pd.Timestamp("1959-02-01"), 7)
    assert "Not part of the table" not in " ".join(fred.attrs["notes"])
    assert read_series(min(mirror.glob("adhd200/aal116/*.1D"))).shape[1] == 116
    assert read_series(min(mirror.glob("adhd200/power264/*.txt"))).shape[1] == 264


@pytest.mark.parametrize(
    ("text", "message", "option", "values"),
    [
        ("d,a\n01/02/2020,1\n02/02/2020,2\n", r"row 2, column 'd': '01/02/2020'.*dayfirst", {"dayfirst": True}, [1, 2]),
        ("d,a\n2020-01-01,1\n2020-01-01,3\n", r"row 3, column 'd'.*row 2.*duplicates", {"duplicates": "mean"}, [2]),
        ("a,a\n1.5,2\n2.5,1\n", "columns 1 and 2.*duplicates", {"duplicates": "first"}, [1.5, 2, 2.5, 1]),
        ("a,b\n1.5,2\nx,1\n2,5\n", r"row 3, column 'a': 'x'.*missing", {"missing": ["x"]}, [1.5, 2, np.nan, 1, 2, 5]),
        ("a,b\nx,2\n1.5,1\n2,5\n", r"row 2, column 'a': 'x'", {"columns": ["b"]}, [2, 1, 5]),
        ("a;b\n1,234;5\n2,500;7\n", r"'1,234'.*decimal", {"decimal": ","}, [1.234, 5, 2.5, 7]),
        ("a\n1,5\n2,25\n", "decimal comma.*separator", {"separator": ";"}, [1.5, 2.25]),
        ("11,12,21\n.5,.6,.7\n.1,.2,.3\n", "row 1.*header", {"header": True}, [0.5, 0.6, 0.7, 0.1, 0.2, 0.3]),
        ("w,a\n2020w02,1.5\n2020w01,2.5\n", "date_format", {"time": False}, [1.5, 2.5]),
        ("a,é\n1.5,2\n".encode("utf-16-le"), "encoding", {"encoding": "utf-16-le"}, [1.5, 2]),
    ],
)
def test_an_ambiguity_names_the_file_the_cell_and_the_option_that_settles_it(text, message, option, values, read):
    with pytest.raises(TableError, match=rf"my data\.csv: .*{message}"):
        read(text)
    assert_array_equal(read(text, **option).to_numpy().ravel(), values)


@pytest.mark.parametrize(
    ("text", "file", "message"),
    [
        ("", "t.csv", "no rows"),
        ("a,b\n", "t.csv", "no rows"),
        ("a,b\n1.5,2\n1,000.5,2\n3,4\n", "t.csv", "row 3 has 3 cells"),
        ("a b\n1.5 2\n1\n3 4\n", "t.txt", "row 3 has 1 cells"),
        ("a;b\n1,5;2\n2.25;1\n", "t.csv", "decimal mark"),
        ("d,a\n2020-01-01,1\n2020-13-45,2\n", "t.csv", "not a date"),
        ("junk", "t.xlsx", "cannot be read"),
        ("junk", "t.parquet", "cannot be read"),
        ("junk", "t.npy", "cannot be read"),
        (LONG.to_csv(index=False).replace("gdp", "GDP", 1), "t.csv", "Spell them alike"),
    ],
)
def test_a_broken_file_is_refused(text, file, message, read):
    with pytest.raises(TableError, match=message):
        read(text, file)


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(3, 25), st.integers(1, 4)),
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (",", ","), ("|", ".")]),
    form=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%Y%m%d"]),
    frequency=st.sampled_from(["D", "B", "MS", "YS"]),
    digits=st.integers(0, 4),
    title=st.sampled_from(["", "A title\n", "A title, with a comma\n\n"]),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_a_generated_table_is_read_rightly_or_refused(
    tmp_path_factory, shape, marks, form, frequency, digits, title, flags
):
    (is_reversed, has_gap, is_long), rng = flags, np.random.default_rng(shape)
    dates = pd.date_range("2001-01-01", periods=shape[0], freq=frequency, name="date")
    frame = pd.DataFrame(rng.uniform(-900, 900, shape).round(digits), dates).add_prefix("s")
    frame.iloc[1, 0] = np.nan if has_gap else frame.iloc[1, 0]
    saved = frame[::-1] if is_reversed else frame
    saved = saved.melt(ignore_index=False) if is_long and shape[1] > 1 else saved
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    path.write_text(title + saved.to_csv(sep=marks[0], decimal=marks[1], date_format=form))
    try:
        found = read_series(path)
    except TableError:
        assert "/" in form or digits == 3  # only these can be ambiguous
    else:
        assert_same(found, frame)


@settings(max_examples=300)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                ["", "1", "2.5", "1,5", "a", "date", "year", "2020-01-01", "1/2/20", '"', "#", "1999", "Transform:"]
            ),
            max_size=4,
        ),
        max_size=6,
    ),
    st.sampled_from(",; "),
)
def test_any_text_gives_numbers_or_the_reader_s_own_error(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(separator.join, rows)))
    try:
        found = read_series(path)
    except TableError:
        return
    assert set(found.dtypes) == {np.dtype(float)}
    assert found.index.is_unique
