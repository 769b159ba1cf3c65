"""What a fit's residuals say about the error in its coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from lagspec.var.dependence import identities, obeying
from lagspec.var.design import Design

LEAST_NOISE = 1e-4  # of a series' size, so that one that is predicted exactly still has a unit
COLLINEAR = 1e-9  # relative singular values below this are rounding errors
FLAT = 1e12  # a prior whose variance is this many times that of the data does not shrink
N_VARIANCES = 60  # tried for the likelihood, over about ten powers of ten

# A tuned fit leaves out what it cannot detect, so its error is larger than its degrees of freedom imply.
# This factor on the variance was chosen on simulations, and matters only for responses near zero.
UNDETECTED = 2
# Past this share of the rows, more degrees of freedom add far more variance to a correction than they remove bias.
MOST_SPENT = 0.5


@dataclass(frozen=True)
class Regression:
    """Ridge regressions of a fit's residuals on its predictors, in the predictors' singular vectors.

    Each series is measured in units of its noise, and the predictors at lag l are divided by l. One prior variance
    then serves all coefficients. The predictors are X = left·diag(singular)·right.

    Attributes
    ----------
    design : Design
    units : array, shape (n_series,)
        Each series' noise, in the units of the design.
    coef : array of shape `design.shape`
        The fit, in those units, with any signal that a too strong penalty left in its residuals put back.
    decay : array, shape (n_features,)
        One over each predictor's lag, and zero for a constant series.
    left, singular, right : arrays, shapes (n_rows, rank), (rank,) and (rank, n_features)
    scores : array, shape (n_series, rank)
        The products of its residuals with `left`.
    noise : array, shape (n_rows, n_series)
        Its residuals, enlarged by the degrees of freedom that the fit took.
    n_spare : float
        The degrees of freedom that the noise has, as a mean over the series.
    error_variance : float
        The prior variance of the fit's error in a coefficient.
    correction_variance : float
        A wider one, which gives least squares where the rows allow it.
    """

    design: Design
    units: np.ndarray
    coef: np.ndarray
    decay: np.ndarray
    left: np.ndarray
    singular: np.ndarray
    right: np.ndarray
    scores: np.ndarray
    noise: np.ndarray
    n_spare: float
    error_variance: float
    correction_variance: float

    @classmethod
    def of(cls, design: Design, coef: np.ndarray, n_parameters: np.ndarray) -> Self:
        """Regress the residuals of `coef`, which took `n_parameters` for each series, deterministic ones included."""
        n_rows = len(design.rows)
        n_free = max(n_rows - design.basis.shape[1], 1)
        spare = np.maximum(design.counts - n_parameters, 1)
        residuals = design.residuals(coef).astype(float)
        sizes = design.values.std(axis=0, dtype=float)
        noise_sizes = np.sqrt(np.square(residuals).sum(axis=0) / spare)
        units = np.where(sizes > 0, np.maximum(noise_sizes, LEAST_NOISE * sizes), 1)
        residuals *= (sizes > 0) / units
        feature_units = np.tile(units, design.lags)
        decay = np.outer(1 / np.arange(1, design.lags + 1), sizes > 0).ravel()

        predictors = obeying(design.predictors().astype(float), identities(design))
        predictors -= design.basis @ (design.basis.T @ predictors)
        left, singular, right = np.linalg.svd(predictors * (decay / feature_units), full_matrices=False)
        rank = min(np.count_nonzero(singular > COLLINEAR * singular[0]), n_free)
        if rank == 0 or not residuals.any():
            raise ValueError("Bands need noise, but every series is constant or is predicted exactly.")
        left = left[:, :rank]
        singular = singular[:rank]
        right = right[:rank]
        scores = residuals.T @ left

        # A penalty that was too strong leaves signal in the residuals.
        left_over = _likeliest_variance(singular, scores, np.square(residuals).sum(axis=0), n_free)
        restored = shares(singular, left_over)
        noise = residuals - left @ (scores * (1 - np.sqrt(1 - restored))).T
        # A series with gaps has fewer terms in its scores than the predictors have in their products.
        scores *= (n_rows / design.counts.clip(1))[:, None]

        # A ridge's squared error is its degrees of freedom times the noise, as is that of a sparse fit that found
        # its support. So the ridge that spends as many as the fit did errs by about as much.
        spent = np.mean(n_parameters[sizes > 0]) - design.deterministic.shape[1]
        if rank == n_free:
            spent = min(spent, MOST_SPENT * n_free)
        error_variance = max(UNDETECTED * _variance_that_spends(singular, spent), left_over)
        return cls(
            design=design,
            units=units,
            coef=coef * feature_units / units[:, None] + (scores * restored / singular) @ right * decay,
            decay=decay,
            left=left,
            singular=singular,
            right=right,
            scores=scores * (1 - restored),
            noise=noise * np.sqrt(n_rows / spare),
            n_spare=float(spare.mean()),
            error_variance=error_variance,
            correction_variance=max(_variance_that_spends(singular, MOST_SPENT * n_free), error_variance),
        )

    @property
    def is_wide(self) -> bool:
        """Whether the rows are too few to show every direction of the predictors."""
        return len(self.singular) >= len(self.left) - self.design.basis.shape[1]

    def updated(self, scores: np.ndarray) -> np.ndarray:
        """The fit plus the ridge regression of residuals that have these scores."""
        gains = shares(self.singular, self.error_variance) / self.singular
        return self.coef + (scores * gains) @ self.right * self.decay


def shares(singular: np.ndarray, variance: float | np.ndarray) -> np.ndarray:
    """The share of least squares' answer that a ridge with this prior variance keeps, in each direction."""
    signal = variance * singular**2
    return signal / (1 + signal)


def _variance_that_spends(singular: np.ndarray, spent: float) -> float:
    """The prior variance at which a ridge has `spent` degrees of freedom, or at least one."""
    flat = FLAT / singular[-1] ** 2
    wanted = max(spent, 1)
    if shares(singular, flat).sum() <= wanted:
        return flat
    tight = 1 / (FLAT * singular[0] ** 2)
    root = brentq(lambda power: shares(singular, np.exp(power)).sum() - wanted, np.log(tight), np.log(flat))
    return float(np.exp(root))


def _likeliest_variance(singular: np.ndarray, scores: np.ndarray, energy: np.ndarray, n_free: int) -> float:
    """The prior variance with the highest marginal likelihood, with each series' noise at its best value."""
    variances = np.append(0, np.geomspace(1e-3 / singular[0] ** 2, 1e2 / np.median(singular) ** 2, N_VARIANCES))
    kept = shares(singular, variances[:, None])
    varies = energy > 0
    unexplained = np.maximum(energy[varies] - kept @ np.square(scores[varies]).T, energy[varies] / FLAT)
    deviance = n_free * np.log(unexplained).mean(axis=1) + np.log1p(variances[:, None] * singular**2).sum(axis=1)
    return float(variances[deviance.argmin()])
