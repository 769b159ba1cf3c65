"""The variance that components explain in held-out rows, and the cutoff that it chooses."""

from dataclasses import replace

import numpy as np
from scipy import fft

from lagspec.spectral.band import Band, band_gain, band_grid, band_passed
from lagspec.spectral.bases import dense_bases, leading_eigenvectors
from lagspec.spectral.filters import Filter, align, make_filter, whole_circle
from lagspec.spectral.spectrum import Spectrum, frequency_grid, lag_window, spectral_density

N_FOLDS = 3
# With this many rows and values, the last third alone ranks the cutoffs as all three do.
AMPLE_ROWS = 900
AMPLE_VALUES = 16_000

SHORTEST_CUTOFF = 4  # above 0; below it Parzen's window leaves little but lag 0
LONGEST_CUTOFF = 256  # filters grow with the cutoff, and so does the part of a recording that is near an end
CUTOFFS_PER_STRETCH = 3  # so that the longest lag has pairs of rows
ROWS_PER_LAG = 8  # so that each frequency averages some fifteen independent coefficients
LEAST_GAIN = 1e-3  # of the held-out variance, for which a longer filter is worth having
DIMINISHING = 4  # each doubling gains about a quarter as much as the one before
ALWAYS_TRIED = 16  # shorter cutoffs can miss a long delay altogether
STRETCHES_PER_CUTOFF = 4  # mean lengths of a stretch; the zeros between stretches would soon outnumber the rows

PERIODS_PER_CUTOFF = 4  # Parzen's window is then a third as wide as the rhythm's frequency
RHYTHM_COST = 0.02  # of the held-out variance, which resolving a rhythm may lose
LEAST_PEAK = 2  # times the troughs on both sides, for a peak of the spectrum to be a rhythm
PEAK_ERRORS = 6  # standard errors of a log spectrum; its highest and lowest points are some five apart by chance
ROWS_PER_PEAK_LAG = 16  # the spectrum in which a peak is sought is then good to a fifth
PARZEN_VARIANCE = 0.539  # of a log spectrum, times rows over cutoff (Priestley 1981, table 6.1)


def thirds(n_times: int) -> np.ndarray:
    """Each row's fold, shape (n_times,)."""
    return np.arange(n_times) * N_FOLDS // n_times


def part(spectrum: Spectrum, is_chosen: np.ndarray) -> Spectrum:
    """The spectrum of the chosen rows. No pair of rows reaches across those left out."""
    is_start = np.diff(is_chosen, prepend=False)
    is_start[spectrum.starts] = True
    return replace(spectrum, x=spectrum.x[is_chosen], pairs="all", starts=np.flatnonzero(is_start[is_chosen]))


