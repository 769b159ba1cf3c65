"""One clock and one table for all contenders."""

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

PEERS = ("celer", "pyproximal", "pyrpca", "skglm", "spgl1")
PATIENCE = 0.6  # seconds spent on repeats


@dataclass(frozen=True)
class Contender:
    """A call to time, and the score of its result; lower scores are better.

    A role is "ours", "peer", or "helped": a peer given something that its users would have to work out.
    `share` is the part of the job that the call does, for a peer that fits one series at a time.
    """

    method: str
    call: Callable[[], Any]
    score: Callable[[Any], float]
    role: str = "peer"
    share: float = 1


def measure(contender: Contender, threads: list[int]) -> list[Row]:
    """The best warm time on each number of threads. A first call gives the score and the peak of traced memory."""
    with threadpool_limits(threads[0]):
        tracemalloc.start()
        began, result = perf_counter(), contender.call()
        first, peak = perf_counter() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    shared = {
        "method": contender.method,
        "role": contender.role,
        "peak_mib": peak / 2**20,
        "score": contender.score(result),
    }
    rows = []
    for count in threads:
        # Tracing does not show in a call this long, which spends its time in compiled code.
        times = [first] if first > 10 and count == threads[0] else []
        with threadpool_limits(count):
            while sum(times) < PATIENCE or (len(times) < 3 and sum(times) < 2):
                began, _ = perf_counter(), contender.call()
                times.append(perf_counter() - began)
        rows.append({"threads": count, "seconds": min(times) / contender.share, **shared})
    return rows


def run(trial: str, name: str, cases: list[Row], threads: list[int], cache: str) -> pd.DataFrame:
    if absent := [package for package in PEERS if not find_spec(package)]:
        raise ValueError(f"The benchmark needs {', '.join(absent)}. In a checkout, use uv run --group peers.")
    warnings.simplefilter("ignore")  # peers warn at the loose tolerances that suit them best
    rows = []
    for case in cases:
        label = ", ".join(f"{key}={value}" for key, value in case.items())
        for contender in resolve_name(trial)(**case, **({"cache": cache} if "frames" in case else {})):
            rows += [{"job": name, "case": label, **row} for row in measure(contender, threads)]
    return pd.DataFrame(rows)


def compare(parts: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """All timings; and for each case, ours beside the fastest peer and the fastest helped one."""
    timings, rows = pd.concat(parts, ignore_index=True), []
    for (job, case, threads), group in timings.groupby(["job", "case", "threads"], sort=False):
        ours, peer = (group[group["role"] == role].nsmallest(1, "seconds").iloc[0] for role in ("ours", "peer"))
        helped = group.loc[group["role"] == "helped", "seconds"].min()
        rows.append(
            {"job": job, "case": case, "threads": threads, "seconds": ours["seconds"], "peer": peer["method"]}
            | {
                "peer_seconds": peer["seconds"],
                "ratio": peer["seconds"] / ours["seconds"],
                "ratio_helped": helped / ours["seconds"],
            }
            | {
                "peak_mib": ours["peak_mib"],
                "peer_peak_mib": peer["peak_mib"],
                "score": ours["score"],
                "peer_score": peer["score"],
            }
        )
    return {"timings": timings, "ratios": pd.DataFrame(rows)}
