"""The bias of a regression on lags, which are not independent of earlier noise.

It lowers each series' own lag by about n_series/n_rows, which for many persistent series is several standard errors.
As in Kilian (1998), it is measured on simulated series. It is kept as a shift of the scores, not of the coefficients:
the sample's own predictors then turn it into coefficients, and so also take out the part that varies between samples.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lagspec.kernels import thread_map
from lagspec.var.bands.regression import Regression
from lagspec.var.design import Design, by_lag
from lagspec.var.process import VARProcess

# The first round simulates a process that is itself biased, and serves only to give the second a better one.
SIMULATIONS = (8, 24)
# Rows that far outnumber the predictors leave little bias. A round ends early once, in every direction, it knows
# the bias to this share of a standard error.
PRECISE = 0.05
MOST_VALUES = 2**23  # simulated at a time
# Products between lags come from the design's Gram matrix if there are this many rows for each predictor, unless the
# predictors' singular values differ by more than this factor, whose square the Gram matrix could not hold.
ROWS_PER_PREDICTOR = 2
WORST_CONDITION = 1e5


def bias_of_scores(regression: Regression, rng: np.random.Generator) -> np.ndarray:
    """What to subtract from `regression.scores`, shape (n_series, rank)."""
    bias = np.zeros(regression.scores.shape)
    for n_simulations in SIMULATIONS:
        process = _not_explosive(regression.updated(regression.scores - bias))
        bias = _bias(regression, process, n_simulations, rng)
    return bias


def _bias(regression: Regression, process: VARProcess, n_simulations: int, rng: np.random.Generator) -> np.ndarray:
    """The shift of the scores that makes a regression of the noise on series from `process` zero on average."""
    design = regression.design
    basis = design.basis
    singular = regression.singular
    # In these directions the observed predictors are `regression.left`, and simulated ones are near orthonormal.
    directions = regression.decay[:, None] * regression.right.T / singular
    penalty = np.diag(1 / (regression.correction_variance * singular**2))
    observed_level = _with_lags(basis, design) / np.tile(regression.units, design.lags) @ directions
    is_long = len(basis) > ROWS_PER_PREDICTOR * len(directions) and singular[0] < WORST_CONDITION * singular[-1]

    def regress(simulation: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, noise = simulation
        simulated = replace(design, values=values, missing=None, deterministic=design.deterministic[:, :0])
        level, products = np.split(_with_lags(np.hstack([basis, noise]), simulated) @ directions, [basis.shape[1]])
        products = products.T - level.T @ (basis.T @ noise)
        if is_long:
            gram = directions.T @ (len(noise) * simulated.loss().gram) @ directions - level.T @ level
        else:
            predictors = simulated.predictors() @ directions - basis @ level
            gram = predictors.T @ predictors
        inverse = np.linalg.inv(gram + penalty)
        # Lags less anything fixed are uncorrelated with new noise. So this term has a mean of zero, and taking
        # it out removes only the simulations' own error.
        chance = products + (level - observed_level).T @ (basis.T @ noise)
        return inverse, inverse @ products, chance

    inverses = np.zeros(penalty.shape)
    slopes = np.zeros(regression.scores.T.shape)
    chances = np.zeros(slopes.shape)
    squares = np.zeros(len(slopes))
    n_done = 0
    for batch in _simulations(regression, process, n_simulations, rng):
        for inverse, slope, chance in thread_map(regress, batch):
            inverses += inverse
            slopes += slope
            chances += chance
            squares += np.square(slope - chance).mean(axis=1)
        n_done += len(batch)
        if np.sqrt(squares.max()) / n_done < PRECISE:
            break
    return (np.linalg.solve(inverses, slopes) - chances / n_done).T


def _with_lags(columns: np.ndarray, design: Design) -> np.ndarray:
    """The columns' products with the design's predictors, which are not put side by side for it."""
    return np.hstack([columns.T @ design.lagged(lag) for lag in range(1, design.lags + 1)])


def _simulations(
    regression: Regression, process: VARProcess, n_simulations: int, rng: np.random.Generator
) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """Yield lists of (values, noise), in units of the noise, whose rows keep their size and get a random sign.

    A simulation is the data plus the response to the change of noise. So it has the data's own starts, breaks and
    deterministic part, whatever they are.
    """
    design = regression.design
    design = replace(design, values=design.values / regression.units)
    residuals = design.residuals(np.hstack(list(process.coefs)))
    runs = np.split(np.arange(len(design.rows)), np.flatnonzero(np.diff(design.rows) > 1) + 1)
    batch = MOST_VALUES // max(design.values.size, len(regression.singular) ** 2) + 1
    for first in range(0, n_simulations, batch):
        signs = rng.choice([-1.0, 1.0], (len(design.rows), 1, min(batch, n_simulations - first)))
        noise = regression.noise[:, :, None] * signs
        values = np.repeat(design.values[:, :, None], signs.shape[2], axis=2)
        for run in runs:
            values[design.rows[run]] += process.run(noise[run] - residuals[run, :, None])
        yield list(zip(values.transpose(2, 0, 1).copy(), noise.transpose(2, 0, 1).copy(), strict=True))


def _not_explosive(coef: np.ndarray) -> VARProcess:
    """The process of [A₁ … A_lags], with its roots drawn in to the unit circle if any lies outside."""
    process = VARProcess(by_lag(coef))
    if process.is_stable:
        return process
    lags = np.arange(1, process.lags + 1)
    return VARProcess(process.coefs / process.spectral_radius ** lags[:, None, None])
