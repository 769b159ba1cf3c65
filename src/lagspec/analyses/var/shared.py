"""The parts of a page that all results of a VAR have."""

import pandas as pd

from lagspec.analyses.words import pairs_in_words, surest_pairs
from lagspec.checks import counted, some
from lagspec.plots.network import plot_network
from lagspec.report.section import Section
from lagspec.var.estimator import VAR


def begin_section(title: str, introduction: str, model: VAR, warnings: list[str]) -> Section:
    """A section that says what it is about, what model it rests on, and what the fit warned of."""
    page = Section(title)
    page.text(introduction)
    for warning in warnings:
        page.text(warning, warning=True)
    page.details("Details of the fit", model.summary().partition("\nLargest")[0].splitlines())
    return page


def attach_model(page: Section, model: VAR) -> None:
    """Save the model beside the section, and link to it."""
    page.attachment("model.npz", model.save, "The fitted model, which lagspec.load opens:")


def show_edges(page: Section, edges: pd.DataFrame | str, fdr: float, noun: str) -> None:
    """Add a network's finding, figure and table.

    Parameters
    ----------
    edges : the table; or the cause, if the test was refused.
    fdr : the false-discovery rate.
    noun : what one row of the table is, such as "edge".
    """
    if isinstance(edges, str):
        page.finding("No network is given, as no test would be valid.")
        page.text(f"No network is given. {edges}", warning=True)
        return
    is_directed = edges.attrs.get("directed", True)
    rate = f"at a false-discovery rate of {fdr:.0%}"
    if edges.empty:
        page.finding(f"No {noun} is found {rate}.")
    else:
        meaning = " An arrow says that the first series' past helps to predict the second." if is_directed else ""
        surest = pairs_in_words(surest_pairs(edges), "→" if is_directed else "–")
        page.finding(f"The tests find {counted(len(edges), noun)} {rate}. The surest: {surest}.{meaning}")
    page.text(
        f"Of {counted(edges.attrs['n_tests'], 'test')}, {len(edges) or 'none'} passed. "
        f"On average, at most {fdr:.0%} of those that pass are expected to be false."
    )
    if "lags" in edges.attrs:
        page.text(f"The tests allow for {counted(edges.attrs['lags'], 'lag')}, which they choose for themselves.")
    untested = edges.attrs.get("untested")
    if untested:
        page.text(f"No valid test exists for these series: {some(untested, 20)}.")
    if len(edges):
        caption = "The surest edges. Arrows run from source to target." if is_directed else "The surest links."
        page.figure("network", plot_network(edges), caption)
    page.table("network", edges, f"The {noun}s, surest first.", shown=10)
