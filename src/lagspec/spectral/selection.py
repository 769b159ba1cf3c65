"""Choosing the cutoff, the number of components and the support from the data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft
from scipy.special import gammaincc

from lagspec.spectral.soap import LARGEST_EXPLICIT, dense_bases
from lagspec.spectral.spectrum import Spectrum, adjoint, frequency_grid, spectral_density

Band = tuple[float, float] | None


def band_gain(frequencies: np.ndarray, band: Band, margin: float) -> np.ndarray:
    """1 inside the band, in cycles per row and of either sign, falling smoothly to 0 over `margin` outside it."""
    if band is None:
        return np.ones(len(frequencies))
    folded = np.minimum(frequencies, 1 - frequencies)
    outside = np.maximum(band[0] - folded, folded - band[1]).clip(0) / margin
    return np.where(outside < 1, np.cos(np.pi * outside / 2) ** 2, 0)


def band_grid(n_frequencies: int, is_real: bool, band: Band) -> tuple[np.ndarray, np.ndarray]:
    """The grid's frequencies in the band, or within half a step of it, and their shares of the circle."""
    frequencies, shares = frequency_grid(n_frequencies, is_real)
    inside = band_gain(frequencies, band, 0.501 / n_frequencies) > 0
    return frequencies[inside], shares[inside]


class HeldOut:
    """Variance explained on rows that the components were not fitted to: each third of the rows in turn."""

    def __init__(self, spectrum: Spectrum, band: Band) -> None:
        self.spectrum, self.band = replace(spectrum, pairs="all"), band
        edges = np.linspace(0, len(spectrum.x), 4).astype(int)
        self.thirds = [np.arange(low, high) for low, high in zip(edges, edges[1:], strict=False)]

    def variances(self, cutoff: int, n_components: int) -> np.ndarray:
        """Each component's held-out variance, shape (3, n_components). The held-out spectrum is not smoothed."""
        frequencies, shares = band_grid(2 * cutoff + 1, self.spectrum.is_real, self.band)
        tests = [self._part(rows, cutoff, None) for rows in self.thirds]
        if self.spectrum.n_series <= LARGEST_EXPLICIT:
            covariances = np.array([test.covariances for test in tests])
            trains = [
                spectral_density(covariances.sum(axis=0) - c, frequencies, self.spectrum.window) for c in covariances
            ]
            bases = [np.linalg.eigh(train)[1][..., : -n_components - 1 : -1] for train in trains]
            images = [test.matrices(frequencies) @ basis for test, basis in zip(tests, bases, strict=True)]
        else:
            others = [np.setdiff1d(np.arange(len(self.spectrum.x)), rows) for rows in self.thirds]
            bases = [
                dense_bases(self._part(r, cutoff, self.spectrum.window), frequencies, n_components) for r in others
            ]
            images = [test.apply(frequencies, basis) for test, basis in zip(tests, bases, strict=True)]
        return np.einsum("f,kfiq,kfiq->kq", shares / shares.sum(), np.conj(bases), images).real

    def _part(self, rows: np.ndarray, cutoff: int, window: str | None) -> Spectrum:
        begins = np.isin(rows, self.spectrum.starts) | (np.diff(rows, prepend=-2) > 1)
        return Spectrum(self.spectrum.x[rows], cutoff, window, "all", np.flatnonzero(begins))


def choose_cutoff(spectrum: Spectrum, band: Band, n_components: int) -> int:
    """Double the cutoff, from that of ordinary PCA, while the held-out variance grows."""
    held_out, longest = HeldOut(spectrum, band), longest_cutoff(spectrum)
    cutoff = best = 0 if band is None else spectrum.cutoff // 2
    most, misses = held_out.variances(cutoff, n_components).sum(), 0
    while (cutoff := max(4, 2 * cutoff)) <= longest and (misses < 1 or cutoff <= 16):
        found = held_out.variances(cutoff, n_components).sum()
        best, most, misses = (cutoff, found, 0) if found > most * (1 + 1e-3) else (best, most, misses + 1)
    return best


