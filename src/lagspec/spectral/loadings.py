"""How strongly, and how early, each series takes part in each component."""

import numpy as np
import pandas as pd

from lagspec.spectral.components import Components
from lagspec.spectral.selection import peaks
from lagspec.spectral.spectrum import phasors

COLUMNS = ["component", "series", "frequency", "strength", "phase", "lead", "sign"]
POINTS_PER_ROW = 4  # at which a cross-correlation is searched for its peak, so that none falls between two
NEAR_PEAK = 0.9  # of the highest; a narrow rhythm has many such peaks, and they cannot be told apart


def loading_table(components: Components, frequency: float | None) -> pd.DataFrame:
    """The table of `DynamicPCA.loadings`, which describes it."""
    if frequency is not None:
        _check_frequency(components, frequency)
    names = components.names[components.support].to_flat_index()
    tables = []
    for k, label in enumerate(components.labels):
        at = _position(components, k, frequency)
        vector = components.eigenvectors[at, :, k]
        lead, sign = _leads_and_signs(components, k, at)
        values = [label, names, components.frequencies[at], np.abs(vector), np.angle(vector), lead, sign]
        tables.append(pd.DataFrame(dict(zip(COLUMNS, values, strict=True))))
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    return pd.concat(tables, ignore_index=True)


def _check_frequency(components: Components, frequency: float) -> None:
    nyquist = components.sampling_rate / 2
    lowest = 0.0
    highest = nyquist
    if np.iscomplexobj(components.mean):  # negative frequencies, which `frequencies` holds as those above Nyquist's
        lowest = -nyquist
        highest = components.sampling_rate
    if not lowest <= frequency <= highest:
        raise ValueError(
            f"frequency must be between {lowest:g} and {highest:g} at a sampling rate of "
            f"{components.sampling_rate:g}, not {frequency:g}."
        )
    folded = min(abs(frequency), components.sampling_rate - frequency)
    if components.band is not None and not components.band[0] <= folded <= components.band[1]:
        raise ValueError(f"frequency must be in the fitted band, {components.band}, not {frequency:g}.")


def _signed(cycles: np.ndarray) -> np.ndarray:
    """Frequencies in cycles per row, brought between −½ and ½."""
    return cycles - np.round(cycles)


def _position(components: Components, k: int, frequency: float | None) -> int:
    """The place on the grid at which component k is described. No lead shows at frequency 0, nor at Nyquist's."""
    cycles = components.frequencies / components.sampling_rate
    if frequency is None:
        visibility = np.abs(np.sin(2 * np.pi * cycles)) ** 0.5
        power = components.eigenvalues[:, k]
        is_rhythm = peaks(power) & (cycles > 0)
        if is_rhythm.any():
            return int(np.where(is_rhythm, power, 0).argmax())
        return int((power * visibility).argmax())
    distance = np.abs(_signed(cycles - frequency / components.sampling_rate))
    if frequency:
        distance[cycles == 0] = np.inf
    return int(distance.argmin())


def _leads_and_signs(components: Components, k: int, at: int) -> tuple[np.ndarray, np.ndarray]:
    """Each series' lead over the strongest one, in the units of time, and whether it moves with it or against it.

    One frequency's phase cannot tell a lead from one that is a period longer, nor an opposite sign from half a
    period. The peak of the component's cross-correlation between the two series, over all frequencies, can.
    """
    vectors = components.eigenvectors[:, :, k]
    phase = np.angle(vectors[at])
    cycles = _signed(components.frequencies / components.sampling_rate)
    if not cycles[at]:
        lead = np.nan if components.cutoff else 0.0
        return np.full(len(phase), lead), np.where(np.abs(phase) > np.pi / 2, -1, 1)

    reference = vectors[:, np.abs(vectors[at]).argmax()]
    cross_spectra = (components.eigenvalues[:, k] * reference.conj())[:, None] * vectors
    reach = max(components.cutoff // 2, 1) * POINTS_PER_ROW
    shifts = np.arange(-reach, reach + 1) / POINTS_PER_ROW
    correlations = phasors(shifts, cycles) @ cross_spectra
    if np.iscomplexobj(components.mean):  # any constant phase is a complex series' own, and no lead
        peaks = shifts[np.abs(correlations).argmax(axis=0)]
        return peaks / components.sampling_rate, np.ones(len(phase), int)

    correlations = correlations.real
    is_opposite = correlations.max(axis=0) < NEAR_PEAK * np.abs(correlations).max(axis=0)
    sign = np.where(is_opposite, -1, 1)
    correlations *= sign
    is_near_peak = correlations >= NEAR_PEAK * correlations.max(axis=0)
    rough = shifts[np.where(is_near_peak, np.abs(shifts)[:, None], np.inf).argmin(axis=0)]
    turns = np.angle(vectors[at] * sign) / (2 * np.pi)
    turns += np.round(rough * cycles[at] - turns)
    return turns / cycles[at] / components.sampling_rate, sign
