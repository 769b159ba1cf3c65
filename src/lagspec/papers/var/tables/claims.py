"""The numbers that the slides print, and what they say of them."""

from functools import partial
from typing import NamedTuple

import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding, Topic, span


class Printed(NamedTuple):
    """A row of the slides' tables."""

    tpr: float
    far: float
    ee: float
    seconds: float


# Each method's rows by the sample size n.
PRINTED_SPARSE = {
    "PGD": {
        1000: Printed(79.49, 11.04, 0.476, 3.18),
        1500: Printed(83.45, 8.91, 0.396, 5.16),
        2000: Printed(85.82, 7.63, 0.350, 6.14),
    },
    "FNSL": {
        1000: Printed(73.64, 14.19, 0.489, 75.59),
        1500: Printed(78.43, 11.62, 0.417, 140.16),
        2000: Printed(81.30, 10.07, 0.373, 183.79),
    },
}
PRINTED_SPARSE_LOW_RANK = {
    "AltPGD": {
        1500: Printed(78.26, 11.70, 0.475, 19.16),
        2000: Printed(81.06, 10.20, 0.421, 26.05),
        2500: Printed(83.19, 9.05, 0.379, 32.27),
    },
    "FNSL": {
        1500: Printed(71.18, 15.52, 0.486, 309.76),
        2000: Printed(74.65, 13.65, 0.438, 436.46),
        2500: Printed(77.49, 12.12, 0.399, 544.08),
    },
}
PRINTED_D = 100
COLUMNS = {
    "d": ("Series d", "d"),
    "n": ("Rows n", "d"),
    "method": ("Method", ""),
    "tpr": ("TPR (%)", ".2f"),
    "far": ("FAR (%)", ".2f"),
    "misses_over_zeros": ("Misses over true zeros (%)", ".2f"),
    "ee": ("EE", ".3f"),
    "seconds": ("Seconds for a fit", ".4f"),
    "trials": ("Trials", "d"),
}

OWN_ROWS = Topic("the printed rows of PGD and AltPGD")
RIVAL_ROWS = Topic(
    "the printed rows of the rival, FNSL", "The slides do not give its penalties, and ours give it a lower error."
)
FALSE_ALARMS = Topic(
    "a false alarm rate near 10%",
    "As the slides define it, the rate is several times that. Their numbers appear to be another ratio: the "
    "coefficients that were missed, divided by the number of true zeros.",
)
BEATS_RIVAL = Topic(
    "better accuracy than FNSL",
    "The two methods solve equivalent problems, so tuning only trades true entries against false ones.",
)
SPEED = Topic(
    "a tenfold lead in speed", "Given the same precomputed products and stopping rule, FNSL is about as fast."
)

# Our tolerances: less than the step from one printed row of a method to the next.
RATE_TOLERANCE = 1.5  # percentage points
ERROR_TOLERANCE = 0.02
LEAST_SPEEDUP = 10  # well under the least printed one, 16, as machines differ


def _at_printed_d(table: pd.DataFrame, method: str) -> pd.DataFrame:
    return table[(table["d"] == PRINTED_D) & (table["method"] == method)].set_index("n")


def _matches_row(table: pd.DataFrame, method: str, n: int, printed: Printed) -> Finding:
    rows = _at_printed_d(table, method)
    if n not in rows.index:
        return Finding("not in the grid", None)
    row = rows.loc[n]
    holds = abs(row["tpr"] - printed.tpr) <= RATE_TOLERANCE and abs(row["ee"] - printed.ee) <= ERROR_TOLERANCE
    return Finding(f"TPR {row['tpr']:.2f}, EE {row['ee']:.3f}", bool(holds))


def _matches_false_alarms(table: pd.DataFrame, method: str, printed: dict[int, float]) -> Finding:
    rows = _at_printed_d(table, method).filter(printed, axis=0)
    if rows.empty:
        return Finding("not in the grid", None)
    gaps = (rows["far"] - rows.index.map(printed)).abs()
    text = f"{span(rows['far'], '.1f')}; misses over true zeros are {span(rows['misses_over_zeros'], '.1f')}"
    return Finding(text, bool((gaps <= RATE_TOLERANCE).all()))


