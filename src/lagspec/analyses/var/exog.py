"""The exogenous series in the rows that are forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagspec.analyses.patterns import continued
from lagspec.checks import some
from lagspec.var.estimator import VAR


@dataclass(frozen=True)
class FutureExog:
    """What is assumed of the exogenous series.

    Attributes
    ----------
    expected : shape (steps, n_exog).
    surprises : shape (n_paths, steps, n_exog), draws of the true values less the expected ones.
    notes : where the values come from, in sentences.
    """

    expected: np.ndarray
    surprises: np.ndarray
    notes: list[str]


def future_exog(exog: pd.DataFrame, n_past: int, steps: int, n_paths: int) -> FutureExog:
    """Take the next values from the file where it has them, from an exact pattern, or else from an autoregression.

    Parameters
    ----------
    exog : the exogenous series. Any rows after the first `n_past` lie beyond the last observation of the others.
    n_past, steps : the forecasts follow that many rows, and have this many.
    n_paths : the number of draws.
    """
    expected = np.empty((steps, exog.shape[1]))
    surprises = np.zeros((n_paths, *expected.shape))
    origins: dict[str, list[str]] = {}
    for column, name in enumerate(exog):
        later = exog[name].to_numpy()[n_past : n_past + steps]
        n_given = int(np.cumprod(~np.isnan(later)).sum())
        expected[:n_given, column] = later[:n_given]
        if n_given:
            origins.setdefault(f"the file's own values for {n_given} rows ahead", []).append(name)
        if n_given == steps:
            continue
        known = exog[name].iloc[: n_past + n_given]
        pattern = continued(known.to_numpy(float), steps - n_given)
        if pattern is None:
            model = VAR(lags="auto").fit(known.to_numpy(float)[:, None])
            pattern = model.forecast(steps - n_given).to_numpy()[:, 0]
            draws = model.forecast_paths(steps - n_given, n_paths, random_state=column + 1)
            surprises[:, n_given:, column] = draws[:, :, 0] - pattern
            origins.setdefault("an autoregression, whose errors widen the intervals", []).append(name)
        else:
            origins.setdefault("its exact trend, cycle or level", []).append(name)
        expected[n_given:, column] = pattern
    notes = [f"The forecasts continue {some(names)} by {origin}." for origin, names in origins.items()]
    return FutureExog(expected, surprises, notes)
