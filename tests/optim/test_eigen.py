import numpy as np
import pytest

from lagspec.optim.eigen import largest_eigenvalue, leading_subspaces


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
