"""What DynamicPCA promises with no settings, on designs that differ from its model as real series do."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import butter, lfilter, sosfilt

from lagspec.benchmarks.calibration.scenario import Promise, Scenario
from lagspec.checks import DataWarning
from lagspec.papers.dca.models import FactorModel, delayed_model, paper_model
from lagspec.spectral.estimator import DynamicPCA

Rates = dict[str, float]
Random = np.random.Generator

N_SERIES = 60
N_ACTIVE = 16
N_TIMES = 800
SAMPLING_RATE = 500
LATE_ROWS = 4  # 8 ms at that rate


def _fit(data: Any, **settings: Any) -> DynamicPCA:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return DynamicPCA(**settings).fit(data)


def _error(fit: DynamicPCA, x: np.ndarray, units: np.ndarray) -> float:
    """The squared error of reconstruction of clean rows, in the units that they were drawn in."""
    return float(np.square(x - fit.inverse_transform(fit.transform(x * units)) / units).sum())


def _spoilt(spoil: Callable[[np.ndarray, np.ndarray, Random], Any], rng: Random) -> Rates:
    """The fit to spoilt rows against the fit to the clean ones. `spoil` may change the rows and their units."""
    model = delayed_model(N_SERIES, 2, N_ACTIVE, rng)
    x = model.sample(N_TIMES, rng)
    new = model.sample(N_TIMES, rng)
    units = np.ones(N_SERIES)
    clean = _fit(x)
    clean_error = _error(clean, new, units)
    fit = _fit(spoil(x, units, rng))
    return {"right_count": fit.n_components_ == 2, "error_over_clean_fit": _error(fit, new, units) / clean_error}


def _huge_cell(x: np.ndarray, units: np.ndarray, rng: Random) -> np.ndarray:
    x[rng.integers(N_TIMES), rng.integers(2 * N_ACTIVE)] = 10 ** rng.uniform(2, 37)
    return x


def _gap_codes(x: np.ndarray, units: np.ndarray, rng: Random) -> np.ndarray:
    return np.where(rng.random(x.shape) < 0.01, -9999, x)


def _one_unit(x: np.ndarray, units: np.ndarray, rng: Random) -> np.ndarray:
    units[rng.integers(2 * N_ACTIVE)] = rng.choice([1e-3, 100, 1000, 1e6])
    return x * units


def _mixed_units(x: np.ndarray, units: np.ndarray, rng: Random) -> np.ndarray:
    units *= 10 ** rng.uniform(-3, 3, N_SERIES)
    return x * units


def _late_starts(x: np.ndarray, units: np.ndarray, rng: Random) -> np.ndarray:
    x[: N_TIMES // 2, ::3] = np.nan
    return x


def _own_means(x: np.ndarray, units: np.ndarray, rng: Random) -> list[np.ndarray]:
    offsets = rng.normal(0, 5, (8, 1, N_SERIES))
    return list(x.reshape(8, -1, N_SERIES) + offsets - offsets.mean(axis=0))


def _loud_recording(x: np.ndarray, units: np.ndarray, rng: Random) -> list[np.ndarray]:
    recordings = np.split(x, 8)
    recordings[0] = 20 * recordings[0] - 19 * recordings[0].mean(axis=0)
    return recordings


def _count(make: Callable[[Random], tuple[np.ndarray, int]], rng: Random) -> Rates:
    x, n_factors = make(rng)
    return {"right_count": _fit(x).n_components_ == n_factors}


def _weak_factors(rng: Random) -> tuple[np.ndarray, int]:
    return paper_model(100, 5, 10, rng).sample(1000, rng), 5


def _long_delays(rng: Random) -> tuple[np.ndarray, int]:
    model = delayed_model(30, 1, 20, rng)
    return replace(model, delays=rng.integers(0, 13, model.delays.shape)).sample(3000, rng), 1


def _unequal_noise(rng: Random) -> tuple[np.ndarray, int]:
    common = FactorModel(rng.standard_normal((N_SERIES, 2)), np.zeros((N_SERIES, 2), int), 0.5, 0.0)
    noise = rng.standard_normal((N_TIMES, N_SERIES)) * rng.uniform(0.5, 2, N_SERIES)
    return common.sample(N_TIMES, rng) + noise, 2


def _own_delays(rng: Random) -> tuple[np.ndarray, int]:
    """No two series of the factor covary at lag 0, and none has more variance than the noise series."""
    x = rng.standard_normal((1000, 600))
    source = rng.standard_normal(1005)
    for delay, column in enumerate(rng.choice(600, 5, replace=False)):
        x[:, column] += 2 * source[delay : delay + 1000]
    return x / x.std(axis=0), 1


def _independent(draw: Callable[[Random], Any], rng: Random) -> Rates:
    return {"false_component": _fit(draw(rng)).n_components_ > 0}


def _persistent(rng: Random) -> np.ndarray:
    return lfilter([1], [1, -0.95], rng.standard_normal((500, 30)), axis=0)


def _band_passed(rng: Random) -> np.ndarray:
    return sosfilt(butter(4, (0.04, 0.3), "bandpass", output="sos"), rng.standard_normal((300, 30)), axis=0)[100:]


def _shared_volatility(rng: Random) -> np.ndarray:
    volatility = np.exp(lfilter([0.2], [1, -0.97], rng.standard_normal(500)))
    return rng.standard_t(4, (500, 30)) * volatility[:, None] * rng.uniform(1, 3, 30)


def _rhythm(rng: Random) -> Rates:
    """8 to 12 Hz in four noisy channels, of which the last is 8 ms late."""
    band_pass = butter(4, (8, 12), "bandpass", fs=SAMPLING_RATE, output="sos")
    source = sosfilt(band_pass, rng.standard_normal(9000))
    source /= source.std()
    x = np.column_stack([source[-8000:]] * 3 + [source[-8000 - LATE_ROWS : -LATE_ROWS]])
    x += rng.uniform(0.3, 1.5) * rng.standard_normal(x.shape)
    table = _fit(x, sampling_rate=SAMPLING_RATE).loadings().head(4)
    delay = table["lead"].iloc[:3].mean() - table["lead"].iloc[3]
    return {
        "in_band": 8 <= table["frequency"].iloc[0] <= 12,
        "delay_error_ms": 1000 * abs(delay - LATE_ROWS / SAMPLING_RATE),
    }


def _signed_leads(rng: Random) -> Rates:
    """Half of the series move against the factor, and delays pass half a period at most frequencies."""
    signs = rng.choice([-1, 1], 12)
    delays = rng.integers(0, 7, 12)
    model = FactorModel((signs * rng.uniform(1, 2, 12))[:, None], delays[:, None], 0.3, 1.0)
    table = _fit(model.sample(2000, rng)).loadings().head(12)
    reference = table["strength"].argmax()
    is_right = np.abs(table["lead"] - (delays[reference] - delays)) < 0.5
    return {"right_lead_and_sign": np.mean(is_right & (table["sign"] == signs * signs[reference]))}


def _growing_panel(rng: Random) -> Rates:
    """Factors of steadily falling strength, with no gap to find, in 480 rows and then in 600."""
    loadings = rng.standard_normal((100, 30)) / np.arange(1, 31)
    x = FactorModel(loadings, np.zeros(loadings.shape, int), 0.5, 1.0).sample(600, rng)
    return {"steady_count": abs(_fit(x).n_components_ - _fit(x[:480]).n_components_) <= 1}


def _band_shares(rng: Random) -> Rates:
    x = delayed_model(20, 2, 10, rng).sample(N_TIMES, rng)
    fit = _fit(x, band=(0.1, 0.2))
    return {"summary_less_score": abs(fit.explained_variance_ratio_.sum() - fit.score(x))}


def _causal(rng: Random) -> Rates:
    model = delayed_model(N_SERIES, 2, N_ACTIVE, rng)
    x = model.sample(N_TIMES, rng)
    new = model.sample(N_TIMES, rng)
    gain = _fit(x, n_components=2, causal=True).score(new) - _fit(x, n_components=2, cutoff=0).score(new)
    return {"beats_static": gain > 0, "gain_over_static": gain}


def _scenario(design: str, trial: Callable[[Random], Rates], *promises: Promise) -> Scenario:
    return Scenario("DynamicPCA", design, trial, promises, trials=50)


RIGHT_COUNT = Promise("right_count", low=0.9, sampling_error=True)
AS_IF_CLEAN = (RIGHT_COUNT, Promise("error_over_clean_fit", high=1.01))
# Standardising gives up the equal noise of the model, and gaps give up rows.
NEARLY_AS_IF_CLEAN = (RIGHT_COUNT, Promise("error_over_clean_fit", high=1.05))
FEW_FALSE = Promise("false_component", high=0.05, sampling_error=True)

SCENARIOS = [
    _scenario("one huge cell", partial(_spoilt, _huge_cell), *AS_IF_CLEAN),
    _scenario("1% of cells are -9999", partial(_spoilt, _gap_codes), *AS_IF_CLEAN),
    _scenario("one series in other units", partial(_spoilt, _one_unit), *AS_IF_CLEAN),
    _scenario("all series in their own units", partial(_spoilt, _mixed_units), *NEARLY_AS_IF_CLEAN),
    _scenario("a third of the series start halfway", partial(_spoilt, _late_starts), *NEARLY_AS_IF_CLEAN),
    _scenario("recordings with their own means", partial(_spoilt, _own_means), *AS_IF_CLEAN),
    _scenario("one recording 20 times as large", partial(_spoilt, _loud_recording), *AS_IF_CLEAN),
    _scenario("the paper's weak factors", partial(_count, _weak_factors), RIGHT_COUNT),
    _scenario("delays of up to 12 rows", partial(_count, _long_delays), RIGHT_COUNT),
    _scenario("noise of unequal size", partial(_count, _unequal_noise), RIGHT_COUNT),
    _scenario("5 of 600 series, each at its own delay", partial(_count, _own_delays), RIGHT_COUNT),
    _scenario("white noise, 500 × 50", partial(_independent, lambda rng: rng.standard_normal((500, 50))), FEW_FALSE),
    _scenario("white noise, 30 × 60", partial(_independent, lambda rng: rng.standard_normal((30, 60))), FEW_FALSE),
    _scenario("white noise, 200 × 600", partial(_independent, lambda rng: rng.standard_normal((200, 600))), FEW_FALSE),
    _scenario("independent AR(0.95) series", partial(_independent, _persistent), FEW_FALSE),
    _scenario("independent band-passed series", partial(_independent, _band_passed), FEW_FALSE),
    _scenario("heavy tails and shared volatility", partial(_independent, _shared_volatility), FEW_FALSE),
    _scenario("independent sparse counts", partial(_independent, lambda rng: rng.poisson(0.1, (400, 30))), FEW_FALSE),
    _scenario("a narrow rhythm", _rhythm, Promise("in_band", low=0.95), Promise("delay_error_ms", high=0.8)),
    _scenario("opposite signs and long leads", _signed_leads, Promise("right_lead_and_sign", low=0.95)),
    _scenario("a growing panel with no gap", _growing_panel, Promise("steady_count", low=0.9, sampling_error=True)),
    _scenario("a band", _band_shares, Promise("summary_less_score", high=1e-4)),
    _scenario("causal, with delays", _causal, Promise("beats_static", low=0.95), Promise("gain_over_static", low=0.1)),
]
