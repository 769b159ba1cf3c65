"""Fitted dynamic principal components, apart from the data that gave them."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning, some
from lagspec.scaling import about_own_means
from lagspec.series import Recordings
from lagspec.spectral.filters import Filter
from lagspec.spectral.wild import lone_cells

FILLING_ROUNDS = 8  # enough for a few gaps in a row; a row that is mostly gaps stays shrunk towards the mean


@dataclass(frozen=True)
class Components:
    """The result of `decompose`. It has no component at all if the series have nothing in common.

    Attributes
    ----------
    names : Index, shape (n_series,)
    mean, scale : ndarray, shape (n_series,)
        Everything below is in the units of (series − mean)/scale.
    limits : ndarray, shape (n_series,)
        A lone value beyond its limit is wild, and counts as missing.
    n_wild : int
        The number of wild cells that the fit set aside.
    has_own_means : bool
        Whether variances are about each recording's own mean.
    support : ndarray, shape (n_used,)
        Sorted indices of the series in use.
    n_nonzero, cutoff, n_frequencies : int
        What was given or chosen.
    sampling_rate : float
    band : (low, high) or None
        In the units of the sampling rate.
    encoder, decoder : Filter
        The first compresses the support to scores, and the second reconstructs it from them.
    variances : ndarray, shape (n_components,)
        The variance that each component explains, largest first.
    total_variance : float
        That of all series, at all frequencies.
    frequencies : ndarray, shape (n_solved,)
        In the units of the sampling rate.
    eigenvalues : ndarray, shape (n_solved, n_components)
        The components' power, largest first at each frequency.
    eigenvectors : ndarray, shape (n_solved, n_used, n_components)
    total_power : ndarray, shape (n_solved,)
        That of all series.
    """

    names: pd.Index
    mean: np.ndarray
    scale: np.ndarray
    limits: np.ndarray
    n_wild: int
    has_own_means: bool
    support: np.ndarray
    n_nonzero: int
    cutoff: int
    n_frequencies: int
    sampling_rate: float
    band: tuple[float, float] | None
    encoder: Filter
    decoder: Filter
    variances: np.ndarray
    total_variance: float
    frequencies: np.ndarray
    eigenvalues: np.ndarray
    eigenvectors: np.ndarray
    total_power: np.ndarray

    @property
    def labels(self) -> list[str]:
        """The components' names."""
        return [f"component_{k + 1}" for k in range(len(self.variances))]

    def scores(self, series: Recordings) -> np.ndarray:
        """The components over time, shape (n_times, n_components)."""
        if not self.labels:
            return np.zeros((len(series.values), 0))
        x = self._in_fitted_units(series, self.support)
        return self.encoder.compress(filled(x, series.starts, self.encoder, self.decoder), series.starts)

    def rebuild(self, scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The series that some scores stand for, in the data's units.

        Parameters
        ----------
        scores : ndarray, shape (n_times, n_components)
        starts : ndarray
            The first row of each unbroken stretch.

        Returns
        -------
        ndarray, shape (n_times, n_series)
        """
        values = np.tile(self.mean, (len(scores), 1))
        if self.labels:
            common = self.decoder.reconstruct(scores, starts)
            values[:, self.support] += _as_kind_of(values, common) * self.scale[self.support]
        return values

    def explained_share(self, series: Recordings) -> float:
        """The share of the variance of all series that is rebuilt. Missing and wild cells do not count."""
        x = self._in_fitted_units(series, np.arange(len(self.names)))
        if self.has_own_means:
            x = about_own_means(x, series.lengths)
        total = _energy(x)
        if not total or not self.labels:
            return 0.0
        return explained_energy(x.take(self.support, axis=1), series.starts, self.encoder, self.decoder) / total

    def to_state(self) -> dict[str, Any]:
        """What a saved model holds. The keys are part of the file format."""
        return {
            "names": self.names,
            "mean": self.mean,
            "scale": self.scale,
            "limits": self.limits,
            "n_wild": self.n_wild,
            "has_own_means": self.has_own_means,
            "support": self.support,
            "n_nonzero": self.n_nonzero,
            "cutoff": self.cutoff,
            "n_frequencies": self.n_frequencies,
            "sampling_rate": self.sampling_rate,
            "band": self.band,
            "encoder": {"taps": self.encoder.taps, "lags": self.encoder.lags},
            "decoder": {"taps": self.decoder.taps, "lags": self.decoder.lags},
            "variances": self.variances,
            "total_variance": self.total_variance,
            "frequencies": self.frequencies,
            "eigenvalues": self.eigenvalues,
            "eigenvectors": self.eigenvectors,
            "total_power": self.total_power,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The components that `to_state` described."""
        fields = dict(state)
        fields["encoder"] = Filter(**state["encoder"])
        fields["decoder"] = Filter(**state["decoder"])
        return cls(**fields)

    def _in_fitted_units(self, series: Recordings, columns: np.ndarray) -> np.ndarray:
        x = (series.values.take(columns, axis=1) - self.mean[columns]) / self.scale[columns]
        is_wild = lone_cells(x, self.limits[columns])
        if is_wild.any():
            warn_about_wild_cells(is_wild.sum(axis=0), self.names[columns])
            x[is_wild] = np.nan
        return x


def filled(x: np.ndarray, starts: np.ndarray, encoder: Filter, decoder: Filter) -> np.ndarray:
    """Rows whose gaps hold what the components make of the other values.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_used)
        Centred rows, NaN where missing.
    starts : ndarray
        The first row of each unbroken stretch.
    encoder, decoder : Filter
        If neither uses a later row, then no filled value does.

    Returns
    -------
    ndarray, shaped as `x`
    """
    is_missing = np.isnan(x)
    if not is_missing.any():
        return x
    x = np.where(is_missing, 0, x)
    rows, near_starts = _near_gaps(is_missing.any(axis=1), starts, encoder.reach + decoder.reach)
    near = x[rows]
    is_missing = is_missing[rows]
    for _ in range(FILLING_ROUNDS):
        common = decoder.reconstruct(encoder.compress(near, near_starts), near_starts)
        np.copyto(near, _as_kind_of(x, common), where=is_missing)
    x[rows] = near
    return x


def explained_energy(x: np.ndarray, starts: np.ndarray, encoder: Filter, decoder: Filter) -> float:
    """The sum of squares of x less that of its errors of reconstruction. The parameters are those of `filled`."""
    scores = encoder.compress(filled(x, starts, encoder, decoder), starts)
    errors = x - _as_kind_of(x, decoder.reconstruct(scores, starts))
    return _energy(x) - _energy(errors)


def warn_about_wild_cells(counts: np.ndarray, names: pd.Index) -> None:
    """Say how many cells were set aside, given their number in each of the named series."""
    worst_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    warnings.warn(
        f"Values that lie far beyond the rest of their series count as missing: {counts.sum():,}, in "
        f"{some(names[worst_first])}. robust=False keeps them.",
        DataWarning,
        stacklevel=5,
    )


def _near_gaps(has_gap: np.ndarray, starts: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows within reach of a gap, and where their stretches start. No other row bears on what fills one."""
    gaps_before = np.append(0, np.cumsum(has_gap))
    everything = np.arange(len(has_gap))
    first = np.maximum(everything - reach, 0)
    last = np.minimum(everything + reach + 1, len(has_gap))
    rows = np.flatnonzero(gaps_before[last] > gaps_before[first])
    stretch = np.searchsorted(starts, rows, side="right")
    return rows, np.flatnonzero(np.diff(stretch, prepend=0))


def _energy(x: np.ndarray) -> float:
    cells = x.ravel("K")  # in any other order it would be copied
    total = np.vdot(cells, cells).real
    if np.isnan(total):
        total = np.nansum(np.abs(x) ** 2)
    return float(total)


def _as_kind_of(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The real part, if x is real. Only filters from unaligned bases make real series complex."""
    return values if np.iscomplexobj(x) else values.real
