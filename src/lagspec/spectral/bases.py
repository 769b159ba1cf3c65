"""The leading eigenvectors of a spectrum.

Bases have shape (n_frequencies, n_series, n_components), with orthonormal columns at each frequency.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs

from lagspec.kernels import threads_for
from lagspec.optim.eigen import eigenpairs, leading_subspaces
from lagspec.spectral.spectrum import Spectrum

SPARE_COLUMNS = 4  # beyond those wanted, which speed subspace iteration up
SERIES_PER_COMPONENT = 3  # with no more than this, seeking a few eigenvectors saves nothing over finding all
WORKSPACE = 11  # numbers for each series; it sets the width of LAPACK's blocks, and narrow ones are quickest


def dense_bases(spectrum: Spectrum, frequencies: np.ndarray, n_components: int) -> np.ndarray:
    """The leading eigenvectors at each frequency, largest first: Brillinger's (1969) components.

    Parameters
    ----------
    spectrum : Spectrum
    frequencies : ndarray, shape (n_frequencies,)
    n_components : int

    Returns
    -------
    ndarray, shape (n_frequencies, n_series, n_components)
    """
    is_indefinite = spectrum.pairs == "disjoint"
    if spectrum.is_small or is_indefinite or spectrum.n_series <= SERIES_PER_COMPONENT * n_components:
        return leading_eigenvectors(spectrum.matrices(frequencies), n_components)

    def apply(active: np.ndarray, bases: np.ndarray) -> np.ndarray:
        return spectrum.apply(frequencies[active], bases)

    mixture = np.random.default_rng(0).standard_normal((spectrum.n_times, n_components + SPARE_COLUMNS), np.float32)
    columns = np.linalg.qr(spectrum.x.T @ mixture).Q
    start = np.tile(columns.astype(np.result_type(columns, np.complex64)), (len(frequencies), 1, 1))
    return with_fixed_phase(leading_subspaces(apply, start, n_components))


def leading_eigenvectors(matrices: np.ndarray, n_components: int) -> np.ndarray:
    """The eigenvectors of the largest eigenvalues, largest first.

    Parameters
    ----------
    matrices : ndarray, shape (..., n_series, n_series)
        Hermitian.
    n_components : int

    Returns
    -------
    ndarray, shape (..., n_series, n_components)
    """
    n_series = matrices.shape[-1]
    if n_series <= SERIES_PER_COMPONENT * n_components:
        return with_fixed_phase(eigenpairs(matrices)[1][..., :n_components])
    # SciPy's eigh calls the same routine, but its checks take longer than a small matrix does.
    solve = get_lapack_funcs("heevx" if np.iscomplexobj(matrices) else "syevx", [matrices])
    wanted = {"range": "I", "il": n_series - n_components + 1, "iu": n_series}
    vectors = np.empty((*matrices.shape[:-1], n_components), solve.dtype)
    with threads_for(n_series**3):
        for position in np.ndindex(matrices.shape[:-2]):
            matrix = matrices[position]
            _, rising, n_found, _, has_failed = solve(matrix, lower=True, lwork=WORKSPACE * n_series, **wanted)
            if has_failed or n_found < n_components:
                vectors[position] = eigenpairs(matrix)[1][:, :n_components]
            else:
                vectors[position] = rising[:, ::-1]
    return with_fixed_phase(vectors)


def with_fixed_phase(vectors: np.ndarray) -> np.ndarray:
    """Columns with their largest entry made real and positive. LAPACK's own choice differs between builds."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=-2, keepdims=True), axis=-2)
    return vectors * np.sign(largest).conj()


def row_energy(bases: np.ndarray) -> np.ndarray:
    """Each series' sum of squares over the frequencies and the components, shape (n_series,)."""
    return np.einsum("fik,fik->i", bases, bases.conj()).real


def strongest(importance: np.ndarray, count: int) -> np.ndarray:
    """The sorted indices of the `count` largest values. Ties go to the earlier index."""
    indices = (-importance).argsort(kind="stable")[:count]
    indices.sort()
    return indices
