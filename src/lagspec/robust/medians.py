"""Medians and other quantiles of the rows of a matrix, from a sample of its columns."""

import numpy as np

from lagspec.kernels import kernel

# In a sample of this size, outliers that fill 35% of a row are a majority once in a million rows.
SAMPLE_SIZE = 256
# A row with fewer observed entries than this in the sample is read whole.
LEAST_SAMPLED = 64
# The samples of so many rows are sorted at a time, which keeps their copies small.
BATCH_SIZE = 2048
# The float32 numbers in a line of the processor's cache
CACHE_LINE = 16
# The median absolute value of Gaussian noise, in standard deviations.
GAUSSIAN_MEDIAN = 0.6745
GOLDEN_RATIO = (1 + 5**0.5) / 2


def sample(positions: np.ndarray, size: int = SAMPLE_SIZE) -> np.ndarray:
    """At most `size` of the positions, in order. They are drawn at random, so that no period in the data can match."""
    if len(positions) <= size:
        return positions
    return np.sort(np.random.default_rng(0).choice(positions, size, replace=False))


def spread_evenly(n_positions: int, size: int) -> np.ndarray:
    """At most `size` of the positions below `n_positions`, in order, with even gaps that no period can match."""
    if n_positions <= size:
        return np.arange(n_positions)
    fractions = np.arange(size) * GOLDEN_RATIO % 1
    return np.unique((fractions * n_positions).astype(int))


def middle(values: np.ndarray, n_skipped: int = 0) -> float:
    """The lower median of a vector without its `n_skipped` least values, in a tenth of `np.median`'s time."""
    position = min((len(values) - 1 + n_skipped) // 2, len(values) - 1)
    return float(np.partition(values, position)[position])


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


def size_quantiles(values: np.ndarray, level: float) -> np.ndarray:
    """The same quantile of the absolute values in each row of a matrix, without its NaN. An empty row gives zero."""
    sizes = np.abs(values, order="C")
    sizes.sort(axis=1)
    return sorted_quantiles(sizes, np.count_nonzero(sizes == sizes, axis=1), level)


def row_quantiles(
    residuals: np.ndarray, divisors: np.ndarray, sampled: np.ndarray, levels: np.ndarray, n_observed: np.ndarray
) -> np.ndarray:
    """A quantile of the absolute values in each row.

    Parameters
    ----------
    residuals : ndarray of shape (n_rows, n_columns)
        NaN where an entry is missing.
    divisors : ndarray of shape (n_columns,)
        The scale of each column.
    sampled : ndarray of int
        The columns to read.
    levels : ndarray of shape (n_rows,)
        The share of each row's values that lie below the one wanted.
    n_observed : ndarray of shape (n_rows,)
        The entries of each row that are not missing.

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    factors = (1 / divisors).astype(residuals.dtype)
    quantiles = np.empty(len(residuals))
    for rows in batches(len(residuals)):
        sizes, counts = _sizes(residuals, factors, rows, sampled)
        sizes.sort(axis=1)
        quantiles[rows] = sorted_quantiles(sizes, counts, levels[rows])
        thin = rows[(counts < LEAST_SAMPLED) & (counts < n_observed[rows])]
        if len(thin) and len(sampled) == SAMPLE_SIZE:
            sizes, counts = _sizes(residuals, factors, thin, np.arange(len(divisors)))
            sizes.sort(axis=1)
            quantiles[thin] = sorted_quantiles(sizes, counts, levels[thin])
    return quantiles


def batches(n_rows: int) -> list[np.ndarray]:
    """The positions up to `n_rows`, a batch at a time."""
    return [np.arange(first, min(first + BATCH_SIZE, n_rows)) for first in range(0, n_rows, BATCH_SIZE)]


@kernel
def _sizes(
    residuals: np.ndarray, factors: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scaled absolute values in some rows and columns, and how many of each row's are not NaN."""
    sizes = np.empty((len(rows), len(columns)), np.float32)
    counts = np.empty(len(rows), np.int64)
    if abs(residuals.strides[0]) < abs(residuals.strides[1]):
        # The matrix is a transpose. Reading a few rows at a time uses all of each line that the cache fetches.
        for first in range(0, len(rows), CACHE_LINE):
            for k in range(len(columns)):
                j = np.uint64(columns[k])
                for i in range(first, min(first + CACHE_LINE, len(rows))):
                    sizes[i, k] = abs(residuals[np.uint64(rows[i]), j] * factors[j])
    else:
        for i in range(len(rows)):
            row = residuals[rows[i]]
            for k in range(len(columns)):
                j = np.uint64(columns[k])
                sizes[i, k] = abs(row[j] * factors[j])
    for i in range(len(rows)):
        count = 0
        for k in range(len(columns)):
            count += sizes[i, k] == sizes[i, k]
        counts[i] = count
    return sizes, counts
