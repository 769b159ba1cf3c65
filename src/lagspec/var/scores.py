"""The result of a backtest: errors, scores, and whether a gain is beyond chance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.fft import dct
from scipy.special import stdtr

from lagspec.checks import one_of

FDR = 0.1  # of the series whose gain or loss is called beyond chance
FEWEST_DEGREES = 2  # of the test; so few rows can show nothing


@dataclass(frozen=True)
class Backtest:
    """Out-of-sample results of several methods, all scored on the same values.

    Everything but `by_horizon` is for one horizon: the first that was asked for, or the one given to `at`.

    Attributes
    ----------
    all_errors : dict
        For each horizon, the `errors`.
    variance : Series
        Each series' variance before the first forecast, which scales its errors.
    horizon : int
    """

    all_errors: dict[int, dict[str, pd.DataFrame]]
    variance: pd.Series
    horizon: int

    def at(self, horizon: int) -> Self:
        """The results at another of the horizons."""
        one_of("horizon", horizon, self.all_errors)
        return replace(self, horizon=horizon)

    @property
    def errors(self) -> dict[str, pd.DataFrame]:
        """For each method, actual less forecast, in the data's units."""
        return self.all_errors[self.horizon]

    @property
    def by_series(self) -> pd.DataFrame:
        """Mean squared errors over `variance`, with a row for each series and a column for each method."""
        return pd.DataFrame({method: (errors**2).mean() / self.variance for method, errors in self.errors.items()})

    @property
    def scores(self) -> pd.DataFrame:
        """Each method's average scaled squared error, its R² against the method "mean", and the median error."""
        by_series = self.by_series
        error = by_series.mean().rename_axis("method")
        r2 = 1 - error / error.get("mean", np.nan)
        return pd.DataFrame({"scaled_mse": error, "r2": r2, "median": by_series.median()}, error.index)

    @property
    def by_horizon(self) -> pd.DataFrame:
        """The `scores` of every horizon, with the columns horizon and method first."""
        return pd.concat(
            {horizon: self.at(horizon).scores for horizon in self.all_errors}, names=["horizon", "method"]
        ).reset_index()

    def gains(self, method: str = "var", rival: str = "ar") -> pd.DataFrame:
        """How much one method gains on another, series by series.

        Parameters
        ----------
        method, rival : str
            Two of the methods.

        Returns
        -------
        DataFrame with a row for each series
            `gain` is the share of the rival's squared error that is saved, and is negative for a loss. `p_value` is
            that of Diebold and Mariano's (1995) two-sided test. `beyond_chance` marks those that pass at a
            false-discovery rate of 10%.
        """
        from scipy.stats import false_discovery_control  # slow to import, and no fit needs it

        savings = self._savings(method, rival)
        p_values = savings.apply(_p_value, horizon=self.horizon)
        is_beyond = false_discovery_control(p_values.fillna(1).to_numpy()) <= FDR
        return pd.DataFrame({"gain": savings.mean(), "p_value": p_values, "beyond_chance": is_beyond})

    def overall_gain(self, method: str = "var", rival: str = "ar") -> tuple[float, float]:
        """The mean of the series' `gains`, and the p-value of the same test on it."""
        savings = self._savings(method, rival)
        return float(savings.mean().mean()), _p_value(savings.mean(axis=1), self.horizon)

    def _savings(self, method: str, rival: str) -> pd.DataFrame:
        """The rival's squared errors less the method's, over the mean of the rival's."""
        one_of("method", method, self.errors)
        one_of("rival", rival, self.errors)
        theirs = self.errors[rival] ** 2
        return (theirs - self.errors[method] ** 2) / theirs.mean().where(self.variance > 0)


def _p_value(savings: pd.Series, horizon: int) -> float:
    """The test that savings have mean zero, when each may be correlated with its neighbours.

    Their long-run variance is the mean square of their first few cosine coefficients, which makes the ratio
    Student's t even in short samples (Lazarus, Lewis, Stock and Watson 2018).
    """
    values = savings.dropna().to_numpy()
    n_rows = len(values)
    degrees = int(min(0.4 * n_rows ** (2 / 3), n_rows / (2 * horizon)))
    if degrees < FEWEST_DEGREES or np.ptp(values) == 0:
        return np.nan
    coefficients = dct(values, norm="ortho")
    ratio = coefficients[0] / np.sqrt(np.mean(coefficients[1 : degrees + 1] ** 2))
    return float(2 * stdtr(degrees, -abs(ratio)))
