"""The RobustPCA estimator."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from lagspec.checks import whole_number
from lagspec.memory import require_memory
from lagspec.optim.losses import Distance
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.structures import LowRank, as_structures
from lagspec.progress import counter
from lagspec.robust.pursuit import Split, pursue


class RobustPCA(BaseEstimator):
    """Split a matrix into a low-rank part and sparse outliers. NaN marks a missing entry.

    Parameters
    ----------
    structure : None for principal component pursuit, which needs no settings. `Sparse(radius=…) +
        LowRank(radius=…)` minimises ½‖M − S − L‖² within those balls by AltPGD; alphas penalise instead.
    tol : pursuit's relative residual (by default 1e-7, and 1e-6 in float32), or AltPGD's relative objective (1e-6).
    progress : count the steps on standard error.

    Attributes
    ----------
    low_rank_, sparse_ : arrays of the input's shape. float64 for float64 and wide integers, otherwise float32.
        `low_rank_` fills the missing entries, and `sparse_` is zero there.
    rank_ : the rank of `low_rank_`.
    noise_ : the standard deviation of the dense noise that belongs to neither part.
    n_iter_, converged_ : how the solver ended.
    """

    def __init__(
        self, structure: Any = None, *, tol: float | None = None, max_iter: int = 2000, progress: bool = False
    ) -> None:
        self.structure = structure
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress

    def fit(self, X: Any, y: None = None) -> Self:
        """Fit to a matrix, or to frames of any shape stacked along the first axis. `y` is unused."""
        array = _real_array(X)
        matrix, dtype = array.reshape(len(array), -1), np.result_type(array, np.float32).type
        copies = 2.2 if self.structure is None else 20
        require_memory(copies * matrix.size * np.dtype(dtype).itemsize, f"Robust PCA of shape {matrix.shape}")
        whole_number("max_iter", self.max_iter)
        with counter("Robust PCA", "steps", self.progress) as tick:
            if self.structure is None:
                tol = self.tol or (1e-7 if dtype is np.float64 else 1e-6)
                is_transposed = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
                split = pursue(matrix.T if is_transposed else matrix, dtype, tol, self.max_iter, tick)
            else:
                split, is_transposed = self._constrained(matrix.astype(dtype), tick), False
        if not split.converged:
            warnings.warn(f"Robust PCA did not converge in {split.n_iter} iterations.", ConvergenceWarning, 2)
        self.low_rank_ = (split.low_rank.T if is_transposed else split.low_rank).reshape(array.shape)
        self.sparse_ = (split.sparse.T if is_transposed else split.sparse).reshape(array.shape)
        self.rank_, self.noise_, self.n_iter_, self.converged_ = split.rank, split.noise, split.n_iter, split.converged
        self.n_features_in_ = matrix.shape[1]
        return self

    def _constrained(self, matrix: np.ndarray, tick: Callable[[], object]) -> Split:
        structures = sorted(as_structures(self.structure), key=lambda structure: isinstance(structure, LowRank))
        if [isinstance(structure, LowRank) for structure in structures] != [False, True] or not all(
            b.is_set for b in structures
        ):
            raise ValueError("structure must be None, or a sparse structure plus LowRank, each with a radius or alpha.")
        for structure in structures:
            structure.check(matrix.shape)
        missing = np.isnan(matrix)
        matrix[missing] = 0
        loss = Distance(matrix, ~missing if missing.any() else None)
        solution = proximal_gradient(
            loss, structures, tol=self.tol or 1e-6, max_iter=self.max_iter, callback=lambda _: tick()
        )
        sparse, low_rank = solution.parts
        noise = float(np.std((matrix - sparse - low_rank)[~missing]))
        return Split(low_rank, sparse, LowRank().rank(low_rank), noise, solution.n_iter, solution.converged)


def _real_array(data: Any) -> np.ndarray:
    array = np.asarray(data)
    if np.ma.isMaskedArray(data):
        array = np.ma.filled(data.astype(np.result_type(array, np.float32)), np.nan)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"Robust PCA takes real numbers, not {array.dtype}.")
    if array.ndim < 2 or array.size == 0:
        raise ValueError(f"Robust PCA takes a matrix or a stack of frames, not shape {array.shape}.")
    array = array.astype(np.float32) if array.dtype in (np.float16, np.bool_) else array
    if array.dtype.kind == "f":
        extremes = np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)
        if np.isnan(extremes[0]):
            raise ValueError("Every entry is missing.")
        if np.isinf(extremes).any():
            raise ValueError(f"The entry at {tuple(np.argwhere(np.isinf(array))[0].tolist())} is infinite.")
    return array
