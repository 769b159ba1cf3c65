"""Means that wander in ways that no forecast could continue: shifts, curved or weak trends, and changing seasons.

Left in, they make unrelated series predict each other. Taken out where they are not, they cost a test a few rows.
So the evidence that is asked for here is slight.
"""

from dataclasses import replace

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from lagspec.var.design import Design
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
    now = design.less_deterministic(design.lagged(0))
    before = design.less_deterministic(design.lagged(1))
    before /= np.linalg.norm(before, axis=0) + 1e-9
    news = now - before * np.einsum("ti,ti->i", now, before)
    squares = np.einsum("ti,ti->i", news, news) + 1e-9
    # A step's products with any column are that column's running sums.
    sizes = np.arange(1, len(now) + 1) - np.square(np.cumsum(design.basis, axis=0)).sum(axis=1)
    sizes = sizes[:, None] - np.square(np.cumsum(before, axis=0))
    # A spell may be more volatile than the rest, or hold the one rare event.
    early = np.cumsum(np.square(news), axis=0)
    shares = np.arange(1, len(now) + 1)[:, None] / len(now)
    volatile = (1 - shares) ** 2 * early + shares**2 * (squares - early)
    noise = np.maximum(squares / len(now), volatile / (len(now) * shares * (1 - shares) + 1))
    variances = sizes.clip(1) * noise
    ratios = (np.square(np.cumsum(news, axis=0)) / variances)[SHORTEST_SPELL:-SHORTEST_SPELL]
    is_clear = ratios.max(axis=0) > SHIFT_RATIO
    if not is_clear.any():
        return None
    return int(design.rows[ratios[:, is_clear].sum(axis=1).argmax() + SHORTEST_SPELL + 1])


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
    # Chebyshev's polynomials of a cosine are the cosines of its multiples.
    cosines = chebvander(np.cos(np.pi * (np.arange(n_times) + 0.5) / n_times), most)[:, 1:]
    news_by_time = np.zeros((n_times, news.shape[1]))
    news_by_time[design.rows] = news
    octaves = np.split(np.arange(most), 2 ** np.arange(1, int(np.log2(most))))
    drifts = []
    for carrier in [np.ones(n_times), *waves.T]:
        mean_squares = np.einsum("tk,tk,t->k", cosines, cosines, np.square(carrier)) / n_times
        power = np.square(cosines.T @ (carrier[:, None] * news_by_time)) / mean_squares[:, None]
        # They are taken to one octave beyond the last in which the news holds more than its share of variance.
        n_needed = 0
        for octave in octaves:
            if news.size and power[octave].mean() > DRIFT_RATIO + 3 * np.sqrt(2 / (len(octave) * n_independent)):
                n_needed = 2 * (octave[-1] + 1)
        drifts.append(carrier[:, None] * cosines[:, : min(n_needed, room // (1 + waves.shape[1] // 2))])
    return np.hstack(drifts)
