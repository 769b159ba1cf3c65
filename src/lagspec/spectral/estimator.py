"""The DynamicPCA estimator."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lagspec.progress import counter
from lagspec.series import as_recordings
from lagspec.spectral.components import Components
from lagspec.spectral.decomposition import decompose
from lagspec.spectral.loadings import loading_table
from lagspec.spectral.settings import Settings
from lagspec.spectral.summary import describe
from lagspec.spectral.support import embed
from lagspec.storage import write_model

AS_PRINTED: dict[str, Any] = {
    "pairs": "disjoint",
    "window": None,
    "shared_support": False,
    "align": False,
    "interpolation": "cosine",
    "robust": False,
}


class DynamicPCA(TransformerMixin, BaseEstimator):
    """Sparse principal components in the frequency domain (Brillinger 1969; Lu, Chen, Zhu, Han and Liu).

    Scores are two-sided filters of the series, which use later rows. With `causal=True` they use none.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" gives none if the series have nothing in common.
    n_nonzero : int, "auto" or None
        The number of series in use. None uses all of them, which is Brillinger's dense method.
    cutoff : int or "auto"
        The largest lag in the spectrum's estimate. 0 is ordinary PCA.
    n_frequencies : int or "auto"
        The size N of the grid of frequencies k/N.
    sampling_rate : float, optional
        Rows per second, to have frequencies in hertz. By default it is that of an MNE object, or else 1.
    band : (low, high), optional
        Fit and pass only these frequencies.
    standardize : bool or "auto"
        Give every series unit variance first. "auto" does so if their units are mixed, rescales a few series whose
        units differ from the others', and otherwise leaves them.
    robust : bool
        Treat wild cells as missing, and give each recording its own mean. False takes the data as they come, and
        `standardize="auto"` then rescales nothing.
    causal : bool
        Make each score from its own row, and rebuild each row from present and past scores.
    pairs, window, shared_support, align, interpolation
        `AS_PRINTED` sets these to the paper's method.
    progress : bool
        Count the five stages of a fit on standard error.

    Attributes
    ----------
    result_ : Components
        The whole fit, frozen. The other attributes are read from it.
    n_components_, n_nonzero_, cutoff_, n_frequencies_ : int
        What was given or chosen.
    sampling_rate_ : float
    names_, mean_, scale_ : shape (n_series,)
        The components are those of (series − mean_)/scale_.
    support_ : ndarray, shape (n_used,)
        Sorted indices of the series in use.
    filters_ : ndarray, shape (n_lags, n_used, n_components)
        How each component enters each series, at the lags in `filter_lags_`.
    frequencies_ : ndarray, shape (n_solved,)
    eigenvalues_, explained_by_frequency_ : ndarray, shape (n_solved, n_components)
        The components' power, largest first at each frequency, and their share of all series' power there.
    loadings_ : ndarray, shape (n_solved, n_used, n_components)
        Each frequency's eigenvectors.
    explained_variance_, explained_variance_ratio_ : ndarray, shape (n_components,)
        Largest first. The ratios are shares of the variance that `score` describes.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        n_nonzero: int | str | None = "auto",
        *,
        cutoff: int | str = "auto",
        n_frequencies: int | str = "auto",
        sampling_rate: float | None = None,
        band: tuple[float, float] | None = None,
        standardize: bool | str = "auto",
        robust: bool = True,
        causal: bool = False,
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
        self.robust = robust
        self.causal = causal
        self.pairs = pairs
        self.window = window
        self.shared_support = shared_support
        self.align = align
        self.interpolation = interpolation
        self.progress = progress

    def fit(self, X: Any, y: None = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : table of shape (n_times, n_series), or a list of them
            Real or complex series. A list holds recordings of the same series.
        y : None
            Unused.

        Returns
        -------
        self
        """
        series = as_recordings(X, allow_complex=True)
        parameters = self.get_params()
        if self.sampling_rate is None:
            parameters["sampling_rate"] = series.sampling_rate or 1.0
        with counter("Fitting", "stages", parameters.pop("progress")) as tick:
            result = decompose(series, Settings(**parameters), tick)
        return self._adopt(result)

    def transform(self, X: Any) -> Any:
        """The scores: the components over time.

        Parameters
        ----------
        X : table of shape (n_times, n_series), or a list of them
            Beyond its ends X counts as its mean. The components fill in what is missing.

        Returns
        -------
        table of shape (n_times, n_components), in the form of X
        """
        check_is_fitted(self)
        series = as_recordings(X, self.names_, allow_complex=True)
        scores = self.result_.scores(series)
        return series.like(scores, self.get_feature_names_out())

    def inverse_transform(self, X: Any) -> Any:
        """The series that some scores stand for.

        Parameters
        ----------
        X : table of shape (n_times, n_components), or a list of them

        Returns
        -------
        table of shape (n_times, n_series), in the form of X
            In the data's units. A series outside the support is its mean.
        """
        check_is_fitted(self)
        if not self.n_components_:
            return self._means(X)
        scores = as_recordings(X, pd.Index(self.get_feature_names_out()), allow_complex=True)
        return scores.like(self.result_.rebuild(scores.values, scores.starts), self.names_)

    def score(self, X: Any, y: None = None) -> float:
        """The share of X's variance that its reconstruction explains.

        The variance is that of all series at all frequencies, in the units of `scale_`, as in `summary`. It is about
        the fitted mean or, if the fit was to several recordings, about each recording's own.

        Parameters
        ----------
        X : table of shape (n_times, n_series), or a list of them
        y : None
            Unused.

        Returns
        -------
        float
        """
        check_is_fitted(self)
        series = as_recordings(X, self.names_, allow_complex=True)
        return self.result_.explained_share(series)

    def loadings(self, frequency: float | None = None) -> pd.DataFrame:
        """Each series' part in each component.

        Parameters
        ----------
        frequency : float, optional
            A component is described at the grid's frequency nearest to this. By default that is the peak of its
            rhythm, if it has one, and otherwise where its power is high and leads show, as none does at frequency
            zero. A frequency beyond half the sampling rate, or outside the band, is refused.

        Returns
        -------
        DataFrame
            The columns are component, series, frequency, strength, phase (radians), lead (time) and sign. The last
            three are relative to the strongest series. A series of sign −1 moves against it, and its lead is that
            of its negative.
        """
        check_is_fitted(self)
        return loading_table(self.result_, frequency)

    def frequency_response(self, frequencies: np.ndarray) -> np.ndarray:
        """The Fourier transform of `filters_`.

        Parameters
        ----------
        frequencies : ndarray, shape (n_points,)
            In the units of the sampling rate.

        Returns
        -------
        ndarray, shape (n_points, n_series, n_components)
        """
        check_is_fitted(self)
        cycles = np.asarray(frequencies) / self.result_.sampling_rate
        return embed(self.result_.decoder.frequency_response(cycles), self.support_, self.n_features_in_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The components' names. `input_features` is unused."""
        return np.array(self.result_.labels, dtype=object)

    def summary(self) -> str:
        """What was chosen and what it explains, in a few lines."""
        check_is_fitted(self)
        return describe(self.result_, self.causal)

    def save(self, path: str | Path) -> None:
        """Write the fitted model to an .npz file, which `lagspec.load` reads. It holds no row of the data."""
        check_is_fitted(self)
        write_model(path, "DynamicPCA", {"parameters": self.get_params(), "components": self.result_.to_state()})

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The fitted model whose state `save` wrote."""
        return cls(**state["parameters"])._adopt(Components.from_state(state["components"]))

    def _means(self, scores: Any) -> Any:
        """`inverse_transform` for a model with no components, whose scores have no columns."""
        if isinstance(scores, list | tuple):
            return [self._means(table) for table in scores]
        values = np.tile(self.mean_, (len(scores), 1))
        if isinstance(scores, pd.DataFrame):
            return pd.DataFrame(values, scores.index, self.names_)
        return values

    def _adopt(self, result: Components) -> Self:
        self.result_ = result
        self.names_ = result.names
        self.n_features_in_ = len(result.names)
        self.mean_ = result.mean
        self.scale_ = result.scale
        self.support_ = result.support
        self.n_components_ = len(result.variances)
        self.n_nonzero_ = result.n_nonzero
        self.cutoff_ = result.cutoff
        self.n_frequencies_ = result.n_frequencies
        self.sampling_rate_ = result.sampling_rate
        self.filters_ = result.decoder.taps
        self.filter_lags_ = result.decoder.lags
        self.frequencies_ = result.frequencies
        self.eigenvalues_ = result.eigenvalues
        self.loadings_ = result.eigenvectors
        self.explained_variance_ = result.variances
        self.explained_variance_ratio_ = result.variances / (result.total_variance or 1)
        total_power = np.where(result.total_power > 0, result.total_power, 1)
        self.explained_by_frequency_ = result.eigenvalues / total_power[:, None]
        return self
