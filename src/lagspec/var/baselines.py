"""Plain forecasters that a VAR must beat. Each is a `VARProcess` too, in which no series depends on another."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.checks import counted, whole_number
from lagspec.var.auto.own import longest_design
from lagspec.var.design import Design, own_matrix
from lagspec.var.estimate import Estimate, Solved
from lagspec.var.least_squares import fit_own_lags, own_moments, unexplained_by_order
from lagspec.var.preparation import Prepared
from lagspec.var.sample import Sample
from lagspec.var.terms import Terms


class Baseline:
    """A forecaster with the `fit` and `forecast` of `VAR`. A subclass defines `_solve`."""

    estimate_: Estimate

    def fit(self, X: Any, *, exog: Any = None) -> Self:
        """Fit to series, and to their exogenous series if this baseline uses any. See `VAR.fit`."""
        sample = Sample.of(X, exog)
        deterministic = np.hstack([np.ones((len(sample.exog), 1)), sample.exog])
        prepared = Prepared(sample.series, True, Terms(), deterministic, None)
        design = Design.build(sample.series, deterministic, True, True, np.float64)
        design, coef = self._solve(design, sample)
        self.estimate_ = Estimate(Solved(design, [], [coef], used=np.count_nonzero(coef, axis=1)), sample, prepared)
        return self

    def forecast(self, steps: int, *, exog: Any = None, history: Any = None) -> pd.DataFrame:
        """The next rows. See `VAR.forecast`."""
        return self.estimate_.predictor.forecast(steps, exog, history)

    def _solve(self, design: Design, sample: Sample) -> tuple[Design, np.ndarray]:
        """The design with its lags, and the coefficients."""
        raise NotImplementedError


class Mean(Baseline):
    """Each series' mean."""

    def _solve(self, design: Design, sample: Sample) -> tuple[Design, np.ndarray]:
        only_constant = design.deterministic * (np.arange(design.deterministic.shape[1]) == 0)
        # The lag has no effect, so the first row counts too, though it has no predecessor.
        every_row = replace(design, deterministic=only_constant, lags=1)
        return every_row, np.zeros(every_row.shape)


class LastValue(Baseline):
    """Each series' last value: a random walk without drift."""

    def _solve(self, design: Design, sample: Sample) -> tuple[Design, np.ndarray]:
        no_drift = replace(design, deterministic=np.zeros_like(design.deterministic))
        return no_drift.with_lags(1), np.eye(design.n_series)


class Autoregression(Baseline):
    """Each series on its own lags by least squares, at the order that BIC picks for it (Schwarz 1978).

    Parameters
    ----------
    max_lags : int, optional
        The highest order. By default it is that of `VAR(lags="auto")`.
    """

    def __init__(self, max_lags: int | None = None) -> None:
        self.max_lags = max_lags

    def _solve(self, design: Design, sample: Sample) -> tuple[Design, np.ndarray]:
        max_lags = None if self.max_lags is None else whole_number("max_lags", self.max_lags)
        orders = bic_orders(longest_design(design, max_lags))
        own = np.zeros((design.n_series, orders.max()))
        for order in np.unique(orders):
            members = np.flatnonzero(orders == order)
            own[members, :order] = fit_own_lags(design.of(members).with_lags(order))
        return design.with_lags(own.shape[1]), own_matrix(own)


def bic_orders(design: Design) -> np.ndarray:
    """Each series' order of autoregression, from 1 to the design's lags, with all orders scored on the same rows."""
    if not len(design.rows):
        raise ValueError(f"The series are too short for {counted(design.lags, 'lag')}: no row can be predicted.")
    unexplained = unexplained_by_order(own_moments(design))
    counts = design.counts.clip(1)[:, None]
    return 1 + np.argmin(counts * np.log(unexplained) + np.log(counts) * np.arange(design.lags), axis=1)
