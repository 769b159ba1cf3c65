"""The caption. The table is ours, so the paper claims nothing of it."""

from lagspec.papers.claims import Exhibit

GROUP_EDGES = Exhibit(
    name="dca_adhd_group_edges",
    title="Not in the paper. Which brain regions lead others, across subjects",
    caption=(
        "Edges at lag 1 that the controls of ADHD-200 share, at a false-discovery rate of 10%. The first row is the "
        "real network. The other rows rearrange the same scans so that no edge can exist, and at most a tenth of their "
        "runs should show one, within sampling error. A region whose blood flow responds sooner also appears to lead. "
        "This uses every control, and so one more than Figures 4 and 5, which keep to the paper's range of ages."
    ),
    columns={
        "data": ("Data", ""),
        "subjects": ("Subjects", "d"),
        "regions": ("Regions", "d"),
        "runs": ("Runs", "d"),
        "edges": ("Edges in a run", ".4g"),
        "share_with_edges": ("Runs with an edge", ".0%"),
    },
)
