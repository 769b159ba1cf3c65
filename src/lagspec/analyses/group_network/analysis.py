"""The edges that a dataset's recordings share, or in which two groups of them differ."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from lagspec import group_network
from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.checks import some
from lagspec.progress import stage
from lagspec.var.inference.discoveries import NetworkRefused


@dataclass(frozen=True)
class GroupResult:
    """`edges` is the table of `group_network`, or the cause of its refusal. `members` has each recording's group."""

    edges: pd.DataFrame | str
    fdr: float
    members: pd.DataFrame
    warnings: list[str]


def analyse(dataset: Dataset, fdr: float = 0.1, groups: dict[str, str | list[str]] | None = None) -> GroupResult:
    """Test the edges across recordings.

    Parameters
    ----------
    dataset : the prepared data, with one recording for each subject.
    groups : for each of two groups, the names of its files, or patterns such as "control_*".
    fdr : the false-discovery rate.
    """
    if len(dataset.recordings) < 2:
        raise ValueError("group_network needs one recording for each subject, as in path: subjects/*.1D.")
    members = pd.DataFrame({"file": dataset.sources})
    labels = None
    if groups:
        labels = [_group_of(file, groups) for file in dataset.sources]
        members["group"] = labels
    stage("testing the edges across recordings")
    with noted_warnings() as notes:
        try:
            edges = group_network(dataset.recordings, fdr, groups=labels)
        except NetworkRefused as refusal:
            edges = str(refusal)
    return GroupResult(edges, fdr, members, notes)


def _group_of(file: str, groups: dict[str, str | list[str]]) -> str:
    """A pattern may match the file's name, or its path, as in "patients/*"."""
    path = Path(file)
    found = []
    for label, patterns in groups.items():
        if isinstance(patterns, str):
            patterns = [patterns]
        if any(path.name == pattern or fnmatchcase(f"/{path.as_posix()}", f"*/{pattern}") for pattern in patterns):
            found.append(label)
    if len(found) != 1:
        raise ValueError(f"group_network.groups must put {file} in one group, and puts it in {some(found) or 'none'}.")
    return found[0]
