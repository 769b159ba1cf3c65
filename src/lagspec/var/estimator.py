"""The VAR estimator. It checks, selects, solves, sets `process_`, and delegates."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from lagspec.checks import DataWarning, one_of
from lagspec.storage import write_model
from lagspec.var.bands.interval import ResponseInterval, response_interval
from lagspec.var.baselines import Autoregression, LastValue, Mean
from lagspec.var.estimate import Estimate
from lagspec.var.evaluation import Forecaster, backtest
from lagspec.var.fitting import fit_var
from lagspec.var.forecast.predictor import Interval, Predictor
from lagspec.var.inference.discoveries import check_fdr
from lagspec.var.inference.edges import Whitened, lagged_edges
from lagspec.var.inference.instantaneous import instantaneous_edges
from lagspec.var.measures.spectra import Spectra
from lagspec.var.precedent import Precedent
from lagspec.var.process import VARProcess
from lagspec.var.rolling import rolling_connectedness
from lagspec.var.sample import Sample
from lagspec.var.saving import Saved, structure_from_state, structure_to_state, sum_of
from lagspec.var.scores import Backtest
from lagspec.var.settings import Settings
from lagspec.var.summary import summarize, warn_about_data


class VAR(BaseEstimator):
    """The vector autoregression xₜ = c + A₁xₜ₋₁ + … + A_lags xₜ₋lags + B·exogₜ + noise, with structured A.

    Parameters
    ----------
    structure : Structure, str or None
        "auto" chooses among sparse and dense fits, and their average. Otherwise `Ridge`, `Sparse`, `GroupSparse`,
        `LowRank`, a sum of the last three, a name such as "sparse+low-rank", or None for least squares.
        A structure with neither alpha nor radius is tuned.
    lags : int or "auto"
        "auto" compares 1 to `max_lags`.
    max_lags : int, optional
        By default up to 12, as the rows allow; with "auto" or "ridge", own lags may reach 200.
    fit_intercept : bool
        Whether the model has the constant c.
    trend : {"auto", True, False}
        Whether the series follow a straight line in time.
    seasons : "auto", False, a period in rows, or a list of periods
        Patterns that repeat, such as 12 in monthly rows. Daily rows may also have an effect for each weekday.
    recording_means : {"auto", True, False}
        Whether each recording has a level of its own. For this and the last two, "auto" decides from the data if the
        penalty is tuned, and means False for least squares or a given alpha or radius.
    standardize : bool
        Apply the structure to series of unit variance, so that units do not matter.
    own_lags : {"auto", "penalized", "free"}
        Whether a series' effect on itself is penalised. "auto" lets tuning compare the two.
    lag_decay : float
        A tuned penalty on lag l is l to this power times that on lag 1.
    adaptive : {"auto", True, False}
        Whether tuning adds a reweighted second stage; "auto" keeps it if it scores better.
    criterion : {"auto", "validation", "aic", "bic"}
        The score that tuning lowers. "auto" validates on later rows, but least squares uses BIC.
    tol : float
        The objective ends within this of its minimum, relative.
    max_iter : int
        The most iterations of the final solver.
    progress : bool
        Count the steps of tuning and solving on standard error.

    Attributes
    ----------
    process_ : VARProcess
        The fitted model, apart from its data.
    coefs_ : array, shape (lags, n_series, n_series)
        In the data's units; `[l, i, j]` is the effect of series j on series i, l + 1 rows later.
    names_ : Index
        The series' names.
    structure_, lags_
        What was chosen. Fitting with them gives the same coefficients.
    n_iter_, converged_
        How the final solver ended.
    """

    precedent: Precedent | None = None  # a backtest gives one to its copies, which then share work

    def __init__(
        self,
        structure: Any = "auto",
        lags: int | str = 1,
        *,
        max_lags: int | None = None,
        fit_intercept: bool = True,
        trend: bool | str = "auto",
        seasons: Any = "auto",
        recording_means: bool | str = "auto",
        standardize: bool = True,
        own_lags: str = "auto",
        lag_decay: float = 0,
        adaptive: bool | str = "auto",
        criterion: str = "auto",
        tol: float = 1e-6,
        max_iter: int = 10_000,
        progress: bool = False,
    ) -> None:
        self.structure = structure
        self.lags = lags
        self.max_lags = max_lags
        self.fit_intercept = fit_intercept
        self.trend = trend
        self.seasons = seasons
        self.recording_means = recording_means
        self.standardize = standardize
        self.own_lags = own_lags
        self.lag_decay = lag_decay
        self.adaptive = adaptive
        self.criterion = criterion
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress

    def fit(self, X: Any, y: None = None, *, exog: Any = None) -> Self:
        """Choose what was left open, and estimate the coefficients.

        Parameters
        ----------
        X : table of shape (n_times, n_series), or a list of them
            Rows are time. The tables of a list are separate recordings of one process.
        y : None
            Unused.
        exog : table of shape (n_times, n_exog), or a list of them, optional
            Series that affect the others in the same row, and are not forecast.
        """
        if y is not None:
            raise ValueError("fit takes the series alone. Give exogenous series by name, as in fit(X, exog=...).")
        settings = self._settings()
        estimate = fit_var(Sample.of(X, exog), settings, self.precedent)
        solved = estimate.solved
        self._model: Estimate | Saved = estimate
        self._describe(estimate.coefs, estimate.names, sum_of(solved.structures), solved.n_iter, solved.converged)
        warn_about_data(estimate)
        return self

    def forecast(self, steps: int, *, exog: Any = None, history: Any = None, given: Any = None) -> pd.DataFrame:
        """The expected next rows.

        Parameters
        ----------
        steps : int
            The number of rows.
        exog : table of shape (steps, n_exog)
            The exogenous series in those rows, if the model has any. If `history` ends with gaps, the history's own
            rows of them come first.
        history : table, optional
            The rows to continue, in place of the fitted data.
        given : table, optional
            What is known of the next rows already, or assumed of them, and NaN elsewhere. It may leave out series
            and rows. The other values are forecast given these.

        Returns
        -------
        DataFrame, shape (steps, n_series)
            With the next dates.
        """
        self._warn_if_unstable("forecasts")
        return self.predictor_.forecast(steps, exog, history, given)

    def forecast_interval(
        self, steps: int, level: float = 0.95, *, exog: Any = None, history: Any = None, given: Any = None
    ) -> Interval:
        """Forecasts with bounds.

        The bounds allow for the current volatility, for the residuals' real tails, for gaps in the last rows, and for
        the error in the coefficients.

        Parameters
        ----------
        steps, exog, history, given
            As for `forecast`.
        level : float
            The probability that a value lies between its bounds.

        Returns
        -------
        Interval
            The frames `mean`, `lower` and `upper`.
        """
        self._warn_if_unstable("forecasts")
        return self.predictor_.interval(steps, level, exog, history, given)

    def forecast_paths(
        self, steps: int, n_paths: int, *, exog: Any = None, given: Any = None, random_state: Any = None
    ) -> np.ndarray:
        """Draws from the distribution behind `forecast_interval`.

        Parameters
        ----------
        steps, exog, given
            As for `forecast`.
        n_paths : int
            The number of draws.
        random_state : int or Generator, optional
            The seed.

        Returns
        -------
        array, shape (n_paths, steps, n_series)
            Possible futures, in the data's units.
        """
        self._warn_if_unstable("forecasts")
        return self.predictor_.paths(steps, n_paths, exog, given, random_state)

    def simulate(self, n_times: int, *, exog: Any = None, random_state: Any = None) -> pd.DataFrame:
        """A random continuation of the fitted data, with Gaussian noise.

        Parameters
        ----------
        n_times : int
            The number of rows.
        exog, random_state
            As for `forecast_paths`.

        Returns
        -------
        DataFrame, shape (n_times, n_series)
            A new sample of the fitted process.
        """
        self._warn_if_unstable("simulations")
        return self.predictor_.simulate(n_times, exog, random_state)

    def impulse_response(
        self, steps: int, kind: str = "unit", *, shocks: Any = None, cumulative: bool = False
    ) -> np.ndarray:
        """`[h, i, j]` is the response of series i, h steps after shock j. See `VARProcess.impulse_response`."""
        self._warn_if_unstable("responses")
        return self.process_.impulse_response(steps, kind, shocks=shocks, cumulative=cumulative)

    def response_interval(
        self,
        steps: int,
        kind: str = "unit",
        *,
        shocks: Any = None,
        level: float = 0.9,
        cumulative: bool = False,
        n_draws: int = 500,
        random_state: Any = None,
    ) -> ResponseInterval:
        """Impulse responses with bands that allow for the fit's shrinkage. It needs the training data.

        Parameters
        ----------
        steps, kind, shocks, cumulative
            As for `VARProcess.impulse_response`.
        level : float
            The probability that a true response lies between its bounds, for each one by itself.
        n_draws : int
            The random draws whose quantiles are the bounds.
        random_state : int or Generator, optional
            The seed.

        Returns
        -------
        ResponseInterval
            The arrays `mean`, `lower`, `upper` and `median`, shaped as `impulse_response`, and `to_frame()`.
        """
        estimate = self._estimate("response_interval")
        self._warn_if_unstable("responses")
        return response_interval(
            estimate,
            steps,
            kind,
            shocks=shocks,
            level=level,
            cumulative=cumulative,
            n_draws=n_draws,
            random_state=random_state,
            progress=self.progress,
        )

    def variance_decomposition(self, steps: int, kind: str = "orthogonalized") -> np.ndarray:
        """`[h, i, j]` is shock j's share of i's forecast variance. See `VARProcess.variance_decomposition`."""
        self._warn_if_unstable("responses")
        return self.process_.variance_decomposition(steps, kind)

    def connectedness(
        self, steps: int = 10, kind: str = "generalized", *, bands: Any = None, sampling_rate: float | None = None
    ) -> Any:
        """The table of spillovers and its sums, or one for each band. See `VARProcess.connectedness`."""
        self._warn_if_unstable("responses")
        return self.process_.connectedness(steps, kind, bands=bands, sampling_rate=sampling_rate)

    def rolling_connectedness(
        self, X: Any, window: int = 200, steps: int = 10, kind: str = "generalized", *, every: int = 1, exog: Any = None
    ) -> pd.DataFrame:
        """Connectedness in a moving window, with one penalty for all windows. This estimator is left as it is.

        Parameters
        ----------
        X, exog
            As for `fit`, but one recording.
        window : int
            The rows in a window.
        steps, kind
            As for `VARProcess.connectedness`.
        every : int
            The rows from one window to the next. The last window always ends at the last row.

        Returns
        -------
        DataFrame
            By the date of each window's last row: "total", and each series' "to: name", "from: name" and "net: name".
        """
        settings = self._settings()
        lags = settings.lags
        if lags == "auto":
            lags = self.lags_ if hasattr(self, "lags_") else clone(self).fit(X, exog=exog).lags_
        sample = Sample.of(X, exog)
        return rolling_connectedness(sample, settings, lags, window=window, steps=steps, kind=kind, every=every)

    def spectral(self, measure: str, frequencies: Any = None, sampling_rate: float | None = None) -> Spectra:
        """`[f, i, j]` is the link from series j to series i at a frequency. See `VARProcess.spectral`."""
        self._warn_if_unstable("spectra")
        return self.process_.spectral(measure, frequencies, sampling_rate, n_rows=self.predictor_.uncertainty.n_rows)

    def power_spectrum(self, frequencies: Any = None, sampling_rate: float | None = None) -> pd.DataFrame:
        """Each series' spectral density, by frequency. See `VARProcess.power_spectrum`."""
        self._warn_if_unstable("spectra")
        return self.process_.power_spectrum(frequencies, sampling_rate)

    def network(self, fdr: float = 0.1, *, by: str = "lag", self_loops: bool = False) -> pd.DataFrame:
        """The Granger edges: which series' past helps to predict which other series, given all the rest.

        The tests run their own regression on the training data, so they do not depend on the structure or the penalty.
        They allow for trends, seasons and each recording's mean, and take more lags where the data need them.

        Parameters
        ----------
        fdr : float
            The false-discovery rate. With 1, every test is listed.
        by : {"lag", "pair"}
            Whether each lag of a pair is tested by itself, or all together.
        self_loops : bool
            Whether a series' own lags are tested too.

        Returns
        -------
        DataFrame
            With the columns source, target, lag, weight (unshrunk, in the data's units) and p_value, strongest evidence
            first. A pair has the lag and weight of its surest lag. `attrs` holds "n_tests", the "lags" that were
            tested, and the "untested" series.

        Raises
        ------
        NetworkRefused
            If the data allow no valid test.
        """
        check_fdr(fdr)
        one_of("by", by, ("lag", "pair"))
        return lagged_edges(self._whitened("network"), fdr, by, self_loops)

    def instantaneous_network(self, fdr: float = 0.1) -> pd.DataFrame:
        """The links within one step: pairs whose shocks are correlated, given the past and all the other shocks.

        Parameters
        ----------
        fdr : float
            As for `network`, whose refusals and `attrs` it shares.

        Returns
        -------
        DataFrame
            With the columns source, target, weight (the partial correlation) and p_value. A link has no direction,
            and each pair comes once.
        """
        check_fdr(fdr)
        return instantaneous_edges(self._whitened("instantaneous_network"), fdr)

    def _whitened(self, method: str) -> Whitened:
        sample = self._estimate(method).sample()
        # Lags that were chosen to forecast may be many and heavily shrunk, so the tests choose their own.
        lags = 1 if self.lags == "auto" else self.lags_
        return Whitened.of(sample, lags, self.lags_, self.trend, self.seasons)

    def backtest(
        self,
        X: Any,
        n_test: int | None = None,
        *,
        horizon: int | Sequence[int] = 1,
        refit_every: int | None = None,
        exog: Any = None,
        rivals: Mapping[str, Forecaster] | None = None,
    ) -> Backtest:
        """Forecast the last rows of X beside plain baselines. This estimator is left as it is.

        Every method is tuned and fitted afresh, on earlier rows only. The methods are "var", "mean", "last" (the last
        value) and "ar" (each series on its own lags, at its own order).

        Parameters
        ----------
        X, n_test, horizon, refit_every, exog
            See `lagspec.var.evaluation.backtest`.
        rivals : mapping from names to forecasters, optional
            More methods, such as other VARs.
        """
        methods: dict[str, Any] = {"var": self, "mean": Mean(), "last": LastValue(), "ar": Autoregression()}
        return backtest({**methods, **(rivals or {})}, X, n_test, horizon=horizon, refit_every=refit_every, exog=exog)

    def summary(self) -> str:
        """What was fitted, in a few lines."""
        model = self._fitted
        return model.summary if isinstance(model, Saved) else summarize(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to an .npz file that `lagspec.load` opens.

        Of the data, the file holds only the dates, and the last rows that a forecast starts from.

        Parameters
        ----------
        path : str or path
            An earlier file there is replaced only once the new one is whole.
        """
        saved = Saved(self.predictor_, self.sparse_, self.low_rank_, self.scale_, self.path_, self.summary())
        state = {
            "parameters": self.get_params(deep=False) | {"structure": structure_to_state(self.structure)},
            "structure": structure_to_state(self.structure_),
            "n_iter": self.n_iter_,
            "converged": self.converged_,
            **saved.to_state(),
        }
        write_model(path, "VAR", state)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The model whose state `save` wrote. Call `lagspec.load` rather than this."""
        parameters = state["parameters"]
        model = cls(**parameters | {"structure": structure_from_state(parameters["structure"])})
        model._model = Saved.from_state(state)
        process = model._model.process
        structure = structure_from_state(state["structure"])
        model._describe(process.coefs, process.names, structure, state["n_iter"], state["converged"])
        return model

    @property
    def process_(self) -> VARProcess:
        """The fitted model, apart from its data."""
        return self._fitted.process

    @property
    def predictor_(self) -> Predictor:
        """The process together with all else that forecasts need."""
        return self._fitted.predictor

    @property
    def estimate_(self) -> Estimate:
        """The solution beside its training data, from which a backtest takes only what it needs."""
        return self._estimate("estimate_")

    @property
    def intercept_(self) -> np.ndarray:
        """The constant in each series' equation, shape (n_series,)."""
        return self.process_.intercept

    @property
    def exog_coefs_(self) -> np.ndarray:
        """The effect of each exogenous series on each series in the same row, shape (n_series, n_exog)."""
        return self.process_.exog_coefs.to_numpy()

    @property
    def noise_covariance_(self) -> np.ndarray:
        """The residuals' covariance, by their degrees of freedom, and after a penalty less chance correlations."""
        return self.process_.noise_covariance

    @property
    def spectral_radius_(self) -> float:
        """The factor by which the slowest pattern shrinks in each row."""
        return self.process_.spectral_radius

    @property
    def is_stable_(self) -> bool:
        """Whether shocks die out."""
        return self.process_.is_stable

    @property
    def low_rank_(self) -> np.ndarray:
        """The part of `coefs_` that `LowRank` fitted."""
        return self._fitted.low_rank

    @property
    def sparse_(self) -> np.ndarray:
        """The part of `coefs_` that any other structure fitted."""
        return self._fitted.sparse

    @property
    def scale_(self) -> np.ndarray:
        """What each series was divided by before fitting."""
        return self._fitted.scale

    @property
    def path_(self) -> pd.DataFrame:
        """A row for every fit that tuning tried, with its score."""
        return self._fitted.path

    @property
    def residuals_(self) -> pd.DataFrame:
        """The fitted rows less their predictions."""
        estimate = self._estimate("residuals_")
        design = estimate.design
        residuals = pd.DataFrame(estimate.residuals, estimate.times[design.rows], self.names_)
        return residuals if design.observed is None else residuals.where(design.observed)

    @property
    def completed_(self) -> pd.DataFrame:
        """The last rows of the data, with any missing values estimated: what forecasts start from."""
        return pd.DataFrame(self.predictor_.origin.rows, self.predictor_.tail.times, self.names_)

    @property
    def _fitted(self) -> Estimate | Saved:
        check_is_fitted(self)
        return self._model

    def _settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def _estimate(self, purpose: str) -> Estimate:
        model = self._fitted
        if isinstance(model, Saved):
            raise NoTrainingData(f"{purpose} needs the training data, which a loaded model lacks. Fit it again.")
        return model

    def _describe(self, coefs: np.ndarray, names: pd.Index, structure: Any, n_iter: int, converged: bool) -> None:
        self.coefs_ = coefs
        self.lags_ = len(coefs)
        self.names_ = names
        self.n_features_in_ = len(names)
        self.structure_ = structure
        self.n_iter_ = n_iter
        self.converged_ = converged

    def _warn_if_unstable(self, results: str) -> None:
        if not self.is_stable_:
            warnings.warn(
                f"The fit is unstable (spectral radius {self.spectral_radius_:.3f}), so its {results} explode. "
                "Difference the series, or raise the penalty.",
                DataWarning,
                stacklevel=3,
            )


class NoTrainingData(ValueError, AttributeError):
    """A loaded model was asked for something that needs its training data."""
