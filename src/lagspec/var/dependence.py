"""Identities among series: duplicates, totals, and EEG with an average reference."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from lagspec.var.design import Design

# A combination of standardised changes with less variance than this is an identity. Values rounded to three
# digits leave about this much, and separately measured series leave far more.
ROUNDING = 1e-5
SPARE_ROWS = 10  # with fewer rows than this beyond the number of series, some combination is near zero by chance
MOST_ROWS = 5000  # an identity holds in every row, so this many show it


def identities(design: Design) -> np.ndarray:
    """The combinations of the scaled series that stay constant, up to rounding.

    They are sought in the changes from row to row, as trending series can be very close without being the same.

    Returns
    -------
    array, shape (n_series, n_identities)
        Orthonormal columns.
    """
    rows = design.rows
    if design.missing is not None:
        rows = rows[~(design.missing[rows] | design.missing[rows - 1]).any(axis=1)]
    rows = rows[:: len(rows) // max(MOST_ROWS, 2 * design.n_series) + 1]
    none = np.zeros((design.n_series, 0))
    if len(rows) < design.n_series + SPARE_ROWS:
        return none
    changes = design.values[rows].astype(float) - design.values[rows - 1]
    changes -= changes.mean(axis=0)
    sizes = np.linalg.norm(changes, axis=0)
    sizes[sizes == 0] = 1
    correlation = changes.T @ changes / np.outer(sizes, sizes)
    np.fill_diagonal(correlation, 1)
    _, has_small_eigenvalue = dpotrf(correlation - ROUNDING * np.eye(design.n_series))  # far quicker than finding them
    if not has_small_eigenvalue:
        return none
    variances, directions = np.linalg.eigh(correlation)
    return np.linalg.qr(directions[:, variances < ROUNDING] / sizes[:, None]).Q


def obeying(rows: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """The nearest rows in which the identities hold exactly. A row may have several lags side by side."""
    if not identities.size:
        return rows
    by_series = rows.reshape(-1, len(identities))
    return (by_series - by_series @ identities @ identities.T).reshape(rows.shape)
