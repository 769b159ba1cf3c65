"""The responses' part of a dataset's page."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.analyses.responses.analysis import ResponsesResult
from lagspec.analyses.var.shared import attach_model, begin_section
from lagspec.analyses.words import listed
from lagspec.checks import counted
from lagspec.plots.style import panels, plain
from lagspec.report.section import Section

NAMED_SERIES = 3
SHOCKS = {
    "unit": "A shock raises one series by one of its transformed units, and leaves the others as they are in that row.",
    "generalized": (
        "A shock is a surprise of one standard deviation in one series, together with the surprises that usually "
        "come with it (Pesaran and Shin 1998). The series' order does not matter."
    ),
    "orthogonalized": (
        "A shock is a surprise of one standard deviation in one series that moves no earlier series in the same row "
        "(a Cholesky ordering). The order is that of the columns:"
    ),
}
MOST_ORDERED = 20  # names of the Cholesky order that are worth printing


def section(result: ResponsesResult) -> Section:
    """The findings, table and figures of a result of `analyse`."""
    introduction = f"A response is how far a series is moved, some time after a shock. {SHOCKS[result.kind]}"
    if result.kind == "orthogonalized":
        names = result.model.names_
        introduction += f" {', '.join(names[:MOST_ORDERED])}" + ("." if len(names) <= MOST_ORDERED else ", and so on.")
    page = begin_section("Responses to shocks", introduction, result.model, result.warnings)
    caption = (
        f"Responses with {result.level:.0%} bands, which hold at each step by itself. They correct the fit's bias "
        "towards zero, so they need not be centred on the line."
    )
    if result.table["unit"].str.contains("%").any():
        caption += " A series that was logged responds in percent, as 100 times the change in its log."
    axis = f"{result.row_name}s after the shock"
    for number, (shock, rows) in enumerate(result.table.groupby("shock", sort=False), 1):
        page.finding(_in_words(shock, rows, result))
        page.figure(f"shock_{number}", _plot(shock, rows, result.shown[shock], axis), caption, "responses")
        wide = rows.pivot(index="step", columns="series")
        band = (wide["lower"], wide["upper"])
        units = dict(zip(rows["series"], rows["unit"].map(_unit_in_words), strict=True))
        title = f"Response to a shock in {shock}"
        page.view(title, {"response": wide["response"]}, band=band, notes=units, axis=axis)
    page.table("responses", result.table, "The responses of every series.", shown=0)
    attach_model(page, result.model)
    return page


def _in_words(shock: str, rows: pd.DataFrame, result: ResponsesResult) -> str:
    """The largest response of the first few drawn series whose band leaves out zero at that step."""
    shown = result.shown[shock]
    level = result.level
    others = rows[rows["series"] != shock]
    peaks = others.loc[others["response"].abs().groupby(others["series"], sort=False).idxmax()].set_index("series")
    peaks = peaks.loc[[name for name in shown if name != shock]]
    clear = peaks[(peaks["lower"] > 0) | (peaks["upper"] < 0)].head(NAMED_SERIES)
    first = rows[(rows["series"] == shock) & (rows["step"] == 0)].iloc[0]
    opening = f"A shock raises {shock} by {_amount(first['response'], first['unit'])}."
    if clear.empty:
        return f"{opening} Where the other series that are drawn move the most, their {level:.0%} bands include zero."
    parts = [
        f"{row.Index} {'rises' if row.response > 0 else 'falls'} by {_amount(abs(row.response), row.unit)} "
        f"{_delay(row.step, result.row_name)}"
        for row in clear.itertuples()
    ]
    return f"{opening} At their peaks, {listed(parts)}; these {level:.0%} bands leave out zero."


def _delay(step: int, row_name: str) -> str:
    return f"after {counted(step, row_name)}" if step else "at once"


def _unit_in_words(unit: str) -> str:
    sentences = {"%": "In percent.", "own units": "In the series' own units."}
    return sentences.get(unit, f"Unit: {unit}.")


def _amount(size: float, unit: str) -> str:
    suffixes = {"%": "%", "own units": ""}
    return f"{size:.3g}" + suffixes.get(unit, f" ({unit})")


def _plot(shock: str, rows: pd.DataFrame, shown: list[str], axis: str) -> Figure:
    """Each series has its own unit and may be summed by itself, which a plot of one `response_interval` cannot show."""
    figure, grid = panels(len(shown), size=(3.6, 2.5))
    for axes, name in zip(grid, shown, strict=True):
        own = rows[rows["series"] == name]
        axes.axhline(0, color="grey", linewidth=0.6)
        axes.fill_between(own["step"], own["lower"], own["upper"], alpha=0.2, linewidth=0)
        axes.plot(own["step"], own["response"])
        axes.set(title=plain(name), ylabel=own["unit"].iloc[0])
        axes.margins(x=0)
    figure.suptitle(f"Responses to a shock in {plain(shock)}")
    figure.supxlabel(axis, fontsize="medium")
    return figure
