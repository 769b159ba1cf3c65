"""The false-discovery rate and the power of networks, on series as awkward as real ones."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfilt

from lagspec.benchmarks.accuracy import transition
from lagspec.benchmarks.calibration.scenario import Promise, Refused, Scenario
from lagspec.checks import DataWarning
from lagspec.optim.structures import Sparse
from lagspec.papers.var.models import sample_noise, sample_var
from lagspec.var.estimator import VAR
from lagspec.var.inference.discoveries import NetworkRefused
from lagspec.var.inference.groups import group_network
from lagspec.var.process import VARProcess

FDR = 0.1
MOST_FALSE = 0.12
WARM_UP = 200
# The size of the plain design, which most of the others disturb.
N_SERIES = 20
N_TIMES = 300
TIME = np.arange(N_TIMES)[:, None]

Generator = np.random.Generator
# A design returns its data, and an array [lag − 1, target, source] that is non-zero at the true edges.
Drawn = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class Trial:
    """One run: draw the data, find their network, and compare it with the truth."""

    method: Callable[[Any], pd.DataFrame]
    design: Callable[[Generator], Drawn]

    def __call__(self, rng: Generator) -> dict[str, float]:
        data, truth = self.design(rng)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            try:
                edges = self.method(data)
            except NetworkRefused as refusal:
                raise Refused from refusal
        truth = truth.reshape(-1, *truth.shape[-2:]) * (1 - np.eye(truth.shape[-1]))
        if "lag" in edges:
            cells = np.column_stack([edges["lag"] - 1, edges["target"], edges["source"]])
        else:
            cells = edges[["target", "source"]].to_numpy()
            truth = np.abs(truth).sum(axis=0)
        real = set(map(tuple, np.argwhere(truth)))
        found = set(map(tuple, cells))
        return {
            "FDR": len(found - real) / max(len(found), 1),
            "any edge": float(bool(found)),
            "power": len(found & real) / max(len(real), 1),
        }


def _fitted(data: Any, lags: int = 1) -> VAR:
    """A network does not depend on the fit, so a quick one serves."""
    return VAR(Sparse(alpha=0.1), lags).fit(data)


def by_lag(data: Any) -> pd.DataFrame:
    return _fitted(data).network(FDR)


def by_pair(data: Any) -> pd.DataFrame:
    return _fitted(data, lags=3).network(FDR, by="pair").drop(columns="lag")


def instantaneous(data: Any) -> pd.DataFrame:
    return _fitted(data).instantaneous_network(FDR)


def common_edges(subjects: list[np.ndarray]) -> pd.DataFrame:
    return group_network(subjects, FDR)


def differing_edges(subjects: list[np.ndarray]) -> pd.DataFrame:
    """The first third of the subjects against the rest."""
    return group_network(subjects, FDR, groups=np.arange(len(subjects)) < len(subjects) / 3)


def ring(rng: Generator, n_series: int = N_SERIES, own: float = 0.4, size: float = 0.35) -> np.ndarray:
    """Own lags, and one edge of either sign into each series."""
    order = rng.permutation(n_series)
    coefs = own * np.eye(n_series)
    coefs[order, np.roll(order, 1)] = size * rng.choice([-1, 1], n_series)
    return coefs


def driven(coefs: np.ndarray, shocks: np.ndarray) -> np.ndarray:
    """The series that these shocks drive, without the warm-up."""
    return VARProcess(coefs).run(shocks)[WARM_UP:]


def plain(rng: Generator, noise: str = "gaussian", size: float = 0.35) -> Drawn:
    coefs = ring(rng, size=size)
    return sample_var(coefs, N_TIMES, rng, noise), coefs


def sparse(rng: Generator, n_series: int, n_times: int, density: float, noise: str) -> Drawn:
    """The designs of the accuracy benchmark."""
    coefs = transition(n_series, density, "even", rng)
    return sample_var(coefs, n_times, rng, noise), coefs


def persistent(
    rng: Generator, n_series: int, n_times: int, own: float, size: float = 0, noise: str = "gaussian"
) -> Drawn:
    """Each series of the second half drives one of the first."""
    coefs = own * np.eye(n_series) + size * np.eye(n_series, k=n_series // 2)
    return sample_var(coefs, n_times, rng, noise), coefs


def plus(rng: Generator, mean: Callable[[Generator], np.ndarray], size: float = 0.35) -> Drawn:
    """The plain design, with a mean that changes."""
    series, coefs = plain(rng, size=size)
    return series + mean(rng), coefs


def sines(rng: Generator, period: float) -> np.ndarray:
    return np.sin(2 * np.pi * TIME / period + rng.uniform(0, 2 * np.pi, N_SERIES))


def growing_sines(rng: Generator) -> np.ndarray:
    return (0.5 + 3 * TIME / N_TIMES) * sines(rng, 12)


def trends(rng: Generator, power: int = 1) -> np.ndarray:
    return (2 * TIME / N_TIMES) ** power * rng.standard_normal(N_SERIES)


def shift(rng: Generator) -> np.ndarray:
    return (rng.integers(50, 250) < TIME) * rng.normal(0, 2, N_SERIES)


def weekends(rng: Generator) -> Drawn:
    series, coefs = plain(rng)
    dates = pd.date_range("2001-01-01", periods=N_TIMES)
    return pd.DataFrame(series + (dates.day_of_week > 4)[:, None], dates), coefs


def recordings(rng: Generator, n_recordings: int, n_times: int, size: float = 0.35, noise: str = "gaussian") -> Drawn:
    """Short recordings, each with its own means."""
    coefs = ring(rng, size=size)
    spaced = sample_var(coefs, n_recordings * (n_times + 20), rng, noise).reshape(n_recordings, -1, N_SERIES)
    return list(spaced[:, :n_times] + rng.standard_normal((n_recordings, 1, N_SERIES))), coefs


def counts(rng: Generator, rate: float) -> Drawn:
    return rng.poisson(rate, (1000, 10)), np.zeros((10, 10))


def squared_returns(rng: Generator) -> Drawn:
    return rng.standard_t(5, (1000, 10)) ** 2, np.zeros((10, 10))


def heavy_tails(rng: Generator) -> Drawn:
    coefs = ring(rng)
    return driven(coefs, rng.standard_t(3, (WARM_UP + N_TIMES, N_SERIES))), coefs


def late_edges(rng: Generator) -> Drawn:
    coefs = np.array([0.4 * np.eye(N_SERIES), ring(rng, own=0)])
    return sample_var(coefs, N_TIMES, rng), coefs


def glitches(rng: Generator) -> Drawn:
    series, coefs = plain(rng, "correlated")
    return series + 30 * (rng.random(series.shape) < 0.003), coefs


def gaps(rng: Generator) -> Drawn:
    series, coefs = plain(rng, "correlated")
    return np.where(rng.random(series.shape) < 0.1, np.nan, series), coefs


def measurement_noise(rng: Generator) -> Drawn:
    series, coefs = persistent(rng, N_SERIES, 500, own=0.9)
    return series + 2 * rng.standard_normal(series.shape), coefs


def common_factors(rng: Generator) -> Drawn:
    coefs = ring(rng)
    factors = rng.standard_normal((WARM_UP + N_TIMES, 3)) @ rng.standard_normal((3, N_SERIES))
    return driven(coefs, factors + rng.standard_normal(factors.shape)), coefs


def volatility_break(rng: Generator) -> Drawn:
    coefs = ring(rng)
    shocks = rng.standard_normal((WARM_UP + N_TIMES, N_SERIES))
    shocks[-N_TIMES // 5 :] *= 5
    return driven(coefs, shocks), coefs


def band_passed(series: np.ndarray) -> np.ndarray:
    """The series in the band of resting-state fMRI, without the filter's warm-up."""
    return sosfilt(butter(3, (0.02, 0.16), "bandpass", fs=1, output="sos"), series, axis=0)[WARM_UP:]


