"""The names of the structures, and the one parser of every way to ask for them."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

from lagspec.optim.structures.base import Structure, Sum
from lagspec.optim.structures.dense import Auto, Ridge
from lagspec.optim.structures.low_rank import LowRank
from lagspec.optim.structures.sparse import GroupSparse, Sparse

NAMED: dict[str, type[Structure]] = {
    "auto": Auto,
    "ridge": Ridge,
    "sparse": Sparse,
    "group-sparse": GroupSparse,
    "low-rank": LowRank,
}


def as_structures(structure: Any) -> list[Structure]:
    """The structures that a user asks for.

    Parameters
    ----------
    structure : Structure, Sum, str, mapping, list or None
        A structure or a sum of them; names joined by "+", such as "sparse+low-rank"; a mapping from names to their
        settings or to None, such as {"sparse": {"alpha": 0.1}}; or a list of any of these. None and "none" ask for
        no structure.

    Returns
    -------
    list of Structure
        One for each part of the matrix, in the order given. Objects that were given are not copied.
    """
    if isinstance(structure, Structure):
        return [structure]
    if isinstance(structure, Sum):
        return as_structures([structure.first, structure.second])
    if isinstance(structure, list | tuple):
        return [found for item in structure for found in as_structures(item)]
    if isinstance(structure, Mapping):
        return [_named(name, settings) for name, settings in structure.items()]
    if structure is None or structure == "none":
        return []
    return [_named(name.strip(), None) for name in str(structure).split("+")]


def _named(name: str, settings: Any) -> Structure:
    if name not in NAMED:
        raise ValueError(f"Unknown structure {name!r}: use {', '.join(NAMED)}, a sum of them, or None.")
    if settings is None:
        return NAMED[name]()
    known = signature(NAMED[name]).parameters
    if not isinstance(settings, Mapping) or not set(settings) <= set(known):
        raise ValueError(
            f"The settings of {name!r} must be a mapping with keys among {', '.join(known)}: {settings!r}."
        )
    return NAMED[name](**settings)
