"""What the slides say of the video."""

import pandas as pd

from lagspec.papers.claims import Claim, Exhibit, Finding, Topic

LEAST_F1 = 0.82  # about what each pixel's median over time reaches, and well above what its mean does


def _is_clean(table: pd.DataFrame) -> Finding:
    f1 = table[table["mask"] == "plain"].set_index("method")["f1"]
    baselines = f"the temporal mean has {f1['temporal mean']:.3f} and the median {f1['temporal median']:.3f}"
    return Finding(f"F1 {f1['AltPGD']:.3f}; {baselines}", bool(f1["AltPGD"] >= LEAST_F1))


BACKGROUND = Topic("a video's background that is about as clean as each pixel's median over time")

HIGHWAY = Exhibit(
    name="highway",
    title="Section 3.5. The background of a video",
    caption=(
        "The Highway video of LRSLibrary. AltPGD starts from zero, and takes only its two radii from the temporal "
        "median, which is each pixel's median over time. A plain mask marks the pixels that are far from the "
        "background, and a coherent mask also looks at their neighbours. F1, which is 1 at best, scores the masks of "
        "all labelled frames against those drawn by the CDnet 2012 team. RobustPCA is lagspec's own method."
    ),
    claims=(
        Claim(
            BACKGROUND,
            f"From zero, AltPGD recovers the background: plain F1 is at least {LEAST_F1} (our test)",
            "a clean frame",
            _is_clean,
        ),
    ),
    columns={
        "method": ("Background", ""),
        "mask": ("Mask", ""),
        "precision": ("Precision", ".3f"),
        "recall": ("Recall", ".3f"),
        "f1": ("F1", ".3f"),
    },
)
