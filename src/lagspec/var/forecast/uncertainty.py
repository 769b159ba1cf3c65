"""What a fit knows about its forecast errors, beyond the noise of its process."""

from dataclasses import dataclass

import numpy as np

from lagspec.var.forecast.volatility import Volatility
from lagspec.var.noise import Noise
from lagspec.var.process import VARProcess


@dataclass(frozen=True)
class Uncertainty:
    """Summaries of the training data that intervals and gaps need.

    Attributes
    ----------
    n_rows : int
        The rows behind the noise covariance.
    inflation : array, shape (n_series,)
        How much the error in the coefficients widens each series' noise.
    bias : array, shape (n_series,)
        How far a sample of this length tends to understate each series' own first lag.
    level, spread : arrays, shape (n_series,)
        Each series' mean and standard deviation: what is known of a value when nothing before it is.
    whitener : array, shape (n_deterministic, n_directions)
        The root of the inverse of the deterministic predictors' sums of squares and products. Its first row is that of
        the constant, and is zero if there is none.
    between : array, shape (n_series,)
        The variance of the recordings' own intercepts, over that of the noise. It is zero if they share one.
    volatility : Volatility
    bounds : array, shape (2, n_series)
        The values beyond which the fit clipped outliers. They are infinite if it did not.
    """

    n_rows: int
    inflation: np.ndarray
    bias: np.ndarray
    level: np.ndarray
    spread: np.ndarray
    whitener: np.ndarray
    between: np.ndarray
    volatility: Volatility
    bounds: np.ndarray

    def one_step(self, process: VARProcess, is_conditioned: bool = False) -> Noise:
        """The errors one step ahead. To condition some series on others, their correlations are first shrunk."""
        noise = process.noise.shrunk(self.n_rows) if is_conditioned else process.noise
        return Noise(self.inflation[:, None] * noise.factor)

    def carrier(self, process: VARProcess) -> VARProcess:
        """The process that carries errors forward: the fitted one, with its `bias` made up for."""
        coefs = process.coefs.copy()
        coefs[0] += np.diag(self.bias)
        return VARProcess(coefs, noise_covariance=process.noise)

    def without_passed_outliers(self, rows: np.ndarray) -> np.ndarray:
        """The rows that forecasts start from, of shape (..., n_rows, n_series), clipped as those of the fit were.

        A series whose last value is beyond its bounds is left as it is, as it may have moved for good.
        """
        clipped = rows.clip(*self.bounds)
        has_returned = clipped[..., -1:, :] == rows[..., -1:, :]
        return np.where(has_returned, clipped, rows)

    def extrapolation(self, predictors: np.ndarray) -> np.ndarray:
        """Rows of terms and exogenous series, whitened so that a row's squared norm is its leverage."""
        return self.whitener[0] + predictors @ self.whitener[1:]

    def weight_of_residual(self, n_residuals: np.ndarray) -> np.ndarray:
        """What a recording's sum of residuals is multiplied by, to estimate its own intercept.

        This is the best linear predictor of a random effect. It is also that estimate's variance over the noise's.
        """
        return self.between / (1 + n_residuals * self.between)
