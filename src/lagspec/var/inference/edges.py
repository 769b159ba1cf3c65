"""Granger edges with p-values and false-discovery control."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning, counted, some
from lagspec.var.dependence import identities
from lagspec.var.design import Design
from lagspec.var.inference.discoveries import NetworkRefused, edge_table
from lagspec.var.inference.order import sufficient_regression
from lagspec.var.inference.preparation import prepare
from lagspec.var.inference.regression import Regression
from lagspec.var.inference.scores import Scores
from lagspec.var.sample import Sample

# With fewer rows than this to spare, a score is far from Gaussian.
FEWEST_SPARE_ROWS = 8
# A series is part of an identity if it has at least this share of the largest weight in one.
LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class Whitened:
    """A regression whose residuals cannot be predicted, and the series that can be tested in it.

    Attributes
    ----------
    regression : Regression
    names : pandas.Index
    varies : ndarray of bool, shape (n_series,)
        The series that are neither constant nor wholly deterministic.
    is_predictable : ndarray of bool, shape (n_series,)
        The series whose residuals can still be predicted, which cannot be targets.
    is_dependent : ndarray of bool, shape (n_series,)
        The series that are exact combinations of others, which cannot be sources.
    """

    regression: Regression
    names: pd.Index
    varies: np.ndarray
    is_predictable: np.ndarray
    is_dependent: np.ndarray

    @classmethod
    def of(
        cls, sample: Sample, lags: int = 1, furthest: int = 1, trend: bool | str = "auto", seasons: Any = "auto"
    ) -> Self:
        """Clear the series of their deterministic parts, and take as many lags as they need.

        Parameters
        ----------
        sample : Sample
        lags : int
            The fewest lags to test.
        furthest : int
            Effects between series are looked for at least this far back.
        trend, seasons
            As for `find_terms`.

        Raises
        ------
        NetworkRefused
            If most of the series cannot be tested. If only some cannot, a `DataWarning` names them.
        """
        names = sample.series.names
        design = prepare(sample, trend, seasons)
        varies = np.count_nonzero(design.values, axis=0) > 0
        firsts = np.cumsum([0, *sample.series.lengths[:-1]])
        regression = Regression(design.with_lags(lags), firsts, lags)
        if not regression.n_rows or regression.n_rows - regression.nuisance.size - lags < FEWEST_SPARE_ROWS:
            raise NetworkRefused(
                f"{regression.n_rows} usable rows are too few to test edges at {counted(lags, 'lag')}, beside a mean "
                "for each recording. Give longer recordings, or fewer lags."
            )

        is_dependent = _is_dependent(design)
        _refuse_or_warn(
            is_dependent,
            # A pair of duplicates never costs the other series their network.
            max(varies.sum(), 4),
            f"{is_dependent.sum()} series ({some(names[is_dependent])}) are exact combinations of each other, as "
            "duplicates, parts with their total, and EEG with an average reference are, so no test can tell which of "
            "them an effect comes from",
            advice="Drop one series of each such set, such as the total.",
            consequence="Edges from those series were not tested.",
        )

        regression, is_predictable = sufficient_regression(regression, furthest)
        _refuse_or_warn(
            is_predictable,
            varies.sum(),
            f"The residuals of {is_predictable.sum()} of {varies.sum()} series ({some(names[is_predictable])}) can be "
            "predicted from the past with as many lags as these rows allow, as happens when series were band-pass "
            "filtered, smoothed or sampled much faster than they change",
            advice="Use unfiltered series or a lower sampling rate; for many subjects, use group_network.",
            consequence="Edges into those series were not tested.",
        )
        return cls(regression, names, varies, is_predictable, is_dependent)

    def annotated(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table, with the lags that were taken and the series that were left out in its `attrs`."""
        table.attrs["lags"] = self.regression.reach
        table.attrs["untested"] = list(self.names[self.is_predictable | self.is_dependent])
        return table


def lagged_edges(whitened: Whitened, fdr: float, by: str = "lag", self_loops: bool = False) -> pd.DataFrame:
    """The edges that pass Benjamini and Hochberg's procedure, strongest evidence first.

    Parameters
    ----------
    whitened : Whitened
    fdr : float
    by : {"lag", "pair"}
        Whether each lag of a pair is tested by itself, or all together.
    self_loops : bool
        Whether a series' own lags are tested too.

    Returns
    -------
    DataFrame
        With the columns source, target, lag, weight and p_value. A pair has the lag and weight of its surest lag.
    """
    regression = whitened.regression
    scores = Scores.of(regression)
    is_collinear = scores.is_collinear & ~whitened.is_dependent
    _refuse_or_warn(
        is_collinear,
        whitened.varies.sum(),
        f"The lags of {is_collinear.sum()} series ({some(whitened.names[is_collinear])}) are almost exact combinations "
        "of other lags, as when a spread stands beside its two rates, so no test can tell their effects apart",
        advice="Drop the series that are computed from others.",
        consequence="Edges from those series were not tested.",
        stacklevel=4,
    )
    whitened = replace(whitened, is_dependent=whitened.is_dependent | is_collinear)
    weights, p_values = scores.by_lag()
    spread = regression.design.spread
    weights = weights * spread[:, None] / spread
    lags = np.broadcast_to(np.arange(1, regression.reach + 1)[:, None, None], weights.shape)

    is_tested = np.outer(whitened.varies & ~whitened.is_predictable, whitened.varies & ~whitened.is_dependent)
    if not self_loops:
        np.fill_diagonal(is_tested, False)
    if by == "pair" and regression.reach > 1:
        surest = p_values.argmin(axis=0)[None]
        weights = np.take_along_axis(weights, surest, axis=0)
        lags = surest + 1
        p_values = scores.by_pair()[None]
    is_tested = np.broadcast_to(is_tested, p_values.shape)
    return whitened.annotated(edge_table(whitened.names, is_tested, p_values, fdr, lag=lags, weight=weights))


def _is_dependent(design: Design) -> np.ndarray:
    weights = np.linalg.norm(identities(design.with_lags(1)), axis=1)
    return weights > LEAST_WEIGHT * weights.max()


def _refuse_or_warn(
    is_left_out: np.ndarray, n_series: int, cause: str, advice: str, consequence: str, stacklevel: int = 5
) -> None:
    if is_left_out.sum() > n_series / 2:
        raise NetworkRefused(f"{cause}. {advice}")
    if is_left_out.any():
        warnings.warn(f"{cause}. {consequence} {advice}", DataWarning, stacklevel=stacklevel)
