"""The caption. The figure is ours, so the paper claims nothing of it."""

from lagspec.papers.claims import Exhibit

COMPRESSION = Exhibit(
    name="dca_adhd_compression",
    caption=(
        "Not in the paper. Real resting-state series at 264 seeds, standardised within each subject, fitted on 71% "
        "of the subjects and scored on the others. Bands show the spread over random splits."
    ),
)
