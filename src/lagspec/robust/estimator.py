"""The RobustPCA estimator."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from lagspec.checks import some, whole_number
from lagspec.frames import as_pandas
from lagspec.memory import require_memory
from lagspec.optim.losses import Distance
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.structures import LowRank, as_structures
from lagspec.progress import counter
from lagspec.robust.split import Split, split_matrix

# The peak memory of the default method and of AltPGD, in arrays of the result's size
COPIES = 2.5
CONSTRAINED_COPIES = 20
CONSTRAINED_TOLERANCE = 1e-6


class RobustPCA(BaseEstimator):
    """Split a matrix into a low-rank part and sparse outliers. NaN marks a missing entry.

    The model is that of Candès, Li, Ma and Wright (2011), with dense noise. By default it is fitted by robust
    alternating least squares, which finds the rank, the noise and each column's units by itself.

    Parameters
    ----------
    structure : optional
        `Sparse(radius=…) + LowRank(radius=…)` instead minimises ½‖M − S − L‖² within those balls, by the AltPGD of
        Lv, Cui and Liu (2021). Alphas penalise in place of radii.
    tol : float, optional
        The residual that counts as zero, relative to its column's spread: by default 1e-7, and 1e-6 in float32.
        For AltPGD, the objective's relative excess, by default 1e-6.
    max_iter : int
        The most sweeps over the matrix, or over samples of it.
    progress : bool
        Count the sweeps on standard error.

    Attributes
    ----------
    low_rank_, sparse_ : ndarray of the input's shape
        float64 for float64 and wide integers, otherwise float32. `low_rank_` fills the missing entries, and `sparse_`
        is zero there. A row or column with no entry at all is NaN in `low_rank_`.
    rank_ : int
        The rank of `low_rank_`.
    noise_ : float
        The standard deviation of the dense noise that belongs to neither part, in the median column.
    gap_ : float
        The weakest component's singular value over the largest of what is left. Under about 3, as in most real
        panels, the components fade into the noise, and `rank_` is no property of the data. It is infinite without
        noise, zero without components, and NaN with a `structure`.
    converged_ : bool
        Whether the whole low-rank part was recovered, to within the noise. If not, a warning says why.
    lost_rows_, lost_columns_ : ndarray of int
        The positions of the rows and columns that had too few sound entries to be recovered.
    index_, names_ : pandas.Index
        The labels of a table's rows and columns, and otherwise their positions.
    n_iter_ : int
    """

    def __init__(
        self, structure: Any = None, *, tol: float | None = None, max_iter: int = 2000, progress: bool = False
    ) -> None:
        self.structure = structure
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress

    def fit(self, X: Any, y: None = None) -> Self:
        """Split a matrix.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_columns), or (n_frames, ...)
            An array, or a table of pandas, polars, Arrow or xarray. Frames of any shape are flattened into rows.
        y : None
            Unused.

        Returns
        -------
        RobustPCA
            The estimator itself.
        """
        check_settings(self.tol, self.max_iter)
        # An array of frames stays one, whatever its library: `as_pandas` would take it for separate recordings.
        table = X if getattr(X, "ndim", 2) > 2 else as_pandas(X)
        array = real_array(table)
        matrix = array.reshape(len(array), -1)
        copies = COPIES if self.structure is None else CONSTRAINED_COPIES
        itemsize = np.result_type(matrix, np.float32).itemsize
        require_memory(copies * matrix.size * itemsize, f"Robust PCA of shape {matrix.shape}")
        with counter("Robust PCA", "steps", self.progress) as tick:
            if self.structure is None:
                split = split_matrix(matrix, self.tol, self.max_iter, tick)
            else:
                split = self._constrained(matrix, tick)

        self.index_: pd.Index = pd.RangeIndex(matrix.shape[0])
        self.names_: pd.Index = pd.RangeIndex(matrix.shape[1])
        if isinstance(table, pd.DataFrame):
            self.index_ = table.index
            self.names_ = table.columns
        self.low_rank_ = split.low_rank.reshape(array.shape)
        self.sparse_ = split.sparse.reshape(array.shape)
        self.rank_ = split.rank
        self.noise_ = split.noise
        self.gap_ = split.gap
        self.lost_rows_ = split.lost_rows
        self.lost_columns_ = split.lost_columns
        self.n_iter_ = split.n_iter
        self.n_features_in_ = matrix.shape[1]
        doubts = self._doubts(split)
        self.converged_ = not doubts
        if doubts:
            warnings.warn(f"Robust PCA: {'; '.join(doubts)}.", ConvergenceWarning, stacklevel=2)
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if they are all text, as scikit-learn has them."""
        if self.names_.inferred_type != "string":
            raise AttributeError("The columns of the fitted matrix have no names.")
        return self.names_.to_numpy(object)

    def outliers(self) -> pd.DataFrame:
        """List the outliers.

        Returns
        -------
        DataFrame
            One row for each, in the matrix's order. `row` and `column` are its labels, `expected` is the entry of
            `low_rank_`, and `excess` is that of `sparse_`.
        """
        check_is_fitted(self)
        positions = np.flatnonzero(self.sparse_)
        rows, columns = np.divmod(positions, self.n_features_in_)
        return pd.DataFrame(
            {
                "row": self.index_.to_flat_index()[rows],
                "column": self.names_.to_flat_index()[columns],
                "expected": self.low_rank_.flat[positions],
                "excess": self.sparse_.flat[positions],
            }
        )

    def _doubts(self, split: Split) -> list[str]:
        """The reasons not to trust the split. Where it is in doubt as a whole, single rows are beside the point."""
        if split.doubt:
            return [split.doubt]
        lost = {"rows": (self.index_, split.lost_rows), "columns": (self.names_, split.lost_columns)}
        return [
            f"the {kind} {some(labels[positions])} have too few sound entries to be recovered (see lost_{kind}_)"
            for kind, (labels, positions) in lost.items()
            if len(positions)
        ]

    def _constrained(self, matrix: np.ndarray, tick: Callable[[], object]) -> Split:
        structures = sorted(as_structures(self.structure), key=lambda structure: isinstance(structure, LowRank))
        are_low_rank = [isinstance(structure, LowRank) for structure in structures]
        if are_low_rank != [False, True] or not all(structure.is_set for structure in structures):
            raise ValueError("structure must be None, or a sparse structure plus LowRank, each with a radius or alpha.")
        for structure in structures:
            structure.check(matrix.shape)

        matrix = matrix.astype(np.result_type(matrix, np.float32))
        observed = ~np.isnan(matrix)
        matrix[~observed] = 0
        loss = Distance(matrix, None if observed.all() else observed)
        tol = self.tol or CONSTRAINED_TOLERANCE
        solution = proximal_gradient(loss, structures, tol=tol, max_iter=self.max_iter, callback=lambda _: tick())
        sparse, low_rank = solution.parts
        noise = float(np.std((matrix - sparse - low_rank)[observed]))
        rank = LowRank().rank(low_rank)
        low_rank[~observed.any(axis=1)] = np.nan
        low_rank[:, ~observed.any(axis=0)] = np.nan
        doubt = "" if solution.converged else f"it did not converge in {solution.n_iter} iterations"
        nothing = np.empty(0, int)
        return Split(low_rank, sparse, rank, noise, np.nan, solution.n_iter, doubt, nothing, nothing)


