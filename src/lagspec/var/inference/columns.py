"""Arrays of shape (n_rows, n_columns) that hold each column in one piece, in Fortran's order.

The tests sum and transform along time. With rows in one piece instead, long series would take several times as long.
"""

import numpy as np

from lagspec.kernels import cached_strips

BLOCK_VALUES = 2**20  # in a block of columns, whose temporary copies then stay in the processor's cache


def at_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """values[rows], as a new array in that order."""
    return values.T.take(rows, axis=1).T


def column_blocks(values: np.ndarray) -> list[slice]:
    """The columns, a few at a time. There is one block even if there is no column."""
    n_rows, n_columns = values.shape
    return cached_strips((max(n_columns, 1), max(n_rows, 1)), BLOCK_VALUES)
