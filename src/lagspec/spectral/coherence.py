"""Choosing the support: which series move with the components, at any frequency and any delay."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincc

from lagspec.spectral.band import Band, band_gain
from lagspec.spectral.bases import dense_bases
from lagspec.spectral.spectrum import Spectrum, adjoint, column_products, fourier_transform

LEVEL = 0.01  # the chance that any unrelated series enters the support
BINS_PER_COMPONENT = 8  # Fourier coefficients in a block, for each one that its regression fits
RIDGE = 1e-6  # of the components' energy: the rounding of single precision
NEGLIGIBLE = 1e-30  # stands for an energy of zero in a division
LARGEST_R2 = 1 - 1e-9  # keeps the statistic of an exact copy finite
ALONE = 0.8  # a series with this leverage is a component by itself, and has no others to be tested against
DENSE_SHARE = 0.75  # of the series; leaving out fewer than the rest gains nothing
MOST_ROUNDS = 4  # of testing; the support usually settles in two
WEAK_LEVEL = 0.1  # a p-value below this hints at a loading that is too weak to pass alone
WEAK_EXCESS = 4  # standard deviations by which such hints must outnumber chance
WEAK_VARIANCE = 0.05  # of the support's common variance, which the weak loadings must hold to matter


@dataclass(frozen=True)
class Evidence:
    """What links each series to the components. Every array has shape (n_series,).

    Attributes
    ----------
    p_values : ndarray
        Of the hypothesis that the series is unrelated to them.
    common : ndarray
        The energy of the series that they explain, less what chance would.
    leverage : ndarray
        The series' share, from 0 to 1, of their subspace.
    """

    p_values: np.ndarray
    common: np.ndarray
    leverage: np.ndarray


class Coherence:
    """Tests each series against the components, in blocks of neighbouring frequencies.

    Within a narrow block, and levelled by its AR(1) spectrum, the Fourier coefficients of an unrelated series
    are nearly white, so the R² of their regression on the components' has a known distribution.

    Parameters
    ----------
    spectrum : Spectrum
        Of all series.
    band : Band
    n_components : int
    """

    def __init__(self, spectrum: Spectrum, band: Band, n_components: int) -> None:
        self.spectrum = spectrum
        self.n_components = n_components
        x = spectrum.x
        self.transform = fourier_transform(x)
        frequencies = np.arange(len(self.transform)) / len(x)
        bins = np.flatnonzero(band_gain(frequencies, band, 1 / len(x)))
        bins = bins[bins > 0]  # the mean was removed, so frequency 0 holds nothing
        resolved = round(len(bins) / len(x) * spectrum.cutoff)
        affordable = len(bins) // (BINS_PER_COMPONENT * n_components)
        blocks = np.array_split(bins, max(min(resolved, affordable), 1))
        self.blocks = [block for block in blocks if len(block) > n_components + 1]
        self.centres = np.array([frequencies[block].mean() for block in self.blocks])

        memory = column_products(x[1:], x[:-1]) / np.maximum(column_products(x, x).real, NEGLIGIBLE)
        for block in self.blocks:
            turns = np.exp(-2j * np.pi * frequencies[block, None]).astype(self.transform.dtype)
            gain = np.abs(1 - memory * turns)
            self.transform[block] *= gain / np.sqrt(np.square(gain).mean(axis=0))

    def test(self, support: np.ndarray) -> Evidence:
        """Test every series against the components of `support`; a member, against those of the other members."""
        n_components = self.n_components
        n_series = self.spectrum.n_series
        statistic = np.zeros(n_series)
        common = np.zeros(n_series)
        leverage = np.zeros(n_series)
        if not self.blocks:
            return Evidence(np.ones(n_series), common, leverage)
        bases = dense_bases(self.spectrum.of(support), self.centres, n_components).astype(complex)
        for block, basis in zip(self.blocks, bases, strict=True):
            coefficients = self.transform[block]
            energy = np.square(np.abs(coefficients)).sum(axis=0, dtype=float)
            explained = _explained_energy(coefficients, energy, basis, support)
            r2 = np.clip(explained / np.maximum(energy, NEGLIGIBLE), 0, LARGEST_R2)
            statistic -= (len(block) - (n_components + 1) / 2) * np.log1p(-r2)  # with Bartlett's correction
            chance = n_components / len(block)
            common += energy * (r2 - chance) / (1 - chance)
        leverage[support] = np.square(np.abs(bases)).sum(axis=2).mean(axis=0)
        return Evidence(gammaincc(n_components * len(self.blocks), statistic), common, leverage)


def _explained_energy(
    coefficients: np.ndarray, energy: np.ndarray, basis: np.ndarray, support: np.ndarray
) -> np.ndarray:
    """Each series' sum of squares explained by the scores, from which its own part is first removed."""
    scores = coefficients[:, support] @ basis.conj()
    gram = adjoint(scores) @ scores
    gram += (RIDGE * np.trace(gram).real + NEGLIGIBLE) * np.eye(len(gram))
    cross = (adjoint(scores).astype(coefficients.dtype) @ coefficients).T.astype(complex)
    explained = np.einsum("iq,qi->i", cross.conj(), np.linalg.solve(gram, cross.T)).real

    own = basis * energy[support, None]
    others = cross[support] - own
    mixed = others[:, :, None] * basis.conj()[:, None]
    grams = gram - mixed - adjoint(mixed) - own[:, :, None] * basis.conj()[:, None]
    slopes = np.linalg.solve(grams, others[..., None])[..., 0]
    explained[support] = np.einsum("iq,iq->i", others.conj(), slopes).real
    return explained


def choose_support(spectrum: Spectrum, band: Band, n_components: int, support: np.ndarray) -> np.ndarray:
    """The series that are coherent with the components, or all series if the evidence is not sparse.

    Parameters
    ----------
    spectrum : Spectrum
        Of all series.
    band : Band
    n_components : int
    support : ndarray
        Sorted indices of the series that give the first components.

    Returns
    -------
    ndarray
        Sorted indices.
    """
    everything = np.arange(spectrum.n_series)
    coherence = Coherence(spectrum, band, n_components)
    evidence = coherence.test(support)
    is_alone = evidence.leverage > ALONE
    fewest = n_components if is_alone.any() else n_components + 1
    for _ in range(MOST_ROUNDS):
        previous = support
        is_chosen = (evidence.p_values < LEVEL / spectrum.n_series) | is_alone
        support = everything[is_chosen]
        if not fewest <= len(support) <= DENSE_SHARE * spectrum.n_series:
            return everything
        if np.array_equal(support, previous):
            break
        evidence = coherence.test(support)
    if _weak_loadings_matter(evidence, is_chosen):
        return everything
    return support


def _weak_loadings_matter(evidence: Evidence, is_chosen: np.ndarray) -> bool:
    """Whether many loadings, each too weak to pass alone, together make the components dense."""
    rest = evidence.p_values[~is_chosen]
    expected = WEAK_LEVEL * len(rest)
    spread = np.sqrt(expected * (1 - WEAK_LEVEL))
    are_many = np.count_nonzero(rest < WEAK_LEVEL) > expected + WEAK_EXCESS * spread
    hold_variance = evidence.common[~is_chosen].sum() > WEAK_VARIANCE * evidence.common[is_chosen].sum()
    return bool(are_many and hold_variance)
