"""Steps of weighted least squares: each column of a matrix on the same few predictors.

The last axis of every array runs over the many columns, or over their entries, so that the loops over it are long.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from lagspec.kernels import kernel, subkernel

# A shared Gram matrix is scaled by a column's mean weight, but by no less than this: a step twice too long diverges.
LEAST_MEAN_WEIGHT = 0.6
# The heavy ball is tuned for this multiple of the predictors, since some eigenvalues stray beyond the theory's.
SAFETY = 1.3
# A ridge of this share of the predictors' energy keeps a Gram matrix invertible, without moving the solution.
JITTER = 1e-5
# The entries of the columns' own Gram matrices, or of the predictors' products, that are held at a time
BATCH_SIZE = 2**19
# This bounds the rounding errors of a Gram matrix in float64, as a share of its diagonal.
GRAM_ROUNDING = 1e-12


@kernel
def heavy_ball(
    steps: np.ndarray, last_steps: np.ndarray, weight_sums: np.ndarray, n_entries: int, n_predictors: int
) -> None:
    """Improve, in place, the steps of columns that all share the Gram matrix that weights of 1 would give.

    Where the entries without weight fall at random, the eigenvalues of a column's own Gram matrix, relative to the
    shared one, lie between (√(w(1 − q)) ± √(q(1 − w)))², for its mean weight w and q predictors for each entry.
    Polyak's heavy ball for that interval gains twice the digits of a plain step.

    Parameters
    ----------
    steps, last_steps : ndarray of float32, of shape (n_predictors, n_columns)
    weight_sums : ndarray of shape (n_columns,)
    n_entries : int
        The length of a column.
    n_predictors : int
        Zero gives a plain step.
    """
    one = np.float32(1)
    least = np.float32(LEAST_MEAN_WEIGHT)
    share = np.float32(SAFETY * n_predictors / n_entries)
    per_entry = np.float32(1 / n_entries)
    for k in range(steps.shape[0]):
        for j in range(steps.shape[1]):
            weight = max(weight_sums[j] * per_entry, least)
            momentum = share * (one - weight) * last_steps[k, j]
            steps[k, j] = (steps[k, j] + momentum) / max(weight * (one - share), least)


def exact_steps(
    pulls: np.ndarray, weights: np.ndarray, predictors: np.ndarray, ridges: np.ndarray | float = 0.0
) -> np.ndarray:
    """The steps to each column's own weighted least-squares solution.

    Parameters
    ----------
    pulls : ndarray of shape (n_predictors, n_columns)
        Minus the gradient of each column's objective. It may be overwritten.
    weights : ndarray of shape (n_entries, n_columns)
    predictors : ndarray of shape (n_predictors, n_entries)
        In the dtype of `pulls` and `weights`.
    ridges : float or ndarray of shape (n_predictors,)
        Additions to the diagonal of each column's Gram matrix.

    Returns
    -------
    ndarray of shape (n_predictors, n_columns)
    """
    n_predictors, n_entries = predictors.shape
    n_pairs = n_predictors * (n_predictors + 1) // 2
    additions = ridges + JITTER * np.vecdot(predictors, predictors)
    batch = max(BATCH_SIZE // n_pairs, 1)
    pulls = np.ascontiguousarray(pulls)
    predictors = np.ascontiguousarray(predictors)

    def products(start: int) -> np.ndarray:
        pairs = np.empty((n_pairs, min(batch, n_entries - start)), predictors.dtype)
        _multiply_pairs(predictors, start, pairs)
        return pairs

    for first in range(0, pulls.shape[1], batch):
        grams = products(0) @ weights[:batch, first : first + batch]
        for start in range(batch, n_entries, batch):
            grams += products(start) @ weights[start : start + batch, first : first + batch]
        _solve(grams, additions, pulls, first)
    return pulls


def gram_root(vectors: np.ndarray, jitter: float = GRAM_ROUNDING) -> tuple[np.ndarray, np.ndarray]:
    """The triangle R of a QR decomposition, and its inverse. Through the Gram matrix it is several times as quick.

    Parameters
    ----------
    vectors : ndarray of shape (n_entries, n_vectors)
        `vectors @ inverse` is orthonormal, but for shorter columns where the vectors depend on one another.
    jitter : float
        The share by which the Gram matrix's diagonal is raised. It must exceed the rounding errors of their dtype.

    Returns
    -------
    root, inverse : ndarray of float64, of shape (n_vectors, n_vectors)
    """
    gram = (vectors.T @ vectors).astype(float, copy=False)
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    diagonal *= 1 + jitter
    diagonal[diagonal == 0] = 1
    root, has_failed = dpotrf(gram)
    if has_failed and jitter < 1:
        return gram_root(vectors, 100 * jitter)
    return root, dtrtri(root)[0]


@kernel
def _multiply_pairs(predictors: np.ndarray, start: int, products: np.ndarray) -> None:
    """Fill `products` with that of each pair of predictors, from entry `start` on, along the lower triangle's rows."""
    for i in range(len(predictors)):
        for j in range(i + 1):
            product = products[i * (i + 1) // 2 + j]
            first = predictors[i, start:]
            second = predictors[j, start:]
            for k in range(len(product)):
                product[k] = first[k] * second[k]


@kernel
def _solve(grams: np.ndarray, additions: np.ndarray, targets: np.ndarray, first: int) -> None:
    """Solve many small systems in place, by Cholesky's method. LAPACK would spend most of its time on the calls.

    `grams` has a column for each system, ordered as by `_multiply_pairs`, and lacks the `additions` to its diagonal.
    Their `targets` are those from column `first` on.
    """
    size = len(targets)
    for i in range(size):
        row = i * (i + 1) // 2
        for j in range(i + 1):
            other = j * (j + 1) // 2
            for k in range(j):
                _subtract_product(grams[row + j], grams[row + k], grams[other + k])
            if j < i:
                _multiply(grams[row + j], grams[other + j])
        # The diagonal holds the pivots' inverses.
        pivots = grams[row + i]
        addition = additions[i]
        for system in range(len(pivots)):
            square = pivots[system] + addition
            # Only rounding takes a pivot below the addition. The data then say nothing of that coefficient: it stays.
            pivots[system] = np.float32(1) / np.sqrt(square) if square + square > addition else np.float32(0)
        for k in range(i):
            _subtract_product(targets[i, first:], grams[row + k], targets[k, first:])
        _multiply(targets[i, first:], pivots)
    for i in range(size - 1, -1, -1):
        row = i * (i + 1) // 2
        _multiply(targets[i, first:], grams[row + i])
        for k in range(i):
            _subtract_product(targets[k, first:], grams[row + k], targets[i, first:])


@subkernel
def _subtract_product(vector: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(first)):
        vector[i] -= first[i] * second[i]


@subkernel
def _multiply(vector: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(factors)):
        vector[i] *= factors[i]
