"""Sparse leading subspaces: SOAP and CSOAP (Algorithms 1 and 2 of Lu, Chen, Zhu, Han and Liu).

Bases have shape (n_frequencies, n_series, n_components), with orthonormal columns at each frequency.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lagspec.spectral.fantope import fantope_admm
from lagspec.spectral.spectrum import Spectrum, adjoint

Apply = Callable[[np.ndarray], np.ndarray]


def leading_eigenvectors(matrices: np.ndarray, n_components: int) -> np.ndarray:
    return with_fixed_phase(np.linalg.eigh(matrices)[1][..., : -n_components - 1 : -1])


def with_fixed_phase(vectors: np.ndarray) -> np.ndarray:
    """Columns with their largest entry made real and positive. LAPACK's own choice differs between builds."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=-2, keepdims=True), axis=-2)
    return vectors * np.sign(largest).conj()


def thin_qr(matrices: np.ndarray) -> np.ndarray:
    """Q of the one QR factorisation whose R has a positive diagonal."""
    q, r = np.linalg.qr(matrices)
    return q * np.where(r.diagonal(axis1=-2, axis2=-1).real < 0, -1, 1).astype(q.dtype)[..., None, :]


def strongest(importance: np.ndarray, n_nonzero: int) -> np.ndarray:
    return np.sort(np.argsort(-importance, kind="stable")[:n_nonzero])


def row_energy(bases: np.ndarray) -> np.ndarray:
    return np.square(np.abs(bases)).sum(axis=(0, 2))


def truncate(bases: np.ndarray, n_nonzero: int) -> np.ndarray:
    """Keep the rows of largest norm, the same at every frequency, and make the columns orthonormal again."""
    kept, result = strongest(row_energy(bases), n_nonzero), np.zeros_like(bases)
    result[:, kept] = thin_qr(bases[:, kept])
    return result


def soap(apply: Apply, bases: np.ndarray, n_nonzero: int, *, tol: float = 1e-4, max_iter: int = 100) -> np.ndarray:
    """Orthogonal iteration with truncation. It ends when no subspace turns by more than `tol`."""
    for _ in range(max_iter):
        previous, bases = bases, thin_qr(apply(bases))
        bases = truncate(bases, n_nonzero) if n_nonzero < bases.shape[1] else bases
        if np.abs(bases - previous @ (adjoint(previous) @ bases)).max() <= tol:
            break
    return bases


def fantope_start(matrix: np.ndarray, n_components: int, n_times: int, max_iter: int) -> np.ndarray:
    """The leading eigenvectors of the averaged ADMM iterates, shape (1, n_series, n_components).

    rho and beta follow Assumption 5, in units of the mean power and without its factor (log T)^1.5, which would
    exceed every entry of the matrix at usual lengths. A start needs no convergence, so the steps are few.
    """
    n_series = len(matrix)
    matrix = matrix / (np.abs(matrix.diagonal()).mean() or 1)
    rho = (np.log(n_series + 1) / n_times) ** 0.5
    average = fantope_admm(matrix, n_components, rho, rho * n_series / n_components**0.5, tol=1e-3, max_iter=max_iter)
    return leading_eigenvectors(average.average, n_components)[None]


def csoap(matrices: np.ndarray, n_components: int, n_nonzero: int, n_times: int) -> np.ndarray:
    """Algorithm 2: a Fantope start at the first frequency, then SOAP at each from its neighbour's result."""
    first = matrices[0] if matrices[0].imag.any() else matrices[0].real
    chain = [truncate(fantope_start(first, n_components, n_times, 30), n_nonzero).astype(matrices.dtype)]
    for matrix in matrices:
        chain.append(soap(partial(_on_support, matrix), chain[-1], n_nonzero, max_iter=20))
    return np.concatenate(chain[1:])


def dense_bases(spectrum: Spectrum, frequencies: np.ndarray, n_components: int) -> np.ndarray:
    """The leading eigenvectors at each frequency, largest first."""
    if spectrum.is_small or spectrum.n_series <= 3 * n_components or spectrum.pairs == "disjoint":
        return leading_eigenvectors(spectrum.matrices(frequencies), n_components)
    # Orthogonal iteration with spare columns, which speed it up. Each frequency leaves as its variance settles.
    shape = (len(frequencies), spectrum.n_series, n_components + 4)
    start = spectrum.x.T @ np.random.default_rng(0).standard_normal((len(spectrum.x), shape[2]), np.float32)
    bases = np.tile(np.linalg.qr(start)[0].astype(np.result_type(start, np.complex64)), (shape[0], 1, 1))
    variance, active = np.zeros(shape[0]), np.arange(shape[0])
    for _ in range(50):
        images = spectrum.apply(frequencies[active], bases[active])
        values, vectors = np.linalg.eigh(adjoint(bases[active]) @ images)
        bases[active] = np.linalg.qr(images @ vectors[..., ::-1])[0]
        found = values[:, -n_components:].sum(axis=1)
        gain, variance[active] = found - variance[active], found
        if not len(active := active[gain > 1e-4 * variance.mean()]):
            break
    return with_fixed_phase(bases[..., :n_components])


def _on_support(matrix: np.ndarray, bases: np.ndarray) -> np.ndarray:
    support = np.flatnonzero(bases[0].any(axis=1))
    return matrix[:, support] @ bases[:, support]
