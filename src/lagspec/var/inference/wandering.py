"""Means that wander in ways that no forecast could continue: shifts, curved or weak trends, and changing seasons.

Left in, they make unrelated series predict each other. Taken out where they are not, they cost a test a few rows.
So the evidence that is asked for here is slight.
"""

from dataclasses import replace

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from lagspec.kernels import thread_map
from lagspec.var.design import Design
from lagspec.var.inference.columns import column_blocks
from lagspec.var.least_squares import fit_own_lags

# Each predictor of the mean needs this many rows.
ROWS_PER_PREDICTOR = 9
MOST_SHIFTS = 8
MOST_DRIFTS = 32
# The F-ratio of a shift in one series. At its best date, noise reaches this about once in ten thousand series.
SHIFT_RATIO = 30.0
# A shift leaves at least this many rows on each side; fewer are outliers.
SHORTEST_SPELL = 5
# Edges alone can raise the slow part of a series' news by about this factor.
DRIFT_RATIO = 1.3
# Drift is what this many own lags leave unexplained: enough for a persistent series seen through noise.
OWN_LAGS = 4
# The cosines of this many rows stay in the processor's cache.
BLOCK_ROWS = 4096


def wandering_means(design: Design, waves: np.ndarray) -> np.ndarray:
    """Steps and slow cosines that follow the series' means.

    Parameters
    ----------
    design : Design
        With the predictors that are known already.
    waves : ndarray, shape (n_times, n_waves)
        The sines and cosines of the seasons among them.

    Returns
    -------
    ndarray, shape (n_times, n_predictors)
    """
    n_times = len(design.values)
    found = np.empty((n_times, 0))
    design = replace(design, missing=None)  # the stand-ins are good enough here
    longer = design.with_lags(OWN_LAGS)
    if len(longer.rows) < max(n_times / 2, 3 * ROWS_PER_PREDICTOR):
        return found

    def with_found(design: Design) -> Design:
        return replace(design, deterministic=np.hstack([design.deterministic, found]))

    for _ in range(min(MOST_SHIFTS, n_times // (4 * ROWS_PER_PREDICTOR))):
        row = _clearest_shift(with_found(design.with_lags(1)))
        if row is None:
            break
        # The lags still hold the old mean in the first row of the new one.
        found = np.column_stack([found, np.arange(n_times) >= row, np.arange(n_times) == row])
    return np.hstack([found, _drifts(with_found(longer), waves)])


def _clearest_shift(design: Design) -> int | None:
    """The row at which some series' mean most clearly shifts, by Quandt's (1960) largest F-ratio."""
    n_rows = len(design.rows)
    now = np.asfortranarray(design.less_deterministic(design.lagged(0)))
    before = np.asfortranarray(design.less_deterministic(design.lagged(1)))
    before /= np.linalg.norm(before, axis=0) + 1e-9
    # A step's products with any column are that column's running sums.
    counts = np.arange(1, n_rows + 1)[:, None]
    step_sizes = counts - np.square(np.cumsum(design.basis, axis=0)).sum(axis=1, keepdims=True)
    shares = counts / n_rows
    balance = n_rows * shares * (1 - shares) + 1
    weight_of_all = shares**2 / balance
    weight_of_early = (1 - 2 * shares) / balance

    def clear_ratios(columns: slice) -> np.ndarray:
        own_past = before[:, columns]
        news = now[:, columns] - own_past * np.einsum("ti,ti->i", now[:, columns], own_past)
        squares = np.einsum("ti,ti->i", news, news) + 1e-9
        sizes = step_sizes - np.square(np.cumsum(own_past, axis=0))
        # A spell may be more volatile than the rest, or hold the one rare event.
        volatile = weight_of_early * np.cumsum(np.square(news), axis=0)
        volatile += weight_of_all * squares
        variances = sizes.clip(1) * np.maximum(squares / n_rows, volatile)
        ratios = (np.square(np.cumsum(news, axis=0)) / variances)[SHORTEST_SPELL:-SHORTEST_SPELL]
        return ratios[:, ratios.max(axis=0) > SHIFT_RATIO].sum(axis=1)

    evidence = np.sum(thread_map(clear_ratios, column_blocks(now)), axis=0)
    if not evidence.any():
        return None
    return int(design.rows[evidence.argmax() + SHORTEST_SPELL + 1])


def _drifts(design: Design, waves: np.ndarray) -> np.ndarray:
    """Slow cosines for the mean, and the same times each wave for a season that changes its size or phase."""
    n_times = len(design.values)
    own = fit_own_lags(design)
    news = design.lagged(0) - sum(own[:, lag] * design.lagged(lag + 1) for lag in range(design.lags))
    news = design.less_deterministic(news)
    norms = np.linalg.norm(news, axis=0)
    news = news[:, norms > 1e-4] / norms[norms > 1e-4]
    # Series that move together count as one.
    some = news[:, :: design.n_series // 100 + 1]
    n_independent = some.shape[1] ** 2 / max(np.square(some.T @ some).sum(), 1)

    room = n_times // ROWS_PER_PREDICTOR
    most = min(MOST_DRIFTS, room)
    news_by_time = np.zeros((n_times, news.shape[1]))
    news_by_time[design.rows] = news
    carriers = np.column_stack([np.ones(n_times), waves])
    slowest = np.cos(np.pi * (np.arange(n_times) + 0.5) / n_times)
    squares = np.zeros((carriers.shape[1], most))
    products = np.zeros((carriers.shape[1], most, news.shape[1]))
    for first in range(0, n_times, BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        cosines = _multiples(slowest[rows], most)
        squares += np.square(carriers[rows]).T @ np.square(cosines)
        for own_products, carrier in zip(products, carriers[rows].T, strict=True):
            own_products += cosines.T @ (carrier[:, None] * news_by_time[rows])
    powers = np.square(products) / (squares[:, :, None] / n_times)

    octaves = np.split(np.arange(most), 2 ** np.arange(1, int(np.log2(most))))
    most_taken = min(most, room // (1 + waves.shape[1] // 2))
    drifts = []
    for carrier, power in zip(carriers.T, powers, strict=True):
        # They are taken to one octave beyond the last in which the news holds more than its share of variance.
        n_needed = 0
        for octave in octaves:
            if news.size and power[octave].mean() > DRIFT_RATIO + 3 * np.sqrt(2 / (len(octave) * n_independent)):
                n_needed = 2 * (octave[-1] + 1)
        drifts.append(carrier[:, None] * _multiples(slowest, min(n_needed, most_taken)))
    return np.hstack(drifts)


def _multiples(cosine: np.ndarray, count: int) -> np.ndarray:
    """As columns, the cosines of the first `count` multiples of an angle: Chebyshev's polynomials of its cosine."""
    return chebvander(cosine, count)[:, 1:]
