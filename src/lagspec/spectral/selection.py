"""Choosing the cutoff and the number of components, by the variance that they explain in held-out rows."""

from dataclasses import replace

import numpy as np

from lagspec.spectral.band import Band, band_grid
from lagspec.spectral.bases import dense_bases, leading_eigenvectors
from lagspec.spectral.spectrum import Spectrum, spectral_density

N_FOLDS = 3
CACHED_LAGS = 32  # most searches end by this cutoff, so the folds' covariances are formed once

SHORTEST_CUTOFF = 4  # above 0; below it Parzen's window leaves little but lag 0
LONGEST_CUTOFF = 256  # filters grow with the cutoff, and so does the part of a recording that is near an end
CUTOFFS_PER_STRETCH = 3  # so that the longest lag has pairs of rows
ROWS_PER_LAG = 8  # so that each frequency averages some fifteen independent coefficients
LEAST_GAIN = 1e-3  # of the held-out variance, for which a longer filter is worth having
LAST_GAIN = 4 * LEAST_GAIN  # each doubling gains about a quarter as much as the one before
ALWAYS_TRIED = 16  # shorter cutoffs can miss a long delay altogether

MOST_COMPONENTS = 20
LEAK = 0.006  # the share of a factor with delays that smoothing passes to later components
OFFSET = 0.3  # added to log heights above the floor, so that ratios within the noise are near 1
LEAST_HEIGHT = 0.5  # of the first component; below it, all ratios are noise
NEGLIGIBLE = 1e-30  # stands for a variance of zero in a logarithm


class HeldOut:
    """Variance explained on rows that the components were not fitted to: each third of the rows in turn.

    Parameters
    ----------
    spectrum : Spectrum
        Its rows are split, and its window is used.
    band : Band
    """

    def __init__(self, spectrum: Spectrum, band: Band) -> None:
        self.spectrum = spectrum
        self.band = band
        self.folds = np.arange(spectrum.n_times) * N_FOLDS // spectrum.n_times
        self.tests = [self._part(self.folds == fold) for fold in range(N_FOLDS)]

    def variances(self, cutoff: int, n_components: int) -> np.ndarray:
        """Each component's held-out variance at this cutoff, shape (n_components,)."""
        frequencies, shares = band_grid(cutoff + 1, self.spectrum.is_real, self.band)
        if self.tests[0].cutoff < cutoff:
            self.tests = [replace(test, cutoff=cutoff) for test in self.tests]
        found = []
        for fold in range(N_FOLDS):
            bases = self._trained_bases(fold, cutoff, frequencies, n_components)
            # The held-out spectrum has no window, and the lags that matter.
            images = self._held_out_images(fold, cutoff // 2, frequencies, bases)
            power = np.sum(bases.conj() * images, axis=1).real
            found.append(shares / shares.sum() @ power)
        return np.mean(found, axis=0)

    def _trained_bases(self, fold: int, cutoff: int, frequencies: np.ndarray, n_components: int) -> np.ndarray:
        window = self.spectrum.window
        if not self.spectrum.is_small:
            training = replace(self._part(self.folds != fold), cutoff=cutoff, window=window)
            return dense_bases(training, frequencies, n_components)
        others = [test.covariances[: cutoff + 1] for test in self.tests if test is not self.tests[fold]]
        return leading_eigenvectors(spectral_density(np.sum(others, axis=0), frequencies, window), n_components)

    def _held_out_images(self, fold: int, cutoff: int, frequencies: np.ndarray, bases: np.ndarray) -> np.ndarray:
        test = self.tests[fold]
        if not self.spectrum.is_small:
            return replace(test, cutoff=cutoff).apply(frequencies, bases)
        return spectral_density(test.covariances[: cutoff + 1], frequencies, None) @ bases

    def _part(self, is_chosen: np.ndarray) -> Spectrum:
        is_start = np.diff(is_chosen, prepend=False)
        is_start[self.spectrum.starts] = True
        return Spectrum(self.spectrum.x[is_chosen], CACHED_LAGS, None, "all", np.flatnonzero(is_start[is_chosen]))


def longest_cutoff(n_times: int, starts: np.ndarray) -> int:
    """The longest cutoff that may be chosen for `n_times` rows, in stretches that begin at `starts`."""
    longest_stretch = np.diff(starts, append=n_times).max()
    return int(min(LONGEST_CUTOFF, longest_stretch // CUTOFFS_PER_STRETCH, n_times // ROWS_PER_LAG))


def choose_cutoff(spectrum: Spectrum, band: Band, n_components: int) -> int:
    """Double the cutoff, from that of ordinary PCA, while the held-out variance grows.

    Parameters
    ----------
    spectrum : Spectrum
        Of the support. With a band, the search starts at half of its cutoff.
    band : Band
    n_components : int

    Returns
    -------
    int
    """
    held_out = HeldOut(spectrum, band)
    best = 0 if band is None else spectrum.cutoff // 2
    most_variance = held_out.variances(best, n_components).sum()
    cutoff = max(SHORTEST_CUTOFF, 2 * best)
    while cutoff <= longest_cutoff(spectrum.n_times, spectrum.starts):
        gain = held_out.variances(cutoff, n_components).sum() - most_variance
        if gain > LEAST_GAIN * most_variance:
            best = cutoff
            most_variance += gain
        if cutoff >= ALWAYS_TRIED and gain < LAST_GAIN * most_variance:
            break
        cutoff *= 2
    return best


def choose_components(spectrum: Spectrum, band: Band) -> int:
    """The number of components after which the held-out variance falls the most, counted from the noise floor.

    In the sample, the eigenvalues of noise spread out; held out, they are level.

    Parameters
    ----------
    spectrum : Spectrum
    band : Band

    Returns
    -------
    int
    """
    most = min(MOST_COMPONENTS, spectrum.n_series - 1)
    if most < 2:
        return 1
    variances = HeldOut(spectrum, band).variances(spectrum.cutoff, most + 1).clip(NEGLIGIBLE)
    last_third = variances[-max(1, most // 3) :]
    floor = np.median(last_third) + LEAK * variances[0]
    heights = np.log(variances / floor).clip(0) + OFFSET
    if heights[0] < LEAST_HEIGHT:
        return 1
    drops = heights[:-1] / heights[1:]
    # The last drops of a small panel show a few dependent series more often than many factors.
    n_credible = max(2, 2 * spectrum.n_series // 3)
    return int(drops[:n_credible].argmax()) + 1
