"""Rows that no outlier, volatile spell or distant past can rule."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lagspec.scaling import means_and_deviations
from lagspec.unit_roots import wandering
from lagspec.var.design import Design, own_matrix
from lagspec.var.least_squares import fit_own_lags
from lagspec.var.settings import most_lags

CLIP = 4  # interquartile ranges from the median: 5.4 standard deviations of a Gaussian series
SAMPLED_ROWS = 20_000  # that the quartiles are taken from

PILOT_LAGS = 6  # at most, of the autoregressions whose residuals show volatility and drift
SAMPLED_SERIES = 256  # that those are fitted to
FEWEST_ROWS = 40  # fewer show neither
STANDARD_ERRORS = 4  # of evidence, before rows are weighted for either

COMPARED_SERIES = 64  # whose correlations with all series stand for those of all pairs
NO_VARIANCE = 1e-18  # of a scaled series; less is rounding

PRIOR_SERIES = 8  # a row's volatility counts this many ordinary series beside the real ones, so that few cannot zero it
SPELL = 4  # rows on either side, over which volatility is also averaged

BLOCKS = 40  # of rows, long enough that their sums are nearly independent
SKEW_ERRORS = 2  # standard errors from zero, past which the residuals' mean is due to skew
BOUND = 2  # standard deviations, to which residuals are cut so that an outlier is no drift
FORGETTING = 1.5  # where the model drifts, the first row has exp(−this) of the last one's weight


def robust_design(design: Design, is_panel: bool) -> Design:
    """Clip outliers, and weight rows down in volatile spells and, if the model drifts, in the distant past.

    Each happens only where the data call for it, so Gaussian rows of one process come back as they are.

    Parameters
    ----------
    design : Design
        At any number of lags.
    is_panel : bool
        Whether there are several recordings, which have no common past to forget.
    """
    pilot = design.with_lags(1)
    if len(pilot.rows) < FEWEST_ROWS:
        return design
    design = _clipped(design, are_wandering(pilot))
    lags = min(PILOT_LAGS, most_lags(len(design.values), design.starts))
    pilot = design.of(slice(None, None, design.n_series // SAMPLED_SERIES + 1)).with_lags(lags)
    if len(pilot.rows) < FEWEST_ROWS:
        return design
    residuals = _unit_columns(pilot.residuals(own_matrix(fit_own_lags(pilot))))
    if not residuals.any():
        return design
    weights = _volatility_weights(residuals, pilot.observed)
    if not is_panel and _drifts(residuals, pilot.less_deterministic(pilot.lagged(1))):
        design = replace(design, recency=np.exp(FORGETTING * np.linspace(-1, 0, len(design.values))))
    by_row = np.interp(np.arange(len(design.values)), pilot.rows, weights)
    if design.recency is not None:
        by_row *= design.recency
    if by_row.min() == by_row.max():
        return design
    return replace(design, weights=by_row)


def lost_mean(design: Design, residuals: np.ndarray) -> np.ndarray:
    """What clipping and weighting took from the mean of skewed series, such as rainfall or counts.

    A few outliers give a mean of about one standard error however large they are, and it is not given back.

    Parameters
    ----------
    design : Design
        As from `robust_design`.
    residuals : array, shape (len(rows), n_series)
        Those of the values as they were observed, without weights.
    """
    recency = np.ones(len(design.rows)) if design.recency is None else design.recency[design.rows]
    sums = recency @ residuals
    is_clear = sums**2 > SKEW_ERRORS**2 * (recency**2 @ np.square(residuals))
    totals = recency.sum() if design.observed is None else recency @ design.observed
    return np.divide(sums, totals, out=np.zeros(len(sums)), where=is_clear)


def are_wandering(design: Design) -> np.ndarray:
    """Which of a design's series wander as levels do, shape (n_series,)."""
    plain = replace(design, weights=None, offset=None)
    return wandering(plain.masked(plain.lagged(0)), plain.masked(plain.lagged(1)), plain.counts)


