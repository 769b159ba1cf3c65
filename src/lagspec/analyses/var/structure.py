"""The `structure` of a config entry, as the argument of `VAR`."""

from functools import reduce
from operator import add
from typing import Any

from lagspec.optim.structures import GroupSparse, as_structures


def structure_of(setting: str | dict[str, Any] | None, groups: dict[str, str] | None = None) -> Any:
    """Build a structure.

    Parameters
    ----------
    setting : a name such as "sparse+low-rank"; a mapping from names to their parameters, such as
        {"sparse": {"alpha": 0.1}}; or None, for least squares.
    groups : each series' group, for a group-sparse part.

    Returns
    -------
    A structure or a sum of them, or None.
    """
    structures = [
        structure.replace(groups=groups) if isinstance(structure, GroupSparse) else structure
        for structure in as_structures(setting)
    ]
    if not structures:
        return None
    return reduce(add, structures)
