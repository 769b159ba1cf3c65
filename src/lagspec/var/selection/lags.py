"""Choosing the number of lags."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lagspec.optim.structures import Structure
from lagspec.var.design import Design
from lagspec.var.selection.result import Candidate, Selection
from lagspec.var.selection.stages import select_penalties
from lagspec.var.settings import Settings

# A model of up to this many predictors is tried at every order, which finds seasonal lags.
# A larger one gives up after this many orders without a gain.
SMALL_MODEL = 300
PATIENCE = 2

# Filtered series can be predicted ever more exactly, by ever wilder coefficients that say nothing of them.
# The search ends once the error is below both of these shares: of the first order's error, and of the variance.
SHARE_OF_FIRST_ERROR = 0.05
SHARE_OF_VARIANCE = 0.02


def select_lags(
    design: Design, orders: range, structures: list[Structure], settings: Settings, tick: Callable[[], object]
) -> Selection:
    """Tune at each number of lags, on the same rows. More lags must win by a standard error across the series.

    Parameters
    ----------
    design : Design
        With the most lags that are tried.
    orders : range
        The numbers of lags.
    structures, settings, tick
        As for `select_penalties`.
    """
    first = select_penalties(replace(design, lags=orders[0]), structures, settings, tick)
    candidates = list(first.candidates)
    best = first.chosen
    fits = first.fits
    for order in orders[1:]:
        if _is_predicted_almost_exactly(best, first.chosen, design):
            break
        if order > best.lags + PATIENCE and order * design.n_series > SMALL_MODEL:
            break
        if best.weighting.free_own_lags:  # that seldom reverses with more lags, and the other path is the slow one
            settings = replace(settings, own_lags="free")
        selection = select_penalties(replace(design, lags=order), structures, settings, tick)
        candidates += selection.candidates
        if is_clear_gain(best.scores - selection.chosen.scores):
            best = selection.chosen
            fits = selection.fits
    return Selection(tuple(candidates), best, fits)


def is_clear_gain(gains: np.ndarray) -> bool:
    """Whether the mean of the series' gains is above its standard error."""
    return bool(gains.mean() > gains.std() / len(gains) ** 0.5)


def _is_predicted_almost_exactly(best: Candidate, first: Candidate, design: Design) -> bool:
    if best.score >= first.score + np.log(SHARE_OF_FIRST_ERROR):
        return False
    return bool(best.score < np.log(SHARE_OF_VARIANCE * np.square(design.values).mean()))
