"""Fits that share work give the answers of fits by themselves."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lagspec import VAR, Sparse
from lagspec.series import as_recordings
from lagspec.var import evaluation, products
from lagspec.var.design import Design
from lagspec.var.precedent import Precedent
from lagspec.var.selection.folds import sharing_products, validation_rows


@pytest.fixture
def values(rng):
    noise = rng.standard_normal((1301, 160))
    values = (noise[1:] + 0.5 * np.roll(noise[:-1], 1, axis=1)) * np.geomspace(1e-3, 1e3, 160) + 7
    values[:, 0] = 1e9 / 3
    values[1000:, 1:20] += values[:, 1:20].std(axis=0)
    return values


@pytest.fixture
def multiplied(monkeypatch):
    """The number of rows in each block of products that was worked out."""
    sizes = []
    compute = products._compute_block
    monkeypatch.setattr(products, "_compute_block", lambda *given: sizes.append(len(given[1])) or compute(*given))
    return sizes


def design_of(values, dtype=np.float64, scale=True):
    return Design.build(as_recordings(values), np.ones((len(values), 1)), True, scale, dtype)


def assert_same_loss(design, alone, atol):
    shared = design.loss()
    assert_allclose(shared.gram, alone.loss().gram, atol=atol)
    assert_allclose(shared.cross, alone.loss().cross, atol=atol)
    assert not shared.gram[0].any()


@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-12), (np.float32, 1e-5)])
@pytest.mark.parametrize("first", [0, 130])
def test_only_new_rows_are_multiplied(first, dtype, atol, values, multiplied):
    precedent = Precedent()
    precedent.shared(design_of(values[:1000], dtype)).with_lags(2).loss()
    alone = design_of(values[first:1150], dtype)
    design = precedent.shared(alone, first).with_lags(2)
    multiplied.clear()
    design.loss()
    assert sum(multiplied) == 150
    assert_same_loss(design, alone.with_lags(2), atol)


def test_the_folds_of_tuning_share_at_every_order(values):
    precedent = Precedent()
    precedent.shared(sharing_products(design_of(values[:1000]))).with_lags(1).loss()
    alone = design_of(values[:1200])
    shared = precedent.shared(sharing_products(alone))
    for lags in (1, 3, 2):
        whole = shared.with_lags(lags)
        for rows in (*validation_rows(whole)[0], whole.rows):
            assert_same_loss(replace(whole, rows=rows), replace(alone, lags=lags, rows=rows), 1e-12)


@pytest.mark.parametrize(("change", "scale"), [(np.nan, True), (1e12, True), (1e9, False)])
def test_filled_gaps_and_passing_outliers_are_not_shared(change, scale, values):
    values[[50, 500] if np.isnan(change) else 50, 30] = change
    precedent = Precedent()
    precedent.shared(design_of(values[:1000], scale=scale)).with_lags(1).loss()
    alone = design_of(values[100:1100], scale=scale)
    assert_same_loss(precedent.shared(alone, 100).with_lags(1), alone.with_lags(1), 1e-12)


@pytest.mark.parametrize("structure", [Sparse(0.05), "sparse"])
def test_a_backtest_is_its_fits_one_by_one(structure, values, multiplied, monkeypatch):
    monkeypatch.setattr(evaluation, "N_FITS", 1)  # one run
    errors = VAR(structure).backtest(values, 200, refit_every=100).errors["var"].to_numpy()
    assert sum(multiplied) < 1.4 * 1100
    alone = VAR(structure).fit(values[:1200]).forecast(1).to_numpy()[0]
    scale = values[:, 1:].std(axis=0)
    assert_allclose(errors[100, 1:] / scale, (values[1200] - alone)[1:] / scale, atol=5e-3)


def test_a_window_is_a_fit_to_its_rows(values):
    model = VAR(Sparse(0.05))
    rolling = model.rolling_connectedness(values[:1015, 1:], 1000)
    assert rolling["total"].iloc[-1] == pytest.approx(model.fit(values[15:1015, 1:]).connectedness().total, abs=0.01)
