"""Two fast methods of robust PCA that must be told the rank, written in NumPy for the race.

Each yields the factors (left, right) of its low-rank estimate, left @ right, after every iteration. Both treat an
entry as a gross error if its residual is above a threshold, which falls geometrically.
"""

from collections.abc import Iterator

import numpy as np

Factors = tuple[np.ndarray, np.ndarray]

BLOCK_ENTRIES = 2**17  # a block of rows this large stays in the cache while it is thresholded and multiplied
OVERSAMPLING = 5  # extra columns of the random sketch that starts AccAltProj


def acc_alt_proj(matrix: np.ndarray, rank: int, threshold: float, decay: float) -> Iterator[Factors]:
    """Accelerated alternating projections (Cai, Cai and Wei 2019), without the optional trimming step.

    The cleaned matrix is projected on the tangent space at the last estimate, so that each iteration needs only
    the SVD of a matrix of side 2 × rank.

    Parameters
    ----------
    matrix : ndarray, shape (n_rows, n_columns)
    rank : int
    threshold : float
        The first threshold. The paper derives it from the incoherence; here it is given.
    decay : float
        The factor by which the threshold falls in each iteration.

    Yields
    ------
    Factors
    """
    left, values, right = _sketched_svd(matrix * (np.abs(matrix) <= threshold), rank)
    n_block_rows = max(BLOCK_ENTRIES // matrix.shape[1], 4 * rank)
    while True:
        threshold *= decay
        # The cleaned matrix is the estimate plus the small residuals. Only its products with the bases are needed.
        scaled_left = left * values
        times_right = scaled_left.copy()
        left_times = values[:, None] * right
        for first in range(0, len(matrix), n_block_rows):
            rows = slice(first, first + n_block_rows)
            residual = _small_residuals(matrix[rows], scaled_left[rows] @ right, threshold)
            times_right[rows] += residual @ right.T
            left_times += left[rows].T @ residual

        core = left.T @ times_right
        new_left, below = np.linalg.qr(times_right - left @ core)
        new_right, beside = np.linalg.qr((left_times - core @ right).T)
        small = np.block([[core, beside.T], [below, np.zeros_like(core)]])
        small_left, values, small_right = np.linalg.svd(small)
        left = np.hstack([left, new_left]) @ small_left[:, :rank]
        right = small_right[:rank] @ np.vstack([right, new_right.T])
        values = values[:rank]
        yield left * values, right


def ircur(matrix: np.ndarray, rank: int, threshold: float, decay: float, sampling: float) -> Iterator[Factors]:
    """Iterated robust CUR (Cai, Hamm, Huang, Li and Wang 2021), on one fixed sample of rows and of columns.

    It never reads the other entries, so it cannot tell whether they fit its estimate.

    Parameters
    ----------
    matrix, rank, threshold, decay
        As in `acc_alt_proj`.
    sampling : float
        The sample holds sampling × rank × log(n) of the n rows, and likewise of the columns.

    Yields
    ------
    Factors
    """
    rng = np.random.default_rng(0)
    rows, columns = (np.sort(rng.permutation(n)[: int(sampling * rank * np.log(n))]) for n in matrix.shape)
    sampled_rows = matrix[rows]
    sampled_columns = matrix.take(columns, axis=1)
    left = np.zeros((matrix.shape[0], rank), matrix.dtype)
    right = np.zeros((rank, matrix.shape[1]), matrix.dtype)
    basis = rng.standard_normal((len(columns), rank)).astype(matrix.dtype)
    while True:
        row_residual = _small_residuals(sampled_rows, left[rows] @ right, threshold)
        column_residual = _small_residuals(sampled_columns, left @ right[:, columns], threshold)
        corner = left[rows] @ right[:, columns] + column_residual[rows]
        # The corner's leading singular vectors change little, so one power step from the last ones finds them.
        corner_left = np.linalg.qr(corner @ basis)[0]
        basis, triangle = np.linalg.qr(corner.T @ corner_left)
        inverse = basis @ np.linalg.inv(triangle).T
        new_left = left @ (right[:, columns] @ inverse) + column_residual @ inverse
        right = (corner_left.T @ left[rows]) @ right + corner_left.T @ row_residual
        left = new_left
        threshold *= decay
        yield left, right


def _small_residuals(entries: np.ndarray, estimate: np.ndarray, threshold: float) -> np.ndarray:
    """The residuals, with those above the threshold set to zero. They overwrite `estimate`."""
    residual = np.subtract(entries, estimate, out=estimate)
    residual *= np.abs(residual) <= threshold
    return residual


def _sketched_svd(matrix: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The leading singular triplets, roughly, from a random sketch and one power step."""
    sketch = np.random.default_rng(0).standard_normal((matrix.shape[1], rank + OVERSAMPLING), matrix.dtype)
    basis = np.linalg.qr(matrix @ (matrix.T @ (matrix @ sketch)))[0]
    left, values, right = np.linalg.svd(basis.T @ matrix, full_matrices=False)
    return basis @ left[:, :rank], values[:rank], right[:rank]
