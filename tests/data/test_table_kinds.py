"""Each kind of file that was once misread. The layouts follow those of public sources; the numbers are invented."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lagspec import VAR, read_series
from lagspec.data.table import TableError, is_table_file, read_recordings
from lagspec.data.transforms import apply_steps, steps_by_series

CASES = Path(__file__).parent / "cases"
VALUES = np.random.default_rng(0).uniform(1, 9, (24, 2)).round(2)
MONTHS = pd.date_range("2001", periods=24, freq="MS")
QUARTERS = pd.date_range("2001", periods=24, freq="QS")
DAYS = pd.bdate_range("2021-03-01", periods=24)
HOURS = pd.date_range("2021-03-13 12:00", periods=24, freq="h")
YEARS = pd.RangeIndex(1990, 2014)
ROWS = pd.RangeIndex(24)


def body(line, times=MONTHS):
    """A line for each time `t`, with the values `a` and `b`, the row's number `k` and its quarter `q`."""
    rows = zip(times, VALUES, strict=True)
    return "".join(line.format(t=t, a=a, b=b, k=k, q=k % 4 + 1) + "\n" for k, (t, (a, b)) in enumerate(rows))


def across(values, form="{}", separator=","):
    return separator.join(form.format(value) for value in values)


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "data.csv").write_text(text, "utf-8")
        return read_series(tmp_path / "data.csv", **options)

    return write_and_read


@pytest.mark.parametrize(
    ("file", "shape", "names", "second_time", "n_gaps"),
    [
        ("bare_hash_line.txt", (12, 3), "a b c", "1", 0),
        ("blank_weekends.csv", (200, 3), "a b c", "1970-01-02", 0),
        ("date_per_series.csv", (23, 2), "north south", "2021-03-02", 6),
        ("dotted_holidays.csv", (250, 2), "a b", "1970-01-02", 0),
        ("flags_and_colons.tsv", (8, 3), "PC,AA PC,BB PC,CC", "2013", 1),
        ("hour_column.csv", (72, 2), "dust temp", "2015-01-01 01:00", 24),
        ("k_suffix_volume.csv", (12, 4), "Price Open Vol. Change %", "2021-03-02", 0),
        ("measurement_named_period.csv", (80, 3), "height period wind", "1", 0),
        ("month_point.csv", (24, 2), "a b", "2001-02-01", 0),
        ("one_file_a_ticker", (40, 3), "AAA BBB CCC", "2021-03-02", 0),
        ("packed.csv.gz", (12, 3), "a b c", "1970-02-01", 0),
        ("quarter_colon.csv", (16, 2), "a b", "1999-04-01", 0),
        ("question_marks.txt", (12, 2), "power volts", "2012-12-16 17:01", 2),
        ("second_table.csv", (24, 3), "mkt size rf", "2001-02-01", 0),
        ("sentinel_9999.csv", (40, 3), "rain tmax wind", "2021-03-02", 14),
        ("sentinel_declared.csv", (24, 3), "farm mill shop", "2001-02-01", 8),
        ("table.dta", (12, 3), "a b c", "1970-02-01", 0),
        ("two_key_long.csv", (8, 4), "AAA RENT AAA PRICE BBB RENT BBB PRICE", "2018-04-01", 0),
        ("utf16.txt", (15, 2), "a b", "2021-03-02", 0),
        ("wrapping_counter_and_epoch.txt", (40, 3), "0 1 2", "33300.004", 0),
        ("year_by_month_grid.csv", (144, 1), "value", "2001-02-01", 0),
        ("year_month_no_header.txt", (24, 2), "0 1", "2001-02-01", 0),
    ],
)
def test_the_example_files(file, shape, names, second_time, n_gaps):
    found = read_series(CASES / file)
    assert (found.shape, " ".join(map(str, found)), found.isna().sum().sum()) == (shape, names, n_gaps)
    assert str(found.index[1]).startswith(second_time)


def test_values_of_the_example_files():
    assert list(read_series(CASES / "k_suffix_volume.csv").iloc[-1]) == [1260.5, 1236.25, 251_250, 2.03]
    assert list(read_series(CASES / "flags_and_colons.tsv").loc[2019]) == [7.42, 4.23, 7.13]
    assert list(read_series(CASES / "year_by_month_grid.csv")["value"].iloc[11:13]) == [7.86, 8.61]
    assert read_series(CASES / "date_per_series.csv").loc["2021-03-09", "south"] == 206.1


