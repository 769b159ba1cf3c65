"""The page that shows both papers."""

from typing import Any

import pandas as pd

from lagspec.papers.claims import Exhibit, Paper, Topic
from lagspec.papers.contents import papers
from lagspec.papers.scorecard import DIFFERS, MATCHED, NOT_RUN, REPRODUCED
from lagspec.report.pages import TEMPLATES


def page(
    scorecard: pd.DataFrame,
    size: str,
    cohorts: list[str],
    figures: list[str],
    missing: list[str],
    **tables: pd.DataFrame,
) -> str:
    """Write the page.

    Parameters
    ----------
    scorecard : DataFrame
        The result of `lagspec.papers.scorecard.scorecard`.
    size : str
        The run's size.
    cohorts : list of str
        Its ADHD-200 cohorts.
    figures : list of str
        The names of the figures that were drawn.
    missing : list of str
        A message for each dataset that could not be had.
    **tables : DataFrame
        The tables to print, by name.

    Returns
    -------
    str
        HTML that loads nothing from the network.
    """
    verdicts = scorecard["verdict"]
    shown = []
    for paper in papers(cohorts):
        sections = [_section(exhibit, scorecard, figures, tables) for exhibit in paper.exhibits]
        shown.append({"about": paper, "sections": sections, **_outcomes(paper, scorecard)})
    return TEMPLATES.get_template("papers.html").render(
        size=size,
        missing=missing,
        papers=shown,
        n_claims=len(scorecard),
        n_reproduced=(verdicts == REPRODUCED).sum(),
        n_differing=(verdicts == DIFFERS).sum(),
        n_matched=(verdicts == MATCHED).sum(),
        n_not_run=(verdicts == NOT_RUN).sum(),
    )


def _outcomes(paper: Paper, scorecard: pd.DataFrame) -> dict[str, Any]:
    """The paper's topics on which every tested claim reproduced, and those on which some claim differs."""
    verdicts = scorecard.set_index(["item", "claim"])["verdict"].to_dict()
    tested: dict[Topic, list[str]] = {}
    first_difference: dict[Topic, str] = {}
    for exhibit in paper.exhibits:
        for claim in exhibit.claims:
            verdict = verdicts[exhibit.name, claim.statement]
            if verdict in (REPRODUCED, DIFFERS):
                tested.setdefault(claim.topic, []).append(verdict)
            if verdict == DIFFERS:
                first_difference.setdefault(claim.topic, exhibit.name)
    differing = []
    for topic, name in first_difference.items():
        counts = {"n_differing": tested[topic].count(DIFFERS), "n_tested": len(tested[topic])}
        differing.append({"topic": topic, "exhibit": name, **counts})
    return {"reproduced": [topic.name for topic in tested if topic not in first_difference], "differing": differing}


def _section(
    exhibit: Exhibit, scorecard: pd.DataFrame, figures: list[str], tables: dict[str, pd.DataFrame]
) -> dict[str, Any]:
    rows = []
    if exhibit.columns and exhibit.table in tables:
        rows = _printed_rows(tables[exhibit.table], exhibit.columns)
    claims = scorecard[scorecard["item"] == exhibit.name].to_dict("records")
    return {"exhibit": exhibit, "is_drawn": exhibit.name in figures, "rows": rows, "claims": claims}


def _printed_rows(table: pd.DataFrame, columns: dict[str, tuple[str, str]]) -> list[list[str]]:
    """The headings, then each row's cells as text."""
    rows = [[heading for heading, _ in columns.values()]]
    for record in table.to_dict("records"):
        rows.append([_cell(record[column], spec) for column, (_, spec) in columns.items()])
    return rows


def _cell(value: Any, spec: str) -> str:
    if pd.isna(value):
        return ""
    return format(value, spec)
