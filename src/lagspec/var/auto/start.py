"""Effects between series, fitted as corrections to each series' own autoregression."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.structures import Sparse, Structure
from lagspec.var.auto.own import OwnFit, notable_lags
from lagspec.var.auto.ridge import RidgePath
from lagspec.var.auto.rows import are_wandering
from lagspec.var.design import Design, own_matrix
from lagspec.var.penalties import Weighting

# Own lags may reach back a week of hours. Other series enter at no more than 32 lags, and at fewer the more there are
# of them, as far lags of many series add only noise. But they keep 4 while the ridge's decomposition takes seconds.
MOST_CROSS_LAGS = 32
USEFUL_PREDICTORS = 1000
USEFUL_CROSS_LAGS = 4
MOST_CROSS_PREDICTORS = 4000
LAG_DECAY = 0.5  # of the lasso's penalty; the ridge's prior decays alike


@dataclass(frozen=True)
class Traits:
    """What the autoregressions' priors take from the whole sample. See `OwnFit.of`."""

    is_wandering: np.ndarray
    notable: np.ndarray

    @classmethod
    def of(cls, design: Design) -> Self:
        notable = notable_lags(design) if design.lags > 1 else np.array([], int)
        return cls(are_wandering(design), notable)


class Start:
    """The autoregressions of a design, and the regression of what they leave on all series.

    Attributes
    ----------
    own : OwnFit
        The autoregressions, as forecasts by themselves.
    centre : OwnFit
        The same, as what is corrected.
    design : Design
        With the centre's predictions as its offset, and with the lags of the corrections.
    """

    def __init__(self, design: Design, traits: Traits) -> None:
        self.traits = traits
        self.own = OwnFit.of(design, traits.is_wandering, traits.notable)
        self.centre = self.own.as_prior_centre(traits.is_wandering)
        cross_lags = min(design.lags, most_cross_lags(design.n_series))
        self.design = replace(design, lags=cross_lags, offset=own_predictions(design, self.centre.coefs))

    @cached_property
    def loss(self) -> LeastSquares:
        return self.design.loss()

    @cached_property
    def ridge(self) -> RidgePath:
        return RidgePath(self.design, self.loss, self.own.noise, LAG_DECAY, self.traits.is_wandering)

    def lasso(self) -> Structure:
        """The sparse correction, with its penalty open. Each series' first own lag is free to make room for it."""
        weights = np.ones(self.design.shape)
        np.fill_diagonal(weights, 0)
        (weighted,) = Weighting(LAG_DECAY, noise=self.own.noise).apply([Sparse(weights=weights)], self.design.shape)
        return weighted

    def corrected(self, correction: np.ndarray) -> np.ndarray:
        """The whole [A₁ … A_lags]: the centre plus a correction of the shape of `design`."""
        coef = own_matrix(self.centre.coefs)
        coef[:, : correction.shape[1]] += correction
        return coef


def most_cross_lags(n_series: int) -> int:
    """The most lags at which a dense fit lets so many series affect each other."""
    useful = max(USEFUL_PREDICTORS // n_series, USEFUL_CROSS_LAGS)
    return max(min(useful, MOST_CROSS_LAGS, MOST_CROSS_PREDICTORS // n_series), 1)


def own_predictions(design: Design, coefs: np.ndarray) -> np.ndarray:
    """What autoregressions of shape (n_series, lags) predict for every row of the design's values."""
    values = design.values
    predictions = np.zeros_like(values)
    for lag, column in enumerate(coefs.T.astype(values.dtype), 1):
        predictions[lag:] += values[:-lag] * column
    return predictions
