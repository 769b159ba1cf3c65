"""One support for all frequencies: screen, start from the Fantope, then let every series compete."""

from functools import partial

import numpy as np

from lagspec.spectral.band import Band, band_passed
from lagspec.spectral.bases import dense_bases, row_energy, strongest
from lagspec.spectral.soap import fantope_start, soap
from lagspec.spectral.spectrum import Spectrum, adjoint, column_products, fourier_transform

STRIP = 1024  # series in one block of the covariance matrix
LONG = 1000  # rows; from here on, a sample of them may be enough for screening
SAMPLE_STEP = 4  # the sample is every fourth row
LOUDER = 2  # linked series with this many times the variance of any left out explain more than those could
MOST_BLOCKS = 16  # of frequencies; within one, series up to some 16 rows apart are still coherent
WIDE = 5000  # series; beyond, each block takes seconds, and a quarter as many must do
BINS_PER_BLOCK = 48  # Fourier coefficients, with which a coherence of 0.7 stands out among thousands of series
MOST_MEMORY = 0.97  # Bartlett's factor grows without bound as an autocorrelation nears 1
FIRST_STEPS = 3  # of each method that finds the first support, which only has to overlap the right one
MOST_ROUNDS = 10  # of competition; the support usually settles in two
LEAST_POWER = 1e-6  # of a component beside the strongest, below which single precision holds only rounding


def screen(x: np.ndarray, size: int, enough: float = np.inf) -> np.ndarray:
    """The most promising series, by covariance thresholding (Krauthgamer, Nadler and Vilenchik 2015).

    It needs neither unequal variances nor autocorrelated factors. Its time is quadratic in the number of series,
    and it works strip by strip, so its memory is not.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows.
    size : int
        The number of series to keep.
    enough : float
        The loudest series will do, or else a sample of the rows, if they show this many to be linked to others.

    Returns
    -------
    ndarray, shape (size,)
        Sorted indices.
    """
    if enough < size:
        energy = column_products(x, x).real
        loudest = strongest(energy, size)
        is_linked = _covariance_energy(x.take(loudest, axis=1))[1] > 0
        if is_linked.sum() >= enough and energy[loudest[is_linked]].mean() > LOUDER * energy[loudest].min():
            return loudest
    if len(x) >= LONG and enough < size:
        own, shared = _covariance_energy(np.ascontiguousarray(x[::SAMPLE_STEP]))
        if np.count_nonzero(shared) >= enough:
            return strongest(own + shared, size)
    own, shared = _covariance_energy(x)
    return strongest(own + shared, size)


