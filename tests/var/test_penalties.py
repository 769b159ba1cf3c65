import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lagspec import VAR, GroupSparse, Sparse, VARProcess
from lagspec.var.penalties import Weighting


@pytest.fixture
def rows():
    return VARProcess(0.5 * np.eye(6) + 0.3 * np.eye(6, k=1)).simulate(300, random_state=0)


def test_the_parts_multiply():
    given = np.array([[2, 1, np.inf, 1], [0, 1, 1, 3]])
    weighting = Weighting(lag_decay=2, free_own_lags=True, noise=np.array([1.0, 3]))
    (first,) = weighting.apply([Sparse(weights=given)], (2, 4))
    assert_allclose(first.weights, [[0, 0.5, np.inf, 2], [0, 0, 6, 0]])


def test_holding_a_zero_coefficient_at_zero_changes_nothing(rows):
    weights = np.ones((6, 6))
    weights[5, 0] = np.inf
    for settings in ({}, {"alpha": 0.2}):
        plain = VAR(Sparse(**settings)).fit(rows)
        held = VAR(Sparse(**settings, weights=weights)).fit(rows)
        assert plain.coefs_[0, 5, 0] == 0
        assert_allclose(held.forecast_interval(3).upper, plain.forecast_interval(3).upper, atol=2e-3)
        assert ("reweighted" in held.summary()) == ("reweighted" in plain.summary())


@pytest.mark.parametrize("kind", [Sparse, GroupSparse])
def test_free_own_lags_mean_one_thing(kind, rows):
    expected = VAR(kind(alpha=0.2, weights=1 - np.eye(6))).fit(rows).coefs_
    for weights in (None, np.ones((6, 6))):
        assert_array_equal(VAR(kind(alpha=0.2, weights=weights), own_lags="free").fit(rows).coefs_, expected)
    chosen = VAR(kind(alpha=0.2), "auto", own_lags="free").fit(rows)
    assert_array_equal(chosen.coefs_, VAR(kind(alpha=0.2), chosen.lags_, own_lags="free").fit(rows).coefs_)


def test_lag_decay_keeps_far_lags_out(rows):
    far = [np.count_nonzero(VAR("sparse", 6, lag_decay=power, adaptive=False).fit(rows).coefs_[1:]) for power in (0, 2)]
    assert far[1] < far[0] / 4


@pytest.mark.parametrize("seed", range(6))
def test_a_part_that_tuning_left_empty_is_still_penalised(seed):
    rows = VARProcess([[0.5, 0, 0], [0.4, 0.3, 0], [0, 0, 0.2]]).simulate(400, random_state=seed)
    fitted = VAR("sparse+low-rank", 2, adaptive=True).fit(rows).structure_
    assert fitted.first.alpha > 0
    assert fitted.second.alpha > 0