class HeldOut:
    """Components fitted to two thirds of the rows, to be judged on the other third, for each third in turn.

    Parameters
    ----------
    spectrum : Spectrum
        Its rows are split, and its window is used.
    band : Band
    """

    def __init__(self, spectrum: Spectrum, band: Band) -> None:
        self.spectrum = spectrum
        self.band = band
        self.folds = thirds(spectrum.n_times)
        cached = replace(spectrum, cutoff=max(spectrum.cutoff, ALWAYS_TRIED), window=None)
        self.parts = [part(cached, self.folds == fold) for fold in range(N_FOLDS)]

    def explained(self, cutoff: int, n_components: int) -> float:
        """The held-out sum of squares, within the band, that the filters of this cutoff rebuild."""
        n_frequencies = cutoff + 1
        frequencies, _ = frequency_grid(n_frequencies, self.spectrum.is_real)
        is_long = self.spectrum.n_times >= AMPLE_ROWS and self.spectrum.x.size >= AMPLE_VALUES
        total = 0.0
        for fold in range(N_FOLDS - 1 if is_long else 0, N_FOLDS):
            test = self.parts[fold]
            bases = self._trained_bases(fold, cutoff, frequencies, n_components)
            if cutoff:
                bases = align(bases, n_frequencies, test.is_real)
            taps = make_filter(whole_circle(bases, n_frequencies), "fourier")
            two_sided = Filter.centred((taps.real if test.is_real else taps).astype(test.x.dtype))
            errors = test.x - two_sided.reconstruct(two_sided.compress(test.x, test.starts), test.starts)
            total += self._energy(test.x) - self._energy(errors)
        return total

    def by_component(self, n_components: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frequency's leading eigenvectors at the spectrum's own cutoff, as means over folds and frequencies.

        Returns
        -------
        power : ndarray, shape (n_components,)
            Their held-out power. The held-out spectrum has no window, and the lags that matter.
        weights : ndarray, shape (n_series, n_components)
            Their squared loadings. Each column sums to 1.
        """
        cutoff = self.spectrum.cutoff
        frequencies, shares = band_grid(cutoff + 1, self.spectrum.is_real, self.band)
        shares = shares / shares.sum()
        power = []
        weights = []
        for fold in range(N_FOLDS):
            test = self.parts[fold]
            bases = self._trained_bases(fold, cutoff, frequencies, n_components)
            if self.spectrum.is_small:
                images = spectral_density(test.covariances[: cutoff // 2 + 1], frequencies, None) @ bases
            else:
                images = replace(test, cutoff=cutoff // 2).apply(frequencies, bases)
            power.append(shares @ np.sum(bases.conj() * images, axis=1).real)
            weights.append(np.tensordot(shares, np.abs(bases) ** 2, 1))
        return np.mean(power, axis=0), np.mean(weights, axis=0)

    def _trained_bases(self, fold: int, cutoff: int, frequencies: np.ndarray, n_components: int) -> np.ndarray:
        """The bases of the other folds."""
        if not self.spectrum.is_small:
            training = part(replace(self.spectrum, cutoff=cutoff), self.folds != fold)
            return dense_bases(training, frequencies, n_components)
        if self.parts[0].cutoff < cutoff:
            self.parts = [replace(third, cutoff=cutoff) for third in self.parts]
        others = self.parts[:fold] + self.parts[fold + 1 :]
        covariances = np.sum([third.covariances[: cutoff + 1] for third in others], axis=0)
        return leading_eigenvectors(spectral_density(covariances, frequencies, self.spectrum.window), n_components)

    def _energy(self, x: np.ndarray) -> float:
        rows = band_passed(x, self.band)
        return float(np.vdot(rows, rows).real)


def longest_cutoff(n_times: int, starts: np.ndarray) -> int:
    """The longest cutoff that may be chosen for `n_times` rows, in stretches that begin at `starts`."""
    lengths = np.diff(starts, append=n_times)
    by_stretches = min(lengths.max() // CUTOFFS_PER_STRETCH, STRETCHES_PER_CUTOFF * lengths.mean())
    return int(min(LONGEST_CUTOFF, by_stretches, n_times // ROWS_PER_LAG))


def choose_cutoff(spectrum: Spectrum, band: Band, n_components: int, least_gain: float, resolving: int = 0) -> int:
    """Double the cutoff, from that of ordinary PCA, while the held-out variance grows.

    Parameters
    ----------
    spectrum : Spectrum
        Of the support. With a band, the search starts at half of its cutoff.
    band : Band
    n_components : int
    least_gain : float
        The share of the held-out variance that a longer cutoff must add.
    resolving : int
        A cutoff to reach even without a gain, if it costs little. A rhythm's leads add little variance, but a
        short cutoff would smear them over other frequencies.

    Returns
    -------
    int
    """
    held_out = HeldOut(spectrum, band)
    best = 0 if band is None else spectrum.cutoff // 2
    most_explained = held_out.explained(best, n_components)
    cutoff = max(SHORTEST_CUTOFF, 2 * best)
    while cutoff <= longest_cutoff(spectrum.n_times, spectrum.starts):
        gain = held_out.explained(cutoff, n_components) - most_explained
        if gain > least_gain * most_explained:
            best = cutoff
            most_explained += gain
        elif cutoff < 2 * resolving and gain > -RHYTHM_COST * most_explained:
            best = cutoff
        if cutoff >= max(ALWAYS_TRIED, resolving) and gain < DIMINISHING * least_gain * most_explained:
            break
        cutoff *= 2
    return best


def peaks(power: np.ndarray, least_height: float = LEAST_PEAK) -> np.ndarray:
    """Which points of a spectrum, shape (n_frequencies,), are this many times its lowest point on each side."""
    lowest_before = np.minimum.accumulate(power)
    lowest_after = np.minimum.accumulate(power[::-1])[::-1]
    return power > least_height * np.maximum(lowest_before, lowest_after).clip(0)


def resolving_cutoff(spectrum: Spectrum, band: Band) -> int:
    """The cutoff that resolves the strongest peak of the series' total power in the band; 0 if there is no peak."""
    cutoff = min(longest_cutoff(spectrum.n_times, spectrum.starts), spectrum.n_times // ROWS_PER_PEAK_LAG)
    if cutoff < SHORTEST_CUTOFF:
        return 0
    frequencies = np.arange(cutoff + 1) / (2 * cutoff)
    traces = replace(spectrum, cutoff=cutoff, pairs="all").traces.real  # the mean of each frequency and its negative
    power = fft.dct(lag_window("parzen", cutoff) * traces, type=1)
    standard_error = np.sqrt(PARZEN_VARIANCE * cutoff / spectrum.n_times)
    least_height = max(LEAST_PEAK, np.exp(PEAK_ERRORS * standard_error))
    is_peak = peaks(power, least_height)
    is_peak &= (frequencies > 0) & (band_gain(frequencies, band, 1 / cutoff) > 0)
    if not is_peak.any():
        return 0
    return round(PERIODS_PER_CUTOFF / frequencies[is_peak][power[is_peak].argmax()])
