from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
import statsmodels.api as sm
from scipy.special import chdtri, ndtri
from scipy.stats import false_discovery_control, kstest
from sklearn.metrics import roc_auc_score

from lagspec import VAR, NetworkRefused, Sparse, group_network, read_series
from lagspec.benchmarks.calibration import networks as designs
from lagspec.benchmarks.calibration.scenario import run_scenario
from lagspec.checks import DataWarning
from lagspec.data.adhd import pinned_scans
from lagspec.data.examples import fetch_example
from lagspec.data.transforms import transform_series
from lagspec.papers.var.models import sample_noise, sample_var
from lagspec.plots import plot_network
from lagspec.var.inference.discoveries import benjamini_hochberg

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")

A_DRIVES_B = np.array([[0.3, 0, 0], [0.6, 0.3, 0], [0, 0, 0.3]])
SCENARIOS = {(scenario.method, scenario.design): scenario for scenario in designs.SCENARIOS}


def quick(data, lags=1, **settings):
    return VAR(Sparse(alpha=0.1), lags, **settings).fit(data)


def named(values):
    return pd.DataFrame(values, columns=list("abcdefghij")[: values.shape[1]])


def pairs(edges):
    return list(zip(edges["source"], edges["target"], strict=True))


@pytest.fixture(scope="module")
def scans(mirror):
    return [scan.to_numpy()[:170] for _, _, scan in pinned_scans(mirror, "power264")]


def regions_of_different_subjects(scans, n_subjects, n_regions, rng):
    regions = rng.choice(264, n_regions, replace=False)
    return [
        np.column_stack([scans[subject][:, region] for subject, region in zip(subjects, regions, strict=True)])
        for subjects in np.transpose([rng.permutation(len(scans))[:n_subjects] for _ in regions])
    ]


@pytest.mark.parametrize(
    ("method", "design"),
    [
        ("network", "160 series, 120 rows, GARCH"),
        ("network", "own lag 0.9, edges of 0.1"),
        ("network", "growing season"),
        ("network", "curved trends"),
        ("network", "shift in the mean"),
        ("network", "100 recordings of 10 rows, correlated"),
        ("network", "edges at lag 2, fitted with 1"),
        ("network", "outlying cells"),
        ("network", "a tenth missing"),
        ("network, by pair", "GARCH"),
        ("instantaneous_network", "100 series, 200 rows"),
        ("group_network", "30 subjects, correlated"),
        ("group_network, two groups", "15 against 30 subjects"),
    ],
)
def test_false_discoveries_are_controlled_with_power_to_spare(method, design):
    rates = run_scenario(SCENARIOS[method, design], trials=10).set_index("rate")
    assert rates.loc["refused", "mean"] == 0
    assert rates.loc["FDR", "mean"] <= 0.1 + 2 * rates.loc["FDR", "standard_error"]
    assert rates.loc["power", "mean"] >= rates.loc["power", "low"]


@pytest.mark.parametrize(
    "design",
    [
        lambda rng: designs.persistent(rng, 30, 600, 0.95),
        lambda rng: designs.persistent(rng, 20, 500, 1),
        lambda rng: designs.counts(rng, 0.1),
        designs.squared_returns,
        lambda rng: (sample_noise("garch", (190, 60), rng), None),
    ],
    ids=["persistent", "walks", "counts", "squares", "volatile rows of high leverage"],
)
def test_small_p_values_are_no_commoner_than_chance_without_edges(design, rng):
    p_values = np.concatenate([quick(design(rng)[0]).network(1)["p_value"] for _ in range(15)])
    assert np.mean(p_values < 0.01) < 0.01 + 2 * np.sqrt(0.01 / len(p_values))


def test_white_noise_has_nearly_uniform_p_values(rng):
    p_values = np.concatenate([quick(rng.standard_normal((400, 15))).network(1)["p_value"] for _ in range(10)])
    assert kstest(p_values, "uniform").statistic < 0.04


def test_the_procedure_is_scipy_s(rng):
    p_values = rng.random(300) ** 4
    assert set(benjamini_hochberg(p_values, 0.1)) == set(np.flatnonzero(false_discovery_control(p_values) <= 0.1))


