import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.decomposition import PCA

from lagspec import DynamicPCA
from lagspec.papers.dca.models import delayed_model

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


@pytest.fixture
def x(rng):
    return delayed_model(20, 2, 12, rng).sample(800, rng)


def test_neither_scores_nor_reconstructions_use_a_later_row(x, rng):
    fit = DynamicPCA(causal=True).fit(x[:500])
    x[rng.random(x.shape) < 0.05] = np.nan
    x[640, 2] = 1e9
    scores = fit.transform(x)
    rebuilt = fit.inverse_transform(scores)
    assert fit.filter_lags_[-1] >= 2
    for end in (1, 7, 640, 641, 700):
        assert_allclose(fit.transform(x[:end]), scores[:end], atol=1e-9)
        assert_allclose(fit.inverse_transform(scores[:end]), rebuilt[:end], atol=1e-9)


def test_without_lags_it_is_ordinary_pca(x):
    fit = DynamicPCA(3, None, cutoff=0, causal=True).fit(x)
    assert_allclose(fit.transform(x), PCA(3).fit_transform(x), atol=1e-6)


def test_a_general_optimiser_finds_no_better_score(rng):
    x = delayed_model(5, 1, 5, rng).sample(1500, rng)
    x -= x.mean(axis=0)
    fit = DynamicPCA(1, None, causal=True).fit(x)

    def unexplained(weights):
        lagged = np.column_stack([np.pad(x @ weights, (lag, 0))[: len(x)] for lag in fit.filter_lags_])
        return np.linalg.lstsq(lagged, x)[1].sum() / np.square(x).sum()

    least = min(minimize(unexplained, start).fun for start in np.eye(5))
    assert 1 - fit.score(x) == pytest.approx(least, abs=1e-3)


@pytest.mark.parametrize("is_complex", [False, True])
def test_scores_are_uncorrelated_and_ordered_and_beat_static_pca(is_complex, x, rng):
    if is_complex:
        x = x * np.exp(2j * np.pi * rng.random(20))
    fit = DynamicPCA(2, causal=True).fit(x[:600])
    covariance = np.cov(fit.transform(x[:600]).T)
    assert abs(covariance[0, 1]) < 1e-6 * abs(covariance[0, 0])
    assert abs(covariance[0, 0]) > abs(covariance[1, 1])
    assert fit.explained_variance_ratio_.sum() == pytest.approx(fit.score(x[:600]), abs=1e-5)
    assert fit.score(x[600:]) > DynamicPCA(2, cutoff=0).fit(x[:600]).score(x[600:]) + 0.05


def held_out_gain(data, n_components):
    cut = 3 * len(data) // 4
    causal = DynamicPCA(n_components, causal=True).fit(data[:cut])
    static = DynamicPCA(n_components, cutoff=0).fit(data[:cut])
    return causal.score(data[cut:]) - static.score(data[cut:])


def test_it_explains_more_of_later_fred_md_than_static_pca(fred):
    assert held_out_gain(fred[:"2019"], 4) > 0.03


def test_it_explains_more_of_later_eeg_and_wind_than_static_pca(eeg, wind):
    assert held_out_gain(eeg, 2) > 0
    assert held_out_gain(wind, 1) > 0
