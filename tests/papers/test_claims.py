"""The verdicts, and the page that shows them, on the reference tables."""

import re

import pytest
from bs4 import BeautifulSoup

from lagspec.files import read_result
from lagspec.papers.contents import exhibits
from lagspec.papers.page import page
from lagspec.papers.scorecard import scorecard

COHORTS = ["aal116", "power264"]


@pytest.fixture(scope="module")
def tables(root):
    return {file.stem: read_result(file) for file in (root / "results/reference/tables").glob("*.csv")}


def verdict(claim, **tables):
    card = scorecard([], **tables)
    return card.loc[card["claim"].str.startswith(claim), "verdict"].item()


def rendered(tables, missing=()):
    figures = [
        name for name in exhibits(COHORTS) if name in tables and name not in ("var_sparse", "var_sparse_low_rank")
    ]
    html = page(scorecard(COHORTS, **tables), "paper", COHORTS, figures, list(missing), **tables)
    return BeautifulSoup(html, "html.parser")


def test_a_row_that_the_design_was_fitted_to_is_never_called_reproduced(tables):
    assert verdict("PGD at n = 1000", var_sparse=tables["var_sparse"]) == "matched by design"
    assert verdict("PGD at n = 1000", var_sparse=tables["var_sparse"].assign(ee=0.6)) == "differs"
    assert verdict("PGD at n = 1000") == "not run"


def test_the_highway_verdict_rests_on_altpgd_alone(tables):
    table = tables["highway"]
    as_the_mean = table.copy()
    as_the_mean.loc[as_the_mean["method"] == "AltPGD", "f1"] = table.query("method == 'temporal mean'")["f1"].min()
    assert verdict("From zero, AltPGD", highway=table) == "reproduced"
    assert verdict("From zero, AltPGD", highway=as_the_mean) == "differs"


def test_convergence_that_slows_down_is_not_linear(tables):
    table = tables["var_low_rank_convergence"]
    slowing = table.assign(mean=1 / (1 + table["iteration"].fillna(0)), low=1.0)
    assert verdict("PGD converges", var_low_rank_convergence=table) == "reproduced"
    assert verdict("PGD converges", var_low_rank_convergence=slowing) == "differs"


def test_the_reference_scorecard_is_what_its_tables_give(tables, root):
    stored = read_result(root / "results/reference/scorecard.csv")
    assert scorecard(COHORTS, **tables).to_numpy().tolist() == stored.to_numpy().tolist()
    assert "not run" not in set(stored["verdict"])


def test_the_page_counts_the_fitted_claims_apart_and_explains_each_difference(tables):
    soup = rendered(tables)
    verdicts = scorecard(COHORTS, **tables)["verdict"].value_counts()
    counts = [int(number) for number in re.findall(r"\d+", soup.find(id="counts").text)]
    assert counts == [43, 37, verdicts["reproduced"], verdicts["differs"], 6]
    for item in soup.select("ul li"):
        assert soup.select_one(item.a["href"]).select(".differs")
        assert item.text.count(".") >= 2  # the topic, and a reason


def test_the_page_follows_the_papers_order_with_each_claim_under_its_figure(tables):
    soup = rendered(tables)
    numbers = [heading.text.split(". ")[0].split(",")[0] for heading in soup.select("h3")]
    assert list(dict.fromkeys(numbers)) == [
        *(f"Figure {number}" for number in range(1, 6)),
        "Not in the paper",
        *(f"Section {number}" for number in (2, 3.1, 3.2, 3.3, 3.4, 3.5)),
        "Not in the slides",
    ]
    shown = [
        (section["id"], row.td.text) for section in soup.select("section") for row in section.select(".claims > tr")
    ]
    assert shown == list(scorecard(COHORTS, **tables)[["item", "claim"]].itertuples(index=False, name=None))


def test_missing_data_leave_their_claims_undecided_and_no_dead_link(tables):
    soup = rendered({name: tables[name] for name in tables if "sp500" not in name}, ["<b>no prices</b>"])
    assert [cell.text for cell in soup.select("#var_sp500 .not-run")] == ["not run"]
    assert not soup.select("#var_sp500 a")
    assert "<b>no prices</b>" in soup.select_one(".warning").text
    assert "stock returns that" not in soup.text.lower()
