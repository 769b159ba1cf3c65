"""Whether the outliers of a fit fall as chance would have them. If not, some may belong to the low-rank part."""

import numpy as np

from lagspec.kernels import kernel
from lagspec.robust.components import noise_edge
from lagspec.robust.medians import middle, sample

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
    signs, row_energies, column_energies = _signs(
        residuals, sample(len(row_scales)), sample(len(cuts)), row_scales, cuts
    )
    # The power method approaches the largest singular value from below, and quickly if that stands out.
    vector = signs[row_energies.argmax()]
    for _ in range(POWER_STEPS):
        vector = signs @ (vector / (np.linalg.norm(vector) or 1)) @ signs
    return bool(np.linalg.norm(vector) > noise_edge(row_energies, column_energies) ** 2)


def with_excess(n_sound: np.ndarray, n_observed: np.ndarray) -> np.ndarray:
    """The positions of the rows, or columns, that have more outliers than the median's share would give by chance."""
    n_outliers = n_observed - n_sound
    expected = middle(n_outliers / n_observed) * n_observed
    # The square root of a Poisson count has a standard deviation of a half.
    return np.flatnonzero(np.sqrt(n_outliers) > np.sqrt(expected) + EXCESS / 2)


@kernel
def _signs(
    residuals: np.ndarray, rows: np.ndarray, columns: np.ndarray, row_scales: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The outliers' signs less each column's mean, and the sums of their squares in each row and in each column."""
    signs = np.empty((len(rows), len(columns)), np.float32)
    means = np.zeros(len(columns), np.float32)
    sampled_cuts = cuts[columns]
    for i in range(len(rows)):
        row = residuals[rows[i]][columns]
        row_scale = row_scales[rows[i]]
        for j in range(len(columns)):
            cut = row_scale * sampled_cuts[j]
            signs[i, j] = np.float32(row[j] > cut) - np.float32(row[j] < -cut)
            means[j] += signs[i, j]
    means /= len(rows)
    row_energies = np.empty(len(rows), np.float32)
    column_energies = np.zeros(len(columns), np.float32)
    for i in range(len(rows)):
        energy = np.float32(0)
        for j in range(len(columns)):
            # Outliers of one sign raise every column's mean, which is no reason to trust them.
            sign = signs[i, j] - means[j]
            signs[i, j] = sign
            energy += sign * sign
            column_energies[j] += sign * sign
        row_energies[i] = energy
    return signs, row_energies, column_energies
