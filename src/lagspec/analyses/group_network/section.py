"""The group network's part of a dataset's page."""

from lagspec.analyses.group_network.analysis import GroupResult
from lagspec.analyses.var.shared import show_edges
from lagspec.analyses.words import listed
from lagspec.report.section import Section


def section(result: GroupResult) -> Section:
    """The findings, tables and figure of a result of `analyse`."""
    page = Section("Group network")
    members = result.members
    for warning in result.warnings:
        page.text(warning, warning=True)
    page.text(
        "An edge means that the source's last row helps to predict the target. Edges are tested across the recordings, "
        "against the same rows in reversed time, which keeps the test valid for band-passed series such as fMRI."
    )
    if "group" in members:
        sizes = members["group"].value_counts(sort=False)
        page.finding(f"Two groups are compared: {listed(f'{name} ({size})' for name, size in sizes.items())}.")
        first, second = sorted(sizes.index)
        page.text(f"An edge's weight is that in {second} less that in {first}.")
        show_edges(page, result.edges, result.fdr, "differing edge")
    else:
        page.finding(f"Edges are sought that the {len(members)} recordings have in common.")
        show_edges(page, result.edges, result.fdr, "common edge")
    page.table("recordings", members, "The recordings.", shown=0)
    return page
