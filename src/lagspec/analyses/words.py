"""Small parts of the sentences on a page."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

NAMED_EDGES = 3
LEFT_TO_RIGHT = "\u200e"  # it keeps two names in Arabic or Hebrew from changing places around an arrow


def listed(items: Iterable[Any]) -> str:
    """Such as "a, b and c"."""
    texts = list(map(str, items))
    if len(texts) < 2:
        return "".join(texts)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def surest_pairs(edges: pd.DataFrame) -> pd.DataFrame:
    """The few pairs of a network's table that have the least p-values, each once."""
    return edges.sort_values("p_value", kind="stable").drop_duplicates(["source", "target"]).head(NAMED_EDGES)


def pairs_in_words(pairs: pd.DataFrame, joint: str) -> str:
    """The columns source and target as, say, "a → b and c → d"."""
    texts = []
    for row in pairs.itertuples():
        mark = "" if f"{row.source}{row.target}".isascii() else LEFT_TO_RIGHT
        texts.append(f"{row.source}{mark} {joint} {row.target}{mark}")
    return listed(texts)
