"""Rolling out-of-sample forecasts, beside three plain baselines."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagspec.checks import whole_number
from lagspec.series import Recordings
from lagspec.var.fitted import Fit
from lagspec.var.least_squares import fit_own_lags


@dataclass(frozen=True)
class Backtest:
    """Out-of-sample results. Methods are "var", "mean", "last" and "ar" (each series on its own lags).

    Attributes
    ----------
    errors : for each method, actual less forecast, in the data's units.
    by_series : mean squared errors, each divided by the series' variance before the first forecast.
    """

    errors: dict[str, pd.DataFrame]
    by_series: pd.DataFrame

    @property
    def scores(self) -> pd.DataFrame:
        """Each method's average scaled squared error, its R² against forecasting the mean, and the median error."""
        error = self.by_series.mean().rename_axis("method")
        return pd.DataFrame({"scaled_mse": error, "r2": 1 - error / error["mean"], "median": self.by_series.median()})


def rolling_backtest(
    fit: Callable[[Recordings, np.ndarray], Fit],
    series: Recordings,
    free: np.ndarray,
    n_test: int | None,
    horizon: int,
    refit_every: int | None,
) -> Backtest:
    """Forecast each of the last `n_test` rows from `horizon` rows before it, fitting on earlier rows only."""
    values, n_times = series.values, len(series.values)
    n_test = max(n_times // 5, 1) if n_test is None else whole_number("n_test", n_test)
    refit_every = -(-n_test // 5) if refit_every is None else whole_number("refit_every", refit_every)
    first = n_times - n_test
    if first - whole_number("horizon", horizon) < 2:
        raise ValueError(f"n_test={n_test} at horizon {horizon} leaves too few of the {n_times} rows to fit on.")
    forecasts = {method: np.full((n_test, values.shape[1]), np.nan) for method in ("var", "mean", "last", "ar")}
    forecasts["last"] = pd.DataFrame(values).ffill().to_numpy()[first - horizon : n_times - horizon]
    for begin in range(first, n_times, refit_every):
        end, known = min(begin + refit_every, n_times), begin - horizon + 1
        live = np.flatnonzero(np.count_nonzero(~np.isnan(values[:known]), axis=0) > 1)
        past = values[:known, live]
        starts = series.starts[series.starts < known]
        model = fit(replace(series, values=past, names=series.names[live], starts=starts), free[:known])
        own = Fit(model.design, [], [fit_own_lags(model.design)])
        rows = slice(begin - first, end - first)
        forecasts["mean"][rows, live] = np.nanmean(past, axis=0)
        for method, fitted in (("var", model), ("ar", own)):
            forecasts[method][rows, live] = fitted.rolling(values[:end, live], free, series.starts, begin, horizon)
    # The VAR has no forecast for the first rows of a stretch, so no method is scored there.
    actual = np.where(np.isnan(forecasts["var"]), np.nan, values[first:])
    index = series.times[0].append(series.times[1:])[first:]
    errors = {method: pd.DataFrame(actual - forecast, index, series.names) for method, forecast in forecasts.items()}
    before = pd.DataFrame(values[:first], columns=series.names)
    variance = before.var(ddof=0).where(before.max() > before.min())
    return Backtest(errors, pd.DataFrame({method: (e**2).mean() / variance for method, e in errors.items()}))
