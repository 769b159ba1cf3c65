"""The rivals solve the problems that they are timed on, and the tables compare the right rows."""

from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

from lagspec.benchmarks.speed import gram_solvers, large, lasso, robust_pca, self_tuned, video
from lagspec.benchmarks.speed.ratios import compare
from lagspec.benchmarks.speed.robust_peers import acc_alt_proj, ircur
from lagspec.benchmarks.speed.tuned_peer import Split

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::lagspec.checks.DataWarning"
)


def scores(contenders):
    return {contender.method: contender.score(contender.call()) for contender in contenders}


@pytest.fixture
def regression(rng):
    X = rng.standard_normal((80, 12))
    return X, X[:, :3] @ [1, -1, 0.5] + rng.standard_normal(80)


def test_one_row_beside_a_gram_matrix_gives_the_lasso_of_all_rows(regression):
    pytest.importorskip("sklearn", minversion="1.8")  # the peer has a choice of screening
    X, y = regression
    path = gram_solvers.scikit_learn(X.T @ X / 80, 1e-12, True)(X.T @ y / 80, y @ y / 80, np.array([0.3, 0.1]), None)
    assert_allclose(path[:, 1], Lasso(0.1, fit_intercept=False, tol=1e-12).fit(X, y).coef_, atol=1e-8)


def test_adelie_meets_the_group_lassos_conditions(regression):
    pytest.importorskip("adelie")
    X, y = (part.astype(np.float32) for part in regression)
    coef = gram_solvers.adelie(X.T @ X / 80, 1e-9, 3)(X.T @ y / 80, y @ y / 80, np.array([9, 0.4]), None)[:, 1]
    pulls = np.linalg.norm((X.T @ (y - X @ coef) / 80).reshape(4, 3), axis=1)
    assert list(coef.reshape(4, 3).any(axis=1)) == [True, False, False, False]
    assert pulls[0] == pytest.approx(0.4, rel=1e-2)
    assert pulls[1:].max() < 0.4


def test_the_peers_moments_are_those_of_the_lagged_series(rng):
    series = rng.normal(5, [1, 2, 30], (52, 3))
    standard = (series - series.mean(axis=0)) / series.std(axis=0)
    X = np.stack([standard[1:-1], standard[:-2]], axis=2).reshape(50, 6)
    split = Split.of(series, 2)
    assert_allclose(split.whole.gram, X.T @ X / 50, atol=1e-5)
    assert_allclose(split.training.cross, standard[2:42].T @ X[:40] / 40, atol=1e-5)
    coef = rng.standard_normal((3, 6))
    assert split.errors(coef[:, :, None]) == pytest.approx(np.square(standard[42:] - X[40:] @ coef.T).sum(), rel=1e-4)


def test_the_tuned_lasso_peer_is_about_as_accurate_as_we_are():
    pytest.importorskip("sklearn", minversion="1.8")  # the peer has a choice of screening
    found = scores(self_tuned.lasso(30, 500, 0.05))
    assert found == pytest.approx(dict.fromkeys(found, found["lagspec"]), rel=0.2)
    assert found["lagspec"] < 0.4


def test_the_tuned_group_peer_is_about_as_accurate_as_we_are():
    pytest.importorskip("adelie")
    found = scores(self_tuned.group_lasso(20, 500, 0.1, 3))
    assert found == pytest.approx(dict.fromkeys(found, found["lagspec"]), rel=0.2)
    assert found["lagspec"] < 0.5


def test_every_lasso_reaches_the_same_objective():
    pytest.importorskip("celer")
    pytest.importorskip("skglm")
    assert max(scores(lasso.given_alpha(20, 60, 0.2, 2)).values()) <= lasso.ACCURACY


@pytest.mark.parametrize("method", [acc_alt_proj, partial(ircur, sampling=4)])
def test_the_robust_peers_recover_a_matrix_that_is_not_square(method, rng):
    truth = rng.standard_normal((300, 3)) @ rng.standard_normal((3, 200))
    matrix = truth + (rng.random(truth.shape) < 0.1) * rng.uniform(-50, 50, truth.shape)
    left, right = list(islice(method(matrix, 3, np.abs(truth).max(), 0.7), 60))[-1]
    assert_allclose(left @ right, truth, atol=1e-5)


def test_the_robust_peers_are_timed_to_exact_recovery(monkeypatch):
    monkeypatch.setattr(robust_pca, "LARGEST_FOR_PYRPCA", 0)
    found = scores(robust_pca.recovery(300, 4))
    assert list(found) == ["lagspec, defaults", "lagspec", "AccAltProj", "IRCUR"]
    assert max(found.values()) < 1.05 * robust_pca.RECOVERED


def test_opencv_finds_the_cars(mirror):
    peer = video.masks(800, mirror)[-1]
    assert 1 - peer.score(peer.call()) > 0.9


def test_the_ratio_is_against_the_fastest_like_peer():
    rows = [("us", "ours", 2), ("slow", "peer", 9), ("quick", "peer", 3), ("part", "unlike", 1), ("aided", "helped", 2)]
    timings = pd.DataFrame(rows, columns=["method", "role", "seconds"]).assign(
        job="j", case="c", threads=1, peak_mib=1, score=0
    )
    (row,) = compare([timings])["ratios"].itertuples()
    assert (row.peer, row.ratio, row.ratio_helped, row.ratio_unlike) == ("quick", 1.5, 1, 0.5)


@pytest.mark.parametrize(
    ("kind", "case", "n_calls"),
    [
        ("var_fit", {"d": 12, "n": 200, "structure": "group-sparse", "lags": 2, "own_lag": 0.95, "missing": 0.01}, 1),
        ("var_calls", {"d": 12, "n": 250}, 20),
        ("group_calls", {"d": 5, "n": 40, "subjects": 6}, 1),
        ("panel_fit", {"d": 12, "n": 200, "structure": "sparse+low-rank", "lags": 2}, 1),
        ("component_calls", {"d": 25, "n": 200}, 8),
        ("pca_calls", {"d": 60, "T": 200, "sizes": "auto"}, 2),
    ],
)
def test_each_kind_of_large_job_times_all_its_calls(kind, case, n_calls):
    table = large.run(f"{large.__name__}:{kind}", "small", case)
    assert table["call"].nunique() == n_calls
    assert (table["seconds"] > 0).all()
    assert 0.05 < table["peak_gib"].min() < 20  # NumPy and pandas alone take more than the first