def test_long_samples_give_the_tests_of_statsmodels(rng):
    coefs = np.array([0.5 * np.eye(4) + 0.03 * np.eye(4, k=1), -0.2 * np.eye(4) + 0.02 * np.eye(4, k=-2)])
    series = sample_var(coefs, 20_000, rng, "correlated") * [1, 10, 100, 0.1]
    theirs = sm.tsa.VAR(series).fit(2)
    model = VAR(None, 2).fit(series)

    edges = model.network(1, self_loops=True)
    cells = (1 + 4 * (edges["lag"] - 1) + edges["source"], edges["target"])
    np.testing.assert_allclose(edges["weight"], theirs.params[cells], atol=0.1 * theirs.stderr[cells].max(), rtol=0.01)
    between = (edges["source"] != edges["target"]).to_numpy()
    scores = -ndtri(edges["p_value"] / 2)
    np.testing.assert_allclose(scores[between], np.abs(theirs.tvalues[cells])[between], rtol=0.04, atol=0.05)

    edges = model.network(1, by="pair")
    walds = [theirs.test_causality(target, source, kind="wald").test_statistic for source, target in pairs(edges)]
    assert len(edges) == edges.attrs["n_tests"] == 12
    np.testing.assert_allclose(chdtri(2, edges["p_value"]), walds, rtol=0.08, atol=0.1)


@pytest.mark.parametrize("structure", [None, "auto", "ridge", "low-rank", Sparse(alpha=10), Sparse(radius=0.1)])
def test_the_network_does_not_depend_on_the_fit(structure, rng):
    series, _ = designs.weekends(rng)
    edges = VAR(structure).fit(series).network()
    assert len(edges) >= 20
    pd.testing.assert_frame_equal(edges, quick(series).network(), rtol=1e-2)


def test_few_rows_are_tested_after_any_structure(rng):
    assert VAR("low-rank").fit(rng.standard_normal((40, 50))).network().attrs["n_tests"] == 50 * 49
    with pytest.raises(NetworkRefused, match="too few to test"):
        quick(rng.standard_normal((8, 3))).network()


def test_more_lags_are_taken_where_they_are_needed(rng):
    series, _ = designs.late_edges(rng)
    for model in (quick(series), VAR(lags="auto").fit(series)):
        edges = model.network()
        assert edges.attrs["lags"] == 2
        assert (edges["lag"] == 2).sum() >= 20
    assert (quick(series).network(0.01, by="pair")["lag"] == 2).sum() >= 19


def test_exogenous_series_and_the_trend_setting_are_respected(rng):
    cause = sample_var(np.array([[0.8]]), 500, rng)
    series = cause + rng.standard_normal((500, 6))
    assert len(quick(series).network(0.01)) > 3
    assert VAR(None).fit(series, exog=cause).network(0.01).empty
    series = rng.standard_normal((500, 6)) + np.arange(500)[:, None] / 100
    shares = [(quick(series, trend=trend).network(1)["weight"] > 0).mean() for trend in (False, "auto")]
    assert shares[0] > 0.8 > shares[1]


def test_totals_are_refused_and_duplicates_are_named(rng):
    series = named(sample_var(A_DRIVES_B, 300, rng)).round(3)
    with pytest.raises(NetworkRefused, match=r"'total'\) are exact combinations.*Drop one"):
        quick(series.assign(total=series.sum(axis=1))).network()
    model = quick(series.assign(again=series["c"]))
    with pytest.warns(DataWarning, match="Edges from those series were not tested"):
        edges = model.network(0.01)
    assert pairs(edges) == [("a", "b")]
    assert edges.attrs["untested"] == ["c", "again"]
    assert model.instantaneous_network(1).attrs["n_tests"] == 1


def test_a_spread_beside_the_changes_in_its_rates_is_no_source(rng):
    rates = sample_var(0.9 * np.eye(2), 121, rng)
    changes = np.diff(rates, axis=0)
    followers = np.roll(changes[:, :1], 1, axis=0) + rng.standard_normal((120, 30))
    model = quick(np.column_stack([rates[1:, 0] - rates[1:, 1], changes, followers]), lags=2)
    with pytest.warns(DataWarning, match="almost exact combinations of other lags"):
        edges = model.network()
    assert 0 in edges.attrs["untested"]
    assert 0 not in set(edges["source"])


