"""Series made ready for tests: without their trends and seasons, and with their faulty cells mended."""

from dataclasses import replace
from typing import Any

import numpy as np

from lagspec.scaling import centre_and_scale, centred_by_recording
from lagspec.var.design import Design
from lagspec.var.inference.cells import bridge_gaps, glitches
from lagspec.var.inference.wandering import wandering_means
from lagspec.var.products import LagProducts
from lagspec.var.sample import Sample
from lagspec.var.terms import find_terms

# A series that its terms explain to within this share of its spread has nothing left but rounding errors.
NEGLIGIBLE = 1e-7
# Smaller singular values of predictors of length one are rounding errors.
COLLINEAR = 1e-10


def prepare(sample: Sample, trend: bool | str, seasons: Any) -> Design:
    """The design on which edges are tested, with no lags yet.

    Parameters
    ----------
    sample : Sample
    trend, seasons
        As for `find_terms`. Unless `trend` is False, means may also shift and drift.

    Returns
    -------
    Design
        Its values are centred in each recording and have unit variance, or are zero for a series that is constant or
        wholly deterministic. Glitches count as missing. Its deterministic predictors are orthonormal.
        Each series is stored in one piece, as in `columns`.
    """
    series = sample.series
    values, _, spread = centre_and_scale(series, True, True, np.float64)
    values = np.asfortranarray(values)
    missing = np.isnan(values)
    missing |= glitches(centred_by_recording(values, series), missing, series.starts)
    values[missing] = np.nan

    terms = find_terms(replace(series, values=values), trend, seasons)
    known = np.column_stack([np.ones(len(values)), centred_by_recording(terms.stacked(series.times), series)])
    gaps = missing if missing.any() else None
    rows = np.arange(len(values))
    design = Design(values, gaps, known, np.zeros_like(spread), spread, series.starts, 0, rows, LagProducts(values))
    values = design.less_deterministic(centred_by_recording(values, series))
    left = np.sqrt(np.square(values).sum(axis=0) / design.counts)
    values /= np.where(left > NEGLIGIBLE, left, np.inf)
    if gaps is not None:
        bridge_gaps(values, missing, series.starts)

    known = np.hstack([known, sample.exog])
    design = replace(
        design, values=np.asfortranarray(values), spread=spread * np.maximum(left, NEGLIGIBLE), deterministic=known
    )
    if trend == "auto" or trend:
        waves = replace(terms, trend=False, weekdays=()).stacked(series.times)
        known = np.hstack([known, wandering_means(design, waves)])
    return replace(design, deterministic=_orthonormal(known))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > COLLINEAR]
