"""Each series on its own past: how far back that reaches, and an autoregression that shrinks as its data say."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.special import chdtri, softmax

from lagspec.var.auto.rows import effective_count
from lagspec.var.design import Design
from lagspec.var.least_squares import own_moments, unexplained_by_order
from lagspec.var.settings import USUAL_LAGS, most_lags

# The priors that are averaged. Lag l past the first has standard deviation scale/l^decay, unless it is notable.
SCALES = (0.03, 0.1, 0.3, 1.0, 3.0)
DECAYS = (0, 1, 2)
NOTABLE_SIZE = 0.3  # the largest standard deviation of a notable lag

# Beyond the usual orders, autoregressions reach up to a week of hours and a day more, as far as the rows, the memory
# of the coefficients and the time of the moments allow. Gaps and short recordings must not cost too many rows.
MOST_LAGS = 200
ROWS_PER_LONG_LAG = 20
MOST_COEFFICIENTS = 30_000_000
MOST_PRODUCTS = 2e10
LEAST_ROWS_KEPT = 0.75

SAMPLED_SERIES = 64  # that the notable lags are found on
FALSE_ALARM = 0.01  # the chance that some lag without any effect counts as notable
LEAST_GAIN = 5e-4  # of the variance; a lag that explains less is not worth its rows, however long the series


@dataclass(frozen=True)
class OwnFit:
    """Autoregressions.

    Attributes
    ----------
    coefs : array, shape (n_series, lags)
    noise : array, shape (n_series,)
        The standard deviation of what they leave.
    used : array, shape (n_series,)
        Their degrees of freedom.
    """

    coefs: np.ndarray
    noise: np.ndarray
    used: np.ndarray

    @classmethod
    def of(cls, design: Design, is_wandering: np.ndarray, notable: np.ndarray) -> Self:
        """Average each series' fits under several Gaussian priors, by how likely each makes its data.

        Parameters
        ----------
        design : Design
        is_wandering : array of bool, shape (n_series,)
            The series whose priors are centred on a random walk, not on zero.
        notable : array of int
            Lags that matter however far back they are, as from `notable_lags`.
        """
        moments = own_moments(design)
        lags = np.arange(1.0, design.lags + 1)
        counts = design.counts.clip(1)
        gram = moments[:, 1:, 1:]
        centre = np.outer(is_wandering, lags == 1)
        cross = moments[:, 1:, 0] - is_wandering[:, None] * gram[:, 0]
        energy = moments[:, 0, 0] - is_wandering * (2 * moments[:, 0, 1] - moments[:, 1, 1])
        least = unexplained_by_order(moments)[:, -1]
        noise_variance = least / np.maximum(counts - design.lags, 1)
        fits = []
        evidence = []
        used = []
        for sizes in _priors(lags, notable):
            ridge = noise_variance[:, None] / sizes**2
            precision = gram + ridge[:, :, None] * np.eye(design.lags)
            covariance = np.linalg.inv(precision)
            coefs = (covariance @ cross[:, :, None])[..., 0]
            left = np.maximum(energy - np.sum(coefs * cross, axis=1), least)
            complexity = np.linalg.slogdet(precision).logabsdet + 2 * np.log(sizes).sum()
            fits.append(coefs)
            evidence.append(-(counts * np.log(left) + complexity) / 2)
            used.append(design.lags - np.sum(covariance.diagonal(axis1=1, axis2=2) * ridge, axis=1))
        shares = softmax(evidence, axis=0)
        averaged = centre + np.einsum("ki,kil->il", shares, fits)
        return cls(averaged, np.sqrt(noise_variance), np.sum(shares * used, axis=0))

    def as_prior_centre(self, is_wandering: np.ndarray) -> Self:
        """The same, but with a plain random walk for the series that wander.

        An autoregression of levels stands in for the series that it lacks, so it misleads a VAR that has them.
        """
        random_walk = np.arange(self.coefs.shape[1]) == 0
        coefs = np.where(is_wandering[:, None], random_walk, self.coefs)
        return replace(self, coefs=coefs, used=self.used * ~is_wandering)


def longest_design(design: Design, max_lags: int | None) -> Design:
    """The design at the highest order of autoregression that its rows support, or at `max_lags` if that is given."""
    if max_lags is not None:
        return design.with_lags(max_lags)
    n_times, n_series = design.values.shape
    affordable = min(MOST_LAGS, MOST_COEFFICIENTS // n_series**2, int((MOST_PRODUCTS / design.values.size) ** 0.5))
    lags = max(most_lags(n_times, design.starts), min(n_times // ROWS_PER_LONG_LAG, affordable))
    n_rows = len(design.with_lags(1).rows)
    while lags > 1 and len(design.with_lags(lags).rows) < LEAST_ROWS_KEPT * n_rows:
        lags = 2 * lags // 3
    return design.with_lags(lags)


def own_order(design: Design, max_lags: int | None) -> int:
    """How far back the autoregressions reach.

    That is to the last notable lag, or twice as far among the usual ones: memory fades slowly, and the priors shrink
    what is not needed, so too long an order costs less than too short a one.
    """
    longest = longest_design(design, max_lags)
    notable = notable_lags(longest)
    usual = notable[notable <= USUAL_LAGS].max(initial=0)
    return int(np.clip(max(2 * usual, notable.max(initial=0)), 1, longest.lags))


def notable_lags(design: Design) -> np.ndarray:
    """The own lags, up to the design's, at which the series' partial autocorrelations together are beyond chance."""
    sample = design.of(slice(None, None, design.n_series // SAMPLED_SERIES + 1))
    moments = own_moments(sample)
    varies = moments[:, 0, 0] > 0
    if not varies.any():
        return np.array([], int)
    unexplained = np.column_stack([moments[:, 0, 0], unexplained_by_order(moments)])[varies]
    gains = -np.diff(np.log(unexplained), axis=1)
    spare = (sample.counts[varies, None] - np.arange(design.lags)).clip(1)
    n_independent = effective_count(sample.masked(sample.lagged(0) - sample.lagged(1)))
    critical = chdtri(n_independent, FALSE_ALARM / design.lags) / n_independent
    # A long lag costs rows, and carries an outlier into forecasts for as long, so it must pass BIC as well.
    is_long = np.arange(design.lags) >= USUAL_LAGS
    critical = np.maximum(critical, is_long * np.log(len(design.rows)))
    return 1 + np.flatnonzero((np.mean(spare * gains, axis=0) > critical) & (gains.mean(axis=0) > LEAST_GAIN))


def _priors(lags: np.ndarray, notable: np.ndarray) -> list[np.ndarray]:
    """The standard deviation of every lag under each prior."""
    if len(lags) == 1:
        return [np.ones(1)]
    priors = []
    for scale, decay in product(SCALES, DECAYS):
        sizes = scale / lags**decay
        sizes = np.where(
            np.isin(lags, notable) & (lags > USUAL_LAGS), np.maximum(sizes, min(scale, NOTABLE_SIZE)), sizes
        )
        priors.append(np.where(lags == 1, 1, sizes))
    return priors
