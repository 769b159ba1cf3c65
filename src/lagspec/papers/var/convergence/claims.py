"""What the slides say of the convergence figures."""

import numpy as np
import pandas as pd

from lagspec.papers.claims import BANDS, Claim, Exhibit, Finding, Topic, span

LEAST_FITTED_DISTANCE = 1e-4  # ten times the floor at which the experiment holds the distances
FEWEST_ITERATES = 6  # so that half of a trace has three points to test a line on

# Our reading of "linear": a straight line on log axes, and one that clearly falls.
LEAST_R2 = 0.98
MOST_FACTOR = 0.95
MOST_SPREAD = 1.3  # our reading of curves that "align"


def is_linear(table: pd.DataFrame) -> Finding:
    """Test whether the log distance to the solution settles on a falling line, at each n of a `table` of traces.

    The later half of each trace is fitted, as the first steps fall faster.
    """
    rows = table[(table["metric"] == "distance_to_solution") & (table["low"] > LEAST_FITTED_DISTANCE)]
    factors = []
    fits = []
    for _, trace in rows.groupby("n"):
        if len(trace) >= FEWEST_ITERATES:
            later = trace[len(trace) // 2 :]
            logs = np.log(later["mean"])
            factors.append(np.exp(np.polyfit(later["iteration"], logs, 1)[0]))
            fits.append(np.corrcoef(later["iteration"], logs)[0, 1] ** 2)
    if not factors:
        return Finding("too few iterations traced", None)
    text = f"factor {span(factors, '.2f')} a step, R² at least {min(fits):.3f}"
    return Finding(text, bool(max(factors) < MOST_FACTOR and min(fits) > LEAST_R2))


def _errors_align(table: pd.DataFrame) -> Finding:
    errors = table[table["metric"] == "squared_error"].sort_values("rescaled_n")
    lines = [np.log(line[["rescaled_n", "mean"]]) for _, line in errors.groupby("d")]
    first = max(line["rescaled_n"].min() for line in lines)
    last = min(line["rescaled_n"].max() for line in lines)
    if len(lines) < 2 or first > last:
        return Finding("the curves do not overlap", None)
    shared = np.linspace(first, last, 20)
    heights = [np.interp(shared, line["rescaled_n"], line["mean"]) for line in lines]
    ratio = np.exp(np.ptp(heights, axis=0).max())
    return Finding(f"within {ratio:.2f}×", bool(ratio <= MOST_SPREAD))


LINEAR = Topic("linear convergence")
RATES = Topic("how the error falls with the sample size")
ALIGNED = Claim(
    RATES, f"Errors collapse on the rescaled sample size (within {MOST_SPREAD}× across d)", "aligned", _errors_align
)

LOW_RANK_CONVERGENCE = Exhibit(
    name="var_low_rank_convergence",
    title="Section 3.2, figure. The convergence of PGD for a low-rank transition matrix",
    caption=(
        "(a) With the printed step, the distance to the solution shrinks by a steady factor in each iteration, which "
        "is called linear convergence. (b) The solution's error against the number of rows. (c) The same, with n "
        f"divided by the rank r times d, which the theory says should align the curves. {BANDS}"
    ),
    claims=(Claim(LINEAR, "PGD converges linearly", "linear", is_linear), ALIGNED),
)
SPARSE_LOW_RANK_CONVERGENCE = Exhibit(
    name="var_sparse_low_rank_convergence",
    title="Section 3.3, figure. The convergence of AltPGD for a sparse plus low-rank matrix",
    caption=(
        "(a) The distances of AltPGD's iterates, with the printed step. (b) The solution's error against the number "
        f"of rows. (c) The same, with n rescaled for s non-zero entries and the rank r. {BANDS}"
    ),
    claims=(Claim(LINEAR, "AltPGD converges linearly", "linear", is_linear), ALIGNED),
)
