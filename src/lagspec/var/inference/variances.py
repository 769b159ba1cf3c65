"""The variance of a sum of products of two series, when they are unrelated but may be anything else."""

import numpy as np
from scipy import fft

from lagspec.kernels import thread_map
from lagspec.var.inference.columns import column_blocks


def product_variances(left: np.ndarray, right: np.ndarray, shift: np.ndarray, seen: np.ndarray | None) -> np.ndarray:
    """The variance of Σₜ leftₜᵢ rightₜⱼ for every i and j, as the largest of three estimates.

    Each estimate guards against what the others miss. The sum of the squared products is large when a few rows make
    the sum, as with shared volatility or rare events that coincide. The same sum over frequencies is large when a few
    frequencies make it, as with a shared rhythm, drift or shift. And the product of the variances stays large when
    rare events happen never to coincide, where the first estimate collapses.

    Parameters
    ----------
    left : ndarray, shape (n_rows, n_left)
    right : ndarray, shape (n_rows, n_right)
    shift : ndarray, shape (n_left, n_right)
        The multiple of each right column that a fit has taken out of each left one. Rows that stand out in the right
        column are the ones that such a fit explains away, so they are weighed with it put back.
    seen : ndarray of bool, shaped as `left`, or None
        Where `left` was observed. It is zero elsewhere.

    Returns
    -------
    ndarray, shape (n_left, n_right)
    """
    weights = np.ones((len(left), 1)) if seen is None else seen.astype(float)
    counts = np.maximum(weights.sum(axis=0), 1)[:, None]
    rough_left, left_units = in_single_precision(left)
    left_squares = np.square(rough_left)
    left_variances = np.einsum("ti,ti->i", left, left)[:, None] / counts
    left_power = _periodogram(left)

    def variances_with(columns: slice) -> np.ndarray:
        some = right[:, columns]
        squares = np.square(some)
        energy = weights.T @ squares
        plain = left_variances * energy

        # A Gaussian column's fourth moment is three times its squared variance. Only the excess marks rare events.
        excess = np.maximum(weights.T @ np.square(squares) - 3 * np.square(energy) / counts, 0)
        rough, units = in_single_precision(some)
        rough_squares = np.square(rough)
        over_rows = left_squares.T @ rough_squares * np.outer(left_units, units) ** 2
        over_rows += np.square(shift[:, columns]) * excess
        over_rows += 2 * shift[:, columns] * (rough_left.T @ (rough_squares * rough)) * np.outer(left_units, units**3)

        over_frequencies = plain * (left_power.T @ _periodogram(some)) / len(left_power)
        return np.maximum(np.maximum(plain, over_rows), over_frequencies)

    return np.hstack(thread_map(variances_with, column_blocks(right)))


def leave_one_out(leverage: np.ndarray) -> np.ndarray:
    """A column of factors that weigh rows as leave-one-out errors would, with one for a row of average leverage.

    Least squares passes closest to rows of high leverage, and in a volatile spell those are the noisy ones.
    """
    return ((1 - leverage.mean()) / (1 - leverage).clip(0.01))[:, None]


def in_single_precision(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns divided by their largest sizes, and those sizes. Six digits are plenty for a variance."""
    units = np.maximum(values.max(axis=0), -values.min(axis=0)).clip(1e-75)
    return np.divide(values, units, out=np.empty_like(values, np.float32), casting="same_kind"), units


def transformed(values: np.ndarray, length: int) -> np.ndarray:
    """The Fourier transform of each column, padded to this length, as a row in single precision."""
    return fft.rfft(np.ascontiguousarray(values.T, np.float32), length)


def _periodogram(values: np.ndarray) -> np.ndarray:
    """Each column's power at each frequency, with a mean of one."""
    power = np.square(np.abs(transformed(values, fft.next_fast_len(len(values), real=True))))
    return (power / np.maximum(power.mean(axis=1, keepdims=True), 1e-30)).T
