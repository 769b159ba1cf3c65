"""Score tests of a regression's coefficients.

Predictor j's instrument z is what the other predictors leave of it. The score of j's effect on a series is Σ zₜ rₜ,
where r is that series' residual with j's coefficient put back to zero (van de Geer et al. 2014).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import chdtrc, erfc

from lagspec.optim.coordinate import coordinate_descent
from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.var.design import by_lag, own_lags
from lagspec.var.inference.nuisance import overlaps
from lagspec.var.inference.regression import RIDGE, Regression
from lagspec.var.inference.variances import leave_one_out, product_variances

# The nodewise penalty, as a share of √(2 log p / n). What it leaves of the other predictors biases the tests.
NODEWISE_PENALTY = 0.35
# A residual's product with its predictor is its own square, and a little more after a lasso. Past this factor, the
# residual is only what the penalty left.
MOST_SHRINKAGE = 5.0
# A doubt counts towards the typical one up to this many variances.
LARGEST_DOUBT = 25.0
# The bias of a lasso's instrument is known only roughly, and is taken to be in doubt by this share of itself.
HINDSIGHT_DOUBT = 0.3
# It may differ from the bias that the rows show by this many of the score's standard errors.
MOST_DISAGREEMENT = 1.0
# The nuisance's bias is taken to be in doubt by this many times what the unclear coefficients would add to it.
DOUBT = 1.5


@dataclass(frozen=True)
class Scores:
    """What the tests of a regression are made of. Columns run over the tested predictors, lag by lag.

    Attributes
    ----------
    regression : Regression
    predictors, instruments : ndarray, shape (n_rows, n_tested)
    errors : ndarray, shape (n_rows, n_series)
        The residuals, enlarged to the size of the noise.
    products : ndarray, shape (n_series, n_tested)
        The sums of residuals times instruments, less their bias.
    doubts : ndarray, of that shape
        How far that bias may be off.
    """

    regression: Regression
    predictors: np.ndarray
    instruments: np.ndarray
    errors: np.ndarray
    products: np.ndarray
    doubts: np.ndarray

    @classmethod
    def of(cls, regression: Regression) -> Self:
        """The instruments of a regression, and their products with its residuals."""
        design = regression.design
        tested = slice(regression.n_tested)
        predictors = regression.tested_predictors()
        if regression.is_exact:
            contrasts = regression.inverse_gram / regression.inverse_gram.diagonal()[:, None]
        else:
            contrasts = nodewise_contrasts(predictors, regression.loss.gram[tested, tested], regression.reach)
        instruments = sparse_product(contrasts, predictors.T).T
        slopes = np.maximum(np.einsum("tj,tj->j", instruments, predictors), RIDGE * len(predictors))
        duals = instruments / slopes

        errors = regression.residuals * np.sqrt(design.counts / regression.spare_rows)
        if regression.is_exact:
            errors *= leave_one_out(np.einsum("tj,tj->t", duals, predictors))
        bias, doubts = _bias(regression, instruments, contrasts, overlaps(predictors, duals))
        return cls(regression, predictors, instruments, errors, regression.residuals.T @ instruments - bias, doubts)

    @property
    def is_collinear(self) -> np.ndarray:
        """The series with a lag that the other predictors explain so well that its instrument means nothing."""
        squares = np.einsum("tj,tj->j", self.instruments, self.instruments)
        slopes = np.einsum("tj,tj->j", self.instruments, self.predictors)
        return (slopes > MOST_SHRINKAGE * squares + RIDGE).reshape(self.regression.reach, -1).any(axis=0)

    def by_lag(self) -> tuple[np.ndarray, np.ndarray]:
        """The debiased coefficients and their p-values, both of shape (reach, n_series, n_series)."""
        slopes = np.einsum("tj,tj->j", self.instruments, self.predictors) * self._shares
        restored = self._coef * slopes
        weights = (self.products + restored) / np.maximum(slopes, 1e-300)
        ratios = self._squared_ratios(self.instruments, self.products, restored, self.doubts)
        statistics = as_chi_square(ratios, 1, self.regression.spare_rows[:, None])
        return by_lag(weights), by_lag(erfc(np.sqrt(statistics / 2)))

    def by_pair(self) -> np.ndarray:
        """The p-values of each source's lags taken together, shape (n_series, n_series)."""
        reach = self.regression.reach
        n_rows, n_series = self.errors.shape

        def by_source(matrix: np.ndarray) -> np.ndarray:
            return matrix.reshape(len(matrix), reach, n_series).transpose(2, 0, 1)

        def side_by_side(blocks: np.ndarray) -> np.ndarray:
            return blocks.transpose(1, 2, 0).reshape(-1, reach * n_series)

        # A source's instruments are made orthogonal to each other, so that their squared ratios add up.
        instruments = by_source(self.instruments)
        sizes, directions = np.linalg.eigh(instruments.mT @ instruments / n_rows)
        rotation = directions / np.sqrt(np.maximum(sizes, RIDGE * sizes[:, -1:] + 1e-30))[:, None, :]
        instruments = instruments @ rotation
        restored = by_source(self._coef * self._shares) @ (by_source(self.predictors).mT @ instruments)
        products = by_source(self.products) @ rotation
        doubts = by_source(self.doubts) @ rotation
        ratios = self._squared_ratios(*map(side_by_side, (instruments, products, restored, doubts)))
        return chdtrc(reach, as_chi_square(by_lag(ratios).sum(axis=0), reach, self.regression.spare_rows[:, None]))

    @property
    def _coef(self) -> np.ndarray:
        return self.regression.fits.full.coef[:, : self.regression.n_tested]

    @property
    def _shares(self) -> np.ndarray:
        """The share of the rows at which each series is observed, as a column."""
        return self.regression.design.counts[:, None] / len(self.errors)

    def _squared_ratios(
        self, instruments: np.ndarray, products: np.ndarray, restored: np.ndarray, doubts: np.ndarray
    ) -> np.ndarray:
        energy = np.square(instruments).sum(axis=0) * self._shares + 1e-200
        variances = product_variances(self.errors, instruments, restored / energy, self.regression.design.observed)
        variances += RIDGE * energy  # a series that is predicted exactly leaves only rounding errors
        doubts = np.square(doubts) / variances
        if self.regression.has_short_recordings:  # every bias is in doubt, though one doubt may be small by chance
            doubts += doubts.clip(max=LARGEST_DOUBT).mean()
        return np.square(products + restored) / (variances * (1 + doubts))


