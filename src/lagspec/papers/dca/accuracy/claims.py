"""What the paper says of Figures 2 and 3."""

from functools import partial

import pandas as pd

from lagspec.papers.claims import BANDS, Claim, Exhibit, Finding, Topic, span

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


BEATS_PCA = Topic("the gain over PCA at each frequency")
ACCURACY = Topic("the approach to the true components and to the best possible compression")
DIMENSION = Topic(
    "a loss that falls as series are added",
    "Each added series brings its own noise, so even the best compression loses more.",
)

SUBSPACE_DISTANCE = Exhibit(
    name="dca_subspace_distance",
    title="Figure 2. The distance from the true components",
    caption=(
        "The distance between the estimated and the true principal subspaces, on the paper's factor model. CSOAP is "
        "the paper's algorithm for sparse components, and per-frequency PCA is its baseline, which uses every "
        f"series. Both use the printed estimator with the cutoff ⌊log T⌋. {BANDS}"
    ),
    claims=(
        Claim(BEATS_PCA, "CSOAP beats per-frequency PCA at every T", "consistently", _beats_pca),
        Claim(ACCURACY, "CSOAP's distance falls as T grows", "falls", partial(_falls, along="T", at_each="d")),
    ),
)
INFORMATION_LOSS = Exhibit(
    name="dca_information_loss",
    title="Figure 3. The information lost by compression",
    caption=(
        "The expected squared error of rebuilding the series from their components, which is the paper's loss (B.1), "
        f"under the true spectrum. The dotted line is the least loss possible. {BANDS}"
    ),
    claims=(
        Claim(BEATS_PCA, "DCA loses less than per-frequency PCA", "better", _beats_pca),
        Claim(
            ACCURACY,
            f"DCA as printed is within {MOST_EXCESS_PERCENT}% of the optimum at the least T",
            "close",
            _is_near_optimum,
        ),
        Claim(DIMENSION, "The loss falls as d grows", "falls", partial(_falls, along="d", at_each="T")),
    ),
)
