"""A known frame is read back from any spelling of it, and any bytes give a frame or the reader's own error."""

import contextlib
import gzip
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lagspec import read_series
from lagspec.data.table import TableError
from lagspec.data.table.cells import find_separator, to_rows, to_text
from lagspec.data.table.columns import Column, Options, Table
from lagspec.data.table.layout import find_table
from lagspec.data.table.timing import make_clock
from lagspec.data.table.values import type_columns

CASES = [path.read_bytes()[:1500] for path in sorted((Path(__file__).parent / "cases").glob("*.[ct][sx][vt]"))]
SPELLINGS = {
    "MS": ["%Y-%m", "%Y%m", "%Y.%m", "%b %Y", "%YM%m", "%m/%Y", "%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%Y %b"],
    "B": ["%F", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%y", "%b %d, %Y", "%a, %d %B %Y", "%Y/%m/%d"],
    "7min": ["%F %T", "%FT%TZ", "%d.%m.%Y %H:%M", "%b %d, %Y %I:%M %p", "%F %T.000+00:00"],
}
CLOCKS = [(frequency, form) for frequency, forms in SPELLINGS.items() for form in forms]
FRAMES = [("", ""), ("A title\n\n", ""), ("# 2 comments\n# by us\n", "\nSource: ours, 2020\n"), ("", "\n\n")]


@settings(max_examples=120, phases=[Phase.generate])
@given(
    seed=st.integers(0, 99),
    clock=st.sampled_from(CLOCKS),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", ",,", "|."]),
    number=st.sampled_from(["{:.2f}", "{:,.2f}", "{:.5e}", "${:.2f}", "{:+.2f}%", " {:.2f} "]),
    gap=st.sampled_from(["", "NA", ".", "?", "#N/A", "-9999"]),
    shape=st.sampled_from(["wide", "long", "transposed", "time last", "numbered", "newest first"]),
    around=st.sampled_from(FRAMES),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    suffix=st.sampled_from([".csv", ".txt.gz"]),
)
def test_a_frame_is_read_back_from_any_spelling(
    tmp_path_factory, seed, clock, marks, number, gap, shape, around, encoding, line_end, suffix
):
    rng = np.random.default_rng(seed)
    times = pd.date_range("2001-01-01", periods=rng.integers(14, 40), freq=clock[0], name="date")
    frame = pd.DataFrame(rng.uniform(-1400, 1400, (len(times), 3)).round(2), times, ["Genève", "b c", "x1"])
    frame.iloc[rng.integers(len(times)), rng.integers(3)] = np.nan
    swap = str.maketrans(".,", ",." if marks[1] == "," else ".,")
    cells = frame.map(lambda value: gap if np.isnan(value) else number.format(value).translate(swap))
    cells.index = times.strftime(clock[1])
    cells = {
        "wide": cells.reset_index(),
        "long": cells.melt(ignore_index=False).reset_index(),
        "transposed": cells.T.reset_index(names="series"),
        "time last": cells.assign(date=cells.index),
        "numbered": cells.reset_index().reset_index(names=""),
        "newest first": cells[::-1].reset_index(),
    }[shape]
    text = around[0] + cells.to_csv(sep=marks[0], index=False) + around[1]
    data = text.replace("\n", line_end).encode(encoding)
    path = tmp_path_factory.getbasetemp() / f"spelled{suffix}"
    path.write_bytes(gzip.compress(data) if suffix.endswith("gz") else data)
    found = read_series(path)
    assert (list(found.columns), list(found.index)) == (list(frame.columns), list(times))
    assert_array_equal(found, frame)


PIECES = [
    *(bytes([byte]) for byte in b',;\t \n\n"#%.:-/019\0\xe9\xff'),
    *b"year month Date time Jan Q1 2001 1e999 -9999 99999999999999999999 Price Ticker Transform: Total".split(),
    *[b"2020-01-01", b"1/2/20", b"23:59:61", b"0000-00-00", b"9999-12-31", b"NaN", b"\xd9\xa3", b"\xc2\xb2"],
]
OPTIONS = [
    *[{}] * 8,
    *({"time": time} for time in (False, 0, 1)),
    *({"layout": layout} for layout in ("wide", "transposed", "months")),
    *({"header": header} for header in (True, False)),
    {"duplicates": "mean"},
    {"separator": " "},
    {"decimal": ","},
    {"date_format": "%Y"},
    {"columns": ["a"]},
    {"name": "a"},
]


def mangled(rng):
    """An example file, or nothing, with pieces put in and stretches cut out or repeated."""
    data = CASES[rng.integers(len(CASES))][: rng.choice([0, 60, 200, 1500])]
    for _ in range(rng.integers(1, 6 if data else 30)):
        start = rng.integers(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 4, 40, -20])
        data = data[:start] + PIECES[rng.integers(len(PIECES))] + data[max(end, 0) :]
    return data


