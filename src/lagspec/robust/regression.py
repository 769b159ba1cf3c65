"""Steps of weighted least squares: each row of a matrix on the same few predictors."""

import numpy as np

from lagspec.kernels import kernel
from lagspec.optim.eigen import eigenpairs

# A shared Gram matrix is scaled by a row's mean weight, but by no less than this: a step over twice too long diverges.
LEAST_MEAN_WEIGHT = 0.6
# A ridge of this share of the predictors' energy keeps a Gram matrix invertible, without moving the solution.
JITTER = 1e-6
# The entries of the rows' own Gram matrices, or of the predictors' products, that are held at a time
BATCH_SIZE = 2**19


def shared_steps(pulls: np.ndarray, mean_weights: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """The steps if each row's weights were all at their mean. They are good where a row has many sound entries.

    Parameters
    ----------
    pulls : ndarray of shape (n_rows, n_predictors)
        Minus the gradient of each row's objective: its weighted residuals times the predictors.
    mean_weights : ndarray of shape (n_rows,)
    predictors : ndarray of shape (n_columns, n_predictors)

    Returns
    -------
    ndarray of shape (n_rows, n_predictors)
    """
    gram = predictors.T @ predictors
    gram[np.diag_indices_from(gram)] = np.maximum((1 + JITTER) * gram.diagonal(), np.finfo(float).tiny)
    return pulls @ np.linalg.inv(gram) / np.maximum(mean_weights, LEAST_MEAN_WEIGHT)[:, None]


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
    size = predictors.shape[1]
    norms = np.linalg.norm(predictors, axis=0)
    norms[norms == 0] = 1
    columns = np.array((predictors / norms).T, weights.dtype, order="C")
    first, second = np.tril_indices(size)
    diagonal = np.flatnonzero(first == second)
    batch = max(BATCH_SIZE // len(first), 1)
    steps = np.empty_like(pulls)
    for top in range(0, len(weights), batch):
        rows = slice(top, top + batch)
        solved = np.array((pulls[rows] / norms).T, order="C")
        grams = np.zeros((len(first), solved.shape[1]))
        for start in range(0, len(predictors), batch):
            some = columns[:, start : start + batch]
            grams += (some[first] * some[second]) @ weights[rows, start : start + batch].T
        grams[diagonal] += (ridges / norms**2 + JITTER)[:, None]
        _solve(grams, solved)
        steps[rows] = solved.T / norms
    return steps


def orthonormal(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis and a square matrix whose product is the given columns. Through the Gram matrix it is quicker than QR."""
    gram = vectors.T @ vectors
    norms = np.sqrt(gram.diagonal())
    norms = np.where(norms > 0, norms, 1)
    squares, turn = eigenpairs(gram / np.outer(norms, norms))
    roots = np.sqrt(np.maximum(squares, np.finfo(float).eps))
    return vectors @ (turn / roots / norms[:, None]), roots[:, None] * turn.T * norms


@kernel
def _solve(grams: np.ndarray, targets: np.ndarray) -> None:
    """Solve many small systems in place by Cholesky's method. LAPACK would spend most of its time on the calls.

    The last axis of both arrays runs over the systems. The first axis of `grams` runs along the lower triangle's rows.
    """
    size = len(targets)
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
        for system in range(len(pivot)):
            pivot[system] = 1 / np.sqrt(max(pivot[system], JITTER))
        for k in range(i):
            _subtract_product(targets[i], grams[row + k], targets[k])
        _multiply(targets[i], pivot)
    for i in range(size - 1, -1, -1):
        row = i * (i + 1) // 2
        _multiply(targets[i], grams[row + i])
        for k in range(i):
            _subtract_product(targets[k], grams[row + k], targets[i])


@kernel
def _subtract_product(vector: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] -= first[i] * second[i]


@kernel
def _multiply(vector: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] *= factors[i]
