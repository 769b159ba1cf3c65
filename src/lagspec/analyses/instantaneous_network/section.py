"""The instantaneous network's part of a dataset's page."""

from lagspec.analyses.instantaneous_network.analysis import InstantaneousResult
from lagspec.analyses.var.shared import attach_model, begin_section, show_edges
from lagspec.report.section import Section

INTRODUCTION = (
    "Two series are linked if their surprises in the same row are correlated, given the past and all other series' "
    "surprises. The weight is that partial correlation. Such a link is faster than the rows, and has no direction."
)


def section(result: InstantaneousResult) -> Section:
    """The findings, table and figure of a result of `analyse`."""
    page = begin_section("Instantaneous network", INTRODUCTION, result.model, result.warnings)
    show_edges(page, result.links, result.fdr, "link")
    attach_model(page, result.model)
    return page