def longest_cutoff(spectrum: Spectrum) -> int:
    stretch = np.diff(spectrum.starts, append=len(spectrum.x)).max()
    return int(min(256, stretch // 3, len(spectrum.x) // 8))


def choose_components(spectrum: Spectrum, band: Band) -> int:
    """The number of components after which the held-out variance falls the most, counted from the noise floor.

    In the sample, eigenvalues of noise spread out and those of factors leak into later ones; held out, neither does.
    """
    most = min(20, spectrum.n_series - 1)
    if most < 2:
        return 1
    variances = HeldOut(spectrum, band).variances(spectrum.cutoff, most + 1).mean(axis=0)
    if variances[0] <= 0:
        return 1
    variances = np.maximum(variances, 1e-5 * variances.max())
    heights = np.log(variances / np.median(variances[-max(1, most // 3) :])).clip(0) + 0.3
    # The last ratios of a small panel show a few dependent series more often than many factors.
    return int(np.argmax((heights[:-1] / heights[1:])[: max(2, 2 * spectrum.n_series // 3)])) + 1


@dataclass(frozen=True)
class Evidence:
    """For each series: the p-value of its coherence with the components, and the variance that they explain."""

    p_values: np.ndarray
    common: np.ndarray
    leverage: np.ndarray


class Coherence:
    """Tests each series against the components, band by band.

    Within a narrow band, the Fourier coefficients of an unrelated series are nearly white whatever its
    autocorrelation, so the R² of their regression on the components' has a known distribution.
    """

    def __init__(self, spectrum: Spectrum, band: Band, n_components: int) -> None:
        self.spectrum, self.n_components = spectrum, n_components
        x, skipped = spectrum.x, 1  # the mean was removed, so frequency 0 holds nothing
        self.transform = fft.rfft(x, axis=0) if spectrum.is_real else fft.fft(x, axis=0)
        frequencies = np.arange(len(self.transform)) / len(x)
        inside = np.flatnonzero(band_gain(frequencies, band, 1 / len(x))[skipped:]) + skipped
        n_bands = min(round(len(inside) / len(x) * spectrum.cutoff), len(inside) // (8 * n_components))
        self.bands = np.array_split(inside, max(n_bands, 1))
        self.centres = np.array([frequencies[rows].mean() if len(rows) else 0 for rows in self.bands])

    def test(self, support: np.ndarray) -> Evidence:
        """A member of the support is tested against the components of the other members."""
        q, n_series = self.n_components, self.spectrum.n_series
        statistic, common, shape = np.zeros(n_series), np.zeros(n_series), 0
        bases = dense_bases(self.spectrum.of(support), self.centres, q).astype(complex)
        for rows, basis in zip(self.bands, bases, strict=True):
            if len(rows) <= q + 1:
                continue
            x = self.transform[rows]
            energy, scores = np.square(np.abs(x)).sum(axis=0, dtype=float), x[:, support] @ basis.conj()
            gram, cross = adjoint(scores) @ scores, (adjoint(scores).astype(x.dtype) @ x).T.astype(complex)
            ridge = (1e-6 * np.trace(gram).real + 1e-30) * np.eye(q)
            explained = np.einsum("iq,qi->i", cross.conj(), np.linalg.solve(gram + ridge, cross.T)).real
            own = basis * energy[support, None]
            others = cross[support] - own
            mixed = others[:, :, None] * basis.conj()[:, None]
            grams = gram + ridge - mixed - adjoint(mixed) - own[:, :, None] * basis.conj()[:, None]
            explained[support] = np.einsum(
                "iq,iq->i", others.conj(), np.linalg.solve(grams, others[..., None])[..., 0]
            ).real
            r2 = np.clip(explained / np.maximum(energy, 1e-300), 0, 1 - 1e-9)
            statistic -= (len(rows) - (q + 1) / 2) * np.log1p(-r2)
            common += energy * (r2 - q / len(rows)) / (1 - q / len(rows))
            shape += q
        leverage = np.zeros(n_series)
        leverage[support] = np.square(np.abs(bases)).sum(axis=2).mean(axis=0)
        return Evidence(gammaincc(shape, statistic) if shape else np.ones(n_series), common, leverage)


def choose_support(spectrum: Spectrum, band: Band, n_components: int, support: np.ndarray) -> np.ndarray:
    """The series that are coherent with the components, or all series if the evidence is not sparse."""
    coherence, everything = Coherence(spectrum, band, n_components), np.arange(spectrum.n_series)
    for _ in range(4):
        evidence, previous = coherence.test(support), support
        # A series may also be a component all by itself.
        chosen = (evidence.p_values < 0.01 / spectrum.n_series) | (evidence.leverage > 0.8)
        if len(support := everything[chosen]) < n_components or len(support) > 0.75 * spectrum.n_series:
            return everything
        if np.array_equal(support, previous):
            break
    # Many loadings, each too weak to pass alone, make a dense component too.
    rest = evidence.p_values[~chosen]
    is_spread = np.count_nonzero(rest < 0.1) > 0.1 * len(rest) + 4 * (0.09 * len(rest)) ** 0.5
    return (
        everything if is_spread and evidence.common[~chosen].sum() > 0.05 * evidence.common[chosen].sum() else support
    )
