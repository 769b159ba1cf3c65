"""From series to their dynamic principal components (Brillinger 1969; Lu, Chen, Zhu, Han and Liu)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lagspec.checks import DataWarning, some
from lagspec.memory import require_memory
from lagspec.series import Recordings
from lagspec.spectral import filters
from lagspec.spectral.band import band_gain
from lagspec.spectral.bases import SPARE_COLUMNS, dense_bases, with_fixed_phase
from lagspec.spectral.causal import causal_filters
from lagspec.spectral.components import Components, explained_energy, filled, warn_about_wild_cells
from lagspec.spectral.filters import Filter
from lagspec.spectral.plan import Plan, make_plan
from lagspec.spectral.preparation import Prepared, prepare
from lagspec.spectral.settings import Settings
from lagspec.spectral.soap import csoap
from lagspec.spectral.spectrum import Spectrum, adjoint, frequency_grid
from lagspec.unit_roots import warn_about_unit_roots

EDGE_STEPS = 2  # of the grid, over which a band's gain falls to 0; a sharper edge would ring
BYTES_PER_CELL = 100  # of the bases: some six complex copies of them exist at once
MOST_REFITS = 12  # on filled gaps; a series that lacks two thirds of its rows then has 99% of its loading
LEAST_CHANGE = 1e-4  # of a series' sum of squares; if no series' filling changes by more, a refit changes nothing
NO_COMMON_COMPONENT = "The series have no common component: they move together no more than independent series do."


@dataclass(frozen=True)
class _Solution:
    """The fields of `Components` that follow from one spectrum, with `kept` indexing that spectrum's series."""

    kept: np.ndarray
    encoder: Filter
    decoder: Filter
    variances: np.ndarray
    frequencies: np.ndarray
    eigenvalues: np.ndarray
    eigenvectors: np.ndarray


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
    prepared = prepare(series, settings)
    plan = make_plan(prepared, series.starts, settings, tick)
    _require_memory(plan, prepared.rough, settings)
    x = prepared.exact(plan.candidates)
    is_missing = np.isnan(x)
    spectrum = Spectrum(np.where(is_missing, 0, x), plan.cutoff, settings.window, settings.pairs, series.starts)
    _warn(series, prepared, plan, spectrum)

    solution = _solve(spectrum, plan, settings)
    added_power = 0.0
    if is_missing.any():
        unfilled = spectrum
        spectrum, solution = _refit_on_filled_gaps(x, spectrum, solution, plan, settings)
        added_power = spectrum.total_power(solution.frequencies) - unfilled.total_power(solution.frequencies)
    total_power = replace(spectrum, x=prepared.rough).total_power(solution.frequencies) * np.square(prepared.unit)

    if settings.causal and plan.n_components:
        encoder, decoder, variances = causal_filters(spectrum.of(solution.kept), plan.n_components)
        solution = replace(solution, encoder=encoder, decoder=decoder, variances=variances)
    variances = solution.variances
    if settings.align and variances.sum() > 0:
        # The spectrum is smoothed, so it only says how the components divide what the filters do explain.
        energy = explained_energy(x.take(solution.kept, axis=1), series.starts, solution.encoder, solution.decoder)
        variances = variances * (energy / len(x) / variances.sum())
    tick()
    return Components(
        names=series.names,
        mean=prepared.mean,
        scale=prepared.scale,
        limits=prepared.limits,
        n_wild=int(prepared.n_wild.sum()),
        has_own_means=prepared.has_own_means,
        support=plan.candidates[solution.kept],
        n_nonzero=plan.n_nonzero,
        cutoff=plan.cutoff,
        n_frequencies=plan.n_frequencies,
        sampling_rate=float(settings.sampling_rate),
        band=None if settings.band is None else (float(settings.band[0]), float(settings.band[1])),
        encoder=solution.encoder,
        decoder=solution.decoder,
        variances=variances,
        total_variance=prepared.total_variance,
        frequencies=solution.frequencies * settings.sampling_rate,
        eigenvalues=solution.eigenvalues,
        eigenvectors=solution.eigenvectors,
        total_power=total_power + added_power,
    )


def _require_memory(plan: Plan, rough: np.ndarray, settings: Settings) -> None:
    frequencies, _ = frequency_grid(plan.n_frequencies, not np.iscomplexobj(rough))
    n_series = len(plan.candidates)
    n_columns = plan.n_components + SPARE_COLUMNS if settings.shared_support else n_series
    rows = 2 * np.dtype(complex).itemsize * len(rough) * n_series
    require_memory(BYTES_PER_CELL * len(frequencies) * n_series * n_columns + rows, "This DynamicPCA")


