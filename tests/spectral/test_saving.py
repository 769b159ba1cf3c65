import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from lagspec import DynamicPCA, plots
from lagspec.papers.dca.models import delayed_model
from lagspec.spectral.estimator import AS_PRINTED
from lagspec.storage import load


@pytest.fixture
def frame(rng):
    return pd.DataFrame(delayed_model(12, 2, 6, rng).sample(400, rng), pd.bdate_range("2020", periods=400))


def pixels(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"causal": True},
        {"n_components": np.int64(2), "n_nonzero": None, "standardize": True, "sampling_rate": 100, "band": (8, 20)},
        {"n_components": 2, "n_nonzero": 6, "cutoff": 4, "n_frequencies": 10, **AS_PRINTED},
    ],
)
@pytest.mark.parametrize("phase", [1, 1j])
def test_a_loaded_model_gives_the_same_results(settings, phase, frame, tmp_path):
    frame = phase * frame.add_prefix("série ")
    fit = DynamicPCA(**settings).fit(frame)
    fit.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    scores = fit.transform(frame)
    assert_frame_equal(loaded.transform(frame), scores)
    assert_frame_equal(loaded.inverse_transform(scores), fit.inverse_transform(scores))
    assert_frame_equal(loaded.loadings(), fit.loadings())
    assert loaded.score(frame) == pytest.approx(fit.score(frame), rel=1e-12)
    assert loaded.summary() == fit.summary()
    assert loaded.get_params() == fit.get_params()


def test_a_loaded_model_draws_the_same_plots(frame, tmp_path):
    fit = DynamicPCA(1, sampling_rate=5).fit(frame)
    fit.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    for plot in (plots.plot_eigenvalues, plots.plot_loadings, plots.plot_filters):
        assert_array_equal(pixels(plot(loaded)), pixels(plot(fit)))


def test_the_file_does_not_grow_with_the_data(rng, tmp_path):
    model = delayed_model(12, 2, 6, rng)
    for n_times in (200, 20_000):
        DynamicPCA(2, 6, cutoff=8).fit(model.sample(n_times, rng)).save(tmp_path / str(n_times))
    assert (tmp_path / "20000").stat().st_size < 1.1 * (tmp_path / "200").stat().st_size
