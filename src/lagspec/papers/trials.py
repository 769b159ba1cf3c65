"""Batches of seeded trials, and their summaries.

A trial is a function that takes `random` and the settings of one grid point, and returns `Rows`. It draws from
`random(*labels)`, a generator that follows from the seed, the simulation's name, the trial's number and those
labels. Its numbers therefore do not depend on the batches, their order or the cores.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

Random = Callable[..., np.random.Generator]
Rows = list[dict[str, Any]]


def generator(*identity: Any) -> np.random.Generator:
    """Random numbers that depend on the labels in `identity` and on nothing else."""
    digest = hashlib.sha256(repr(identity).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def measured(values: dict[str, float], **labels: Any) -> Rows:
    """Lay out a trial's results.

    Parameters
    ----------
    values : dict
        Each metric's name and value.
    **labels
        What was measured, such as the method.

    Returns
    -------
    Rows
        A row for each metric, with the labels, "metric" and "value".
    """
    return [{**labels, "metric": metric, "value": float(value)} for metric, value in values.items()]


def run_batch(
    trial: str, name: str, seed: int, first: int, last: int, point: dict[str, Any], **settings: Any
) -> pd.DataFrame:
    """Run consecutive trials at one grid point.

    Parameters
    ----------
    trial : str
        The trial, as "module:function".
    name : str
        The simulation's name.
    seed : int
        The run's seed.
    first, last : int
        The numbers of the first and the last trial.
    point : dict
        The arguments of the trial that vary over the grid. They become columns.
    **settings
        Its other arguments.

    Returns
    -------
    DataFrame
        The trials' rows, with the simulation, the point and the trial's number.
    """
    function = resolve_name(trial)
    rows = []
    for number in range(first, last + 1):
        random = partial(generator, seed, name, number)
        for row in function(random, **point, **settings):
            rows.append({"simulation": name, **point, **row, "trial": number})
    return pd.DataFrame(rows)


def spread(batches: list[pd.DataFrame], metrics: list[str] | None = None) -> pd.DataFrame:
    """Summarise trials.

    Parameters
    ----------
    batches : list of DataFrame
        Rows with the columns "trial", "metric" and "value", and any labels.
    metrics : list of str, optional
        The metrics to keep. By default all are kept.

    Returns
    -------
    DataFrame
        For each metric and combination of labels: the "mean", the 10% and 90% quantiles as "low" and "high", and
        the number of "trials".
    """
    rows = pd.concat(batches, ignore_index=True)
    if metrics is not None:
        rows = rows[rows["metric"].isin(metrics)].dropna(axis=1, how="all")
    labels = [column for column in rows if column not in ("trial", "value")]
    groups = rows.groupby(labels, sort=False, dropna=False)["value"]
    columns = {
        "mean": groups.mean(),
        "low": groups.quantile(0.1),
        "high": groups.quantile(0.9),
        "trials": groups.size(),
    }
    return pd.DataFrame(columns).reset_index()
