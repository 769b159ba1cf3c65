"""One support for all frequencies: screen, start from the Fantope, then let every series compete."""

from functools import partial

import numpy as np

from lagspec.spectral.soap import dense_bases, fantope_start, row_energy, soap, strongest
from lagspec.spectral.spectrum import Spectrum, adjoint

STRIP = 1024


def screen(x: np.ndarray, size: int, enough: float = np.inf) -> np.ndarray:
    """The `size` most promising series. A quarter of the rows will do if they show `enough` series to be linked."""
    if len(x) >= 1000 and enough < size:
        own, shared = _covariance_energy(np.ascontiguousarray(x[::4]))
        if np.count_nonzero(shared) >= enough:
            return strongest(own + shared, size)
    return strongest(np.add(*_covariance_energy(x)), size)


def _covariance_energy(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each series: its squared variance, and the sum of its squared covariances that stand out from noise.

    This is covariance thresholding. It needs neither unequal variances nor autocorrelated factors. Its time is
    quadratic in the number of series, and it works strip by strip, so its memory is not.
    """
    n_times, n_series = x.shape
    energy = np.maximum(np.einsum("ij,ij->j", x, x.conj()).real, np.finfo(x.dtype).tiny)
    memory = np.abs(np.einsum("ij,ij->j", x[1:], x[:-1].conj()) / energy).clip(max=0.97) ** 2
    # Autocorrelation widens the spread of a sample correlation (Bartlett); this bounds it for each pair.
    spread = np.sqrt(energy) * ((1 + memory) / (1 - memory)) ** 0.25
    bar = (3 * np.log(n_series + 1) / n_times) ** 0.5
    scores = np.zeros(n_series)
    for first in range(0, n_series, STRIP):
        for second in range(first, n_series, STRIP):
            rows, columns = slice(first, first + STRIP), slice(second, second + STRIP)
            block = np.abs(x[:, rows].T @ x[:, columns].conj())
            if first == second:
                np.fill_diagonal(block, 0)
            i, j = np.divmod(
                np.flatnonzero(block > np.outer(float(bar) * spread[rows], spread[columns])), block.shape[1]
            )
            squares = block[i, j].astype(float) ** 2
            scores[rows] += np.bincount(i, squares, block.shape[0])
            if first != second:
                scores[columns] += np.bincount(j, squares, block.shape[1])
    return energy.astype(float) ** 2, scores


def first_support(spectrum: Spectrum, frequencies: np.ndarray, n_components: int, n_nonzero: int) -> np.ndarray:
    """A support within a screened set of series."""
    if not spectrum.is_small:
        return strongest(row_energy(dense_bases(spectrum, frequencies, n_components)), n_nonzero)
    matrices = spectrum.matrices(frequencies)
    peak = matrices[np.trace(matrices, axis1=1, axis2=2).real.argmax()]
    bases = np.tile(fantope_start(peak, n_components, len(spectrum.x), 3), (len(frequencies), 1, 1))
    # The first steps keep every series: a factor that is weak at the peak may lead at other frequencies.
    for size in (spectrum.n_series, n_nonzero):
        bases = soap(partial(np.matmul, matrices), bases, size, max_iter=3)
    return strongest(row_energy(bases), n_nonzero)


def settle_support(spectrum: Spectrum, frequencies: np.ndarray, n_components: int, support: np.ndarray) -> np.ndarray:
    """SOAP over all series, with exact eigenvectors on each support, while the explained variance grows."""
    best, most = support, -np.inf
    for _ in range(10):
        bases = embed(dense_bases(spectrum.of(support), frequencies, n_components), support, spectrum.n_series)
        images = spectrum.apply(frequencies, bases)
        values, vectors = np.linalg.eigh(adjoint(bases[:, support]) @ images[:, support])
        if values.sum() <= most:
            break
        best, most = support, values.sum()
        # Row i of S U Λ^(−½) holds the variance of series i that the components explain.
        scale = np.sqrt(np.maximum(values, 1e-6 * np.abs(values).max() + 1e-30))
        support = strongest(row_energy(images @ (vectors / scale[:, None])), len(support))
        if np.array_equal(support, best):
            break
    return best


def embed(bases: np.ndarray, support: np.ndarray, n_series: int) -> np.ndarray:
    """Bases on a support, with rows of zeros for the other series."""
    result = np.zeros((len(bases), n_series, bases.shape[2]), bases.dtype)
    result[:, support] = bases
    return result
