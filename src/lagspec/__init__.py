"""Sparse dynamic PCA, structured vector autoregressions and robust PCA for high-dimensional time series."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lagspec.data.table import read_series
    from lagspec.optim.structures import GroupSparse, LowRank, Ridge, Sparse
    from lagspec.robust.estimator import RobustPCA
    from lagspec.spectral.estimator import DynamicPCA
    from lagspec.storage import load
    from lagspec.var.estimator import VAR
    from lagspec.var.inference.discoveries import NetworkRefused
    from lagspec.var.inference.groups import group_network
    from lagspec.var.process import VARProcess

__all__ = [
    "VAR",
    "DynamicPCA",
    "GroupSparse",
    "LowRank",
    "NetworkRefused",
    "Ridge",
    "RobustPCA",
    "Sparse",
    "VARProcess",
    "group_network",
    "load",
    "read_series",
]

# Names load on first use, so that a workflow job pays only for the packages that it needs.
_HOMES = {
    "VAR": "var.estimator",
    "DynamicPCA": "spectral.estimator",
    "RobustPCA": "robust.estimator",
    "Ridge": "optim.structures",
    "Sparse": "optim.structures",
    "GroupSparse": "optim.structures",
    "LowRank": "optim.structures",
    "VARProcess": "var.process",
    "NetworkRefused": "var.inference.discoveries",
    "group_network": "var.inference.groups",
    "load": "storage",
    "read_series": "data.table",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lagspec' has no attribute {name!r}")
    return getattr(import_module(f"lagspec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
