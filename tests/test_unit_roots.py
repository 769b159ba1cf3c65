import numpy as np
import pytest
from scipy.signal import lfilter

from lagspec.unit_roots import wandering


@pytest.mark.parametrize("kind", ["noise", "walk", "shift", "swell", "late walk", "persistent"])
def test_long_series_get_the_verdict_of_all_their_rows(kind, rng):
    n_rows = 20_000
    noise = rng.standard_normal(n_rows)
    steps = np.arange(n_rows)
    series = {
        "noise": noise,
        "walk": noise.cumsum(),
        "shift": noise + 1000 * (steps > 0.97 * n_rows),
        "swell": noise + 5000 * np.exp(-np.square((steps - 7000) / 150)),
        "late walk": np.where(steps > 0.9 * n_rows, 10 * (noise * (steps > 0.9 * n_rows)).cumsum(), noise),
        "persistent": lfilter([1], [1, -0.99], noise),
    }[kind]
    slope = np.polyfit(series[:-1], series[1:], 1)[0]
    values = np.column_stack([series, rng.standard_normal(n_rows)])
    assert wandering(values[1:], values[:-1], n_rows - 1).tolist() == [(n_rows - 1) * (slope - 1) > -20.7, False]
