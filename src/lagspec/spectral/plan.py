"""The order in which a fit settles whatever the user left open."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lagspec.spectral.band import Band, band_grid, band_passed
from lagspec.spectral.bases import dense_bases, row_energy, strongest
from lagspec.spectral.coherence import choose_support
from lagspec.spectral.counting import choose_components
from lagspec.spectral.independence import have_common_component
from lagspec.spectral.preparation import Prepared
from lagspec.spectral.selection import LEAST_GAIN, LONGEST_CUTOFF, choose_cutoff, longest_cutoff, resolving_cutoff
from lagspec.spectral.settings import Settings
from lagspec.spectral.spectrum import SMALL, TINY, Spectrum
from lagspec.spectral.support import first_support, screen, screen_by_frequency, settle_support

PILOT_CUTOFF = 12  # sees delays of a few rows, and leaves each frequency enough rows in a short panel
LONGEST_PILOT = 64  # the time to choose grows with the cutoff, and this spans delays of some 20 rows
SPANNING_GAIN = 0.01  # of the first component; a shorter cutoff that loses less does not split it
SPARE_SERIES = 16  # screened beyond a given support, at the least; a large one gets half as many again
LINKED_SHARE = 0.8  # of a given support; screening that finds this many lets the competition find the rest
OUTGROWN_SHARE = 0.1  # of the support; if screening missed more, it may have missed a factor
STEPS_PER_BAND = 8  # of the grid: a band's edges take two steps each, and should be narrow beside it


@dataclass(frozen=True)
class Plan:
    """Every choice of a fit, made.

    Attributes
    ----------
    n_components, cutoff, n_frequencies : int
    n_nonzero : int
        The number of series in use at each frequency.
    candidates : ndarray
        Sorted indices of the series that may be used: the support, or all if each frequency picks its own.
    """

    n_components: int
    n_nonzero: int
    candidates: np.ndarray
    cutoff: int
    n_frequencies: int


def make_plan(prepared: Prepared, starts: np.ndarray, settings: Settings, tick: Callable[[], object]) -> Plan:
    """Choose the components on screened series, then the support among all series, then the cutoff on the support.

    Parameters
    ----------
    prepared : Prepared
    starts : ndarray
        The first row of each unbroken stretch.
    settings : Settings
    tick : callable
        Called after the screening, and after each of the three choices.

    Returns
    -------
    Plan
    """
    x = prepared.rough
    band = settings.band_in_cycles
    pilot = Spectrum(x, _pilot_cutoff(len(x), starts, settings), settings.window, settings.pairs, starts)
    everything = np.arange(pilot.n_series)
    needs_support = settings.n_nonzero is not None and (settings.shared_support or settings.leaves_a_choice)

    screened = _screened(x, settings) if needs_support else everything
    tick()

    n_components = settings.n_components
    if n_components == "auto":
        screened = _with_common_component(x, screened, band)
        if not len(screened):
            for _ in ("components", "support", "cutoff"):
                tick()
            return Plan(n_components=0, n_nonzero=0, candidates=screened, cutoff=0, n_frequencies=1)
        if settings.cutoff == "auto":
            pilot = replace(pilot, cutoff=_counting_cutoff(pilot.of(screened), band))
        n_components = choose_components(pilot.of(screened), band, prepared.is_absent(screened))
    tick()

    support = everything
    if settings.n_nonzero == "auto":
        support = choose_support(pilot, band, n_components, screened)
        if settings.n_components == "auto":
            n_components, support = _look_wider(pilot, prepared, band, n_components, support, screened)
    elif needs_support and settings.n_nonzero < pilot.n_series:
        n_components = min(n_components, settings.n_nonzero)
        frequencies, _ = band_grid(pilot.cutoff + 1, pilot.is_real, band)
        start = first_support(pilot.of(screened), frequencies, n_components, settings.n_nonzero)
        support = settle_support(pilot, frequencies, n_components, screened[start])
    tick()

    cutoff = pilot.cutoff
    if settings.cutoff == "auto":
        used = pilot.of(support)
        cutoff = choose_cutoff(used, band, n_components, LEAST_GAIN, resolving_cutoff(used, band))
    tick()

    return Plan(
        n_components=int(n_components),
        n_nonzero=len(support) if settings.n_nonzero in ("auto", None) else int(settings.n_nonzero),
        candidates=support if settings.shared_support else everything,
        cutoff=cutoff,
        n_frequencies=_grid_size(cutoff, settings),
    )


def _pilot_cutoff(n_times: int, starts: np.ndarray, settings: Settings) -> int:
    """The cutoff at which the components and the support are chosen."""
    if settings.cutoff != "auto":
        return int(settings.cutoff)
    cutoff = PILOT_CUTOFF
    if settings.band_in_cycles is not None:
        low, high = settings.band_in_cycles
        cutoff = max(cutoff, round(2 / (high - low)))  # Parzen's window is then about as wide as the band
    return min(cutoff, longest_cutoff(n_times, starts))


def _screened(x: np.ndarray, settings: Settings) -> np.ndarray:
    """Few enough series to decompose, with room for the support and the components that were asked for."""
    size = SMALL
    enough = np.inf
    if settings.n_nonzero != "auto":
        size = settings.n_nonzero + max(SPARE_SERIES, settings.n_nonzero // 2)
        enough = LINKED_SHARE * settings.n_nonzero
    size = max(size, SMALL if settings.n_components == "auto" else 2 * settings.n_components)
    if x.shape[1] <= size:
        return np.arange(x.shape[1])
    return screen(band_passed(x, settings.band_in_cycles), size, enough)


def _with_common_component(x: np.ndarray, screened: np.ndarray, band: Band) -> np.ndarray:
    """The screened series if they have something in common, or else others that do, or else none."""
    if x.shape[1] == 1:
        return screened
    tested = screened
    if len(tested) > 2 * SMALL:
        tested = screen(band_passed(x, band), SMALL)
    if have_common_component(x[:, tested], band, x.shape[1]):
        return screened
    if len(tested) < x.shape[1]:
        tested = screen_by_frequency(x, band, SMALL)
        if have_common_component(x[:, tested], band, x.shape[1]):
            return screened if len(screened) == x.shape[1] else tested
    return screened[:0]


def _counting_cutoff(pilot: Spectrum, band: Band) -> int:
    """A cutoff that spans the first component's delays. At a shorter one, a factor would count several times."""
    frequencies, _ = band_grid(pilot.cutoff // 2 + 1, pilot.is_real, band)
    leading = strongest(row_energy(dense_bases(pilot, frequencies, 1)), TINY)
    spanning = choose_cutoff(pilot.of(leading), band, 1, SPANNING_GAIN)
    if spanning < 2 * pilot.cutoff:  # so small a change would only make the count less steady
        return pilot.cutoff
    return max(pilot.cutoff, min(spanning, LONGEST_PILOT))


def _look_wider(
    pilot: Spectrum, prepared: Prepared, band: Band, n_components: int, support: np.ndarray, screened: np.ndarray
) -> tuple[int, np.ndarray]:
    """Screening favours the strongest factors, so count the components again if the support outgrew it."""
    if len(np.setdiff1d(support, screened)) <= OUTGROWN_SHARE * len(support):
        return n_components, support
    wider = np.union1d(support, screened)
    wider = wider[:: math.ceil(len(wider) / (2 * SMALL))]
    recount = choose_components(pilot.of(wider), band, prepared.is_absent(wider))
    if recount <= n_components:
        return n_components, support
    return recount, choose_support(pilot, band, recount, wider)


def _grid_size(cutoff: int, settings: Settings) -> int:
    if settings.n_frequencies != "auto":
        return int(settings.n_frequencies)
    size = max(2 * cutoff, 1)
    if settings.band_in_cycles is not None:
        low, high = settings.band_in_cycles
        half = round(STEPS_PER_BAND / 2 / (high - low))
        size = max(size, 2 * min(half, LONGEST_CUTOFF))
    return size
