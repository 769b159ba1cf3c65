"""The spectra's part of a dataset's page."""

import numpy as np
import pandas as pd

from lagspec.analyses.spectral.analysis import Links, SpectralResult
from lagspec.analyses.var.shared import attach_model, begin_section
from lagspec.analyses.words import NAMED_EDGES, listed, pairs_in_words
from lagspec.plots.measures import MEASURE_NAMES, UNDIRECTED, plot_power, plot_spectral
from lagspec.report.section import Section

RHYTHMS = {"delta": (0.5, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 48)}  # Hz
NAMED_PEAKS = 3
NAMED_SERIES = 3
MEANINGS = {
    "pdc": "the share of a source's direct outflow that goes to each target",
    "dtf": "the share of a target's inflow, direct or not, that comes from each source",
    "granger": "how much of a target's power the source's past explains, given all other series",
    "coherence": "how closely two series move together",
    "partial_coherence": "how closely two series move together, once all others are taken out",
}


def section(result: SpectralResult) -> Section:
    """The findings, tables and figures of a result of `analyse`."""
    introduction = (
        "A spectrum says how a series' variance is spread over frequencies. "
        "These spectra, and the links between series at each frequency, are those of the fitted VAR."
    )
    page = begin_section("Spectra", introduction, result.model, result.warnings)
    _power(page, result)
    for links in result.links:
        _links(page, links, result)
    attach_model(page, result.model)
    return page


def _power(page: Section, result: SpectralResult) -> None:
    page.heading("Power")
    opening = "The"
    if result.power.median(axis=1).argmax() == 0:
        opening = "The slowest changes have the most power. Beside them, the"
    if result.peaks:
        strongest = result.power.loc[result.peaks[0]].nlargest(NAMED_SERIES).index
        peaks = listed(_frequency_in_words(peak, result) for peak in result.peaks[:NAMED_PEAKS])
        page.finding(
            f"{opening} median spectrum peaks at {peaks}. The most prominent peak is largest in {listed(strongest)}."
        )
    else:
        page.finding(f"{opening} median spectrum has no peak: the series share no rhythm.")
    figure = plot_power(result.power)
    axes = figure.axes[0]
    if result.sampling_rate != 1:
        axes.set_ylabel("spectral density (squared units per Hz)")
    observed = result.welch.median(axis=1)
    axes.plot(observed.where(observed > 0), "k:", linewidth=1.2)
    unit = "its unit (for EEG, the volt)" if result.is_eeg else "its unit"
    caption = (
        f"Each series' spectral density, in the square of {unit}. The dotted line is the median of Welch's "
        "estimates, which use no model. If the model misses that line's peaks, raise var.lags in the config."
    )
    page.figure("power", figure, caption, result.power)
    page.table("welch", result.welch, "Welch's estimate for each series.", shown=0)
    decibels = {"observed": _decibels(result.welch), "model": _decibels(result.power)}
    page.view("Power, in decibels", decibels, axis=f"frequency ({_unit(result)})")


def _links(page: Section, links: Links, result: SpectralResult) -> None:
    measure = links.mean.measure
    name = MEASURE_NAMES[measure]
    band = "from {:.3g} to {:.3g} ".format(*result.band) + _unit(result)
    page.heading(name[0].upper() + name[1:])
    page.text(f"It measures {MEANINGS[measure.removeprefix('generalized_')]}. The values are estimates, not tests.")
    if result.is_eeg:
        page.text("Neighbouring electrodes pick up the same sources, which by itself links them.")

    names = links.mean.names
    is_pair = ~np.eye(len(names), dtype=bool)
    if measure in UNDIRECTED:
        is_pair = np.tril(is_pair)
    target, source = np.nonzero(is_pair)
    table = pd.DataFrame({"source": names[source], "target": names[target], measure: links.mean[0][is_pair]})
    table = table.sort_values(measure, ascending=False, kind="stable")
    strongest = pairs_in_words(table.head(NAMED_EDGES), "–" if measure in UNDIRECTED else "→")
    if table[measure].any():
        page.finding(f"By {name} {band}, the strongest links are {strongest}.")
    else:
        page.finding(f"By {name}, the model links no two series.")
    page.figure(measure, plot_spectral(links.mean, band=result.band), f"The mean {band}, for all pairs.")
    page.table(measure, table, f"The mean {band}, strongest first.", shown=8)
    if len(links.curves.names) > 1:
        curves = links.curves.to_frame().unstack().rename(measure)
        caption = "By frequency, for the pairs of a few series. A row is a target, and a column is a source."
        page.figure(f"{measure}_by_frequency", plot_spectral(links.curves), caption, curves.to_frame())


def _unit(result: SpectralResult) -> str:
    return "cycles per row" if result.sampling_rate == 1 else "Hz"


def _frequency_in_words(frequency: float, result: SpectralResult) -> str:
    text = f"{frequency:.3g} {_unit(result)}"
    if result.sampling_rate == 1:
        return f"{text} (a cycle of {1 / frequency:.3g} {result.row_name}s)"
    for rhythm, (low, high) in RHYTHMS.items():
        if result.is_eeg and low <= frequency < high:
            return f"{text} (in the {rhythm} band)"
    return text


def _decibels(power: pd.DataFrame) -> pd.DataFrame:
    return 10 * np.log10(power.where(power > 0))
