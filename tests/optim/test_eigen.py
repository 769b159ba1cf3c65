import numpy as np
import pytest

from lagspec.optim.eigen import Eigensystem, largest_eigenvalue, leading_subspaces


def test_leading_subspaces_of_a_complex_stack_are_lapacks():
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((5, 40, 40)) + 1j * rng.standard_normal((5, 40, 40))
    factors *= 0.7 ** np.arange(40)
    matrices = factors @ factors.conj().mT
    start = rng.standard_normal((5, 40, 6)).astype(complex)
    found = leading_subspaces(lambda active, bases: matrices[active] @ bases, start, 3, tol=1e-13)
    exact = np.linalg.eigh(matrices)[1][..., :-4:-1]
    np.testing.assert_allclose(np.abs(exact.conj().mT @ found), np.broadcast_to(np.eye(3), (5, 3, 3)), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rank", "unit"), [(0, 1), (1, 1), (300, 1), (300, 1e-12)])
def test_largest_eigenvalue_is_lapacks(dtype, rank, unit):
    factor = unit * np.random.default_rng(0).standard_normal((200, rank)).astype(dtype)
    gram = factor @ factor.T
    assert largest_eigenvalue(gram) == pytest.approx(np.linalg.eigvalsh(gram)[-1], rel=1e-3, abs=0)


def hard_matrices(side, dtype, rng):
    noise = rng.standard_normal((side, side))
    if np.dtype(dtype).kind == "c":
        noise = noise + 1j * rng.standard_normal((side, side))
    turn = np.linalg.qr(noise).Q
    spectra = {
        "indefinite": rng.standard_normal(side),
        "repeated": np.repeat([3.0, 1.0, 0.0], side)[::3],
        "rank one": np.eye(side)[0],
        "graded": 10.0 ** -np.arange(side),
    }
    for values in spectra.values():
        yield (turn * values) @ turn.conj().T
        yield np.diag(rng.permutation(values))
    yield np.zeros((side, side))
    yield np.kron(np.eye(side), np.ones((2, 2)))[:side, :side]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("side", [1, 13, 90])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_an_eigensystem_has_lapacks_values_and_orthonormal_vectors_of_them(dtype, side, unit):
    rng = np.random.default_rng(side)
    rounding = 30 * side * np.finfo(dtype).eps
    for matrix in hard_matrices(side, dtype, rng):
        system = Eigensystem((unit * matrix).astype(dtype))
        values = system.values / unit
        np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], atol=rounding)
        for count in (0, 1, side // 2, side):
            vectors = system.vectors(count)
            np.testing.assert_allclose(vectors.conj().T @ vectors, np.eye(count), atol=rounding)
            np.testing.assert_allclose(matrix @ vectors, vectors * values[:count], atol=rounding)