def test_nearly_collinear_series_of_fred_md_show_no_wild_edge(mirror, tmp_path):
    """Housing permits are almost the sum of their regions. Least squares finds no effect of them on interest rates."""
    series = transform_series(
        read_series(fetch_example("fred_md", tmp_path, mirror=str(mirror), offline=True)), "codes"
    )
    found = pairs(quick(series.loc["1960":"2019"].dropna(axis=1), lags=2).network())
    assert ("PERMITMW", "HOUSTMW") in found
    assert not {("PERMIT", "TB6MS"), ("PERMIT", "GS1"), ("T5YFFM", "GS1")} & set(found)


def test_a_delayed_copy_is_an_edge_and_hides_no_other(rng):
    series = named(sample_var(A_DRIVES_B, 300, rng))
    assert pairs(quick(series.assign(d=series["c"].shift())[1:]).network(0.01)) == [("c", "d"), ("a", "b")]


def test_band_passed_fmri_is_refused_with_the_cause(scans, rng):
    for series in regions_of_different_subjects(scans, 3, 10, rng):
        with pytest.raises(NetworkRefused, match=r"band-pass filtered.*group_network"):
            quick(series).network()


def test_real_series_from_different_years_are_answered_and_share_no_edge(mirror, rng):
    """Hourly loads are seasonal, persistent, heavy-tailed and shifting. A refusal fails this test."""
    loads = pd.read_csv(mirror / "panels/ETTh1.csv", index_col=0).to_numpy()
    n_with_edges = 0
    for _ in range(12):
        firsts = 2000 * rng.permutation(7) + rng.integers(2000)
        series = np.column_stack([loads[first : first + 500, column] for column, first in enumerate(firsts)])
        n_with_edges += not quick(series).network().empty
    assert n_with_edges <= 3


def test_networkx_takes_the_table(rng):
    edges = quick(sample_var(A_DRIVES_B, 300, rng)).network(0.01)
    assert list(edges.columns) == ["source", "target", "lag", "weight", "p_value"]
    assert list(nx.from_pandas_edgelist(edges, edge_attr=True, create_using=nx.DiGraph).edges) == [(0, 1)]


def test_bad_settings_are_named(rng):
    model = quick(rng.standard_normal((50, 3)))
    for call in (model.network, model.instantaneous_network, lambda fdr: group_network([], fdr)):
        with pytest.raises(ValueError, match="fdr must be"):
            call(0)
    with pytest.raises(ValueError, match="by must be"):
        model.network(by="source")


def test_instantaneous_links_are_the_partial_correlations_of_least_squares(rng):
    series, _ = designs.linked(rng, 5, 5000, size=0.05)
    residuals = sm.tsa.VAR(series).fit(1).resid
    edges = quick(series).instantaneous_network(1)
    assert list(edges.columns) == ["source", "target", "weight", "p_value"]
    assert sorted(pairs(edges)) == [(i, j) for i in range(5) for j in range(i + 1, 5)]
    for source, target, weight, p_value in edges.itertuples(index=False):
        theirs = sm.OLS(residuals[:, target], np.delete(residuals, target, axis=1)).fit()
        ratio = theirs.tvalues[source]
        assert weight == pytest.approx(ratio / np.sqrt(ratio**2 + theirs.df_resid), abs=1e-3)
        assert -ndtri(p_value / 2) == pytest.approx(abs(ratio), rel=0.06, abs=0.02)


def test_a_late_series_does_not_link_its_neighbours(rng):
    series, links = designs.linked(rng, 5, 6000, size=0.45)
    series[:4000, 2] = np.nan
    series[rng.random(6000) < 0.02, 0] = np.nan
    assert sorted(pairs(quick(series).instantaneous_network(0.01))) == sorted(map(tuple, np.argwhere(links.T)))


def test_instantaneous_links_find_the_networks_of_netsim(reference):
    areas = []
    for number in range(1, 5):
        series = pd.read_csv(reference / f"netsim/timeseries{number}.csv").to_numpy()
        truth = pd.read_csv(reference / f"netsim/sim{number}_gt_processed.csv", header=None)
        real = {frozenset(pair) for pair in zip(truth[0], truth[1], strict=True)}
        edges = quick(series).instantaneous_network(1)
        areas.append(roc_auc_score([frozenset(pair) in real for pair in pairs(edges)], -edges["p_value"]))
    assert np.mean(areas) >= 0.88