def filtered(rng: Generator) -> Drawn:
    return band_passed(sample_noise("correlated", (WARM_UP + 400, 10), rng)), np.zeros((10, 10))


def linked(rng: Generator, n_series: int, n_times: int, size: float = 0.3, noise: str = "gaussian") -> Drawn:
    """Lagged edges, and shocks of which each has a partial correlation of `size` with its two neighbours."""
    links = size * np.eye(n_series, k=-1)
    root = np.linalg.cholesky(np.linalg.inv(np.eye(n_series) - links - links.T))
    shocks = sample_noise(noise, (WARM_UP + n_times, n_series), rng) @ root.T
    return driven(ring(rng, n_series), shocks), links


def subjects(rng: Generator, size: float = 0.15, noise: str = "gaussian") -> Drawn:
    """Thirty subjects, whose edges vary in strength around the same means."""
    coefs = ring(rng, size=size)
    varied = [coefs * rng.uniform(0.7, 1.3, coefs.shape) for _ in range(30)]
    return [sample_var(own, 150, rng, noise) for own in varied], coefs


def mixed_subjects(rng: Generator) -> Drawn:
    """Unrelated series of unequal persistence, band-passed and then mixed within each step."""
    coefs = np.diag(rng.uniform(0, 0.9, N_SERIES))
    mixing = np.eye(N_SERIES) + rng.normal(0, 0.4, coefs.shape)
    return [band_passed(sample_var(coefs, WARM_UP + 150, rng)) @ mixing for _ in range(30)], coefs


