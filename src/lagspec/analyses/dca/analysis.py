"""Dynamic PCA of a user's dataset, scored on held-out rows beside simpler methods."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.spectral.estimator import DynamicPCA

TRAINING_SHARE = 0.8
FEWEST_TRAINING_ROWS = 12  # fewer give no spectrum to speak of
HELD_OUT_COLUMNS = ["method", "components", "series", "explained"]


@dataclass(frozen=True)
class DcaResult:
    """`scores` are the components over time. `held_out` has each method's share of variance on rows not fitted."""

    model: DynamicPCA
    dataset: Dataset
    scores: pd.DataFrame
    held_out: pd.DataFrame
    warnings: list[str]


def analyse(dataset: Dataset, standardize: bool = True, **options: Any) -> DcaResult:
    """Fit `DynamicPCA(standardize=standardize, **options)` to the dataset's recordings, and score it."""
    recordings = dataset.recordings
    if dataset.coordinates is not None:  # images state the time between their volumes
        seconds = recordings[0].index
        options.setdefault("sampling_rate", 1 / float(seconds[1] - seconds[0]))
    with noted_warnings() as notes:
        model = DynamicPCA(standardize=standardize, **options).fit(recordings)
    with noted_warnings():  # the same again, about a part of the data
        held_out = _held_out(model, recordings)
    scores = pd.concat(model.transform(recordings), keys=range(1, len(recordings) + 1), names=["recording", "time"])
    return DcaResult(model, dataset, scores.reset_index(), held_out, notes)


def _held_out(model: DynamicPCA, recordings: list[pd.DataFrame]) -> pd.DataFrame:
    train, test = _split(recordings)
    if sum(map(len, train)) < FEWEST_TRAINING_ROWS:
        return pd.DataFrame(columns=HELD_OUT_COLUMNS)
    ours = clone(model).fit(train)
    fits = {"this model": ours}
    rival = clone(model).set_params(n_components=ours.n_components_, n_nonzero=None)
    if ours.n_nonzero_ < train[0].shape[1]:
        fits["dynamic PCA on all series"] = clone(rival).fit(train)
    fits["ordinary PCA"] = rival.set_params(cutoff=0).fit(train)
    rows = [(name, fit.n_components_, len(fit.support_), fit.score(test)) for name, fit in fits.items()]
    return pd.DataFrame(rows, columns=HELD_OUT_COLUMNS)


def _split(recordings: list[pd.DataFrame]) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """The earlier recordings and the later ones, or the two parts of one, with the series that the earlier have."""
    if len(recordings) > 1:
        cut = _cut(len(recordings))
        train = recordings[:cut]
        test = recordings[cut:]
    else:
        cut = _cut(len(recordings[0]))
        train = [recordings[0].iloc[:cut]]
        test = [recordings[0].iloc[cut:]]
    present = pd.concat(train).notna().any()
    return [frame.loc[:, present] for frame in train], [frame.loc[:, present] for frame in test]


def _cut(length: int) -> int:
    return min(round(TRAINING_SHARE * length), length - 1)
