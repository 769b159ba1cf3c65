"""Plots of what is derived from a VAR: responses, connectedness and spectra."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from lagspec.checks import some
from lagspec.plots.style import COLOURS, MOST_LABELS, panels, plain, signed_matrix

if TYPE_CHECKING:
    from lagspec.var.bands.interval import ResponseInterval
    from lagspec.var.estimator import VAR
    from lagspec.var.measures.spectra import Spectra
    from lagspec.var.measures.spillovers import Connectedness

SHOWN_SERIES = 6  # two rows of responses, or a grid of 36 spectra
MOST_NUMBERED = 12  # series; the cells of a larger table are too small to hold their numbers
MOST_MARKED = 21  # steps; more markers merge into a thick line
SHOWN_NETS = 4  # strips under a rolling total
MOST_BARS = 30
DARK = 0.6  # of the colour scale; on darker cells the numbers are white

MEASURE_NAMES = {
    "pdc": "partial directed coherence",
    "dtf": "directed transfer function",
    "generalized_pdc": "generalised partial directed coherence",
    "generalized_dtf": "generalised directed transfer function",
    "granger": "conditional Granger causality (nats)",
    "coherence": "squared coherence",
    "partial_coherence": "squared partial coherence",
}
UNDIRECTED = ("coherence", "partial_coherence")


def plot_responses(
    model: VAR,
    shock: Any,
    steps: int = 12,
    kind: str = "generalized",
    series: Sequence[Any] | None = None,
    *,
    level: float | None = 0.9,
    cumulative: bool = False,
) -> Figure:
    """The responses to a shock in one series, with their bands.

    Parameters
    ----------
    model : VAR
    shock : name
        The series to shock.
    steps, kind, cumulative
        As for `VAR.impulse_response`.
    series : list of names, optional
        By default the six that move the most for their scale.
    level : float or None
        That of the bands, or None for none. A loaded model has none, as it lacks its data.
    """
    from lagspec.var.estimator import NoTrainingData  # plots load no estimator until they are given one

    responses = model.impulse_response(steps, kind, shocks=[shock], cumulative=cumulative)[:, :, 0]
    if series is None:
        series = list(model.names_[_largest(np.abs(responses[1:]).sum(axis=0) / model.scale_)])
    positions = _positions(model.names_, series)
    if level is not None:
        with suppress(NoTrainingData):
            band = model.response_interval(
                steps, kind, shocks=[shock], level=level, cumulative=cumulative, random_state=0
            )
            return plot_response_interval(band, shock, series)
    figure, _ = _draw_responses(responses[:, positions], series, _response_title(shock, kind, cumulative))
    return figure


def plot_response_interval(band: ResponseInterval, shock: Any = None, series: Sequence[Any] | None = None) -> Figure:
    """Responses whose bands have been computed already.

    Parameters
    ----------
    band : ResponseInterval
        The result of `VAR.response_interval`.
    shock : name, optional
        By default the band's first.
    series : list of names, optional
        By default the six that move the most for the width of their bands.
    """
    column = 0 if shock is None else _positions(band.shocks, [shock])[0]
    mean = band.mean[:, :, column]
    lower = band.lower[:, :, column]
    upper = band.upper[:, :, column]
    if series is None:
        widths = (upper - lower).sum(axis=0)
        series = list(band.names[_largest(np.abs(mean).sum(axis=0) / np.where(widths > 0, widths, 1))])
    positions = _positions(band.names, series)
    title = _response_title(band.shocks[column], band.kind, band.cumulative)
    figure, grid = _draw_responses(mean[:, positions], series, title)
    for axes, position in zip(grid, positions, strict=True):
        label = f"{100 * band.level:g}% band"
        axes.fill_between(range(len(mean)), lower[:, position], upper[:, position], alpha=0.22, lw=0, label=label)
        axes.plot(band.median[:, position, column], "--", color=COLOURS[0], linewidth=0.9, label="bias-corrected")
    grid[0].legend(frameon=False, fontsize=8)
    return figure


def plot_connectedness(spill: Connectedness | Sequence[Connectedness]) -> Figure:
    """The table of spillovers beside what each series gives and receives; or the table of each band.

    Parameters
    ----------
    spill : Connectedness, or a list of them
        The result of `VAR.connectedness`. The diagonal is left out of the colours, which it would otherwise rule.
    """
    parts = list(spill) if isinstance(spill, Sequence) else [spill]
    inches = _inches(len(parts[0].table))
    limit = max(_off_diagonal(part.table).max() for part in parts) or 1.0
    figure, grid = panels(max(len(parts), 2), size=(inches + 1.3, inches + 0.9))
    for axes, part in zip(grid, parts, strict=False):
        image = _draw_matrix(axes, part.table, limit, inches)
        _number_cells(axes, part.table, limit)
        title = f"{part.steps} steps ahead"
        if part.band is not None:
            title = f"Frequencies {part.band[0]:.3g} to {part.band[1]:.3g}"
        axes.set(title=f"{title}: total {part.total:.1f}%", xlabel="shock to", ylabel="forecast of")
    figure.colorbar(image, ax=axes, shrink=0.7, label="share of the forecast variance (%)")
    if len(parts) == 1:
        _draw_directions(grid[1], parts[0])
    return figure


def plot_rolling_connectedness(rolling: pd.DataFrame, series: Sequence[Any] | None = None) -> Figure:
    """Total connectedness over time, above what some series give less what they receive.

    Parameters
    ----------
    rolling : DataFrame
        The result of `VAR.rolling_connectedness`.
    series : list of names, optional
        By default the four with the largest net spillovers. An empty list leaves the total alone.
    """
    net = rolling.filter(regex="^net: ").rename(columns=lambda label: label.removeprefix("net: "))
    if series is None:
        positions = np.sort(_largest(net.abs().mean().to_numpy())[:SHOWN_NETS])
    else:
        positions = _positions(net.columns, [str(name) for name in series])
    times = rolling.index.to_timestamp() if isinstance(rolling.index, pd.PeriodIndex) else rolling.index
    ratios = [2.4, *np.ones(len(positions))]
    size = (8, (1.1 * sum(ratios) + 0.6) / len(ratios))
    figure, (top, *grid) = panels(len(ratios), 1, size=size, sharex=True, height_ratios=ratios)
    top.plot(times, rolling["total"], linewidth=1.2)
    top.set(ylabel="total connectedness (%)")
    top.margins(x=0)
    for axes, position in zip(grid, positions, strict=True):
        values = net.iloc[:, position].to_numpy()
        axes.fill_between(times, values.clip(min=0), color=COLOURS[5], linewidth=0)
        axes.fill_between(times, values.clip(max=0), color=COLOURS[4], linewidth=0)
        axes.axhline(0, color="0.35", linewidth=0.6)
        axes.set_title(f"{plain(net.columns[position])}: given less received", loc="left", size=9, pad=2)
        axes.set(ylabel="net (%)")
        axes.sharey(grid[0])
        axes.margins(x=0)
        axes.autoscale_view()
    figure.axes[-1].set(xlabel="end of the window")
    figure.align_ylabels()
    return figure


def plot_spectral(
    spectra: Spectra, series: Sequence[Any] | None = None, band: tuple[float, float] | None = None
) -> Figure:
    """A spectral measure against frequency for each pair of some series, or its mean over a band as a matrix.

    Parameters
    ----------
    spectra : Spectra
        The result of `VAR.spectral`.
    series : list of names, optional
        By default the six with the strongest links; with a band, all.
    band : (low, high), optional
        The frequencies to average over.
    """
    name = MEASURE_NAMES[spectra.measure]
    unit = _frequency_unit(spectra.sampling_rate)
    if band is not None:
        positions = _positions(spectra.names, spectra.names if series is None else series)
        table = spectra.band(*band).iloc[positions, positions]
        inches = _inches(len(table))
        figure, (axes,) = panels(1, size=(inches + 1.8, inches + 0.9))
        figure.set_layout_engine("compressed")  # or long names push the colour bar's label off the edge
        image = _draw_matrix(axes, table, _off_diagonal(table).max() or 1.0, inches)
        axes.set(title=f"Mean from {band[0]:.3g} to {band[1]:.3g} {unit}", xlabel="source", ylabel="target")
        if spectra.measure in UNDIRECTED:
            axes.set(xlabel="", ylabel="")
        figure.colorbar(image, shrink=0.7, label=name)
        return figure
    if len(spectra.names) < 2 or (series is not None and len(series) < 2):
        raise ValueError("A plot of links needs at least two series.")
    positions = _most_linked(spectra) if series is None else _positions(spectra.names, series)
    figure = _draw_pairs(spectra, positions)
    figure.supxlabel(f"frequency ({unit})", fontsize="medium")
    figure.supylabel(name, fontsize="medium")
    return figure


def plot_power(power: pd.DataFrame, series: Sequence[Any] | None = None) -> Figure:
    """Spectral densities, on a logarithmic scale.

    Parameters
    ----------
    power : DataFrame
        The result of `VAR.power_spectrum`.
    series : list of names, optional
        The series to colour and name; the others are grey. By default all of up to six series, or else the median.
    """
    power = power.sort_index()
    named = power.iloc[:, _positions(power.columns, [] if series is None else series)]
    if series is None and power.shape[1] <= SHOWN_SERIES:
        named = power
    elif series is None:
        named = power.median(axis=1).to_frame(f"median of {power.shape[1]} series")
    figure, (axes,) = panels(1, size=(6.4, 3.8))
    axes.plot(power.index, power.where(power > 0), color="0.8", linewidth=0.6)
    lines = axes.plot(named.index, named.where(named > 0), linewidth=1.8)
    axes.legend(lines, [plain(name) for name in named], frameon=False, fontsize=9)
    unit = _frequency_unit(power.attrs.get("sampling_rate", 1))
    axes.set(yscale="log", xlabel=f"frequency ({unit})", ylabel="spectral density")
    axes.margins(x=0)
    return figure


def _draw_responses(responses: np.ndarray, names: Sequence[Any], title: str) -> tuple[Figure, list[Axes]]:
    n_columns = 4 if len(names) in (7, 8) or len(names) > 9 else 3
    width = 3.4 if len(names) > 1 else 6.4
    figure, grid = panels(len(names), n_columns, size=(width, 2.6))
    for axes, name, response in zip(grid, names, responses.T, strict=True):
        axes.axhline(0, color="0.35", linewidth=0.7)
        axes.plot(response, marker="o" if len(response) <= MOST_MARKED else "", markersize=3, label="fit")
        axes.set(title=plain(name))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 1.2, 2, 4, 5, 6, 10]))
        axes.margins(x=0)
    figure.suptitle(title, wrap=True)
    figure.supxlabel("steps after the shock", fontsize="medium")
    figure.supylabel("response", fontsize="medium")
    return figure, grid


def _response_title(shock: Any, kind: str, cumulative: bool) -> str:
    responses = "Cumulative responses" if cumulative else "Responses"
    return f"{responses} to a shock in {plain(shock)} ({kind})"


def _largest(sizes: np.ndarray) -> np.ndarray:
    """The positions of the series to show, largest first."""
    return np.argsort(-sizes, kind="stable")[:SHOWN_SERIES]


def _draw_pairs(spectra: Spectra, positions: np.ndarray) -> Figure:
    """A grid with targets in rows and sources in columns, and the names on its diagonal."""
    side = len(positions)
    width = max(1.6, 6 / side)
    figure, grid = panels(side**2, side, size=(width, 0.75 * width), sharex=True, sharey=True)
    order = np.argsort(spectra.frequencies)
    frequencies = spectra.frequencies[order]
    link = "–" if spectra.measure in UNDIRECTED else "→"
    for number, axes in enumerate(grid):
        target = positions[number // side]
        source = positions[number % side]
        axes.tick_params(labelsize=8)
        axes.margins(x=0)
        if target == source:
            label = plain(spectra.names[target], 14)
            axes.text(0.5, 0.5, label, transform=axes.transAxes, ha="center", va="center", fontweight="bold")
            continue
        values = spectra[order, target, source]
        axes.plot(frequencies, values, linewidth=1)
        axes.fill_between(frequencies, values, alpha=0.3, linewidth=0)
        axes.set_title(f"{plain(spectra.names[source], 11)} {link} {plain(spectra.names[target], 11)}", size=8, pad=2)
    grid[0].set_ylim(bottom=0)
    return figure


def _most_linked(spectra: Spectra) -> np.ndarray:
    """The positions of the series in the pairs with the highest peaks."""
    peaks = spectra[:].max(axis=0)
    np.fill_diagonal(peaks, 0)
    strongest = np.maximum(peaks.max(axis=0), peaks.max(axis=1))
    return np.sort(_largest(strongest))


def _draw_matrix(axes: Axes, table: pd.DataFrame, limit: float, inches: float) -> AxesImage:
    image = signed_matrix(axes, _off_diagonal(table), limit, list(table.index), inches=inches)
    image.set(cmap=colormaps["Blues"], clim=(0, limit))
    if len(table) <= MOST_NUMBERED:
        axes.set_xticks(axes.get_xticks(), [plain(name, 18) for name in table], rotation=35, ha="right")
    return image


def _number_cells(axes: Axes, table: pd.DataFrame, limit: float) -> None:
    if len(table) > MOST_NUMBERED:
        return
    for (row, column), value in np.ndenumerate(table.to_numpy()):
        colour = "black"
        if row == column:
            colour = "0.45"
        elif value > DARK * limit:
            colour = "white"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", color=colour, size=min(10, 90 / len(table)))


def _draw_directions(axes: Axes, spill: Connectedness) -> None:
    """Bars for the series that give and receive the most, net."""
    net = spill.net.to_numpy()
    largest = np.argsort(-np.abs(net), kind="stable")[:MOST_BARS]
    shown = largest[np.argsort(net[largest])]
    heights = np.arange(len(shown))
    axes.barh(heights, spill.to_others.iloc[shown], 0.6, color=COLOURS[5], label="to others")
    axes.barh(heights, -spill.from_others.iloc[shown], 0.6, color=COLOURS[4], label="from others")
    axes.plot(net[shown], heights, "D", color="black", markersize=4, label="net")
    axes.axvline(0, color="grey", linewidth=0.6)
    axes.set_yticks(heights, [plain(name, 18) for name in spill.table.index[shown]], fontsize=9)
    axes.xaxis.set_major_locator(MaxNLocator(7))
    axes.set(xlabel="received (−) and given (+), in %")
    axes.legend(frameon=False, fontsize=9, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1)


def _off_diagonal(table: pd.DataFrame) -> np.ndarray:
    return np.where(np.eye(len(table), dtype=bool), 0, table)


def _inches(n_series: int) -> float:
    """The side of a matrix on the page: wide enough for its names, as long as it has any."""
    if n_series > MOST_LABELS:
        return 5.5
    return float(np.clip(2.8 + n_series / 11, 3.2, 9.5))


def _positions(names: pd.Index, wanted: Any) -> np.ndarray:
    absent = [name for name in wanted if name not in names]
    if absent:
        raise ValueError(f"There is no series named {some(absent)}.")
    return names.get_indexer(list(wanted))


def _frequency_unit(sampling_rate: float) -> str:
    return "cycles per row" if sampling_rate == 1 else "Hz"
