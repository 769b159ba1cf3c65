"""The order in which a fit settles whatever the user left open."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from lagspec.spectral.selection import Band, band_gain, band_grid, choose_components, choose_cutoff, choose_support
from lagspec.spectral.spectrum import SMALL, Spectrum
from lagspec.spectral.support import first_support, screen, settle_support


@dataclass(frozen=True)
class Plan:
    n_components: int
    support: np.ndarray
    cutoff: int


def make_plan(
    pilot: Spectrum, band: Band, n_components: Any, n_nonzero: Any, tune_cutoff: bool, tick: Callable[[], object]
) -> Plan:
    """Components on the screened series, then the support among all series, then the cutoff on that support.

    `tick` is called after the screening and after each of the three.
    """
    support = screened = np.arange(pilot.n_series)
    size = SMALL if n_nonzero in ("auto", None) else max(n_nonzero + 16, 3 * n_nonzero // 2)
    size = max(size, SMALL if n_components == "auto" else 2 * n_components)
    if pilot.n_series > size and n_nonzero is not None:
        x = pilot.x if band is None else _band_passed(pilot.x, band)
        screened = screen(x, size, np.inf if n_nonzero == "auto" else 0.8 * n_nonzero)
    tick()
    q = choose_components(pilot.of(screened), band) if n_components == "auto" else n_components
    tick()
    if n_nonzero == "auto":
        support = choose_support(pilot, band, q, screened)
        # Screening favours the strongest factors, and a support that outgrew it may hold more.
        if n_components == "auto" and len(np.setdiff1d(support, screened)) > 0.1 * len(support):
            wider = np.union1d(support, screened)
            wider = wider[:: -(-len(wider) // (2 * SMALL))]
            if (more := choose_components(pilot.of(wider), band)) > q:
                q, support = more, choose_support(pilot, band, more, wider)
    elif n_nonzero is not None and n_nonzero < pilot.n_series:
        q = min(q, n_nonzero)
        frequencies = band_grid(pilot.cutoff + 1, pilot.is_real, band)[0]
        support = screened[first_support(pilot.of(screened), frequencies, q, n_nonzero)]
        support = settle_support(pilot, frequencies, q, support)
    tick()
    cutoff = choose_cutoff(pilot.of(support), band, q) if tune_cutoff else pilot.cutoff
    tick()
    return Plan(q, support, cutoff)


def _band_passed(x: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """The band's Fourier coefficients: rows whose covariance is the spectrum summed over the band."""
    transform = fft.fft(x, axis=0) if np.iscomplexobj(x) else fft.rfft(x, axis=0)
    return transform[band_gain(np.arange(len(transform)) / len(x), band, 1 / len(x)) > 0]
