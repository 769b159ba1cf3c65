"""One clock for all contenders."""

import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from time import perf_counter
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

Row = dict[str, Any]

PEERS = ("adelie", "celer", "pyproximal", "pyrpca", "skglm", "spgl1")
ACCURACY = 1e-6  # where the problem is the same, all must come this near to the least objective, relative

# A call is repeated until the best of its times is steady: for a short while, and three times unless it is slow.
LEAST_SECONDS = 0.6
USUAL_REPEATS = 3
MOST_SECONDS = 2
LONG_CALL_SECONDS = 10  # tracing memory does not show in the time of such a call, so its first run counts


@dataclass(frozen=True)
class Contender:
    """A call to time.

    Attributes
    ----------
    method : str
        Its name in the tables.
    call : callable
        Goes from the raw data to a result.
    score : callable
        Takes that result, and is not timed. Lower scores are better.
    role : {"ours", "peer", "helped", "unlike"}
        A helped peer is given something that its users would have to work out. An unlike one does less than
        the whole job, and is reported apart.
    share : float
        The part of the job that the call does, for a peer that fits one series at a time.
    """

    method: str
    call: Callable[[], Any]
    score: Callable[[Any], float]
    role: str = "peer"
    share: float = 1


def measure(contender: Contender, threads: list[int]) -> list[Row]:
    """Time a contender.

    Parameters
    ----------
    contender : Contender
    threads : list of int
        The numbers of threads to time it on.

    Returns
    -------
    list of dict
        For each number of threads, the best warm time. A first call gives the score and the peak of traced memory.
    """
    with threadpool_limits(threads[0]):
        tracemalloc.start()
        first_seconds, result = timed(contender.call)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    shared = {
        "method": contender.method,
        "role": contender.role,
        "peak_mib": peak_bytes / 2**20,
        "score": contender.score(result),
    }
    del result

    rows = []
    for n_threads in threads:
        times = []
        if first_seconds > LONG_CALL_SECONDS and n_threads == threads[0]:
            times.append(first_seconds)
        with threadpool_limits(n_threads):
            while not _is_enough(times):
                times.append(timed(contender.call)[0])
        rows.append({"threads": n_threads, "seconds": min(times) / contender.share, **shared})
    return rows


def run(race: str, name: str, cases: list[Row], threads: list[int], **shared: Any) -> pd.DataFrame:
    """Time every contender in every case of a race.

    Parameters
    ----------
    race : str
        The function that makes a case's contenders, as "module:function".
    name : str
        The race's name in the tables.
    cases : list of dict
        That function's arguments.
    threads : list of int
        The numbers of threads to time on.
    **shared
        Further arguments for every case.

    Returns
    -------
    DataFrame
        The rows of `measure`, with the "job" and the "case".
    """
    absent = [package for package in PEERS if not find_spec(package)]
    if absent:
        raise ValueError(f"The benchmark needs {', '.join(absent)}. In a checkout, use uv run --group peers.")
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # peers warn at the loose tolerances that suit them best
        for case in cases:
            label = ", ".join(f"{key}={value}" for key, value in case.items())
            for contender in resolve_name(race)(**case, **shared):
                rows += [{"job": name, "case": label, **row} for row in measure(contender, threads)]
    return pd.DataFrame(rows)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that `call` takes, and its result."""
    began = perf_counter()
    result = call()
    return perf_counter() - began, result


def _is_enough(times: list[float]) -> bool:
    if len(times) >= USUAL_REPEATS:
        return sum(times) >= LEAST_SECONDS
    return sum(times) >= MOST_SECONDS
