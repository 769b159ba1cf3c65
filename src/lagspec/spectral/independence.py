"""Whether series have anything in common: a randomisation test of their independence.

The rows are cut into segments, and copies of the series are made in which any dependence is broken. They show how
large the leading eigenvalue of the coherence matrix is by chance. Changing the signs of a series' segments keeps
its gaps and its changes of volatility in place; shifting them round keeps its own memory. A dependence must
stand out from both kinds of copy.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagspec.spectral.band import HALF_STEP, Band, band_gain
from lagspec.spectral.spectrum import adjoint, column_products, fourier_transform

N_SEGMENTS = 32  # at least; with fewer, the copies would keep too much of a real dependence
LONGEST_SEGMENT = 256  # rows; as fine a resolution as any fit has
MOST_ROWS = 2**15  # a component that these do not show explains next to nothing
MOST_ORDER = 8  # of the autoregression that makes segments independent, even those of band-passed series
ROWS_PER_ORDER = 20
CLIP = 3  # standard deviations, so that two outliers in one row are no dependence
BLOCK_COUNTS = (1, 4, 16)  # of frequencies: one block for a factor without delays, narrow ones for delays and rhythms
N_COPIES = 24  # give the spread by chance to within a sixth
SIGNIFICANT = 3.8  # standard deviations; the maxima are skewed, and independent series pass in about 1% of runs
OBVIOUS = 1.5  # times what the first copies show, among many series: no further copy could change the answer
MANY = 16  # series, from which on the leading eigenvalue varies little by chance
LINE_WIDTH = 2  # bins on each side, over which Hann's taper spreads a sine
LINE_NEIGHBOURS = 6  # bins on each side beyond those, which give the level of the noise
LINE_HEIGHT = 40  # times that level; noise reaches it in under one bin of 100,000
LARGEST_COHERENCE = 0.999  # keeps the statistic of an exact copy finite
NEGLIGIBLE = np.finfo(np.float32).tiny


def have_common_component(x: np.ndarray, band: Band, n_searched: int = 0) -> bool:
    """Whether some of the series move together, at any frequency in the band and in whatever units.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows, without gaps.
    band : Band
    n_searched : int
        The number of series from which these were picked for looking alike, if they were.

    Returns
    -------
    bool
    """
    x = x[-MOST_ROWS:]
    x = x[:, x.any(axis=0)]
    if x.shape[1] < 2:
        return False
    if _share_a_line(x, band):
        return True
    coefficients = _segment_coefficients(_whitened(x), band)
    if x.shape[1] >= MANY and _is_obvious(coefficients):
        return True
    observed = _leading_coherences(coefficients)
    # By chance, the largest coherence of any pair grows with the logarithm of the number of series searched.
    observed[-1] *= np.log(x.shape[1]) / np.log(max(n_searched, x.shape[1]))
    return all(_stands_out(observed, coefficients, copy) for copy in (_with_random_signs, _with_random_shifts))


def _is_obvious(coefficients: np.ndarray) -> bool:
    """Whether one copy of each kind settles the matter, as it does for most real series."""
    rng = np.random.default_rng(0)
    copies = [_with_random_signs(coefficients, rng), _with_random_shifts(coefficients, rng)]
    for n_blocks in BLOCK_COUNTS:
        by_chance = max(_leading_eigenvalue(copy, n_blocks) for copy in copies)
        if _leading_eigenvalue(coefficients, n_blocks) > OBVIOUS * by_chance:
            return True
    return False


def _stands_out(
    observed: np.ndarray, coefficients: np.ndarray, make_copy: Callable[[np.ndarray, np.random.Generator], np.ndarray]
) -> bool:
    """Whether any of the observed `_leading_coherences` is beyond chance."""
    rng = np.random.default_rng(0)
    by_chance = [_leading_coherences(make_copy(coefficients, rng)) for _ in range(N_COPIES)]
    bar = np.mean(by_chance, axis=0) + SIGNIFICANT * np.std(by_chance, axis=0, ddof=1)
    return bool((observed > bar).any())


def _with_random_signs(coefficients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return coefficients * rng.choice(np.array([-1, 1], np.float32), coefficients.shape[1:])


def _with_random_shifts(coefficients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each series shifted round by its own number of segments, with as few alike as can be."""
    _, n_segments, n_series = coefficients.shape
    shifts = rng.permutation(max(n_segments, n_series))[:n_series]
    segments = (np.arange(n_segments)[:, None] + shifts) % n_segments
    return coefficients[:, segments, np.arange(n_series)]


