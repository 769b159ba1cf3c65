"""What the two corollaries state."""

from functools import partial

import numpy as np
import pandas as pd

from lagspec.papers.claims import BANDS, Claim, Exhibit, Finding, Topic, span
from lagspec.papers.var.convergence.claims import LINEAR, RATES, is_linear

SLOPE_TOLERANCE = 0.25  # halfway to the slope of the slower rate 1/√n
PRINTED_CONTRACTION = 0.25


def _is_linear(table: pd.DataFrame, problem: str) -> Finding:
    return is_linear(table[table["problem"] == problem])


def _falls_as_one_over_n(table: pd.DataFrame, problem: str) -> Finding:
    rows = table[(table["metric"] == "squared_error") & (table["problem"] == problem)]
    errors = rows.groupby("n")["mean"].mean()
    if len(errors) < 2:
        return Finding("one n only", None)
    slope = np.polyfit(np.log(errors.index), np.log(errors), 1)[0]
    text = f"slope {slope:.2f} on log axes (we allow it to be {SLOPE_TOLERANCE} off)"
    return Finding(text, bool(abs(slope + 1) <= SLOPE_TOLERANCE))


def _contracts(table: pd.DataFrame) -> Finding:
    """The theorem bounds the error by ρᵏ times its first value, plus a floor, here taken as twice the last error."""
    rates = []
    for _, trace in table[(table["metric"] == "error") & (table["problem"] == "robust PCA")].groupby("n"):
        errors = trace["mean"].to_numpy()
        excess = np.maximum(errors[1:] - 2 * errors[-1], 0) / errors[0]
        steps = np.arange(1, len(errors))
        rates.append(np.max(excess ** (1 / steps)))
    text = f"in each step the error shrinks to at most {span(rates, '.2f')} of its size"
    return Finding(text, bool(max(rates) <= PRINTED_CONTRACTION))


def _rate_claims(problem: str) -> tuple[Claim, Claim]:
    return (
        Claim(LINEAR, f"Linear convergence for {problem}", "linear", partial(_is_linear, problem=problem)),
        Claim(
            RATES,
            f"Squared error falls as 1/n for {problem}",
            "slope −1",
            partial(_falls_as_one_over_n, problem=problem),
        ),
    )


CONTRACTION = Topic(
    "an error that shrinks fourfold in each step of robust PCA", "It converges, but at some sample sizes more slowly."
)

COROLLARIES = Exhibit(
    name="var_corollaries",
    title="Section 2. Two corollaries",
    caption=(
        "The two results that the slides state without a plot. Above, PGD fits a regression on independent samples. "
        "Below, AltPGD splits a sample covariance matrix into a sparse and a low-rank part, which is robust PCA. Each "
        f"takes its printed step. {BANDS}"
    ),
    claims=(
        *_rate_claims("independent samples"),
        *_rate_claims("robust PCA"),
        Claim(CONTRACTION, "Robust PCA contracts by 1/4 in each step", "0.25", _contracts),
    ),
)
