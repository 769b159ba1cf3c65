"""The VAR estimator."""

import operator
import warnings
from dataclasses import dataclass, fields
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lagspec.checks import DataWarning, one_of, some, whole_number
from lagspec.clock import following
from lagspec.memory import require_memory
from lagspec.optim.stopping import total
from lagspec.optim.structures import GroupSparse, LowRank, Sparse
from lagspec.series import Recordings, as_recordings
from lagspec.var import dynamics
from lagspec.var.backtest import Backtest, rolling_backtest
from lagspec.var.checks import warn_about_data
from lagspec.var.fitted import Fit
from lagspec.var.fitting import Settings, fit_var
from lagspec.var.network import edges
from lagspec.var.summary import summarize


@dataclass(frozen=True)
class Interval:
    """Forecasts with their lower and upper bounds."""

    mean: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame


class VAR(BaseEstimator):
    """The vector autoregression xₜ = c + A₁xₜ₋₁ + … + A_lags xₜ₋lags + B·exogₜ + noise, with structured A.

    Parameters
    ----------
    structure : `Sparse`, `GroupSparse`, `LowRank`, a sum of them, a name such as "sparse+low-rank", or None
        for least squares. A block with neither alpha nor radius is tuned.
    lags : a number, or "auto" to compare 1 to `max_lags` (by default up to 12, as the rows allow).
    standardize : apply the structure to series of unit variance, so that units do not matter.
    own_lags : "penalized", "free", or "auto" to let tuning compare the two.
    adaptive : whether tuning adds a reweighted second stage; "auto" keeps it if it scores better.
    criterion : "validation" on later rows, "aic" or "bic". "auto" validates, but least squares uses BIC.
    tol : the objective ends within this of its minimum, relative.
    progress : count the steps of tuning and solving on standard error.

    Attributes
    ----------
    coefs_ : shape (lags, n_series, n_series), in the data's units; [l, i, j] is series j's effect on series i.
    sparse_, low_rank_ : the parts of `coefs_`, zero if the structure has no such part.
    intercept_, exog_coefs_ : shapes (n_series,) and (n_series, n_exog).
    structure_, lags_ : what was chosen. Fitting with them gives the same coefficients.
    path_ : a row for every fit that tuning tried, with its score.
    n_iter_, converged_ : how the final solver ended.
    """

    def __init__(
        self,
        structure: Any = "sparse",
        lags: int | str = 1,
        *,
        max_lags: int | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        own_lags: str = "auto",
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
        self.standardize = standardize
        self.own_lags = own_lags
        self.adaptive = adaptive
        self.criterion = criterion
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress

    def fit(self, X: Any, y: None = None, *, exog: Any = None) -> Self:
        """Fit to a table (n_times, n_series), or to a list of recordings. `exog` has the same rows; `y` is unused."""
        series = as_recordings(X)
        free, exog_names = self._free(series, exog)
        self._fitted = fitted = fit_var(self._settings, series, free)
        self.names_, self.n_features_in_ = series.names, len(series.names)
        self.coefs_, self.lags_ = fitted.coefs, fitted.design.lags
        self.structure_ = reduce(operator.add, fitted.blocks) if fitted.blocks else None
        self.n_iter_, self.converged_ = fitted.n_iter, fitted.converged
        warn_about_data(self._fitted.design, series.names)
        self._exog_names = exog_names
        # A copy, as forecasts must not change when the caller's array does. Only gaps make older rows matter.
        first = max(series.starts[-1], len(free) - self.lags_ if self._fitted.design.missing is None else 0)
        self._recent = (series.values[first:].copy(), free[first:], series.times[-1])
        self._index = series.times[0].append(series.times[1:]) if series.is_list else series.times[0]
        return self

    def forecast(self, steps: int, *, exog: Any = None, history: Any = None) -> pd.DataFrame:
        """The next `steps` rows after the fitted data, or after `history`. `exog` gives their exogenous values."""
        fitted = self._stable_fit("forecasts")
        values, free, times = self._recent
        if history is not None:
            series = as_recordings(history, self.names_)
            values, times = series.values[series.starts[-1] :], series.times[-1]
            free = np.broadcast_to(fitted.design.free.mean(axis=0), (len(values), free.shape[1]))
        path = dynamics.run(fitted.coefs, fitted.filled(values, free), self._inputs(steps, exog))
        return pd.DataFrame(path, following(times, steps), self.names_)

    def forecast_interval(self, steps: int, level: float = 0.95, *, exog: Any = None, history: Any = None) -> Interval:
        """Forecasts with Gaussian intervals that allow for the noise and for the error in the coefficients."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
        mean, fitted = self.forecast(steps, exog=exog, history=history), self._fitted
        shocks = dynamics.responses(fitted.coefs, fitted.error_factor, steps - 1)
        variance = np.cumsum([np.einsum("ij,ij->i", response, response) for response in shocks], axis=0)
        half = ndtri((1 + level) / 2) * np.sqrt(variance)
        return Interval(mean, mean - half, mean + half)

    def impulse_response(self, steps: int, kind: str = "unit", *, shocks: Any = None) -> np.ndarray:
        """Shape (steps + 1, n_series, n_shocks): [h, i, j] is series i's response h steps after shock j.

        A shock is of one "unit", or of one standard deviation: "orthogonalized" in the order of the columns,
        or "generalized", which needs no order. `shocks` lists the series to shock; by default all.
        """
        one_of("kind", kind, ("unit", "orthogonalized", "generalized"))
        fitted, n_series = self._stable_fit("responses"), len(self.names_)
        columns = np.arange(n_series) if shocks is None else self.names_.get_indexer(shocks)
        if (columns < 0).any():
            raise ValueError(f"There is no series named {some(np.asarray(shocks)[columns < 0])}.")
        shape = (whole_number("steps", steps, 0) + 1, n_series, len(columns))
        require_memory(8.0 * np.prod(shape), "This impulse response")
        result = np.empty(shape)
        impact = dynamics.impact_matrix(fitted.noise_factor, kind, columns)
        for step, response in enumerate(dynamics.responses(fitted.coefs, impact, steps)):
            result[step] = response
        return result

    def variance_decomposition(self, steps: int, kind: str = "orthogonalized") -> np.ndarray:
        """Shape (steps, n_series, n_series): [h, i, j] is shock j's share of i's (h + 1)-step forecast variance.

        Generalized shares are scaled to sum to one, as in Diebold and Yilmaz (2012).
        """
        one_of("kind", kind, ("orthogonalized", "generalized"))
        shares = self.impulse_response(whole_number("steps", steps) - 1, kind)
        np.square(shares, out=shares)
        for step in range(1, steps):
            shares[step] += shares[step - 1]
        sums = shares.sum(axis=2, keepdims=True)
        return np.divide(shares, np.where(sums > 0, sums, 1), out=shares)

    def simulate(self, n_times: int, *, exog: Any = None, random_state: Any = None) -> pd.DataFrame:
        """A random continuation of the fitted data, with Gaussian noise."""
        path = self._paths(self._stable_fit("simulations").noise_factor, n_times, 1, exog, random_state)[0]
        return pd.DataFrame(path, following(self._recent[2], n_times), self.names_)

    def forecast_paths(self, steps: int, n_paths: int, *, exog: Any = None, random_state: Any = None) -> np.ndarray:
        """Draws from the distribution behind `forecast_interval`, shape (n_paths, steps, n_series)."""
        return self._paths(self._stable_fit("forecasts").error_factor, steps, n_paths, exog, random_state)

    def network(self, fdr: float = 0.1, *, self_loops: bool = False) -> pd.DataFrame:
        """Granger edges at this false-discovery rate: source, target, lag, weight (debiased) and p_value.

        Raises `NetworkRefused` where no valid test exists. `fdr=1` lists every test.
        """
        check_is_fitted(self)
        if not 0 < fdr <= 1:
            raise ValueError(f"fdr must be above 0 and at most 1, not {fdr!r}.")
        fitted = self._fitted
        is_sparse = bool(fitted.blocks) and all(isinstance(b, Sparse | GroupSparse) for b in fitted.blocks)
        return edges(fitted.design, total(fitted.parts), is_sparse, self.names_, fdr, self_loops)

    def backtest(
        self, X: Any, n_test: int | None = None, *, horizon: int = 1, refit_every: int | None = None, exog: Any = None
    ) -> Backtest:
        """Forecast the last `n_test` rows (a fifth by default) beside the mean, the last value and per-series AR.

        The model is tuned and fitted afresh, on earlier rows only, every `refit_every` rows (five times by
        default). This estimator is left as it is.
        """
        series = as_recordings(X)
        free = self._free(series, exog)[0]
        return rolling_backtest(partial(fit_var, self._settings), series, free, n_test, horizon, refit_every)

    def summary(self) -> str:
        """What was fitted, in a few lines."""
        check_is_fitted(self)
        return summarize(self._fitted, self.names_)

    @property
    def intercept_(self) -> np.ndarray:
        on_free = self._fitted.on_free
        return on_free[0] if len(on_free) > len(self._exog_names) else np.zeros(len(self.names_))

    @property
    def exog_coefs_(self) -> np.ndarray:
        on_free = self._fitted.on_free
        return on_free[len(on_free) - len(self._exog_names) :].T

    @property
    def scale_(self) -> np.ndarray:
        """What each series was divided by before fitting."""
        return self._fitted.design.spread

    @property
    def sparse_(self) -> np.ndarray:
        return self._part(Sparse | GroupSparse)

    @property
    def low_rank_(self) -> np.ndarray:
        return self._part(LowRank)

    @property
    def residuals_(self) -> pd.DataFrame:
        design = self._fitted.design
        residuals = pd.DataFrame(self._fitted.residuals, self._index[design.rows], self.names_)
        return residuals if design.observed is None else residuals.where(design.observed)

    @property
    def completed_(self) -> pd.DataFrame:
        """The last rows of the data, with any missing values predicted: what forecasts start from."""
        values, free, times = self._recent
        return pd.DataFrame(self._fitted.filled(values, free)[self.lags_ :], times[-len(values) :], self.names_)

    @property
    def noise_covariance_(self) -> np.ndarray:
        """The residuals' covariance, corrected for the degrees of freedom."""
        return self._fitted.noise_factor @ self._fitted.noise_factor.T

    @property
    def path_(self) -> pd.DataFrame:
        return pd.DataFrame(self._fitted.path)

    @property
    def spectral_radius_(self) -> float:
        return self._fitted.spectral_radius

    @property
    def is_stable_(self) -> bool:
        return self.spectral_radius_ < 1

    @property
    def _settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def _free(self, series: Recordings, exog: Any) -> tuple[np.ndarray, pd.Index]:
        """The unpenalised predictors, and the names of the exogenous ones."""
        constant = np.ones((len(series.values), int(self.fit_intercept)))
        if exog is None:
            return constant, pd.RangeIndex(0)
        extra = as_recordings(exog)
        if [len(times) for times in extra.times] != [len(times) for times in series.times]:
            raise ValueError(f"exog must have a row for each row of the series ({len(series.values)} in all).")
        for own, other in zip(series.times, extra.times, strict=True):
            is_dated = isinstance(other, pd.DatetimeIndex | pd.PeriodIndex) and series.is_frame
            if (is_dated or series.was_sorted or extra.was_sorted) and not own.equals(other):
                raise ValueError("exog must have the same dates as the series.")
        return np.hstack([constant, _complete_values(extra)]), extra.names

    def _inputs(self, steps: int, exog: Any) -> np.ndarray:
        """The intercept's and the exogenous series' part of the next rows."""
        inputs = np.tile(self.intercept_, (whole_number("steps", steps), 1))
        if (exog is None) != self._exog_names.empty:
            raise ValueError("Give exog, with a row for each step, if and only if the model was fitted with exog.")
        if exog is not None:
            values = _complete_values(as_recordings(exog, self._exog_names))
            if len(values) != steps:
                raise ValueError(f"exog has {len(values)} rows for {steps} steps.")
            inputs += values @ self.exog_coefs_.T
        return inputs

    def _paths(self, factor: np.ndarray, steps: int, n_paths: int, exog: Any, random_state: Any) -> np.ndarray:
        inputs, rng = self._inputs(steps, exog), np.random.default_rng(random_state)
        noise = rng.standard_normal((steps * whole_number("n_paths", n_paths), factor.shape[1])) @ factor.T
        inputs = inputs[:, :, None] + noise.reshape(steps, n_paths, -1).transpose(0, 2, 1)
        return dynamics.run(self.coefs_, self._fitted.filled(*self._recent[:2]), inputs).transpose(2, 0, 1)

    def _part(self, kind: Any) -> np.ndarray:
        fitted = self._fitted
        parts = [part for block, part in zip(fitted.blocks, fitted.parts, strict=False) if isinstance(block, kind)]
        return fitted.in_units(total(parts)) if parts else np.zeros_like(self.coefs_)

    def _stable_fit(self, what: str) -> Fit:
        check_is_fitted(self)
        if not self.is_stable_:
            message = f"The fit is unstable (spectral radius {self.spectral_radius_:.3f}), so its {what} explode."
            warnings.warn(f"{message} Difference the series, or raise the penalty.", DataWarning, stacklevel=3)
        return self._fitted


def _complete_values(exog: Recordings) -> np.ndarray:
    if np.isnan(exog.values).any():
        row, column = np.argwhere(np.isnan(exog.values))[0]
        raise ValueError(f"exog is missing in column {exog.names[column]!r} at row {row}.")
    return exog.values
