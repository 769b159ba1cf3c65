"""The regression behind a network. It owes nothing to the fit that forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lagspec.memory import require_memory
from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.var.design import Design, by_lag, own_lags
from lagspec.var.inference.columns import at_rows
from lagspec.var.inference.nuisance import Nuisance
from lagspec.var.levels import lost_products

# Least squares needs this many rows for each predictor; with fewer, the lasso's tests have more power.
ROWS_PER_PREDICTOR = 3
# A persistent series uses up the rows of several predictors, but not of more than this many.
MOST_PERSISTENCE = 5
# The lasso's penalty, as a share of the largest correlation that noise reaches, √(2 log p / n).
PENALTY = 0.85
# This ridge lets duplicate series share a coefficient.
RIDGE = 1e-10
# A pick is beyond doubt if its squared t-ratio is this many times the log of the number of tests.
CLEAR = 2.5
# The clear picks are an adequate model unless the rest explain this many times what noise would.
ADEQUATE = 1.5
# In recordings of fewer rows than this, their means bias the coefficients too much for one correction to undo.
SHORT_RECORDING = 60
# The corrections end when they move no coefficient by this many standard errors.
SLIGHT = 0.2
MOST_CORRECTIONS = 20
# Least squares is tried for a series that is observed at this share of the rows, in this many steps of EM.
NEARLY_COMPLETE = 0.9
EM_STEPS = 6


@dataclass(frozen=True)
class Fit:
    """An estimate of [A₁ … A_lags], and what it leaves.

    Attributes
    ----------
    coef : ndarray, shape (n_series, n_series·lags)
    residuals : ndarray, shape (n_rows, n_series)
        Less the nuisance, and zero where the target is missing.
    spare_rows : ndarray, shape (n_series,)
        Their degrees of freedom.
    """

    coef: np.ndarray
    residuals: np.ndarray
    spare_rows: np.ndarray

    @property
    def noise(self) -> np.ndarray:
        """Each series' noise variance. It is never zero."""
        return np.einsum("ti,ti->i", self.residuals, self.residuals) / self.spare_rows + RIDGE

    def where(self, is_kept: np.ndarray, other: "Fit") -> "Fit":
        """This fit for the series that are kept, and the other for the rest."""
        return Fit(
            np.where(is_kept[:, None], self.coef, other.coef),
            np.where(is_kept, self.residuals, other.residuals),
            np.where(is_kept, self.spare_rows, other.spare_rows),
        )


@dataclass(frozen=True)
class Fits:
    """Three fits of a regression.

    Attributes
    ----------
    sparse : Fit
        Least squares on own lags and on the predictors that a lasso picks (Belloni and Chernozhukov 2013).
    full : Fit
        Least squares on every predictor where the tests are exact, and otherwise `sparse`.
    clear : Fit
        Least squares on own lags and on the picks that are beyond doubt, or `full` for a series that those do not
        describe. Biases are worked out from these, as a chance pick would be confirmed by its own correction.
    """

    sparse: Fit
    full: Fit
    clear: Fit


