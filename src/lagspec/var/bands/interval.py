"""Bands for impulse responses, after a fit of any structure.

A bootstrap of a shrunken fit repeats its shrinkage, and so misses the responses that were shrunk. Instead:

1. Coefficients are drawn around the fit, with the spread of a ridge posterior that its degrees of freedom set.
2. Each draw's responses get a linear correction by least squares on its residuals, which takes the shrinkage out
   to first order, as in one-step estimators (Yiu, Fong, Holmes and Rousseau 2023).
3. The noise is that of a wild bootstrap, and the bias of regressing on lags is measured by simulation.

Nothing is tuned or solved again. After least squares, step 2 adds nothing, and the rest is a bias-corrected bootstrap.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import fraction, whole_number
from lagspec.kernels import thread_map
from lagspec.memory import require_memory
from lagspec.progress import counter
from lagspec.var.bands.bias import bias_of_scores
from lagspec.var.bands.draws import Responses
from lagspec.var.bands.impacts import Impacts
from lagspec.var.bands.regression import Regression
from lagspec.var.estimate import Estimate
from lagspec.var.measures.responses import shock_columns

DRAWS_PER_CALL = 10  # short calls keep Ctrl-C responsive
MOST_COEFFICIENTS = 2**25  # of one call's draws
PREDICTOR_COPIES = 8  # held at once by the singular value decomposition, or by the simulations


@dataclass(frozen=True, eq=False)
class ResponseInterval:
    """Impulse responses with their bounds.

    Attributes
    ----------
    mean, lower, upper : arrays, shape (steps + 1, n_series, n_shocks)
        `[h, i, j]` is for series i, h steps after shock j. `mean` is the fit's own `impulse_response`.
    median : array, of the same shape
        The middle of the draws: an estimate that is noisier than `mean`, but not shrunken.
    names, shocks : Index
        The names of all series, and of the shocked ones.
    kind, level, cumulative
        As they were asked for.
    """

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    median: np.ndarray
    names: pd.Index
    shocks: pd.Index
    kind: str
    level: float
    cumulative: bool

    def to_frame(self) -> pd.DataFrame:
        """The columns mean, lower, upper and median, with a row for each (shock, series, step)."""
        labels = [self.shocks.to_flat_index(), self.names.to_flat_index(), range(len(self.mean))]
        index = pd.MultiIndex.from_product(labels, names=["shock", "series", "step"])
        columns = ("mean", "lower", "upper", "median")
        return pd.DataFrame({name: getattr(self, name).T.ravel() for name in columns}, index)


def response_interval(
    estimate: Estimate,
    steps: int,
    kind: str,
    *,
    shocks: Any,
    level: float,
    cumulative: bool,
    n_draws: int,
    random_state: Any,
    progress: bool,
) -> ResponseInterval:
    """The responses of a fit with their bands. `VAR.response_interval` documents the arguments."""
    tail = (1 - fraction("level", level)) / 2
    whole_number(f"n_draws, at a level of {level},", n_draws, round(1 / tail))
    process = estimate.process
    # Outliers that the fit clipped must not decide its bands either. Its weights came from the noise, so they go.
    design = replace(estimate.solved.design, weights=None, offset=None)
    columns = shock_columns(process.names, shocks)
    n_values = (whole_number("steps", steps, 0) + 1.0) * process.n_series * len(columns)
    n_bytes = n_values * (4 * n_draws + 8 * design.lags) + 8.0 * PREDICTOR_COPIES * len(design.rows) * design.shape[1]
    require_memory(n_bytes, f"A band for {len(columns)} shocks (fewer can be named in `shocks`)")
    mean = process.impulse_response(steps, kind, shocks=shocks, cumulative=cumulative)

    rng = np.random.default_rng(random_state)
    regression = Regression.of(design, estimate.coef, estimate.n_parameters)
    impacts = Impacts(regression, kind, columns)
    responses = Responses(regression, bias_of_scores(regression, rng), impacts, steps)
    # Draws are kept in single precision, so each shock is put on the scale of its own impact.
    sizes = np.abs(impacts.estimate).max(axis=0, initial=0)
    sizes[sizes == 0] = 1
    draws = np.empty((n_draws, *mean.shape), np.float32)
    generators = np.random.default_rng(rng.integers(2**63)).spawn(n_draws)  # a RandomState cannot spawn by itself

    per_call = min(DRAWS_PER_CALL, MOST_COEFFICIENTS // estimate.coef.size + 1)
    with counter("Drawing", "draws", progress) as tick:

        def fill(first: int) -> None:
            for number, draw in enumerate(responses.draws(generators[first : first + per_call]), first):
                draws[number] = (draw.cumsum(axis=0) if cumulative else draw) / sizes
                tick()

        thread_map(fill, range(0, n_draws, per_call))

    units = np.outer(regression.units * design.spread, sizes)
    lower, median, upper = _quantiles(draws, [tail, 0.5, 1 - tail]) * units
    if kind == "unit":  # no rounding may widen a shock that is exact
        lower[0] = median[0] = upper[0] = mean[0]
    # A strongly shrunken fit can lie outside the draws. The band then reaches out to it.
    lower = np.minimum(lower, mean)
    upper = np.maximum(upper, mean)
    names = process.names
    return ResponseInterval(mean, lower, upper, median, names, names[columns], kind, level, cumulative)


def _quantiles(draws: np.ndarray, shares: list[float]) -> np.ndarray:
    """The values that one more draw would stay below with these probabilities: (len(shares), *draws.shape[1:])."""
    bounds = np.empty((len(shares), *draws.shape[1:]))
    for step in range(draws.shape[1]):
        ordered = np.moveaxis(draws[:, step], 0, -1).copy()
        ordered.sort()  # vectorised, and so quicker than the partition that it spares
        bounds[:, step] = np.quantile(ordered, shares, axis=-1, method="weibull")
    return bounds
