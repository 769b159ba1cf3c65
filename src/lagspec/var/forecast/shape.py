"""The shape of the errors' distribution, pooled over the series."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from lagspec.var.forecast.volatility import LARGEST_SQUARE

FEWEST_FOR_TAILS = 300  # errors; fewer cannot place a 95% quantile
KURTOSIS_ERRORS = 4  # standard errors above the Gaussian kurtosis, past which the tails are taken from the data
LEAST_BEYOND = 10  # errors beyond the highest quantile that is taken from them
GAUSSIAN_SIZES = np.linspace(0, 4, 41)


@dataclass(frozen=True)
class Shape:
    """How large errors are, in units of their standard deviation at the time.

    Attributes
    ----------
    sizes : array
        The quantiles of their absolute values that stand where `GAUSSIAN_SIZES` do for Gaussian errors.
    root_mean_square : float
    """

    sizes: np.ndarray
    root_mean_square: float

    def updated(self, errors: np.ndarray) -> Self:
        """The tails of these errors, which may hold NaN, if they are enough to show any. Otherwise these tails."""
        sizes = np.abs(errors[~np.isnan(errors)])
        if len(sizes) < FEWEST_FOR_TAILS or not sizes.any():
            return self
        kurtosis = np.mean(sizes**4) / np.mean(sizes**2) ** 2
        if kurtosis < 3 + KURTOSIS_ERRORS * (24 / len(sizes)) ** 0.5:
            return type(self)(GAUSSIAN_SIZES, 1.0)
        ordered = np.sort(sizes)[:-LEAST_BEYOND]
        gaussian = ndtri(0.5 + 0.5 * np.arange(1, len(ordered) + 1) / (len(sizes) + 1))
        quantiles = np.interp(GAUSSIAN_SIZES, gaussian, ordered, left=0) * np.maximum(GAUSSIAN_SIZES / gaussian[-1], 1)
        return type(self)(quantiles, float(np.sqrt(np.mean(np.minimum(sizes**2, LARGEST_SQUARE)))))

    def size(self, gaussian_size: np.ndarray | float, concentration: np.ndarray) -> np.ndarray:
        """The size of error that is as rare as `gaussian_size` is for Gaussian errors.

        `concentration` is 1 for a single shock, and 1/k for the sum of k equal ones, which is closer to Gaussian.
        """
        within = np.interp(gaussian_size, GAUSSIAN_SIZES, self.sizes)
        single = within * np.maximum(gaussian_size / GAUSSIAN_SIZES[-1], 1)
        return concentration * single + (1 - concentration) * self.root_mean_square * gaussian_size


GAUSSIAN = Shape(GAUSSIAN_SIZES, 1.0)
