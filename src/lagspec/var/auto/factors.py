"""Common factors in the noise. Taken out of the targets, they no longer drown the effects between series."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from lagspec.var.design import Design

FEWEST_SERIES = 10  # a factor of fewer series takes too much of each one's own noise with it
MOST_FACTORS = 8
CLEAR = 2  # times the largest eigenvalue that independent noise gives
LEAST_SHARE = 0.15  # of the noise; factors that explain less cannot repay another fit
SAMPLED_SERIES = 256  # that the factors are counted on


def count_factors(design: Design, coef: np.ndarray) -> int:
    """The number of clear factors in the residuals of `coef`, or 0 if they explain little."""
    residuals, _ = _standardized(design.residuals(coef)[:, :: design.n_series // SAMPLED_SERIES + 1])
    n_rows, n_series = residuals.shape
    if n_series < FEWEST_SERIES:
        return 0
    short_side = _short_side(residuals)
    values = eigh(short_side.T @ short_side, eigvals_only=True)[::-1]
    most = min(MOST_FACTORS, n_series // 5, n_rows // 10)
    # Each is compared with the edge of Marchenko and Pastur's law, for noise of the variance that it leaves.
    rest = (values.sum() - np.cumsum(values[:most])) / (n_series - 1 - np.arange(most))
    is_clear = values[:most] > CLEAR * rest * (1 + (n_series / n_rows) ** 0.5) ** 2
    count = int(np.flatnonzero(is_clear).max(initial=-1)) + 1
    return count if values[:count].sum() > LEAST_SHARE * values.sum() else 0


def without_factors(design: Design, coef: np.ndarray, n_factors: int) -> Design:
    """The design with the leading principal components of the residuals of `coef` as its offset."""
    residuals, sizes = _standardized(design.residuals(coef))
    short_side = _short_side(residuals)
    side = short_side.shape[1]
    _, directions = eigh(short_side.T @ short_side, subset_by_index=(side - n_factors, side - 1))
    common = short_side @ directions @ directions.T
    offset = np.zeros_like(design.values)
    offset[design.rows] = (common if short_side is residuals else common.T) * sizes / design.root_weights
    return replace(design, offset=offset)


def _short_side(residuals: np.ndarray) -> np.ndarray:
    """The residuals or their transpose, whichever has the smaller matrix of products."""
    return residuals if len(residuals) > residuals.shape[1] else residuals.T


def _standardized(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.linalg.norm(residuals, axis=0)
    return residuals / np.where(sizes > 0, sizes, 1), sizes
