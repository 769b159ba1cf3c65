"""What the slides say of the stock returns."""

import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding, span


def _has_edges(scores: pd.DataFrame) -> Finding:
    n_edges = scores["edges"].sum()
    text = f"{n_edges:.0f} of {scores['tests'].sum():.0f} tests; out-of-sample R² {span(scores['r2'], '+.4f')}"
    return Finding(text, bool(n_edges > 0))


SP500 = Exhibit(
    name="var_sp500",
    caption=(
        "VAR slides: transition matrices of real S&P 500 log returns, fitted on the first 80% of the days at equal "
        "sparsity, with faint entries darkened. The two methods then solve the same problem. R² is on the other "
        "20%, against forecasting the mean."
    ),
    claims=(
        Claim("Returns show Granger effects: some edge survives at 10% FDR (our test)", "patterns drawn", _has_edges),
    ),
    scores="var_sp500_scores",
)
SP500_SCORES = Exhibit(
    name="var_sp500_scores",
    caption=(
        "S&P 500: out-of-sample R², the Granger edges that survive at a false-discovery rate of 10%, "
        "and the least p-value of all tests."
    ),
)
