"""Eigenpairs of positive semidefinite matrices: all of them by LAPACK, or the leading ones by subspace iteration.

Subspace iteration follows Saad (2011), Numerical Methods for Large Eigenvalue Problems, chapters 5 and 7. It is here
because SciPy's solvers can neither start from the last answer for one cheap step, nor work on a stack of matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import eigsh

# A higher degree of the Chebyshev filter costs more than the solver's steps that it saves.
LARGEST_DEGREE = 6
# The filter may amplify one direction over another by ten digits at most, or rounding would lose the weaker.
LARGEST_LOG_GAIN = 23
# Eigenvalues under this share of the largest are rounding errors in float32.
NEGLIGIBLE_EIGENVALUE = 1e-6
# Up to this side, LAPACK finds all eigenvalues sooner than Lanczos's method finds one.
LARGEST_DIRECT_SIDE = 150
# The residual at which Lanczos's method stops. The eigenvalue's own error is nearer to its square.
LANCZOS_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Subspace:
    """The best estimates of eigenpairs that a subspace holds (its Ritz pairs). Leading axes are a stack.

    Attributes
    ----------
    values : ndarray of shape (..., n_vectors)
        The eigenvalues, largest first.
    basis, product : ndarray of shape (..., side, n_vectors)
        Orthonormal columns that span the subspace, and the matrix times them.
    rotation : ndarray of shape (..., n_vectors, n_vectors)
        The eigenvectors' coordinates in `basis`.
    """

    values: np.ndarray
    basis: np.ndarray
    product: np.ndarray
    rotation: np.ndarray

    @property
    def vectors(self) -> np.ndarray:
        """The eigenvectors, as columns."""
        return self.basis @ self.rotation

    @property
    def images(self) -> np.ndarray:
        """The matrix times the eigenvectors, from which the next step starts."""
        return self.product @ self.rotation


def eigenpairs(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All eigenpairs of Hermitian matrices, largest first.

    Parameters
    ----------
    gram : ndarray of shape (..., side, side)

    Returns
    -------
    values : ndarray of shape (..., side)
    vectors : ndarray of shape (..., side, side)
        One eigenvector in each column.
    """
    values, vectors = np.linalg.eigh(gram)
    return values[..., ::-1], vectors[..., ::-1]


def subspace_step(
    apply: Callable[[np.ndarray], np.ndarray], columns: np.ndarray, dtype: DTypeLike | None = None
) -> Subspace:
    """One step of subspace iteration: make the columns orthonormal, multiply, and solve within their span.

    Parameters
    ----------
    apply : callable
        Multiplies an array of the shape of `columns` by the matrix, or by each matrix of a stack.
    columns : ndarray of shape (..., side, n_vectors)
        Real or complex columns near the leading subspace: the last step's `images`, or `chebyshev_filter`'s result.
    dtype : dtype, optional
        The matrix's precision, where it is lower than the columns'.

    Returns
    -------
    Subspace
    """
    basis = np.linalg.qr(columns).Q.astype(dtype or columns.dtype, copy=False)
    product = apply(basis)
    values, rotation = eigenpairs(basis.conj().mT @ product)
    return Subspace(values, basis, product, rotation)


def leading_subspaces(
    apply: Callable[[np.ndarray, np.ndarray], np.ndarray],
    start: np.ndarray,
    n_wanted: int,
    *,
    tol: float = 1e-4,
    max_iter: int = 50,
) -> np.ndarray:
    """The leading eigenvectors of each matrix of a stack. A matrix leaves the iteration once it has settled.

    Parameters
    ----------
    apply : callable
        `apply(active, bases)` multiplies `bases[k]` by matrix number `active[k]`.
    start : ndarray of shape (n_matrices, side, n_vectors)
        Independent columns, in the dtype of the result. Columns beyond `n_wanted` speed the iteration up.
    n_wanted : int
        The number of eigenvectors to return.
    tol : float
        A matrix has settled when a step raises the sum of its wanted eigenvalues by less than this share of that
        sum's mean over the stack.
    max_iter : int
        The most steps to take.

    Returns
    -------
    ndarray of shape (n_matrices, side, n_wanted)
        Orthonormal columns, largest eigenvalue first.
    """
    columns = start.copy()
    sums = np.zeros(len(start))
    active = np.arange(len(start))
    for _ in range(max_iter):
        subspace = subspace_step(partial(apply, active), columns[active])
        columns[active] = subspace.images
        found = subspace.values[:, :n_wanted].sum(axis=1)
        gains = found - sums[active]
        sums[active] = found
        active = active[gains > tol * sums.mean()]
        if not len(active):
            break
    return np.linalg.qr(columns[..., :n_wanted]).Q


def chebyshev_filter(gram: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Turn the eigenvectors of a nearby matrix towards this one's, by a polynomial in it.

    The polynomial damps every eigenvalue below the least one given. Unlike powers of the matrix, it separates
    the crowded eigenvalues at the edge of the noise, where a nuclear-norm threshold usually lies.

    Parameters
    ----------
    gram : ndarray of shape (side, side)
        A real positive semidefinite matrix.
    values : ndarray of shape (n_vectors,)
        The nearby matrix's leading eigenvalues, largest first.
    vectors : ndarray of shape (side, n_vectors)
        Their eigenvectors.

    Returns
    -------
    ndarray of shape (side, n_vectors)
        Columns in float64 for `subspace_step`.
    """
    floor = max(float(values[-1]), NEGLIGIBLE_EIGENVALUE * float(values[0]))
    # Twice the matrix whose eigenvalues are -1 and 1 where those of `gram` are 0 and `floor`
    shifted = np.multiply(gram, 4 / floor, dtype=float)
    shifted.flat[:: len(gram) + 1] -= 2
    log_gain_per_degree = np.arccosh(max(2 * values[0] / floor - 1, 1.1))
    degree = int(np.clip(LARGEST_LOG_GAIN / log_gain_per_degree, 1, LARGEST_DEGREE))

    previous = vectors.astype(float)
    current = shifted @ previous / 2
    for _ in range(degree - 1):
        following = shifted @ current - previous
        previous = current
        current = following
    return current


def largest_eigenvalue(gram: np.ndarray) -> float:
    """The largest eigenvalue: exact for a small matrix, and within 0.01% by Lanczos's method for a large one.

    Parameters
    ----------
    gram : ndarray of shape (side, side)
        A positive semidefinite matrix.

    Returns
    -------
    float
    """
    if len(gram) <= LARGEST_DIRECT_SIDE:
        return float(np.linalg.eigvalsh(gram)[-1])
    # ARPACK refuses a zero matrix, and its tolerance is absolute for tiny eigenvalues.
    unit = float(gram.diagonal().real.max())
    if unit == 0:
        return 0.0
    start = np.random.default_rng(0).standard_normal(len(gram)).astype(gram.dtype)
    values = eigsh(gram / unit, k=1, v0=start, tol=LANCZOS_TOLERANCE, return_eigenvectors=False)
    return unit * float(values[0].real)
