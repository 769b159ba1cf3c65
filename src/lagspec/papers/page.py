"""The page that shows both papers."""

import pandas as pd

from lagspec.papers.contents import exhibits
from lagspec.report.pages import TEMPLATES
from lagspec.report.text import text_rows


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
    known = exhibits(cohorts)
    return TEMPLATES.get_template("papers.html").render(
        size=size,
        missing=missing,
        counts=scorecard["verdict"].value_counts().to_dict(),
        claims=scorecard.to_dict("records"),
        tables=[{"name": name, "caption": known[name].caption, "rows": text_rows(tables[name])} for name in tables],
        figures=[exhibit for exhibit in known.values() if exhibit.name in figures],
    )
