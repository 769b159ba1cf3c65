import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, lfilter, sosfilt
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from lagspec import DynamicPCA
from lagspec.checks import DataWarning
from lagspec.papers.dca.models import FactorModel, delayed_model, paper_model
from lagspec.spectral.estimator import AS_PRINTED
from lagspec.spectral.loss import information_loss
from lagspec.spectral.spectrum import frequency_grid


def excess_loss(fit, model):
    (grid, shares), (d, q) = frequency_grid(128, True), model.loadings.shape
    return (
        information_loss(fit.frequency_response(grid), model.transfer(grid), model.noise_sd**2, shares)
        / ((d - q) * model.noise_sd**2)
        - 1
    )


@pytest.fixture
def x(rng):
    return delayed_model(30, 2, 10, rng).sample(600, rng) + 5


@pytest.mark.parametrize(
    ("make", "q", "s", "n_times", "given", "bound"),
    [
        (paper_model, 5, 10, 500, True, 0.01),
        (delayed_model, 2, 20, 1000, True, 0.03),
        (paper_model, 5, 10, 1000, False, 0.03),
        (delayed_model, 2, 20, 1000, False, 0.03),
    ],
)
def test_loss_is_near_the_optimum(make, q, s, n_times, given, bound, rng):
    models, estimator = [make(100, q, s, rng) for _ in range(5)], DynamicPCA(q, s) if given else DynamicPCA()
    assert 0 < np.mean([excess_loss(estimator.fit(m.sample(n_times, rng)), m) for m in models]) < bound


@pytest.mark.parametrize("standardize", [False, True])
def test_auto_finds_the_factors_and_the_support(standardize, rng):
    fits = [
        DynamicPCA(standardize=standardize).fit(delayed_model(200, 2, 20, rng).sample(1000, rng)) for _ in range(10)
    ]
    assert np.mean([fit.n_components_ == 2 for fit in fits]) >= 0.9
    assert np.mean([2 * (fit.support_ < 20).sum() / (20 + len(fit.support_)) for fit in fits]) >= 0.95


@pytest.mark.parametrize("strength", [1.0, 0.1])
def test_data_without_sparse_structure_get_a_dense_answer(strength, rng):
    model = FactorModel(strength * rng.standard_normal((80, 1)), np.zeros((80, 1), int), 0.5, 1.0)
    assert len(DynamicPCA().fit(model.sample(1000, rng)).support_) == 80


@pytest.mark.parametrize("settings", [{"n_components": 3, "n_nonzero": 30}, {}])
def test_many_standardised_series_with_white_factors_and_coloured_noise(settings, rng):
    x = lfilter([0.4], [1, -0.6], rng.standard_normal((600, 5000)), axis=0)
    loadings = rng.choice([-1, 1], (30, 3)) * rng.uniform(0.5, 1, (30, 3))
    x[:, 100:130] += FactorModel(loadings, rng.integers(0, 4, (30, 3)), 0, 0).sample(600, rng)
    tracemalloc.start()
    fit = DynamicPCA(standardize=True, **settings).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(fit.support_, np.arange(100, 130))
    assert peak < 4 * 5000**2  # less than one d × d matrix in single precision


def test_cutoff_zero_is_ordinary_pca(x):
    ours, theirs = DynamicPCA(3, None, cutoff=0).fit(x), PCA(3).fit(x)
    assert_allclose(ours.inverse_transform(ours.transform(x)), theirs.inverse_transform(theirs.transform(x)))
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-5)


def test_dense_method_reconstructs_at_least_as_well_as_freqdom(reference):
    x = pd.read_csv(reference / "freqdom_demo_X.csv")
    assert 1 - DynamicPCA(1, None, cutoff=14, window="bartlett").fit(x).score(x) <= 0.1165


@pytest.mark.parametrize("settings", [{}, {"cutoff": 4, "n_frequencies": 21, **AS_PRINTED}])
def test_frames_keep_their_labels_and_real_series_stay_real(settings, x):
    frame = pd.DataFrame(x, pd.bdate_range("2020", periods=600)).add_prefix("s")
    fit = pickle.loads(pickle.dumps(DynamicPCA(2, 10, **settings).fit(frame[::-1])))
    rebuilt = fit.inverse_transform(scores := fit.transform(frame[frame.columns[::-1]]))
    assert set(scores.dtypes) == set(rebuilt.dtypes) == {np.dtype(float)}
    assert rebuilt.index.equals(frame.index)
    assert_allclose(rebuilt.mean(), frame.mean(), atol=0.05)
    assert fit.score(frame) == pytest.approx(1 - ((frame - rebuilt) ** 2).sum().sum() / (600 * frame.var(ddof=0).sum()))


def test_complex_series_are_compressed(rng):
    source, noise = (rng.standard_normal(shape) + 1j * rng.standard_normal(shape) for shape in (1003, (1000, 12)))
    x = 0.1 * noise
    x[:, :4] += np.column_stack([np.exp(1j * k) * source[k : k + 1000] for k in range(4)])
    fit = DynamicPCA().fit(x)
    assert (fit.n_components_, list(fit.support_)) == (1, [0, 1, 2, 3])
    assert fit.score(x) > 0.95


def test_a_part_has_the_same_scores_as_the_whole_away_from_its_ends(x):
    fit = DynamicPCA(2, 10).fit(x)
    reach = fit.filter_lags_[-1]
    assert_allclose(fit.transform(x[100:400])[reach:-reach], fit.transform(x)[100 + reach : 400 - reach], atol=1e-12)


