"""Dynamic PCA of a user's dataset, scored on held-out rows beside simpler methods."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.notes import noted_warnings
from lagspec.progress import stage
from lagspec.spectral.estimator import DynamicPCA

TRAINING_SHARE = 0.8
FEWEST_TRAINING_ROWS = 12  # fewer give no spectrum to speak of
OURS = "this model"
STATIC = "ordinary PCA"
HELD_OUT_COLUMNS = ["method", "components", "series", "explained"]


@dataclass(frozen=True)
class DcaResult:
    """A fit and its evaluation.

    Attributes
    ----------
    scores : the components over time.
    held_out : each method's share of the variance of rows that it was not fitted to; empty if there are too few.
    """

    model: DynamicPCA
    dataset: Dataset
    scores: pd.DataFrame
    held_out: pd.DataFrame
    warnings: list[str]


def analyse(dataset: Dataset, **options: Any) -> DcaResult:
    """Fit `DynamicPCA(**options)` to the dataset's recordings, and score it."""
    stage("fitting the components")
    recordings = dataset.recordings
    with noted_warnings() as notes:
        model = DynamicPCA(**{"sampling_rate": dataset.sampling_rate, **options}).fit(recordings)
    stage("scoring the components")
    with noted_warnings():  # the same again, about a part of the data
        held_out = _held_out(model, recordings)
    scores = pd.concat(model.transform(recordings), keys=range(1, len(recordings) + 1), names=["recording", "time"])
    return DcaResult(model, dataset, scores.reset_index(), held_out, notes)


def _held_out(model: DynamicPCA, recordings: list[pd.DataFrame]) -> pd.DataFrame:
    """Refit the model, with every size that it chose, to the earlier data, and score it on the later."""
    train, test = _split(recordings)
    n_series = train[0].shape[1]
    is_possible = 0 < model.n_components_ <= n_series and sum(map(len, train)) >= FEWEST_TRAINING_ROWS
    if not is_possible:
        return pd.DataFrame(columns=HELD_OUT_COLUMNS)
    cutoff = min(model.cutoff_, max(map(len, train)) - 1)
    dense = clone(model).set_params(
        n_components=model.n_components_, n_nonzero=None, cutoff=cutoff, n_frequencies=model.n_frequencies_
    )
    methods = {OURS: dense}
    if model.n_nonzero_ < n_series:
        methods = {OURS: clone(dense).set_params(n_nonzero=model.n_nonzero_), "dynamic PCA on all series": dense}
    methods[STATIC] = clone(dense).set_params(cutoff=0, n_frequencies="auto", band=None, causal=False)
    fits = {name: method.fit(train) for name, method in methods.items()}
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
