"""Sums of products of the series with their own past, computed once for all the designs that share them."""

from collections.abc import Mapping, Sequence

import numpy as np

from lagspec.kernels import strips, thread_map

CACHED_VALUES = 2**16  # a strip of this many values stays in the processor's cache
# Sums over other rows are mended if the rows that differ are no more than this share of those wanted.
MOST_MENDED = 0.5


class LagProducts:
    """Σₜ xₜ xₜ₋ₗᵀ over any rows t.

    Tuning needs these sums over the training rows, at every number of lags, and then over all rows. So the sums over
    a few fixed pieces of time are kept, and each request adds up pieces and mends the rows by which it differs.

    Parameters
    ----------
    values : array, shape (n_times, n_series)
    pieces : list of arrays of int
        Disjoint sets of rows, each in rising order. With none, nothing is kept.
    """

    def __init__(self, values: np.ndarray, pieces: Sequence[np.ndarray] = ()) -> None:
        self.values = values
        self.pieces = pieces
        self._sums: dict[tuple[int, int], np.ndarray] = {}

    def fill(self, rows: np.ndarray, sums: Mapping[int, np.ndarray]) -> None:
        """For each lag, put the sum over these rows in its array of `sums`. No row may be below a lag."""
        signs = np.zeros(len(self.values), np.int8)
        signs[rows] = 1
        used = [number for number, piece in enumerate(self.pieces) if 2 * np.count_nonzero(signs[piece]) > len(piece)]
        for number in used:
            signs[self.pieces[number]] -= 1
        differing = np.flatnonzero(signs)
        for lag, total in sums.items():
            if len(differing) > MOST_MENDED * len(rows):
                self._compute(rows, lag, total)
                continue
            total[...] = self._sum(used[0], lag)
            for number in used[1:]:
                total += self._sum(number, lag)
            mended = differing[differing >= lag]
            subtract_product(total, self.values[mended] * -signs[mended, None], self.values[mended - lag])

    def forget(self) -> None:
        """Free the sums that were kept."""
        self._sums.clear()

    def _sum(self, number: int, lag: int) -> np.ndarray:
        if (number, lag) not in self._sums:
            piece = self.pieces[number]
            self._sums[number, lag] = self._compute(piece[piece >= lag], lag, None)
        return self._sums[number, lag]

    def _compute(self, rows: np.ndarray, lag: int, out: np.ndarray | None) -> np.ndarray:
        now = take_rows(self.values, rows)
        before = take_rows(self.values, rows, lag) if lag else now
        n_series = now.shape[1]
        total = np.empty((n_series, n_series), now.dtype) if out is None else out

        def fill_rows(strip: slice) -> None:
            np.matmul(now[:, strip].T, before, out=total[strip])

        def fill_symmetric(strip: slice) -> None:
            # NumPy halves the work for an array with itself.
            earlier = slice(strip.start)
            np.matmul(now[:, strip].T, now[:, strip], out=total[strip, strip])
            np.matmul(now[:, strip].T, now[:, earlier], out=total[strip, earlier])
            total[earlier, strip] = total[strip, earlier].T

        thread_map(fill_rows if lag else fill_symmetric, strips(n_series, now.size * n_series, growth=lag == 0))
        return total


def take_rows(values: np.ndarray, rows: np.ndarray, lag: int = 0) -> np.ndarray:
    """values[rows − lag], for rows in rising order. It is a view if they are neighbours."""
    is_one_run = len(rows) and rows[0] >= lag and rows[-1] - rows[0] + 1 == len(rows)
    return values[rows[0] - lag : rows[-1] - lag + 1] if is_one_run else values[rows - lag]


def subtract_product(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """matrix −= leftᵀ right, in strips that stay in the cache."""
    if not len(left):
        return
    height = CACHED_VALUES // matrix.shape[1] + 1
    for first in range(0, len(matrix), height):
        strip = slice(first, first + height)
        matrix[strip] -= np.dot(left[:, strip].T, right)
