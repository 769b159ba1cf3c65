"""The caption. The figure is ours, so the paper claims nothing of it."""

from lagspec.papers.claims import Exhibit

COMPRESSION = Exhibit(
    name="dca_adhd_compression",
    title="Not in the paper. Compressing the brain recordings themselves",
    caption=(
        "Real resting-state series of ADHD-200 at 264 brain regions, called seeds, standardised within each subject. "
        "Each method is fitted on 71% of the subjects and scored on the others. Bands show the spread over random "
        "splits."
    ),
)
