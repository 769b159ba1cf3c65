"""Each claim beside our result."""

import pandas as pd

from lagspec.papers.claims import Claim, Finding
from lagspec.papers.contents import exhibits

REPRODUCED = "reproduced"
DIFFERS = "differs"
MATCHED = "matched by design"  # it holds, but our design was fitted to the numbers that it is about
NOT_RUN = "not run"


def scorecard(cohorts: list[str], **tables: pd.DataFrame) -> pd.DataFrame:
    """Test every claim.

    Parameters
    ----------
    cohorts : list of str
        The ADHD-200 cohorts of the run.
    **tables : DataFrame
        The run's tables by name. A claim is "not run" if its table is absent because the data could not be had.

    Returns
    -------
    DataFrame
        A row for each claim, with the columns item, claim, paper, ours and verdict.
    """
    rows = []
    for exhibit in exhibits(cohorts).values():
        table = tables.get(exhibit.table)
        for claim in exhibit.claims:
            finding = Finding("the data are missing", None)
            if table is not None:
                finding = claim.test(table)
            rows.append((exhibit.name, claim.statement, claim.paper, finding.text, _verdict(claim, finding)))
    return pd.DataFrame(rows, columns=["item", "claim", "paper", "ours", "verdict"])


def _verdict(claim: Claim, finding: Finding) -> str:
    if finding.holds is None:
        return NOT_RUN
    if not finding.holds:
        return DIFFERS
    if claim.is_fitted:
        return MATCHED
    return REPRODUCED