@pytest.mark.parametrize("scale", [1e-30, 1e-8, 1e20])
def test_order_and_scale_of_the_columns_do_not_matter(scale, x, rng):
    order = rng.permutation(30)
    plain, other = DynamicPCA().fit(x), DynamicPCA().fit(scale * x[:, order])
    assert_array_equal(np.sort(order[other.support_]), plain.support_)
    assert_allclose(other.transform(scale * x[:, order]) / scale, plain.transform(x), atol=1e-6)


def test_standardising_removes_each_column_s_units(x):
    units = np.where(np.arange(30) == 3, 1e6, 1)
    assert_allclose(*(DynamicPCA(standardize=True).fit_transform(data) for data in (x, x * units)), atol=1e-5)


def test_components_are_ordered_and_explain_what_they_claim(x):
    fit = DynamicPCA(2, 10).fit(x)
    assert fit.explained_variance_[0] > fit.explained_variance_[1]
    assert_allclose(fit.transform(x).var(axis=0), fit.explained_variance_, rtol=0.1)
    assert fit.explained_variance_ratio_.sum() == pytest.approx(fit.score(x), abs=1e-5)
    assert (fit.explained_by_frequency_.sum(axis=1) < 1).all()


def test_the_earlier_series_has_the_positive_lead(rng):
    source = rng.standard_normal(3002)
    frame = pd.DataFrame({"early": source[2:], "late": 2 * source[:-2]}) + 0.1 * rng.standard_normal((3000, 2))
    table = DynamicPCA(1, None, cutoff=32, sampling_rate=100).fit(frame).loadings(6).set_index("series")
    assert table.loc["early", "lead"] == pytest.approx(0.02, rel=0.05)
    assert table.loc["late", "strength"] == pytest.approx(2 / 5**0.5, rel=0.02)


@pytest.mark.parametrize("n_nonzero", ["auto", 5])
def test_a_band_picks_its_own_series_and_passes_only_itself(n_nonzero, rng):
    x = rng.standard_normal((4000, 150))
    for columns, band, size in ((slice(0, 5), (8, 12), 6), (slice(5, 10), (30, 40), 12)):
        x[:, columns] += (
            size * sosfilt(butter(6, band, "bandpass", fs=100, output="sos"), rng.standard_normal(4000))[:, None]
        )
    fit = DynamicPCA(1, n_nonzero, sampling_rate=100, band=(8, 12)).fit(x)
    power = np.abs(np.fft.rfft(fit.transform(x)[:, 0])) ** 2
    assert list(fit.support_) == [0, 1, 2, 3, 4]
    assert 8 <= fit.frequencies_.min() < fit.frequencies_.max() <= 12
    assert power[280:520].sum() > 0.99 * power.sum()


def test_recordings_are_filtered_apart(x):
    fit = DynamicPCA(2, 10).fit([x[:200], x[200:]])
    assert_allclose(fit.transform([x[:200], x[200:]])[1], fit.transform(x[200:]))


def test_a_pipeline_gets_the_rows_in_the_order_given(x):
    frame = pd.DataFrame(x, pd.bdate_range("2020", periods=600))
    target = DynamicPCA(2, 10).fit_transform(frame).sum(axis=1)
    newest_first = frame[::-1]
    pipeline = make_pipeline(DynamicPCA(2, 10), Ridge()).fit(newest_first, target[::-1])
    assert pipeline.score(newest_first, target[::-1]) > 0.999


def test_an_mne_object_gives_its_sampling_rate_unless_one_is_given(x):
    import mne

    raw = mne.io.RawArray(x.T, mne.create_info(30, 200.0, "eeg"), verbose=False)
    assert DynamicPCA(2, 10).fit(raw).frequencies_[-1] == 100
    assert DynamicPCA(2, 10, sampling_rate=1).fit(raw).frequencies_[-1] == 0.5
    assert DynamicPCA(2, 10, band=(20, 40)).fit(raw).loadings()["frequency"].between(20, 40).all()


def test_constant_duplicate_and_missing_columns_give_finite_results(x):
    x = np.column_stack([x, np.full(600, 0.1), x[:, 0]])
    x[:200, 4] = x[300, 5] = np.nan
    with pytest.warns(DataWarning, match="201 values are missing"):
        fit = DynamicPCA(standardize=True).fit(x)
    rebuilt = fit.inverse_transform(fit.transform(x))
    assert np.isfinite(rebuilt).all()
    assert_allclose(rebuilt[:, 30], 0.1)
    assert_allclose(rebuilt[:, 31], rebuilt[:, 0])


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("shape", [(50, 1), (15, 300), (12, 2)])
@pytest.mark.parametrize("size", [0, 1])
def test_one_exact_factor_is_rebuilt_in_degenerate_shapes(size, shape, causal, rng):
    data = 3 + size * np.outer(rng.standard_normal(shape[0]), rng.uniform(1, 2, shape[1]))
    fit = DynamicPCA(1, causal=causal).fit(data)
    assert_allclose(fit.inverse_transform(fit.transform(data)), data, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 31}, "n_components"),
        ({"n_components": 3, "n_nonzero": 2}, "n_nonzero"),
        ({"cutoff": 600}, "below the number of rows"),
        ({"band": (0.2, 0.7)}, "half the sampling rate"),
        ({"window": "tukey"}, "parzen"),
        ({"standardize": "yes"}, "standardize"),
        ({"band": (0.1, 0.2), "causal": True}, "later rows"),
    ],
)
def test_impossible_settings_are_named(settings, message, x):
    with pytest.raises(ValueError, match=message):
        DynamicPCA(**settings).fit(x)


def test_prices_are_called_non_stationary(x):
    with pytest.warns(DataWarning, match="non-stationary"):
        DynamicPCA().fit((x - 5).cumsum(axis=0))
