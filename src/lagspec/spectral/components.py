"""Fitted dynamic principal components, apart from the data that gave them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.spectral.filters import Filter


@dataclass(frozen=True)
class Components:
    """The result of `decompose`.

    Attributes
    ----------
    names : Index, shape (n_series,)
    mean, scale : ndarray, shape (n_series,)
        Everything below is in the units of (series − mean)/scale.
    support : ndarray, shape (n_used,)
        Sorted indices of the series in use.
    n_nonzero, cutoff, n_frequencies : int
        What was given or chosen.
    sampling_rate : float
    encoder, decoder : Filter
        The first compresses the support to scores, and the second reconstructs it from them.
    variances : ndarray, shape (n_components,)
        The variance that each component explains, largest first.
    total_variance : float
        That of all series.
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
    support: np.ndarray
    n_nonzero: int
    cutoff: int
    n_frequencies: int
    sampling_rate: float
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

    def scores(self, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The components over time.

        Parameters
        ----------
        values : ndarray, shape (n_times, n_series)
            In the data's units, NaN where missing.
        starts : ndarray
            The first row of each unbroken stretch.

        Returns
        -------
        ndarray, shape (n_times, n_components)
        """
        x = in_fitted_units(values, self.mean, self.scale, self.support)
        return np.concatenate([self.encoder.compress(stretch) for stretch in np.split(x, starts[1:])])

    def rebuild(self, scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The inverse of `scores`: series in the data's units, shape (n_times, n_series)."""
        common = self._common_part(scores, starts)
        values = np.tile(self.mean.astype(np.result_type(self.mean, common)), (len(common), 1))
        values[:, self.support] += common * self.scale[self.support]
        return values

    def explained_share(self, values: np.ndarray, starts: np.ndarray) -> float:
        """The share of the variance about the fitted mean that is rebuilt. The parameters are those of `scores`."""
        errors = (values - self.mean) / self.scale
        total = np.nansum(np.abs(errors) ** 2)
        if not total:
            return 0.0
        errors[:, self.support] -= self._common_part(self.scores(values, starts), starts)
        return float(1 - np.nansum(np.abs(errors) ** 2) / total)

    def to_state(self) -> dict[str, Any]:
        """What a saved model holds. The keys are part of the file format."""
        return {
            "names": self.names,
            "mean": self.mean,
            "scale": self.scale,
            "support": self.support,
            "n_nonzero": self.n_nonzero,
            "cutoff": self.cutoff,
            "n_frequencies": self.n_frequencies,
            "sampling_rate": self.sampling_rate,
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

    def _common_part(self, scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
        common = np.concatenate([self.decoder.reconstruct(stretch) for stretch in np.split(scores, starts[1:])])
        if np.iscomplexobj(self.mean):
            return common
        return common.real


def in_fitted_units(values: np.ndarray, mean: np.ndarray, scale: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Some columns of (values − mean)/scale as a new array, with zeros where values are missing."""
    x = (values.take(columns, axis=1) - mean[columns]) / scale[columns]
    x[np.isnan(x)] = 0
    return x