def test_constant_series_have_no_links():
    assert VAR(lags=2).fit(np.ones((100, 3))).instantaneous_network(1).empty


def test_a_group_s_edge_has_its_direction_and_the_weight_of_pooled_least_squares(rng):
    subjects = [sample_var(A_DRIVES_B, 200, rng) for _ in range(12)]
    scaled = np.array([(subject - subject.mean(axis=0)) / subject.std(axis=0) for subject in subjects])
    pooled = sm.OLS(scaled[:, 1:, 1].ravel(), scaled[:, :-1].reshape(-1, 3)).fit()
    edges = group_network(
        [named(10.0**number * subject + number) for number, subject in enumerate(subjects[:12])], 0.01
    )
    assert list(edges.columns) == ["source", "target", "weight", "p_value"]
    assert pairs(edges) == [("a", "b")]
    assert edges["weight"][0] == pytest.approx(pooled.params[0], abs=0.01)


def test_a_difference_is_the_second_label_less_the_first(rng):
    subjects = [named(sample_var(coefs, 200, rng)) for coefs in [A_DRIVES_B, 0.3 * np.eye(3)] * 8]
    subjects[0].iloc[5:9, 0] = np.nan
    subjects[1]["c"] = 1.0
    edges = group_network(subjects, 0.01, groups=["patient", "control"] * 8)
    assert pairs(edges) == [("a", "b")]
    assert edges["weight"][0] > 0.3
    assert edges.attrs["groups"] == ["control", "patient"]
    assert plot_network(edges).axes[0].get_legend().get_texts()[0].get_text() == "higher in patient"


@pytest.mark.parametrize(
    ("n_subjects", "groups", "words"),
    [
        (3, None, "at least 4 subjects"),
        (8, [0] * 6 + [1] * 2, "at least 4 subjects"),
        (8, [0, 1], "one label for each"),
        (9, [0, 1, 2] * 3, "two different labels"),
        (8, [0, None] * 4, "missing label"),
    ],
)
def test_groups_that_cannot_be_compared_are_refused(n_subjects, groups, words, rng):
    with pytest.raises(ValueError, match=words):
        group_network(list(rng.standard_normal((n_subjects, 20, 3))), groups=groups)


def test_band_passed_fmri_shows_no_group_edge_where_there_is_none(scans, rng):
    n_with_edges = np.zeros(3)
    for _ in range(30):
        unrelated = regions_of_different_subjects(scans, 60, 20, rng)
        mixing = np.eye(20) + rng.normal(0, 0.4, (20, 20))
        regions = rng.choice(264, 20, replace=False)
        split = group_network([scan[:, regions] for scan in scans], groups=rng.permutation(len(scans)) % 2)
        mixed = group_network([subject @ mixing for subject in unrelated])
        n_with_edges += [not edges.empty for edges in (group_network(unrelated), mixed, split)]
    assert n_with_edges.max() <= 5


def test_an_edge_planted_in_band_passed_fmri_is_found(scans, rng):
    subjects = np.array(regions_of_different_subjects(scans, 60, 10, rng))
    subjects /= subjects.std(axis=1, keepdims=True) + 1e-12
    subjects[:, 1:, 1] += 0.5 * subjects[:, :-1, 0]
    assert pairs(group_network(subjects, 0.01)) == [(0, 1)]


def test_links_without_a_direction_are_drawn_without_arrows(rng):
    axes = plot_network(quick(designs.linked(rng, 5, 500)[0]).instantaneous_network()).axes[0]
    assert {type(edge.get_arrowstyle()).__name__ for edge in axes.patches} == {"Curve"}
    assert axes.get_legend().get_texts()[0].get_text() == "move together"


def test_a_network_that_cannot_fit_in_memory_is_refused_at_once(rng, monkeypatch):
    model = VAR(Sparse(alpha=1.0)).fit(rng.standard_normal((30, 1200)))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**26))
    with pytest.raises(MemoryError, match="A network of 1200 series needs"):
        model.network()


def test_the_redefinition_of_money_in_2020_makes_no_edges(mirror, tmp_path):
    series = transform_series(
        read_series(fetch_example("fred_md", tmp_path, mirror=str(mirror), offline=True)), "codes"
    )
    edges = VAR("sparse").fit(series).network()
    assert len(edges) > 20
    assert (edges["target"] == "M1SL").sum() <= 1
