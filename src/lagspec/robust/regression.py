"""Steps of weighted least squares: each row of a matrix on the same few predictors."""

import numpy as np

from lagspec.kernels import kernel

# A shared Gram matrix is scaled by a row's mean weight, but by no less than this: a step over twice too long diverges.
LEAST_MEAN_WEIGHT = 0.6
# The heavy ball is tuned for this multiple of the predictors, since some rows' eigenvalues stray beyond the theory's.
SAFETY = 1.3
# A ridge of this share of the predictors' energy keeps a Gram matrix invertible, without moving the solution.
JITTER = 1e-5
# The entries of the rows' own Gram matrices, or of the predictors' products, that are held at a time
BATCH_SIZE = 2**19
# This bounds the rounding errors of a Gram matrix of unit vectors, which could make it indefinite.
GRAM_ROUNDING = 1e-12


@kernel
def heavy_ball(weight_sums: np.ndarray, n_entries: int, n_predictors: int) -> tuple[np.ndarray, np.ndarray]:
    """The length and the momentum of each row's step, if all rows share the Gram matrix that weights of 1 would give.

    Where the entries without weight fall at random, the eigenvalues of a row's own Gram matrix, relative to the shared
    one, lie between (√(w(1 − q)) ± √(q(1 − w)))², for its mean weight w and q predictors for each entry. Polyak's heavy
    ball for that interval gains twice the digits of a plain step.

    Parameters
    ----------
    weight_sums : ndarray of shape (n_rows,)
    n_entries : int
        The length of a row.
    n_predictors : int
        Zero gives a plain step.

    Returns
    -------
    lengths, momenta : ndarray of float32, of shape (n_rows,)
        The multiples of the shared Gram matrix's step, and of the last move, that make the next move.
    """
    share = SAFETY * n_predictors / n_entries
    lengths = np.empty(len(weight_sums), np.float32)
    momenta = np.empty(len(weight_sums), np.float32)
    for i in range(len(weight_sums)):
        weight = max(weight_sums[i] / n_entries, LEAST_MEAN_WEIGHT)
        lengths[i] = 1 / max(weight * (1 - share), LEAST_MEAN_WEIGHT)
        momenta[i] = share * (1 - weight) * lengths[i]
    return lengths, momenta


def exact_steps(
    pulls: np.ndarray, weights: np.ndarray, predictors: np.ndarray, ridges: np.ndarray | float = 0.0
) -> np.ndarray:
    """The steps to each row's own weighted least-squares solution.

    Parameters
    ----------
    pulls : ndarray of shape (n_rows, n_predictors)
        Minus the gradient of each row's objective.
    weights : ndarray of shape (n_rows, n_columns)
    predictors : ndarray of shape (n_columns, n_predictors)
    ridges : float or ndarray of shape (n_predictors,)
        Additions to the diagonal of each row's Gram matrix.

    Returns
    -------
    ndarray of shape (n_rows, n_predictors)
    """
    n_predictors = predictors.shape[1]
    columns, norms = _unit_columns(predictors, weights.dtype)
    additions = ridges / norms**2 + JITTER
    batch = max(2 * BATCH_SIZE // (n_predictors * (n_predictors + 1)), 1)
    steps = np.empty_like(pulls)
    for top in range(0, len(weights), batch):
        rows = slice(top, top + batch)
        grams = _products(columns, 0, batch) @ weights[rows, :batch].T
        for start in range(batch, len(predictors), batch):
            grams += _products(columns, start, batch) @ weights[rows, start : start + batch].T
        _solve(grams, additions, norms, pulls[rows], steps[rows])
    return steps


def orthonormal(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis and a square matrix whose product is the given columns. Through the Gram matrix it is quicker than QR."""
    gram = vectors.T @ vectors
    norms = np.sqrt(gram.diagonal())
    norms = np.where(norms > 0, norms, 1)
    root = np.linalg.cholesky(gram / norms / norms[:, None] + GRAM_ROUNDING * np.eye(len(gram))).T * norms
    return vectors @ np.linalg.inv(root), root


@kernel
def _unit_columns(predictors: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """The columns as rows of norm 1, and their norms."""
    columns = np.empty(predictors.shape[::-1], dtype)
    norms = np.empty(len(columns))
    for k in range(len(columns)):
        squares = 0.0
        for j in range(len(predictors)):
            squares += np.float64(predictors[j, k]) ** 2
        norms[k] = np.sqrt(squares) if squares else 1.0
        factor = 1 / norms[k]
        for j in range(len(predictors)):
            columns[k, j] = predictors[j, k] * factor
    return columns, norms


@kernel
def _products(columns: np.ndarray, start: int, length: int) -> np.ndarray:
    """The product of each pair of predictors over a stretch of their entries, along the lower triangle's rows."""
    size = len(columns)
    products = np.empty((size * (size + 1) // 2, min(length, columns.shape[1] - start)), columns.dtype)
    for i in range(size):
        for j in range(i + 1):
            product = products[i * (i + 1) // 2 + j]
            first = columns[i, start:]
            second = columns[j, start:]
            for k in range(len(product)):
                product[k] = first[k] * second[k]
    return products


@kernel
def _solve(grams: np.ndarray, additions: np.ndarray, norms: np.ndarray, pulls: np.ndarray, steps: np.ndarray) -> None:
    """Solve many small systems by Cholesky's method. LAPACK would spend most of its time on the calls.

    `grams`, which is overwritten, has a column for each system, ordered as by `_products`. It is that of predictors
    divided by `norms`, and lacks the `additions` to its diagonal.
    """
    n_systems, size = pulls.shape
    targets = np.empty((size, n_systems), grams.dtype)
    for i in range(size):
        factor = 1 / norms[i]
        for system in range(n_systems):
            targets[i, system] = pulls[system, i] * factor
    for i in range(size):
        row = i * (i + 1) // 2
        for j in range(i + 1):
            other = j * (j + 1) // 2
            entry = grams[row + j]
            for k in range(j):
                _subtract_product(entry, grams[row + k], grams[other + k])
            if j < i:
                _multiply(entry, grams[other + j])
        # The diagonal holds the pivots' inverses.
        pivot = grams[row + i]
        for system in range(n_systems):
            square = pivot[system] + np.float32(additions[i])
            # Only rounding takes a pivot below the jitter. The data then say nothing of that coefficient: it stays.
            pivot[system] = np.float32(1) / np.sqrt(square) if square > np.float32(JITTER / 2) else np.float32(0)
        for k in range(i):
            _subtract_product(targets[i], grams[row + k], targets[k])
        _multiply(targets[i], pivot)
    for i in range(size - 1, -1, -1):
        row = i * (i + 1) // 2
        _multiply(targets[i], grams[row + i])
        for k in range(i):
            _subtract_product(targets[k], grams[row + k], targets[i])
        factor = 1 / norms[i]
        for system in range(n_systems):
            steps[system, i] = targets[i, system] * factor


@kernel
def _subtract_product(vector: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] -= first[i] * second[i]


@kernel
def _multiply(vector: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] *= factors[i]
