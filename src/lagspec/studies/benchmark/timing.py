"""One clock and one table for all contenders."""

import tracemalloc
from collections.abc import Callable
from importlib.util import find_spec
from pkgutil import resolve_name
from time import perf_counter
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

Row = dict[str, Any]

PEERS = ("celer", "pyproximal", "pyrpca", "skglm", "spgl1")
PATIENCE = 1.5  # seconds spent on repeats


def measure(
    method: str, call: Callable[[], Any], score: Callable[[Any], float], *, role: str = "peer", share: float = 1
) -> Row:
    """The best warm time, the peak of traced memory, and the score. Lower scores are better.

    A role is "ours", "peer", or "helped": a peer given something that its users would have to work out.
    `share` is the part of the job that the call does, for a peer that fits one series at a time.
    """
    tracemalloc.start()
    began, result = perf_counter(), call()
    times, peak = [perf_counter() - began], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Tracing costs nothing that shows in a call this long, which spends its time inside LAPACK.
    while times[0] < 10 and len(times) < 30 and (len(times) < 2 or sum(times[1:]) < PATIENCE):
        began, _ = perf_counter(), call()
        times.append(perf_counter() - began)
    return {
        "method": method,
        "role": role,
        "seconds": min(times) / share,
        "peak_mib": peak / 2**20,
        "score": score(result),
    }


def run(trial: str, name: str, cases: list[Row], threads: int, **context: Any) -> pd.DataFrame:
    if absent := [package for package in PEERS if not find_spec(package)]:
        raise ValueError(f"The benchmark needs {', '.join(absent)}. In a checkout, use uv run --group peers.")
    function, rows = resolve_name(trial), []
    with threadpool_limits(threads):
        for case in cases:
            label = ", ".join(f"{key}={value}" for key, value in case.items())
            settings = {**case, **context} if "frames" in case else case
            rows += [{"job": name, "case": label, "threads": threads, **row} for row in function(**settings)]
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
