"""Plots of a fitted DynamicPCA."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.style import COLOURS, panels, plain

if TYPE_CHECKING:
    from lagspec.spectral.estimator import DynamicPCA

MOST_COMPONENTS = 4


def plot_eigenvalues(model: DynamicPCA) -> Figure:
    """The components' power, and their share of all power, by frequency."""
    figure, (power, share) = panels(2, size=(5, 3.4))
    frequencies, rows = model.frequencies_, np.arange(len(model.frequencies_))
    if len(rows) == 1:  # ordinary PCA has one answer for all frequencies
        frequencies, rows = np.array([0, model.sampling_rate / 2]), np.zeros(2, int)
    for k in range(min(model.n_components_, len(COLOURS))):
        power.plot(frequencies, model.eigenvalues_[rows, k], label=f"eigenvalue {k + 1}")
    share.plot(frequencies, 100 * model.explained_by_frequency_[rows].sum(axis=1))
    power.set(
        xlabel=_frequency_label(model), ylabel="power", yscale="log" if model.eigenvalues_.min() > 0 else "linear"
    )
    share.set(xlabel=_frequency_label(model), ylabel="power explained (%)", ylim=(0, 100))
    power.legend(frameon=False, fontsize=8)
    return figure


def plot_loadings(model: DynamicPCA, frequency: float | None = None, most: int = 15) -> Figure:
    """The strength and phase lead of each leading component's strongest series."""
    components = list(model.loadings(frequency).groupby("component", sort=False))[:MOST_COMPONENTS]
    figure, grid = panels(2 * len(components), 2, size=(4.6, 1 + 0.17 * min(most, len(model.support_))))
    for (name, table), strength, phase in zip(components, grid[::2], grid[1::2], strict=True):
        table = table.nlargest(most, "strength")[::-1]
        places = range(len(table))
        strength.barh(places, table["strength"], tick_label=[plain(series) for series in table["series"]])
        strength.set(
            xlabel="loading strength",
            title=f"{name.replace('_', ' ')}"
            + f", at frequency {table['frequency'].iloc[0]:.3g}" * bool(model.cutoff_),
        )
        strength.tick_params(axis="y", labelsize=8)
        phase.axvline(0, color="grey", linewidth=0.6)
        phase.scatter(np.degrees(table["phase"]), places, color=COLOURS[1])
        phase.set(xlabel="phase lead (degrees; ±180 is the opposite sign)", xlim=(-190, 190), ylim=strength.get_ylim())
        phase.set(xticks=range(-180, 181, 90), yticks=[])
    return figure


def plot_filters(model: DynamicPCA, most: int = 5) -> Figure:
    """How each leading component enters its strongest series, lag by lag (the real part)."""
    figure, grid = panels(min(model.n_components_, MOST_COMPONENTS), 2, size=(5, 3))
    for k, axes in enumerate(grid):
        taps = model.filters_[:, :, k].real
        chosen = np.argsort(-np.square(taps).sum(axis=0))[:most]
        lines = axes.plot(model.filter_lags_, taps[:, chosen], marker="o", markersize=3)
        axes.legend(
            lines, [" " + plain(name) for name in model.names_[model.support_[chosen]]], frameon=False, fontsize=8
        )
        axes.set(title=f"component {k + 1}", xlabel="rows by which the series follows the component", ylabel="weight")
    return figure


def plot_reconstruction(model: DynamicPCA, X: Any, series: Sequence[Any] | None = None, rows: int = 200) -> Figure:
    """The last rows of some series beside their reconstruction; by default the three that load the most."""
    rebuilt = model.inverse_transform(model.transform(frame := pd.DataFrame(X, columns=model.names_)))
    strongest = model.support_[np.argsort(-np.square(np.abs(model.filters_)).sum(axis=(0, 2)))[:3]]
    names = list(model.names_[strongest] if series is None else series)
    figure, grid = panels(len(names), 1, size=(10, 2.1), sharex=True)
    shown = rebuilt.index[-rows:]
    times = shown.to_timestamp() if isinstance(shown, pd.PeriodIndex) else shown
    for axes, name in zip(grid, names, strict=True):
        axes.plot(times, np.real(frame.sort_index()[name].tail(rows)), color="grey", linewidth=1, label="observed")
        axes.plot(times, np.real(rebuilt[name].tail(rows)), linewidth=1.2, label="reconstructed")
        axes.set_ylabel(plain(name, 18))
    grid[0].legend(frameon=False, fontsize=8, ncols=2)
    grid[-1].set_xlabel("time")
    return figure


def plot_brain(model: DynamicPCA, coordinates: Any) -> Figure:
    """The support on a glass brain. `coordinates` has x, y and z in MNI space for every series."""
    from nilearn.plotting import plot_markers

    places = coordinates.loc[model.names_] if isinstance(coordinates, pd.DataFrame) else coordinates
    if np.shape(places) != (model.n_features_in_, 3):
        raise ValueError(f"coordinates must have shape ({model.n_features_in_}, 3), not {np.shape(places)}.")
    strength = np.sqrt(np.square(np.abs(model.filters_)).sum(axis=(0, 2)))
    figure, (axes,) = panels(1, size=(10, 3.8))
    style = {"node_size": 30, "node_cmap": "viridis", "node_vmin": 0, "node_vmax": strength.max()}
    plot_markers(strength, np.asarray(places)[model.support_], axes=axes, title="loading strength", **style)
    return figure


def _frequency_label(model: DynamicPCA) -> str:
    return "frequency (cycles per row)" if model.sampling_rate == 1 else "frequency (Hz)"
