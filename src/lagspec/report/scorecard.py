"""Each claim beside our result."""

import pandas as pd

from lagspec.report.claims import claims

VERDICTS = {True: "reproduced", False: "differs", None: "not run"}


def scorecard(cohorts: list[str], **tables: pd.DataFrame) -> pd.DataFrame:
    """A claim whose table is absent, because its data could not be had, is "not run"."""
    rows = []
    for claim in claims(cohorts):
        table = tables.get(claim.table or claim.item)
        ours, holds = ("the data are missing", None) if table is None else claim.test(table)
        rows.append((claim.item, claim.claim, claim.paper, ours, VERDICTS[holds]))
    return pd.DataFrame(rows, columns=["item", "claim", "paper", "ours", "verdict"])
