"""Public calls on large inputs, with no peer.

Each function here makes one input, and returns the calls to time by name. A job is one process, so that the
process's peak memory belongs to that input alone.
"""

import resource
import sys
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.benchmarks.speed.timing import LONG_CALL_SECONDS, timed
from lagspec.data.table import read_series
from lagspec.data.video import read_frames
from lagspec.papers.dca.models import delayed_model
from lagspec.papers.trials import generator
from lagspec.papers.var.models import sample_var
from lagspec.plots import plot_coefficients, plot_network
from lagspec.robust.background import estimate_background
from lagspec.robust.estimator import RobustPCA
from lagspec.robust.masks import foreground_masks
from lagspec.spectral.estimator import DynamicPCA
from lagspec.var.estimator import VAR

Calls = dict[str, Callable[[], Any]]

N_SOURCES = 5  # the other series that act on each, on average
N_FACTORS = 5
N_LOADED = 50


def run(calls: str, name: str, case: dict[str, Any], **shared: Any) -> pd.DataFrame:
    """Time the calls on one input.

    Parameters
    ----------
    calls : str
        The function that makes them, as "module:function".
    name : str
        The job's name in the table.
    case : dict
        That function's arguments.
    **shared
        Its further arguments, which the table does not show.

    Returns
    -------
    DataFrame
        For each call, the "seconds" and the process's "peak_gib" so far, with the input. A short call is made twice
        and the quicker counts, as the first may load compiled code.
    """
    label = ", ".join(f"{key}={value}" for key, value in case.items())
    rows = []
    for call_name, call in resolve_name(calls)(**case, **shared).items():
        seconds = timed(call)[0]
        if seconds < LONG_CALL_SECONDS:
            seconds = min(seconds, timed(call)[0])
        rows.append({"job": name, "case": label, "call": call_name, "seconds": seconds, "peak_gib": _peak_gib()})
    return pd.DataFrame(rows)


def gather(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The results of `run`, in one table."""
    return pd.concat(parts, ignore_index=True)


def var_fit(d: int, n: int, structure: str = "", lags: int = 1, own_lag: float = 0, missing: float = 0) -> Calls:
    """Fit one VAR to a sparse VAR(1).

    Parameters
    ----------
    d, n : int
        The numbers of series and rows.
    structure : str
        The structure to fit, if not the default.
    lags : int
        The number of lags to fit.
    own_lag : float
        Each series' effect on itself. Near 1 it makes the series persistent.
    missing : float
        The share of the cells that are gaps.

    Returns
    -------
    Calls
    """
    series = _sparse_series(d, n, own_lag)
    if missing:
        series[generator("gaps", d, n).random(series.shape) < missing] = np.nan
    model = VAR(lags=lags)
    if structure:
        model.set_params(structure=structure)
    return {"VAR.fit": lambda: model.fit(series)}


def var_calls(d: int, n: int, steps: int) -> Calls:
    """Go from a CSV file of d series and n rows to forecasts and responses over `steps` rows, and to figures."""
    frame = pd.DataFrame(_sparse_series(d, n, 0), pd.date_range("1990", periods=n, name="date")).add_prefix("x")
    folder = TemporaryDirectory()  # it lasts as long as the call that reads from it
    frame.to_csv(Path(folder.name, "series.csv"), float_format="%.6g")
    model = VAR().fit(frame)
    edges = model.network()
    return {
        "read_series": lambda: read_series(Path(folder.name, "series.csv")),
        'VAR("sparse").fit': lambda: VAR("sparse").fit(frame),
        "VAR().fit": lambda: VAR().fit(frame),
        "forecast": lambda: model.forecast(steps),
        "forecast_interval": lambda: model.forecast_interval(steps),
        "impulse_response": lambda: model.impulse_response(steps),
        "connectedness": lambda: model.connectedness(steps),
        "network": model.network,
        "backtest": lambda: model.backtest(frame),
        "plot_coefficients": lambda: _render(plot_coefficients(model)),
        "plot_network": lambda: _render(plot_network(edges)),
    }


def pca_calls(d: int, T: int, sizes: str) -> Calls:
    """Compress T rows of d series with delays. `sizes` says whether the true sizes are "given" or on "auto"."""
    rng = generator("large", d, T)
    series = delayed_model(d, N_FACTORS, N_LOADED, rng).sample(T, rng)
    model = {"given": DynamicPCA(N_FACTORS, N_LOADED), "auto": DynamicPCA()}[sizes]
    return {"DynamicPCA.fit": lambda: model.fit(series), "DynamicPCA.transform": lambda: model.transform(series)}


def video_calls(frames: int, cache: str) -> Calls:
    """Separate the first `frames` frames of the Highway video, which is in the folder `cache`."""
    video = read_frames(Path(cache, "highway/highway.avi"))[:frames]
    return {
        "estimate_background and foreground_masks": lambda: foreground_masks(video, estimate_background(video)),
        "RobustPCA.fit, all frames at once": lambda: RobustPCA().fit(video),
    }


def _sparse_series(n_series: int, n_times: int, own_lag: float) -> np.ndarray:
    """A VAR(1) whose cross effects have one size, random signs and a spectral radius near (1 − own_lag)/2."""
    rng = generator("large", n_series, n_times)
    n_edges = N_SOURCES * n_series
    size = (1 - own_lag) / 2 / N_SOURCES**0.5
    transition = np.zeros((n_series, n_series))
    transition.flat[rng.integers(n_series**2, size=n_edges)] = size * rng.choice([-1, 1], n_edges)
    np.fill_diagonal(transition, own_lag)
    return sample_var(transition, n_times, rng)


def _render(figure: Figure) -> None:
    figure.savefig(BytesIO(), format="png")
    plt.close(figure)


def _peak_gib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":  # macOS counts bytes, and Linux kibibytes
        return peak / 2**30
    return peak / 2**20
