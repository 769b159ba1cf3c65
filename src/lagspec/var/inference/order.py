"""How many lags a valid test needs: enough that the residuals cannot be predicted from the past."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from lagspec.var.inference.columns import at_rows
from lagspec.var.inference.discoveries import benjamini_hochberg
from lagspec.var.inference.nuisance import Nuisance
from lagspec.var.inference.regression import Regression
from lagspec.var.inference.variances import in_single_precision
from lagspec.var.least_squares import fit_own_lags

# The chance that each of the two checks asks for lags that are not needed.
FALSE_ALARM = 0.01
# The orders that are tried in turn. They include the usual seasonal lags.
ORDERS = (1, 2, 3, 4, 6, 8, 13, 18, 26, 38, 54)
# Autocorrelations are summed up to each of these lags, so that a short pattern is not lost in a long sum.
HORIZONS = (1, 2, 4, 8, 13, 26)
# Other series are checked this many lags beyond the model's.
LOOK_AHEAD = 2
# Added lags may cost this share of the rows, and bring the predictors to this many, which takes some seconds.
MOST_ROWS_LOST = 0.3
MOST_PREDICTORS = 4000
# Own lags are not penalised, so each needs this many rows.
ROWS_PER_LAG = 8


def sufficient_regression(regression: Regression, furthest: int) -> tuple[Regression, np.ndarray]:
    """The regression with the fewest lags that leaves the fewest series predictable.

    Parameters
    ----------
    regression : Regression
        The one to start from.
    furthest : int
        Effects between series are looked for this far back, up to the last of the `HORIZONS`.

    Returns
    -------
    regression : Regression
    is_predictable : ndarray of bool, shape (n_series,)
        The series whose residuals can still be predicted. Tests of edges into them are not valid.
    """
    fewest_rows = (1 - MOST_ROWS_LOST) * len(regression.design.rows)
    best = None
    while True:
        is_autocorrelated = _is_autocorrelated(regression)
        late_effects = _late_effects(regression, furthest)
        is_predictable = is_autocorrelated | (late_effects > 0)
        if best is None or is_predictable.sum() < best[1].sum():
            best = regression, is_predictable
        if not is_predictable.any():
            return best

        # Own lags come first: they cost the tests little, and their absence can look like late effects.
        reach = regression.reach
        if late_effects.any() and late_effects.astype(bool).sum() >= is_autocorrelated.sum():
            reach = _order_from(late_effects.max())
        lags = max(reach, _order_from(regression.design.lags + int(is_autocorrelated.any())))
        longer = regression.design.with_lags(lags)
        is_stuck = (lags, reach) == (regression.design.lags, regression.reach)
        is_too_long = len(longer.rows) < max(fewest_rows, ROWS_PER_LAG * lags) or longer.shape[1] > MOST_PREDICTORS
        if is_stuck or is_too_long:
            return best
        regression = replace(regression, design=longer, reach=reach)
        if regression.has_ample_rows:
            regression = regression.with_reach(lags)


def _order_from(least: int) -> int:
    return next((order for order in ORDERS if order >= least), ORDERS[-1])


def _is_autocorrelated(regression: Regression) -> np.ndarray:
    # Least squares on many persistent series leaves some autocorrelation by itself, and the lasso may miss a
    # predictor. Lags are wanting only if both leave it.
    p_values = _portmanteau(regression.fits.sparse.residuals, regression.nuisance)
    if regression.is_exact:
        p_values = np.maximum(p_values, _portmanteau(regression.residuals, regression.nuisance))
    return _is_discovery(p_values)


def _portmanteau(residuals: np.ndarray, nuisance: Nuisance) -> np.ndarray:
    """Box and Pierce's test of each column, with variances that allow for volatility (Lobato et al. 2001)."""
    n_rows = len(residuals)
    horizons = np.array([horizon for horizon in HORIZONS if horizon <= max(n_rows // 5, 1)])
    squares = np.square(residuals)
    noise = squares.sum(axis=0) / (n_rows - nuisance.size)
    plain = np.square(noise) * n_rows + 1e-300
    ratios = []
    for lag in range(1, horizons[-1] + 1):
        variance = np.maximum(np.vecdot(squares[lag:].T, squares[:-lag].T), plain)
        products = np.vecdot(residuals[lag:].T, residuals[:-lag].T) + nuisance.overlaps[lag - 1] * noise
        ratios.append(np.square(products) / variance)
    sums = np.cumsum(ratios, axis=0)[horizons - 1]
    return len(horizons) * chdtrc(horizons[:, None], sums).min(axis=0)


def _late_effects(regression: Regression, furthest: int) -> np.ndarray:
    """For each series, the lag beyond the reach at which another series clearly predicts it best, or 0."""
    design = regression.design
    # A series' value less what its later values tell of it is the part that the tested lags do not stand in for.
    plain = replace(design, lags=regression.reach, missing=None, deterministic=design.deterministic[:, :0])
    own = fit_own_lags(plain)
    news = design.values.copy("F")
    for lag, coefs in enumerate(own.T, 1):
        news[:-lag] -= coefs * design.values[lag:]
    ages = design.rows - design.starts[np.searchsorted(design.starts, design.rows, side="right") - 1]
    lags = np.arange(regression.reach + 1, max(regression.reach + LOOK_AHEAD, min(furthest, HORIZONS[-1])) + 1)
    # The nuisance biases these products by less than those with the first lag.
    bias = np.abs(regression.lost_to_nuisance[:, : design.n_series])
    all_residuals, residual_units = in_single_precision(regression.residuals)
    news, news_units = in_single_precision(news)
    bias /= np.outer(residual_units, news_units)
    largest = np.zeros((len(lags), design.n_series))
    for position, lag in enumerate(lags[lags <= ages.max()]):
        kept = np.flatnonzero(ages >= lag)
        residuals = at_rows(all_residuals, kept)
        earlier = at_rows(news, design.rows[kept] - lag)
        products = residuals.T @ earlier
        np.square(residuals, out=residuals)
        np.square(earlier, out=earlier)
        least = np.outer(residuals.mean(axis=0), earlier.sum(axis=0)).astype(float) + 1e-300
        variance = np.maximum(residuals.T @ earlier, least)
        ratios = np.square(np.maximum(np.abs(products) - bias, 0)) / variance
        np.fill_diagonal(ratios, 0)
        largest[position] = ratios.max(axis=1)
    p_values = largest.size * chdtrc(1, largest.max(axis=0))
    return lags[largest.argmax(axis=0)] * _is_discovery(p_values)


def _is_discovery(p_values: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(len(p_values)), benjamini_hochberg(p_values, FALSE_ALARM))