def screen_by_frequency(x: np.ndarray, band: Band, size: int) -> np.ndarray:
    """`screen` within narrow blocks of frequencies, at a few times its cost.

    It finds the series of a weak rhythm, and those that follow a white factor at different delays, which have
    next to no covariance at lag 0. The parameters and the result are those of `screen`, with the band to search.
    """
    coefficients = fourier_transform(x) if band is None else band_passed(x, band)
    most_blocks = MOST_BLOCKS if x.shape[1] <= WIDE else MOST_BLOCKS // 4
    n_blocks = int(np.clip(len(coefficients) // BINS_PER_BLOCK, 1, most_blocks))
    shared = np.zeros(x.shape[1])
    for block in np.array_split(coefficients, n_blocks):
        norms = np.linalg.norm(block, axis=0) + np.finfo(np.float32).tiny
        shared += _covariance_energy(block / norms)[1]
    return strongest(shared, size)


def _covariance_energy(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each series: its squared variance, and the sum of its squared covariances that stand out from noise."""
    n_times, n_series = x.shape
    energy = np.maximum(column_products(x, x).real, np.finfo(x.dtype).tiny)
    memory = np.abs(column_products(x[1:], x[:-1]) / energy).clip(max=MOST_MEMORY)
    # Autocorrelation widens the spread of a sample correlation (Bartlett); this bounds it for each pair.
    spread = np.sqrt(energy) * ((1 + memory**2) / (1 - memory**2)) ** 0.25
    # Fewer than √n_series of the pairs of unrelated series pass this correlation. Complex ones have thinner tails.
    bar = float((2 if np.iscomplexobj(x) else 3) * np.log(n_series + 1) / n_times) ** 0.5
    shared = np.zeros(n_series)
    for top in range(0, n_series, STRIP):
        rows = slice(top, top + STRIP)
        for left in range(top, n_series, STRIP):
            columns = slice(left, left + STRIP)
            block = np.abs(x[:, rows].T @ x[:, columns].conj())
            if top == left:
                np.fill_diagonal(block, 0)
            stands_out = block > np.outer(bar * spread[rows], spread[columns])
            i, j = np.divmod(np.flatnonzero(stands_out), block.shape[1])
            squares = block[i, j].astype(float) ** 2
            shared[rows] += np.bincount(i, squares, block.shape[0])
            if top != left:
                shared[columns] += np.bincount(j, squares, block.shape[1])
    return energy.astype(float) ** 2, shared


def first_support(spectrum: Spectrum, frequencies: np.ndarray, n_components: int, n_nonzero: int) -> np.ndarray:
    """A support within a screened set of series, by a Fantope start and a few steps of SOAP.

    Parameters
    ----------
    spectrum : Spectrum
        Of the screened series.
    frequencies : ndarray, shape (n_frequencies,)
    n_components, n_nonzero : int

    Returns
    -------
    ndarray, shape (n_nonzero,)
        Sorted indices among the screened series.
    """
    if not spectrum.is_small:
        return strongest(row_energy(dense_bases(spectrum, frequencies, n_components)), n_nonzero)
    matrices = spectrum.matrices(frequencies)
    peak = np.trace(matrices, axis1=1, axis2=2).real.argmax()
    start = fantope_start(matrices[peak], n_components, spectrum.n_times, FIRST_STEPS)
    bases = np.tile(start, (len(frequencies), 1, 1))
    # The first steps keep every series: a factor that is weak at the peak may lead at other frequencies.
    for size in (spectrum.n_series, n_nonzero):
        bases = soap(partial(np.matmul, matrices), bases, size, max_iter=FIRST_STEPS)
    return strongest(row_energy(bases), n_nonzero)


def settle_support(spectrum: Spectrum, frequencies: np.ndarray, n_components: int, support: np.ndarray) -> np.ndarray:
    """SOAP over all series, with exact eigenvectors on each support, while the explained variance grows.

    Parameters
    ----------
    spectrum : Spectrum
        Of all series.
    frequencies : ndarray, shape (n_frequencies,)
    n_components : int
    support : ndarray, shape (n_nonzero,)
        The start, as sorted indices.

    Returns
    -------
    ndarray, shape (n_nonzero,)
    """
    best = support
    most_variance = -np.inf
    for _ in range(MOST_ROUNDS):
        bases = dense_bases(spectrum.of(support), frequencies, n_components)
        images = spectrum.apply(frequencies, embed(bases, support, spectrum.n_series))
        values, vectors = np.linalg.eigh(adjoint(bases) @ images[:, support])
        if values.sum() <= most_variance:
            break
        best = support
        most_variance = values.sum()
        # Row i of S U Λ^(−½) holds the variance of series i that the components explain.
        least = LEAST_POWER * np.abs(values).max() + np.finfo(np.float32).tiny
        scale = np.sqrt(np.maximum(values, least))
        explained = row_energy(images @ (vectors / scale[:, None]))
        support = strongest(explained, len(support))
        if np.array_equal(support, best):
            break
    return best


def embed(bases: np.ndarray, support: np.ndarray, n_series: int) -> np.ndarray:
    """Bases on a support, with rows of zeros for the other series.

    Parameters
    ----------
    bases : ndarray, shape (n_frequencies, len(support), n_components)
    support : ndarray
        Indices.
    n_series : int

    Returns
    -------
    ndarray, shape (n_frequencies, n_series, n_components)
    """
    embedded = np.zeros((len(bases), n_series, bases.shape[2]), bases.dtype)
    embedded[:, support] = bases
    return embedded
