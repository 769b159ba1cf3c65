import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from statsmodels.tsa.vector_ar.var_model import var_acf

import lagspec
from lagspec import VAR, VARProcess
from lagspec.var.measures.responses import duration

COEFS = np.array(
    [[[0.5, 0.3, 0], [-0.2, 0.4, 0.25], [0.1, 0, -0.3]], [[-0.3, 0, 0.2], [0.15, -0.2, 0], [0, 0.35, 0.1]]]
)
NOISE = np.array([[1, 0.3, -0.2], [0.3, 2, 0.5], [-0.2, 0.5, 0.7]])
PROCESS = VARProcess(COEFS, None, NOISE, list("abc"))
GRID = np.linspace(0, 0.5, 11)
OFF_DIAGONAL = ~np.eye(3, dtype=bool)

# SCoT 0.2.1 on PROCESS at 1/7 cycles per row, off the diagonal, row by row. Its coherences are squared here.
SCOT = {
    "pdc": [0.3523463676, 0.15892605, 0.241266031, 0.1986575625, 0.152314256, 0.4110707622],
    "dtf": [0.3007655961, 0.2123005991, 0.2380954257, 0.1780805647, 0.129732522, 0.4685220089],
    "generalized_pdc": [0.4155376924, 0.1352329085, 0.1722592409, 0.1195301333, 0.1838200503, 0.5794396279],
    "generalized_dtf": [0.4098714867, 0.1711609909, 0.1726379209, 0.1080315704, 0.1303587119, 0.6657883541],
    "coherence": [0.2385458978, 0.0507997196, 0.2385458978, 0.4642514479, 0.0507997196, 0.4642514479],
    "partial_coherence": [0.2388010518, 0.0511177851, 0.2388010518, 0.4644309707, 0.0511177851, 0.4644309707],
}
MEASURES = [*SCOT, "granger"]


@pytest.mark.parametrize("measure", SCOT)
def test_measures_agree_with_scot(measure):
    assert_allclose(PROCESS.spectral(measure, 10, sampling_rate=70)[0][OFF_DIAGONAL], SCOT[measure], atol=1e-9)


def test_granger_of_two_series_agrees_with_nitime():
    """The values are those of `granger_causality_xy` in nitime 0.12.1."""
    ours = VARProcess(COEFS[:, :2, :2], None, NOISE[:2, :2]).spectral("granger", np.arange(4) / 8)
    assert_allclose(ours[:, 1, 0], [0.0018989015, 0.0240577619, 0.0395422978, 0.0208661764], atol=1e-9)
    assert_allclose(ours[:, 0, 1], [0.1964036481, 0.2482633732, 0.2098783995, 0.0984125798], atol=1e-9)


def test_closed_forms_where_one_series_drives_another():
    process = VARProcess([[0.6, 0], [0.5, -0.2]])
    own = np.abs(1 - 0.6 * np.exp(-2j * np.pi * GRID)) ** 2
    share = 0.25 / (0.25 + own)
    expected = {"pdc": share**0.5, "dtf": share**0.5, "granger": -np.log(1 - share)}
    for measure, values in expected.items():
        assert_allclose(process.spectral(measure, GRID)[:, 1, 0], values, atol=1e-12)
        assert_allclose(process.spectral(measure, GRID)[:, 0, 1], 0, atol=1e-12)
    for measure in ("coherence", "partial_coherence"):
        assert_allclose(process.spectral(measure, GRID)[:, 1, 0], share, atol=1e-12)
    assert_allclose(process.power_spectrum(GRID)[0], 2 / own)


@pytest.mark.parametrize("source", range(3))
def test_granger_is_gewekes_conditional_measure(source):
    """The process without the source comes from a long autoregression on statsmodels' autocovariances."""
    order = 80
    rest = np.delete(np.arange(3), source)
    acf = var_acf(COEFS, NOISE, order)[:, rest][:, :, rest]
    gram = np.block([[acf[j - i] if j >= i else acf[i - j].T for j in range(order)] for i in range(order)])
    cross = np.hstack(acf[1:])
    reduced = np.linalg.solve(gram, cross.T).T
    variances = np.diag(acf[0] - reduced @ cross.T)
    ours = PROCESS.spectral("granger", GRID)[:, rest, source]
    for frequency, values in zip(GRID, ours, strict=True):
        powers = np.exp(-2j * np.pi * frequency * np.arange(1, order + 1))
        transfer = np.linalg.inv(np.eye(3) - np.tensordot(powers[:2], COEFS, 1))
        whitening = np.eye(2) - np.einsum("ilj,l->ij", reduced.reshape(2, order, 2), powers)
        own = np.abs(np.diag(whitening @ transfer[rest] @ NOISE[:, rest])) ** 2 / NOISE[rest, rest]
        assert_allclose(values, np.log(variances / own), atol=1e-9)