def _share_a_line(x: np.ndarray, band: Band) -> bool:
    """Whether two series have a sharp peak at one frequency. Whitening would remove such a season or hum."""
    power = np.abs(fourier_transform(x * np.hanning(len(x)).astype(np.float32)[:, None])) ** 2
    reach = LINE_WIDTH + LINE_NEIGHBOURS
    if len(power) <= 2 * reach:
        return False
    means = sliding_window_view(power, LINE_NEIGHBOURS, axis=0).mean(axis=2)
    bins = np.arange(reach, len(power) - reach)
    surroundings = np.maximum(means[bins - reach], means[bins + LINE_WIDTH + 1])
    n_lines = np.count_nonzero(power[bins] > LINE_HEIGHT * surroundings, axis=1)
    return bool(np.any((n_lines > 1) & (band_gain(bins / len(x), band, 1 / len(x)) > 0)))


def _whitened(x: np.ndarray) -> np.ndarray:
    """Each series' residuals from its own autoregression, standardised and clipped.

    The method is Burg's (1975). That of Yule and Walker leaves much of a band-passed series' colour.
    """
    forward = x / np.abs(x).max(axis=0)
    backward = forward
    for _ in range(int(np.clip(len(x) // ROWS_PER_ORDER, 1, MOST_ORDER))):
        later = forward[1:]
        earlier = backward[:-1]
        energy = column_products(later, later).real + column_products(earlier, earlier).real
        reflection = 2 * column_products(later, earlier) / (energy + NEGLIGIBLE)
        forward = later - reflection * earlier
        backward = earlier - reflection.conj() * later
    residuals = forward - forward.mean(axis=0)
    return residuals / np.maximum(np.abs(residuals), CLIP * residuals.std(axis=0) + NEGLIGIBLE)


def _segment_coefficients(x: np.ndarray, band: Band) -> np.ndarray:
    """Each segment's Fourier coefficients in the band, shape (n_frequencies, n_segments, n_series)."""
    length = int(np.clip(len(x) // N_SEGMENTS, 1, LONGEST_SEGMENT))
    n_segments = len(x) // length
    segments = x[: n_segments * length].reshape(n_segments, length, -1)
    coefficients = fourier_transform(segments.transpose(1, 0, 2))
    frequencies = np.arange(len(coefficients)) / length
    return coefficients[band_gain(frequencies, band, HALF_STEP / length) > 0]


def _leading_coherences(coefficients: np.ndarray) -> np.ndarray:
    """`_leading_eigenvalue` for each number of blocks, and last a measure of the largest coherence of any pair.

    Two related series among many move no eigenvalue.
    """
    eigenvalues = [_leading_eigenvalue(coefficients, n_blocks) for n_blocks in BLOCK_COUNTS]
    rows = coefficients.reshape(-1, coefficients.shape[2])
    rows = rows / np.sqrt(column_products(rows, rows).real + NEGLIGIBLE)
    coherence = float(np.abs(np.triu(adjoint(rows) @ rows, 1)).max()) ** 2
    return np.array([*eigenvalues, -np.log1p(-min(coherence, LARGEST_COHERENCE))])


def _leading_eigenvalue(coefficients: np.ndarray, n_blocks: int) -> float:
    """The largest eigenvalue of the coherence matrix of any block of frequencies."""
    n_frequencies, _, n_series = coefficients.shape
    mean_power = np.mean(np.abs(coefficients) ** 2, axis=(0, 1))
    largest = 0.0
    for block in np.array_split(coefficients, min(n_blocks, n_frequencies)):
        rows = block.reshape(-1, n_series)
        # Where a filter has left no power, segments hold only what leaks between them, so that is not amplified.
        energy = np.maximum(column_products(rows, rows).real, len(rows) * mean_power)
        rows = rows / np.sqrt(energy + NEGLIGIBLE)
        gram = adjoint(rows) @ rows if len(rows) > n_series else rows @ adjoint(rows)
        largest = max(largest, float(np.linalg.eigvalsh(gram)[-1]))
    return largest