def _warn(series: Recordings, prepared: Prepared, plan: Plan, spectrum: Spectrum) -> None:
    if prepared.n_missing.any():
        names = some(series.names[prepared.n_missing > 0])
        message = f"{prepared.n_missing.sum()} values are missing, in {names}; the components fill them in."
        warnings.warn(message, DataWarning, stacklevel=4)
    if prepared.n_wild.any():
        warn_about_wild_cells(prepared.n_wild, series.names)
    x = spectrum.x.real
    names = series.names[plan.candidates]
    if not plan.n_components:
        warnings.warn(f"{NO_COMMON_COMPONENT} Give n_components to compress them anyway.", DataWarning, stacklevel=4)
        x = prepared.rough.real
        names = series.names
    warn_about_unit_roots(x[1:], x[:-1], len(x) - 1, names)


def _solve(spectrum: Spectrum, plan: Plan, settings: Settings) -> _Solution:
    """The two-sided filter of the spectrum's leading subspaces, and its eigenpairs."""
    frequencies, shares = frequency_grid(plan.n_frequencies, spectrum.is_real)
    gain = band_gain(frequencies, settings.band_in_cycles, EDGE_STEPS / plan.n_frequencies)
    inside = gain == gain.max()
    if not plan.n_components:
        return _no_solution(frequencies[inside])

    bases, power = _bases(spectrum, frequencies, plan, settings)
    kept = np.arange(spectrum.n_series)
    if not settings.shared_support:
        kept = np.flatnonzero(bases.any(axis=(0, 2)))
        bases = bases[:, kept]

    # One constant rotation orders the components by their variance.
    covariance = np.tensordot(shares * gain**2, power, 1)
    variances, rotation = np.linalg.eigh(covariance.real if spectrum.is_real else covariance)
    ordered = bases * gain[:, None, None] @ rotation[:, ::-1]
    two_sided = _filter(ordered, plan.n_frequencies, spectrum.is_real, settings)

    # Aligned bases are not eigenvectors; each frequency's small eigenproblem recovers those.
    values, vectors = np.linalg.eigh(power[inside])
    eigenvectors = with_fixed_phase(bases[inside] @ vectors[..., ::-1])
    return _Solution(kept, two_sided, two_sided, variances[::-1], frequencies[inside], values[:, ::-1], eigenvectors)


def _no_solution(frequencies: np.ndarray) -> _Solution:
    empty = Filter.centred(np.zeros((1, 0, 0)))
    return _Solution(
        kept=np.zeros(0, int),
        encoder=empty,
        decoder=empty,
        variances=np.zeros(0),
        frequencies=frequencies,
        eigenvalues=np.zeros((len(frequencies), 0)),
        eigenvectors=np.zeros((len(frequencies), 0, 0), complex),
    )


def _refit_on_filled_gaps(
    x: np.ndarray, spectrum: Spectrum, solution: _Solution, plan: Plan, settings: Settings
) -> tuple[Spectrum, _Solution]:
    """Fill and refit in turn, as in the EM algorithm. Left at the mean, gaps would weaken their series' loadings."""
    for _ in range(MOST_REFITS):
        rows = spectrum.x.copy()
        rows[:, solution.kept] = filled(x[:, solution.kept], spectrum.starts, solution.encoder, solution.decoder)
        change = np.linalg.norm(rows - spectrum.x, axis=0) ** 2
        if (change <= LEAST_CHANGE * np.linalg.norm(rows, axis=0) ** 2).all():
            break
        spectrum = replace(spectrum, x=rows)
        solution = _solve(spectrum, plan, settings)
    return spectrum, solution


def _bases(
    spectrum: Spectrum, frequencies: np.ndarray, plan: Plan, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The bases U, and the components' spectrum UᴴSU."""
    apply: Callable[[np.ndarray], np.ndarray]
    if settings.shared_support:
        bases = dense_bases(spectrum, frequencies, plan.n_components)
        apply = partial(spectrum.apply, frequencies)
    else:
        matrices = spectrum.matrices(frequencies)
        bases = csoap(matrices, plan.n_components, plan.n_nonzero, spectrum.n_times)
        apply = partial(np.matmul, matrices)
    if settings.align:
        bases = filters.align(bases, plan.n_frequencies, spectrum.is_real)
    return bases, adjoint(bases) @ apply(bases)


def _filter(bases: np.ndarray, n_frequencies: int, is_real: bool, settings: Settings) -> Filter:
    taps = filters.make_filter(filters.whole_circle(bases, n_frequencies), settings.interpolation)
    if is_real and (settings.align or len(bases) == 1 or np.allclose(taps.imag, 0)):
        taps = taps.real
    columns = with_fixed_phase(taps.reshape(-1, taps.shape[2]))
    return Filter.centred(columns.reshape(taps.shape))