def test_a_chain_has_no_direct_link_between_its_ends():
    chain = VARProcess([[0.5, 0, 0], [0.6, 0.3, 0], [0, 0.6, 0.2]])
    for measure in ("granger", "pdc", "partial_coherence"):
        assert_allclose(chain.spectral(measure)[:, 2, 0], 0, atol=1e-12)
    for measure in ("dtf", "coherence"):
        assert chain.spectral(measure)[:, 2, 0].min() > 0.01


def test_power_and_coherence_agree_with_welchs_estimates():
    series = PROCESS.simulate(60_000, random_state=0).to_numpy()
    frequencies, power = signal.welch(series, 128, nperseg=64, detrend=False, axis=0)
    assert_allclose(PROCESS.power_spectrum(frequencies[1:-1], 128), power[1:-1], rtol=0.1)
    _, coherence = signal.coherence(series[:, 1], series[:, 2], 128, nperseg=64, detrend=False)
    assert_allclose(PROCESS.spectral("coherence", frequencies, 128)[:, 1, 2], coherence, atol=0.06)


@pytest.mark.parametrize("measure", MEASURES[2:])
def test_units_do_not_matter(measure):
    units = np.array([1e6, 1, 1e-8])
    other = VARProcess(COEFS * units[:, None] / units, None, NOISE * np.outer(units, units))
    assert_allclose(other.spectral(measure, GRID), PROCESS.spectral(measure, GRID), atol=1e-10)


def test_results_are_labelled_in_the_rate_of_the_process():
    spectra = VARProcess(COEFS, None, NOISE, list("abc"), sampling_rate=128).spectral("pdc")
    spectra = pickle.loads(pickle.dumps(spectra))
    assert spectra.to_frame().loc[10.0, ("c", "a")] == PROCESS.spectral("pdc", 10 / 128)[0, 2, 0]
    assert spectra.band(8, 12).loc["c", "a"] == pytest.approx(spectra[16:25, 2, 0].mean())
    assert type(spectra[1:]) is type(spectra**2) is type(spectra.mean(axis=0)) is np.ndarray
    assert isinstance(spectra.max(), float)


@pytest.mark.parametrize("n_times", [30, 41, 300])
def test_a_loaded_model_answers_with_few_rows_and_a_constant_series(n_times, rng, tmp_path):
    series = VARProcess(0.5 * np.eye(40)).simulate(n_times, random_state=rng)
    series[3] = 7.0
    model = VAR("sparse").fit(series)
    model.save(tmp_path / "model.npz")
    loaded = lagspec.load(tmp_path / "model.npz")
    for measure in MEASURES:
        values = loaded.spectral(measure, GRID)
        assert np.isfinite(values).all()
        assert_allclose(values, model.spectral(measure, GRID))
        assert not values[:, 3, 4:].any()
    assert_allclose(loaded.connectedness().table, model.connectedness().table)


def test_an_average_reference_is_refused_only_where_it_must_be():
    series = PROCESS.simulate(400, random_state=0)
    model = VAR(None).fit(series.sub(series.mean(axis=1), axis=0))
    assert np.isfinite(model.spectral("coherence")).all()
    with pytest.raises(ValueError, match="average reference"):
        model.spectral("granger")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("plv",), "measure must be one of"),
        (("pdc", [10]), "give sampling_rate"),
        (("pdc", [70], 128), "from 0 to 64"),
        (("pdc", [np.nan]), "nan does not"),
        (("pdc", "alpha"), "must hold numbers"),
        (("pdc", []), "empty"),
        (("pdc", None, 0), "positive"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        PROCESS.spectral(*arguments)


@pytest.mark.parametrize(("radius", "dies_out"), [(0.5, True), (0.999, False), (40, False)])
def test_power_of_many_series_is_the_textbook_formula(radius, dies_out):
    """The second lag alone acts, so responses pause in every other row; and the units span twelve powers of ten."""
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((200, 200)) * (rng.random((200, 200)) < 0.02)
    matrix *= radius**2 / np.abs(np.linalg.eigvals(matrix)).max()
    noise = np.cov(rng.standard_normal((200, 400)))
    units = np.logspace(-6, 6, 200)
    process = VARProcess([0 * matrix, units[:, None] * matrix / units], None, noise * np.outer(units, units))
    transfers = np.linalg.inv(np.eye(200) - np.exp(-4j * np.pi * GRID)[:, None, None] * matrix)
    expected = 2 * units**2 * np.sum((transfers @ noise) * transfers.conj(), axis=2).real
    assert (duration(process, 300) is not None) == dies_out
    assert_allclose(process.power_spectrum(GRID), expected, rtol=1e-8)


def test_a_unit_root_is_named():
    with pytest.raises(ValueError, match="unit root"):
        VARProcess(np.eye(2)).power_spectrum()


def test_the_eeg_recording_has_its_alpha_peak(mirror):
    import mne

    raw = mne.io.read_raw_eeglab(mirror / "panels/eeglab_data.set", verbose="error")
    power = VAR(None, 12).fit(raw.get_data()[-8:].T).power_spectrum(np.arange(4, 30, 0.5), raw.info["sfreq"])
    assert power.idxmax().between(9, 11).all()
