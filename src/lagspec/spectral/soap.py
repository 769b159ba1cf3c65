"""Sparse leading subspaces: SOAP and CSOAP (Algorithms 1 and 2 of Lu, Chen, Zhu, Han and Liu).

Bases have shape (n_frequencies, n_series, n_components), with orthonormal columns at each frequency.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs

from lagspec.spectral.bases import leading_eigenvectors, row_energy, strongest
from lagspec.spectral.fantope import fantope_admm
from lagspec.spectral.spectrum import adjoint

# The paper gives no counts of steps. A start needs no convergence, and each frequency begins near its answer.
START_STEPS = 30
START_TOLERANCE = 1e-3
STEPS_PER_FREQUENCY = 20


def thin_qr(matrices: np.ndarray) -> np.ndarray:
    """For each matrix in a stack, Q of the one QR factorisation whose R has a positive diagonal."""
    # NumPy's qr calls the same routines, but takes five times as long on matrices this small.
    factor, expand = get_lapack_funcs(("geqrf", "orgqr"), [matrices])
    bases = np.empty_like(matrices)
    for k, matrix in enumerate(matrices):
        packed, reflections, _, _ = factor(matrix)
        bases[k] = expand(packed, reflections)[0] * np.copysign(1, packed.diagonal().real)
    return bases


def truncate(bases: np.ndarray, n_nonzero: int) -> np.ndarray:
    """Keep the `n_nonzero` rows of largest norm, the same at every frequency, and orthonormalise the columns."""
    kept = strongest(row_energy(bases), n_nonzero)
    truncated = np.zeros(bases.shape, bases.dtype)
    truncated[:, kept] = thin_qr(bases.take(kept, axis=1))
    return truncated


def soap(
    apply: Callable[[np.ndarray], np.ndarray],
    bases: np.ndarray,
    n_nonzero: int,
    *,
    tol: float = 1e-4,
    max_iter: int = 100,
) -> np.ndarray:
    """Algorithm 1: orthogonal iteration with truncation.

    Parameters
    ----------
    apply : callable
        Takes bases U, and returns the products S U.
    bases : ndarray, shape (n_frequencies, n_series, n_components)
        The start.
    n_nonzero : int
        The number of series to keep.
    tol : float
        It ends when no subspace turns by more than this.
    max_iter : int

    Returns
    -------
    ndarray, shaped as `bases`
    """
    for _ in range(max_iter):
        previous = bases
        bases = thin_qr(apply(bases))
        if n_nonzero < bases.shape[1]:
            bases = truncate(bases, n_nonzero)
        turn = bases - previous @ (adjoint(previous) @ bases)
        if np.abs(turn).max() <= tol:
            break
    return bases


def fantope_start(matrix: np.ndarray, n_components: int, n_times: int, max_iter: int) -> np.ndarray:
    """A start for SOAP: the leading eigenvectors of the averaged ADMM iterates.

    rho and beta follow Assumption 5, in units of the mean power and without its factor (log T)^1.5, which would
    exceed every entry of the matrix at usual lengths.

    Parameters
    ----------
    matrix : ndarray, shape (n_series, n_series)
        The spectrum at one frequency.
    n_components : int
    n_times : int
        The number of rows behind the estimate.
    max_iter : int

    Returns
    -------
    ndarray, shape (1, n_series, n_components)
    """
    n_series = len(matrix)
    mean_power = np.abs(matrix.diagonal()).mean() or 1
    rho = (np.log(n_series + 1) / n_times) ** 0.5
    beta = rho * n_series / n_components**0.5
    relaxation = fantope_admm(matrix / mean_power, n_components, rho, beta, tol=START_TOLERANCE, max_iter=max_iter)
    return leading_eigenvectors(relaxation.average, n_components)[None]


def csoap(matrices: np.ndarray, n_components: int, n_nonzero: int, n_times: int) -> np.ndarray:
    """Algorithm 2: a Fantope start at the first frequency, then SOAP at each from its neighbour's result.

    Parameters
    ----------
    matrices : ndarray, shape (n_frequencies, n_series, n_series)
        The spectrum on a grid.
    n_components, n_nonzero : int
    n_times : int
        The number of rows behind the estimate.

    Returns
    -------
    ndarray, shape (n_frequencies, n_series, n_components)
        Each frequency has its own support. With all series in use, they are its leading eigenvectors.
    """
    if n_nonzero == matrices.shape[1]:
        return leading_eigenvectors(matrices, n_components)
    first = matrices[0]
    if not first.imag.any():
        first = first.real
    start = fantope_start(first, n_components, n_times, START_STEPS)
    basis = truncate(start, n_nonzero).astype(matrices.dtype)
    chain = []
    for matrix in matrices:
        basis = soap(partial(_on_support, matrix), basis, n_nonzero, max_iter=STEPS_PER_FREQUENCY)
        chain.append(basis)
    return np.concatenate(chain)


def _on_support(matrix: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """matrix @ bases for one Hermitian matrix, from the rows of the support alone."""
    support = bases[0].any(axis=1).nonzero()[0]
    return adjoint(adjoint(bases.take(support, axis=1)) @ matrix.take(support, axis=0))
