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
    parameters = setting if isinstance(setting, dict) else {setting: None}
    structures = []
    for name, given in parameters.items():
        for structure in as_structures(name):
            structure = structure.replace(**(given or {}))
            if isinstance(structure, GroupSparse):
                structure = structure.replace(groups=groups)
            structures.append(structure)
    if not structures:
        return None
    return reduce(add, structures)
