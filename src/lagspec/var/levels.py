"""The level of each recording, when recordings differ in their means.

Centring a short recording also removes the chance part of its mean, which biases the lags' coefficients downwards
(Nickell 1981). So the levels here leave in each recording a mean as large as chance would have given it, in the manner
of Louis's (1984) constrained estimates. Any regression on the series less these levels is then nearly unbiased.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from lagspec.optim.losses import sparse_product
from lagspec.scaling import block_means, centred_by_recording
from lagspec.series import Recordings
from lagspec.var.design import by_lag
from lagspec.var.gaps import usable_rows
from lagspec.var.process import VARProcess

# The chance of finding different levels where there are none. That mistake costs little.
FALSE_ALARM = 0.01
# The pilot regression takes as many lags as leave it this many rows for each predictor, up to a limit for speed.
ROWS_PER_PREDICTOR = 10
MOST_PREDICTORS = 500
# Shocks are followed for this many rows when their part in a recording's mean is added up.
MEMORY = 60
# The pilot keeps the effects between series that are this many standard errors from zero.
CLEAR_RATIO = 3.5
# Own lags within this many plain standard errors of the series' mean are taken to equal it.
NOISE_RATIO = 2.5
# The pilot's correction converges in a few steps, unless recordings are short and persistent.
MOST_STEPS = 30
# Effects between series get only a few steps, as more would magnify their noise.
EDGE_STEPS = 3
# The pilot is kept this far inside the unit circle, where the chance part of a mean would be infinite.
LARGEST_ROOT = 0.99


def recording_levels(series: Recordings, lags: int = 1, free: np.ndarray | None = None) -> np.ndarray:
    """What to subtract from each recording so that one VAR, with one intercept, fits them all without bias.

    Parameters
    ----------
    series : Recordings
    lags : int
        The order of the VAR.
    free : ndarray, shape (n_times, n_free), optional
        Other predictors, such as terms and exogenous series. Differences that they explain are not levels.

    Returns
    -------
    ndarray, shape (n_recordings, n_series)
        In the series' units, as departures from the mean of all rows. All zero for a single recording.
    """
    if len(series.times) == 1:
        return np.zeros((1, series.values.shape[1]))
    means = _Means.of(series, lags, free)
    weights = np.sqrt(means.lengths)[:, None]
    # The observed means give the pattern, made uncorrelated between series as far as their number allows.
    left, sizes, right = np.linalg.svd(_unit_columns(weights * means.observed), full_matrices=False)
    kept = sizes > 1e-8
    pattern = _unit_columns(left[:, kept] @ right[kept])
    variances, directions = np.linalg.eigh(means.chance)
    root = (directions * np.sqrt(variances.clip(0))) @ directions.T
    return (means.observed - pattern @ root / weights) * means.spread


def levels_differ(series: Recordings, lags: int = 1, free: np.ndarray | None = None) -> bool:
    """Whether the recordings' means differ by more than chance, in one series or in all together.

    The parameters are those of `recording_levels`.
    """
    if len(series.times) == 1:
        return False
    means = _Means.of(series, lags, free)
    observed = means.lengths @ np.square(means.observed)
    if not observed.any():
        return False
    expected = np.maximum(means.chance.diagonal(), 1e-12)
    ratios = (observed / expected)[observed > 0]
    correlation = means.chance / np.sqrt(np.outer(expected, expected))
    n_independent = len(ratios) ** 2 / max(np.square(correlation).sum(), len(ratios))
    # The chance part is itself estimated: the worse, the larger it is beside the variation within a recording.
    degrees = (len(means.lengths) - 1) / (1 + 10 * expected.mean() / means.lengths.sum())
    alone = len(ratios) * chdtrc(degrees, degrees * ratios.max())
    together = chdtrc(degrees * n_independent, degrees * n_independent * ratios.mean())
    return bool(2 * min(alone, together) < FALSE_ALARM)


@dataclass(frozen=True)
class _Means:
    """The recordings' means, in units of each series' `spread`.

    `observed` has a row for each recording. `chance` is the expectation of Σ length · mean meanᵀ over the
    recordings, if they all had the same level.
    """

    lengths: np.ndarray
    spread: np.ndarray
    observed: np.ndarray
    chance: np.ndarray

    @classmethod
    def of(cls, series: Recordings, lags: int, free: np.ndarray | None) -> "_Means":
        lengths = np.array(series.lengths)
        values = series.values.astype(float)
        within = centred_by_recording(values, series)
        if free is not None and free.size:
            free_within = centred_by_recording(free, series)
            varies = np.linalg.norm(free_within, axis=0) > 1e-9 * np.linalg.norm(free, axis=0)
            norms = np.linalg.norm(free_within[:, varies], axis=0)
            slopes = np.linalg.lstsq(free_within[:, varies] / norms, within, rcond=1e-9)[0]
            values -= free[:, varies] / norms @ slopes
            within = centred_by_recording(values, series)
        means = block_means(values, lengths)
        is_seen = ~np.isnan(means)
        overall = lengths @ np.nan_to_num(means) / np.maximum(lengths @ is_seen, 1)
        spread = np.sqrt(np.einsum("ti,ti->i", within, within) / len(within))
        is_flat = spread <= 1e-12 * np.fmax.reduce(np.abs(means), initial=0.0)
        spread[is_flat] = 1
        within *= ~is_flat / spread
        # The intercept takes the part of one recording.
        chance = _chance_moments(within, series, lags) * (1 - 1 / len(lengths))
        return cls(lengths, spread, np.nan_to_num(means - overall) / spread, chance)


def _chance_moments(within: np.ndarray, series: Recordings, lags: int) -> np.ndarray:
    """The moments of the means that bring a plain regression to the coefficients of an unbiased pilot."""
    n_times, n_series = within.shape
    longest = max(series.lengths)
    room = min(n_times // ROWS_PER_PREDICTOR, MOST_PREDICTORS) // n_series
    lags = max(min(lags, room, longest // 4), 1)
    rows = usable_rows(n_times, series.starts, None, lags)
    recording = np.searchsorted(np.cumsum(series.lengths), rows, side="right")
    counts = np.unique(recording, return_counts=True)[1]
    if len(rows) <= len(counts):
        return np.zeros((n_series, n_series))
    stacked = np.hstack([within[rows - lag] for lag in range(lags + 1)])
    ends = block_means(stacked, counts) * np.sqrt(counts)[:, None]
    coef, bias = _pilot(stacked.T @ stacked - ends.T @ ends, counts, lags, is_full=room >= 1)
    # Means m in the centred rows add (I − ΣA) m mᵀ to the product of the residuals with each lag. That must offset the
    # bias, less what is offset already because the regression's rows omit the start of each recording.
    residual_ends = ends[:, :n_series] - ends[:, n_series:] @ coef.T
    shortfall = (bias - residual_ends.T @ ends[:, n_series:]).reshape(n_series, lags, n_series).mean(axis=1)
    persistence = coef.reshape(n_series, lags, n_series).sum(axis=1)
    chance = np.linalg.solve(np.eye(n_series) - persistence, shortfall) * n_times / len(rows)
    return (chance + chance.T) / 2


def _pilot(moments: np.ndarray, counts: np.ndarray, lags: int, is_full: bool) -> tuple[np.ndarray, np.ndarray]:
    """Least squares with an intercept for each recording, corrected for its bias (Breitung et al. 2022).

    `moments` are those of the targets and their lags, centred in each recording, and `counts` are the recordings'
    numbers of rows. Returns each series' own lags with, if `is_full`, the effects between series that stand out from
    their noise; and the `lost_products` of those coefficients.
    """
    n_series = len(moments) // (lags + 1)
    is_own = np.tile(np.eye(n_series, dtype=bool), lags)
    energy = moments[:n_series, :n_series]
    cross = moments[:n_series, n_series:]
    gram = moments[n_series:, n_series:] + 1e-8 * counts.sum() * np.eye(n_series * lags)
    # Entry h adds up, over the recordings, the share of rows that lie more than h after the first.
    overlaps = (1 - np.arange(1, min(counts.max(), MEMORY) + 1)[:, None] / counts).clip(0).sum(axis=1)
    spare = counts.sum() - len(counts)

    def bias_of(coef: np.ndarray) -> np.ndarray:
        noise = (energy - coef @ cross.T - cross @ coef.T + coef @ gram @ coef.T) / spare
        return lost_products(coef, noise, overlaps)

    inverse = np.linalg.inv(gram * np.tile(is_own, (lags, 1)))
    coef = np.zeros(cross.shape)
    bias = np.zeros(cross.shape)
    for _ in range(MOST_STEPS):
        own = (((cross + bias) * is_own) @ inverse)[is_own].reshape(n_series, lags)
        # Short recordings tell own lags poorly, and an overestimate feeds on its own correction. So differences
        # between series are kept only as far as they exceed their noise.
        departures = own - own.mean(axis=0)
        own -= departures * np.minimum(NOISE_RATIO**2 / spare / (np.square(departures) + 1e-12), 1)
        own /= np.maximum(own.sum(axis=1, keepdims=True) / LARGEST_ROOT, 1)
        change = np.abs(own.ravel() - coef[is_own]).max()
        coef[is_own] = own.ravel()
        bias = bias_of(coef)
        if change < 1e-3:
            break
    if is_full:
        inverse = np.linalg.inv(gram)
        dense = (cross + bias) @ inverse
        is_clear = np.square(dense) > CLEAR_RATIO**2 * np.outer(energy.diagonal(), inverse.diagonal()) / spare
        for _ in range(EDGE_STEPS):
            for series in np.flatnonzero((is_clear & ~is_own).any(axis=1)):
                used = is_own[series] | is_clear[series]
                coef[series, used] = np.linalg.solve(gram[np.ix_(used, used)], (cross + bias)[series, used])
            bias = bias_of(coef)
    coef = _stable(coef)
    return coef, bias_of(coef)


def lost_products(coef: np.ndarray, noise: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """How much a projection lowers the expected product of the noise with the lags.

    A shock enters later predictors, and a projection H over the rows mixes those back into its own row.

    Parameters
    ----------
    coef : ndarray, shape (n_series, lags * n_series)
        [A₁ … A_lags], of series with unit variance.
    noise : ndarray, shape (n_series, n_series)
        The noise covariance.
    overlaps : ndarray
        The sums of H's first, second and later diagonals.

    Returns
    -------
    ndarray, shaped as `coef`
    """
    n_series, n_predictors = coef.shape
    state = np.vstack([noise, np.zeros((n_predictors - n_series, n_series))])
    lost = np.zeros_like(state)
    for overlap in overlaps:
        lost += overlap * state
        state = np.vstack([sparse_product(coef, state), state[:-n_series]])
        size = np.abs(state).max()
        if size <= 1e-3 * noise.max():
            break
        # No shock can covary with a series of unit variance by more than this, whatever explosive estimates say.
        state *= min(1, max(noise.max(), np.sqrt(noise.max())) / size)
    return lost.T


def _stable(coef: np.ndarray) -> np.ndarray:
    """[A₁ … A_lags], with its roots scaled back to `LARGEST_ROOT` if any lies beyond."""
    n_series, n_predictors = coef.shape
    factor = LARGEST_ROOT / max(VARProcess(by_lag(coef)).spectral_radius, LARGEST_ROOT)
    return coef * factor ** (1 + np.arange(n_predictors) // n_series)


def _unit_columns(matrix: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(matrix, axis=0)
    return matrix / np.where(norms > 1e-9, norms, np.inf)
