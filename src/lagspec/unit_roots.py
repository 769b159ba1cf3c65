"""Series that wander, as prices do."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning, some

LEAST_PERSISTENCE = 0.95  # a short series cannot reject a unit root whatever it is, so it must reach this too
CRITICAL_VALUE = -20.7  # of n(ρ − 1) at 1%, with a constant (Fuller 1996, table 10.A.1)
CONSTANT = 1e-6  # of the squared mean; a smaller variance is rounding
# A wandering series keeps its level for a twentieth of its rows or more, so it shows in so many that are evenly spaced.
# If no autocorrelation there reaches this, the other rows are not read.
SAMPLED_ROWS = 256
CLEARLY_STATIONARY = 0.6


def wandering(now: np.ndarray, before: np.ndarray, counts: Any) -> np.ndarray:
    """Which series have an autocorrelation ρ near 1 that Dickey and Fuller's test accepts as a unit root.

    Parameters
    ----------
    now, before : arrays, shape (n_rows, n_series)
        Rows and their predecessors, with zeros in the rows that a series does not use.
    counts : int or array of shape (n_series,)
        The number of rows in use.

    Returns
    -------
    array of bool, shape (n_series,)
    """
    stride = len(now) // SAMPLED_ROWS
    if stride > 2:
        some = slice(None, None, stride)
        _, variance, covariance = _moments(now[some], before[some], len(now[some]))
        if (covariance < CLEARLY_STATIONARY * variance).all():
            return np.zeros(now.shape[1], bool)
    counts = np.maximum(counts, 1)
    mean, variance, covariance = _moments(now, before, counts)
    least = np.maximum(LEAST_PERSISTENCE, 1 + CRITICAL_VALUE / counts)
    return (variance > CONSTANT * mean**2) & (covariance > least * variance)


def _moments(now: np.ndarray, before: np.ndarray, counts: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean and variance of `before`, and its covariance with `now`."""
    ones = np.ones(len(now), now.dtype)
    mean_now = ones @ now / counts
    mean_before = ones @ before / counts
    variance = np.einsum("ij,ij->j", before, before) / counts - mean_before**2
    covariance = np.einsum("ij,ij->j", now, before) / counts - mean_now * mean_before
    return mean_before, variance, covariance


def warn_about_unit_roots(now: np.ndarray, before: np.ndarray, counts: Any, names: pd.Index) -> None:
    """Name the series that are `wandering`, whose arguments these are."""
    found = wandering(now, before, counts)
    if not found.any():
        return
    message = f"{found.sum()} series look non-stationary ({some(names[found])}), and are fitted as they are"
    if found.mean() > 0.5:
        message += (
            ". If you meant their changes, fit np.log(prices).diff() for prices, "
            "which in a config is transform: [log, diff]"
        )
    warnings.warn(f"{message}.", DataWarning, stacklevel=4)