@dataclass(frozen=True)
class Regression:
    """Each series on `design.lags` of its own lags and `reach` lags of the others, with a mean for each recording.

    Attributes
    ----------
    design : Design
    firsts : ndarray of int
        The first row of each recording.
    reach : int
        The lags whose edges are tested. Further own lags only make the residuals unpredictable.
    """

    design: Design
    firsts: np.ndarray
    reach: int

    def __post_init__(self) -> None:
        # The peak, as measured, in arrays the size of the Gram matrix, the coefficients, the predictors and the series.
        n_series, n_predictors = self.design.shape
        n_values = n_predictors * (4.0 * n_predictors + 14 * n_series + 8 * self.n_rows) + 6 * n_series * self.n_rows
        require_memory(8 * n_values, f"A network of {n_series} series")

    def with_reach(self, reach: int) -> "Regression":
        """The regression on the same rows that tests this many lags. It need not find their nuisance again."""
        other = replace(self, reach=reach)
        vars(other)["nuisance"] = self.nuisance
        return other

    @property
    def n_rows(self) -> int:
        return len(self.design.rows)

    @property
    def n_tested(self) -> int:
        """The number of predictors whose coefficients are tested. They come first."""
        return self.reach * self.design.n_series

    @cached_property
    def nuisance(self) -> Nuisance:
        return Nuisance.of(self.design, self.firsts)

    def lagged(self, lag: int) -> np.ndarray:
        """The series `lag` rows before the targets, shape (n_rows, n_series)."""
        return at_rows(self.design.values, self.design.rows - lag)

    def tested_predictors(self) -> np.ndarray:
        """The lags up to the reach side by side, less the nuisance. The search for the lags never forms them."""
        predictors = np.empty((self.n_rows, self.n_tested), order="F")
        first = 0
        for block in self._lag_blocks(self.reach):
            predictors[:, first : first + block.shape[1]] = self.nuisance.removed_from(block)
            first += block.shape[1]
        return predictors

    @cached_property
    def cost_of_persistence(self) -> float:
        """How many more predictors the series count as, because persistent ones fit noise better."""
        squares = np.square(np.einsum("ti,ti->i", self.lagged(0), self.lagged(1)) / self.n_rows)
        return float(np.minimum(2 * squares / (1 - squares).clip(1e-3), MOST_PERSISTENCE).sum())

    @property
    def has_ample_rows(self) -> bool:
        """Whether the rows allow least squares on all the lags of all the series."""
        n_predictors = self.design.shape[1] + self.cost_of_persistence
        return self.n_rows - self.nuisance.size >= ROWS_PER_PREDICTOR * n_predictors

    @property
    def has_short_recordings(self) -> bool:
        lengths = self.nuisance.lengths
        return len(lengths) > 1 and lengths.mean() < SHORT_RECORDING

    @property
    def is_exact(self) -> bool:
        """Whether the tests are those of least squares."""
        return self.has_ample_rows and self.reach == self.design.lags

    @cached_property
    def loss(self) -> LeastSquares:
        design = self.design
        nuisance = self.nuisance
        # The design's own products are the quick ones, as they are shared between lags.
        plain = replace(design, missing=None, deterministic=design.deterministic[:, :0]).loss()
        taken = np.hstack([nuisance.coordinates(block) for block in self._lag_blocks(design.lags)])
        now = self.lagged(0)
        targets = nuisance.removed_from(now)
        gram = plain.gram - taken.T @ taken / self.n_rows
        cross = plain.cross - nuisance.coordinates(now).T @ taken / self.n_rows

        absent = np.zeros(targets.shape, bool) if design.observed is None else ~design.observed
        gappy = np.flatnonzero(absent.any(axis=1))
        absent = absent[gappy]
        gap_rows = replace(design, rows=design.rows[gappy]).predictors() - nuisance.projection(taken, gappy)
        cross -= (targets[gappy] * absent).T @ gap_rows / self.n_rows
        energy = np.square(self._masked(targets)).mean(axis=0)
        return LeastSquares(gram, cross, energy, np.ascontiguousarray(gap_rows) / np.sqrt(self.n_rows), absent.T.copy())

    @cached_property
    def inverse_gram(self) -> np.ndarray:
        return np.linalg.inv(self.loss.gram + RIDGE * np.eye(len(self.loss.gram)))

    @cached_property
    def fits(self) -> Fits:
        is_own = own_lags(self.design.shape)
        alpha = PENALTY * np.sqrt(2 * np.log(self.n_tested + 1) / self.n_rows)
        bar = CLEAR * np.log(self.n_tested * self.design.n_series + 1)
        clear, loss = self._unbiased_fit(is_own, self.loss)
        sparse = clear
        for _ in range(2):  # the penalty follows each series' noise, which the first pass overstates
            noise = (self.fit_of(sparse).noise * self.design.counts / self.n_rows)[:, None]
            weights = np.full(self.design.shape, np.inf)
            weights[:, : self.n_tested] = np.sqrt(noise)
            weights[is_own] = 0
            picked = coordinate_descent(loss, alpha, weights, start=sparse, tol=1e-5, max_iter=100).coef != 0
            sparse, gains = _least_squares(loss, is_own | picked)
            clear, loss = self._unbiased_fit(is_own | (self.n_rows * gains > bar * noise), loss)
        sparse, _ = _least_squares(loss, is_own | picked)
        sparse_fit = self.fit_of(sparse)
        full_fit = self.fit_of(self._dense_fit(loss, sparse)) if self.is_exact else sparse_fit
        clear_fit = self.fit_of(clear)
        excess = np.square(clear_fit.residuals - full_fit.residuals).sum(axis=0) / full_fit.noise
        by_chance = np.count_nonzero(full_fit.coef, axis=1) * (1 + self.cost_of_persistence / self.design.shape[1])
        is_adequate = excess < ADEQUATE * by_chance + bar
        return Fits(sparse_fit, full_fit, clear_fit.where(is_adequate, full_fit))

    @property
    def residuals(self) -> np.ndarray:
        """Those of the full fit."""
        return self.fits.full.residuals

    @property
    def spare_rows(self) -> np.ndarray:
        """The degrees of freedom of each series' `residuals`."""
        return self.fits.full.spare_rows

    @cached_property
    def lost_to_nuisance(self) -> np.ndarray:
        """How much the nuisance lowers the products of the noise with the predictors; shaped as the coefficients."""
        return self.lost(self.fits.clear, self.nuisance.overlaps)

    def fit_of(self, coef: np.ndarray) -> Fit:
        """These coefficients with their residuals."""
        design = self.design
        # All times from the first target on are predicted, as their lags need no copy.
        series = design.values.T
        first = design.rows[0]
        errors = series[:, first:].copy()
        for lag, matrix in enumerate(by_lag(coef), 1):
            errors -= sparse_product(matrix, series[:, first - lag : -lag])
        residuals = self._masked(self.nuisance.removed_from(at_rows(errors.T, design.rows - first)))
        kept = design.counts * (1 - self.nuisance.size / self.n_rows)
        return Fit(coef, residuals, np.maximum(kept - np.count_nonzero(coef, axis=1), 1))

    def lost(self, fit: Fit, overlaps: np.ndarray) -> np.ndarray:
        """The `lost_products` of a projection with these `overlaps`, if the series follow `fit`."""
        scale = np.sqrt(self.design.counts / fit.spare_rows / self.n_rows)
        noise = fit.residuals.T @ fit.residuals * np.outer(scale, scale)
        # No shock passes into the next recording.
        return lost_products(fit.coef, noise, overlaps[: self.nuisance.lengths.max()])

    def _lag_blocks(self, lags: int) -> Iterator[np.ndarray]:
        """The first lags side by side, in blocks about as wide as the nuisance, which is read once for each."""
        step = self.nuisance.known.shape[1] // self.design.n_series + 1
        for first in range(1, lags + 1, step):
            yield np.vstack([self.lagged(lag).T for lag in range(first, min(first + step, lags + 1))]).T

    def _masked(self, errors: np.ndarray) -> np.ndarray:
        """The same array, once it has been set to zero where the targets are missing."""
        if self.design.observed is not None:
            errors[~self.design.observed] = 0
        return errors

    def _dense_fit(self, loss: LeastSquares, sparse: np.ndarray) -> np.ndarray:
        """Least squares on every predictor, or the sparse coefficients for a series with many gaps."""
        coef = sparse
        for _ in range(1 if self.design.observed is None else EM_STEPS):
            coef = coef + (loss.cross - loss.hessian(coef)) @ self.inverse_gram
        return np.where(self.design.counts[:, None] >= NEARLY_COMPLETE * self.n_rows, coef, sparse)

    def _unbiased_fit(self, support: np.ndarray, loss: LeastSquares) -> tuple[np.ndarray, LeastSquares]:
        """Least squares on the support, and its loss, with the products that short recordings lose put back.

        What they lose depends on the coefficients, so the two are found in turn (Breitung et al. 2022).
        """
        coef, _ = _least_squares(loss, support)
        if not self.has_short_recordings:
            return coef, loss
        last_change = 1.0
        for _ in range(MOST_CORRECTIONS):
            lost = self.lost(self.fit_of(coef), self.nuisance.overlaps)
            corrected = replace(loss, cross=self.loss.cross + lost / self.n_rows)
            update, _ = _least_squares(corrected, support)
            change = np.abs(update - coef).max()
            if change > last_change:  # near a unit root, or with nearly collinear lags, there may be no solution
                break
            coef = update
            loss = corrected
            last_change = change
            if change < SLIGHT / np.sqrt(self.n_rows):
                break
        return coef, loss


def _least_squares(loss: LeastSquares, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series' coefficients on its support, and how much of its mean square each of them alone explains."""
    coef = np.zeros(support.shape)
    gains = np.zeros(support.shape)
    for series, is_used in enumerate(support):
        used = np.flatnonzero(is_used)
        absent = loss.gap_rows[:, used][loss.gaps[series]]
        inverse = np.linalg.inv(loss.gram[used[:, None], used] - absent.T @ absent + RIDGE * np.eye(len(used)))
        slopes = inverse @ loss.cross[series, used]
        coef[series, used] = slopes
        gains[series, used] = np.square(slopes) / inverse.diagonal()
    return coef, gains
