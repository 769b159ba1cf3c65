"""Series together with their exogenous series."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.series import Recordings, as_recordings, match_rows

NO_NAMES = pd.RangeIndex(0)


@dataclass(frozen=True)
class Sample:
    """What a VAR is fitted to.

    Attributes
    ----------
    series : Recordings
    exog : array, shape (n_times, n_exog)
        Complete, and in the rows of `series.values`.
    exog_names : Index
    """

    series: Recordings
    exog: np.ndarray
    exog_names: pd.Index

    @classmethod
    def of(cls, X: Any, exog: Any = None) -> Self:
        """Check a user's series, and line their exogenous series up with them."""
        series = as_recordings(X)
        if exog is None:
            return cls(series, np.empty((len(series.values), 0)), NO_NAMES)
        known = match_rows(series, exog, "exog")
        return cls(series, complete_exog(known), known.names)

    @property
    def times(self) -> pd.Index:
        """The label of every row."""
        first, *others = self.series.times
        return first.append(others) if others else first

    def with_values(self, values: np.ndarray) -> Self:
        """The same sample, with other values of the series."""
        return replace(self, series=replace(self.series, values=values))

    def frames(self, n_rows: int) -> tuple[Any, Any]:
        """The first rows as a list of frames, one for each recording; and likewise the exogenous series, or None."""
        series = []
        exog = []
        first = 0
        for times in self.series.times:
            rows = slice(first, min(first + len(times), n_rows))
            labels = times[: rows.stop - first]
            series.append(pd.DataFrame(self.series.values[rows], labels, self.series.names, copy=False))
            exog.append(pd.DataFrame(self.exog[rows], labels, self.exog_names))
            first += len(times)
            if first >= n_rows:
                break
        return series, None if self.exog_names.empty else exog


def complete_exog(exog: Recordings) -> np.ndarray:
    """The values of exogenous series, which may have no gap."""
    missing = np.argwhere(np.isnan(exog.values))
    if len(missing):
        row, column = missing[0]
        raise ValueError(f"exog is missing in column {exog.names[column]!r} at row {row}.")
    return exog.values
