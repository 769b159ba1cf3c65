"""Choosing the number of components.

In the sample, the eigenvalues of noise spread out. Held out, they are level, and make a floor to count from.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from lagspec.spectral.band import Band, band_passed
from lagspec.spectral.selection import HeldOut
from lagspec.spectral.spectrum import Spectrum, adjoint
from lagspec.spectral.units import noise_shares

MOST_COMPONENTS = 20
LEAK = 0.003  # the share of the first component that errors in its loadings pass to later ones
DELAY_LEAK = 0.035  # the share of what delays add to the components that smoothing over frequencies passes on
GAP_LEAK = 0.2  # the same for what is filled in, as its own row does not tell all of a delayed factor
ABOVE_NOISE = 1.6  # times the noise, which a component must explain; held-out noise varies by some 20%
CLEAR_GAP = 1.6  # between the last factor and the noise; the tail of a real panel falls by less at each step
SMOOTHING_ROUNDS = 20  # bring a row that lacks four fifths of a factor to within 1% of its expected values


def choose_components(spectrum: Spectrum, band: Band, is_missing: np.ndarray) -> int:
    """The number of components that stand well above the noise in held-out rows.

    Real panels have no gap between factors and noise, so their largest drop moves with every few rows. A count
    above a level does not.

    Parameters
    ----------
    spectrum : Spectrum
        Of series that have something in common.
    band : Band
    is_missing : ndarray of bool, shape (n_times, n_series)
        Where the spectrum's rows hold 0 for want of a value.

    Returns
    -------
    int
        At least 1.
    """
    most = min(MOST_COMPONENTS, spectrum.n_series - 1)
    if most < 2:
        return 1
    if is_missing.any():
        spectrum = replace(spectrum, x=_with_expected_gaps(spectrum.x, is_missing))
    power, weights = HeldOut(spectrum, band).by_component(most + 1)
    variances = isotonic_regression(power, increasing=False).x
    floor = np.median(variances[-max(1, most // 3) :])
    rows = band_passed(spectrum.x, band)
    covariance = adjoint(rows) @ rows / len(rows)
    if band is not None:
        covariance /= spectrum.n_times  # from Fourier coefficients to power
    static = np.linalg.eigvalsh(covariance.real if spectrum.is_real else covariance)[::-1]
    from_delays = np.cumsum(variances[:most] - static[:most]).clip(0)
    leak = (LEAK + GAP_LEAK * is_missing.mean()) * variances[0] + DELAY_LEAK * np.append(0, from_delays)
    count = _leading_run(variances > ABOVE_NOISE * floor + leak)
    # The last components of a small panel show a few dependent series more often than a floor of noise.
    most_credible = max(2, 2 * spectrum.n_series // 3)
    is_clear = 0 < count <= most_credible and variances[count - 1] > CLEAR_GAP * variances[count]
    if is_clear:
        return int(count)

    # Series that are only noisier than the others rise above the floor too, but not above their own noise.
    noise = noise_shares(rows) * covariance.diagonal().real
    n_common = _leading_run(variances > ABOVE_NOISE * (noise @ weights) + leak)
    return int(np.clip(min(count, n_common), 1, most_credible))


def _leading_run(passes: np.ndarray) -> int:
    """The number of components before the first that fails. The last one only shows the floor."""
    return int(np.append(passes[:-1], False).argmin())


def _with_expected_gaps(x: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
    """Rows whose gaps hold their expected values, given the rest of the row. It needs no count of components.

    Left at the mean, series that share a gap would count as a factor of their own.
    """
    is_present = (~is_missing).astype(np.float32)
    covariance = adjoint(x) @ x / np.maximum(is_present.T @ is_present, 1)
    values, vectors = np.linalg.eigh(covariance)
    # Covariances over different rows disagree, and by as much as their most negative eigenvalue shows.
    noise = max(np.median(values), -values[0], np.finfo(np.float32).tiny)
    smoother = (vectors * (1 - noise / np.maximum(values, noise))) @ adjoint(vectors)
    has_gap = is_missing.any(axis=1)
    rows = x[has_gap]
    for _ in range(SMOOTHING_ROUNDS):
        np.copyto(rows, rows @ smoother, where=is_missing[has_gap])
    x = x.copy()
    x[has_gap] = rows
    return x
