"""The regression of each row on its predecessors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.scaling import centre_and_scale
from lagspec.series import Recordings
from lagspec.var.gaps import fill, group_rows, usable_rows
from lagspec.var.products import LagProducts, subtract_product, take_rows

COLLINEAR = 1e-11  # relative singular values below this are rounding errors


@dataclass(frozen=True)
class Design:
    """Targets `values[rows]`, with predictors `values[rows − 1], …, values[rows − lags]` side by side.

    Throughout, `coef` is the matrix [A₁ … A_lags] of these scaled series, of shape `shape`.

    Attributes
    ----------
    values : array, shape (n_times, n_series)
        The series as (x − mean)/spread, with missing values filled.
    missing : array of bool, or None
        Where they were filled.
    deterministic : array, shape (n_times, n_deterministic)
        The predictors that are known in advance and never penalised, such as a constant and exogenous series.
    mean, spread : arrays, shape (n_series,)
    starts : array of int
        The rows that no lag may reach across.
    lags : int
    rows : array of int
    products : LagProducts
        Sums that copies of the design share, for as long as they have the same `values`.
    unclipped : array or None
        The values as they were observed, if outliers in `values` have been clipped.
    bounds : array of shape (2, n_series), or None
        Where they were clipped.
    weights : array of shape (n_times,), or None
        Each row's weight in the loss. Targets, predictors and residuals come multiplied by its root.
    recency : array of shape (n_times,), or None
        The factor of `weights` that forgets the distant past.
    offset : array of shape (n_times, n_series), or None
        A part of the targets that is explained already, and is subtracted from them.
    """

    values: np.ndarray
    missing: np.ndarray | None
    deterministic: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    starts: np.ndarray
    lags: int
    rows: np.ndarray
    products: LagProducts
    unclipped: np.ndarray | None = None
    bounds: np.ndarray | None = None
    weights: np.ndarray | None = None
    recency: np.ndarray | None = None
    offset: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.products.values is not self.values:
            object.__setattr__(self, "products", LagProducts(self.values, self.products.pieces))

    @classmethod
    def build(cls, series: Recordings, deterministic: np.ndarray, centre: bool, scale: bool, dtype: Any) -> Self:
        """The design with no lags, for `with_lags`. The other arguments are those of `centre_and_scale`."""
        values, mean, spread = centre_and_scale(series, centre, scale, dtype)
        missing = None
        if np.isnan(values.min()):
            missing = np.isnan(values)
            fill(values, missing)
        rows = np.arange(len(values))
        return cls(values, missing, deterministic, mean, spread, series.starts, 0, rows, LagProducts(values))

    def with_lags(self, lags: int) -> Self:
        """The design on all the rows that have this many predecessors."""
        return replace(self, lags=lags, rows=usable_rows(len(self.values), self.starts, self.missing, lags))

    def of(self, columns: Any) -> Self:
        """The design of some of the series, on the same rows."""
        missing = None if self.missing is None else self.missing[:, columns]
        offset = None if self.offset is None else self.offset[:, columns]
        some = replace(
            self, values=self.values[:, columns], missing=missing, unclipped=None, bounds=None, offset=offset
        )
        return replace(some, mean=self.mean[columns], spread=self.spread[columns])

    def as_observed(self) -> Self:
        """The design without clipping or weights."""
        if self.unclipped is None and self.weights is None:
            return self
        values = self.values if self.unclipped is None else self.unclipped
        return replace(self, values=values, unclipped=None, bounds=None, weights=None)

    @property
    def n_series(self) -> int:
        return self.values.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_series, self.n_series * self.lags

    def lagged(self, lag: int) -> np.ndarray:
        """The values `lag` rows before the targets, shape (len(rows), n_series). It may be a view."""
        values = take_rows(self.values, self.rows, lag)
        if lag == 0 and self.offset is not None:
            values = values - take_rows(self.offset, self.rows)
        return values if self.weights is None else values * self.root_weights

    @cached_property
    def root_weights(self) -> np.ndarray:
        """Shape (len(rows), 1), with a mean square of 1."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights[self.rows]
        return np.sqrt(weights / weights.mean()).astype(self.values.dtype)[:, None]

    @cached_property
    def known(self) -> np.ndarray:
        """The deterministic predictors of the targets, shape (len(rows), n_deterministic)."""
        predictors = self.deterministic[self.rows]
        return predictors if self.weights is None else predictors * self.root_weights

    def predictors(self) -> np.ndarray:
        """All lags side by side, as a new array of shape (len(rows), n_series·lags)."""
        return np.hstack([self.lagged(lag) for lag in range(1, self.lags + 1)])

    @cached_property
    def observed(self) -> np.ndarray | None:
        """Which targets were observed, or None if all were."""
        return None if self.missing is None else ~self.missing[self.rows]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of observed targets of each series."""
        if self.observed is None:
            return np.full(self.n_series, len(self.rows))
        return self.observed.sum(axis=0)

    @cached_property
    def patterns(self) -> list[tuple[Any, Any]]:
        """Pairs of (positions in `rows`, the series observed at just those), as indices."""
        if self.observed is None:
            return [(slice(None), slice(None))]
        return [(self.observed[:, series[0]], series) for series in group_rows(self.observed.T)]

    def masked(self, errors: np.ndarray) -> np.ndarray:
        """An array shaped as the targets, with zeros where they are missing."""
        return errors if self.observed is None else errors * self.observed

    def on_deterministic(self, targets: np.ndarray) -> np.ndarray:
        """Regress each series' observed targets on the deterministic predictors: (n_deterministic, n_series)."""
        if self._basis_serves(targets):
            return self.basis_slopes @ (self.basis.T @ targets)
        predictors = self.known
        slopes = np.zeros((predictors.shape[1], targets.shape[1]))
        for positions, series in self.patterns:
            slopes[:, series] = pseudo_inverse(predictors[positions]) @ targets[:, series][positions]
        return slopes

    def less_deterministic(self, targets: np.ndarray) -> np.ndarray:
        """What `on_deterministic` leaves of the targets, and zero where they are missing."""
        if self._basis_serves(targets):
            return targets - np.dot(self.basis, self.basis.T @ targets)
        return self.masked(targets - self.known @ self.on_deterministic(targets))

    def _basis_serves(self, targets: np.ndarray) -> bool:
        """Whether all series have the same rows, and these targets are no more precise than the `basis`."""
        return self.observed is None and targets.dtype == self.basis.dtype

    def errors(self, coef: np.ndarray) -> np.ndarray:
        """Targets less the lags' part of their prediction."""
        first, *others = by_lag(coef)
        predictions = sparse_product(first, self.lagged(1).T)
        for lag, matrix in enumerate(others, 2):
            predictions += sparse_product(matrix, self.lagged(lag).T)
        return np.subtract(self.lagged(0), predictions.T, order="C")

    def deterministic_coefs(self, coef: np.ndarray) -> np.ndarray:
        """The deterministic predictors' coefficients that go with `coef`, shape (n_deterministic, n_series)."""
        if self.observed is not None:
            return self.on_deterministic(self.errors(coef))
        return self.on_deterministic(self.lagged(0)) - self.basis_slopes @ (self.lags_in_basis @ coef.T)

    def residuals(self, coef: np.ndarray) -> np.ndarray:
        """Targets less their whole prediction, and zero where they are missing."""
        return self.less_deterministic(self.errors(coef))

    @cached_property
    def basis(self) -> np.ndarray:
        """An orthonormal basis of the deterministic predictors."""
        predictors = self.known
        if predictors.shape[1] > 1 or not predictors.any(axis=0).all():
            predictors, _ = np.linalg.qr(independent(predictors))
        return (predictors / np.linalg.norm(predictors, axis=0)).astype(self.values.dtype)

    @cached_property
    def basis_slopes(self) -> np.ndarray:
        """The deterministic predictors' coefficients that make up each column of `basis`."""
        return pseudo_inverse(self.known) @ self.basis

    @cached_property
    def lags_in_basis(self) -> np.ndarray:
        """The projection of `predictors` on `basis`, shape (basis.shape[1], n_series·lags)."""
        return self._products_with_lags(self.basis)

    def loss(self) -> LeastSquares:
        """The least-squares loss of `coef`, with the deterministic predictors at their best coefficients."""
        n_rows = len(self.rows)
        dtype = self.values.dtype
        targets = self.lagged(0)
        gram, cross = self._products()
        energy = np.einsum("ij,ij->j", targets, targets).astype(float)
        lags_in_basis = self.lags_in_basis
        if len(lags_in_basis):
            targets_in_basis = self.basis.T @ targets
            energy -= np.square(targets_in_basis).sum(axis=0)
            subtract_product(gram, lags_in_basis, lags_in_basis)
            subtract_product(cross, targets_in_basis, lags_in_basis)
        gap_rows = np.empty((0, len(gram)), dtype)
        gaps = np.empty((len(cross), 0), bool)
        if self.observed is not None:
            # What the deterministic predictors leave is orthogonal to them, so the lags need no correction here.
            has_gaps = self.counts < n_rows
            gappy_targets = self.less_deterministic(targets)[:, has_gaps].astype(dtype)
            cross[has_gaps] = self._products_with_lags(gappy_targets)
            energy[has_gaps] = np.einsum("ij,ij->j", gappy_targets, gappy_targets)
            incomplete = ~self.observed.all(axis=1)
            earlier = self.rows[incomplete, None] - np.arange(1, self.lags + 1)
            gap_rows = self.values[earlier].reshape(-1, len(gram))
            gap_rows *= self.root_weights[incomplete] / n_rows**0.5
            subtract_product(gap_rows, self.basis[incomplete].T / n_rows**0.5, lags_in_basis)
            gaps = np.ascontiguousarray(~self.observed[incomplete].T)
        gram /= n_rows
        cross /= n_rows
        return LeastSquares(gram, cross, np.maximum(energy, 0) / n_rows, gap_rows, gaps)

    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """XᵀX and YᵀX. Blocks along a diagonal differ only by the rows at the ends of runs, so few need a product."""
        if self.weights is not None:
            predictors = self.predictors()
            return predictors.T @ predictors, self.lagged(0).T @ predictors
        n_series, n_features = self.shape
        gram = np.empty((n_features, n_features), self.values.dtype)
        cross = np.empty(self.shape, self.values.dtype)
        block = [slice(lag * n_series, (lag + 1) * n_series) for lag in range(self.lags)]
        sums = {lag: cross[:, columns] for lag, columns in enumerate(block, 1)}
        self.products.fill(self.rows, {0: gram[block[0], block[0]], **sums})
        if self.lags > 1:
            self._fill_diagonals(gram, cross, block)
        if self.offset is not None:
            cross -= self._products_with_lags(take_rows(self.offset, self.rows))
        return gram, cross

    def _products_with_lags(self, columns: np.ndarray) -> np.ndarray:
        """columnsᵀ @ predictors, for an array with a row for each target. The lags are not copied."""
        span = np.arange(self.rows[0], self.rows[-1] + 1)
        by_time = np.zeros((len(span), columns.shape[1]), columns.dtype)
        by_time[self.rows - span[0]] = columns if self.weights is None else columns * self.root_weights
        return np.hstack([by_time.T @ take_rows(self.values, span, lag) for lag in range(1, self.lags + 1)])

    def _fill_diagonals(self, gram: np.ndarray, cross: np.ndarray, block: list[slice]) -> None:
        """Complete a Gram matrix from its first block, and from the cross moments without an offset."""
        # One lag further back, each run gains the row before its first, and loses its last.
        jumps = np.flatnonzero(np.diff(self.rows) > 1)
        firsts = self.rows[np.append(0, jumps + 1)]
        lasts = self.rows[np.append(jumps, -1)]
        earlier = np.append(firsts - 1, lasts)[:, None] - np.arange(self.lags)
        ends = self.values[earlier].reshape(len(earlier), -1)
        signs = np.repeat([1, -1], len(firsts)).astype(gram.dtype)[:, None]
        n_series, n_features = self.shape
        for lag, rows in enumerate(block):
            first = max(rows.start, n_series)
            one_lag_later = gram[block[lag - 1]] if lag else cross
            change = (signs * ends[:, rows]).T @ ends[:, first:]
            np.add(one_lag_later[:, first - n_series : n_features - n_series], change, out=gram[rows, first:])
            for columns in block[lag + 1 :]:
                gram[columns, rows] = gram[rows, columns].T


