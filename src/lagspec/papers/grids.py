"""How a simulation's grid is cut into jobs. The Snakefile imports this module, so it loads nothing heavy."""

from collections.abc import Iterator
from itertools import product
from typing import Any

# The settings that list several values: the number of series, and the number of rows in each paper's notation.
AXES = ("d", "T", "n")


def batch_labels(simulation: dict[str, Any]) -> Iterator[str]:
    """Name each job of a simulation.

    Parameters
    ----------
    simulation : dict
        The simulation's entry in the config.

    Yields
    ------
    str
        A grid point and a range of trials, as in "d100_n1000/1-25". A comma would split a Slurm job's arguments.
    """
    axes = [axis for axis in AXES if axis in simulation]
    for values in product(*(simulation[axis] for axis in axes)):
        point = "_".join(f"{axis}{value}" for axis, value in zip(axes, values, strict=True))
        for first in range(1, simulation["trials"] + 1, simulation["batch"]):
            last = min(first + simulation["batch"] - 1, simulation["trials"])
            yield f"{point}/{first}-{last}"


def batch_settings(simulation: dict[str, Any], point: str, first: str, last: str) -> dict[str, Any]:
    """Turn the parts of a job's label back into arguments of `run_batch`.

    Parameters
    ----------
    simulation : dict
        The simulation's entry in the config.
    point, first, last : str
        The parts of a label from `batch_labels`.

    Returns
    -------
    dict
        The point, the range of trials and the simulation's constants. The rest of the grid is left out, so that
        adding a point reruns no other.
    """
    constants = {key: simulation[key] for key in sorted(simulation) if key not in (*AXES, "trials", "batch")}
    values = {part[0]: int(part[1:]) for part in point.split("_")}
    return {"first": int(first), "last": int(last), "point": values, **constants}
