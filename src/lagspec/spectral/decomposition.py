"""From series to their dynamic principal components (Brillinger 1969; Lu, Chen, Zhu, Han and Liu)."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lagspec.checks import DataWarning, some
from lagspec.memory import require_memory
from lagspec.scaling import centre_and_scale
from lagspec.series import Recordings
from lagspec.spectral import filters
from lagspec.spectral.band import band_gain
from lagspec.spectral.bases import SPARE_COLUMNS, dense_bases, with_fixed_phase
from lagspec.spectral.components import Components, in_fitted_units
from lagspec.spectral.filters import Filter
from lagspec.spectral.plan import Plan, make_plan
from lagspec.spectral.settings import Settings
from lagspec.spectral.soap import csoap
from lagspec.spectral.spectrum import Spectrum, adjoint, frequency_grid
from lagspec.unit_roots import warn_about_unit_roots

EDGE_STEPS = 2  # of the grid, over which a band's gain falls to 0; a sharper edge would ring
BYTES_PER_CELL = 100  # of the bases: some six complex copies of them exist at once


def decompose(series: Recordings, settings: Settings, tick: Callable[[], object] = lambda: None) -> Components:
    """Find the dynamic principal components of some series.

    The choices are made in single precision. The answer on the chosen series is computed in double.

    Parameters
    ----------
    series : Recordings
        Real or complex.
    settings : Settings
    tick : callable
        Called after each of the five stages.

    Returns
    -------
    Components
    """
    settings.check(*series.values.shape)
    rough, mean, scale, unit = _prepare(series, settings.standardize)
    plan = make_plan(rough, series.starts, settings, tick)
    frequencies, shares = frequency_grid(plan.n_frequencies, not np.iscomplexobj(rough))
    _require_memory(plan, len(frequencies), len(rough), settings)

    x = in_fitted_units(series.values, mean, scale, plan.candidates)
    warn_about_unit_roots(x.real[1:], x.real[:-1], len(x) - 1, series.names[plan.candidates])
    spectrum = Spectrum(x, plan.cutoff, settings.window, settings.pairs, series.starts)
    bases = _bases(spectrum, frequencies, plan, settings)
    power = adjoint(bases) @ spectrum.apply(frequencies, bases)
    total_power = unit**2 * replace(spectrum, x=rough).total_power(frequencies)
    support = plan.candidates
    if not settings.shared_support:
        support = np.flatnonzero(bases.any(axis=(0, 2)))
        bases = bases[:, support]

    # One constant rotation orders the components by their variance.
    gain = band_gain(frequencies, settings.band_in_cycles, EDGE_STEPS / plan.n_frequencies)
    weights = shares * gain**2
    covariance = np.tensordot(weights, power, 1)
    variances, rotation = np.linalg.eigh(covariance.real if spectrum.is_real else covariance)
    ordered = bases * gain[:, None, None] @ rotation[:, ::-1]
    two_sided = _filter(ordered, plan.n_frequencies, spectrum.is_real, settings)

    # Aligned bases are not eigenvectors; each frequency's small eigenproblem recovers those.
    inside = gain == gain.max()
    values, vectors = np.linalg.eigh(power[inside])
    tick()
    return Components(
        names=series.names,
        mean=mean,
        scale=scale,
        support=support,
        n_nonzero=plan.n_nonzero,
        cutoff=plan.cutoff,
        n_frequencies=plan.n_frequencies,
        sampling_rate=float(settings.sampling_rate),
        encoder=two_sided,
        decoder=two_sided,
        variances=variances[::-1],
        total_variance=float(weights @ total_power),
        frequencies=frequencies[inside] * settings.sampling_rate,
        eigenvalues=values[:, ::-1],
        eigenvectors=with_fixed_phase(bases[inside] @ vectors[..., ::-1]),
        total_power=total_power[inside],
    )


def _prepare(series: Recordings, standardize: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The centred series in single precision, their mean and scale, and the unit that keeps their squares in range."""
    dtype = np.complex64 if np.iscomplexobj(series.values) else np.float32
    rough, mean, spread = centre_and_scale(series, True, True, dtype)
    if np.isnan(rough.sum()):
        missing = np.isnan(rough)
        names = some(series.names[missing.any(axis=0)])
        warnings.warn(f"{missing.sum()} values are missing, in {names}; they count as the mean.", DataWarning, 4)
        rough[missing] = 0
    scale = spread if standardize else np.ones_like(spread)
    sizes = np.where(rough.any(axis=0), spread / scale, 0)
    unit = float(sizes.max()) or 1.0
    rough *= (sizes / unit).astype(np.float32)
    return rough, mean, scale, unit


def _require_memory(plan: Plan, n_solved: int, n_times: int, settings: Settings) -> None:
    n_series = len(plan.candidates)
    n_columns = plan.n_components + SPARE_COLUMNS if settings.shared_support else n_series
    rows = np.dtype(complex).itemsize * n_times * n_series
    require_memory(BYTES_PER_CELL * n_solved * n_series * n_columns + rows, "This DynamicPCA")


def _bases(spectrum: Spectrum, frequencies: np.ndarray, plan: Plan, settings: Settings) -> np.ndarray:
    if plan.n_nonzero == spectrum.n_series:
        bases = dense_bases(spectrum, frequencies, plan.n_components)
    else:
        bases = csoap(spectrum.matrices(frequencies), plan.n_components, plan.n_nonzero, spectrum.n_times)
    if settings.align:
        return filters.align(bases, plan.n_frequencies, spectrum.is_real)
    return bases


def _filter(bases: np.ndarray, n_frequencies: int, is_real: bool, settings: Settings) -> Filter:
    taps = filters.make_filter(filters.whole_circle(bases, n_frequencies), settings.interpolation)
    if is_real and (settings.align or len(bases) == 1 or np.allclose(taps.imag, 0)):
        taps = taps.real
    columns = with_fixed_phase(taps.reshape(-1, taps.shape[2]))
    return Filter.centred(columns.reshape(taps.shape))
