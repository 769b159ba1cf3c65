"""What fits to overlapping rows hand on to each other, in a backtest or a rolling window.

Each fit scales its own rows, so an earlier one's sums of products serve it after a change of origin and units.
Nothing is handed on that changes the problem, so each answer is that of a fit by itself, within the tolerance.
"""

from dataclasses import replace

import numpy as np

from lagspec.kernels import cached_strips
from lagspec.var.design import Design
from lagspec.var.products import LagProducts, Sums, subtract_product, take_rows

# Changing the units of a sum takes about as long as so many rows take to add, and each call as so many multiplications.
FEWEST_SHARED_ROWS = 400
FEWEST_SHARED_PRODUCTS = 2e7
LEAST_SHARED = 0.7  # of a design's rows; with fewer, its own sums serve the next ones better
MOST_RESIZING = 4  # of a series' sum of squares; when a large outlier leaves, the old sums' rounding would stay
ROUNDINGS = 32  # by which the same value may differ in two designs


class Precedent:
    """The last solution of a run of fits, and the design whose sums of products the next ones may share.

    Attributes
    ----------
    parts : list of arrays, or None
        The last solution. Each fit sets it.
    """

    def __init__(self) -> None:
        self.parts: list[np.ndarray] | None = None
        self._design: Design | None = None
        self._first_row = 0

    def start(self, design: Design) -> list[np.ndarray] | None:
        """The last solution, if it has the design's shape."""
        if self.parts and self.parts[0].shape == design.shape:
            return self.parts
        return None

    def shared(self, design: Design, first_row: int = 0) -> Design:
        """The design, with the sums of an earlier one if they serve it. Otherwise its own are kept for the next.

        Parameters
        ----------
        design : Design
        first_row : int
            Where its values begin in the whole sample. That must not fall from call to call.
        """
        n_times, n_series = design.values.shape
        if n_times < FEWEST_SHARED_ROWS or n_times * n_series**2 < FEWEST_SHARED_PRODUCTS:
            return design
        if self._design is not None:
            products = _Overlap(design, self._design, first_row - self._first_row)
            if products.is_sound():
                return replace(design, products=products)
        if not design.products.pieces:
            design = replace(design, products=LagProducts(design.values, [np.arange(n_times)]))
        self._design = design
        self._first_row = first_row
        return design


class _Overlap(LagProducts):
    """The sums of values whose first rows are those of an earlier design times `factor` plus `shift`."""

    def __init__(self, design: Design, earlier: Design, n_dropped: int) -> None:
        super().__init__(design.values, design.products.pieces)
        self.earlier = earlier.products
        self.n_dropped = n_dropped
        self.old_values = earlier.values[n_dropped:][: len(design.values)]
        self.factor = earlier.spread / design.spread

    def is_sound(self) -> bool:
        """Whether enough rows are shared, and are the same. Each fit estimates its own gaps and levels."""
        old_values = self.old_values
        if old_values.dtype != self.values.dtype or len(old_values) < LEAST_SHARED * len(self.values):
            return False
        old_size = _squares(self.earlier.values) * self.factor**2
        new_size = _squares(self.values)
        if not (np.maximum(old_size, new_size) <= MOST_RESIZING * np.minimum(old_size, new_size)).all():
            return False
        factor, shift = self._change()
        new_values = self.values[: len(old_values)]
        for strip in cached_strips(old_values.shape):
            expected = old_values[strip] * factor + shift
            rounding = np.finfo(factor.dtype).eps * (np.abs(expected).max(axis=0) + np.abs(old_values[0]))
            if (np.abs(expected - new_values[strip]) > ROUNDINGS * rounding).any():
                return False
        return True

    def _change(self) -> tuple[np.ndarray, np.ndarray]:
        factor = self.factor.astype(self.values.dtype)
        return factor, self.values[0] - self.old_values[0] * factor

    def _compute(self, rows: np.ndarray, sums: Sums) -> None:
        is_shared = (rows >= max(sums)) & (rows < len(self.old_values))
        shared = rows[is_shared]
        if len(shared) < FEWEST_SHARED_ROWS:
            super()._compute(rows, sums)
            return
        super()._compute(rows[~is_shared], sums)
        old_sums = self.blank(sums)
        self.earlier.fill(shared + self.n_dropped, old_sums)
        factor, shift = self._change()
        ones = np.ones(len(shared), factor.dtype)
        half_shifts = len(shared) / 2 * shift
        for lag, total in sums.items():
            for strip in cached_strips(total.shape):
                total[strip] += old_sums[lag][strip] * np.outer(factor[strip], factor)
            # Σ xyᵀ = Σ (x − c)(y − c)ᵀ + (Σx − nc/2) cᵀ + c (Σy − nc/2)ᵀ
            left, right = (ones @ take_rows(self.values, shared, back) - half_shifts for back in self.backs(lag))
            subtract_product(total, -np.array([left, shift]), np.array([shift, right]))


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", values, values)
