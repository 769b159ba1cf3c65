import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lagspec.papers.dca.models import delayed_model
from lagspec.spectral.spectrum import Spectrum, adjoint, frequency_grid, lag_covariances


def noise(seed, shape, is_complex):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if is_complex else 0)


@given(st.integers(0, 99), st.integers(5, 40), st.integers(1, 12), st.integers(0, 50), st.booleans())
def test_default_spectrum_is_hermitian_and_positive_semidefinite(seed, n_times, n_series, cutoff, is_complex):
    spectrum = Spectrum(noise(seed, (n_times, n_series), is_complex), cutoff, starts=np.array([0, 3]))
    matrices = spectrum.matrices(np.linspace(0, 1, 23))
    assert_allclose(matrices, adjoint(matrices))
    assert np.linalg.eigvalsh(matrices).min() > -1e-10


@given(st.integers(0, 99), st.integers(0, 9), st.booleans(), st.sampled_from([[0], [0, 20, 23]]))
def test_applying_through_the_data_equals_the_matrix_product(seed, cutoff, is_complex, starts):
    spectrum = Spectrum(noise(seed, (50, 40), is_complex), cutoff, starts=np.array(starts))
    frequencies, bases = np.array([0, 0.13, 0.8]), noise(seed + 1, (3, 40, 2), True) * (np.arange(40) % 3 == 0)[:, None]
    images = spectrum.apply(frequencies, bases)  # before the matrices exist, or it would use them
    matrices = spectrum.matrices(frequencies)
    assert_allclose(images, matrices @ bases, atol=1e-10)
    assert_allclose(spectrum.total_power(frequencies), np.trace(matrices, axis1=1, axis2=2).real)


def test_disjoint_pairs_are_equation_3_1():
    x, last = noise(0, (24, 3), True), 23
    for t, found in enumerate(lag_covariances(x, 5, "disjoint")):
        terms = [np.outer(x[(k + 1) * t + k], x[k * t + k].conj()) for k in range((last - t) // (t + 1) + 1)]
        assert_allclose(found, np.mean(terms, axis=0))


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(("shape", "cutoff"), [((1000, 3), 31), ((70_000, 16), 25), ((9000, 40), 3)])
def test_blocks_and_transforms_give_the_plain_sums(shape, cutoff, is_complex):
    x = noise(0, shape, is_complex)
    plain = np.array([x[lag:].T @ x[: len(x) - lag].conj() / len(x) for lag in range(cutoff + 1)])
    assert_allclose(lag_covariances(x, cutoff), plain, atol=1e-12)
    spectrum = Spectrum(x, cutoff)
    frequencies = np.array([0.1, 0.7])
    assert_allclose(spectrum.total_power(frequencies), np.trace(spectrum.matrices(frequencies), axis1=1, axis2=2).real)


def test_no_pair_spans_two_recordings():
    x, frequencies = noise(0, (60, 3), False), np.array([0.1])
    parts = [Spectrum(part, 6).matrices(frequencies) * len(part) / 60 for part in (x[:25], x[25:])]
    assert_allclose(Spectrum(x, 6, starts=np.array([0, 25])).matrices(frequencies), sum(parts))


def test_a_delay_has_the_phase_of_equation_2_1(rng):
    source = rng.standard_normal(40_002)
    matrix = Spectrum(np.column_stack([source[2:], source[:-2]]), 4, None).matrices(np.array([0.1]))[0]
    assert matrix[1, 0] == pytest.approx(np.exp(-2j * np.pi * 0.1 * 2), abs=0.05)


def test_estimate_nears_the_closed_form_spectrum(rng):
    model, frequencies = delayed_model(6, 2, 4, rng), np.array([0, 0.1, 0.3, 0.7])
    truth, found = model.spectra(frequencies), Spectrum(model.sample(200_000, rng), 50).matrices(frequencies)
    assert np.linalg.norm(found - truth) < 0.05 * np.linalg.norm(truth)


@pytest.mark.parametrize("size", [1, 6, 7])
def test_half_the_grid_integrates_like_the_whole(size):
    spectrum = Spectrum(noise(0, (30, 2), False), 3)
    half, whole = (
        shares @ spectrum.total_power(grid) for grid, shares in map(frequency_grid, [size] * 2, [True, False])
    )
    assert half == pytest.approx(whole)


def test_spectrum_matches_freqdom(reference):
    x, theirs = pd.read_csv(reference / "freqdom_demo_X.csv"), pd.read_csv(reference / "freqdom_demo_spectrum_q15.csv")
    ours = Spectrum((x - x.mean()).to_numpy(), 14, "bartlett").matrices(theirs["omega"].to_numpy() / (2 * np.pi))
    assert_allclose(ours[:, 0, 1], theirs["f12_re"] + 1j * theirs["f12_im"], atol=1e-12)
    assert_allclose(ours[:, [0, 1], [0, 1]].real, theirs[["f11", "f22"]], atol=1e-12)
