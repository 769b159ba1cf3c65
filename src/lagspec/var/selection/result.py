"""What a selection tried, and what it chose."""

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
    """

    lags: int
    weighting: Weighting
    alphas: tuple[np.ndarray, ...]
    scores: np.ndarray
    tried: tuple[dict[str, float], ...]

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def labels(self) -> dict[str, Any]:
        """What tells its rows of `Selection.table` from the others'."""
        if not self.alphas:
            return {"lags": self.lags}
        own_lags = "free" if self.weighting.free_own_lags else "penalized"
        return {"lags": self.lags, "own_lags": own_lags, "stage": STAGES[len(self.alphas) - 1]}


@dataclass(frozen=True)
class Selection:
    """Every candidate, in the order in which they were tried, and the chosen one."""

    candidates: tuple[Candidate, ...]
    chosen: Candidate

    def table(self) -> pd.DataFrame:
        """A row for every fit that was tried, with its score."""
        return pd.DataFrame([candidate.labels | point for candidate in self.candidates for point in candidate.tried])
