"""A band of frequencies: (low, high) in cycles per row and of either sign, or None for all frequencies."""

import numpy as np

from lagspec.spectral.spectrum import fourier_transform, frequency_grid

Band = tuple[float, float] | None

HALF_STEP = 0.501  # of a grid: just over a half, so that any band holds a frequency of any grid


def band_gain(frequencies: np.ndarray, band: Band, margin: float) -> np.ndarray:
    """A gain of 1 inside the band, which falls smoothly to 0 outside it.

    Parameters
    ----------
    frequencies : ndarray, shape (n_frequencies,)
        Between 0 and 1.
    band : Band
    margin : float
        The distance from the band at which the gain reaches 0.

    Returns
    -------
    ndarray, shape (n_frequencies,)
    """
    if band is None:
        return np.ones(len(frequencies))
    low, high = band
    folded = np.minimum(frequencies, 1 - frequencies)
    outside = np.maximum(low - folded, folded - high).clip(0) / margin
    return np.where(outside < 1, np.cos(np.pi * outside / 2) ** 2, 0)


def band_grid(n_frequencies: int, is_real: bool, band: Band) -> tuple[np.ndarray, np.ndarray]:
    """The part of `frequency_grid(n_frequencies, is_real)` that is in the band, or within half a step of it."""
    frequencies, shares = frequency_grid(n_frequencies, is_real)
    inside = band_gain(frequencies, band, HALF_STEP / n_frequencies) > 0
    return frequencies[inside], shares[inside]


def band_passed(x: np.ndarray, band: Band) -> np.ndarray:
    """Rows whose covariance is the spectrum of x summed over the band: its Fourier coefficients there, or x itself."""
    if band is None:
        return x
    transform = fourier_transform(x)
    frequencies = np.arange(len(transform)) / len(x)
    return transform[band_gain(frequencies, band, 1 / len(x)) > 0]
