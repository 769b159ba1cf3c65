"""Whether series hold a trend or a wave that their own dynamics do not explain.

A term must pass two tests. It must improve each series' autoregression, which a random walk's drifting or a damped
oscillation does not. And it must stand out from the frequencies beside it, which slow swings and rhythms of wandering
phase do not, however badly a short autoregression describes them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft

from lagspec.kernels import kernel
from lagspec.scaling import centred_by_recording
from lagspec.series import Recordings
from lagspec.var.products import subtract_product
from lagspec.var.terms.columns import waves

# Own lags in the autoregressions: enough for two damped oscillations.
OWN_LAGS = 4
# A predictor improves forecasts if it explains twice what noise would (Akaike 1974). Every series pays for it.
WORTHWHILE = 2.0
# A driftless random walk gives its trend a squared t-ratio above this about once in a thousand.
TREND_RATIO = 20.0
# A trend makes up this share of the slow variation. A shift in the mean, which must not be extrapolated, reaches 0.8.
TREND_SHARE = 0.85
# A trend's F-ratio is this many times that of the curves that could bend it.
BEND_RATIO = 10.0
# The slow variation is that of polynomials up to this degree.
SLOW_DEGREE = 12
# A wave is compared with this many Fourier frequencies on each side.
NEIGHBOURS = 4
# The periodogram is divided by its median over bands of this many Fourier frequencies.
BAND = 24
# The periodogram has this many points for each Fourier frequency, so that no peak falls between two.
PADDING = 2
# Of many series, it is taken of this many that are furthest from white noise at the first lags, and of so many random
# mixtures of the rest. A weak wave has the same mean power in those, and the mean of so many periodograms is already
# too steady to reach WORTHWHILE by chance.
UNMIXED = 16
MIXTURES = 48
WHITE_LAGS = 2
# A peak's height, and its prominence at the rough frequency, are at least this share of what a closer look finds.
ROUGH_PROMINENCE = 0.6
# Of a series' variance. What is left of one that the terms explain exactly is rounding, which must not be magnified.
ROUNDING = 1e-11
# A combination of curves with less of their largest square than this is beyond single precision.
COLLINEAR = 1e-8


@dataclass(frozen=True)
class Evidence:
    """Series, and the terms that have been accepted so far.

    Attributes
    ----------
    series : Recordings
    values : ndarray, shape (n_times, n_series)
        Some or all of the series, centred in each recording, in single precision.
    steps : ndarray, shape (n_times,)
        The time of each row.
    accepted : ndarray, shape (n_times, n_terms)
        The constant and the accepted terms.
    """

    series: Recordings
    values: np.ndarray
    steps: np.ndarray
    accepted: np.ndarray

    @cached_property
    def span(self) -> int:
        """The number of steps from the first row to the last, inclusive."""
        return round(self.steps.max()) + 1

    @cached_property
    def ages(self) -> np.ndarray:
        """The number of rows before each row in its stretch."""
        starts = self.series.starts
        return np.arange(len(self.values)) - np.repeat(starts, np.diff(starts, append=len(self.values)))

    def has_trend(self) -> bool:
        """Whether a straight line in time is real, and worth a coefficient in every series."""
        degree = min(SLOW_DEGREE, self.span // 4)
        if degree < 2:
            return False
        polynomials = np.polynomial.legendre.legvander(2 * self.steps / self.steps.max() - 1, degree)[:, 1:]
        polynomials = centred_by_recording(polynomials, self.series)
        curves = _less(polynomials, self._known)
        moments = curves.T @ curves
        products = curves.T.astype(np.float32) @ self.values
        sizes, directions = np.linalg.eigh(moments)
        is_seen = sizes > COLLINEAR * sizes[-1]
        slow = (1 / sizes[is_seen]) @ np.square(directions.T[is_seen] @ products)
        is_straight = products[0] ** 2 > TREND_SHARE * slow * moments[0, 0]
        if not is_straight.any():
            return False
        line = polynomials[:, :1]
        ratios = self._gains(line, lags=1)
        bends = replace(self, accepted=np.hstack([self.accepted, line]))._gains(polynomials[:, 1:4], lags=1)
        is_moving = ratios > TREND_RATIO
        is_trending = is_moving & is_straight & (ratios > BEND_RATIO * bends)
        # Series that move in another way speak against the few that look straight by chance.
        gain = np.mean(ratios * is_trending)
        return bool(gain > WORTHWHILE and gain > np.mean(ratios * (is_moving & ~is_trending)))

    def has_wave(self, frequency: float, surprise: float) -> bool:
        """Whether a wave is real, at a chance of about exp(−surprise) of saying so of noise, and worthwhile."""
        prominence, bar = self._prominence(frequency, surprise)
        return bool(prominence > bar and self._gains(waves(self.steps, frequency), OWN_LAGS).mean() > bar)

    def peaks(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the series' mean periodogram stands out, in cycles a step, and how high it is there; highest first."""
        values, shares = _condensed(self._whitened)
        length = 2 * fft.next_fast_len(PADDING * self.span // 2 + 1, real=True)
        grid = np.zeros((values.shape[1], length), np.float32)
        places = np.rint(self.steps).astype(int)
        if (np.diff(places) > 0).all():
            is_unbroken = len(places) == self.span
            grid.T[slice(self.span) if is_unbroken else places] = values
        else:
            np.add.at(grid.T, places, values)
        parts = fft.rfft(grid).view(np.float32)
        parts *= parts
        power = parts[:, ::2] + parts[:, 1::2]
        n_bands = max(power.shape[1] // (PADDING * BAND), 1)
        width = power.shape[1] // n_bands
        bands = power[:, : n_bands * width].reshape(len(power), n_bands, width)
        noise = np.sort(bands, axis=2)[:, :, width // 2] / np.float32(np.log(2)) + np.float32(1e-12)
        weights = shares[:, None] / noise
        left_over = weights[:, -1] @ power[:, n_bands * width :]
        heights = np.append(np.einsum("ibk,ib->bk", bands, weights), left_over)
        padded = np.concatenate([[0], heights, [0]])
        is_peak = (heights > padded[:-2]) & (heights >= padded[2:])
        # No lower peak can pass `has_wave`, even if the series are independent.
        peaks = np.flatnonzero(is_peak & (heights > max(WORTHWHILE, 1 + 6 / np.sqrt(len(power)))))
        peaks = peaks[np.argsort(-heights[peaks])]
        # The top of the parabola through a peak and its neighbours is within a few hundredths of a Fourier frequency.
        rise = heights[peaks] - padded[peaks]
        fall = heights[peaks] - padded[peaks + 2]
        tops = peaks + (rise - fall) / (rise + fall) / 2 * (peaks < len(heights) - 1)
        return tops / length, heights[peaks]

    def could_be_wave(self, peak: float, height: float, surprise: float) -> bool:
        """Whether one of the `peaks` has any chance in `has_wave`, and so is worth being `sharpened`."""
        if height < ROUGH_PROMINENCE * _bar(surprise, self._correlation):
            return False
        prominence, bar = self._prominence(peak, surprise)
        return prominence > ROUGH_PROMINENCE * bar

    def sharpened(self, frequency: float) -> float:
        """The frequency near this one that fits best, as a whole period if that fits as well."""
        reach = 1 / (PADDING * self.span)
        for _ in range(4):
            trials = np.clip(frequency + reach * np.array([-1, 0, 1]), reach, 0.5)
            left, middle, right = (self._misfit(trial) for trial in trials)
            curvature = max(left - 2 * middle + right, 1e-12)
            frequency = min(frequency + reach * np.clip((left - right) / (2 * curvature), -1, 1), 0.5)
            reach /= 3
        whole = 1 / max(round(1 / frequency), 2)
        # The likelihood ratio is χ² on one degree of freedom, or that times the series if they are all alike.
        if len(self.values) * (self._misfit(whole) - self._misfit(frequency)) < 9 / np.sqrt(self.values.shape[1]):
            return whole
        return float(frequency)

    def _prominence(self, frequency: float, surprise: float) -> tuple[float, float]:
        """A wave's power over that beside it, as a mean of the series, and the bar that chance seldom reaches."""
        others = _less(self._whitened, _basis(waves(self.steps, frequency)))
        offsets = np.delete(np.arange(-NEIGHBOURS, NEIGHBOURS + 1), NEIGHBOURS)
        beside = frequency + offsets / self.span
        beside = self._transform(others, beside[(beside > 0.5 / self.span) & (beside < 0.5)])
        noise = np.mean(np.abs(beside) ** 2, axis=0) + 1e-12
        prominence = np.abs(self._transform(self._whitened, np.array([frequency]))[0]) ** 2 / noise
        # Series that move together count as one. The form of the bound is Laurent and Massart's (2000).
        coherence = max(_coherence(beside / np.sqrt(noise)), self._correlation)
        return float(prominence.mean()), _bar(surprise, coherence)

    def _misfit(self, frequency: float) -> float:
        """The mean log of the share of each series' variance that a wave leaves."""
        basis = _basis(_less(waves(self.steps, frequency), self._known))
        explained = np.square(basis.T @ self._whitened_exactly).sum(axis=0)
        return float(np.log(np.maximum(1 - explained, 1e-12)).mean())

    @cached_property
    def _known(self) -> np.ndarray:
        return _basis(self.accepted)

    @cached_property
    def _whitened(self) -> np.ndarray:
        """What the accepted terms and one own lag leave, with a norm of one. One lag cannot absorb a wave."""
        values = _less(self.values, self._known)
        floor = np.float32(ROUNDING * len(values))
        _remove_own_lag(values, self.ages, floor)
        known = self._known.astype(np.float32)
        subtract_product(values, known.T, known.T @ values)
        values *= 1 / np.sqrt(np.einsum("ti,ti->i", values, values) + floor)
        return values

    @cached_property
    def _whitened_exactly(self) -> np.ndarray:
        """The same in double precision, for likelihoods that differ in their last digits."""
        values = self._whitened.astype(float)
        return values / np.maximum(np.linalg.norm(values, axis=0), 1)

    @cached_property
    def _correlation(self) -> float:
        """The root mean square of the correlations, among at most a hundred series."""
        some = self._whitened[:, :: self.values.shape[1] // 100 + 1]
        return float(np.sqrt(np.square(some.T @ some).mean()))

    def _transform(self, values: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        cycles = np.outer(frequencies, self.steps)
        cycles -= np.rint(cycles)  # what is left fits in single precision, whose sines are ten times quicker
        angles = cycles.astype(np.float32) * np.float32(2 * np.pi)
        return np.cos(angles) @ values - 1j * (np.sin(angles) @ values)

    def _gains(self, columns: np.ndarray, lags: int) -> np.ndarray:
        """Each series' F-ratio for adding the columns to its autoregression with the accepted terms."""
        lags = min(lags, max(int(self.ages.max()) // 8, 1))
        rows = np.flatnonzero(self.ages >= lags)
        known = _basis(self.accepted[rows])
        added = _basis(_less(columns[rows], known))
        spare = len(rows) - known.shape[1] - added.shape[1] - lags
        if spare < 1 or not added.size:
            return np.zeros(self.values.shape[1])
        lagged = np.stack([self.values[rows - lag].T for lag in range(lags + 1)], axis=1, dtype=float)
        moments = lagged @ lagged.transpose(0, 2, 1) + 1e-9 * len(rows) * np.eye(lags + 1)
        squares = []
        for basis in (known, added):
            part = lagged @ basis
            moments -= part @ part.transpose(0, 2, 1)
            squares.append(1 / np.linalg.inv(moments)[:, 0, 0])
        return (squares[0] / squares[1] - 1) * spare / added.shape[1]


@kernel
def _remove_own_lag(values: np.ndarray, ages: np.ndarray, floor: float) -> None:
    """Replace each column by the residuals of its autoregression of order one, and by zero where it has no lag."""
    n_times, n_series = values.shape
    products = np.zeros(n_series)
    squares = np.full(n_series, np.float64(floor))
    for t in range(n_times):
        row, before = values[t], values[t - 1]
        for i in range(n_series if ages[t] else 0):
            products[i] += row[i] * before[i]
            squares[i] += before[i] * before[i]
    slopes = np.empty(n_series, values.dtype)
    for i in range(n_series):
        slopes[i] = products[i] / squares[i]
    for t in range(n_times - 1, -1, -1):
        row, before = values[t], values[t - 1]
        for i in range(n_series):
            row[i] = row[i] - before[i] * slopes[i] if ages[t] else 0


def _bar(surprise: float, coherence: float) -> float:
    return max(WORTHWHILE, 1 + 1.5 * surprise * coherence)


def _condensed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few columns whose periodograms stand for those of all the series, and the share of the series for each."""
    n_series = values.shape[1]
    shares = np.full(min(n_series, UNMIXED + MIXTURES), 1 / n_series, np.float32)
    if n_series == len(shares):
        return values, shares
    colour = sum(np.einsum("ti,ti->i", values[lag:], values[:-lag]) ** 2 for lag in range(1, WHITE_LAGS + 1))
    unmixed = np.argsort(colour)[-UNMIXED:]
    mixing = np.zeros((n_series, len(shares)), np.float32)
    mixing[:, UNMIXED:] = np.sign(np.random.default_rng(0).random((n_series, MIXTURES)) - 0.5)
    mixing[unmixed] = np.eye(UNMIXED, len(shares))
    shares[UNMIXED:] = (1 - UNMIXED / n_series) / MIXTURES
    return values @ mixing, shares


def _coherence(transforms: np.ndarray) -> float:
    """One over the root of the number of independent series, from their transforms at nearby frequencies (rows)."""
    if len(transforms) < 2:
        return 1.0
    unit = transforms / (np.linalg.norm(transforms, axis=1, keepdims=True) + 1e-12)
    products = np.abs(unit @ unit.conj().T) ** 2
    return float(np.sqrt(products[~np.eye(len(unit), dtype=bool)].mean()))


def _basis(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of columns whose entries are of order one, or rounding errors."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-6]


def _less(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What an orthonormal basis leaves of the values, as a new array of their precision."""
    basis = basis.astype(values.dtype, copy=False)
    explained = basis @ (basis.T @ values)
    return np.subtract(values, explained, out=explained)
