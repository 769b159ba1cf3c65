"""What the paper says of Figures 4 and 5."""

from functools import partial

import numpy as np
import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding, Topic, span

# Our reading of "a small proportion" of rows that are "significantly larger".
LARGE_ROW_QUANTILE = 0.95
LEAST_ROW_RATIO = 2
NAMED_SEEDS = (132, 161)  # the paper's, counted from 1 among its 264 seed regions
COHORTS = {
    "aal116": "478 subjects of ADHD-200 in 116 regions",
    "power264": "96 subjects of ADHD-200 in 264 regions",
    "nilearn": "nilearn's subjects of ADHD-200",
    "nifti": "your own images",
}


def _has_few_large_rows(table: pd.DataFrame) -> Finding:
    ratios = []
    for _, rows in table.groupby("frequency"):
        upper = rows.drop(columns=["frequency", "region", "in_support"]).to_numpy()
        sizes = np.fmax(upper, upper.T).mean(axis=1)
        largest = sizes[sizes >= np.quantile(sizes, LARGE_ROW_QUANTILE)]
        ratios.append(largest.mean() / np.median(sizes))
    return Finding(f"{span(ratios, '.2f')}× the median row", bool(min(ratios) >= LEAST_ROW_RATIO))


def _has_named_seeds(table: pd.DataFrame) -> Finding:
    n_places = len(NAMED_SEEDS) * table["frequency"].nunique()
    n_kept = int(table.loc[table["region"].astype(int).isin(NAMED_SEEDS), "in_support"].sum())
    return Finding(f"in {n_kept} of {n_places} places", n_kept == n_places)


def _predicts_better(table: pd.DataFrame, rival: str) -> Finding:
    errors = table[table["metric"] == "overall"].pivot_table("mean", "sample", "method")
    texts = [f"{row['DCA as printed']:.4g} against {row[rival]:.4g} ({sample})" for sample, row in errors.iterrows()]
    return Finding("; ".join(texts), bool((errors["DCA as printed"] < errors[rival]).all()))


FEW_ROWS = Topic(
    "a few brain regions that dominate the spectrum",
    'The paper gives no threshold for "significantly larger", and a cohort can fall on either side of ours.',
)
SEEDS = Topic(
    "the two brain regions that the paper names", "Our public cohort has other subjects and other preprocessing."
)
BEATS_RAW = Topic("better prediction of brain images from compressed than from raw data")
USEFUL = Topic(
    "useful information in the compressed brain images",
    "The training subjects' plain mean predicts better still. The public series are residuals of mean zero, so a "
    "subject's median image is mostly noise.",
)


def spectrum_exhibit(cohort: str) -> Exhibit:
    """Figure 4 for the cohort of this name."""
    claims = [
        Claim(
            FEW_ROWS,
            "A few rows of the spectrum are far larger (top 5% twice the median)",
            "a small share",
            _has_few_large_rows,
        )
    ]
    if cohort != "aal116":  # its regions are not the paper's seeds
        claims.append(
            Claim(SEEDS, "Regions 132 and 161 are in the support at all three frequencies", "both", _has_named_seeds)
        )
    return Exhibit(
        name=f"dca_adhd_spectrum_{cohort}",
        title=f"Figure 4. The spectrum of brain images over age, for {COHORTS[cohort]}",
        caption=(
            "Real brain images. Each subject gives one median image, and the training subjects' images are smoothed "
            "into a series over age by the paper's (5.1). The maps show the modulus of that series' estimated spectrum "
            "at three frequencies. Triangles mark the regions that CSOAP keeps, which are called its support."
        ),
        claims=tuple(claims),
    )


def prediction_exhibit(cohort: str) -> Exhibit:
    """Figure 5 for the cohort of this name."""
    return Exhibit(
        name=f"dca_adhd_prediction_{cohort}",
        title=f"Figure 5. Predicting a brain image from age, for {COHORTS[cohort]}",
        caption=(
            "The median error of the paper's prediction (5.2) for the test subjects, from the raw series and from "
            "the compressed one. The training subjects' mean is a baseline that the paper lacks. Lines are means over "
            "random splits, and bands are their spread."
        ),
        claims=(
            Claim(
                BEATS_RAW,
                "Compressed data predict better than raw data",
                "better",
                partial(_predicts_better, rival="raw"),
            ),
            Claim(
                USEFUL,
                "Compression extracts useful information: it beats the training mean (our test)",
                "useful",
                partial(_predicts_better, rival="training mean"),
            ),
        ),
    )