def effective_count(columns: np.ndarray) -> float:
    """How many independent series are as good as these correlated ones, for averaging their squares.

    Parameters
    ----------
    columns : array, shape (n_rows, n_series)
        Centred series. Those that are all zero do not count.
    """
    columns = columns[:: len(columns) // SAMPLED_ROWS + 1]
    squares = np.einsum("ij,ij->j", columns, columns)
    varying = np.flatnonzero(squares > NO_VARIANCE * len(columns))
    count = len(varying)
    if not count:
        return 0.0
    some = varying[:: count // COMPARED_SERIES + 1]
    products = (columns[:, some].T @ columns)[:, varying]
    shared = count * np.mean(np.square(products) @ (1 / squares[varying]) / squares[some])
    by_chance = count * (count - 1) / len(columns)
    return count**2 / max(float(shared) - by_chance, count)


def _clipped(design: Design, is_wandering: np.ndarray) -> Design:
    """The design with its values clipped, and scaled again by what is left. A series that wanders has no outliers."""
    values = design.values
    sample = np.sort(values[:: len(values) // SAMPLED_ROWS + 1].T, axis=1)
    lower, median, upper = sample[:, np.array([1, 2, 3]) * sample.shape[1] // 4].T
    reach = np.where(is_wandering | (upper == lower), np.inf, CLIP * (upper - lower))
    bounds = np.array([median - reach, median + reach], values.dtype)
    clipped = values.clip(*bounds)
    if np.array_equal(clipped, values):
        return design
    _, before = means_and_deviations(values)
    _, after = means_and_deviations(clipped)
    ratio = np.divide(after, before, out=np.ones(len(before), values.dtype), where=before > 0)
    rescaled = replace(design, values=clipped / ratio, spread=design.spread * ratio)
    return replace(rescaled, unclipped=values / ratio, bounds=bounds / ratio)


def _volatility_weights(residuals: np.ndarray, observed: np.ndarray | None) -> np.ndarray:
    """The inverse of each row's common variance, or ones if that varies no more than it would by chance."""
    varies = residuals.any(axis=0)
    counts = np.full(len(residuals), varies.sum()) if observed is None else (observed & varies).sum(axis=1)
    sums = np.square(residuals).sum(axis=1)
    # For Gaussian rows the mean square is nearly χ²/k, whose variance is 2/k, and whose kurtosis is 3 + 12/k.
    n_independent = effective_count(residuals)
    by_chance = 2 / n_independent * np.mean(varies.sum() / counts.clip(1))
    standard_error = by_chance * np.sqrt((2 + 12 / n_independent) / len(residuals))
    if np.var(sums / counts.clip(1)) < by_chance + STANDARD_ERRORS * standard_error:
        return np.ones(len(residuals))
    variances = (sums + PRIOR_SERIES) / (counts + PRIOR_SERIES)
    return 1 / np.sqrt(variances * gaussian_filter1d(variances, SPELL))


def _drifts(residuals: np.ndarray, previous: np.ndarray) -> bool:
    """Nyblom's (1989) test that the series' intercepts, first own lags and variances are constant, pooled."""
    bounded = residuals.clip(-BOUND, BOUND)
    scores = np.hstack([bounded, bounded * previous, np.abs(bounded)])
    scores -= scores.mean(axis=0)
    sums = np.add.reduceat(scores, np.arange(BLOCKS) * len(scores) // BLOCKS)
    sums = _unit_columns(sums - sums.mean(axis=0))
    statistics = np.square(np.cumsum(sums, axis=0)).sum(axis=0)[sums.any(axis=0)] / BLOCKS**2
    # Without drift, each is the integral of a squared Brownian bridge: of mean 1/6 and variance 1/45.
    standard_error = (45 * effective_count(scores)) ** -0.5
    return bool(len(statistics) and statistics.mean() > 1 / 6 + STANDARD_ERRORS * standard_error)


def _unit_columns(columns: np.ndarray) -> np.ndarray:
    variances = np.einsum("ij,ij->j", columns, columns) / len(columns)
    return columns * np.where(variances > NO_VARIANCE, variances, np.inf) ** -0.5
