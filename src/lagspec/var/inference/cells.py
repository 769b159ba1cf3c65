"""Single cells that would mislead a test: glitches and gaps."""

import numpy as np
from scipy.special import ndtri

from lagspec.kernels import kernel
from lagspec.var.gaps import fill

# A glitch is a surprise of this many standard deviations, and the next row must miss its echo by this many.
SURPRISE = 6.0
MISSED_ECHO = 3.0
# A series with surprises in more than this share of its rows is spiky by nature, and has no glitches.
COMMONEST = 0.02
# Values are clipped at this many standard deviations when a series' persistence is measured.
CLIP = 3.0
# Quantiles are taken from at most this many rows.
MOST_ROWS = 1000


def glitches(values: np.ndarray, missing: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The cells that are far off and leave no trace in the next row: Fox's (1972) additive outliers.

    A real shock carries on into the series' next value, and is kept, unless it outweighs all the series' other news
    together. A regression would bend every coefficient to fit that one row, and so spread it over all the others.

    Parameters
    ----------
    values : ndarray, shape (n_times, n_series)
        Centred, and zero where missing.
    missing : ndarray of bool, of that shape
    starts : ndarray of int
        The rows that do not follow the row before.

    Returns
    -------
    ndarray of bool, of that shape
    """
    limit = CLIP * _robust_spread(values)
    middle = np.median(values[:: len(values) // MOST_ROWS + 1], axis=0)
    persistence = _persistence(np.clip(values - middle, -limit, limit) * ~missing, missing, starts)
    news = (values - middle - persistence * np.roll(values - middle, 1, axis=0)) * _has_predecessor(missing, starts)
    spread = _robust_spread(news)
    following = np.roll(news, -1, axis=0)
    is_surprise = (np.abs(news) > SURPRISE * spread) & (spread > 0)
    is_undone = np.abs(following + persistence * news) < np.abs(following) - MISSED_ECHO * spread
    is_overwhelming = 2 * np.square(news) > np.einsum("ti,ti->i", news, news)
    return is_surprise & (is_undone | is_overwhelming) & (is_surprise.mean(axis=0) < COMMONEST) & (limit > 0)


def bridge_gaps(values: np.ndarray, missing: np.ndarray, starts: np.ndarray) -> None:
    """Predict each missing value, in place, from the series' last value and the other series' news in that row.

    What a stand-in fails to hold of a series' past would be credited to the series that move with it.
    The parameters are those of `glitches`.
    """
    persistence = _persistence(values, missing, starts)
    is_unknown = ~_has_predecessor(missing, starts)
    is_unknown[:, is_unknown.all(axis=0)] = False
    news = np.where(is_unknown, np.nan, values - persistence * np.roll(values, 1, axis=0))
    fill(news, is_unknown)
    is_bridged = missing.copy()
    is_bridged[starts] = False
    _carry_on(values, news, persistence, np.argwhere(is_bridged))


@kernel
def _carry_on(values: np.ndarray, news: np.ndarray, persistence: np.ndarray, cells: np.ndarray) -> None:
    """Set each of the cells, which are pairs (row, series) in the order of time, from the one above it."""
    for row, series in cells:
        values[row, series] = persistence[series] * values[row - 1, series] + news[row, series]


def _has_predecessor(missing: np.ndarray, starts: np.ndarray) -> np.ndarray:
    is_pair = ~missing & ~np.roll(missing, 1, axis=0)
    is_pair[starts] = False
    return is_pair


def _persistence(values: np.ndarray, missing: np.ndarray, starts: np.ndarray) -> np.ndarray:
    before = np.roll(values, 1, axis=0) * _has_predecessor(missing, starts)
    slopes = np.einsum("ti,ti->i", values, before) / (np.einsum("ti,ti->i", before, before) + 1e-300)
    return slopes.clip(-1, 1)


def _robust_spread(values: np.ndarray) -> np.ndarray:
    """The standard deviation of a Gaussian with the same first and last decile."""
    low, high = np.quantile(values[:: len(values) // MOST_ROWS + 1], [0.1, 0.9], axis=0)
    return (high - low) / (2 * ndtri(0.9))
