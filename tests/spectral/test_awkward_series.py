"""The defaults, on series that differ from the model as real ones do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lagspec import DynamicPCA, load, plots
from lagspec.benchmarks.calibration.components import SCENARIOS
from lagspec.benchmarks.calibration.scenario import run_scenario
from lagspec.checks import DataWarning
from lagspec.papers.dca.models import delayed_model
from lagspec.spectral.estimator import AS_PRINTED

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


@pytest.fixture
def x(rng):
    return delayed_model(30, 2, 10, rng).sample(600, rng)


def rebuilt(fit, data):
    return fit.inverse_transform(fit.transform(data))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.design)
def test_the_first_runs_of_each_design_keep_its_promises(scenario):
    table = run_scenario(scenario, trials=3)
    assert (table["verdict"] == "kept").all(), table


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("size", [-300, 1e6, 9.97e36])
def test_one_huge_cell_changes_neither_the_fit_nor_the_scores(size, dtype, x):
    x = x.astype(dtype)
    clean = DynamicPCA().fit(x)
    spoilt = x.copy()
    spoilt[100, 3] = size
    with pytest.warns(DataWarning, match="far beyond .* missing: 1, in '3'"):
        fit = DynamicPCA().fit(spoilt)
    assert_array_equal(fit.support_, clean.support_)
    assert_allclose(fit.transform(spoilt), clean.transform(x), atol=0.5)
    assert fit.score(spoilt) == pytest.approx(clean.score(x), abs=0.002)
    assert "1 wild value" in fit.summary()
    assert spoilt[100, 3] == dtype(size)


def test_the_printed_method_takes_the_data_as_they_come(x):
    x[100, 20] = 1e4
    x[:, 21] *= 1000
    fit = DynamicPCA(2, 6, cutoff=2, n_frequencies=8, **AS_PRINTED).fit(x)
    assert {20, 21} <= set(fit.support_)
    assert_array_equal(fit.scale_, 1)


def test_spikes_that_recur_in_several_series_are_a_component(rng):
    x = rng.standard_normal((3000, 20))
    x[rng.choice(3000, 40, replace=False), :5] += 30
    fit = DynamicPCA().fit(x)
    assert list(fit.support_) == [0, 1, 2, 3, 4]
    assert fit.transform(x).max() > 60


def test_an_event_in_many_series_at_once_reaches_the_scores(x):
    fit = DynamicPCA(2, 10, cutoff=0).fit(x)
    assert_allclose(fit.transform(fit.mean_ + 1000 * (x[:1] - fit.mean_)), 1000 * fit.transform(x[:1]))


@pytest.mark.parametrize("column", [3, 20])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_series_in_other_units_is_rescaled_and_named(column, unit, x):
    units = np.where(np.arange(30) == column, unit, 1)
    clean = DynamicPCA().fit(x)
    fit = DynamicPCA().fit(x * units)
    assert_array_equal(fit.support_, clean.support_)
    assert list(np.flatnonzero(fit.scale_ != 1)) == [column]
    assert np.std(rebuilt(fit, x * units) / units - rebuilt(clean, x)) < 0.1
    assert f"units differ from the others': '{column}'" in fit.summary()


def test_gaps_do_not_weaken_a_series_loadings(x):
    clean = DynamicPCA(2, 10).fit(x)
    strongest = np.square(clean.filters_).sum(axis=(0, 2)).argsort()[-3]
    late = x.copy()
    late[:360, strongest] = np.nan
    fit = DynamicPCA(2, 10).fit(late)
    assert np.linalg.norm(fit.filters_[:, strongest]) == pytest.approx(
        np.linalg.norm(clean.filters_[:, strongest]), rel=0.1
    )
    error = rebuilt(fit, late)[:360, strongest] - x[:360, strongest]
    assert error.var() < 0.2 * x[:, strongest].var()


@pytest.mark.parametrize("data", [np.ones((50, 4)), np.random.default_rng(0).standard_normal((500, 50))])
def test_independent_series_have_no_component(data, tmp_path):
    frame = pd.DataFrame(data).add_prefix("s")
    with pytest.warns(DataWarning, match="no common component"):
        DynamicPCA().fit(frame).save(tmp_path / "model.npz")
    fit = load(tmp_path / "model.npz")
    assert fit.n_components_ == 0
    assert "no common component" in fit.summary()
    assert fit.transform(frame).shape == (len(frame), 0)
    assert_allclose(rebuilt(fit, frame), np.tile(data.mean(axis=0), (len(data), 1)))
    assert fit.score(frame) == 0
    assert fit.loadings().empty
    for plot in (plots.plot_eigenvalues, plots.plot_filters, plots.plot_loadings):
        assert "no common component" in plot(fit).axes[0].texts[0].get_text()


def test_one_related_pair_among_many_series_is_a_component(rng):
    x = rng.standard_normal((200, 100))
    x[:, :2] = (x[:, :2] + 3 * rng.standard_normal((200, 1))) / 10**0.5
    assert DynamicPCA().fit(x).n_components_ == 1


def test_a_shared_season_is_a_component(rng):
    x = rng.standard_normal((240, 4)) + 3 * np.sin(2 * np.pi * np.arange(240) / 12)[:, None]
    assert DynamicPCA().fit(x).loadings()["frequency"].iloc[0] == pytest.approx(1 / 12, abs=0.02)


@pytest.mark.parametrize(
    ("band", "frequency", "message"),
    [(None, 51, "between 0 and 50"), (None, -1, "between 0 and 50"), ((8, 12), 20, "fitted band")],
)
def test_a_frequency_that_was_not_fitted_is_refused(band, frequency, message, x):
    with pytest.raises(ValueError, match=message):
        DynamicPCA(2, 10, sampling_rate=100, band=band).fit(x).loadings(frequency)


def test_a_low_frequency_has_leads_on_a_coarse_grid(x):
    assert DynamicPCA(2, 10, cutoff=4, sampling_rate=500).fit(x).loadings(10)["lead"].notna().all()


@pytest.mark.parametrize("frequency", [0.1, -0.1, 0.9])
def test_a_complex_series_lead_is_the_same_at_negative_frequencies(frequency, rng):
    source = rng.standard_normal(2002) + 1j * rng.standard_normal(2002)
    x = np.column_stack([1j * source[2:], 2 * source[:-2]]) + 0.1 * rng.standard_normal((2000, 2))
    assert DynamicPCA(1, None, cutoff=16).fit(x).loadings(frequency)["lead"][0] == pytest.approx(2, abs=0.25)


def test_fred_md_is_standardised_and_its_count_is_steady(fred):
    fits = [DynamicPCA().fit(fred[:year]) for year in ("1999", "2007", "2019", "2023")]
    counts = [fit.n_components_ for fit in fits]
    assert min(counts) >= 4
    assert max(counts) - min(counts) <= 2
    standardised = DynamicPCA(standardize=True).fit(fred[:"1999"])
    assert_allclose(fits[0].explained_variance_ratio_, standardised.explained_variance_ratio_)


def test_wind_at_one_station_in_other_units_gives_the_same_fit(wind):
    units = np.append(1000, np.ones(11))
    assert_allclose(DynamicPCA().fit(wind * units).transform(wind * units), DynamicPCA().fit_transform(wind), atol=0.2)


def test_eeg_shows_its_alpha_rhythm_despite_a_burst_and_a_bad_channel(eeg, rng):
    spoilt = eeg.copy()
    spoilt[3000:3256] *= 50
    spoilt[:, 5] = 1000 * eeg.std() * rng.standard_normal(len(eeg))
    fit = DynamicPCA(3, sampling_rate=128).fit(spoilt)
    clean = DynamicPCA(3, sampling_rate=128).fit(eeg)
    assert fit.loadings()["frequency"].iloc[0] == pytest.approx(10, abs=1)
    assert fit.score(eeg) == pytest.approx(clean.score(eeg), abs=0.06)
