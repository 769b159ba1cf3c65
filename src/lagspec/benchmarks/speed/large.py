"""The library's public calls on real panels and on large inputs, with no peer.

Each function here makes one input, and returns the calls to time by name. A job is one process, so that the
process's peak memory belongs to that input alone.
"""

import resource
import sys
from collections.abc import Callable
from copy import deepcopy
from io import BytesIO
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from lagspec import load
from lagspec.benchmarks.speed.inputs import csv_folder, frame_of, sparse_series
from lagspec.benchmarks.speed.timing import timed
from lagspec.data.adhd import pinned_scans
from lagspec.data.table import read_series
from lagspec.data.video import read_frames
from lagspec.papers.dca.models import delayed_model
from lagspec.papers.trials import generator
from lagspec.plots import plot_coefficients, plot_network
from lagspec.robust.background import estimate_background
from lagspec.robust.estimator import RobustPCA
from lagspec.robust.masks import foreground_masks
from lagspec.spectral.estimator import DynamicPCA
from lagspec.var.estimator import VAR
from lagspec.var.inference.groups import group_network

Calls = dict[str, Callable[[], Any]]

SHORT_CALL_SECONDS = 2  # loading compiled code would show in the time of such a call
COMMANDS = ("analyze", "workflow")  # their work is done in other processes
STEPS = 12
N_FREQUENCIES = 16
WINDOW = 200
N_WINDOWS = 20
N_FACTORS = 5
N_LOADED = 50
N_IN_USE = 20  # of a real panel's series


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
        For each call, the "seconds" and the process's "peak_gib" so far, with the input; a command has none.
        A short call is made twice and the quicker counts, as the first may load compiled code.
    """
    label = ", ".join(f"{key}={value}" for key, value in case.items())
    kind = calls.partition(":")[2]
    rows = []
    for call_name, call in resolve_name(calls)(**case, **shared).items():
        seconds = timed(call)[0]
        if seconds < SHORT_CALL_SECONDS:
            seconds = min(seconds, timed(call)[0])
        rows.append(
            {"kind": kind, "job": name, "case": label, "call": call_name, "seconds": seconds, "peak_gib": _peak_gib()}
        )
    table = pd.DataFrame(rows)
    if kind in COMMANDS:
        table["peak_gib"] = float("nan")
    return table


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
    series = sparse_series(d, n, own_lag, missing)
    model = VAR(lags=lags)
    if structure:
        model.set_params(structure=structure)
    return {"VAR.fit": lambda: model.fit(series)}


def panel_fit(structure: str, lags: int, **data: Any) -> Calls:
    """Fit one self-tuned VAR of this structure and these lags. The `data` are the arguments of `frame_of`."""
    frame = frame_of(**data)
    return {"VAR.fit": lambda: VAR(structure, lags).fit(frame)}


def var_calls(lags: int | str = 1, **data: Any) -> Calls:
    """Every call of a default VAR, each as the first after the fit, so that none gains from another's work.

    Parameters
    ----------
    lags : int or "auto"
    **data
        The arguments of `frame_of`.

    Returns
    -------
    Calls
    """
    frame = frame_of(**data)
    folder = csv_folder(frame)  # it lasts as long as the calls that use it
    untouched = VAR(lags=lags).fit(frame)
    model = deepcopy(untouched)
    model.save(Path(folder.name, "saved.npz"))
    edges = model.network()
    given = model.forecast(1).iloc[:, ::2]
    shock = frame.columns[0]
    frequencies = [model.process_.sampling_rate * (k + 1) / (2 * N_FREQUENCIES) for k in range(N_FREQUENCIES)]
    every = max((len(frame) - WINDOW) // (N_WINDOWS - 1), 1)

    def first(method: str, *arguments: Any, **options: Any) -> Callable[[], Any]:
        return lambda: getattr(deepcopy(untouched), method)(*arguments, **options)

    return {
        "read_series": lambda: read_series(Path(folder.name, "series.csv")),
        "fit": lambda: VAR(lags=lags).fit(frame),
        "summary": first("summary"),
        "forecast": first("forecast", STEPS),
        "forecast_interval": first("forecast_interval", STEPS),
        "forecast_interval, given half a row": first("forecast_interval", STEPS, given=given),
        "forecast_paths, 500": first("forecast_paths", STEPS, 500, random_state=0),
        "backtest": first("backtest", frame),
        "network": first("network"),
        "instantaneous_network": first("instantaneous_network"),
        "impulse_response, all shocks": first("impulse_response", STEPS, "generalized"),
        "response_interval, one shock": first("response_interval", STEPS, "generalized", shocks=shock, random_state=0),
        "connectedness": first("connectedness"),
        f"rolling_connectedness, {N_WINDOWS} windows": first("rolling_connectedness", frame, WINDOW, every=every),
        f"power_spectrum, {N_FREQUENCIES} frequencies": first("power_spectrum", frequencies),
        f"spectral granger, {N_FREQUENCIES} frequencies": first("spectral", "granger", frequencies),
        "save": first("save", Path(folder.name, "model.npz")),
        "load": lambda: load(Path(folder.name, "saved.npz")),
        "plot_coefficients": lambda: _render(plot_coefficients(model)),
        "plot_network": lambda: _render(plot_network(edges)),
    }


def group_calls(cohort: str = "", cache: str = "", d: int = 0, n: int = 0, subjects: int = 0) -> Calls:
    """The group network of a `cohort` in the folder `cache`, or of simulated `subjects` of d series and n rows."""
    if cohort:
        scans = [regions.to_numpy() for _, _, regions in pinned_scans(cache, cohort)]
    else:
        scans = list(sparse_series(d, subjects * n).reshape(subjects, n, d))
    return {"group_network": lambda: group_network(scans)}


def pca_calls(d: int, T: int, sizes: str) -> Calls:
    """Compress T rows of d series with delays. `sizes` says whether the true sizes are "given" or on "auto"."""
    rng = generator("large", d, T)
    series = delayed_model(d, N_FACTORS, N_LOADED, rng).sample(T, rng)
    model = {"given": DynamicPCA(N_FACTORS, N_LOADED), "auto": DynamicPCA()}[sizes]
    return {"DynamicPCA.fit": lambda: model.fit(series), "DynamicPCA.transform": lambda: model.transform(series)}


def component_calls(cohort: str = "", subjects: int | None = None, **data: Any) -> Calls:
    """Every call of `DynamicPCA` on real series.

    Parameters
    ----------
    cohort, subjects
        A cohort of ADHD-200, and how many of its scans to use, if not all.
    **data
        The arguments of `frame_of`. A cohort needs only `cache`.

    Returns
    -------
    Calls
    """
    series: Any
    if cohort:
        series = [regions for _, _, regions in islice(pinned_scans(data["cache"], cohort), subjects)]
    else:
        series = frame_of(**data)
    model = DynamicPCA().fit(series)
    scores = model.transform(series)
    return {
        "fit, no settings": lambda: DynamicPCA().fit(series),
        "fit, both counts given": lambda: DynamicPCA(N_FACTORS, N_IN_USE).fit(series),
        "fit, dense": lambda: DynamicPCA(N_FACTORS, None).fit(series),
        "fit, causal": lambda: DynamicPCA(N_FACTORS, N_IN_USE, causal=True).fit(series),
        "transform": lambda: model.transform(series),
        "inverse_transform": lambda: model.inverse_transform(scores),
        "score": lambda: model.score(series),
        "loadings": model.loadings,
    }


def video_calls(frames: int, cache: str) -> Calls:
    """Separate the first `frames` frames of the Highway video, which is in the folder `cache`."""
    video = read_frames(Path(cache, "highway/highway.avi"))[:frames]
    return {
        "estimate_background and foreground_masks": lambda: foreground_masks(video, estimate_background(video)),
        "RobustPCA.fit, all frames at once": lambda: RobustPCA().fit(video),
    }


def _render(figure: Figure) -> None:
    figure.savefig(BytesIO(), format="png")
    plt.close(figure)


def _peak_gib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":  # macOS counts bytes, and Linux kibibytes
        return peak / 2**30
    return peak / 2**20
