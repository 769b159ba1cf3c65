"""Connectedness: how much of each series' forecast variance stems from shocks to the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

from lagspec.checks import one_of, whole_number
from lagspec.var.measures.frequencies import checked_frequencies, rate_of
from lagspec.var.measures.responses import SIZED_KINDS, impact_matrix, propagate

if TYPE_CHECKING:
    from collections.abc import Sequence

    from lagspec.var.process import VARProcess

MOST_VALUES = 2**24  # responses held at a time


@dataclass(frozen=True, eq=False)
class Connectedness:
    """Diebold and Yilmaz's (2012) table and its sums, all in percent.

    Attributes
    ----------
    table : DataFrame, shape (n_series, n_series)
        The share of the row's forecast variance that stems from shocks to the column. A row sums to 100; with
        bands, it does so over bands that cover all frequencies. A constant series has a row of zeros.
    steps : int
        The horizon of the forecasts.
    band : (low, high) or None
        The frequencies that the table counts.
    """

    table: pd.DataFrame
    steps: int
    band: tuple[float, float] | None = None

    @property
    def from_others(self) -> pd.Series:
        """What each series receives: its row's sum, without the diagonal."""
        return pd.Series(self._between.sum(axis=1), self.table.index, name="from_others")

    @property
    def to_others(self) -> pd.Series:
        """What each series gives: its column's sum, without the diagonal. It can pass 100."""
        return pd.Series(self._between.sum(axis=0), self.table.index, name="to_others")

    @property
    def net(self) -> pd.Series:
        """What each series gives, less what it receives."""
        return (self.to_others - self.from_others).rename("net")

    @property
    def total(self) -> float:
        """The mean of `from_others`, over the series that vary."""
        n_varying = np.count_nonzero(self.table.to_numpy().any(axis=1))
        return float(self._between.sum() / max(n_varying, 1))

    @property
    def within(self) -> float:
        """The share of the band's own variance that stems from other series. Without a band it is `total`."""
        return float(100 * self._between.sum() / (self.table.to_numpy().sum() or 1))

    def to_frame(self) -> pd.DataFrame:
        """The table as papers print it: with a column "From others", rows "To others" and "Net", and the total."""
        names = list(self.table.index)
        values = np.vstack(
            [
                np.column_stack([self.table, self.from_others]),
                np.append(self.to_others, self.total),
                np.append(self.net, np.nan),
            ]
        )
        return pd.DataFrame(values, [*names, "To others", "Net"], [*names, "From others"])

    def __repr__(self) -> str:
        where = "" if self.band is None else f", at frequencies from {self.band[0]:g} to {self.band[1]:g}"
        return f"Connectedness {self.steps} steps ahead{where}: {self.total:.2f}% in total\n{self.to_frame().round(2)}"

    @property
    def _between(self) -> np.ndarray:
        between = self.table.to_numpy(copy=True)
        np.fill_diagonal(between, 0)
        return between


@overload
def connectedness(
    process: VARProcess, steps: int = ..., kind: str = ..., *, bands: None = ..., sampling_rate: float | None = ...
) -> Connectedness: ...


@overload
def connectedness(
    process: VARProcess, steps: int = ..., kind: str = ..., *, bands: Sequence[Any], sampling_rate: float | None = ...
) -> list[Connectedness]: ...


def connectedness(
    process: VARProcess,
    steps: int = 10,
    kind: str = "generalized",
    *,
    bands: Sequence[Any] | None = None,
    sampling_rate: float | None = None,
) -> Connectedness | list[Connectedness]:
    """Spillovers between the series (Diebold and Yilmaz 2012), also by frequency (Baruník and Křehlík 2018).

    Parameters
    ----------
    steps : int
        The horizon of the forecasts. It tells frequencies apart to about sampling_rate/steps.
    kind : {"generalized", "orthogonalized"}
        The shocks, as in `impulse_response`.
    bands : list of (low, high), optional
        Ranges of frequencies, from 0 to half the sampling rate. Each is integrated exactly, on no grid.
    sampling_rate : float, optional
        As for `spectral`.

    Returns
    -------
    Connectedness, or a list with one for each band
        Bands that cover all frequencies once add up to the result without bands.
    """
    whole_number("steps", steps)
    one_of("kind", kind, SIZED_KINDS)
    rate = rate_of(process, sampling_rate)
    names = process.names
    impact = impact_matrix(process.noise, kind, np.arange(process.n_series), names)
    if bands is None:
        variances = np.zeros(impact.shape)
        for response in propagate(process, impact, steps - 1):
            variances += np.square(response)
        return Connectedness(pd.DataFrame(_percent(variances, variances), names, names), steps)
    edges = checked_frequencies("bands", bands, rate)
    if edges.shape[1:] != (2,) or (edges[:, 0] >= edges[:, 1]).any():
        raise ValueError(f"bands must be a list of pairs (low, high), such as [(0, 0.1), (0.1, 0.5)], not {bands!r}.")
    whole, *parts = _variances_by_band(process, impact, steps, np.vstack([[0, 0.5], edges / rate]))
    return [
        Connectedness(pd.DataFrame(_percent(part, whole), names, names), steps, (low, high))
        for part, (low, high) in zip(parts, edges.tolist(), strict=True)
    ]


def _variances_by_band(process: VARProcess, impact: np.ndarray, steps: int, edges: np.ndarray) -> np.ndarray:
    """The integral of each response's squared Fourier transform over each band: (n_bands, n_series, n_series)."""
    # It is a quadratic form in the response, whose matrix holds the taps of the ideal filter for the band.
    distances = np.arange(steps)
    low_passes = 2 * edges[:, :, None] * np.sinc(2 * edges[:, :, None] * distances)
    forms = [toeplitz(high - low) for low, high in low_passes]
    variances = np.empty((len(edges), *impact.shape))
    width = MOST_VALUES // (steps * process.n_series) + 1
    for first in range(0, process.n_series, width):
        shocks = slice(first, first + width)
        responses = np.array(list(propagate(process, impact[:, shocks], steps - 1)))
        for band, form in enumerate(forms):
            variances[band, :, shocks] = np.einsum("hij,hij->ij", responses, np.tensordot(form, responses, 1))
    return variances.clip(0)


def _percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    totals = whole.sum(axis=1, keepdims=True)
    return 100 * part / np.where(totals > 0, totals, 1)
