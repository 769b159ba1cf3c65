"""Principal component pursuit (Candès, Li, Ma and Wright 2011) by an inexact augmented Lagrangian method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lagspec.kernels import kernel, thread_map

SPARE = 10  # singular vectors tracked beyond the rank
SAMPLE = 5000


@dataclass(frozen=True)
class Split:
    """matrix ≈ low_rank + sparse. What is left is dense noise with standard deviation `noise`."""

    low_rank: np.ndarray
    sparse: np.ndarray
    rank: int
    noise: float
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Factors:
    """The matrix left @ right, and its singular values."""

    left: np.ndarray
    values: np.ndarray
    right: np.ndarray

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.einsum("ik,ki->i", self.left[rows], self.right[:, columns])

    def above(self, level: float) -> "Factors":
        kept = self.values > level
        return Factors(self.left[:, kept], self.values[kept], self.right[kept])


def pursue(matrix: np.ndarray, dtype: Any, tol: float, max_iter: int, tick: Callable[[], object]) -> Split:
    """Minimise ‖L‖_* + λ‖S‖₁ subject to L + S = matrix wherever it is not NaN.

    λ is 1/√(longer side × observed share). Each step thresholds singular values at τ and entries at λτ, and then
    lowers τ. Noise would end up in L and S alike, so the run stops when τ reaches it. The two work arrays become
    the results, and the input, which may hold integers, is neither copied nor changed.
    """
    unit = max(float(np.fmax.reduce(matrix, axis=None)), -float(np.fmin.reduce(matrix, axis=None))) or 1.0
    rows, columns = _sample(matrix)
    seen, fitted = matrix[rows, columns] / unit, np.zeros(len(rows))
    work, dual = np.empty(matrix.shape, dtype), np.zeros(matrix.shape, dtype)
    height = max(2**18 // matrix.shape[1], 64)
    strips = [slice(first, first + height) for first in range(0, len(matrix), height)]
    for strip in strips:
        np.multiply(matrix[strip], 1 / unit, out=work[strip], dtype=dtype)
        work[strip][np.isnan(work[strip])] = 0
    # The goal follows the typical entry, so that huge outliers do not loosen it.
    typical = _spread(seen)
    goal = tol**2 * matrix.size * (typical**2 or np.mean(seen**2) or 1 / matrix.size)
    tracker, edge = _Tracker(work), sum(side**0.5 for side in matrix.shape)
    weight = (max(matrix.shape) * max(len(rows), 1) / min(matrix.size, SAMPLE)) ** -0.5
    threshold, noise, is_stalled, converged = tracker.largest() / 1.25, np.inf, False, False
    factors = Factors(work[:, :0], np.empty(0), work[:0])
    np.clip(work, -weight * threshold, weight * threshold, out=work)  # the first sparse step
    for n_iter in range(1, max_iter + 1):  # noqa: B007
        # Noise of sd σ keeps the residual from falling, and has singular values up to σ(√m + √n).
        # As τ nears them the rank explodes, and the step before is the answer.
        has_signal = noise < 0.98 * typical and factors.values.max(initial=0) > 2 * noise * edge
        is_near_noise = is_stalled and has_signal and threshold < 4 * noise * edge
        most = max(min(matrix.shape) // 6, 2) if is_near_noise else min(matrix.shape)
        if (lowered := tracker.threshold(threshold, most)) is None:
            factors, converged = factors.above(noise * edge), True
            noise = _spread(seen - factors.at(rows, columns))
            break
        factors, before, fitted = lowered, fitted, lowered.at(rows, columns)
        earlier, noise, cut = noise, _spread(seen - fitted), weight * threshold
        is_stalled = noise > 0.75 * earlier
        # L can move only by about `cut` in a step. Lowering τ while it still moves that fast would freeze it.
        decay = 1 / np.interp(np.abs(fitted - before).max(initial=0) / (cut or 1), [0.1, 0.4, 0.8], [2.2, 1.5, 1.2])
        step = partial(_step_strip, matrix, factors, work, dual, 1 / unit, cut, float(decay))
        residual = sum(thread_map(step, strips) if matrix.size > 2**21 else map(step, strips))
        tick()
        if converged := residual <= goal:
            noise = 0.0
            break
        threshold *= decay
    np.matmul(factors.left * dtype(unit), factors.right, out=work)
    _outliers(matrix, work, dual, max(3 * noise, 0 if noise else min(cut, 100 * tol)) * unit)
    return Split(work, dual, len(factors.values), noise * unit, n_iter, converged)


class _Tracker:
    """The leading singular vectors of a matrix that changes a little between calls: one power step each."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.is_tall = matrix.shape[0] > matrix.shape[1]
        self.wide = matrix.T if self.is_tall else matrix
        self.rng = np.random.default_rng(0)
        self.rows = np.empty((0, self.wide.shape[1]), matrix.dtype)
        self.size = SPARE

    def largest(self) -> float:
        self._step()
        return float(self._step()[1][0])

    def threshold(self, level: float, most: int) -> Factors | None:
        """The matrix with its singular values lowered by `level`, or None if its rank would be above `most`."""
        basis, values = self._step()
        while len(values) < len(self.wide) and values[-SPARE // 2] > level and np.sum(values > level) <= most:
            self.size = min(2 * self.size, most + SPARE)
            self._step()
            basis, values = self._step()
        if (rank := int(np.count_nonzero(values > level))) > most:
            return None
        left, right = basis[:, :rank] * (1 - level / values[:rank]).astype(basis.dtype), self.rows[:rank]
        self.size = rank + SPARE
        left, right = (np.ascontiguousarray(right.T), left.T) if self.is_tall else (left, right)
        return Factors(left, values[:rank] - level, right)

    def _step(self) -> tuple[np.ndarray, np.ndarray]:
        """The left singular vectors U and the singular values; `rows` becomes Uᵀ·matrix."""
        size, dtype = min(self.size, len(self.wide)), self.wide.dtype
        basis = self.wide @ self.rows[:size].T
        basis = np.hstack([basis, self.rng.standard_normal((len(basis), size - basis.shape[1]), dtype)])
        basis = np.linalg.qr(basis)[0]
        rows = basis.T @ self.wide
        vectors = np.linalg.eigh((rows @ rows.T).astype(float))[1][:, ::-1].astype(dtype)
        self.rows = vectors.T @ rows
        return basis @ vectors, np.sqrt(np.einsum("ij,ij->i", self.rows, self.rows))


def _sample(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of some observed entries, on which progress is judged."""
    if matrix.size <= SAMPLE:
        return np.nonzero(~np.isnan(matrix))  # type: ignore[return-value]
    rows, columns = np.divmod(np.sort(np.random.default_rng(0).integers(0, matrix.size, SAMPLE)), matrix.shape[1])
    observed = ~np.isnan(matrix[rows, columns])
    return rows[observed], columns[observed]


def _step_strip(
    matrix: np.ndarray,
    factors: Factors,
    work: np.ndarray,
    dual: np.ndarray,
    scale: float,
    cut: float,
    decay: float,
    strip: slice,
) -> float:
    constants = np.array([scale, cut, decay], work.dtype)
    np.matmul(factors.left[strip], factors.right, out=work[strip])
    return _update(matrix[strip], work[strip], dual[strip], *constants)


def _spread(residuals: np.ndarray) -> float:
    """A standard deviation that outliers do not move."""
    return 1.4826 * float(np.median(np.abs(residuals))) if len(residuals) else 0.0


@kernel
def _update(matrix: np.ndarray, work: np.ndarray, dual: np.ndarray, scale: float, cut: float, decay: float) -> float:
    """The sparse step and the multiplier's, fused. Return ‖matrix − L − S‖².

    `dual` is the multiplier times τ. `work` holds L on entry, and on exit matrix − S + dual, which is
    the next matrix to threshold. S itself is never stored.
    """
    total, zero = 0.0, cut - cut
    for i in range(len(matrix)):
        squares = zero
        for j in range(matrix.shape[1]):
            rest = scale * matrix[i, j] - work[i, j] + dual[i, j]
            clipped = min(max(rest, -cut), cut) if rest == rest else zero
            residual = clipped - dual[i, j]
            dual[i, j] = decay * clipped
            work[i, j] += residual + decay * clipped
            squares += residual * residual
        total += squares
    return total


@kernel
def _outliers(matrix: np.ndarray, low_rank: np.ndarray, sparse: np.ndarray, cut: float) -> None:
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            rest = matrix[i, j] - low_rank[i, j]
            sparse[i, j] = rest if abs(rest) > cut else 0.0
