"""The data that calls and commands are timed on."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from lagspec.benchmarks.race.panels import PANELS
from lagspec.data.table import read_series
from lagspec.papers.trials import generator
from lagspec.papers.var.models import sample_var

N_SOURCES = 5  # the other series that act on each, on average
OWN_LAG = 0.5  # of a simulated frame


def frame_of(panel: str = "", cache: str = "", d: int = 0, n: int = 0, missing: float = 0) -> pd.DataFrame:
    """A real panel, or else simulated series with a row for each minute.

    Parameters
    ----------
    panel : str
        "eeg", or a panel of the forecast race.
    cache : str
        The folder of downloads.
    d, n, missing
        As for `sparse_series`.

    Returns
    -------
    DataFrame, shape (n_times, n_series)
    """
    if panel == "eeg":
        return read_series(Path(cache, "panels/eeglab_data.set"))
    if panel:
        return PANELS[panel].read(Path(cache, "panels"))
    times = pd.date_range("1990", periods=n, freq="min", name="time")
    return pd.DataFrame(sparse_series(d, n, OWN_LAG, missing), times).add_prefix("x")


def sparse_series(n_series: int, n_times: int, own_lag: float = 0, missing: float = 0) -> np.ndarray:
    """A VAR(1) whose cross effects have one size, random signs and a spectral radius near (1 − own_lag)/2.

    Parameters
    ----------
    n_series, n_times : int
    own_lag : float
        Each series' effect on itself.
    missing : float
        The share of the cells that are gaps.

    Returns
    -------
    array, shape (n_times, n_series)
    """
    rng = generator("large", n_series, n_times)
    n_edges = N_SOURCES * n_series
    size = (1 - own_lag) / 2 / N_SOURCES**0.5
    transition = np.zeros((n_series, n_series))
    transition.flat[rng.integers(n_series**2, size=n_edges)] = size * rng.choice([-1, 1], n_edges)
    np.fill_diagonal(transition, own_lag)
    series = sample_var(transition, n_times, rng)
    if missing:
        series[generator("gaps", n_series, n_times).random(series.shape) < missing] = np.nan
    return series


def csv_folder(frame: pd.DataFrame) -> TemporaryDirectory[str]:
    """A folder that holds the frame as series.csv, for as long as something refers to it."""
    folder = TemporaryDirectory()
    frame.astype(np.float32).to_csv(Path(folder.name, "series.csv"), index_label="time")
    return folder
