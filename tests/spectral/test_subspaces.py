import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec.papers.dca.models import delayed_model
from lagspec.spectral import filters
from lagspec.spectral.bases import dense_bases, leading_eigenvectors
from lagspec.spectral.fantope import fantope_admm, project_fantope
from lagspec.spectral.filters import Filter
from lagspec.spectral.loss import information_loss, optimal_loss, subspace_distance
from lagspec.spectral.soap import csoap
from lagspec.spectral.spectrum import Spectrum, adjoint, frequency_grid


def complex_noise(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def test_fantope_projection_and_admm_match_cvxpy(rng):
    matrix = (root := complex_noise(rng, 5, 5)) @ adjoint(root) / 5
    z = cp.Variable((5, 5), hermitian=True)
    fantope = [z >> 0, np.eye(5) - z >> 0, cp.real(cp.trace(z)) == 2]
    cp.Problem(cp.Minimize(cp.sum_squares(cp.real(z - matrix)) + cp.sum_squares(cp.imag(z - matrix))), fantope).solve(
        cp.CLARABEL
    )
    assert_allclose(project_fantope(matrix, 2), z.value, atol=1e-3)
    best = cp.Problem(cp.Maximize(cp.real(cp.trace(matrix @ z)) - 0.4 * cp.sum(cp.abs(z))), fantope).solve(cp.CLARABEL)
    found = fantope_admm(matrix, 2, 0.4, 1.0, tol=1e-8)
    assert found.converged
    assert np.trace(matrix @ found.last).real - 0.4 * np.abs(found.last).sum() == pytest.approx(best, rel=1e-6)


def test_csoap_finds_the_true_subspaces_of_the_true_spectrum(rng):
    model, frequencies = delayed_model(30, 2, 8, rng), np.arange(20) / 20
    bases = csoap(model.spectra(frequencies), 2, 8, 1000)
    assert not bases[:, 8:].any()
    assert subspace_distance(bases, np.linalg.qr(model.transfer(frequencies))[0]).max() < 0.01


def test_iteration_through_the_data_finds_the_eigenvectors(rng):
    spectrum, frequencies = Spectrum(delayed_model(600, 2, 200, rng).sample(300, rng), 8), np.array([0, 0.2])
    exact = leading_eigenvectors(spectrum.matrices(frequencies), 2)
    assert subspace_distance(dense_bases(spectrum, frequencies, 2), exact).max() < 1e-2


@pytest.mark.parametrize(("size", "is_real"), [(32, True), (31, True), (32, False)])
def test_aligned_bases_span_the_same_subspaces_and_reach_the_optimum(size, is_real, rng):
    model, grid = delayed_model(10, 2, 8, rng), frequency_grid(size, is_real)[0]
    bases = leading_eigenvectors(model.spectra(grid), 2) @ np.linalg.qr(complex_noise(rng, len(grid), 2, 2))[0]
    aligned = filters.align(bases, size, is_real)
    taps, (fine, shares) = (
        filters.make_filter(filters.whole_circle(aligned, size), "fourier"),
        frequency_grid(200, False),
    )
    assert subspace_distance(aligned, bases).max() < 1e-6
    assert not is_real or np.abs(taps.imag).max() < 1e-12
    assert optimal_loss(model.spectra(fine), 2, shares) == pytest.approx(8 * 0.25)
    response = Filter.centred(taps).frequency_response(fine)
    assert information_loss(response, model.transfer(fine), model.noise_sd**2, shares) == pytest.approx(2, rel=0.01)


def test_cosine_filter_is_the_fourier_transform_of_equation_4_2(rng):
    bases, fine = complex_noise(rng, 6, 3, 2), np.arange(6000) / 6000
    curve = filters.cosine_interpolation(bases, fine)
    assert_allclose(curve[::1000], bases, atol=1e-12)
    assert_allclose(curve[5500], (bases[5] + bases[0]) / 2)
    integrals = np.tensordot(np.exp(2j * np.pi * np.outer(np.arange(-6, 7), fine)), curve, 1) / 6000
    assert_allclose(filters.make_filter(bases, "cosine"), integrals, atol=1e-8)


@pytest.mark.parametrize("first", [-4, -2, -1, 0])
def test_compression_and_reconstruction_are_the_convolutions_of_2_2(first, rng):
    x = complex_noise(rng, 12, 3)
    scores = complex_noise(rng, 12, 2)
    filter_ = Filter(complex_noise(rng, 5, 3, 2), np.arange(first, first + 5))
    terms = [tap @ scores[6 - lag] for tap, lag in zip(filter_.taps, filter_.lags, strict=True)]
    assert_allclose(filter_.reconstruct(scores)[6], sum(terms))
    assert np.vdot(scores, filter_.compress(x)) == pytest.approx(np.vdot(filter_.reconstruct(scores), x))


def test_loss_b1_is_the_mean_squared_error_in_time(rng):
    model = delayed_model(5, 2, 4, rng)
    filter_ = Filter.centred(rng.standard_normal((3, 5, 2)) / 4)
    grid, shares = frequency_grid(64, True)
    x = model.sample(200_000, rng)
    error = np.square(x - filter_.reconstruct(filter_.compress(x))).sum() / len(x)
    loss = information_loss(filter_.frequency_response(grid), model.transfer(grid), model.noise_sd**2, shares)
    assert loss == pytest.approx(error, rel=0.02)


@pytest.mark.parametrize("n_series", [1, 9])
def test_filtering_stretches_together_equals_filtering_each(n_series, rng):
    x = rng.standard_normal((150_000, n_series))  # several blocks
    starts = np.array([0, 3, 4, 70_000])
    filter_ = Filter(rng.standard_normal((9, n_series, 2)), np.arange(-2, 7))
    scores = filter_.compress(x, starts)
    assert_allclose(scores[:3], filter_.compress(x[:3]))
    last = x[70_000:]
    expected = sum(np.correlate(last[:, i], filter_.taps[:, i, 0]) for i in range(n_series))
    assert_allclose(scores[70_002:-6, 0], expected, atol=1e-10)
    apart = [filter_.reconstruct(stretch) for stretch in np.split(scores, starts[1:])]
    assert_allclose(filter_.reconstruct(scores, starts), np.concatenate(apart), atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, float, np.complex64, complex])
def test_a_few_eigenvectors_are_those_of_the_full_decomposition(dtype, rng):
    root = complex_noise(rng, 3, 30, 30)
    matrices = root + adjoint(root)
    matrices = (matrices if np.dtype(dtype).kind == "c" else matrices.real).astype(dtype)
    overlaps = adjoint(leading_eigenvectors(matrices, 3)) @ np.linalg.eigh(matrices)[1][..., :-4:-1]
    assert_allclose(np.abs(overlaps), np.tile(np.eye(3), (3, 1, 1)), atol=1e-4)