def two_groups(rng: Generator, size: float) -> Drawn:
    """Subjects who share some edges, of whom the first third have others too."""
    shared = ring(rng, own=0.3, size=0.2)
    extra = ring(rng, own=0, size=size)
    return [sample_var(shared + extra * (number < 15), 150, rng) for number in range(45)], extra


def _scenarios(
    name: str, method: Callable[[Any], pd.DataFrame], *rows: tuple[str, Any, float | None]
) -> list[Scenario]:
    """A row has a design's name, its function, and the power to promise, or None if it has no true edge."""
    scenarios = []
    for label, design, power in rows:
        promises: tuple[Promise, ...] = (Promise("any edge", high=FDR, sampling_error=True),)
        if power is not None:
            promises = (Promise("FDR", high=MOST_FALSE), Promise("power", low=power))
        # No valid test need exist for filtered series, so their single-subject network may be refused.
        most_refused = 1.0 if design is filtered else 0.1
        scenarios.append(Scenario(name, label, Trial(method, design), promises, most_refused=most_refused))
    return scenarios


_many_rows = partial(sparse, n_series=50, n_times=500, density=0.04)
_few_rows = partial(sparse, n_series=160, n_times=120, density=0.01)
_persistent_edges = partial(persistent, n_series=50, n_times=500, own=0.9, size=0.1)
_persistent_alone = partial(persistent, n_series=50, n_times=1000, own=0.95)

