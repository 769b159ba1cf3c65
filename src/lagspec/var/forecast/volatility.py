"""How the size of the errors changes over time. All series share one model of it."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from lagspec.kernels import kernel

# The models that are compared: how slowly the average of squares forgets, how much of the variance it decides,
# and how much of it is the mean over all series.
MEMORIES = (0.8, 0.9, 0.95, 0.98)
SHARES = (0.3, 0.6, 0.8, 0.95)
POOLINGS = (0.0, 0.5, 1.0)

LEAST_EVIDENCE = 20  # twice the gain in log likelihood; the best of these models seldom gains 10 by chance
LARGEST_SQUARE = 25  # one error of over five standard deviations is an outlier, and says no more of the next
MOST_ROWS = 2000  # the last rows that the models are compared on,
MOST_SERIES = 64  # and the number of series


@dataclass(frozen=True)
class Volatility:
    """A GARCH(1, 1) model (Bollerslev 1986) of errors in units of their usual size.

    The variance of the next error is 1 − share + share × the exponential average of the squares so far.

    Attributes
    ----------
    memory, share, pooling : float
        See `MEMORIES`. With a share of 0 the variance is constant.
    """

    memory: float
    share: float
    pooling: float

    @classmethod
    def fit(cls, errors: np.ndarray) -> Self:
        """Depart from a constant variance as far as these, of shape (n_rows, n_series), clearly do.

        They are in units of each series' standard deviation, and NaN where missing.
        """
        errors = errors[-MOST_ROWS:, :: errors.shape[1] // MOST_SERIES + 1]
        is_seen = ~np.isnan(errors)
        squares = np.minimum(np.square(errors[is_seen]), LARGEST_SQUARE).astype(np.float32)  # for quicker logarithms
        best = (0.0, 0.0, 0.0)
        least = squares.sum() - LEAST_EVIDENCE
        for memory, pooling in product(MEMORIES, POOLINGS):
            averages = _averages(errors, memory, pooling)[:-1][is_seen].astype(np.float32)
            for share in SHARES:
                candidate = 1 - share + share * averages
                deviance = np.sum(np.log(candidate) + squares / candidate)
                if deviance < least:
                    best = (memory, share, pooling)
                    least = deviance
        return cls(*best)

    def variances(self, errors: np.ndarray) -> np.ndarray:
        """The variance in each row of these errors and in the row after them, relative to the usual one."""
        if not self.share:
            return np.ones((len(errors) + 1, errors.shape[1]))
        return 1 - self.share + self.share * _averages(errors, self.memory, self.pooling)

    @property
    def persistence(self) -> float:
        """The share of a departure from the usual variance that is expected to be left one row later."""
        return self.memory + self.share * (1 - self.memory)


STEADY = Volatility(0.0, 0.0, 0.0)


def _averages(errors: np.ndarray, memory: float, pooling: float) -> np.ndarray:
    """The exponential average of the squares before each row, and after the last: shape (n_rows + 1, n_series)."""
    squares = np.minimum(np.square(errors), LARGEST_SQUARE)
    is_seen = ~np.isnan(squares)
    common = np.nansum(squares, axis=1, keepdims=True) / is_seen.sum(axis=1, keepdims=True).clip(1)
    averages = np.ones((len(errors) + 1, errors.shape[1]))
    _accumulate(np.ascontiguousarray((1 - pooling) * squares + pooling * common), memory, averages)
    return averages


@kernel
def _accumulate(squares: np.ndarray, memory: float, averages: np.ndarray) -> None:
    """Fill in all rows of `averages` but the first. A missing square leaves its average as it is."""
    for row in range(len(squares)):
        for series in range(squares.shape[1]):
            before = averages[row, series]
            square = squares[row, series]
            averages[row + 1, series] = before if np.isnan(square) else memory * before + (1 - memory) * square
