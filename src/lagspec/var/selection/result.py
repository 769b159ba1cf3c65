"""What a selection tried, and what it chose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lagspec.var.penalties import Weighting

STAGES = ("plain", "adaptive", "adaptive again")


@dataclass(frozen=True)
class Candidate:
    """One way to fit, at its best penalties.

    Attributes
    ----------
    lags : int
    weighting : Weighting
        That of the first stage.
    alphas : tuple of arrays
        The penalties of the first stage and of each reweighting after it, one for each structure.
    scores : array, shape (n_series,)
        Each series' score. Lower is better.
    tried : tuple of dicts
        The open penalties, by name, and the score of every point on the last stage's path.
    name : str
        That of a dense candidate. It is empty for a fit of the general solvers.
    n_factors, earlier
        How many common factors were taken out of the targets, and the candidate whose residuals showed them.
    """

    lags: int
    weighting: Weighting
    alphas: tuple[np.ndarray, ...]
    scores: np.ndarray
    tried: tuple[dict[str, float], ...]
    name: str = ""
    n_factors: int = 0
    earlier: "Candidate | None" = None

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def labels(self) -> dict[str, Any]:
        """What tells its rows of `Selection.table` from the others'."""
        if not self.alphas:
            return {"lags": self.lags}
        own_lags = "free" if self.weighting.free_own_lags else "penalized"
        stage = self.name or STAGES[len(self.alphas) - 1]
        if self.n_factors:
            stage += " without factors"
        return {"lags": self.lags, "own_lags": own_lags, "stage": stage}


@dataclass(frozen=True)
class Selection:
    """Every candidate, in the order in which they were tried, and the chosen one.

    Attributes
    ----------
    candidates, chosen
    fits : list of lists of arrays
        The chosen candidate's parts on each fold, where a later step may need them.
    baseline : Candidate or None
        Each series on its own lags, if that was scored on the same rows.
    scored_by : str
        What the scores of that comparison rest on, in words.
    """

    candidates: tuple[Candidate, ...]
    chosen: Candidate
    fits: Sequence[list[np.ndarray]] = ()
    baseline: Candidate | None = None
    scored_by: str = "held-out rows"

    def table(self) -> pd.DataFrame:
        """A row for every fit that was tried, with its score."""
        return pd.DataFrame([candidate.labels | point for candidate in self.candidates for point in candidate.tried])
