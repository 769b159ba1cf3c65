"""The caption. The figure is ours, so the paper claims nothing of it."""

from lagspec.papers.claims import BANDS, Exhibit

DELAYED_LOADINGS = Exhibit(
    name="dca_delayed_loadings",
    caption=(
        "Not in the paper. Series follow the factors 0 to 3 rows late, which static PCA cannot express. Sparse PCA "
        f"is our method at cutoff 0. The true q and s are given, except to 'all on auto'. {BANDS}"
    ),
)
