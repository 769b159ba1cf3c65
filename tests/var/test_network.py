import networkx as nx
import numpy as np
import pytest
from scipy.signal import butter, sosfilt
from scipy.stats import false_discovery_control, kstest

from lagspec import VAR
from lagspec.data.adhd import pinned_scans
from lagspec.papers.var.models import sample_noise, sample_var, signed_permutation
from lagspec.var.inference.edges import NetworkRefused, benjamini_hochberg
from lagspec.var.process import VARProcess

pytestmark = pytest.mark.filterwarnings("ignore::lagspec.checks.DataWarning")


def edges_or_none(model):
    try:
        return model.network(0.1)
    except NetworkRefused:
        return []


@pytest.mark.parametrize("kind", ["gaussian", "garch", "correlated"])
@pytest.mark.parametrize(("d", "n_times"), [(30, 400), (110, 100)])
def test_false_discoveries_are_controlled(kind, d, n_times, rng):
    rates = []
    for _ in range(60):
        truth = signed_permutation(d, 0.45, rng) + signed_permutation(d, 0.4, rng)
        x = VARProcess(truth).run(sample_noise(kind, (n_times + 50, d), rng))[50:]
        edges = VAR().fit(x).network(0.1)
        real = truth[edges["target"], edges["source"]] != 0
        rates.append([1 - real.mean() if len(real) else 0, real.sum() / (2 * d)])
    fdr, power = np.mean(rates, axis=0)
    assert fdr <= 0.12
    assert power > 0.4


def test_volatile_rows_of_high_leverage_do_not_inflate_the_tests(rng):
    """Three rows for each predictor is where least squares hides the most noise."""
    tables = [VAR().fit(sample_noise("garch", (190, 60), rng)).network(1) for _ in range(30)]
    assert np.mean([np.mean(table["p_value"] < 0.01) for table in tables]) < 0.01


def test_white_noise_has_uniform_p_values_and_mostly_no_edges(rng):
    models = [VAR().fit(rng.standard_normal((200, 15))) for _ in range(40)]
    assert np.mean([len(edges_or_none(model)) == 0 for model in models]) >= 0.85
    assert kstest(np.concatenate([model.network(1)["p_value"] for model in models[:10]]), "uniform").statistic < 0.04


def test_the_procedure_is_scipy_s(rng):
    p_values = rng.random(300) ** 4
    assert set(benjamini_hochberg(p_values, 0.1)) == set(np.flatnonzero(false_discovery_control(p_values) <= 0.1))


def test_band_passed_and_under_lagged_series_are_refused_with_the_cause(rng):
    filtered = sosfilt(butter(3, (0.02, 0.16), "bandpass", fs=1, output="sos"), rng.standard_normal((400, 10)), axis=0)
    late = sample_var(np.array([0.3 * np.eye(10), signed_permutation(10, 0.5, rng)]), 400, rng)
    for x in (filtered, late):
        with pytest.raises(NetworkRefused, match="too few or the series were band-pass filtered"):
            VAR().fit(x).network()
    assert (VAR(lags=2).fit(late).network()["lag"] == 2).sum() >= 8


@pytest.mark.parametrize("cohort", ["aal116", "power264"])
@pytest.mark.parametrize(("structure", "lags"), [("sparse", 1), ("sparse", "auto"), (None, 1), (None, 6)])
def test_regions_from_different_subjects_share_no_edge(cohort, structure, lags, mirror, rng):
    scans = (scan.to_numpy() for _, _, scan in pinned_scans(mirror, cohort) if len(scan) >= 170)
    found = []
    for _ in range(4):
        x = np.column_stack([next(scans)[:170, rng.integers(116)] for _ in range(10)])
        found.append(len(edges_or_none(VAR(structure, lags).fit(x))))
    assert sum(found) <= 2


def test_low_rank_with_few_rows_says_that_it_has_no_test(rng):
    with pytest.raises(NetworkRefused, match="sparse"):
        VAR("low-rank").fit(rng.standard_normal((40, 50))).network()


def test_networkx_takes_the_table(rng):
    edges = VAR().fit(sample_var(np.array([[0, 0], [0.8, 0]]), 300, rng)).network(0.01)
    assert list(edges.columns) == ["source", "target", "lag", "weight", "p_value"]
    assert list(nx.from_pandas_edgelist(edges, edge_attr=True, create_using=nx.DiGraph).edges) == [(0, 1)]
