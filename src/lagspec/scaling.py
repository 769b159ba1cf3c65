"""Series centred and put on one scale."""

from typing import Any

import numpy as np

from lagspec.kernels import cached_strips
from lagspec.series import Recordings

SAMPLED_ROWS = 64  # enough to show a series' order of magnitude
CONSTANT = 1e-12  # a series that varies by less than this share of its mean varies only by rounding
SUMMED_ROWS = 4096  # at a time, which keeps the rounding of a mean well below that


def centre_and_scale(
    series: Recordings, centre: bool, scale: bool, dtype: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute (values − mean)/spread. Missing values stay NaN, and a centred constant series becomes exactly zero.

    Parameters
    ----------
    series : Recordings
        Real or complex series. They are not changed.
    centre, scale : bool
        Whether to subtract the mean, and whether to divide by the root mean square of what is left.
    dtype
        The result's type.

    Returns
    -------
    values : new array, shape (n_times, n_series)
    mean, spread : arrays, shape (n_series,)
        What was subtracted, and what was divided by. A constant series has a spread of 1.
    """
    values = series.values
    n_series = values.shape[1]
    mean = _mean(series, centre)
    unit = _power_of_two(values) if scale else 1
    result = np.empty(values.shape, dtype)
    for rows in cached_strips(values.shape):
        strip = values[rows] - mean if centre else values[rows]
        result[rows] = strip * unit if scale else strip
    if not (centre or scale):
        return result, mean, np.ones(n_series)
    size = np.sqrt(_mean_square(result), dtype=float) / unit
    is_constant = size <= CONSTANT * np.abs(mean)
    result[:, is_constant] *= 0
    if not scale:
        return result, mean, np.ones(n_series)
    spread = np.where(is_constant, 1, size)
    result *= (1 / (spread * unit)).astype(result.real.dtype)
    return result, mean, spread


def means_and_deviations(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, for complete series that have been scaled."""
    means = _means(values)
    squares = np.einsum("ij,ij->j", values, values, dtype=float) / len(values)
    return means, np.sqrt(np.maximum(squares - means**2, 0))


def about_own_means(values: np.ndarray, lengths: Any) -> np.ndarray:
    """Stacked recordings of these lengths, each less its own mean. Missing values stay missing."""
    means = block_means(values, lengths)
    return values - (means if len(means) == 1 else np.repeat(means, lengths, axis=0))


def centred_by_recording(values: np.ndarray, series: Recordings) -> np.ndarray:
    """The same for rows that line up with the series', and with zero where they are missing."""
    centred = about_own_means(values, series.lengths)
    centred[np.isnan(centred)] = 0
    return centred


def block_means(values: np.ndarray, lengths: Any) -> np.ndarray:
    """The mean of the observed values in each block of so many rows, and NaN where there are none."""
    ends = np.cumsum(lengths)
    precise = np.result_type(values, float)
    means = np.array([_means(block) for block in np.split(values, ends[:-1])])
    if not np.isnan(means).any():
        return means
    counts = np.add.reduceat(~np.isnan(values), ends - lengths, dtype=float)
    sums = np.add.reduceat(np.nan_to_num(values), ends - lengths, dtype=precise)
    return sums / np.where(counts > 0, counts, np.nan)


def _mean(series: Recordings, centre: bool) -> np.ndarray:
    """The mean of what is observed, or zero if not `centre`. Either way, a series with no values is refused."""
    values = series.values
    examined = values if centre else values[:1]
    mean = _means(examined)
    for column in np.flatnonzero(np.isnan(mean)):
        if np.isnan(values[:, column]).all():
            raise ValueError(f"Series {series.names[column]!r} has no values.")
        mean[column] = np.nanmean(values[:, column])
    return mean if centre else np.zeros_like(mean)


def _means(values: np.ndarray) -> np.ndarray:
    """Each column's mean, in double precision. On few columns, NumPy's own `mean` takes several times as long."""
    precise = np.result_type(values, float)
    total = np.zeros(values.shape[1:], precise)
    for first in range(0, len(values), SUMMED_ROWS):
        total += np.einsum("i...->...", values[first : first + SUMMED_ROWS], dtype=precise)
    return total / len(values)


def _power_of_two(values: np.ndarray) -> np.ndarray:
    """A factor that brings each series near 1. It rounds nothing, and keeps squares in range whatever the units."""
    sample = np.abs(values[:: len(values) // SAMPLED_ROWS + 1])
    _, exponent = np.frexp(np.fmax.reduce(sample, initial=0.0))
    return 2.0**-exponent


def _mean_square(values: np.ndarray) -> np.ndarray:
    conjugate = values.conj() if np.iscomplexobj(values) else values
    power = np.einsum("ij,ij->j", values, conjugate).real / len(values)
    for column in np.flatnonzero(np.isnan(power)):
        power[column] = np.nanmean(np.abs(values[:, column]) ** 2)
    return power
