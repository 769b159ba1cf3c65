"""The order in which a fit settles whatever the user left open."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lagspec.spectral.band import Band, band_grid, band_passed
from lagspec.spectral.coherence import choose_support
from lagspec.spectral.selection import LONGEST_CUTOFF, choose_components, choose_cutoff, longest_cutoff
from lagspec.spectral.settings import Settings
from lagspec.spectral.spectrum import SMALL, Spectrum
from lagspec.spectral.support import first_support, screen, settle_support

PILOT_CUTOFF = 12  # sees delays of a few rows, and leaves each frequency enough rows in a short panel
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


def make_plan(x: np.ndarray, starts: np.ndarray, settings: Settings, tick: Callable[[], object]) -> Plan:
    """Choose the components on screened series, then the support among all series, then the cutoff on the support.

    Parameters
    ----------
    x : ndarray, shape (n_times, n_series)
        Centred rows, without gaps.
    starts : ndarray
        The first row of each unbroken stretch.
    settings : Settings
    tick : callable
        Called after the screening, and after each of the three choices.

    Returns
    -------
    Plan
    """
    band = settings.band_in_cycles
    pilot = Spectrum(x, _pilot_cutoff(len(x), starts, settings), settings.window, settings.pairs, starts)
    everything = np.arange(pilot.n_series)
    needs_support = settings.n_nonzero is not None and (settings.shared_support or settings.leaves_a_choice)

    screened = _screened(x, settings) if needs_support else everything
    tick()

    n_components = settings.n_components
    if n_components == "auto":
        n_components = choose_components(pilot.of(screened), band)
    tick()

    support = everything
    if settings.n_nonzero == "auto":
        support = choose_support(pilot, band, n_components, screened)
        if settings.n_components == "auto":
            n_components, support = _look_wider(pilot, band, n_components, support, screened)
    elif needs_support and settings.n_nonzero < pilot.n_series:
        n_components = min(n_components, settings.n_nonzero)
        frequencies, _ = band_grid(pilot.cutoff + 1, pilot.is_real, band)
        start = first_support(pilot.of(screened), frequencies, n_components, settings.n_nonzero)
        support = settle_support(pilot, frequencies, n_components, screened[start])
    tick()

    cutoff = pilot.cutoff
    if settings.cutoff == "auto":
        cutoff = choose_cutoff(pilot.of(support), band, n_components)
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


def _look_wider(
    pilot: Spectrum, band: Band, n_components: int, support: np.ndarray, screened: np.ndarray
) -> tuple[int, np.ndarray]:
    """Screening favours the strongest factors, so count the components again if the support outgrew it."""
    if len(np.setdiff1d(support, screened)) <= OUTGROWN_SHARE * len(support):
        return n_components, support
    wider = np.union1d(support, screened)
    wider = wider[:: math.ceil(len(wider) / (2 * SMALL))]
    recount = choose_components(pilot.of(wider), band)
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
