"""Whether series share a unit, judged by their noise: the part of each that the others do not explain.

A large spread alone says nothing, as a series that loads heavily has one too. Its noise is like the others'.
"""

import numpy as np

from lagspec.spectral.bases import strongest
from lagspec.spectral.spectrum import adjoint, fourier_transform

STRAY = 5  # times the usual noise; in Lu and others' model, one fit in a hundred has a series that is as noisy
LOUD = 3  # times the median spread; a quieter series cannot take a component from the others
MOST_STRAYS = 0.1  # of the series; with more, there is no usual unit to bring them to
PROBED_SERIES = 48  # the loudest; enough to explain each other, and few enough to cost nothing
PROBED_ROWS = 1024  # measure the noise to within a few percent
MOST_BLOCKS = 8  # of frequencies, each with its own regression, so that a delay is no noise
BINS_PER_SERIES = 2  # in a block, so that half of its degrees of freedom are left
RIDGE = 1e-4  # of a series' variance: makes exact copies solvable in single precision
LEAST_NOISE = 1 / 30  # of a series' spread, so that an exact copy in other units still shows as a stray


def noise_shares(x: np.ndarray) -> np.ndarray:
    """The share of each series' variance that the others leave unexplained, at whatever delays.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows.

    Returns
    -------
    ndarray, shape (n_series,)
        Between 0 and 1. With too few rows for the regressions, all are 1.
    """
    n_series = x.shape[1]
    coefficients = fourier_transform(x)[1:]
    n_blocks = min(MOST_BLOCKS, len(coefficients) // (BINS_PER_SERIES * n_series))
    if n_blocks:
        size = len(coefficients) // n_blocks
        blocks = coefficients[: n_blocks * size].reshape(n_blocks, size, n_series)
    elif len(x) >= BINS_PER_SERIES * n_series:
        blocks = x[None]
    else:
        return np.ones(n_series)
    grams = (adjoint(blocks) @ blocks).astype(np.result_type(blocks, float))
    norms = np.sqrt(grams.diagonal(axis1=1, axis2=2).real.sum(axis=0))
    norms[norms == 0] = 1
    inverses = np.linalg.inv(grams / np.outer(norms, norms) + RIDGE / len(blocks) * np.eye(n_series))
    residuals = 1 / inverses.diagonal(axis1=1, axis2=2).real
    size = blocks.shape[1]
    return np.minimum(residuals.sum(axis=0) * size / (size - n_series + 1), 1)


def choose_scale(standardised: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """What to divide each series by, so that none is favoured by its unit.

    Series that share a unit keep it, as that is what shows a weak factor best. A few strays are brought to the
    usual level of noise. If many stray, all series are standardised.

    Parameters
    ----------
    standardised : ndarray, shape (n_times, n_series)
        Centred series of unit variance, without gaps.
    spread : ndarray, shape (n_series,)
        Their standard deviations, which are 0 for constant series.

    Returns
    -------
    ndarray, shape (n_series,)
    """
    scale = np.ones(len(spread))
    varying = np.flatnonzero(spread)
    sizes = spread[varying]
    if len(sizes) < 2 or sizes.max() <= LOUD * sizes.min():
        return scale

    n_probed = min(PROBED_SERIES, len(standardised) // BINS_PER_SERIES)
    probed = strongest(sizes, n_probed)
    shares = noise_shares(standardised[-PROBED_ROWS:].take(varying[probed], axis=1))
    noise = sizes.copy()
    noise[probed] *= np.maximum(np.sqrt(shares), LEAST_NOISE)
    usual_noise = _middle(noise[probed])
    usual_size = _middle(sizes)
    is_loud = (noise > STRAY * usual_noise) & (sizes > LOUD * usual_size)
    is_quiet = sizes < usual_noise / STRAY
    is_stray = is_loud | is_quiet

    if is_stray.sum() > max(1, MOST_STRAYS * len(sizes)):
        scale[varying] = sizes
    else:
        to_usual_noise = noise / usual_noise
        to_largest_size = sizes / sizes[~is_stray].max()
        to_usual_size = sizes / usual_size
        # A loud stray ends between the usual size and the largest of the others, whatever its noise.
        scale[varying[is_loud]] = np.clip(to_usual_noise, to_largest_size, to_usual_size)[is_loud]
        scale[varying[is_quiet]] = to_usual_noise[is_quiet]
    return scale


def _middle(sizes: np.ndarray) -> float:
    """The median on a logarithmic scale, which treats the larger and the smaller of two sizes alike."""
    return float(np.exp(np.median(np.log(sizes))))
