"""The regression behind a network. It owes nothing to the fit that forecasts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lagspec.memory import require_memory
from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.var.design import Design, own_lags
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
class Coefficients:
    """Three estimates of [A₁ … A_lags].

    Attributes
    ----------
    sparse : ndarray
        Least squares on own lags and on the predictors that a lasso picks (Belloni and Chernozhukov 2013).
    full : ndarray
        Least squares on every predictor where the tests are exact, and otherwise `sparse`.
    clear : ndarray
        Least squares on own lags and on the picks that are beyond doubt, or `full` for a series that those do not
        describe. Biases are worked out from these, as a chance pick would be confirmed by its own correction.
    """

    sparse: np.ndarray
    full: np.ndarray
    clear: np.ndarray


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
        # The peak, as measured, in arrays the size of the Gram matrix, of the coefficients and of the predictors.
        n_series, n_predictors = self.design.shape
        n_values = n_predictors * (4.0 * n_predictors + 14 * n_series + 8 * self.n_rows)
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

    @cached_property
    def predictors(self) -> np.ndarray:
        """The lags side by side, less the nuisance."""
        return self.nuisance.removed_from(self.design.predictors())

    @cached_property
    def targets(self) -> np.ndarray:
        """The series less the nuisance, and zero where missing."""
        return self.design.masked(self.nuisance.removed_from(self.design.lagged(0)))

    @cached_property
    def cost_of_persistence(self) -> float:
        """How many more predictors the series count as, because persistent ones fit noise better."""
        design = self.design
        squares = np.square(np.einsum("ti,ti->i", design.lagged(0), design.lagged(1)) / self.n_rows)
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
        # The design's own Gram matrix is the quick one, as it shares the products between lags.
        gram = replace(design, missing=None, deterministic=design.deterministic[:, :0]).loss().gram
        taken = self.nuisance.coordinates(design.predictors())
        gram -= taken.T @ taken / self.n_rows
        cross = self.targets.T @ self.predictors / self.n_rows
        absent = np.zeros(self.targets.shape, bool) if design.observed is None else ~design.observed
        has_gap = absent.any(axis=1)
        gap_rows = self.predictors[has_gap] / np.sqrt(self.n_rows)
        return LeastSquares(gram, cross, np.square(self.targets).mean(axis=0), gap_rows, absent[has_gap].T.copy())

    @cached_property
    def inverse_gram(self) -> np.ndarray:
        return np.linalg.inv(self.loss.gram + RIDGE * np.eye(len(self.loss.gram)))

    @cached_property
    def coefficients(self) -> Coefficients:
        is_own = own_lags(self.design.shape)
        alpha = PENALTY * np.sqrt(2 * np.log(self.n_tested + 1) / self.n_rows)
        bar = CLEAR * np.log(self.n_tested * self.design.n_series + 1)
        clear, loss = self._unbiased_fit(is_own, self.loss)
        sparse = clear
        for _ in range(2):  # the penalty follows each series' noise, which the first pass overstates
            noise = (self.noise(sparse) * self.design.counts / self.n_rows)[:, None]
            weights = np.full(self.design.shape, np.inf)
            weights[:, : self.n_tested] = np.sqrt(noise)
            weights[is_own] = 0
            picked = coordinate_descent(loss, alpha, weights, start=sparse, tol=1e-5, max_iter=100).coef != 0
            sparse, gains = _least_squares(loss, is_own | picked)
            clear, loss = self._unbiased_fit(is_own | (self.n_rows * gains > bar * noise), loss)
        sparse, _ = _least_squares(loss, is_own | picked)
        full = self._dense_fit(loss, sparse) if self.is_exact else sparse
        excess = np.square(self.residuals_of(clear) - self.residuals_of(full)).sum(axis=0) / self.noise(full)
        by_chance = np.count_nonzero(full, axis=1) * (1 + self.cost_of_persistence / self.design.shape[1])
        is_adequate = excess < ADEQUATE * by_chance + bar
        return Coefficients(sparse, full, np.where(is_adequate[:, None], clear, full))

    @cached_property
    def residuals(self) -> np.ndarray:
        """Those of the full coefficients."""
        return self.residuals_of(self.coefficients.full)

    @cached_property
    def spare_rows(self) -> np.ndarray:
        """The degrees of freedom of each series' `residuals`."""
        return self._spare_rows(self.coefficients.full)

    @cached_property
    def lost_to_nuisance(self) -> np.ndarray:
        """How much the nuisance lowers the products of the noise with the predictors; shaped as the coefficients."""
        return self.lost(self.coefficients.clear, self.nuisance.overlaps)

    def residuals_of(self, coef: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_series), and zero where the target is missing."""
        return self.design.masked(self.targets - sparse_product(coef, self.predictors.T).T)

    def noise(self, coef: np.ndarray) -> np.ndarray:
        """Each series' noise variance, by its residuals from `coef`. It is never zero."""
        return np.square(self.residuals_of(coef)).sum(axis=0) / self._spare_rows(coef) + RIDGE

    def lost(self, coef: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
        """The `lost_products` of a projection with these `overlaps`, if the series follow `coef`."""
        residuals = self.residuals_of(coef) * np.sqrt(self.design.counts / self._spare_rows(coef))
        # No shock passes into the next recording.
        return lost_products(coef, residuals.T @ residuals / self.n_rows, overlaps[: self.nuisance.lengths.max()])

    def _spare_rows(self, coef: np.ndarray) -> np.ndarray:
        kept = self.design.counts * (1 - self.nuisance.size / self.n_rows)
        return np.maximum(kept - np.count_nonzero(coef, axis=1), 1)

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
            corrected = replace(loss, cross=self.loss.cross + self.lost(coef, self.nuisance.overlaps) / self.n_rows)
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
