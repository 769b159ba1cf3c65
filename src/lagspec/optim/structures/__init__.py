"""Structures: norms that are a weighted sum of magnitudes, with their proximal maps and projections."""

from lagspec.optim.structures.base import Structure, Sum, largest_ratio, per_weight
from lagspec.optim.structures.dense import Auto, Ridge, Standalone
from lagspec.optim.structures.low_rank import LowRank
from lagspec.optim.structures.names import NAMED, as_structures
from lagspec.optim.structures.sparse import GroupSparse, Sparse, is_l1

__all__ = [
    "NAMED",
    "Auto",
    "GroupSparse",
    "LowRank",
    "Ridge",
    "Sparse",
    "Standalone",
    "Structure",
    "Sum",
    "as_structures",
    "is_l1",
    "largest_ratio",
    "per_weight",
]
