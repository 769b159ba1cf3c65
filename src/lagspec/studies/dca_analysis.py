"""Dynamic PCA of a user's dataset, scored on held-out rows beside simpler methods."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lagspec.analyses.datasets import Dataset
from lagspec.spectral.estimator import DynamicPCA


@dataclass(frozen=True)
class DcaResult:
    model: DynamicPCA
    dataset: Dataset
    scores: pd.DataFrame
    held_out: pd.DataFrame
    warnings: list[str]


def analyse(dataset: Dataset, standardize: bool = True, **options: Any) -> DcaResult:
    recordings = dataset.recordings
    if dataset.coordinates is not None:  # images state the time between their volumes
        options = {"sampling_rate": 1 / float(np.diff(recordings[0].index[:2])[0]), **options}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model = DynamicPCA(standardize=standardize, **options).fit(recordings)
        notes = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
        held_out = _held_out(model, recordings)
    scores = pd.concat(model.transform(recordings), keys=range(1, len(recordings) + 1), names=["recording", "time"])
    return DcaResult(model, dataset, scores.reset_index(), held_out, notes)


def _held_out(model: DynamicPCA, recordings: list[pd.DataFrame]) -> pd.DataFrame:
    """Fit on the first four fifths, of the recordings if there are several, and score on the rest."""
    whole: Any = recordings if len(recordings) > 1 else recordings[0]
    split = min(round(0.8 * len(whole)), len(whole) - 1)
    train, test = whole[:split], whole[split:]
    present = pd.concat(train if len(recordings) > 1 else [train]).notna().any()
    train, test = (
        [f.loc[:, present] for f in part] if len(recordings) > 1 else part.loc[:, present] for part in (train, test)
    )
    if len(recordings) == 1 and split < 12:
        return pd.DataFrame(columns=["method", "components", "series", "explained"])
    fits = {"this model": clone(model).fit(train)}
    rival = clone(model).set_params(n_components=fits["this model"].n_components_, n_nonzero=None)
    if fits["this model"].n_nonzero_ < present.sum():
        fits["dynamic PCA on all series"] = clone(rival).fit(train)
    fits["ordinary PCA"] = rival.set_params(cutoff=0).fit(train)
    rows = [(name, fit.n_components_, len(fit.support_), fit.score(test)) for name, fit in fits.items()]
    return pd.DataFrame(rows, columns=["method", "components", "series", "explained"])
