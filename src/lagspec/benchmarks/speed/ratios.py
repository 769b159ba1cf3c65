"""Our times beside the fastest peers'."""

import pandas as pd


def compare(parts: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Gather the races.

    Parameters
    ----------
    parts : list of DataFrame
        Results of `lagspec.benchmarks.speed.timing.run`.

    Returns
    -------
    dict of DataFrame
        "timings" has every row. "ratios" has a row for each case and number of threads, with the fastest peer's
        time over our fastest, and the same for the fastest helped and the fastest unlike peer.
    """
    timings = pd.concat(parts, ignore_index=True)
    rows = []
    for (job, case, threads), group in timings.groupby(["job", "case", "threads"], sort=False):
        group = group.sort_values("seconds")
        ours = group[group["role"] == "ours"].iloc[0]
        peer = group[group["role"] == "peer"].iloc[0]
        helped_seconds = group.loc[group["role"] == "helped", "seconds"].min()
        unlike_seconds = group.loc[group["role"] == "unlike", "seconds"].min()
        row = {
            "job": job,
            "case": case,
            "threads": threads,
            "seconds": ours["seconds"],
            "peer": peer["method"],
            "peer_seconds": peer["seconds"],
            "ratio": peer["seconds"] / ours["seconds"],
            "ratio_helped": helped_seconds / ours["seconds"],
            "ratio_unlike": unlike_seconds / ours["seconds"],
            "peak_mib": ours["peak_mib"],
            "peer_peak_mib": peer["peak_mib"],
            "score": ours["score"],
            "peer_score": peer["score"],
        }
        rows.append(row)
    return {"timings": timings, "ratios": pd.DataFrame(rows)}
