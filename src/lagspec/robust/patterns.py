"""Whether the outliers of a fit fall as chance would have them. If not, some may belong to the low-rank part."""

import numpy as np

from lagspec.kernels import kernel
from lagspec.robust.components import noise_edge
from lagspec.robust.medians import middle, sample
from lagspec.robust.problem import take
from lagspec.robust.regression import gram_root

# So many steps of the power method find a pattern that is a fifth stronger than chance would give.
POWER_STEPS = 5
# Chance puts a row's count of outliers this many standard deviations too high about once in a million rows.
EXCESS = 5


def has_pattern(residuals: np.ndarray, row_scales: np.ndarray, cuts: np.ndarray) -> bool:
    """Whether the signs of the outliers form a low-rank pattern, in a sample of the rows and columns.

    Parameters
    ----------
    residuals : ndarray of shape (n_rows, n_columns)
    row_scales : ndarray of shape (n_rows,)
    cuts : ndarray of shape (n_columns,)
        Entry (i, j) is an outlier beyond row_scales[i] * cuts[j].

    Returns
    -------
    bool
    """
    rows = sample(len(row_scales))
    columns = sample(len(cuts))
    values = take(residuals, rows, columns)
    signs = np.empty(values.shape, np.float32)
    set_signs(values, row_scales[rows], cuts[columns].astype(values.dtype), signs)
    # Outliers of one sign raise every column's mean, which is no reason to trust them.
    signs -= np.full(len(rows), 1 / len(rows), np.float32) @ signs
    row_energies = np.vecdot(signs, signs)
    column_energies = np.einsum("ij,ij->j", signs, signs)
    # The power method approaches the largest singular value from below, and quickly if that stands out.
    vector = signs[row_energies.argmax()]
    for _ in range(POWER_STEPS):
        vector = signs @ (vector / (np.linalg.norm(vector) or 1)) @ signs
    return bool(np.linalg.norm(vector) > noise_edge(row_energies, column_energies) ** 2)


def has_excess(n_outliers: np.ndarray, n_observed: np.ndarray) -> bool:
    """Whether any row, or column, has more outliers than the median's share would give by chance."""
    expected = middle(n_outliers / n_observed) * n_observed
    # The square root of a Poisson count has a standard deviation of a half.
    return bool((np.sqrt(n_outliers) > np.sqrt(expected) + EXCESS / 2).any())


def aligned(signs: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The positions of the columns of `signs` in which each of the `vectors` explains over one outlier, on average."""
    # Outliers of one sign follow the vectors' means, which is no reason to trust them.
    centred = vectors - vectors.mean(axis=0)
    basis = (centred @ gram_root(centred)[1]).astype(np.float32)
    return np.flatnonzero(np.square(basis.T @ signs).mean(axis=0) > 1)


@kernel
def set_signs(residuals: np.ndarray, row_scales: np.ndarray, cuts: np.ndarray, signs: np.ndarray) -> None:
    """Set `signs` to those of the residuals beyond row_scales[i] * cuts[j], and to zero elsewhere."""
    for i in range(len(row_scales)):
        row_scale = np.float32(row_scales[i])
        for j in range(len(cuts)):
            cut = row_scale * cuts[j]
            signs[i, j] = np.float32(residuals[i, j] > cut) - np.float32(residuals[i, j] < -cut)
