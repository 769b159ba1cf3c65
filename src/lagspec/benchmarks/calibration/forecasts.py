"""Whether forecasts' intervals cover as they say, and short recordings keep their persistence."""

import warnings
from functools import partial

import numpy as np

from lagspec.benchmarks.calibration.scenario import Promise, Scenario
from lagspec.checks import DataWarning
from lagspec.var.estimator import VAR
from lagspec.var.process import VARProcess

METHOD = "forecast_interval"
N_SERIES = 20
WARM_UP = 100
COVERS = (Promise("coverage", 0.93, 0.97),)


def _rows(own_lag: float, shocks: np.ndarray) -> np.ndarray:
    """Independent autoregressions of these shocks, less the first rows."""
    return VARProcess(own_lag * np.eye(shocks.shape[1])).run(shocks)[WARM_UP:]


def _gaussian(own_lag: float, n_times: int, rng: np.random.Generator) -> np.ndarray:
    return _rows(own_lag, rng.standard_normal((WARM_UP + n_times, N_SERIES)))


def _covered(past: np.ndarray, future: np.ndarray, exog: np.ndarray | None = None) -> np.ndarray:
    """Whether each future value lies within the 95% bounds of the default fit to the past."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model = VAR().fit(past, exog=None if exog is None else exog[: len(past)])
        bounds = model.forecast_interval(len(future), exog=None if exog is None else exog[len(past) :])
    return ((bounds.lower < future) & (future < bounds.upper)).to_numpy()


def ragged_end(n_missing: int, rng: np.random.Generator) -> dict[str, float]:
    """Half of some AR(0.9) series lack their last rows. Their next value is scored."""
    rows = _gaussian(0.9, 301, rng)
    past = rows[:-1].copy()
    past[-n_missing:, ::2] = np.nan
    return {"coverage": _covered(past, rows[-1:])[:, ::2].mean()}


def quadratic_exog(rng: np.random.Generator) -> dict[str, float]:
    """60 rows of AR(0.5) about a quadratic trend, which is given as exog. The 24th step is scored."""
    exog = np.vander(np.arange(84) / 60, 3)[:, :2]
    rows = _gaussian(0.5, 84, rng) + exog @ rng.normal(0, 5, (2, N_SERIES))
    return {"coverage": _covered(rows[:60], rows[60:], exog)[-1].mean()}


def found_terms(slope: float, amplitude: float, rng: np.random.Generator) -> dict[str, float]:
    """120 rows of AR(0.5) with a trend or a season that the fit must find. 24 steps are scored."""
    steps = np.arange(144)[:, None]
    season = np.sin(2 * np.pi * (steps / 12 + rng.random(N_SERIES)))
    rows = _gaussian(0.5, 144, rng) + slope * steps * rng.normal(size=N_SERIES) + amplitude * season
    return {"coverage": _covered(rows[:120], rows[120:]).mean()}


def heavy_tails(rng: np.random.Generator) -> dict[str, float]:
    """AR(0.5) with Student's shocks of 3 degrees of freedom. 6 steps are scored."""
    rows = _rows(0.5, rng.standard_t(3, (WARM_UP + 306, N_SERIES)))
    return {"coverage": _covered(rows[:300], rows[300:]).mean()}


def volatile_spell(rng: np.random.Generator) -> dict[str, float]:
    """The noise doubles for a quarter of the rows, and again from 40 rows before the end. The next row is scored."""
    sizes = np.repeat([1, 2, 1, 2], [WARM_UP + 100, 100, 160, 41])[:, None]
    rows = _rows(0.5, sizes * rng.standard_normal((len(sizes), N_SERIES)))
    return {"coverage": _covered(rows[:-1], rows[-1:]).mean()}


def random_walks(rng: np.random.Generator) -> dict[str, float]:
    """300 rows of random walks. 12 steps are scored."""
    rows = _gaussian(1, 312, rng)
    return {"coverage": _covered(rows[:300], rows[300:]).mean()}


def short_recordings(length: int, rng: np.random.Generator) -> dict[str, float]:
    """200 recordings of five AR(0.4) series, each with its own means."""
    rows = _rows(0.4, rng.standard_normal((WARM_UP + 200 * 50, 5))).reshape(200, 50, 5)[:, :length]
    model = VAR().fit(list(rows + rng.normal(0, 2, (200, 1, 5))))
    return {"own lag": model.coefs_[0].diagonal().mean()}


SCENARIOS = [
    *(Scenario(METHOD, f"last {rows} rows missing", partial(ragged_end, rows), COVERS, 200) for rows in (1, 3, 6)),
    Scenario(METHOD, "quadratic exog, step 24", quadratic_exog, COVERS),
    Scenario(METHOD, "trend", partial(found_terms, 0.05, 0), COVERS),
    Scenario(METHOD, "season", partial(found_terms, 0, 1.5), COVERS),
    Scenario(METHOD, "heavy tails", heavy_tails, COVERS),
    Scenario(METHOD, "volatile spell", volatile_spell, COVERS),
    Scenario(METHOD, "random walks", random_walks, COVERS),
    *(
        Scenario(
            "VAR", f"recordings of {rows} rows", partial(short_recordings, rows), (Promise("own lag", 0.37, 0.43),), 20
        )
        for rows in (5, 10, 25)
    ),
]
