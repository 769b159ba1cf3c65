"""The caption. The figure is ours, so the slides claim nothing of it."""

from lagspec.papers.claims import BANDS, Exhibit

TUNING = Exhibit(
    name="var_tuning",
    caption=f"Not in the slides. The self-tuned VAR, beside the constrained fit that is told the true norms. {BANDS}",
)
