"""Medians and other quantiles of many rows or columns at once, and the samples that they are taken on."""

from functools import lru_cache

import numpy as np

from lagspec.kernels import kernel, subkernel

# In a sample of this size, outliers that fill 35% of a row are a majority once in a million rows.
SAMPLE_SIZE = 256
# A row with fewer observed entries than this in the sample is read whole.
LEAST_SAMPLED = 64
# The upper half of a positive float32, read as an integer, is a key that has the number's order and its value to 1%.
KEY_BITS = 16
NAN_KEY = 0x7FC0
# The keys that the widest processors compare at once
VECTOR_WIDTH = 32
# Quantiles are found for at most so many vectors of columns at a time, whose samples stay in the cache.
TILE_VECTORS = 16
# The median absolute value of Gaussian noise, in standard deviations.
GAUSSIAN_MEDIAN = 0.6745
GOLDEN_RATIO = (1 + 5**0.5) / 2


@lru_cache
def sample(n_positions: int, size: int = SAMPLE_SIZE) -> np.ndarray:
    """At most `size` of the positions below `n_positions`, in order, drawn at random so that no period can match.

    All callers share the result, so none may change it.
    """
    return np.sort(np.random.default_rng(0).choice(n_positions, min(size, n_positions), replace=False))


def sample_of(positions: np.ndarray, size: int = SAMPLE_SIZE) -> np.ndarray:
    """At most `size` of the given positions, in order."""
    return positions[sample(len(positions), size)]


def spread_evenly(n_positions: int, size: int) -> np.ndarray:
    """At most `size` of the positions below `n_positions`, in order, with even gaps that no period can match."""
    if n_positions <= size:
        return np.arange(n_positions)
    fractions = np.arange(size) * GOLDEN_RATIO % 1
    return np.unique((fractions * n_positions).astype(int))


def middle(values: np.ndarray, n_skipped: int = 0) -> float:
    """The lower median of a vector without its `n_skipped` least values, in a tenth of `np.median`'s time."""
    position = min((len(values) - 1 + n_skipped) // 2, len(values) - 1)
    ordered = values.copy()
    ordered.partition(position)
    return float(ordered[position])


def sorted_quantiles(ordered: np.ndarray, counts: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """One order statistic of each row.

    Parameters
    ----------
    ordered : ndarray of shape (n_rows, n_columns)
        Sorted rows, which have their NaN last.
    counts : ndarray of shape (n_rows,)
        The entries of each row that are not NaN.
    levels : float or ndarray of shape (n_rows,)
        The share of those that lie below the one wanted.

    Returns
    -------
    ndarray of float64, of shape (n_rows,)
        Zero for a row with no entries.
    """
    positions = np.minimum(levels * counts, counts - 1).astype(int)
    found = ordered[np.arange(len(ordered)), positions]
    return np.where(counts > 0, found, 0).astype(float)


def size_quantiles(values: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """A quantile of the absolute values in each row of a matrix, without its NaN. An empty row gives zero."""
    sizes = np.abs(values, order="C")
    sizes.sort(axis=1)
    return sorted_quantiles(sizes, np.count_nonzero(sizes == sizes, axis=1), levels)


def column_quantiles(
    values: np.ndarray, divisors: np.ndarray, sampled: np.ndarray, levels: np.ndarray, n_observed: np.ndarray
) -> np.ndarray:
    """A quantile of the absolute values in each column, to 1%.

    Parameters
    ----------
    values : ndarray of float32, of shape (n_rows, n_columns)
        NaN where an entry is missing.
    divisors : ndarray of shape (n_rows,)
        The scale of each row.
    sampled : ndarray of int
        The rows to read, fewer than 2¹⁵.
    levels : ndarray of shape (n_columns,)
        The share of each column's values that lie below the one wanted.
    n_observed : ndarray of shape (n_columns,)
        The entries of each column that are not missing.

    Returns
    -------
    ndarray of float32, of shape (n_columns,)
    """
    n_columns = len(levels)
    n_vectors = -(-n_columns // VECTOR_WIDTH)
    n_tiles = -(-n_vectors // TILE_VECTORS)
    width = -(-n_vectors // n_tiles) * VECTOR_WIDTH
    keys = np.empty((len(sampled), width), np.int16)
    quantiles = np.empty(n_columns, np.float32)
    least_count = len(sampled)
    for first in range(0, n_columns, width):
        _set_keys(values, divisors, sampled, first, keys)
        least_count = min(_bisect(keys, levels, first, quantiles), least_count)
    if least_count < LEAST_SAMPLED < len(sampled):
        counts = np.count_nonzero(~np.isnan(values[sampled]), axis=0)
        thin = np.flatnonzero(counts < np.minimum(n_observed, LEAST_SAMPLED))
        quantiles[thin] = size_quantiles(values.T[thin] / divisors.astype(np.float32), levels[thin])
    return quantiles


@kernel
def _set_keys(values: np.ndarray, divisors: np.ndarray, rows: np.ndarray, first: int, keys: np.ndarray) -> None:
    """Fill `keys` with those of the scaled sizes in some rows, from column `first` on, as far as there are any."""
    for i in range(len(rows)):
        row = values[rows[i], first:]
        factor = np.float32(1 / divisors[rows[i]])
        for j in range(min(len(row), keys.shape[1])):
            keys[i, j] = np.float32(abs(row[j] * factor)).view(np.int32) >> KEY_BITS


@kernel
def _bisect(keys: np.ndarray, levels: np.ndarray, first: int, quantiles: np.ndarray) -> int:
    """Set the quantiles from column `first` on, and return the fewest entries that any has.

    Each bit is settled by counting, which beats a sort.
    """
    work = np.empty((3, keys.shape[1]), np.int16)
    found = work[0]
    counts = work[1]
    positions = work[2]
    width = min(len(found), len(levels) - first)
    for j in range(len(found)):
        found[j] = NAN_KEY
    _count_below(keys, found, counts)
    least_count = len(keys)
    for j in range(width):
        positions[j] = min(levels[first + j] * counts[j], counts[j] - 1)
        least_count = min(counts[j], least_count)
        found[j] = 0
    for bit in range(KEY_BITS - 2, -1, -1):
        step = np.int16(1 << bit)
        for j in range(len(found)):
            found[j] += step
        _count_below(keys, found, counts)
        for j in range(len(found)):
            found[j] -= step * (counts[j] > positions[j])
    for j in range(width):
        quantiles[first + j] = np.int32(found[j] << KEY_BITS).view(np.float32)
    return least_count


@subkernel
def _count_below(keys: np.ndarray, bounds: np.ndarray, counts: np.ndarray) -> None:
    for j in range(len(bounds)):
        counts[j] = 0
    # Eight rows at a time keep each count in a register, which halves the time.
    n_grouped = len(keys) - len(keys) % 8
    for first in range(0, n_grouped, 8):
        for j in range(len(bounds)):
            count = counts[j]
            for i in range(8):
                count += keys[first + i, j] < bounds[j]
            counts[j] = count
    for i in range(n_grouped, len(keys)):
        for j in range(len(bounds)):
            counts[j] += keys[i, j] < bounds[j]
