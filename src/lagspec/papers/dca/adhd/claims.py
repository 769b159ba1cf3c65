"""What the paper says of Figures 4 and 5."""

from functools import partial

import numpy as np
import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding, span

# Our reading of "a small proportion" of rows that are "significantly larger".
LARGE_ROW_QUANTILE = 0.95
LEAST_ROW_RATIO = 2
NAMED_SEEDS = (132, 161)  # the paper's, counted from 1 among its 264 seed regions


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


def cohort_exhibits(cohort: str) -> list[Exhibit]:
    """Figures 4 and 5 for the cohort of this name."""
    spectrum_claims = [
        Claim(
            "A few rows of the spectrum are far larger (top 5% twice the median)", "a small share", _has_few_large_rows
        )
    ]
    if cohort != "aal116":  # its regions are not the paper's seeds
        spectrum_claims.append(
            Claim("Seeds 132 and 161 are in the support at all three frequencies", "both", _has_named_seeds)
        )
    spectrum = Exhibit(
        name=f"dca_adhd_spectrum_{cohort}",
        caption=(
            "DCA, Figure 4, on real ADHD-200 data. The modulus of the printed estimator for the training subjects' "
            f"median images, smoothed over age by (5.1). Triangles mark the regions that CSOAP keeps. Cohort: {cohort}."
        ),
        claims=tuple(spectrum_claims),
    )
    prediction = Exhibit(
        name=f"dca_adhd_prediction_{cohort}",
        caption=(
            "DCA, Figure 5, on real ADHD-200 data. Median error of prediction (5.2) for test subjects, with the "
            "training mean as a baseline that the paper lacks. Lines are means over random splits, and bands their "
            f"spread. Cohort: {cohort}."
        ),
        claims=(
            Claim("Compressed data predict better than raw data", "better", partial(_predicts_better, rival="raw")),
            Claim(
                "Compression extracts useful information: it beats the training mean (our test)",
                "useful",
                partial(_predicts_better, rival="training mean"),
            ),
        ),
    )
    return [spectrum, prediction]
