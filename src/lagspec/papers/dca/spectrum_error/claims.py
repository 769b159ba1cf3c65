"""What the paper says of Figure 1."""

import numpy as np
import pandas as pd

from lagspec.papers.claims import BANDS, Claim, Exhibit, Finding, Topic, span

LEAST_CORRELATION = 0.95  # our reading of "almost linearly"


def _has_trade_off(table: pd.DataFrame) -> Finding:
    printed = table[(table["metric"] == "error") & (table["method"] == "as printed")]
    errors = printed.pivot_table("mean", "cutoff", "d")
    best = errors.idxmin()
    is_inside = best.between(1, errors.index.max() - 1)
    return Finding(f"least at cutoff {span(best, '.0f')}", bool(is_inside.all()))


def _cutoff_grows(table: pd.DataFrame) -> Finding:
    best = table[table["metric"] == "best_cutoff"].groupby("T")["mean"].mean()
    if len(best) < 2:
        return Finding("one T only", None)
    slope = np.polyfit(np.log(best.index), best, 1)[0]
    correlation = np.corrcoef(np.log(best.index), best)[0, 1]
    text = f"{slope:.2f} per unit of log T, correlation {correlation:.3f}"
    return Finding(text, bool(correlation > LEAST_CORRELATION))


CUTOFF = Topic("how the error of the spectrum depends on the longest lag in its estimate")

SPECTRUM_ERROR = Exhibit(
    name="dca_spectrum_error",
    title="Figure 1. The error of the estimated spectrum",
    caption=(
        "The spectrum is estimated from covariances up to a largest lag, the cutoff. (a) Its error against the "
        "cutoff, for the paper's estimator (3.1)–(3.2) as printed, and for our default, which uses all pairs of rows "
        f"and a Parzen window. (b) The printed estimator's best cutoff against the number of rows. {BANDS}"
    ),
    claims=(
        Claim(CUTOFF, "The error first falls with the cutoff, then rises", "a trade-off", _has_trade_off),
        Claim(CUTOFF, "The best cutoff grows with log T", "almost linearly", _cutoff_grows),
    ),
)
