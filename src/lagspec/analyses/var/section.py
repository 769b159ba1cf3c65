"""The VAR's part of a dataset's page."""

import numpy as np
import pandas as pd

from lagspec.analyses.var.analysis import VarResult
from lagspec.analyses.var.backtest_section import show_backtest
from lagspec.analyses.var.model import most_influential
from lagspec.analyses.var.shared import attach_model, begin_section, show_edges
from lagspec.analyses.words import listed
from lagspec.checks import counted
from lagspec.plots.measures import plot_responses
from lagspec.plots.var import plot_coefficients, plot_forecast, plot_tuning
from lagspec.progress import stage
from lagspec.report.section import Section
from lagspec.report.text import cell_text
from lagspec.var.estimator import VAR

INTRODUCTION = (
    "A vector autoregression (VAR) predicts each series from the last few rows, or lags, of all series. "
    "Its plain rival is the autoregression (AR), which predicts each series from its own past alone."
)
DRAWN_SERIES = 6
RECENT_ROWS = 60  # drawn before a forecast
RESPONSE_STEPS = 12
NAMED_NEIGHBOURS = 4
MOST_COEFFICIENTS = 1_000_000  # a spreadsheet holds no more rows


def section(result: VarResult) -> Section:
    """The findings, tables and figures of a result of `analyse`."""
    stage("drawing the VAR")
    model = result.model
    page = begin_section("Vector autoregression", INTRODUCTION, model, result.warnings)
    page.finding(_choice(model, result.row_name))
    gains = show_backtest(page, result.backtest, bool(result.assumptions), result.row_name)
    _forecasts(page, result, gains)
    page.heading("Network")
    page.text(
        "An edge means that the source's past helps to predict the target, given all other series. "
        "It does not prove a cause."
    )
    show_edges(page, result.edges, result.fdr, "edge")
    _coefficients(page, result)
    _responses(page, model)
    _tuning(page, model)
    attach_model(page, model)
    return page


def _choice(model: VAR, row_name: str) -> str:
    n_series = len(model.names_)
    n_links = np.sum(model.coefs_.any(axis=0) & ~np.eye(n_series, dtype=bool))
    sources = f"keeps {n_links:,} of the {n_series * (n_series - 1):,} possible links between series"
    if n_links == 0:
        sources = "predicts no series from another"
    elif n_links == n_series * (n_series - 1):
        sources = "predicts every series from all the others"
    text = f"The model looks back {counted(model.lags_, row_name)}, and {sources}."
    for line in model.summary().splitlines():
        if line.startswith("Chosen: "):
            text += f" {line.partition('. ')[0]}."  # without its gain in tuning, as the backtest is the fair one
    terms = model.process_.terms.describe()
    if terms != "none":
        text += f" The series have {terms}."
    return text


def _forecasts(page: Section, result: VarResult, gains: dict[str, str]) -> None:
    page.heading("Forecasts")
    for assumption in result.assumptions:
        page.text(assumption)
    forecast = result.forecast
    names = forecast.mean.columns
    columns = {"forecast": forecast.mean, "lower": forecast.lower, "upper": forecast.upper}
    table = pd.DataFrame({name: frame.unstack() for name, frame in columns.items()}).rename_axis(["series", "time"])
    drawn = result.drawn or list(names[:DRAWN_SERIES])
    caption = f"Forecasts in the original units, with {result.level:.0%} intervals."
    if len(drawn) < len(names):
        caption += " Any other series can be looked up above."
    page.figure("forecast", plot_forecast(result.history, forecast, drawn, RECENT_ROWS), caption)
    page.table("forecast", table, "Forecasts of every series, in the original units.", shown=6)

    neighbours = _neighbours(result.edges)
    notes = {}
    for name in names:
        expected, lower, upper = (cell_text(frame[name].iloc[0]) for frame in columns.values())
        sentences = [f"Next: {expected} ({lower} to {upper}).", gains.get(name), *neighbours.get(name, [])]
        notes[name] = " ".join(filter(None, sentences))
    lines = {"observed": result.history.tail(RECENT_ROWS), "forecast": forecast.mean}
    page.view(
        f"Forecast, with a {result.level:.0%} interval", lines, band=(forecast.lower, forecast.upper), notes=notes
    )


def _neighbours(edges: pd.DataFrame | str) -> dict[str, list[str]]:
    """For each series, sentences on the surest edges into it and out of it."""
    if isinstance(edges, str):
        return {}
    pairs = edges.drop_duplicates(["source", "target"])
    sentences: dict[str, list[str]] = {}
    for end, other_end, verb in (("target", "source", "It follows"), ("source", "target", "It leads")):
        for name, others in pairs.groupby(end, sort=False)[other_end]:
            named = list(others.iloc[:NAMED_NEIGHBOURS])
            if len(others) > len(named):
                named.append(f"{len(others) - len(named)} more")
            sentences.setdefault(name, []).append(f"{verb} {listed(named)}.")
    return sentences


def _coefficients(page: Section, result: VarResult) -> None:
    page.heading("What was fitted")
    model = result.model
    caption = "Coefficients as fitted. They are not tests; the network is."
    page.figure("coefficients", plot_coefficients(model, result.groups), caption)
    lag, target, source = np.nonzero(model.coefs_)
    caption = "The non-zero coefficients, in the transformed series' units."
    if len(lag) > MOST_COEFFICIENTS:
        sizes = np.abs(model.coefs_[lag, target, source]) * model.scale_[source] / model.scale_[target]
        kept = np.sort(np.argpartition(-sizes, MOST_COEFFICIENTS)[:MOST_COEFFICIENTS])
        lag, target, source = np.array([lag, target, source])[:, kept]
        caption = "The largest coefficients for their series' scale. The saved model has all."
    columns = {
        "source": pd.Categorical.from_codes(source, model.names_),
        "target": pd.Categorical.from_codes(target, model.names_),
        "lag": lag + 1,
        "coefficient": model.coefs_[lag, target, source],
    }
    page.table("coefficients", pd.DataFrame(columns), caption, shown=0)


def _responses(page: Section, model: VAR) -> None:
    if np.count_nonzero(model.coefs_) == np.count_nonzero(model.coefs_.diagonal(axis1=1, axis2=2)):
        return
    shock = most_influential(model)
    responses = model.impulse_response(RESPONSE_STEPS, "generalized", shocks=[shock])[:, :, 0]
    table = pd.DataFrame(responses, columns=model.names_).rename_axis("step")
    caption = (
        "A typical shock to the series that moves the others most, in the transformed units. "
        "The analysis named responses gives bands, for any shock."
    )
    page.figure("responses", plot_responses(model, shock, RESPONSE_STEPS, level=None), caption, table)


def _tuning(page: Section, model: VAR) -> None:
    if not model.path_.empty:
        page.figure("tuning", plot_tuning(model), "The scores that chose the penalty and the lags. Lower is better.")
        page.table("tuning", model.path_, "Every fit that was tried.", shown=0)
