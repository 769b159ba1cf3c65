"""The caption. The figure is ours, so the paper claims nothing of it."""

from lagspec.papers.claims import BANDS, Exhibit

DELAYED_LOADINGS = Exhibit(
    name="dca_delayed_loadings",
    title="Not in the paper. Series that follow the factors with delays",
    caption=(
        "The paper's model has no delays, so ordinary, static PCA is already the best on it. Here the series follow "
        "the factors 0 to 3 rows late, which static PCA cannot express. Sparse PCA is our method with a cutoff of 0. "
        f"Every method but 'all on auto' is told the true numbers of factors and of series that follow them. {BANDS}"
    ),
)
