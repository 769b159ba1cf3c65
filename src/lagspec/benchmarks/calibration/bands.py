"""The coverage of `VAR.response_interval`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lagspec.benchmarks.calibration.scenario import Promise, Scenario
from lagspec.checks import DataWarning
from lagspec.var.estimator import VAR
from lagspec.var.measures.responses import KINDS
from lagspec.var.process import VARProcess

LEVEL = 0.9
COVERAGE = (0.85, 0.95)
STEPS = 10
N_SHOCKS = 5  # spread over the series; each trial then still checks hundreds of responses
N_DRAWS = 200
NOISE_CORRELATION = 0.3
# With noise of unit variance, a response below this counts as zero. Any band that holds zero would cover it.
NEGLIGIBLE = 0.01
LARGEST_RADIUS = 0.9  # of a random truth that is not meant to be persistent


def sparse(n_series: int, rng: np.random.Generator) -> np.ndarray:
    """Own lags of 0.4, and two other series that drive each one by 0.15 to 0.35."""
    coefs = 0.4 * np.eye(n_series)
    for target in range(n_series):
        sources = rng.choice(np.delete(np.arange(n_series), target), 2, replace=False)
        coefs[target, sources] = rng.choice([-1, 1], 2) * rng.uniform(0.15, 0.35, 2)
    return _stable(coefs)


def dense(n_series: int, rng: np.random.Generator) -> np.ndarray:
    """Own lags of 0.3, plus Gaussian entries whose own spectral radius is about 0.4."""
    return _stable(0.3 * np.eye(n_series) + rng.normal(0, 0.4 / n_series**0.5, (n_series, n_series)))


def persistent(n_series: int, rng: np.random.Generator) -> np.ndarray:
    """Own lags from 0.85 to 0.97, and an effect of 0.1 on each series of the first half."""
    coefs = np.diag(rng.uniform(0.85, 0.97, n_series))
    return coefs + 0.1 * np.eye(n_series, k=n_series // 2)


def plain(process: VARProcess, n_times: int, rng: np.random.Generator) -> dict[str, Any]:
    """The arguments of `fit` for Gaussian rows."""
    return {"X": process.simulate(n_times, random_state=rng)}


def volatile(process: VARProcess, n_times: int, rng: np.random.Generator) -> dict[str, Any]:
    """Calm and wild spells of 20 rows, whose variances differ fourfold and average 1."""
    variances = rng.permutation(np.resize([0.4, 1.6], n_times // 20)).repeat(20)
    return {"X": process.run(process.noise.draw(len(variances), rng) * np.sqrt(variances)[:, None])}


def awkward(process: VARProcess, n_times: int, rng: np.random.Generator) -> dict[str, Any]:
    """Three recordings with an exogenous series, gaps, and a series that starts late."""
    length = n_times // 3
    effects = rng.standard_normal(process.n_series)
    recordings = []
    exog = []
    for _ in range(3):
        known = np.sin(np.arange(length) / 4 + rng.uniform(0, 6)) + rng.standard_normal(length)
        rows = process.simulate(length, random_state=rng) + process.run(np.outer(known, effects))
        recordings.append(rows.mask(rng.random(rows.shape) < 0.003))
        exog.append(pd.DataFrame({"known": known}))
    recordings[0].iloc[: length // 2, 1] = np.nan
    return {"X": recordings, "exog": exog}


@dataclass(frozen=True)
class Trial:
    """One fit, and the share of the non-zero responses that its bands cover, for each kind."""

    model: VAR
    truth: Callable[[int, np.random.Generator], np.ndarray]
    n_series: int
    n_times: int
    sample: Callable[[VARProcess, int, np.random.Generator], dict[str, Any]] = plain

    @property
    def kinds(self) -> tuple[str, ...]:
        """With fewer rows than series, no shock can be orthogonalised."""
        return tuple(kind for kind in KINDS if kind != "orthogonalized" or self.n_times > self.n_series)

    def __call__(self, rng: np.random.Generator) -> dict[str, float]:
        covariance = NOISE_CORRELATION + (1 - NOISE_CORRELATION) * np.eye(self.n_series)
        process = VARProcess(self.truth(self.n_series, rng), noise_covariance=covariance)
        shocks = list(np.linspace(0, self.n_series - 1, N_SHOCKS).astype(int))
        rates = {}
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            model = clone(self.model).fit(**self.sample(process, self.n_times, rng))
            for kind in self.kinds:
                for cumulative in (False, True):
                    settings: dict[str, Any] = {"shocks": shocks, "cumulative": cumulative}
                    band = model.response_interval(
                        STEPS, kind, level=LEVEL, n_draws=N_DRAWS, random_state=rng, **settings
                    )
                    true = process.impulse_response(STEPS, kind, **settings)
                    counts = np.abs(true) > NEGLIGIBLE
                    counts[0] &= kind != "unit"  # that impact is known
                    is_covered = (band.lower <= true) & (true <= band.upper)
                    rates[_rate(kind, cumulative)] = float(is_covered[counts].mean())
        return rates


def _stable(coefs: np.ndarray) -> np.ndarray:
    return coefs * min(1, LARGEST_RADIUS / VARProcess(coefs).spectral_radius)


def _rate(kind: str, cumulative: bool) -> str:
    return f"coverage, {kind}, cumulative" if cumulative else f"coverage, {kind}"


def _scenario(design: str, trial: Trial) -> Scenario:
    promises = [Promise(_rate(kind, cumulative), *COVERAGE) for kind in trial.kinds for cumulative in (False, True)]
    return Scenario("response_interval", design, trial, tuple(promises), trials=40)


SCENARIOS = [
    _scenario("sparse, 20 series, 200 rows", Trial(VAR(), sparse, 20, 200)),
    _scenario("dense, 30 series, 200 rows", Trial(VAR(), dense, 30, 200)),
    _scenario("persistent, 20 series, 300 rows", Trial(VAR(), persistent, 20, 300)),
    _scenario("sparse, 100 series, 90 rows, lasso", Trial(VAR("sparse"), sparse, 100, 90)),
    _scenario("dense, 30 series, 200 rows, lasso", Trial(VAR("sparse"), dense, 30, 200)),
    _scenario("dense, 20 series, 200 rows, low rank", Trial(VAR("low-rank"), dense, 20, 200)),
    _scenario("persistent, 6 series, 200 rows, least squares", Trial(VAR(None), persistent, 6, 200)),
    _scenario("sparse, 15 series, 200 rows, fitted with 6 lags", Trial(VAR(lags=6), sparse, 15, 200)),
    _scenario("sparse, 10 series, 300 rows, volatile", Trial(VAR(), sparse, 10, 300, volatile)),
    _scenario("sparse, 10 series, 3 recordings, gaps, exog", Trial(VAR(), sparse, 10, 300, awkward)),
]
