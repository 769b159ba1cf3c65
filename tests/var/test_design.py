"""A design's moments are those of its rows, however they were put together."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec import kernels
from lagspec.series import as_recordings
from lagspec.var.design import Design
from lagspec.var.products import LagProducts
from lagspec.var.selection.folds import Validation, sharing_products, validation_rows


def make_design(rng, lengths, has_gaps):
    recordings = [rng.standard_normal((length, 4)).cumsum(axis=0) for length in lengths]
    if has_gaps:
        recordings[0][[20, 41], [0, 2]] = np.nan
        recordings[-1][-3:, 1] = np.nan
    n_times = sum(lengths)
    deterministic = np.column_stack([np.ones(n_times), np.arange(n_times)])
    return sharing_products(Design.build(as_recordings(recordings), deterministic, True, True, np.float64))


def residual_moments(design):
    """The moments of plain regressions on the deterministic predictors, target by target."""
    known = design.known
    predictors = design.predictors()
    predictors -= known @ np.linalg.lstsq(known, predictors)[0]
    for series, target in enumerate(design.lagged(0).T):
        seen = slice(None) if design.observed is None else design.observed[:, series]
        left = target[seen] - known[seen] @ np.linalg.lstsq(known[seen], target[seen])[0]
        own = predictors[seen]
        yield own.T @ own / len(known), left @ own / len(known), left @ left / len(known)


@pytest.mark.parametrize("extra", ["", "offset", "weights"])
@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("lengths", [[150], [70, 40, 55]])
def test_shared_products_give_each_set_of_rows_its_own_loss(lengths, has_gaps, extra, rng):
    design = make_design(rng, lengths, has_gaps)
    changes = {"offset": rng.standard_normal(design.values.shape), "weights": rng.uniform(0.1, 2, sum(lengths))}
    design = replace(design, **{name: value for name, value in changes.items() if name == extra})
    for lags in (1, 4, 2):
        whole = design.with_lags(lags)
        for rows in (whole.rows, *(rows for fold in validation_rows(whole) for rows in fold)):
            part = replace(whole, rows=rows)
            loss = part.loss()
            coef = rng.standard_normal(part.shape)
            for series, (gram, cross, energy) in enumerate(residual_moments(part)):
                assert_allclose(loss.hessian(coef)[series], gram @ coef[series], atol=1e-10)
                assert_allclose(loss.cross[series], cross, atol=1e-10)
                assert loss.energy[series] == pytest.approx(energy, abs=1e-10)


def test_products_are_not_shared_with_other_values(rng):
    design = make_design(rng, [150], False).with_lags(2)
    gram = design.loss().gram
    assert_allclose(replace(design, values=2 * design.values).loss().gram, 4 * gram)


def test_held_out_errors_take_the_deterministic_part_from_the_training_rows(rng):
    design = make_design(rng, [150], False).with_lags(2)
    train, test = (replace(design, rows=rows) for rows in validation_rows(design)[0])
    coef = rng.standard_normal(design.shape)
    slopes = np.linalg.lstsq(train.known, train.lagged(0) - train.predictors() @ coef.T)[0]
    errors = test.lagged(0) - test.predictors() @ coef.T - test.known @ slopes
    assert_allclose(Validation(train, test).score([], [coef]), np.log(np.square(errors).mean(axis=0)), atol=1e-5)


@pytest.mark.parametrize("shape", [(500, 150), (901, 100), (902, 100), (6000, 100), (70_000, 8)])
@pytest.mark.parametrize("has_gap", [False, True])
def test_products_in_pairs_blocks_and_threads_are_the_plain_ones(shape, has_gap, rng, monkeypatch):
    monkeypatch.setattr(kernels, "n_threads", lambda: 3)
    n_times, n_series = shape
    values = rng.standard_normal(shape).cumsum(axis=0) / n_times
    rows = np.delete(np.arange(3, n_times), [200] if has_gap else [])
    for pieces in ([], np.split(np.arange(n_times), [n_times * 4 // 5])):
        products = LagProducts(values, pieces)
        for lags in (1, 3):
            sums = np.empty((lags + 1, n_series, n_series))
            products.fill(rows, dict(enumerate(sums)))
            assert_allclose(sums[0], values[rows - 1].T @ values[rows - 1], atol=1e-10)
            for lag in range(1, lags + 1):
                assert_allclose(sums[lag], values[rows].T @ values[rows - lag], atol=1e-10)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_very_long_constant_series_becomes_zero(order):
    values = np.array(np.tile([0.1, 1e9 / 3, 0.7, 3.3], (1_000_000, 1)), order=order)
    design = Design.build(as_recordings(values), np.ones((len(values), 1)), True, True, np.float32)
    assert not design.values.any()
