"""The regression of each row on its predecessors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.scaling import centre_and_scale
from lagspec.series import Recordings
from lagspec.var.gaps import fill, group_rows, usable_rows


@dataclass(frozen=True)
class Design:
    """Targets `values[rows]`, with predictors `values[rows − 1], …, values[rows − lags]` side by side.

    Attributes
    ----------
    values : the series as (x − mean)/spread, shape (n_times, n_series), with missing values filled.
    missing : where they were filled, or None.
    free : the unpenalised predictors (a constant, exogenous series), shape (n_times, n_free).
    starts : rows that no lag may reach across.
    """

    values: np.ndarray
    missing: np.ndarray | None
    free: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    starts: np.ndarray
    lags: int
    rows: np.ndarray

    @classmethod
    def build(cls, series: Recordings, free: np.ndarray, centre: bool, scale: bool, dtype: Any) -> Self:
        """The design with no lags; see `with_lags`."""
        values, mean, spread = centre_and_scale(series, centre, scale, dtype)
        missing = np.isnan(values)
        if has_gaps := missing.any():
            fill(values, missing)
        return cls(values, missing if has_gaps else None, free, mean, spread, series.starts, 0, np.arange(len(values)))

    def with_lags(self, lags: int) -> Self:
        return replace(self, lags=lags, rows=usable_rows(len(self.values), self.starts, self.missing, lags))

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the coefficients, [A₁ … A_lags]."""
        return self.values.shape[1], self.values.shape[1] * self.lags

    def lagged(self, lag: int) -> np.ndarray:
        first, last = self.rows[0] - lag, self.rows[-1] - lag
        return self.values[first : last + 1] if last - first + 1 == len(self.rows) else self.values[self.rows - lag]

    def predictors(self) -> np.ndarray:
        return np.hstack([self.lagged(lag) for lag in range(1, self.lags + 1)])

    @cached_property
    def observed(self) -> np.ndarray | None:
        """Which targets were observed, or None if all were."""
        return None if self.missing is None else ~self.missing[self.rows]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of observed targets of each series."""
        return np.full(self.shape[0], len(self.rows)) if self.observed is None else self.observed.sum(axis=0)

    @cached_property
    def patterns(self) -> list[tuple[Any, Any]]:
        """Pairs of (positions in `rows`, the series observed at just those), as indices."""
        if self.observed is None:
            return [(slice(None), slice(None))]
        return [(self.observed[:, series[0]], series) for series in group_rows(self.observed.T)]

    def masked(self, errors: np.ndarray) -> np.ndarray:
        return errors if self.observed is None else errors * self.observed

    def on_free(self, targets: np.ndarray) -> np.ndarray:
        """The coefficients of each series' observed targets on the free predictors: (n_free, n_series)."""
        free, coef = self.free[self.rows], np.zeros((self.free.shape[1], targets.shape[1]))
        for positions, series in self.patterns:
            coef[:, series] = pseudo_inverse(free[positions]) @ targets[positions][:, series]
        return coef

    def errors(self, coef: np.ndarray) -> np.ndarray:
        """Targets less the lags' part of their prediction."""
        return self.lagged(0) - sparse_product(coef, self.predictors().T).T

    def free_coefs(self, coef: np.ndarray) -> np.ndarray:
        """The free predictors' coefficients that go with these coefficients of the lags."""
        if self.observed is not None:
            return self.on_free(self.errors(coef))
        lags = np.hstack([self.on_free(self.lagged(lag)) for lag in range(1, self.lags + 1)])
        return self.on_free(self.lagged(0)) - lags.astype(coef.dtype) @ coef.T

    def residuals(self, coef: np.ndarray) -> np.ndarray:
        """Zero where the target is missing."""
        errors = self.errors(coef)
        return self.masked(errors - self.free[self.rows] @ self.on_free(errors))

    @cached_property
    def basis(self) -> np.ndarray:
        """An orthonormal basis of the free predictors."""
        free = self.free[self.rows]
        if free.shape[1] > 1 or not free.any(axis=0).all():
            free = np.linalg.qr(independent(free))[0]
        return (free / np.linalg.norm(free, axis=0)).astype(self.values.dtype)

    def loss(self) -> LeastSquares:
        """The least-squares loss of the lags' coefficients, with the free predictors at their best values."""
        n, dtype = len(self.rows), self.values.dtype
        gram, cross = self._products()
        targets, lags = self.lagged(0), range(1, self.lags + 1)
        shared = np.hstack([self.basis.T @ self.lagged(lag) for lag in lags])
        energy = np.einsum("ij,ij->j", targets, targets).astype(float)
        if len(shared):
            part = self.basis.T @ targets
            energy -= np.square(part).sum(axis=0)
            _subtract_product(gram, shared, shared)
            _subtract_product(cross, part, shared)
        gap_rows, gaps = np.empty((0, len(gram)), dtype), np.empty((len(cross), 0), bool)
        if self.observed is not None:
            predictors, short = self.predictors() - self.basis @ shared, self.counts < n
            targets = self.masked(targets - self.free[self.rows] @ self.on_free(targets))[:, short].astype(dtype)
            cross[short], energy[short] = targets.T @ predictors, np.square(targets).sum(axis=0)
            incomplete = ~self.observed.all(axis=1)
            gap_rows, gaps = predictors[incomplete] / n**0.5, np.ascontiguousarray(~self.observed[incomplete].T)
        gram /= n
        cross /= n
        return LeastSquares(gram, cross, np.maximum(energy, 0) / n, gap_rows, gaps)

    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """XᵀX and YᵀX. Blocks along a diagonal differ only by the rows at the ends of runs."""
        d, p = self.shape
        gram, cross = np.empty((p, p), self.values.dtype), np.empty((d, p), self.values.dtype)
        block = [slice(lag * d, (lag + 1) * d) for lag in range(self.lags)]
        jumps = np.flatnonzero(np.diff(self.rows) > 1)
        firsts, lasts = self.rows[np.append(0, jumps + 1)], self.rows[np.append(jumps, -1)]
        ends = [self.values[np.append(firsts - lag - 1, lasts - lag)] for lag in range(self.lags)]
        signs = np.repeat([1, -1], len(firsts)).astype(gram.dtype)[:, None]
        targets, previous = self.lagged(0), self.lagged(1)
        np.matmul(previous.T, previous, out=gram[block[0], block[0]])
        for j in range(self.lags):
            np.matmul(targets.T, self.lagged(j + 1), out=cross[:, block[j]])
            for i in range(j + 1 if j else 0):
                before = gram[block[i - 1], block[j - 1]] if i else cross[:, block[j - 1]]
                np.add(before, (signs * ends[i]).T @ ends[j], out=gram[block[i], block[j]])
                if i < j:
                    gram[block[j], block[i]] = gram[block[i], block[j]].T
        return gram, cross


def pseudo_inverse(matrix: np.ndarray) -> np.ndarray:
    """A generalised inverse whose idea of collinearity does not depend on the columns' units."""
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms == 0] = 1
    if matrix.shape[1] == 1:
        return matrix.T / norms**2
    return np.linalg.pinv(matrix / norms, rtol=1e-11) / norms[:, None]


def independent(matrix: np.ndarray) -> np.ndarray:
    """The columns that are not combinations of earlier ones."""
    pivots = np.abs(np.diagonal(np.linalg.qr(matrix, mode="r")))
    return matrix[:, np.flatnonzero(pivots > 1e-10 * np.linalg.norm(matrix, axis=0)[: len(pivots)])]


def _subtract_product(matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """matrix −= leftᵀ right, in strips that stay in the cache."""
    for first in range(0, len(matrix), step := 2**16 // matrix.shape[1] + 1):
        matrix[first : first + step] -= np.dot(left[:, first : first + step].T, right)
