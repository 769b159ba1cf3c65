"""Wild cells: values so far from the rest of their series that a few of them would decide the components."""

import math

import numpy as np

WILD = 10  # standard deviations; Student's t with 5 degrees of freedom goes this far in one cell of 20,000
SPREAD_QUANTILE = 0.9  # of the deviations; it withstands many wild cells, and unlike the median it sees bursts
NORMAL_QUANTILE = 1.645  # that quantile for a normal series, in standard deviations
SAMPLED_ROWS = 64  # give a median deviation to within a sixth, which is enough to pass over ordinary series
SUSPECT = 10  # median deviations; a wild cell is some 15 away, and the extreme of a normal series about 6
N_PERIODS = 32  # equal parts of the rows; a burst or a crisis fills one or two
RECURRING = 8  # periods in which two series spike together, from which on the spikes are their signal
BURST_SHARE = 0.25  # of a row; if more is wild, the rest is far out too, and only happens to be under the limit
FEWEST_IN_BURST = 2  # cells; so few can meet in a row by chance
LONE_SHARE = 0.05  # of a row; more wild cells than this at once are an event, not a slip


def rough_centre(values: np.ndarray) -> np.ndarray:
    """Each series' median over a sample of the rows, shape (n_series,). It is NaN where the sample has no value."""
    sample = np.sort(_sample(values), axis=0)
    n_present = np.count_nonzero(~np.isnan(sample), axis=0)
    return np.take_along_axis(sample, np.maximum(n_present - 1, 0)[None] // 2, axis=0)[0]


def find_wild_cells(values: np.ndarray, suspects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells that lie over ten robust standard deviations from their series' median.

    Spikes that recur in two series together are not wild: they are what those series have in common. A row
    in which many cells are wild is wild as a whole.

    Parameters
    ----------
    values : ndarray, shape (n_times, n_series)
        NaN where missing. Complex values are judged by their modulus.
    suspects : ndarray
        The indices of the series to search.

    Returns
    -------
    rows, columns : ndarray
        The positions of the cells.
    """
    is_wild = np.zeros((len(suspects), len(values)), bool)
    for k, column in enumerate(suspects):
        is_wild[k] = _is_far(_real(values[:, column]).astype(float))
    is_wild[_spike_together(is_wild)] = False
    is_burst = is_wild.sum(axis=0) > max(FEWEST_IN_BURST, BURST_SHARE * values.shape[1])
    positions, rows = np.nonzero(is_wild & ~is_burst)
    bursts = np.flatnonzero(is_burst)
    in_bursts, columns = np.nonzero(~np.isnan(values[bursts]))
    return np.append(rows, bursts[in_bursts]), np.append(suspects[positions], columns)


def lone_cells(x: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Which cells pass their series' limit while the rest of their row is ordinary. Each row is judged by itself.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows.
    limits : ndarray, shape (n_series,)

    Returns
    -------
    ndarray of bool, shaped as `x`
    """
    is_beyond = np.abs(x) > limits
    if is_beyond.any():
        is_beyond[is_beyond.sum(axis=1) > max(1, LONE_SHARE * x.shape[1])] = False
    return is_beyond


def suspect_series(values: np.ndarray) -> np.ndarray:
    """The indices of the series that may have a wild cell, found from a sample and the extremes."""
    values = _real(values)
    sample = _sample(values).astype(float)
    centre = rough_centre(sample)
    median_deviation = rough_centre(np.abs(sample - centre))
    extreme = np.maximum(np.fmax.reduce(values) - centre, centre - np.fmin.reduce(values))
    is_ordinary = extreme <= SUSPECT * median_deviation  # false where the sample has no value
    return np.flatnonzero(~is_ordinary)


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: math.ceil(len(values) / SAMPLED_ROWS)]


def _real(values: np.ndarray) -> np.ndarray:
    return np.abs(values) if np.iscomplexobj(values) else values


def _is_far(series: np.ndarray) -> np.ndarray:
    present = series[~np.isnan(series)]
    if not len(present):
        return np.zeros(len(series), bool)
    deviations = np.abs(series - np.median(present))
    moves = deviations[deviations > 0]  # a series that is mostly zero is judged by its other values
    if not len(moves):
        return np.zeros(len(series), bool)
    spread = np.quantile(moves, SPREAD_QUANTILE, method="lower") / NORMAL_QUANTILE
    return deviations > WILD * spread


def _spike_together(is_wild: np.ndarray) -> np.ndarray:
    """The series that share most of their many spikes with another, give or take a row. Series are rows here."""
    n_times = is_wild.shape[1]
    periods = np.unique(np.arange(N_PERIODS) * n_times // N_PERIODS)
    n_periods = np.logical_or.reduceat(is_wild, periods, axis=1).sum(axis=1)
    spiky = np.flatnonzero(n_periods >= RECURRING)
    is_spike = is_wild[spiky]
    is_near = is_spike.copy()
    is_near[:, 1:] |= is_spike[:, :-1]
    is_near[:, :-1] |= is_spike[:, 1:]
    times = np.flatnonzero(is_near.any(axis=0))
    shared = is_spike[:, times].astype(np.float32) @ is_near[:, times].T.astype(np.float32)
    np.fill_diagonal(shared, 0)
    return spiky[shared.max(axis=1, initial=0) >= np.maximum(RECURRING, is_spike.sum(axis=1) / 2)]
