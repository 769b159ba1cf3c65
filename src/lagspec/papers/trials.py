"""Batches of seeded trials, and their summaries."""

import hashlib
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

Random = Callable[..., np.random.Generator]
Rows = list[dict[str, Any]]


def generator(*identity: Any) -> np.random.Generator:
    """Random numbers that depend on these labels and on nothing else."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(identity).encode()).digest()))


def run_batch(
    trial: str, name: str, seed: int, first: int, last: int, point: dict[str, Any], **settings: Any
) -> pd.DataFrame:
    """Rows of metric and value from trials first … last of one grid point.

    A trial draws from `random(*labels)`, so its numbers follow from the seed, the simulation's name, the trial's
    number and those labels, whatever the batches, their order or the cores.
    """
    function, rows = resolve_name(trial), []
    for number in range(first, last + 1):
        results = function(lambda *labels, number=number: generator(seed, name, number, *labels), **point, **settings)
        rows += [{"simulation": name, **point, **row, "trial": number} for row in results]
    return pd.DataFrame(rows)


def spread(batches: list[pd.DataFrame], metrics: list[str] | None = None) -> pd.DataFrame:
    """Each metric's mean, and its 10% and 90% quantiles over the trials."""
    rows = pd.concat(batches, ignore_index=True)
    rows = rows if metrics is None else rows[rows["metric"].isin(metrics)].dropna(axis=1, how="all")
    groups = rows.groupby([key for key in rows if key not in ("trial", "value")], sort=False, dropna=False)["value"]
    columns = {
        "mean": groups.mean(),
        "low": groups.quantile(0.1),
        "high": groups.quantile(0.9),
        "trials": groups.size(),
    }
    return pd.DataFrame(columns).reset_index()


def comparison(batches: list[pd.DataFrame]) -> pd.DataFrame:
    """The slides' table: means by n and method, then the spread of the main measures."""
    rows = pd.concat(batches).pivot(index=["d", "n", "method", "trial"], columns="metric", values="value")
    groups = rows.groupby(["d", "n", "method"])
    table = groups.mean()[["tpr", "far", "ee", "seconds", "misses_over_zeros"]]
    table = table.join(groups.std()[["tpr", "far", "ee"]].add_suffix("_sd")).assign(trials=groups.size()).reset_index()
    table = (
        table.assign(is_rival=table["method"] == "FNSL").sort_values(["d", "n", "is_rival"]).drop(columns="is_rival")
    )
    return table[[*table.columns[1:], "d"]]


def measured(values: dict[str, float], **labels: Any) -> Rows:
    return [{**labels, "metric": metric, "value": float(value)} for metric, value in values.items()]