SCENARIOS = [
    *_scenarios(
        "network",
        by_lag,
        ("50 series, 500 rows", partial(_many_rows, noise="gaussian"), 0.95),
        ("50 series, 500 rows, GARCH", partial(_many_rows, noise="garch"), 0.95),
        ("50 series, 500 rows, correlated", partial(_many_rows, noise="correlated"), 0.95),
        ("160 series, 120 rows", partial(_few_rows, noise="gaussian"), 0.75),
        ("160 series, 120 rows, GARCH", partial(_few_rows, noise="garch"), 0.73),
        ("160 series, 120 rows, correlated", partial(_few_rows, noise="correlated"), 0.47),
        ("own lag 0.9, edges of 0.1", _persistent_edges, 0.3),
        ("own lag 0.95, no edges", _persistent_alone, None),
        ("own lag 0.95, 200 rows, no edges", partial(_persistent_alone, n_series=20, n_times=200), None),
        ("own lag 0.95, correlated, no edges", partial(_persistent_alone, n_times=500, noise="correlated"), None),
        ("random walks", partial(persistent, n_series=20, n_times=500, own=1), None),
        ("season of 12 rows", partial(plus, mean=partial(sines, period=12)), 0.9),
        ("season of 52 rows", partial(plus, mean=partial(sines, period=52)), 0.9),
        ("season of 52 rows, no edges", partial(plus, mean=partial(sines, period=52), size=0), None),
        ("growing season", partial(plus, mean=growing_sines), 0.9),
        ("weekend effect", weekends, 0.9),
        ("trends", partial(plus, mean=trends), 0.9),
        ("curved trends", partial(plus, mean=partial(trends, power=2)), 0.9),
        ("shift in the mean", partial(plus, mean=shift), 0.9),
        ("12 recordings of 25 rows", partial(recordings, n_recordings=12, n_times=25), 0.9),
        ("12 recordings of 25 rows, no edges", partial(recordings, n_recordings=12, n_times=25, size=0), None),
        ("200 recordings of 5 rows", partial(recordings, n_recordings=200, n_times=5), 0.9),
        (
            "100 recordings of 10 rows, correlated",
            partial(recordings, n_recordings=100, n_times=10, noise="correlated"),
            0.8,
        ),
        ("Poisson(0.1) counts", partial(counts, rate=0.1), None),
        ("Poisson(0.01) counts", partial(counts, rate=0.01), None),
        ("squared t(5) returns", squared_returns, None),
        ("t(3) shocks", heavy_tails, 0.85),
        ("edges at lag 2, fitted with 1", late_edges, 0.9),
        ("outlying cells", glitches, 0.8),
        ("a tenth missing", gaps, 0.8),
        ("measurement noise", measurement_noise, None),
        ("common factors", common_factors, 0.6),
        ("volatility break", volatility_break, 0.2),
        ("band-passed", filtered, None),
    ),
    *_scenarios(
        "network, by pair",
        by_pair,
        ("edges at lag 2", late_edges, 0.9),
        ("GARCH", partial(plain, noise="garch"), 0.8),
        ("160 series, 120 rows", partial(_few_rows, noise="gaussian"), 0.4),
        ("own lag 0.9, edges of 0.1", _persistent_edges, 0.1),
        ("own lag 0.95, no edges", _persistent_alone, None),
        ("season of 12 rows", partial(plus, mean=partial(sines, period=12)), 0.9),
        ("12 recordings of 25 rows", partial(recordings, n_recordings=12, n_times=25), 0.6),
        ("Poisson(0.1) counts", partial(counts, rate=0.1), None),
    ),
    *_scenarios(
        "instantaneous_network",
        instantaneous,
        ("20 series, 300 rows", partial(linked, n_series=20, n_times=300), 0.9),
        ("20 series, 300 rows, GARCH", partial(linked, n_series=20, n_times=300, noise="garch"), 0.7),
        ("100 series, 200 rows", partial(linked, n_series=100, n_times=200), 0.3),
        ("lagged edges only", partial(linked, n_series=20, n_times=300, size=0), None),
        ("own lag 0.95, no edges", _persistent_alone, None),
        ("season of 52 rows, no edges", partial(plus, mean=partial(sines, period=52), size=0), None),
        ("Poisson(0.1) counts", partial(counts, rate=0.1), None),
    ),
    *_scenarios(
        "group_network",
        common_edges,
        ("30 subjects", subjects, 0.9),
        ("30 subjects, correlated", partial(subjects, noise="correlated"), 0.6),
        ("band-passed and mixed, no edges", mixed_subjects, None),
    ),
    *_scenarios(
        "group_network, two groups",
        differing_edges,
        ("15 against 30 subjects", partial(two_groups, size=0.25), 0.8),
        ("no difference", partial(two_groups, size=0), None),
    ),
]
