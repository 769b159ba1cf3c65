"""The power of each series and the links between them, by frequency, as the entry's VAR implies them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import find_peaks, welch

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.analyses.var.model import check_names, fit_model
from lagspec.progress import stage
from lagspec.var.estimator import VAR
from lagspec.var.measures.spectra import Spectra

N_FREQUENCIES = 128
LEAST_PROMINENCE = 1.25  # a peak stands this many times above the valleys on both sides
PEAK_WIDTH = 0.2  # of its frequency, to each side: 8 to 12 Hz for a peak at 10
WELCH_ROWS = 2 * N_FREQUENCIES
MOST_PAIRED = 6  # series in the grid of pairs


@dataclass(frozen=True)
class Links:
    """One measure: its `mean` over the band for all pairs, and its `curves` for the pairs of a few series."""

    mean: Spectra
    curves: Spectra


@dataclass(frozen=True)
class SpectralResult:
    """Spectra, in hertz if the `sampling_rate` is not 1.

    Attributes
    ----------
    power, welch : shape (n_frequencies, n_series), the model's spectral densities and the data's own.
    peaks : the frequencies at which the median power peaks, most prominent first.
    band : the frequencies over which the `links` of each measure are averaged.
    is_eeg : whether the rhythms have their usual names.
    """

    model: VAR
    sampling_rate: float
    power: pd.DataFrame
    welch: pd.DataFrame
    peaks: list[float]
    band: tuple[float, float]
    links: list[Links]
    is_eeg: bool
    row_name: str
    warnings: list[str]


def analyse(
    dataset: Dataset,
    var: dict[str, Any],
    measures: list[str] | tuple[str, ...] = ("pdc",),
    band: list[float] | None = None,
    series: list[str] | None = None,
    highest: float | None = None,
    sampling_rate: float | None = None,
) -> SpectralResult:
    """Compute the spectra of the entry's VAR.

    Parameters
    ----------
    dataset, var : the prepared data, and the arguments of `fit_model`.
    measures : as for `VAR.spectral`.
    band : the frequencies over which links are averaged; by default those around the most prominent peak, or all.
    series : the series whose pairs are drawn; by default those with the strongest links in the band.
    highest : the highest frequency; by default half the sampling rate.
    sampling_rate : rows a second; by default what the files state, or else 1.
    """
    rate = sampling_rate or dataset.sampling_rate or 1.0
    # Zero is left out, where a series that wanders has infinite power.
    frequencies = np.linspace(0, highest or rate / 2, N_FREQUENCIES + 1)[1:]
    with noted_warnings() as notes:
        fitted = fit_model(dataset, later_bytes=8.0 * N_FREQUENCIES * dataset.original.shape[1] ** 2, **var)
        model = fitted.model
        check_names("spectral.series", series or [], model.names_)
        stage("computing the spectra")
        power = model.power_spectrum(frequencies, rate)
        peaks = _peaks(power)
        limits = (frequencies[0], frequencies[-1])
        if band:
            limits = (band[0], band[1])
        elif peaks:
            limits = (_rounded(peaks[0] * (1 - PEAK_WIDTH)), min(_rounded(peaks[0] * (1 + PEAK_WIDTH)), limits[1]))
        links = []
        if len(model.names_) > 1:
            links = [_links(model.spectral(measure, frequencies, rate), limits, series) for measure in measures]
    observed = _welch(fitted.series, rate).loc[frequencies[0] : frequencies[-1]]
    is_eeg = dataset.sampling_rate is not None and dataset.coordinates is None  # only these and images state a rate
    return SpectralResult(model, rate, power, observed, peaks, limits, links, is_eeg, dataset.row_name, notes)


def _peaks(power: pd.DataFrame) -> list[float]:
    typical = np.log(power.where(power > 0)).median(axis=1)
    positions, properties = find_peaks(typical, prominence=np.log(LEAST_PROMINENCE))
    return power.index[positions[np.argsort(-properties["prominences"])]].tolist()


def _rounded(frequency: float) -> float:
    return float(f"{frequency:.2g}")


def _links(spectra: Spectra, band: tuple[float, float], series: list[str] | None) -> Links:
    """The little of a measure that the page shows. All of it takes a gigabyte for a thousand series."""
    mean = spectra.band(*band).to_numpy()
    if series:
        chosen = spectra.names.get_indexer(series)
    else:
        between = mean - np.diag(np.diag(mean))
        strongest = np.maximum(between.max(axis=0), between.max(axis=1))
        chosen = np.sort(np.argsort(-strongest, kind="stable")[:MOST_PAIRED])
    curves = spectra[:, chosen][:, :, chosen]
    return Links(
        Spectra.of(mean[None], spectra.measure, np.array([np.mean(band)]), spectra.names, spectra.sampling_rate),
        Spectra.of(curves, spectra.measure, spectra.frequencies, spectra.names[chosen], spectra.sampling_rate),
    )


def _welch(recordings: list[pd.DataFrame], rate: float) -> pd.DataFrame:
    """Welch's (1967) estimate, averaged over the recordings by their lengths. A gap counts as the series' mean."""
    length = min(WELCH_ROWS, max(map(len, recordings)))
    long_enough = [frame for frame in recordings if len(frame) >= length]
    densities = []
    for frame in long_enough:
        frequencies, density = welch((frame - frame.mean()).fillna(0).to_numpy(), rate, nperseg=length, axis=0)
        densities.append(density)
    mean = np.average(densities, axis=0, weights=[len(frame) for frame in long_enough])
    return pd.DataFrame(mean, pd.Index(frequencies, name="frequency"), recordings[0].columns)