def check_settings(tol: Any, max_iter: Any) -> None:
    """Raise ValueError unless `tol` is None or a share, and `max_iter` a whole number."""
    whole_number("max_iter", max_iter)
    if tol is not None and not (isinstance(tol, Real) and 0 <= float(tol) < 1):
        raise ValueError(f"tol must be None, or a number from 0 to below 1, not {tol!r}.")


def real_array(data: Any) -> np.ndarray:
    """An array or a DataFrame as an array of two or more dimensions, with NaN for every kind of missing entry.

    Parameters
    ----------
    data : array_like

    Returns
    -------
    ndarray
        Integers, float32 or float64. It is not a copy where none is needed.
    """
    array = _from_frame(data) if isinstance(data, pd.DataFrame) else np.asarray(data)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"Robust PCA takes real numbers, not {array.dtype}.")
    if array.ndim < 2 or array.size == 0:
        raise ValueError(f"Robust PCA takes a matrix or a stack of frames, not shape {array.shape}.")
    if np.ma.isMaskedArray(data):
        array = np.ma.filled(data.astype(np.result_type(array, np.float32)), np.nan)
    if array.dtype.kind in "iu":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    array = array.astype(np.float32 if array.dtype.itemsize <= 4 else np.float64, copy=False)
    # The sum takes one pass where the extremes take two, and settles the usual case.
    if np.isfinite(np.einsum(array, list(range(array.ndim)), [])):
        return array
    extremes = [np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)]
    if np.isnan(extremes[0]):
        raise ValueError("Every entry is missing.")
    if np.isinf(extremes).any():
        raise ValueError(f"The entry at {tuple(np.argwhere(np.isinf(array))[0].tolist())} is infinite.")
    return array


def _from_frame(frame: pd.DataFrame) -> np.ndarray:
    others = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    if others:
        raise ValueError(f"Robust PCA takes real numbers, which the columns {some(others)} do not hold.")
    dtypes = [getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)) for dtype in frame.dtypes]
    return frame.to_numpy(np.result_type(np.float32, *set(dtypes)), na_value=np.nan)
