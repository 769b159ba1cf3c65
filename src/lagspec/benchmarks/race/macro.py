"""Two more jobs of an economist, both on FRED-MD: nowcasts of late series, and responses of a VAR in levels."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from lagspec.benchmarks.race.panels import fred, fred_levels
from lagspec.checks import DataWarning
from lagspec.papers.trials import generator
from lagspec.var.estimator import VAR
from lagspec.var.evaluation import N_FITS

NOWCAST_MONTHS = 120

MONETARY = ["INDPRO", "UNRATE", "CPIAUCSL", "PPICMM", "FEDFUNDS", "NONBORRES", "M1SL"]
RATES = ["UNRATE", "FEDFUNDS"]
SHOCK = "FEDFUNDS"
LAGS = 12
STEPS = 48


def nowcasts(cache: str) -> pd.DataFrame:
    """`nowcast_ratios` for the 120 months to June 2019, and the series that the file's own last row lacks."""
    folder = Path(cache, "panels")
    frame = fred(folder, "fred_md", "1960-03", "2019-06")
    last_row = fred_levels(folder, "fred_md").iloc[-1]
    return nowcast_ratios(frame, frame.columns[last_row[frame.columns].isna()])


def nowcast_ratios(frame: pd.DataFrame, late: pd.Index, n_fits: int = N_FITS) -> pd.DataFrame:
    """In each of a frame's last 120 rows, hide the series `late`, and estimate them from the others.

    Returns
    -------
    DataFrame
        For each late series, the squared error given the row's other series, over that of the plain forecast.
    """
    plain = []
    informed = []
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for months in np.array_split(np.arange(len(frame) - NOWCAST_MONTHS, len(frame)), n_fits):
            model = VAR(lags="auto").fit(frame.iloc[: months[0]])
            for month in months:
                history = frame.iloc[:month]
                actual = frame.iloc[[month]]
                plain.append(actual - model.forecast(1, history=history))
                informed.append(actual - model.forecast(1, history=history, given=actual.drop(columns=late)))
    ratios = (pd.concat(informed) ** 2).mean()[late] / (pd.concat(plain) ** 2).mean()[late]
    ratios["Geometric mean"] = np.exp(np.log(ratios).mean())
    return ratios.rename_axis("series").reset_index(name="error_ratio")


def responses(cache: str, trials: int) -> pd.DataFrame:
    """Take a monetary VAR of 1965 to June 1995 to be true, simulate samples from it, and fit each in levels.

    Returns
    -------
    DataFrame
        For each series, the default's root mean squared error over least squares', in the response to a one-point
        orthogonalised shock to the funds rate over 48 months.
    """
    levels = fred_levels(Path(cache, "panels"), "fred_md").loc["1965":"1995-06", MONETARY]  # type: ignore[misc]
    frame = (100 * np.log(levels)).assign(**levels[RATES])
    errors: dict[str | None, list[np.ndarray]] = {"auto": [], None: []}
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        truth = VAR(None, LAGS).fit(frame)
        process = truth.process_
        start = frame.to_numpy()[:LAGS]
        for trial in range(trials):
            shocks = process.noise.draw(len(frame) - LAGS, generator("monetary", trial))
            rows = np.vstack([start, process.run(process.intercept + shocks, start)])
            for structure, found in errors.items():
                model = VAR(structure, LAGS).fit(pd.DataFrame(rows, frame.index, MONETARY))
                found.append(_response(model) - _response(truth))
    ours, least_squares = (np.sqrt(np.square(found).mean(axis=(0, 1))) for found in errors.values())
    return pd.DataFrame({"series": MONETARY, "error_ratio": ours / least_squares})


def _response(model: VAR) -> np.ndarray:
    response = model.impulse_response(STEPS, "orthogonalized", shocks=SHOCK)[..., 0]
    return response / response[0, MONETARY.index(SHOCK)]
