"""Choosing the cutoff, the number of components and the support from the data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft
from scipy.special import gammaincc

from lagspec.spectral.soap import dense_bases, leading_eigenvectors
from lagspec.spectral.spectrum import Spectrum, adjoint, frequency_grid, spectral_density

Band = tuple[float, float] | None

LEAK = 0.006  # the share of a factor with delays that smoothing passes to later components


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
        self.spectrum, self.band = spectrum, band
        third = np.arange(len(spectrum.x)) * 3 // len(spectrum.x)
        self.tests = [self._part(third == k) for k in range(3)]
        self.trains = [] if spectrum.is_small else [self._part(third != k) for k in range(3)]
        self.covariances = np.empty((3, 0))

    def variances(self, cutoff: int, n_components: int) -> np.ndarray:
        """Each component's held-out variance. The held-out spectrum has no window, and the lags that matter."""
        frequencies, shares = band_grid(cutoff + 1, self.spectrum.is_real, self.band)
        window, reach, found = self.spectrum.window, cutoff // 2, []
        if not self.trains and self.covariances.shape[1] <= cutoff:
            self.covariances = np.array([replace(test, cutoff=max(cutoff, 32)).covariances for test in self.tests])
        for k, test in enumerate(self.tests):
            if self.trains:
                bases = dense_bases(replace(self.trains[k], cutoff=cutoff, window=window), frequencies, n_components)
                images = replace(test, cutoff=reach).apply(frequencies, bases)
            else:
                others = self.covariances[k - 1, : cutoff + 1] + self.covariances[k - 2, : cutoff + 1]
                bases = leading_eigenvectors(spectral_density(others, frequencies, window), n_components)
                images = spectral_density(self.covariances[k, : reach + 1], frequencies, None) @ bases
            found.append(shares / shares.sum() @ np.sum(bases.conj() * images, axis=1).real)
        return np.mean(found, axis=0)

    def _part(self, chosen: np.ndarray) -> Spectrum:
        begins = np.diff(chosen, prepend=False)
        begins[self.spectrum.starts] = True
        return Spectrum(self.spectrum.x[chosen], 0, None, "all", np.flatnonzero(begins[chosen]))


def choose_cutoff(spectrum: Spectrum, band: Band, n_components: int) -> int:
    """Double the cutoff, from that of ordinary PCA, while the held-out variance grows."""
    held_out, longest = HeldOut(spectrum, band), longest_cutoff(spectrum)
    cutoff = best = 0 if band is None else spectrum.cutoff // 2
    most = held_out.variances(cutoff, n_components).sum()
    while (cutoff := max(4, 2 * cutoff)) <= longest:
        gain = held_out.variances(cutoff, n_components).sum() - most
        if gain > 1e-3 * most:
            best, most = cutoff, most + gain
        # Each doubling gains about a quarter as much as the last, and short cutoffs can miss a long delay.
        if cutoff >= 16 and gain < 4e-3 * most:
            break
    return best


def longest_cutoff(spectrum: Spectrum) -> int:
    stretch = np.diff(spectrum.starts, append=len(spectrum.x)).max()
    return int(min(256, stretch // 3, len(spectrum.x) // 8))


def choose_components(spectrum: Spectrum, band: Band) -> int:
    """The number of components after which the held-out variance falls the most, counted from the noise floor.

    In the sample, the eigenvalues of noise spread out; held out, they are level.
    """
    most = min(20, spectrum.n_series - 1)
    if most < 2:
        return 1
    variances = HeldOut(spectrum, band).variances(spectrum.cutoff, most + 1).clip(1e-30)
    floor = np.median(variances[-max(1, most // 3) :]) + LEAK * variances[0]
    heights = np.log(variances / floor).clip(0) + 0.3  # the offset gives noise ratios near 1
    if heights[0] < 0.5:
        return 1
    # The last drops of a small panel show a few dependent series more often than many factors.
    return int(np.argmax((heights[:-1] / heights[1:])[: max(2, 2 * spectrum.n_series // 3)])) + 1


@dataclass(frozen=True)
class Evidence:
    """For each series: the p-value of its coherence with the components, and the variance that they explain."""

    p_values: np.ndarray
    common: np.ndarray
    leverage: np.ndarray


class Coherence:
    """Tests each series against the components, band by band.

    Within a narrow band, and levelled by its AR(1) spectrum, the Fourier coefficients of an unrelated series
    are nearly white, so the R² of their regression on the components' has a known distribution.
    """

    def __init__(self, spectrum: Spectrum, band: Band, n_components: int) -> None:
        self.spectrum, self.n_components = spectrum, n_components
        x, skipped = spectrum.x, 1  # the mean was removed, so frequency 0 holds nothing
        self.transform = fft.rfft(x, axis=0) if spectrum.is_real else fft.fft(x, axis=0)
        frequencies = np.arange(len(self.transform)) / len(x)
        inside = np.flatnonzero(band_gain(frequencies, band, 1 / len(x))[skipped:]) + skipped
        n_bands = min(round(len(inside) / len(x) * spectrum.cutoff), len(inside) // (8 * n_components))
        self.bands = np.array_split(inside, max(n_bands, 1))
        energy = np.maximum(np.einsum("ij,ij->j", x, x.conj()).real, 1e-30)
        memory = np.einsum("ij,ij->j", x[1:], x[:-1].conj()) / energy
        for rows in filter(len, self.bands):
            turns = np.exp(-2j * np.pi * frequencies[rows, None]).astype(self.transform.dtype)
            gain = np.abs(1 - memory * turns)
            self.transform[rows] *= gain / np.sqrt(np.square(gain).mean(axis=0))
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
    evidence = coherence.test(support)
    alone = evidence.leverage > 0.8  # a series may be a component all by itself
    for _ in range(4):
        chosen, previous = (evidence.p_values < 0.01 / spectrum.n_series) | alone, support
        least = n_components + (not alone.any())
        if not least <= len(support := everything[chosen]) <= 0.75 * spectrum.n_series:
            return everything
        if np.array_equal(support, previous):
            break
        evidence = coherence.test(support)
    # Many loadings, each too weak to pass alone, make a dense component too.
    rest = evidence.p_values[~chosen]
    is_spread = np.count_nonzero(rest < 0.1) > 0.1 * len(rest) + 4 * (0.09 * len(rest)) ** 0.5
    return (
        everything if is_spread and evidence.common[~chosen].sum() > 0.05 * evidence.common[chosen].sum() else support
    )
