"""The caption. The figure is ours, so the slides claim nothing of it."""

from lagspec.papers.claims import BANDS, Exhibit

TUNING = Exhibit(
    name="var_tuning",
    title="Not in the slides. Fitting without the true norms",
    caption=(
        "PGD and AltPGD are told the norms of the true matrices, their radii, which no user knows. Here that fit "
        f"stands beside lagspec's, which is told only the kind of structure and tunes itself. {BANDS}"
    ),
)
