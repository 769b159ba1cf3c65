import csv

import pandas as pd
import pytest

from lagspec.files import write_result
from lagspec.pipeline.regression import check, differences
from lagspec.report.pages import dataset_page
from lagspec.report.section import Section
from lagspec.report.text import latex, markdown

HOSTILE = pd.DataFrame({"=cmd()": ["<script>x</script>", r"a|b \input{x} 5% $_&", "@SUM(1)", "-2+3"], "value": -1.5})


def test_names_stay_text_everywhere(tmp_path):
    section = Section("<b>title</b>")
    section.finding("<s>")
    section.text("<q>", warning=True)
    section.details("<em>", ["<kbd>"])
    section.table("names", HOSTILE, "<i>caption</i>")
    write_result(section, tmp_path / "part")
    page = dataset_page("<u>", [tmp_path / "part"])
    assert not any(tag in page for tag in ("<script", "<b>", "<i>", "<u>", "<s>", "<q>", "<em>", "<kbd>"))
    assert "&lt;script&gt;" in page
    rows = list(csv.reader((tmp_path / "part/names.csv").read_text().splitlines()))
    assert [rows[0][0], rows[3], rows[4][0]] == ["'=cmd()", ["'@SUM(1)", "-1.5"], "'-2+3"]
    assert r"a\textbar{}b \textbackslash{}input\{x\} 5\% \$\_\&" in latex(HOSTILE)
    assert r"\<script\>" in markdown(HOSTILE)
    assert r"a\|b" in markdown(HOSTILE)


def test_notes_on_a_shared_fit_stand_once(tmp_path):
    for name in ("first", "second"):
        section = Section(name)
        section.text("A plain remark.")
        section.text("Some series drift.", warning=True)
        section.text(f"A warning of the {name}.", warning=True)
        section.details("Details", ["Two lags"])
        write_result(section, tmp_path / name)
    page = dataset_page("test", [tmp_path / "first", tmp_path / "second"])
    once = ["Some series drift.", "Two lags", "of the second.", 'under <a href="#section-first">']
    assert [page.count(text) for text in once] == [1, 1, 1, 1]
    assert page.count("A plain remark.") == 2


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write(path):
        path.write_text("half")
        raise OSError("disk full")

    write_result("whole", tmp_path / "result.txt")
    with pytest.raises(OSError, match="disk full"):
        write_result(write, tmp_path / "result.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_a_moved_number_is_named_and_timings_are_not_compared(tmp_path):
    card = pd.DataFrame({"item": "t", "claim": ["Timing: fast", "holds"], "verdict": "reproduced"})
    table = pd.DataFrame({"n": [10, 20], "method": "PGD", "ee": 0.5, "seconds": 1.5})
    for name, scores, numbers in (
        ("old", card, table),
        ("same", card.assign(verdict=["differs", "reproduced"]), table.assign(seconds=9.5, ee=0.50001)),
        ("moved", card, table.assign(ee=[0.5, 0.51])),
        ("partial", card.assign(verdict="not run"), table),
    ):
        write_result(scores, tmp_path / name / "scorecard.csv")
        write_result(numbers, tmp_path / name / "tables/t.csv")
    assert "matches" in check(tmp_path / "same", tmp_path / "old")
    assert differences(tmp_path / "moved", tmp_path / "old") == [
        "t, row 2 (n=20, method=PGD), column ee: 0.5 became 0.51 (+0.01)"
    ]
    with pytest.raises(ValueError, match="t: not run"):
        check(tmp_path / "partial", tmp_path / "partial")
