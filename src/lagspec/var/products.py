"""Sums of products of the series with their own past, computed once for all the designs that share them."""

from collections.abc import Iterable, Sequence

import numpy as np

from lagspec.kernels import cached_strips, kernel, strips, thread_map

# Sums over other rows are mended if the rows that differ are no more than this share of those wanted.
MOST_MENDED = 0.5
# With fewer rows or series than these, pairing the rows takes longer than the multiplications that it saves.
FEWEST_PAIRED_ROWS = 700
FEWEST_PAIRED_SERIES = 96
# Long series are summed in blocks of time, which stay in the cache and are shared among threads. A block has at least
# so many values, and so many rows for each series, so that the blocks' sums take little time to add up.
BLOCK_VALUES = 2**19
BLOCK_ROWS_PER_SERIES = 4

# A square array for each lag. Lag 0 stands for Σₜ xₜ₋₁ xₜ₋₁ᵀ, and is there whenever lag 1 is.
Sums = dict[int, np.ndarray]


class LagProducts:
    """Σₜ xₜ₋₁ xₜ₋₁ᵀ, and Σₜ xₜ xₜ₋ₗᵀ at each lag l, over any rows t.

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
        self._kept: list[Sums] = [{} for _ in pieces]

    def fill(self, rows: np.ndarray, sums: Sums) -> None:
        """Put the sums over these rows in the arrays of `sums`. No row may be below a lag."""
        values = self.values
        signs = np.zeros(len(values), np.int8)
        signs[rows] = 1
        used = [number for number, piece in enumerate(self.pieces) if 2 * np.count_nonzero(signs[piece]) > len(piece)]
        for number in used:
            signs[self.pieces[number]] -= 1
        differing = np.flatnonzero(signs)
        if len(differing) > MOST_MENDED * len(rows):
            self._compute(rows, sums)
            return
        first, *others = [self._of_piece(number, sums) for number in used]
        for lag, total in sums.items():
            total[...] = first[lag]
            for other in others:
                total += other[lag]
            left, right = self.backs(lag)
            mended = differing[differing >= right]
            if len(mended):
                subtract_product(total, values[mended - left] * -signs[mended, None], values[mended - right])

    def forget(self) -> None:
        """Free the sums that were kept, and keep no more."""
        self.pieces = ()
        self._kept = []

    def blank(self, lags: Iterable[int]) -> Sums:
        """New arrays for the sums at these lags."""
        n_series = self.values.shape[1]
        return {lag: np.empty((n_series, n_series), self.values.dtype) for lag in lags}

    @staticmethod
    def backs(lag: int) -> tuple[int, int]:
        """How many rows before t the two factors of a sum stand."""
        return (0, lag) if lag else (1, 1)

    def _of_piece(self, number: int, lags: Iterable[int]) -> Sums:
        kept = self._kept[number]
        lacking = self.blank(lag for lag in lags if lag not in kept)
        if lacking:
            self._compute(self.pieces[number], lacking)
            kept.update(lacking)
        return kept

    def _compute(self, rows: np.ndarray, sums: Sums) -> None:
        """Multiply out. Each sum leaves out the rows that lack its lag."""
        n_series = self.values.shape[1]
        n_blocks = len(rows) // max(BLOCK_VALUES // n_series, BLOCK_ROWS_PER_SERIES * n_series)
        if n_blocks < 2:
            _compute_block(self.values, rows, sums)
            return
        blocks = [(block, self.blank(sums)) for block in np.array_split(rows, n_blocks)]
        thread_map(lambda block: _compute_block(self.values, *block), blocks)
        for lag, total in sums.items():
            total[...] = sum(block_sums[lag] for _, block_sums in blocks)


def _compute_block(values: np.ndarray, rows: np.ndarray, sums: Sums) -> None:
    for lag, total in sums.items():
        usable = rows[rows >= lag]
        if lag == 1:
            _first_two(values, usable, sums[0], total)
        elif lag > 1:
            _multiply(take_rows(values, usable), take_rows(values, usable, lag), total)


def _first_two(values: np.ndarray, rows: np.ndarray, square: np.ndarray, cross: np.ndarray) -> None:
    """Σₜ xₜ₋₁ xₜ₋₁ᵀ and Σₜ xₜ xₜ₋₁ᵀ. For an unbroken run of rows, pairing them saves a third of the multiplications.

    Three rows a, b, c in turn add aaᵀ + bbᵀ to the first, and baᵀ + cbᵀ = (abᵀ + baᵀ) + (c − a)bᵀ to the second.
    The squares of a + b and of a − b give both symmetric terms, and a square costs half of another product.
    """
    before = take_rows(values, rows, 1)
    now = take_rows(values, rows)
    is_large = len(rows) >= FEWEST_PAIRED_ROWS and values.shape[1] >= FEWEST_PAIRED_SERIES
    if not (is_large and _is_one_run(rows)):
        _multiply(before, before, square)
        _multiply(now, before, cross)
        return
    n_paired = len(rows) // 2 * 2
    added, subtracted, changes = np.empty((3, n_paired // 2, values.shape[1]), values.dtype)
    _pair(np.ascontiguousarray(values[rows[0] - 1 : rows[0] + n_paired]), added, subtracted, changes)
    of_differences = np.empty(square.shape, square.dtype)
    _multiply(added, added, square)
    _multiply(subtracted, subtracted, of_differences)
    _multiply(changes, before[1:n_paired:2], cross)
    for strip in cached_strips(square.shape):
        symmetric = (square[strip] - of_differences[strip]) / 2
        cross[strip] += symmetric
        square[strip] -= symmetric
    subtract_product(square, -before[n_paired:], before[n_paired:])
    subtract_product(cross, -now[n_paired:], before[n_paired:])


@kernel
def _pair(rows: np.ndarray, added: np.ndarray, subtracted: np.ndarray, changes: np.ndarray) -> None:
    for pair in range(len(added)):
        a, b, c = rows[2 * pair], rows[2 * pair + 1], rows[2 * pair + 2]
        for series in range(rows.shape[1]):
            added[pair, series] = a[series] + b[series]
            subtracted[pair, series] = a[series] - b[series]
            changes[pair, series] = c[series] - a[series]


def _multiply(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    """total = leftᵀ right, on all threads."""

    def fill_rows(strip: slice) -> None:
        np.matmul(left[:, strip].T, right, out=total[strip])

    def fill_symmetric(strip: slice) -> None:
        # NumPy halves the work for an array with itself.
        earlier = slice(strip.start)
        np.matmul(left[:, strip].T, left[:, strip], out=total[strip, strip])
        np.matmul(left[:, strip].T, left[:, earlier], out=total[strip, earlier])
        total[earlier, strip] = total[strip, earlier].T

    is_symmetric = left is right
    shares = strips(len(total), left.size * len(total), growth=is_symmetric)
    thread_map(fill_symmetric if is_symmetric else fill_rows, shares)


def take_rows(values: np.ndarray, rows: np.ndarray, lag: int = 0) -> np.ndarray:
    """values[rows − lag], for rows in rising order. It is a view if they are neighbours."""
    if _is_one_run(rows) and rows[0] >= lag:
        return values[rows[0] - lag : rows[-1] - lag + 1]
    return values[rows - lag]


def _is_one_run(rows: np.ndarray) -> bool:
    return len(rows) > 0 and rows[-1] - rows[0] + 1 == len(rows)


def subtract_product(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """matrix −= leftᵀ right, in strips that stay in the cache."""
    if not len(left):
        return
    for strip in cached_strips(matrix.shape):
        matrix[strip] -= np.dot(left[:, strip].T, right)
