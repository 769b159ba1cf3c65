"""Plots of a fitted DynamicPCA."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.style import COLOURS, label_times, panels, plain
from lagspec.series import as_recordings

if TYPE_CHECKING:
    from lagspec.spectral.estimator import DynamicPCA

MOST_COMPONENTS = 4  # more panels would not fit on a page


def plot_eigenvalues(model: DynamicPCA) -> Figure:
    """The components' power, and their share of all power, by frequency.

    Parameters
    ----------
    model : DynamicPCA
        Fitted.

    Returns
    -------
    Figure
    """
    if not model.n_components_:
        return _nothing_to_show()
    figure, (power, share) = panels(2, size=(5, 3.4))
    sampling_rate = model.sampling_rate_
    frequencies = model.frequencies_
    rows = np.arange(len(frequencies))
    if len(rows) == 1:  # ordinary PCA has one answer for all frequencies
        frequencies = np.array([0, sampling_rate / 2])
        rows = np.zeros(2, int)
    label = "frequency (cycles per row)" if sampling_rate == 1 else "frequency (Hz)"

    for k in range(min(model.n_components_, len(COLOURS))):
        power.plot(frequencies, model.eigenvalues_[rows, k], label=f"eigenvalue {k + 1}")
    power.set(xlabel=label, ylabel="power")
    if model.eigenvalues_.min() > 0:
        power.set_yscale("log")
    power.legend(frameon=False, fontsize=8)

    share.plot(frequencies, 100 * model.explained_by_frequency_[rows].sum(axis=1))
    share.set(xlabel=label, ylabel="power explained (%)", ylim=(0, 100))
    return figure


def plot_loadings(model: DynamicPCA, frequency: float | None = None, most: int = 15) -> Figure:
    """The strength and phase lead of each leading component's strongest series.

    Parameters
    ----------
    model : DynamicPCA
        Fitted.
    frequency : float, optional
        As in `DynamicPCA.loadings`.
    most : int
        The number of series to show for each component.

    Returns
    -------
    Figure
    """
    if not model.n_components_:
        return _nothing_to_show()
    components = list(model.loadings(frequency).groupby("component", sort=False))[:MOST_COMPONENTS]
    height = 1 + 0.17 * min(most, len(model.support_))
    figure, grid = panels(2 * len(components), 2, size=(4.6, height))
    for (name, table), strength, phase in zip(components, grid[::2], grid[1::2], strict=True):
        table = table.nlargest(most, "strength")[::-1]
        places = range(len(table))
        title = name.replace("_", " ")
        if model.cutoff_:
            title += f", at frequency {table['frequency'].iloc[0]:.3g}"

        strength.barh(places, table["strength"], tick_label=[plain(series) for series in table["series"]])
        strength.set(xlabel="loading strength", title=title)
        strength.tick_params(axis="y", labelsize=8)

        phase.axvline(0, color="grey", linewidth=0.6)
        phase.scatter(np.degrees(table["phase"]), places, color=COLOURS[1])
        phase.set(xlabel="phase lead (degrees; ±180 is the opposite sign)", xlim=(-190, 190), ylim=strength.get_ylim())
        phase.set(xticks=range(-180, 181, 90), yticks=[])
    return figure


def plot_filters(model: DynamicPCA, most: int = 5) -> Figure:
    """How each leading component enters its strongest series, lag by lag (the real part).

    Parameters
    ----------
    model : DynamicPCA
        Fitted.
    most : int
        The number of series to show for each component.

    Returns
    -------
    Figure
    """
    if not model.n_components_:
        return _nothing_to_show()
    figure, grid = panels(min(model.n_components_, MOST_COMPONENTS), 2, size=(5, 3))
    for k, axes in enumerate(grid):
        taps = model.filters_[:, :, k].real
        chosen = np.argsort(-np.square(taps).sum(axis=0))[:most]
        lines = axes.plot(model.filter_lags_, taps[:, chosen], marker="o", markersize=3)
        # A legend would skip a name that begins with an underscore.
        labels = [" " + plain(name) for name in model.names_[model.support_[chosen]]]
        axes.legend(lines, labels, frameon=False, fontsize=8)
        axes.set(title=f"component {k + 1}", xlabel="rows by which the series follows the component", ylabel="weight")
    return figure


def plot_reconstruction(model: DynamicPCA, X: Any, series: Sequence[Any] | None = None, rows: int = 200) -> Figure:
    """The last rows of some series beside their reconstruction.

    Parameters
    ----------
    model : DynamicPCA
        Fitted.
    X : table of shape (n_times, n_series), or a list of them
        Of several recordings, the last is shown.
    series : sequence of names, optional
        By default, the three series that load the most.
    rows : int
        The number of rows to show.

    Returns
    -------
    Figure
    """
    if not model.n_components_:
        return _nothing_to_show()
    frame = as_recordings(X, model.names_, allow_complex=True).frames()[-1]
    rebuilt = model.inverse_transform(model.transform(frame))
    if series is None:
        series = model.names_[model.support_[np.argsort(-_strength(model))[:3]]]
    times = rebuilt.index[-rows:]
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()

    figure, grid = panels(len(series), 1, size=(10, 2.1), sharex=True)
    for axes, name in zip(grid, series, strict=True):
        axes.plot(times, np.real(frame[name].tail(rows)), color="grey", linewidth=1, label="observed")
        axes.plot(times, np.real(rebuilt[name].tail(rows)), linewidth=1.2, label="reconstructed")
        axes.set_ylabel(plain(name, 18))
    grid[0].legend(frameon=False, fontsize=8, ncols=2)
    label_times(grid[-1], times)
    return figure


def plot_brain(model: DynamicPCA, coordinates: Any) -> Figure:
    """The support on a glass brain.

    Parameters
    ----------
    model : DynamicPCA
        Fitted.
    coordinates : table of shape (n_series, 3)
        x, y and z in MNI space. A frame's rows are matched to the series by name.

    Returns
    -------
    Figure
    """
    from nilearn.plotting import plot_markers

    if isinstance(coordinates, pd.DataFrame):
        coordinates = coordinates.loc[model.names_]
    if np.shape(coordinates) != (model.n_features_in_, 3):
        raise ValueError(f"coordinates must have shape ({model.n_features_in_}, 3), not {np.shape(coordinates)}.")
    if not model.n_components_:
        return _nothing_to_show()
    strength = _strength(model)
    figure, (axes,) = panels(1, size=(10, 3.8))
    style = {"node_size": 30, "node_cmap": "viridis", "node_vmin": 0, "node_vmax": strength.max()}
    plot_markers(strength, np.asarray(coordinates)[model.support_], axes=axes, title="loading strength", **style)
    return figure


def _nothing_to_show() -> Figure:
    figure, (axes,) = panels(1, size=(5, 1))
    axes.text(0.5, 0.5, "The series have no common component.", ha="center", va="center")
    axes.set_axis_off()
    return figure


def _strength(model: DynamicPCA) -> np.ndarray:
    """The norm of each used series' filters, over all lags and components."""
    return np.sqrt(np.square(np.abs(model.filters_)).sum(axis=(0, 2)))
