import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from lagspec import VAR, VARProcess, load, plots

NAMES = [r"$\frac$", "_hidden", "US$ and HK$"]
PROCESS = VARProcess([[0.5, 0, 0], [0.6, 0.3, 0], [0, 0.6, 0.2]], names=NAMES, sampling_rate=128)


def texts(figure):
    figure.savefig(io.BytesIO(), dpi=20)  # text read as mathematics would fail here
    return " ".join(text.get_text() for text in figure.findobj(Text))


def test_names_are_drawn_as_text():
    for figure in (
        plots.plot_connectedness(PROCESS.connectedness()),
        plots.plot_connectedness(PROCESS.connectedness(bands=[(0, 8), (8, 64)])),
        plots.plot_spectral(PROCESS.spectral("granger")),
        plots.plot_spectral(PROCESS.spectral("coherence"), band=(8, 12)),
        plots.plot_power(PROCESS.power_spectrum()),
    ):
        shown = texts(figure)
        assert r"US\$ and HK\$" in shown
        assert "_hidden" in shown


def test_sources_stand_in_columns():
    spectra = PROCESS.spectral("pdc")
    axes = plots.plot_spectral(spectra).axes[3]
    assert axes.get_title().endswith("→ _hidden")
    assert_allclose(axes.lines[0].get_xydata(), np.column_stack([spectra.frequencies, spectra[:, 1, 0]]))
    spill = PROCESS.connectedness()
    assert plots.plot_connectedness(spill).axes[0].images[0].get_array()[1, 0] == spill.table.iloc[1, 0] > 10


def test_an_unknown_series_is_named():
    with pytest.raises(ValueError, match="no series named 'Oz'"):
        plots.plot_power(PROCESS.power_spectrum(), ["Oz"])


def test_responses_have_bands_unless_the_model_was_loaded(tmp_path):
    model = VAR(None).fit(PROCESS.simulate(100, random_state=0))
    band = model.response_interval(5, "generalized", shocks=[NAMES[0]], random_state=0)
    figure = plots.plot_responses(model, NAMES[0], 5, series=NAMES[1:])
    heights = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose([heights.min(), heights.max()], [band.lower[:, 1].min(), band.upper[:, 1].max()])
    assert "90% band" in texts(figure)
    model.save(tmp_path / "model.npz")
    assert "band" not in texts(plots.plot_responses(load(tmp_path / "model.npz"), NAMES[0]))


def test_rolling_connectedness_is_drawn_by_date():
    series = PROCESS.simulate(60, random_state=0).set_axis(pd.period_range("1980", periods=60, freq="Q"))
    rolling = VAR(None).rolling_connectedness(series, 40)
    figure = plots.plot_rolling_connectedness(rolling)
    assert_allclose(figure.axes[0].lines[0].get_ydata(), rolling["total"])
    assert r"US\$ and HK\$" in texts(figure)
    assert "1992" in texts(figure)
    assert len(plots.plot_rolling_connectedness(rolling, []).axes) == 1
