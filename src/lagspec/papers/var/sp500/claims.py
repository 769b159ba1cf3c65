"""What the slides say of the stock returns."""

import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding, Topic, span


def _has_edges(scores: pd.DataFrame) -> Finding:
    n_edges = scores["edges"].sum()
    text = f"{n_edges:.0f} of {scores['tests'].sum():.0f} tests; out-of-sample R² {span(scores['r2'], '+z.4f')}"
    return Finding(text, bool(n_edges > 0))


GRANGER = Topic(
    "stock returns that predict one another",
    "The slides draw the non-zero coefficients without testing them, and we cannot tell them from noise.",
)

SP500 = Exhibit(
    name="var_sp500",
    title="Section 3.4. Granger effects among stock returns",
    caption=(
        "A Granger effect is one series' help in predicting another. These are transition matrices of real daily "
        "S&P 500 log returns, fitted on the first 80% of the days, with faint entries darkened. At equal sparsity the "
        "two methods solve the same problem. R² is measured on the other days, against forecasting the mean. The "
        "table adds the self-tuned lasso, and the effects that it finds at a false-discovery rate (FDR) of 10%."
    ),
    claims=(
        Claim(
            GRANGER,
            "Returns show Granger effects: some edge survives at 10% FDR (our test)",
            "patterns drawn",
            _has_edges,
        ),
    ),
    scores="var_sp500_scores",
    columns={
        "pair": ("Sectors", ""),
        "method": ("Method", ""),
        "stocks": ("Stocks", "d"),
        "nonzero": ("Non-zeros", "d"),
        "r2": ("R²", "+z.4f"),
        "tests": ("Effects tested", ".0f"),
        "edges": ("Effects found", ".0f"),
        "least_p": ("Least p-value", ".2g"),
    },
)
