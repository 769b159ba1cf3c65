"""Links between the surprises of series in the same row."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.analyses.var.model import fit_model
from lagspec.progress import stage
from lagspec.var.estimator import VAR
from lagspec.var.inference.discoveries import NetworkRefused


@dataclass(frozen=True)
class InstantaneousResult:
    """`links` is the table of `VAR.instantaneous_network`, or the cause if the test was refused."""

    model: VAR
    links: pd.DataFrame | str
    fdr: float
    warnings: list[str]


def analyse(dataset: Dataset, var: dict[str, Any], fdr: float = 0.1) -> InstantaneousResult:
    """Test the links at the false-discovery rate `fdr`, in the VAR that `fit_model(dataset, **var)` gives."""
    with noted_warnings() as notes:
        model = fit_model(dataset, **var).model
        stage("testing the links within a row")
        try:
            links = model.instantaneous_network(fdr)
        except NetworkRefused as refusal:
            links = str(refusal)
    return InstantaneousResult(model, links, fdr, notes)