def _beats_fnsl(table: pd.DataFrame, method: str) -> Finding:
    indexed = table.set_index(["method", "d", "n"])
    ours = indexed.loc[method]
    rival = indexed.loc["FNSL"]
    wins = {"TPR": ours["tpr"] > rival["tpr"], "FAR": ours["far"] < rival["far"], "EE": ours["ee"] < rival["ee"]}
    text = ", ".join(f"{name} in {won.sum()} of {len(won)} rows" for name, won in wins.items())
    return Finding(text, all(won.all() for won in wins.values()))


def _is_faster(table: pd.DataFrame, method: str) -> Finding:
    seconds = table.pivot_table("seconds", ["d", "n"], "method")
    speedups = seconds["FNSL"] / seconds[method]
    return Finding(f"{span(speedups, '.1f')}×", bool((speedups >= LEAST_SPEEDUP).all()))


def _claims(printed: dict[str, dict[int, Printed]], ours: str) -> tuple[Claim, ...]:
    """A claim for each printed row, and three that compare the slides' method, `ours`, with FNSL."""
    claims = []
    for method, rows in printed.items():
        for n, row in rows.items():
            claim = Claim(
                OWN_ROWS if method == ours else RIVAL_ROWS,
                f"{method} at n = {n}: TPR within {RATE_TOLERANCE} points and EE within {ERROR_TOLERANCE}",
                f"TPR {row.tpr}, EE {row.ee:.3f}",
                partial(_matches_row, method=method, n=n, printed=row),
                is_fitted=method == ours,
            )
            claims.append(claim)
    false_alarms = {n: row.far for n, row in printed[ours].items()}
    speedups = [printed["FNSL"][n].seconds / row.seconds for n, row in printed[ours].items()]
    return (
        *claims,
        Claim(
            FALSE_ALARMS,
            f"{ours}'s FAR, as defined, within {RATE_TOLERANCE} points",
            span(false_alarms.values(), ".1f"),
            partial(_matches_false_alarms, method=ours, printed=false_alarms),
        ),
        Claim(
            BEATS_RIVAL,
            f"{ours} beats FNSL in TPR, FAR and EE at every n",
            "in all three",
            partial(_beats_fnsl, method=ours),
        ),
        Claim(
            SPEED,
            f"Timing: {ours} is at least {LEAST_SPEEDUP}× faster than FNSL",
            f"{span(speedups, '.0f')}×",
            partial(_is_faster, method=ours),
        ),
    )


SPARSE = Exhibit(
    name="var_sparse",
    title="Section 3.1, table. A sparse transition matrix",
    caption=(
        "The true positive rate, TPR, is the share of non-zero entries that are found. The false alarm rate, FAR, is "
        "the share of zeros that are estimated as non-zero; the slides' FAR column matches our next column instead. "
        "The estimation error, EE, is relative to the matrix's Frobenius norm. FNSL is our implementation of the "
        "slides' rival, a penalised method. The slides omit the matrix's scale, so we fitted it to their rows for PGD."
    ),
    claims=_claims(PRINTED_SPARSE, "PGD"),
    columns=COLUMNS,
)
SPARSE_LOW_RANK = Exhibit(
    name="var_sparse_low_rank",
    title="Section 3.3, table. A sparse plus low-rank transition matrix",
    caption=(
        "TPR and FAR are those of the sparse part, and EE is that of the sum. The slides omit the size of the "
        "low-rank part, so we fitted it to their rows for AltPGD. FNSL's penalty on that part was chosen in pilot "
        "trials on other random numbers."
    ),
    claims=_claims(PRINTED_SPARSE_LOW_RANK, "AltPGD"),
    columns=COLUMNS,
)
