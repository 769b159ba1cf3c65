"""Eigenpairs of Hermitian matrices: exactly by LAPACK, or the leading ones by subspace iteration.

Subspace iteration follows Saad (2011), Numerical Methods for Large Eigenvalue Problems, chapters 5 and 7. It is here
because SciPy's solvers can neither start from the last answer for one cheap step, nor work on a stack of matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.linalg.lapack import dstein, dsterf
from scipy.sparse.linalg import eigsh

from lagspec.kernels import threads_for

# A higher degree of the Chebyshev filter costs more than the solver's steps that it saves.
LARGEST_DEGREE = 6
# The filter may amplify one direction over another by this share of the digits, or rounding would lose the weaker.
GAIN_DIGITS = 0.64
# Eigenvalues under this share of the largest are rounding errors in float32.
NEGLIGIBLE_EIGENVALUE = 1e-6
# Up to this side, LAPACK finds all eigenvalues sooner than Lanczos's method finds one.
LARGEST_DIRECT_SIDE = 150
# The residual at which Lanczos's method stops. The eigenvalue's own error is nearer to its square.
LANCZOS_TOLERANCE = 1e-4
# Of a matrix up to this side, or for more than this share of its eigenvectors, finding them all is as quick.
LARGEST_WHOLE_SIDE = 12
MOST_VECTORS_SINGLY = 0.5
# Workspace sets the width of LAPACK's blocks. The reduction was timed to be quickest with narrow ones.
REDUCTION_BLOCK = 8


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

    def vectors(self, count: int) -> np.ndarray:
        """The eigenvectors of the `count` largest eigenvalues, as columns."""
        return self.basis @ self.rotation[..., :count]

    @property
    def images(self) -> np.ndarray:
        """The matrix times the eigenvectors, from which the next step starts."""
        return self.product @ self.rotation


class Eigensystem:
    """All eigenvalues of a Hermitian matrix, and as many of its leading eigenvectors as then turn out to be needed.

    The matrix is reduced to a tridiagonal one, whose eigenvalues are cheap. Each eigenvector is found by inverse
    iteration (Golub and Van Loan 2013, sections 8.3 and 8.4). For a few, that takes a third of the time of them all.

    Parameters
    ----------
    matrix : ndarray of shape (side, side)
        Only its lower triangle is read.

    Attributes
    ----------
    values : ndarray of shape (side,)
        Largest first.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = matrix
        side = len(matrix)
        self._vectors = np.zeros((side, 0), matrix.dtype)
        if side > LARGEST_WHOLE_SIDE:
            reduce = get_lapack_funcs("hetrd" if np.iscomplexobj(matrix) else "sytrd", [matrix])
            with threads_for(side**3):
                self._packed, diagonal, beside, self._reflections, _ = reduce(matrix, 1, REDUCTION_BLOCK * side)
            # Inverse iteration's own thresholds suppose entries near 1.
            unit = float(max(np.abs(diagonal).max(), np.abs(beside).max())) or 1.0
            self._tridiagonal = (np.divide(diagonal, unit, dtype=float), np.divide(beside, unit, dtype=float))
            self._rising, has_failed = dsterf(*self._tridiagonal)
            self.values = (unit * self._rising[::-1]).astype(diagonal.dtype, copy=False)
            if not has_failed:
                return
        self.values, self._vectors = eigenpairs(matrix)

    def vectors(self, count: int) -> np.ndarray:
        """The eigenvectors of the `count` largest eigenvalues, as the columns of an array of shape (side, count)."""
        if count > self._vectors.shape[1]:
            self._vectors = self._find_vectors(count)
        return self._vectors[:, :count]

    def _find_vectors(self, count: int) -> np.ndarray:
        side = len(self._matrix)
        if count <= MOST_VECTORS_SINGLY * side:
            one_block = (np.ones(side, np.int32), np.full(side, side, np.int32))
            found, has_failed = dstein(*self._tridiagonal, self._rising[-count:], *one_block)
            if not has_failed and np.isfinite(found).all():  # it divides by the matrix's norm, which may be zero
                return self._reflected(found[:, ::-1])
        return eigenpairs(self._matrix)[1]

    def _reflected(self, columns: np.ndarray) -> np.ndarray:
        """The matrix's eigenvectors from the tridiagonal one's. The reflections leave the first row alone."""
        vectors = columns.astype(self._packed.dtype)
        reflect = get_lapack_funcs("ormqr", [vectors])
        with threads_for(len(vectors) * vectors.size):
            # The least workspace for a few columns, for which blocks do not pay, and room for blocks with many.
            n_cells = columns.shape[1] ** 2
            vectors[1:] = reflect("L", "N", self._packed[1:, :-1], self._reflections, vectors[1:], n_cells)[0]
        return vectors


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


def subspace_step(apply: Callable[[np.ndarray], np.ndarray], columns: np.ndarray) -> Subspace:
    """One step of subspace iteration: make the columns orthonormal, multiply, and solve within their span.

    Parameters
    ----------
    apply : callable
        Multiplies an array of the shape of `columns` by the matrix, or by each matrix of a stack.
    columns : ndarray of shape (..., side, n_vectors)
        Real or complex columns near the leading subspace: the last step's `images`, or `chebyshev_filter`'s result.

    Returns
    -------
    Subspace
    """
    basis = np.linalg.qr(columns).Q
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
        Columns for `subspace_step`.
    """
    floor = max(float(values[-1]), NEGLIGIBLE_EIGENVALUE * float(values[0]))
    # Twice the matrix whose eigenvalues are -1 and 1 where those of `gram` are 0 and `floor`
    shifted = gram / (floor / 4)
    shifted.flat[:: len(gram) + 1] -= 2
    log_gain_per_degree = np.arccosh(max(2 * values[0] / floor - 1, 1.1))
    largest_log_gain = -GAIN_DIGITS * np.log(np.finfo(gram.dtype).eps)
    degree = int(np.clip(largest_log_gain / log_gain_per_degree, 1, LARGEST_DEGREE))

    previous = vectors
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
        return float(Eigensystem(gram).values[0])
    # ARPACK refuses a zero matrix, and its tolerance is absolute for tiny eigenvalues.
    unit = float(gram.diagonal().real.max())
    if unit == 0:
        return 0.0
    start = np.random.default_rng(0).standard_normal(len(gram)).astype(gram.dtype)
    values = eigsh(gram / unit, k=1, v0=start, tol=LANCZOS_TOLERANCE, return_eigenvectors=False)
    return unit * float(values[0].real)
