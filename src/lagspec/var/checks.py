"""Warnings about data that a VAR can fit, but not as the user may expect."""

import warnings

import numpy as np
import pandas as pd

from lagspec.series import DataWarning, some
from lagspec.var.design import Design
from lagspec.var.gaps import usable_rows


def warn_about_data(design: Design, names: pd.Index) -> None:
    if design.missing is not None:
        lost = len(usable_rows(len(design.values), design.starts, None, design.lags)) - len(design.rows)
        warnings.warn(
            f"{design.missing.sum()} values are missing, in {some(names[design.missing.any(axis=0)])}. "
            f"{lost} rows were unusable; each series was fitted on the others at which it is observed.",
            DataWarning,
            stacklevel=3,
        )
    if (wandering := has_unit_root(design)).any():
        warnings.warn(
            f"{wandering.sum()} series look non-stationary ({some(names[wandering])}). Fit their differences: "
            "np.log(prices).diff() for prices, which in a config is transform: [log, diff].",
            DataWarning,
            stacklevel=3,
        )


def has_unit_root(design: Design) -> np.ndarray:
    """Series with an autocorrelation ρ above 0.95 for which Dickey and Fuller's n(ρ − 1) does not reject at 1%."""
    now, before = design.masked(design.lagged(0)), design.masked(design.lagged(1))
    counts = design.counts.clip(1)
    ones = np.ones(len(now), now.dtype)
    means = ones @ now / counts, ones @ before / counts
    variance = np.einsum("ij,ij->j", before, before) / counts - means[1] ** 2
    covariance = np.einsum("ij,ij->j", now, before) / counts - means[0] * means[1]
    return (variance > 1e-6 * means[1] ** 2) & (covariance > np.maximum(0.95, 1 - 20.7 / counts) * variance)