def by_lag(coef: np.ndarray) -> np.ndarray:
    """A view of [A₁ … A_lags] with shape (lags, n_series, n_series)."""
    n_series = len(coef)
    return coef.reshape(n_series, -1, n_series).transpose(1, 0, 2)


def own_lags(shape: tuple[int, int]) -> np.ndarray:
    """True at the entries of [A₁ … A_lags] that are a series' effect on itself."""
    n_series, n_features = shape
    return np.tile(np.eye(n_series, dtype=bool), n_features // n_series)


def own_matrix(own: np.ndarray) -> np.ndarray:
    """[A₁ … A_lags] of autoregressions whose coefficients have shape (n_series, lags)."""
    n_series, lags = own.shape
    coef = np.zeros((n_series, lags, n_series))
    coef[np.arange(n_series), :, np.arange(n_series)] = own
    return coef.reshape(n_series, -1)


def pseudo_inverse(matrix: np.ndarray) -> np.ndarray:
    """A generalised inverse whose idea of collinearity does not depend on the columns' units."""
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms == 0] = 1
    if matrix.shape[1] == 1:
        return matrix.T / norms**2
    return np.linalg.pinv(matrix / norms, rtol=COLLINEAR) / norms[:, None]


def independent(matrix: np.ndarray) -> np.ndarray:
    """The columns that are not combinations of earlier ones."""
    pivots = np.abs(np.diagonal(np.linalg.qr(matrix, mode="r")))
    norms = np.linalg.norm(matrix, axis=0)[: len(pivots)]
    return matrix[:, np.flatnonzero(pivots > 10 * COLLINEAR * norms)]
