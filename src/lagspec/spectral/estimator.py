"""The DynamicPCA estimator."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lagspec.checks import DataWarning, one_of, some, whole_number
from lagspec.memory import require_memory
from lagspec.progress import counter
from lagspec.scaling import centre_and_scale
from lagspec.series import Recordings, as_recordings
from lagspec.spectral import filters
from lagspec.spectral.plan import Plan, make_plan
from lagspec.spectral.selection import Band, band_gain, longest_cutoff
from lagspec.spectral.soap import csoap, dense_bases, with_fixed_phase
from lagspec.spectral.spectrum import WINDOWS, Spectrum, adjoint, frequency_grid
from lagspec.spectral.support import embed
from lagspec.unit_roots import warn_about_unit_roots

AS_PRINTED: dict[str, Any] = {
    "pairs": "disjoint",
    "window": None,
    "shared_support": False,
    "align": False,
    "interpolation": "cosine",
}


class DynamicPCA(TransformerMixin, BaseEstimator):
    """Sparse principal components in the frequency domain (Brillinger 1969; Lu, Chen, Zhu, Han and Liu).

    Scores are two-sided filters of the series. They use later rows, so they must not feed a backtest.

    Parameters
    ----------
    n_components : a number, or "auto".
    n_nonzero : the number of series in use, "auto", or None for all of them (Brillinger's dense method).
    cutoff : the largest lag in the spectrum's estimate, or "auto". 0 is ordinary PCA.
    n_frequencies : the size N of the grid k/N, or "auto".
    sampling_rate : rows per second, to have frequencies in Hz.
    band : (low, high), to fit and pass only these frequencies.
    standardize : give every series unit variance first.
    pairs, window, shared_support, align, interpolation : `AS_PRINTED` sets these to the paper's method.
    progress : count the five stages of a fit on standard error.

    Attributes
    ----------
    n_components_, n_nonzero_, cutoff_, n_frequencies_ : what was chosen.
    support_ : sorted indices of the series in use.
    filters_ : shape (n_lags, len(support_), n_components), for the lags in `filter_lags_`.
    frequencies_, eigenvalues_ : the grid, and the components' power on it, largest first at each frequency.
    explained_by_frequency_ : their share of all series' power at each frequency.
    explained_variance_, explained_variance_ratio_ : by component, largest first.
    loadings_ : shape (len(frequencies_), len(support_), n_components), each frequency's eigenvectors.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        n_nonzero: int | str | None = "auto",
        *,
        cutoff: int | str = "auto",
        n_frequencies: int | str = "auto",
        sampling_rate: float = 1.0,
        band: tuple[float, float] | None = None,
        standardize: bool = False,
        pairs: str = "all",
        window: str | None = "parzen",
        shared_support: bool = True,
        align: bool = True,
        interpolation: str = "fourier",
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero = n_nonzero
        self.cutoff = cutoff
        self.n_frequencies = n_frequencies
        self.sampling_rate = sampling_rate
        self.band = band
        self.standardize = standardize
        self.pairs = pairs
        self.window = window
        self.shared_support = shared_support
        self.align = align
        self.interpolation = interpolation
        self.progress = progress

    def fit(self, X: Any, y: None = None) -> Self:
        """Fit to a real or complex table (n_times, n_series), or to a list of recordings. `y` is unused."""
        series = as_recordings(X, allow_complex=True)
        band = self._check(*series.values.shape)
        with counter("Fitting", "stages", self.progress) as tick:
            self._fit(series, band, tick)
        return self

    def transform(self, X: Any) -> Any:
        """The scores, one row for each row of X. Beyond its ends, and where it is missing, X counts as its mean."""
        check_is_fitted(self)
        series = as_recordings(X, self.names_, allow_complex=True)
        return series.like(self._scores(series), self.get_feature_names_out())

    def inverse_transform(self, X: Any) -> Any:
        """The series that these scores stand for, in the data's units. A series outside the support is its mean."""
        check_is_fitted(self)
        scores = as_recordings(X, pd.Index(self.get_feature_names_out()), allow_complex=True)
        centred = self._reconstruct(scores.values, scores.starts)
        values = np.tile(self.mean_.astype(np.result_type(self.mean_, centred)), (len(centred), 1))
        values[:, self.support_] += centred * self.scale_[self.support_]
        return scores.like(values, self.names_)

    def score(self, X: Any, y: None = None) -> float:
        """The share of X's variance about the fitted mean that its reconstruction explains."""
        check_is_fitted(self)
        series = as_recordings(X, self.names_, allow_complex=True)
        values = (series.values - self.mean_) / self.scale_
        total, errors = np.nansum(np.abs(values) ** 2), values
        errors[:, self.support_] -= self._reconstruct(self._scores(series), series.starts)
        return float(1 - np.nansum(np.abs(errors) ** 2) / total) if total else 0.0

    def loadings(self, frequency: float | None = None) -> pd.DataFrame:
        """Each series' strength, phase lead (radians) and lead (time) in each component.

        A component is described at the grid's frequency nearest to `frequency`. By default that is where its
        power times the frequency peaks, as no lead shows at frequency zero. Leads are relative to the strongest series.
        """
        check_is_fitted(self)
        cycles = self.frequencies_ / self.sampling_rate
        visible = self.eigenvalues_ * np.abs(np.sin(2 * np.pi * cycles))[:, None] ** 0.5
        tables = []
        for k, name in enumerate(self.get_feature_names_out()):
            at = visible[:, k].argmax() if frequency is None else np.abs(self.frequencies_ - frequency).argmin()
            vector, hertz = self.loadings_[at, :, k], self.frequencies_[at]
            table = {"component": name, "series": self.names_[self.support_].to_flat_index(), "frequency": hertz}
            lead = np.angle(vector) / (2 * np.pi * hertz) if hertz else np.nan
            tables.append(pd.DataFrame(table).assign(strength=np.abs(vector), phase=np.angle(vector), lead=lead))
        return pd.concat(tables, ignore_index=True)

    def frequency_response(self, frequencies: np.ndarray) -> np.ndarray:
        """The reconstruction filter at these frequencies, shape (len(frequencies), n_series, n_components)."""
        check_is_fitted(self)
        response = filters.frequency_response(self.filters_, np.asarray(frequencies) / self.sampling_rate)
        return embed(response, self.support_, self.n_features_in_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"component_{k + 1}" for k in range(self.n_components_)], dtype=object)

    def summary(self) -> str:
        """What was chosen and what it explains, in a few lines."""
        check_is_fitted(self)
        shares = ", ".join(f"{share:.1%}" for share in self.explained_variance_ratio_)
        return (
            f"DynamicPCA: {self.n_components_} component(s) on {len(self.support_)} of {self.n_features_in_} series\n"
            f"Lag cutoff {self.cutoff_}, {self.n_frequencies_} frequencies, filter lags ±{self.filter_lags_[-1]}\n"
            f"Variance explained in the sample: {self.explained_variance_ratio_.sum():.1%} ({shares})"
        )

    def _check(self, n_times: int, n_series: int) -> Band:
        """Refuse impossible settings, and return the band in cycles per row."""
        one_of("pairs", self.pairs, ("all", "disjoint"))
        one_of("window", self.window, WINDOWS)
        one_of("interpolation", self.interpolation, ("fourier", "cosine"))
        q = 1 if self.n_components == "auto" else whole_number("n_components", self.n_components)
        s = n_series if self.n_nonzero in ("auto", None) else whole_number("n_nonzero", self.n_nonzero)
        if not q <= s <= n_series:
            raise ValueError(f"n_components ({q}) ≤ n_nonzero ({s}) ≤ the number of series ({n_series}) must hold.")
        if self.cutoff != "auto" and whole_number("cutoff", self.cutoff, 0) >= n_times:
            raise ValueError(f"cutoff ({self.cutoff}) must be below the number of rows ({n_times}).")
        if n_times < (12 if "auto" in (self.n_components, self.n_nonzero, self.cutoff) else 2):
            raise ValueError(f"{n_times} rows are too few; under 12, give n_components, n_nonzero and cutoff.")
        if not self.sampling_rate > 0:
            raise ValueError(f"sampling_rate must be positive, not {self.sampling_rate!r}.")
        if self.band is None:
            return None
        if len(self.band) != 2 or not 0 <= self.band[0] < self.band[1] <= self.sampling_rate / 2:
            raise ValueError(
                f"band must be (low, high) between 0 and half the sampling rate, {self.sampling_rate / 2:g}."
            )
        return self.band[0] / self.sampling_rate, self.band[1] / self.sampling_rate

    def _fit(self, series: Recordings, band: Band, tick: Callable[[], object]) -> None:
        rough, unit = self._prepare(series)
        pilot = Spectrum(rough, 0, self.window, self.pairs, series.starts)
        resolving = 12 if band is None else max(12, round(2 / (band[1] - band[0])))
        pilot = replace(
            pilot, cutoff=min(resolving, longest_cutoff(pilot)) if self.cutoff == "auto" else int(self.cutoff)
        )
        # Choices are made in single precision; the answer on the chosen series is computed in double.
        fixed = not self.shared_support and "auto" not in (self.n_components, self.n_nonzero, self.cutoff)
        plan = make_plan(pilot, band, self.n_components, None if fixed else self.n_nonzero, self.cutoff == "auto", tick)
        self.n_components_, self.cutoff_ = plan.n_components, plan.cutoff
        self.n_nonzero_ = int(self.n_nonzero or len(plan.support)) if fixed else len(plan.support)
        self.n_frequencies_ = self._grid_size(plan, band)
        self.names_, self.n_features_in_ = series.names, len(series.names)
        frequencies, shares = frequency_grid(self.n_frequencies_, pilot.is_real)
        self.support_ = plan.support if self.shared_support else np.arange(pilot.n_series)
        cells = len(self.support_) * (plan.n_components + 4 if self.shared_support else len(self.support_))
        require_memory(100.0 * len(frequencies) * cells + 16.0 * len(rough) * len(self.support_), "This DynamicPCA")
        spectrum = replace(pilot, x=self._centred(series.values), cutoff=plan.cutoff)
        warn_about_unit_roots(spectrum.x.real[1:], spectrum.x.real[:-1], len(rough) - 1, self.names_[self.support_])
        bases, power = self._solve(spectrum, frequencies)
        gain = band_gain(frequencies, band, 2 / self.n_frequencies_)
        total = unit**2 * replace(pilot, cutoff=plan.cutoff).total_power(frequencies)
        self._describe(bases, power, total, frequencies, shares, gain, pilot.is_real)
        tick()

    def _prepare(self, series: Recordings) -> tuple[np.ndarray, float]:
        """Learn the mean and scale. Return the centred series in single precision, and their unit."""
        dtype = np.complex64 if np.iscomplexobj(series.values) else np.float32
        rough, self.mean_, spread = centre_and_scale(series, True, True, dtype)
        if np.isnan(rough.sum()):
            missing = np.isnan(rough)
            names = some(series.names[missing.any(axis=0)])
            warnings.warn(f"{missing.sum()} values are missing, in {names}; they count as the mean.", DataWarning, 4)
            rough[missing] = 0
        self.scale_ = spread if self.standardize else np.ones_like(spread)
        sizes = np.where(rough.any(axis=0), spread / self.scale_, 0)
        unit = float(sizes.max()) or 1.0
        rough *= (sizes / unit).astype(np.float32)
        return rough, unit

    def _grid_size(self, plan: Plan, band: Band) -> int:
        if self.n_frequencies != "auto":
            return whole_number("n_frequencies", self.n_frequencies)
        # A band's edges take two steps of the grid each, and should be narrow beside the band.
        edges = 0 if band is None else 2 * min(256, round(4 / (band[1] - band[0])))
        return max(2 * plan.cutoff, edges, 1)

    def _solve(self, spectrum: Spectrum, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bases on the support, and the components' spectrum UᴴSU."""
        if self.shared_support or self.n_nonzero_ == spectrum.n_series:
            bases = dense_bases(spectrum, frequencies, self.n_components_)
        else:
            bases = csoap(spectrum.matrices(frequencies), self.n_components_, self.n_nonzero_, len(spectrum.x))
        if self.align:
            bases = filters.align(bases, self.n_frequencies_, spectrum.is_real)
        power = adjoint(bases) @ spectrum.apply(frequencies, bases)
        if not self.shared_support:
            self.support_ = np.flatnonzero(bases.any(axis=(0, 2)))
            bases = bases[:, self.support_]
        return bases, power

    def _describe(
        self,
        bases: np.ndarray,
        power: np.ndarray,
        total: np.ndarray,
        frequencies: np.ndarray,
        shares: np.ndarray,
        gain: np.ndarray,
        is_real: bool,
    ) -> None:
        """Order the components by one constant rotation, and set the filters and the explained variances."""
        inside, weights = gain >= min(gain.max(), 1), shares * gain**2
        covariance = np.tensordot(weights, power, 1)
        variances, rotation = np.linalg.eigh(covariance.real if is_real else covariance)
        circle = filters.whole_circle(bases * gain[:, None, None] @ rotation[:, ::-1], self.n_frequencies_)
        taps = filters.make_filter(circle, self.interpolation)
        taps = taps.real if is_real and (self.align or len(bases) == 1 or np.allclose(taps.imag, 0)) else taps
        self.filters_ = with_fixed_phase(taps.reshape(-1, self.n_components_)).reshape(taps.shape)
        self.filter_lags_ = np.arange(len(taps)) - len(taps) // 2
        self.explained_variance_ = variances[::-1]
        self.explained_variance_ratio_ = self.explained_variance_ / (weights @ total or 1)
        # Aligned bases are not eigenvectors; each frequency's small eigenproblem recovers those.
        values, vectors = np.linalg.eigh(power[inside])
        self.loadings_ = with_fixed_phase(bases[inside] @ vectors[..., ::-1])
        self.frequencies_, self.eigenvalues_ = frequencies[inside] * self.sampling_rate, values[:, ::-1]
        self.explained_by_frequency_ = self.eigenvalues_ / np.where(total > 0, total, 1)[inside, None]

    def _centred(self, values: np.ndarray) -> np.ndarray:
        centred = (values.take(self.support_, axis=1) - self.mean_[self.support_]) / self.scale_[self.support_]
        centred[np.isnan(centred)] = 0
        return centred

    def _scores(self, series: Recordings) -> np.ndarray:
        stretches = np.split(self._centred(series.values), series.starts[1:])
        return np.concatenate([filters.compress(self.filters_, stretch) for stretch in stretches])

    def _reconstruct(self, scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
        centred = np.concatenate([filters.reconstruct(self.filters_, part) for part in np.split(scores, starts[1:])])
        return centred if np.iscomplexobj(self.mean_) else centred.real
