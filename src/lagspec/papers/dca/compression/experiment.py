"""Components fitted on some subjects, and scored on the others."""

from itertools import islice

import numpy as np
import pandas as pd

from lagspec.data.adhd import pinned_scans
from lagspec.papers.dca.rivals import rivals
from lagspec.papers.dca.subjects import n_training
from lagspec.papers.trials import generator, measured, spread


def study(cache: str, seed: int, splits: int, subjects: int, components: list[int], s: int) -> pd.DataFrame:
    """Measure the variance explained in the 264 seed regions' series, each standardised within its subject.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    seed, splits : int
        The run's seed, and the number of random splits into training and test subjects.
    subjects : int
        How many subjects to use.
    components : list of int
        The numbers of components to try.
    s : int
        The number of regions that the sparse methods use.

    Returns
    -------
    DataFrame
        The share "explained" in the test subjects by each method, with its spread over the splits.
    """
    scans = [_standardised(scan.to_numpy()) for _, _, scan in islice(pinned_scans(cache, "power264"), subjects)]
    n_train = n_training(len(scans))
    rows = []
    for split in range(splits):
        order = generator(seed, "compression", split).permutation(len(scans))
        train = [scans[position] for position in order[:n_train]]
        test = [scans[position] for position in order[n_train:]]
        for q in components:
            for method, estimator in rivals(q, s).items():
                explained = estimator.fit(train).score(test)
                rows += measured({"explained": explained}, q=q, s=s, method=method, trial=split)
    return spread([pd.DataFrame(rows)])


def _standardised(scan: np.ndarray) -> np.ndarray:
    deviations = scan.std(axis=0)
    return (scan - scan.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
