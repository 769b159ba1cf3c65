"""Unbroken stretches of rows, set apart by rows of zeros so that one convolution serves them all."""

import numpy as np


def spaced(rows: np.ndarray, starts: np.ndarray | None, gap: int) -> tuple[np.ndarray, np.ndarray | slice]:
    """The rows with zeros between their stretches.

    Parameters
    ----------
    rows : ndarray, shape (n_times, n_columns)
    starts : ndarray or None
        The first row of each stretch. None is one stretch.
    gap : int
        The number of rows of zeros between two stretches.

    Returns
    -------
    spaced : ndarray, shape (n_times + gap·(n_stretches − 1), n_columns)
    positions : ndarray or slice
        Where the given rows now are.
    """
    if starts is None or len(starts) == 1 or not gap:
        return rows, slice(len(rows))
    stretch = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
    positions = np.arange(len(rows)) + gap * stretch
    result = np.zeros((positions[-1] + 1, rows.shape[1]), rows.dtype)
    result[positions] = rows
    return result, positions