def as_chi_square(statistics: np.ndarray, degrees: int, spare_rows: Any) -> np.ndarray:
    """Wald statistics as likelihood ratios with Bartlett's factor, which are χ² even with few spare rows."""
    return (spare_rows + degrees / 2 - 1) * np.log1p(statistics / spare_rows)


def nodewise_contrasts(columns: np.ndarray, gram: np.ndarray, lags: int = 1) -> np.ndarray:
    """Weights that take from each column its lasso regression on the others (Meinshausen and Bühlmann 2006).

    Parameters
    ----------
    columns : ndarray, shape (n_rows, n_columns)
    gram : ndarray, shape (n_columns, n_columns)
        Their mean products.
    lags : int
        The columns are this many lags of some series. The other lags of a column's own series are not penalised.

    Returns
    -------
    ndarray, shape (n_columns, n_columns)
        Row j is one at j, and minus the regression's coefficients elsewhere.
    """
    n_rows, n_columns = columns.shape
    gram = np.ascontiguousarray(gram)
    loss = LeastSquares(gram, gram, gram.diagonal().copy(), columns[:0], np.empty((n_columns, 0), bool))
    alpha = NODEWISE_PENALTY * np.sqrt(2 * np.log(n_columns + 1) / n_rows)
    residuals = columns
    coef = np.zeros(gram.shape)
    for _ in range(3):  # the penalty follows each regression's own noise
        weights = np.repeat(np.sqrt(np.square(residuals).mean(axis=0) + RIDGE)[:, None], n_columns, axis=1)
        weights[np.tile(np.eye(n_columns // lags, dtype=bool), (lags, lags))] = 0
        np.fill_diagonal(weights, np.inf)
        coef = coordinate_descent(loss, alpha, weights, start=coef, tol=1e-5, max_iter=200).coef
        residuals = columns - sparse_product(coef, columns.T).T
    return np.eye(n_columns) - coef


def _doubts(regression: Regression) -> np.ndarray:
    """How far the products that the nuisance takes may be off, by how other plausible coefficients change them."""
    other = regression.fits.full.coef.copy()
    if regression.has_short_recordings:  # these tell a series' own lags poorly, so it may be like the rest
        is_own = own_lags(other.shape)
        other[is_own] = np.tile(np.median(other[is_own].reshape(len(other), -1), axis=0), len(other))
    change = regression.lost(regression.fit_of(other), regression.nuisance.overlaps) - regression.lost_to_nuisance
    return DOUBT * change[:, : regression.n_tested]


def _bias(
    regression: Regression, instruments: np.ndarray, contrasts: np.ndarray, hindsight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scores' mean where there is no edge, and how far that may be off.

    An instrument is a residual from a fit to all the rows, so it knows of later predictors, and through them of the
    very shocks that it is multiplied with. With many persistent series, that bias exceeds the scores' noise
    (Mikusheva and Sølvsten 2025). It follows from `hindsight`, the sums of the diagonals of the fit's hat matrix. A
    lasso's instrument has its share by the predictors that it uses. The nuisance adds a bias of the same kind.
    """

    def of_instruments(lost: np.ndarray) -> np.ndarray:
        return sparse_product(contrasts, lost[:, : regression.n_tested].T).T

    shares = np.count_nonzero(contrasts, axis=1) / regression.n_tested
    lost_to_fit = of_instruments(regression.lost(regression.fits.clear, hindsight)) * shares
    lost = lost_to_fit + of_instruments(regression.lost_to_nuisance)
    doubts = of_instruments(_doubts(regression))
    if regression.is_exact:
        return -lost, doubts

    unsure = HINDSIGHT_DOUBT * np.abs(lost_to_fit)
    if not regression.has_short_recordings:
        # A sparse model can be far off for the small instrument of a nearly collinear predictor. The rows themselves
        # show how shocks enter later instruments: with more noise, but never wildly wrong.
        weights = regression.nuisance.overlaps[:, None] + hindsight[:, None] * shares
        later = fftconvolve(np.roll(instruments, -1, axis=0), weights[::-1], axes=0)[len(weights) - 1 :]
        seen = regression.residuals.T @ later / regression.n_rows
        errors = np.outer(np.linalg.norm(regression.residuals, axis=0), instruments.std(axis=0))
        plausible = lost.clip(seen - MOST_DISAGREEMENT * errors, seen + MOST_DISAGREEMENT * errors)
        unsure += np.abs(lost - plausible)
        lost = plausible
    return -lost, doubts + np.copysign(unsure, doubts)
