"""Taking chance out of the correlations of a VAR's residuals.

Each sample correlation is off by about 1/√n_rows. That is harmless in one of them, but connectedness adds up the
squares of all of a series' correlations, and those errors then add n_series/n_rows to the sum.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

AMPLE_ROWS = 100  # for each series; chance then adds under a point to connectedness, and the textbook estimate stands
NEWTON_STEPS = 8  # towards each series' threshold; later ones move a total by under a tenth of a point
JITTER = 1e-9  # on the diagonal, so that rounding never denies duplicate series a Cholesky factor


def chance_variances(rows: np.ndarray) -> np.ndarray | None:
    """The variance of each series' sample correlation with an unrelated one.

    It is 1/n_rows for Gaussian rows, and more if the series are volatile at the same times (Cai and Liu 2011).

    Parameters
    ----------
    rows : array, shape (n_rows, n_series)
        Residuals, zero where they are missing.

    Returns
    -------
    array of shape (n_series,), or None
        None if the rows are so many that chance does not matter.
    """
    if len(rows) >= AMPLE_ROWS * rows.shape[1]:
        return None
    shares = np.square(rows, dtype=float)
    sums = shares.sum(axis=0)
    shares /= np.where(sums > 0, sums, 1)
    with_others = shares.sum(axis=1) @ shares - np.einsum("ti,ti->i", shares, shares)
    return with_others.clip(0) / max(np.count_nonzero(sums) - 1, 1)


def supported_root(correlation: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The Cholesky factor of sample correlations, less what chance has added to them.

    Each squared correlation is lowered by a multiple of its own variance, but not below zero. A series' multiple is
    the one that takes from the sum of its squares just what chance adds to that sum. So it is near 1 for a series with
    a common factor, whose correlations all stay, and high for one with few real links, whose other correlations go.

    Parameters
    ----------
    correlation : array, shape (n_series, n_series)
    chance : array, shape (n_series,)
        The result of `chance_variances`.

    Returns
    -------
    array, shape (n_series, n_series)
        Lower triangular, with rows of length one.
    """
    squares = np.square(correlation)
    variances = np.square(1 - squares) * np.outer(np.sqrt(chance), np.sqrt(chance))
    np.fill_diagonal(variances, 0)
    multiples = _multiples(squares, variances)
    squares -= np.add.outer(multiples, multiples) / 2 * variances
    lowered = np.copysign(np.sqrt(squares.clip(0)), correlation)
    np.fill_diagonal(lowered, 1)
    # Chance raises no direction's variance by more than this factor (Marchenko and Pastur 1967). Half is for safety.
    most_raised = (1 + np.sqrt(chance.sum())) ** 2
    repaired = _at_least(lowered, correlation / (2 * most_raised))
    root = np.linalg.cholesky(repaired + JITTER * np.eye(len(repaired)))
    return root / np.linalg.norm(root, axis=1, keepdims=True)


def _multiples(squares: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For each row, the m at which Σ min(square, m·variance) = Σ variance. That is concave in m, and at most m·Σ."""
    highest = 1 + 2 * np.log(len(squares))  # chance seldom takes any square of a row past this
    wanted = variances.sum(axis=1)
    multiples = np.ones(len(squares))
    for _ in range(NEWTON_STEPS):
        is_kept = squares > multiples[:, None] * variances
        slopes = np.einsum("ij,ij->i", variances, is_kept)
        dropped = np.einsum("ij,ij->i", squares, ~is_kept)
        multiples = ((wanted - dropped) / (slopes + 1e-300)).clip(multiples, highest)
    return multiples


def _at_least(matrix: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The nearest matrix that has no less variance than `floor` in any direction."""
    excess = matrix - floor
    _, falls_short = dpotrf(excess)  # far quicker than the eigenvalues
    if not falls_short:
        return matrix
    values, vectors = np.linalg.eigh(excess)
    lacking = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return matrix + lacking @ lacking.T