def assert_read_or_refused(path, data, options):
    path.write_bytes(data)
    with contextlib.suppress(TableError):
        found = read_series(path, **options)
        assert set(found.dtypes) == {np.dtype(float)}
        assert found.index.is_unique
        assert found.index.is_monotonic_increasing
        assert not np.isinf(found.to_numpy()).any()


@pytest.mark.parametrize("seed", range(4))
def test_mangled_files_give_a_frame_or_the_reader_s_own_error(seed, tmp_path):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        assert_read_or_refused(tmp_path / "t.csv", mangled(rng), OPTIONS[rng.integers(len(OPTIONS))])


SIZE = 100_000
AWKWARD = {
    "one word": b"a" * SIZE,
    "one number": b"1" * SIZE,
    "spaces": b"1" + b" " * SIZE + b"x\n1 2\n",
    "commas": b"1" + b"," * (SIZE // 50),
    "empty lines": b"\n" * SIZE + b"1,2",
    "quotes": b'"1,"\n' * (SIZE // 5),
    "a long title": b"a," * (SIZE // 4) + b"\n" + b"1,2\n" * (SIZE // 8),
    "a long row": b"1,2\n" * (SIZE // 8) + b"1," * (SIZE // 4),
    "many titles": b"a,b\n" * (SIZE // 4) + b"1.5,2\n",
    "a long date": b"d,a\n2020-01-01,1\n2020-01-02,1\n" + b"1 " * (SIZE // 2) + b",2\n",
    "a long name": b"a_" * (SIZE // 2) + b",b\n1.5,2\n2,1\n",
    "a long remark": b"missing " + b"9" * SIZE + b"x\n1.5,2\n2,1\n",
}


@pytest.mark.parametrize("name", AWKWARD)
def test_time_and_memory_stay_in_proportion_to_the_file(name, tmp_path):
    """Anything that grows with the square of 100,000 bytes passes these limits many times over."""
    start = time.process_time()
    held_by_arrow = pa.default_memory_pool().max_memory()
    tracemalloc.start()
    try:
        assert_read_or_refused(tmp_path / "t.csv", AWKWARD[name], {})
        peak = tracemalloc.get_traced_memory()[1] + pa.default_memory_pool().max_memory() - held_by_arrow
    finally:
        tracemalloc.stop()
    assert time.process_time() - start < 5
    assert peak < 500 * SIZE


def test_the_stage_from_bytes_to_cells():
    text = to_text('Größe\r\n"a;b";c\r\n1,5;2\r\n3;4'.encode("cp1252"))
    assert to_rows(text, find_separator(text)).to_pylist() == [["Größe"], ["a;b", "c"], ["1,5", "2"], ["3", "4"]]


def test_the_stage_that_finds_the_table():
    rows = to_rows("Title\n\nt,a\n,kg\n2001,x\n2002,5\nTotal,5", ",")
    table = find_table(rows, ",", Options(), [])
    assert [(c.name, c.cells.to_pylist(), list(c.rows)) for c in table.columns] == [
        ("t", ["2001", "2002"], [5, 6]),
        ("a", ["x", "5"], [5, 6]),
    ]
    assert table.remarks == ["Title", "kg", "Total 5"]


def typed(**cells):
    columns = [Column(name, 1, pa.array(cells[name], pa.large_string()), np.arange(2)) for name in cells]
    return type_columns(Table(columns, True, [], {}), Options())


def test_the_stage_that_types_the_columns():
    table = typed(a=["1.200,5", "(3)"], b=["2K", ":"], c=["x", "y"], d=["9:30", "1:00 PM"], e=["2020Q1", "2020Q2"])
    assert [column.kind for column in table.columns] == ["numbers", "numbers", "text", "clock", "dates"]
    assert_array_equal([table.columns[k].values for k in (0, 1, 3)], [[1200.5, -3], [2000, np.nan], [34_200, 46_800]])


def test_the_stage_that_makes_the_clock():
    clock = make_clock(typed(n=["1", "2"], month=["Dec", "Jan"], year=["1999", "2000"], a=["5", "3"]), Options())
    assert list(clock.times) == list(pd.to_datetime(["1999-12", "2000-01"]))
    assert [column.name for column in (*clock.sources, *clock.others)] == ["year", "month", "n"]