ISO = body("{t:%Y-%m-%d},{a},{b}")
FRENCH = ",a,b\n" + body("{t:%Y%m}  ,  {a},  {b}")
A, B = VALUES.T
# Each is (text, times, names).
LAYOUTS = {
    "tables in turn": (
        f"From the 202401 files.\n\n  Weighted -- Monthly\n{FRENCH}\n  Equal Weighted\n{FRENCH}\nEnd 2024\n",
        MONTHS,
        "ab",
    ),
    "spaced tables in turn": (
        "Returns from 1926\n\n   a   b\n"
        + body("{t:%Y%m} {a} {b}")
        + "\nAnnual Factors: 2001 on\n  a  b\n2001 1.5 2.5\n",
        MONTHS,
        "ab",
    ),
    "a narrower second table": (f"date,a,b\n{ISO}\nname,code\nx,1\ny,2\n", MONTHS, "ab"),
    "a wider second table": (f"date,a,b\n{ISO}\nyear,c,d,e\n2001,1,2,3\n", MONTHS, "ab"),
    "a repeated header": ("date,a,b\n" + ISO.replace("2002-01", "date,a,b\n2002-01"), MONTHS, "ab"),
    "a note among the rows": ("date,a,b\n" + ISO.replace("2002-01", "Break in series\n2002-01"), MONTHS, "ab"),
    "subtotals": ("date,a,b\n" + ISO.replace("2002-01", "Total,50,60\n2002-01") + "Total,50,60\n", MONTHS, "ab"),
    "metadata above the names": (
        f'"Series Description","A rate","A price"\nUnit:,%,USD\nMultiplier:,1,1000\n"Time Period",a,b\n{ISO}',
        MONTHS,
        "ab",
    ),
    "metadata below the names": (
        f",a,b\nUnit,Percent,Index\nCollection Month,1,1\nSeries Start,Feb-1978,Feb-1978\nNo. Obs,24,24\n{ISO}",
        MONTHS,
        "ab",
    ),
    "metadata under years": ("year,a,b\nDecimals,2,2\n" + body("{t},{a},{b}", YEARS), YEARS, "ab"),
    "settings above the names": ("Rate,250\nChannels,2\n\nx,y\n" + body("{a},{b}"), ROWS, "xy"),
    "a column of flags": (",a,a_FLAGS,b\nunit,%,,%\n" + body("{t:%Y-%m},{a},Provisional,{b}"), MONTHS, "ab"),
    "a long preamble": ("Some words, and 1 more\n" * 90 + "\ndate;a;b\n" + ISO.replace(",", ";"), MONTHS, "ab"),
    "excel's separator line": ("sep=;\ndate;a;b\n" + ISO.replace(",", ";"), MONTHS, "ab"),
    "a name on two lines": (f'date,"a\n(bn)",b\n{ISO}', MONTHS, ["a (bn)", "b"]),
    "a quote in a footnote": (f'date,a,b\n{ISO}"Source: ours, 2024"\n', MONTHS, "ab"),
    "a comment that is no header": (
        "# <matrix\n#  ni_dimen = 24\n# >\n" + body("{a} {b}") + "# </matrix>",
        ROWS,
        [0, 1],
    ),
    "a sentence that is no header": ("# Invented readings.\n" + body("{a} {b}"), ROWS, [0, 1]),
    "afni's labels": ('# <matrix\n#  ColumnLabels = "a ; b"\n# >\n' + body("{a} {b}"), ROWS, "ab"),
    "a commented header": ("# my data\n#a,b\n" + body("{a},{b}"), ROWS, "ab"),
    "a remark below the names": ("/* from a book\n*/\n<1960 Q1>\nx y z\n" + body("{k} {a} {b}"), ROWS, "yz"),
    "decimal years": (
        "# (-99.99 missing)\n#  decimal  mean\n#  date  (ppm)\n" + body("{t.year} {t.month} {t.year}.{t:%j} {a} {b}"),
        MONTHS,
        None,
    ),
    "a buoy": (
        "#YY MM DD hh mm a b\n#yr mo dy hr mn m/s m\n" + body("{t:%Y %m %d %H %M} {a} {b}", HOURS),
        HOURS,
        "ab",
    ),
    "parts without names": (body("{t.year} {t.month} {t.day} {t.hour} {a} {b}", HOURS), HOURS, [0, 1]),
    "quarters without names": (body("{t.year} {q} {a} {b}", QUARTERS), QUARTERS, [0, 1]),
    "two-digit years": ("yr,mo,dy,a,b\n" + body("{t:%y,%m,%d},{a},{b}", DAYS), DAYS, "ab"),
    "day of the year": ("YEAR,DOY,a,b\n" + body("{t:%Y,%j},{a},{b}", DAYS), DAYS, "ab"),
    "month names": ("Year,Month,a,b\n" + body("{t:%Y,%B},{a},{b}"), MONTHS, "ab"),
    "periods": ("Year,Period,a,b\n" + body("{t:%Y,M%m},{a},{b}"), MONTHS, "ab"),
    "quarters as periods": ("Year,Period,a,b\n" + body("{t:%Y},Q0{q},{a},{b}", QUARTERS), QUARTERS, "ab"),
    "date and hour": ("date,hr,a,b\n" + body("{t:%Y-%m-%d},{t.hour},{a},{b}", HOURS), HOURS, "ab"),
    "a dotted clock": ("Date;Time;a;b;;\n" + body("{t:%d/%m/%Y;%H.%M.%S};{a};{b};;", HOURS) + ";;;;;\n", HOURS, "ab"),
    "a twelve-hour clock": ("when,a,b\n" + body("{t:%m/%d/%Y %I:%M %p},{a},{b}", HOURS), HOURS, "ab"),
    "compact date and clock": ("<DATE>,<TIME>,a,b\n" + body("{t:%Y%m%d,%H:%M},{a},{b}", HOURS), HOURS, "ab"),
    "unix time": ("timestamp,a,b\n" + body("{t.value},{a},{b}", HOURS), HOURS, "ab"),
    "a clock that passes midnight": ("t,a,b\n" + body("{t:%H:%M},{a},{b}", HOURS), np.arange(12, 36) * 3600, "ab"),
    "padded quarters": ("obs,a,b\n" + body("{t:%Y}:0{q},{a},{b}", QUARTERS), QUARTERS, "ab"),
    "months after a colon": ("obs,a,b\n" + body("{t.year}:{t.month},{a},{b}"), MONTHS, "ab"),
    "quarters after a point": ("obs,a,b\n" + body("{t:%Y}.{q},{a},{b}", QUARTERS), QUARTERS, "ab"),
    "weeks": ("week,a,b\n" + body("{t:%G-W%V},{a},{b}", DAYS[0] + pd.to_timedelta(ROWS, "W")), None, "ab"),
    "sas dates": ("date,a,b\n" + body("{t:%d%b%Y},{a},{b}", DAYS), DAYS, "ab"),
    "two kinds of date": ("DATE,TIME PERIOD,a,b\n" + body("{t:%Y-%m-%d,%Y%b},{a},{b}"), MONTHS, "ab"),
    "a measurement named time": ("date,time,week\n" + ISO, MONTHS, ["time", "week"]),
    "measurements named as parts": ("year,hr,mm\n" + body("{t},{a},{b}", YEARS), YEARS, ["hr", "mm"]),
    "a measurement named day": ("day,night\n" + body("{a},{b}"), ROWS, ["day", "night"]),
    "fractions as names": (f",0.25,0.5\n{ISO}", MONTHS, ["0.25", "0.5"]),
    "fractions beside a count": ("t,0.25,0.5\n" + body("{k},{a},{b}"), ROWS, ["0.25", "0.5"]),
    "tenors as names": ("1M,3M\n" + body("{a},{b}"), ROWS, ["1M", "3M"]),
    "named date columns": ("d1,a,d2,b\n" + body("{t:%Y-%m-%d},{a},{t:%Y-%m-%d},{b}"), MONTHS, "ab"),
    "years along the header": (
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-01-01",\n\n'
        f"Country Name,Code,Indicator,1989,{across(YEARS)},\na,AA,GDP,,{across(A)},\nb,BB,GDP,,{across(B)},\n",
        YEARS,
        "ab",
    ),
    "two keys and years along the header": (
        f"Country,Series,{across(YEARS, '{0} [YR{0}]')}\nx,a,{across(A)}\ny,a,{across('.' * 24, '{}.')}\n"
        f"x,b,{across(B)}\n\nData from database: ours\nLast Updated: 01/02/2024\n",
        YEARS,
        ["x a", "x b"],
    ),
    "flags and months along the header": (
        f"geo\\TIME_PERIOD\t{across(MONTHS, '{:%Y-%m} ', chr(9))}\na\t{across(A, '{} bp', chr(9))}\n"
        f"b\t{across(B, '{} ', chr(9))}\nc\t{across(A, ': c', chr(9))}\n",
        MONTHS,
        "ab",
    ),
    "a long table with many columns": (
        "KEY,FREQ,TIME_PERIOD,OBS_VALUE,OBS_STATUS,DECIMALS\n"
        + body("a,M,{t:%Y-%m},{a},A,2")
        + body("b,M,{t:%Y-%m},{b},A,2"),
        MONTHS,
        "ab",
    ),
    "a long table by count": ("id,t,y\n" + body("1,{k},{a}") + body("2,{k},{b}"), ROWS, "12"),
    "a long table with a total": ("name,year,y\n" + body("a,{t},{a}\nTotal,{t},{b}", YEARS), YEARS, ["a", "Total"]),
    "a long table of tenors": ("date,tenor,y\n" + body("{t:%F},3M,{a}\n{t:%F},10Y,{b}"), MONTHS, ["3M", "10Y"]),
    "parts and a clock": ("Year,Month,Day,Time,a,b\n" + body("{t:%Y,%m,%d,%H:%M},{a},{b}", HOURS), HOURS, "ab"),
    "digits to the hour": ("MESS_DATUM;a;b;eor\n" + body("{t:%Y%m%d%H};  {a};  {b};eor", HOURS), HOURS, "ab"),
    "digits to the minute": ("TIMESTAMP_START,a,b\n" + body("{t:%Y%m%d%H%M},{a},{b}", HOURS), HOURS, "ab"),
    "the hour that ends": ("Date,Hour Ending,a,b\n" + body("{t:%F},{t.hour},{a},{b}", HOURS), HOURS, "ab"),
    "the quarter first": ("Quarter,a,b\n" + body("{q}Q{t:%Y},{a},{b}", QUARTERS), QUARTERS, "ab"),
    "months before a point": ("Monat;a;b\n" + body("{t:%m.%Y};{a};{b}"), MONTHS, "ab"),
    "a word before fractions": ("maturity,0.25,0.5\n" + body("{k},{a},{b}"), ROWS, ["0.25", "0.5"]),
    "numbered dates under any name": ("a,b,filed\n" + body("{a},{b},{t:%Y%m%d}"), MONTHS, "ab"),
    "statistics below": ("t,a,b\n" + body("{k},{a},{b}") + "Min,1,1\nMax,9,9\nStd. Dev.,2,2\n", ROWS, "ab"),
    "a commented header with a clock": ("# time volts amps\n" + body("{k} {a} {b}"), ROWS, ["volts", "amps"]),
    "a comment above the names": ("# time series\nx y\n" + body("{a} {b}"), ROWS, "xy"),
    "quartiles that are no quarters": (
        "date,Q1,Q2,Q3,Q4\n" + body("{t:%F},,,{a},{b}"),
        MONTHS,
        ["Q3", "Q4"],
    ),
    "years by months for two places": (
        f"place,Year,{across(MONTHS[:12], '{:%b}')},Annual\n"
        + "".join(f"{n},{2001 + k},{across(v[12 * k :][:12])},9\n" for n, v in (("a", A), ("b", B)) for k in (0, 1)),
        MONTHS,
        "ab",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_public_layout_gives_the_clean_frame(layout, read):
    text, times, names = LAYOUTS[layout]
    found = read(text)
    assert_array_equal(found.iloc[:, -2:] if names is None else found, VALUES)
    assert names is None or list(found.columns) == list(names)
    assert list(found.index) == list(DAYS[0] + pd.to_timedelta(ROWS, "W") if times is None else times)


def test_a_grid_of_months_ends_with_its_last_value(read):
    text = f"Year,{across(MONTHS[:12], '{:%b}')},J-D\n2001,{across(A[:12])},1\n2002,{across(A[12:20])}{',***' * 5}\n"
    assert_array_equal(read(text)["value"], A[:20])
    text = "Year,Q1,Q2,Q3,Q4\n" + "".join(f"{2001 + k},{across(A[4 * k :][:4])}\n" for k in range(6))
    assert read(text)["value"].to_dict() == dict(zip(QUARTERS, A, strict=True))


@pytest.mark.parametrize("form", ["{0}-{1:02}", "{0}/{1:02}", "{0}-{2}", "FY {0}–{1:02}", "FY{0}"])
@pytest.mark.parametrize("years", [range(2001, 2011), range(1995, 2019)])
def test_fiscal_years_are_dated_by_the_year_in_which_they_start(form, years, read):
    labels = [form.format(year, (year + 1) % 100, year + 1) for year in years]
    frame = pd.DataFrame(VALUES[: len(years)], labels, ["a", "b"])
    for text in (frame[::-1].to_csv(), frame.T.to_csv()):
        found = read(text)
        assert list(found.index) == [pd.Timestamp(year, 1, 1) for year in years]
        assert_array_equal(found, frame)


@pytest.mark.parametrize("names", ["0.25,0.5", "0.25,0.5,1", "0.083,0.25,0.5,1.0,2.0", "0.05,0.5,0.95", "3,12"])
def test_a_first_row_of_round_numbers_may_be_names(names, read, rng):
    yields = np.sort(rng.uniform(0, 5, (60, names.count(",") + 1)).round(3))
    text = pd.DataFrame(yields).to_csv(header=names.split(","), index=False)
    with pytest.raises(TableError, match=r"row 1 .* may be names or values. Set header"):
        read(text)
    assert list(read(text, header=True)) == names.split(",")
    assert_array_equal(read(text, header=True), yields)
    assert_array_equal(read(text, header=False)[1:], yields)
    assert_array_equal(read(text.partition("\n")[2]), yields)


@pytest.mark.parametrize(
    ("comment", "separator", "names"),
    [
        ("# daily prices", " ", "daily prices"),
        ("% time series", " ", "time series"),
        ("#Rain, mm", ",", "Rain mm"),
        ("# DAILY PRICES", " ", "DAILY PRICES"),
        ("# données brutes", " ", "données brutes"),
    ],
)
def test_a_comment_with_a_word_for_each_column_is_names_as_numpy_writes_them(comment, separator, names, read):
    text = f"{comment}\n" + body(f"{{a}}{separator}{{b}}")
    assert list(read(text)) == names.split()
    assert any("names are from the comment" in note for note in read(text).attrs["notes"])
    assert_array_equal(read(text, header=True), VALUES)
    assert_array_equal(read(text, header=False), VALUES)


def test_grids_with_other_names_for_the_months(read):
    grid = "".join(f"{2001 + k},{across(A[12 * k :][:12])},5.5\n" for k in (0, 1))
    expected = dict(zip(MONTHS, A, strict=True))
    assert read(f"Year,{across(range(1, 13), 'M{:02}')},Mean\n{grid}")["value"].to_dict() == expected
    for names in ("", "Jahr,Jan,Feb,Mär,Apr,Mai,Jun,Jul,Aug,Sep,Okt,Nov,Dez,Mittel\n"):
        with pytest.raises(TableError, match=r"may be months.*layout"):
            read(names + grid)
        assert read(names + grid, layout="months")["value"].to_dict() == expected
    with pytest.raises(TableError, match="from one year into the next"):
        read(f"Year,{across(MONTHS[9:21], '{:%b}')},Mean\n{grid}")


def test_blocks_with_dates_as_numbers(read):
    rows = zip(DAYS, A, DAYS.shift(2), B, strict=True)
    found = read("Date,a,,Date,b\n" + "".join(f"{t:%Y%m%d},{a},,{u:%Y%m%d},{b}\n" for t, a, u, b in rows))
    assert found["b"].dropna().to_dict() == dict(zip(DAYS.shift(2), B, strict=True))


def test_a_gap_code_is_judged_within_its_own_series_of_a_long_table(read):
    text = "date,name,value\n" + body("{t:%F},heat,{a}").replace(str(A[3]), "-99.9") + body("{t:%F},flow,-{k}00.5")
    assert read(text).isna().sum().to_dict() == {"heat": 1, "flow": 0}


def test_layouts_that_only_the_user_can_tell(read, rng):
    grid = "".join(f"{2001 + k} {across(A[12 * k :][:12], separator=' ')}\n" for k in (0, 1))
    with pytest.raises(TableError, match=r"may be months.*layout"):
        read(grid)
    assert read(grid, layout="months")["value"].to_dict() == dict(zip(MONTHS, A, strict=True))
    assert read(grid, layout="wide").shape == (2, 12)
    walks = rng.standard_normal((200, 4)).cumsum(axis=0).round(3)
    text = pd.DataFrame(walks.T).to_csv(header=False, index=False)
    with pytest.raises(TableError, match=r"look like series.*layout"):
        read(text)
    assert_array_equal(read(text, layout="transposed"), walks)
    assert_array_equal(read(text, layout="transposed", columns=[2, 0]), walks[:, [2, 0]])
    assert read(text, layout="wide").shape == (4, 200)
    assert list(read(pd.DataFrame(walks.T, list("abcd")).to_csv(header=False), layout="transposed")) == list("abcd")


@pytest.mark.parametrize(
    ("remark", "cell", "is_gap"),
    [
        ("", -9999, True),
        ("", -99.99, True),
        ("", 9999.9, True),
        ("", 99.0, True),
        ("", -200, True),
        ("", 9.96921e36, True),
        ("", -32768, True),
        ("# _FillValue = -1e+34\n", -1e34, True),
        ("# missing_value = -77\n", -77, True),
        ("# No values are missing in 1990-77.\n", -77, False),
        ("", -77, False),
    ],
)
def test_numbers_that_stand_for_gaps(remark, cell, is_gap, read):
    frame = pd.DataFrame(VALUES, MONTHS, ["a", "b"])
    frame.iloc[[3, 9, 10], 1] = cell
    found = read(remark + frame.to_csv())
    assert_array_equal(found, frame.mask((frame == cell) & is_gap))
    assert any(f"gaps: {cell:g}." in note for note in found.attrs["notes"]) == is_gap
    assert_array_equal(read(remark + frame.to_csv(), missing=False), frame)


def test_a_gap_code_among_values_like_it_is_a_value(read):
    frame = pd.DataFrame(
        {"flow": [-3000, -999, 500, -999, 2000], "count": [0, 1, 99, 3, 2], "index": [9999, 9e3, 9.7e3, 8e3, 7e3]}
    )
    assert_array_equal(read(frame.to_csv(index=False)), frame)


def test_a_trend_is_a_series_when_it_is_asked_for(read):
    text = "date,trend,a\n" + body("{t:%F},{k},{a}")
    assert list(read(text)) == ["a"]
    assert list(read(text, keep=["trend"])) == list(read(text, columns=["trend", "a"])) == ["trend", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Year,Quarter,a\n" + body("FY{t:%Y},Q{q},{a}", QUARTERS), "something else tells them apart"),
        (",0.25,0.5\n" + body("{k},{a},{b}"), "row 1.*Set header"),
        ("0.25,0.5\n" + body("{a}%,{b}%"), "row 1.*Set header"),
        ("0,0.25,0.5\n" + body("{t:%Y%m%d},{a},{b}"), "row 1.*Set header"),
        ("date,slot,a\n" + body("{t:%F},{b},{a}", HOURS), "something else tells them apart"),
        ("date,a,b\n" + ISO.replace("2002-01-01", "2OO2-01-01"), "row 14.*not a date"),
        ("date,a,b\n" + ISO.replace("2002-01-01", "soon"), "row 14.*not a date"),
        ("date,a,b\n" + ISO.replace("2001-01-01", "2OO1-01-01"), "row 2.*not a date"),
        ("date,a,b\n" + ISO.replace("2002-01-01", ""), "row 14.*not a date"),
        ("a,b\n" + body("{a},{b}") + "x,y\n" + body("{a},{b}"), "row 26.*not a number"),
        ("year,month,a\n2001,11,1.5\n2001,12,2.5\n2001,13,2\n" + body("2002,{t.month},{a}"), "row 4.*no date"),
    ],
)
def test_a_wrong_row_is_named_and_never_dropped(text, message, read):
    with pytest.raises(TableError, match=message):
        read(text)


def test_the_notes_say_what_was_inferred():
    notes = " ".join(read_series(CASES / "sentinel_declared.csv").attrs["notes"])
    for said in ("rows 1 to 2", "gaps: -99.99", "column 1", "2001-01-01 to 2002-12-01", "every month"):
        assert said in notes


@pytest.mark.parametrize(("form", "dayfirst"), [("%d/%m/%Y", True), ("%m/%d/%Y", False), ("%F", None)])
def test_the_order_of_day_and_month_is_reported(form, dayfirst, read):
    assert read("d,a\n" + body(f"{{t:{form}}},{{a}}", DAYS)).attrs["dayfirst"] is dayfirst


def test_the_true_cause_is_named_for_codes_and_mixed_frequencies():
    with pytest.raises(ValueError, match="'price' has the code 0"):
        steps_by_series(read_series(CASES / "code_zero.csv"), ["codes"])
    mixed = read_series(CASES / "quarterly_among_monthly.csv")
    for use in (VAR().fit, lambda frame: apply_steps(frame, dict.fromkeys(frame, ("diff",)))):
        with pytest.raises(ValueError, match="'b' has a value only every 3 rows"):
            use(mixed)


def test_a_difference_spans_closed_days_but_not_absent_rows():
    frame = pd.read_csv(CASES / "blank_weekends.csv", index_col=0, parse_dates=True)
    steps = dict.fromkeys(frame, ("diff",))
    assert_allclose(apply_steps(frame, steps), frame.dropna().diff()[1:])
    assert apply_steps(frame.drop(frame.index[50:70]), steps).isna().sum().sum() == 3


def folder(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_file_for_each_ticker(tmp_path):
    names = "Date,Open,Close,Adj Close,Volume\n"
    files = {"BRK.B.csv": names + body("{t:%F},1,2,{a},{b}", DAYS), "F.csv": names + body("{t:%F},1,2,{b},{a}", DAYS)}
    path = folder(tmp_path, {**files, "README.txt": "Prices of 2 stocks", ".hidden.csv": "", "plot.png": ""})
    assert read_series(path).to_dict("list") == {"BRK.B": list(A), "F": list(B)}
    assert read_series(path, value="Volume", columns=["F"]).to_dict("list") == {"F": list(A)}
    for options in ({"combine": "recordings"}, {"columns": ["Open", "Close"]}):
        assert [frame.attrs["file"] for frame in read_recordings(path, **options)] == [str(path / n) for n in files]


def test_a_file_for_each_series(tmp_path):
    late = "DATE,UNRATE\n" + body("{t:%F},{b}", MONTHS.shift(3))
    found = read_series(folder(tmp_path, {"1.csv": "DATE,GDP\n" + body("{t:%F},{a}"), "2.csv": late}))
    assert (list(found), len(found), found["UNRATE"].first_valid_index()) == (["GDP", "UNRATE"], 27, MONTHS[3])


def test_a_file_without_numbers_is_never_left_out_of_a_join(tmp_path):
    path = folder(tmp_path, {"1.csv": "date,a\n" + body("{t:%F},{a}"), "2.csv": "date,b\n" + body("{t:%F},word")})
    with pytest.raises(TableError, match=r"2\.csv: it has no column of numbers"):
        read_series(path, combine="series")


def test_early_years_without_a_header_are_data(read):
    assert list(read(body("{t} {a}", range(1790, 1814))).index) == list(range(1790, 1814))


def test_files_of_the_same_series_are_recordings(tmp_path):
    path = folder(tmp_path, {f"s{k}/roi.csv": "a,b\n" + body("{a},{b}") for k in (1, 2)})
    files = sorted(path.glob("*/roi.csv"))
    assert VAR(None).fit(read_series(files)).coefs_ == pytest.approx(VAR(None).fit([VALUES, VALUES]).coefs_)
    assert list(read_series(files, combine="series")) == ["s1 a", "s1 b", "s2 a", "s2 b"]
    years = {f"{k}.csv": "date,open,close\n" + body("{t:%F},{a},{b}", MONTHS.shift(24 * k)) for k in (0, 1)}
    assert len(read_recordings(folder(tmp_path, years))) == 2


def test_which_names_are_tables():
    assert all(map(is_table_file, ["a.CSV", "a.csv.gz", "s/a.1D", "a.RData", "a_raw.fif.gz", "a.set"]))
    assert not any(map(is_table_file, ["a.nii.gz", "a.fdt", "a.avi", "~$a.xlsx", "README.txt", "a"]))
