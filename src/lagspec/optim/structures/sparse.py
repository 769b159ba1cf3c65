"""Few non-zero entries, or few non-zero groups of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lagspec.optim.structures.base import Compose, Structure, ratio_or_zero


class Sparse(Structure):
    """Few non-zero entries: the ℓ1 norm of the lasso (Tibshirani 1996).

    Parameters
    ----------
    alpha, radius : float, optional
        The penalty's strength, or a bound on the norm. With neither, `VAR` tunes alpha.
    weights : array_like of the matrix's shape, optional
        0 leaves an entry free, and infinity holds it at zero.
    """

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """The magnitudes are the entries' absolute values."""
        if np.iscomplexobj(x):
            return np.abs(x), lambda shrunk: np.sign(x) * shrunk
        return np.abs(x), lambda shrunk: np.copysign(shrunk, x)

    def default_weights(self, entries: np.ndarray) -> np.ndarray:
        """Each entry keeps the weight that is wanted for it."""
        return entries


class GroupSparse(Structure):
    """Few non-zero groups of entries: the sum of the groups' Euclidean norms (Yuan and Lin 2006).

    Parameters
    ----------
    alpha, radius : float, optional
        The penalty's strength, or a bound on the norm. With neither, `VAR` tunes alpha.
    weights : array_like, optional
        One for each group, in the order of the sorted labels.
    groups : array_like, optional
        By default, a group is one pair of series over all lags. With a label for each series (a sequence; `VAR` also
        takes a mapping from column names), it is one pair of labels over all lags. An array of the matrix's shape
        labels each entry.
    """

    def __init__(
        self, alpha: float | None = None, radius: float | None = None, weights: Any = None, groups: Any = None
    ) -> None:
        super().__init__(alpha, radius, weights)
        self.groups = groups

    def decompose(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """The magnitudes are the groups' Euclidean norms."""
        squares, spread = self._pool(np.square(np.abs(x)))
        norms = np.sqrt(squares).astype(x.real.dtype, copy=False)
        return norms, lambda shrunk: spread(ratio_or_zero(shrunk, norms)) * x

    def default_weights(self, entries: np.ndarray) -> np.ndarray:
        """The norm of each group's weights, since noise gives a group a norm that grows with the root of its size."""
        squares, _ = self._pool(np.square(entries))
        return np.sqrt(squares)

    def _pool(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        """Sums of x over groups, and the function that gives each entry its group's value."""
        if np.ndim(self.groups) == 2:
            return self._pool_entries(x)
        return self._pool_series(x)

    def _pool_entries(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        _, index = np.unique(self.groups, return_inverse=True)
        index = index.reshape(np.shape(self.groups))
        if index.shape != x.shape:
            raise ValueError(f"groups has shape {index.shape}, but the matrix has shape {x.shape}.")
        return np.bincount(index.ravel(), x.ravel()), lambda values: values[index]

    def _pool_series(self, x: np.ndarray) -> tuple[np.ndarray, Compose]:
        n_series = len(x)
        n_lags, n_left_over = divmod(x.shape[1], n_series)
        labels_fit = self.groups is None or np.shape(self.groups) == (n_series,)
        if n_left_over or not labels_fit:
            raise ValueError(f"groups needs a label for each of {n_series} series, or for each entry of {x.shape}.")
        pairs = x.reshape(n_series, n_lags, n_series).sum(axis=1)
        if self.groups is None:
            return pairs, lambda values: np.tile(values, n_lags)
        labels, index = np.unique(self.groups, return_inverse=True)
        membership = np.eye(len(labels), dtype=x.dtype)[index]
        return membership.T @ pairs @ membership, lambda values: np.tile(values[index][:, index], n_lags)


def is_l1(structures: Sequence[Structure]) -> bool:
    """Whether the structures are one ℓ1 norm, which treats each target by itself."""
    return len(structures) == 1 and type(structures[0]) is Sparse
