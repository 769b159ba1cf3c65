"""What the paper says of Figures 2 and 3."""

from functools import partial

import pandas as pd

from lagspec.papers.claims import BANDS, Claim, Exhibit, Finding, span

MOST_EXCESS_PERCENT = 5  # our reading of "close" to the optimum


def _beats_pca(table: pd.DataFrame) -> Finding:
    means = table.pivot_table("mean", ["d", "T"], "method")
    ratios = means["DCA as printed"] / means["per-frequency PCA"]
    return Finding(f"{span(ratios, '.2f')} of PCA's", bool((ratios < 1).all()))


def _falls(table: pd.DataFrame, along: str, at_each: str) -> Finding:
    means = table[table["method"] == "DCA as printed"].pivot_table("mean", along, at_each)
    if len(means) < 2:
        return Finding(f"one {along} only", None)
    ratios = means.iloc[-1] / means.iloc[0]
    text = f"× {span(ratios, '.2f')} from {along} = {means.index[0]} to {means.index[-1]}"
    return Finding(text, bool((ratios < 1).all()))


def _is_near_optimum(table: pd.DataFrame) -> Finding:
    means = table[table["T"] == table["T"].min()].pivot_table("mean", "d", "method")
    excess = 100 * (means.div(means["optimum"], axis=0) - 1)
    text = f"{span(excess['DCA as printed'], '.1f')}% above; our default {span(excess['DCA default'], '.2f')}%"
    return Finding(text, bool((excess["DCA as printed"] <= MOST_EXCESS_PERCENT).all()))


SUBSPACE_DISTANCE = Exhibit(
    name="dca_subspace_distance",
    caption=(
        "DCA, Figure 2. Distance from the true principal subspaces on the paper's factor model. CSOAP and "
        f"per-frequency PCA use the printed estimator with cutoff ⌊log T⌋. {BANDS}"
    ),
    claims=(
        Claim("CSOAP beats per-frequency PCA at every T", "consistently", _beats_pca),
        Claim("CSOAP's distance falls as T grows", "falls", partial(_falls, along="T", at_each="d")),
    ),
)
INFORMATION_LOSS = Exhibit(
    name="dca_information_loss",
    caption=f"DCA, Figure 3. Loss (B.1) of each method's filters under the true spectrum. {BANDS}",
    claims=(
        Claim("DCA loses less than per-frequency PCA", "better", _beats_pca),
        Claim(
            f"DCA as printed is within {MOST_EXCESS_PERCENT}% of the optimum at the least T", "close", _is_near_optimum
        ),
        Claim("The loss falls as d grows", "falls", partial(_falls, along="d", at_each="T")),
    ),
)
