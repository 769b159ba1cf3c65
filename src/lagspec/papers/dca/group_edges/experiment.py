"""The group network of the controls, beside rearrangements of the same scans in which no edge can exist."""

import numpy as np
import pandas as pd

from lagspec.data.adhd import pinned_scans
from lagspec.papers.trials import generator
from lagspec.var.inference.groups import group_network

FDR = 0.1
# Each check draws this many subjects and regions afresh in every run.
N_SUBJECTS = 60
N_REGIONS = 30
# Regions of different subjects are put side by side for this many rows, which most scans have.
N_TIMES = 120
# The standard deviation of the weight with which each region leaks into each other one.
LEAKAGE = 0.4


def study(cache: str, seed: int, runs: int) -> pd.DataFrame:
    """Count the edges of `group_network` in the cohort aal116.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    seed : int
    runs : int
        How often each check is repeated.

    Returns
    -------
    DataFrame
        A row for each arrangement of the data, with the columns data, subjects, regions, runs, edges (their mean
        number) and share_with_edges.
    """
    scans = [regions.to_numpy() for _, _, regions in pinned_scans(cache, "aal116")]
    rows = [_row("All controls, as recorded", len(scans), scans[0].shape[1], [len(group_network(scans, FDR))])]

    standardised = np.array([_standardised(scan[:N_TIMES]) for scan in scans if len(scan) >= N_TIMES])
    counts = []
    for run in range(runs):
        rng = generator(seed, "group edges", run)
        regions = rng.choice(standardised.shape[2], N_REGIONS, replace=False)
        owners = [rng.choice(len(standardised), N_SUBJECTS, replace=False) for _ in regions]
        columns = [standardised[owner, :, region] for owner, region in zip(owners, regions, strict=True)]
        unrelated = np.stack(columns, axis=2)
        mixing = np.eye(N_REGIONS) + rng.normal(0, LEAKAGE, (N_REGIONS, N_REGIONS))
        controls = [scans[owner][:, regions] for owner in owners[0]]
        counts.append(
            {
                "Each region from another subject": len(group_network(unrelated, FDR)),
                "The same, mixed within each step": len(group_network(unrelated @ mixing, FDR)),
                "Differences between random halves": len(
                    group_network(controls, FDR, groups=np.arange(N_SUBJECTS) % 2)
                ),
            }
        )
    rows += [_row(str(data), N_SUBJECTS, N_REGIONS, list(found)) for data, found in pd.DataFrame(counts).items()]
    return pd.DataFrame(rows)


def _row(data: str, n_subjects: int, n_regions: int, counts: list[int]) -> dict[str, object]:
    sizes = {"data": data, "subjects": n_subjects, "regions": n_regions, "runs": len(counts)}
    return {**sizes, "edges": np.mean(counts), "share_with_edges": np.count_nonzero(counts) / len(counts)}


def _standardised(scan: np.ndarray) -> np.ndarray:
    spread = scan.std(axis=0)
    return (scan - scan.mean(axis=0)) / np.where(spread > 0, spread, 1)
