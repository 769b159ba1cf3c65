import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from lagspec import VAR, DynamicPCA, plots
from lagspec.papers.dca.models import delayed_model

NAMES = [r"$\frac$", "_hidden", "US$ and HK$", "d", "e", "f"]


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        delayed_model(6, 1, 6, rng).sample(400, rng), pd.period_range("1980", periods=400, freq="M"), NAMES
    )


def texts(figure):
    figure.savefig(io.BytesIO(), dpi=20)  # text read as mathematics would fail here
    return " ".join(text.get_text() for text in figure.findobj(Text))


def test_var_plots_draw_names_as_text(frame):
    model = VAR(lags="auto", max_lags=4).fit(frame)
    for figure in (
        plots.plot_coefficients(model, dict(zip(NAMES, "xyxyxy", strict=True))),
        plots.plot_network(model.network()),
        plots.plot_forecast(frame, model.forecast_interval(5)),
        plots.plot_responses(model, "d"),
    ):
        assert r"US\$ and HK\$" in texts(figure)
    assert "penalty alpha" in texts(plots.plot_tuning(model))
    assert "No edges" in texts(plots.plot_network(model.network().head(0)))


def test_coefficients_have_targets_in_rows(frame):
    model = VAR(None, standardize=False).fit(frame)
    assert_allclose(plots.plot_coefficients(model).axes[0].images[0].get_array(), model.coefs_[0])


def test_component_plots_draw_names_as_text(frame, rng):
    model = DynamicPCA(1, None, sampling_rate=2).fit(frame)
    assert "_hidden" in texts(plots.plot_loadings(model))
    assert "_hidden" in texts(plots.plot_filters(model, 6))
    assert "_hidden" in texts(plots.plot_reconstruction(model, frame, NAMES[:2]))
    assert "Hz" in texts(plots.plot_eigenvalues(model))
    assert "loading strength" in texts(plots.plot_brain(model, rng.uniform(-40, 40, (6, 3))))
    with pytest.raises(ValueError, match="coordinates"):
        plots.plot_brain(model, np.zeros((2, 3)))
