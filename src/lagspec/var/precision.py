"""When a fit may work in single precision, and how much memory it needs.

Single precision halves the time of a large fit, and moves its objective by far less than the tolerance.
That fails for a nearly exact fit, which smooth series lead to, and for units that float32 cannot square twice.
"""

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution
from lagspec.optim.structures import Structure
from lagspec.var.settings import Settings

FINEST_TOLERANCE = 1e-7  # float32's own resolution
LEAST_WORK = 2e6  # multiplications in the moments; a smaller fit gains nothing
SAFE_SIZES = (1e-4, 1e4)  # values whose fourth power float32 holds with room to spare
LEAST_LOSS_LEFT = 0.02  # of the loss at zero; below it, rounding in the moments reaches the tolerance

# A series is smooth if its squared changes are below this share of its variance. So many may be, of a sample.
SMOOTH = 0.3
MOST_SMOOTH = 0.25
SAMPLED_ROWS = 200
SAMPLED_SERIES = 16


def choose_precision(values: np.ndarray, lags: int, structures: list[Structure], settings: Settings) -> type:
    """np.float32 or np.float64, for a fit to `values` of shape (n_times, n_series)."""
    n_times, n_series = values.shape
    is_small = n_series**2 * lags * max(n_times, n_series) < LEAST_WORK
    if is_small or not structures or settings.tol < FINEST_TOLERANCE or _are_smooth(values, lags):
        return np.float64
    if settings.standardize:
        return np.float32
    sizes = np.fmax.reduce(np.abs(values[:: n_times // SAMPLED_SERIES + 1]))
    is_safe = (sizes > SAFE_SIZES[0]) & (sizes < SAFE_SIZES[1])
    return np.float32 if is_safe.all() else np.float64


def needs_double_precision(solution: Solution, loss: LeastSquares) -> bool:
    """Whether a solution found in single precision cannot be trusted."""
    is_sound = solution.converged and solution.objective >= LEAST_LOSS_LEFT * loss.at_zero
    return loss.gram.dtype == np.float32 and not is_sound


def bytes_needed(shape: tuple[int, ...], lags: int, structures: list[Structure], dtype: type) -> float:
    """The memory of a fit to values of this shape: a Gram matrix, lagged copies, and the solvers' coefficients."""
    n_times, n_series = shape
    n_features = float(n_series * lags)
    moments_and_data = np.dtype(dtype).itemsize * (n_features**2 + 3 * n_times * n_features)
    is_tuned = not all(structure.is_set for structure in structures)
    copies = len(structures) * (9 if is_tuned else 4)
    return moments_and_data + 8 * copies * n_series * n_features


def _are_smooth(values: np.ndarray, lags: int) -> bool:
    sample = values[-SAMPLED_ROWS:, :: values.shape[1] // SAMPLED_SERIES + 1]
    changes = np.square(np.diff(sample, min(lags, 2), axis=0)).sum(axis=0)
    return bool(np.mean(changes < SMOOTH * len(sample) * sample.var(axis=0)) > MOST_SMOOTH)
