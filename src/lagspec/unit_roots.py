"""Series that wander, as prices do."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning, some


def warn_about_unit_roots(now: np.ndarray, before: np.ndarray, counts: Any, names: pd.Index) -> None:
    """Name the series with an autocorrelation ρ above 0.95 that Dickey and Fuller's n(ρ − 1) accepts at 1%.

    `now` and `before` are rows and their predecessors, zero in the rows that `counts` leaves out.
    """
    ones, counts = np.ones(len(now), now.dtype), np.maximum(counts, 1)
    means = ones @ now / counts, ones @ before / counts
    variance = np.einsum("ij,ij->j", before, before) / counts - means[1] ** 2
    covariance = np.einsum("ij,ij->j", now, before) / counts - means[0] * means[1]
    wandering = (variance > 1e-6 * means[1] ** 2) & (covariance > np.maximum(0.95, 1 - 20.7 / counts) * variance)
    if wandering.any():
        warnings.warn(
            f"{wandering.sum()} series look non-stationary ({some(names[wandering])}). Fit their differences: "
            "np.log(prices).diff() for prices, which in a config is transform: [log, diff].",
            DataWarning,
            stacklevel=4,
        )
