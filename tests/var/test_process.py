import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.vector_ar import var_model

from lagspec import VAR, VARProcess


@pytest.fixture
def parts(rng):
    root = rng.standard_normal((3, 3))
    return 0.2 * rng.standard_normal((2, 3, 3)), np.array([1.0, -2, 30]), root @ root.T


def test_a_process_built_from_coefficients_matches_statsmodels(parts):
    coefs, intercept, covariance = parts
    ours = VARProcess(coefs, intercept, covariance, names=list("abc"))
    theirs = var_model.VARProcess(coefs, intercept[:, None], covariance)
    assert_allclose(ours.noise_covariance, covariance)
    assert_allclose(ours.impulse_response(6), theirs.ma_rep(6))
    assert_allclose(ours.impulse_response(6, "orthogonalized", shocks="b")[..., 0], theirs.orth_ma_rep(6)[..., 1])
    rows = ours.simulate(30_000, random_state=0)
    assert list(rows) == list("abc")
    assert_allclose(rows.mean(), theirs.mean(), atol=0.06)
    assert_allclose(rows.cov(), theirs.acf(1)[0], atol=0.03 * theirs.acf(1)[0].max())


def test_a_simulation_starts_in_the_stationary_distribution():
    first = VARProcess(0.99 * np.eye(300), np.ones(300)).simulate(1, random_state=0).iloc[0]
    assert (first.mean(), first.var()) == (pytest.approx(100, abs=1.5), pytest.approx(1 / (1 - 0.99**2), rel=0.25))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 3)),), r"shape \(lags, n_series, n_series\)"),
        (([[np.nan]],), "finite"),
        ((np.eye(2), [1]), "intercept"),
        ((np.eye(2), None, [[1, 2], [2, 1]]), "positive semidefinite"),
        ((np.eye(2), None, [[1, 0.5], [0, 1]]), "symmetric"),
        ((np.eye(2), None, None, ["a", "a"]), "different labels"),
    ],
)
def test_bad_parts_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        VARProcess(*arguments)


def test_a_fitted_process_holds_no_data(parts):
    process = VAR(lags=2).fit(VARProcess(*parts).simulate(20_000, random_state=0)).process_
    assert len(pickle.dumps(process)) < 5000


@pytest.mark.parametrize("structure", ["sparse", None])
@pytest.mark.parametrize("seed", range(6))
def test_a_duplicate_or_a_total_has_no_orthogonalised_shock(structure, seed, parts):
    frame = VARProcess(*parts, names=list("abc")).simulate(300, random_state=seed)
    for extra in (frame["b"], frame.sum(axis=1), frame.sum(axis=1).round(6)):
        model = VAR(structure).fit(frame.assign(extra=extra))
        with pytest.raises(ValueError, match=r"'extra'.*generalized"):
            model.impulse_response(3, "orthogonalized")
