"""The trials in the layout of the slides' tables."""

import pandas as pd

MEANS = ["tpr", "far", "ee", "seconds", "misses_over_zeros"]
DEVIATIONS = ["tpr", "far", "ee"]


def comparison(batches: list[pd.DataFrame]) -> pd.DataFrame:
    """Summarise a table's trials.

    Parameters
    ----------
    batches : list of DataFrame
        Results of `run_batch`.

    Returns
    -------
    DataFrame
        A row for each n and method, FNSL last: the means, then the main measures' standard deviations.
    """
    trials = pd.concat(batches).pivot(index=["d", "n", "method", "trial"], columns="metric", values="value")
    groups = trials.groupby(["d", "n", "method"])
    table = groups[MEANS].mean().join(groups[DEVIATIONS].std().add_suffix("_sd"))
    table["trials"] = groups.size()
    table = table.reset_index()
    table["is_rival"] = table["method"] == "FNSL"
    table = table.sort_values(["d", "n", "is_rival"])
    return table[[*table.columns.drop(["d", "is_rival"]), "d"]]
