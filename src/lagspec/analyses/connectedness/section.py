"""The spillovers' part of a dataset's page."""

import pandas as pd

from lagspec.analyses.connectedness.analysis import ConnectednessResult
from lagspec.analyses.var.shared import attach_model, begin_section
from lagspec.analyses.words import listed
from lagspec.checks import counted
from lagspec.plots.measures import plot_connectedness, plot_rolling_connectedness
from lagspec.report.section import Section
from lagspec.report.text import cell_text
from lagspec.var.measures.spillovers import Connectedness


def section(result: ConnectednessResult) -> Section:
    """The findings, tables and figures of a result of `analyse`."""
    spill = result.whole
    horizon = counted(spill.steps, result.row_name)
    introduction = (
        f"Connectedness is the share of a series' forecast error, {horizon} ahead, that stems from shocks to "
        f"the other series (Diebold and Yilmaz 2012). The shocks are {result.kind}. All figures are percentages."
    )
    page = begin_section("Connectedness", introduction, result.model, result.warnings)
    net = spill.net
    page.finding(
        f"On average {spill.total:.1f}% of a series' forecast variance stems from the others. "
        f"{net.idxmax()} gives the most, net ({net.max():+.1f} points), and {net.idxmin()} receives the most "
        f"({net.min():+.1f})."
    )
    caption = "A row receives and a column gives. Where the sums meet stands the total."
    page.table("table", spill.to_frame().rename_axis("receiver"), caption, decimals=2)
    caption = "What each series receives from each other one, and what it gives and receives in all."
    page.figure("connectedness", plot_connectedness(spill), caption, "table")
    if result.by_band:
        _bands(page, result.by_band)
    if result.rolling is not None:
        _rolling(page, result.rolling, f"{result.window} {result.row_name}s")
    attach_model(page, result.model)
    return page


def _bands(page: Section, by_band: list[Connectedness]) -> None:
    page.heading("By frequency")
    labels = ["{:g} to {:g}".format(*spill.band or ()) for spill in by_band]
    totals = pd.DataFrame({"band": labels, "total": [s.total for s in by_band], "within": [s.within for s in by_band]})
    parts = (f"{row.total:.1f} points at frequencies {row.band}" for row in totals.itertuples())
    page.finding(f"That total has {listed(parts)}.")
    caption = (
        "Each band's part of the total, and the share of the band's own variance that stems from other series. "
        "Frequencies are in cycles per row, or in hertz given a sampling rate: 0.1 is a cycle of ten rows."
    )
    page.table("band_totals", totals, caption, decimals=2)
    tables = pd.concat([spill.table for spill in by_band], keys=labels, names=["band", "receiver"])
    page.figure("bands", plot_connectedness(by_band), "The table of each band (Baruník and Křehlík 2018).", tables)


def _rolling(page: Section, rolling: pd.DataFrame, window: str) -> None:
    page.heading("Over time")
    total = rolling["total"].dropna()
    page.finding(
        f"In windows of {window}, the total runs from {total.min():.1f}% to {total.max():.1f}%. "
        f"It peaks in the window that ends at {cell_text(total.idxmax())}."
    )
    caption = f"Connectedness in windows of {window}, each dated by its last row."
    page.figure("rolling", plot_rolling_connectedness(rolling), caption, rolling)
