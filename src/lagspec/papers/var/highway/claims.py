"""What the slides say of the video."""

import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding

LEAST_F1 = 0.82  # about what the temporal median reaches


def _is_clean(table: pd.DataFrame) -> Finding:
    f1 = table[table["mask"] == "plain"].set_index("method")["f1"]
    text = f"F1 {f1['AltPGD']:.3f}; the temporal median has {f1['temporal median']:.3f}"
    return Finding(text, bool(f1["AltPGD"] >= LEAST_F1))


HIGHWAY = Exhibit(
    name="highway",
    caption=(
        "VAR slides: the background of the Highway video (LRSLibrary), with masks scored against the labels of the "
        "CDnet 2012 team. F1 is over all scored frames. A coherent mask uses the residual's neighbourhood."
    ),
    claims=(
        Claim(
            f"AltPGD recovers the background: plain F1 is at least {LEAST_F1} (our test)", "a clean frame", _is_clean
        ),
    ),
)
