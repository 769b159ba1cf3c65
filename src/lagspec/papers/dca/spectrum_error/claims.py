"""What the paper says of Figure 1."""

import numpy as np
import pandas as pd

from lagspec.papers.claims import BANDS, Claim, Exhibit, Finding, span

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


SPECTRUM_ERROR = Exhibit(
    name="dca_spectrum_error",
    caption=(
        "DCA, Figure 1. (a) The spectrum's error against the lag cutoff: estimator (3.1)–(3.2) as printed, and our "
        f"default (all pairs, Parzen window). (b) The printed estimator's best cutoff against T. {BANDS}"
    ),
    claims=(
        Claim("The error first falls with the cutoff, then rises", "a trade-off", _has_trade_off),
        Claim("The best cutoff grows with log T", "almost linearly", _cutoff_grows),
    ),
)
