"""The race itself: an expanding window, with five fits that see only earlier rows."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from lagspec.benchmarks.race.panels import PANELS, TEST_SHARE
from lagspec.checks import DataWarning
from lagspec.var.baselines import Autoregression
from lagspec.var.estimator import VAR
from lagspec.var.evaluation import N_FITS, forecast_from
from lagspec.var.sample import Sample

RIVAL = "AR"
LEVELS = (0.68, 0.95)


def race(cache: str, panel: str, n_fits: int = N_FITS) -> pd.DataFrame:
    """Race the default, the lasso alone, and an autoregression that may reach as far back as the default does.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    panel : str
        A key of `PANELS`.
    n_fits : int
        How many of the five fits to make, counted from the last.

    Returns
    -------
    DataFrame
        A row for each method. `one_step` and `long` are geometric means over the series of the mean squared error over
        that of the rival: an autoregression whose order BIC picks. The default also has its one-step coverages.
    """
    rules = PANELS[panel]
    frame = rules.read(Path(cache, "panels"))
    sample = Sample.of(frame)
    n_test = rules.n_test or int(TEST_SHARE * len(frame))
    blocks = np.array_split(np.arange(len(frame) - n_test - 1, len(frame) - 1), N_FITS)[-n_fits:]
    methods = {
        RIVAL: Autoregression(rules.max_lags),
        "default": VAR(lags="auto"),
        "sparse": VAR("sparse", "auto"),
        "long AR": Autoregression(),
    }
    forecasts: dict[str, list[np.ndarray]] = {name: [] for name in methods}
    hits = []
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for origins in blocks:
            for name, method in methods.items():
                method.fit(frame.iloc[: origins[0] + 1])  # type: ignore[attr-defined]
                forecasts[name].append(forecast_from(method, sample, origins, rules.horizon))
            hits += _hits(methods["default"], frame, origins)  # type: ignore[arg-type]
    errors = {name: _squared_errors(np.vstack(rows), frame, np.concatenate(blocks)) for name, rows in forecasts.items()}
    rival = errors.pop(RIVAL)
    ratios = {name: np.exp(np.log(own / rival).mean(axis=1)) for name, own in errors.items()}
    table = pd.DataFrame(ratios, ["one_step", "long"]).T.rename_axis("method").reset_index()
    for level, coverage in zip(LEVELS, np.mean(hits, axis=0), strict=True):
        table[f"coverage_{level:.0%}".rstrip("%")] = np.where(table["method"] == "default", coverage, np.nan)
    table.insert(0, "panel", rules.title)
    table.insert(1, "held_out", rules.is_held_out)
    return table


def gather(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """All panels' rows, and then each method's geometric means over them."""
    table = pd.concat(parts, ignore_index=True)
    logs = np.log(table[["one_step", "long"]]).groupby(table["method"], sort=False)
    means = np.exp(logs.mean()).reset_index().assign(panel="Geometric mean", held_out=False)
    return pd.concat([table, means], ignore_index=True)


def _squared_errors(forecasts: np.ndarray, frame: pd.DataFrame, origins: np.ndarray) -> np.ndarray:
    """Each series' mean squared error one step ahead, and for the average of all steps: shape (2, n_series)."""
    steps = forecasts.shape[1]
    next_row = frame.shift(-1).to_numpy()[origins]
    next_average = frame.rolling(steps).mean().shift(-steps).to_numpy()[origins]
    errors = [next_row - forecasts[:, 0], next_average - forecasts.mean(axis=1)]
    return np.nanmean(np.square(errors), axis=1)


def _hits(model: VAR, frame: pd.DataFrame, origins: np.ndarray) -> list[list[float]]:
    """For each origin, the share of series whose next value lies within each level's bounds."""
    hits = []
    for origin in origins:
        actual = frame.iloc[origin + 1].to_numpy()
        intervals = [model.forecast_interval(1, level, history=frame.iloc[: origin + 1]) for level in LEVELS]
        hits.append([float(np.mean((bounds.lower <= actual) & (actual <= bounds.upper))) for bounds in intervals])
    return hits
