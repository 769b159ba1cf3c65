"""The panels of the race, and the rules for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from lagspec.data.table import read_series
from lagspec.data.transforms import FRED_CODES, apply_steps

CODES = {"none": 1, "1st-diff": 2, "log": 4, "log-diff": 5, "log-2nd-diff": 6, "pct-ch-diff": 7}
TEST_SHARE = 0.3  # of a daily or hourly panel


@dataclass(frozen=True)
class Panel:
    """One contest.

    Attributes
    ----------
    title : str
    read : callable
        Gives the frame, from the folder of the downloaded panels.
    max_lags : int
        The highest order of the rival autoregression. lagspec is not told it.
    horizon : int
        The long horizon scores the average of this many rows.
    n_test : int or None
        The rows that are forecast; by default the last 30%.
    is_held_out : bool
        Whether the panel was left alone while the default fit was designed.
    """

    title: str
    read: Callable[[Path], pd.DataFrame]
    max_lags: int
    horizon: int
    n_test: int | None = None
    is_held_out: bool = False


def fred_levels(folder: Path, name: str) -> pd.DataFrame:
    """FRED-MD or FRED-QD as published. `name` is "fred_md", whose file has no dates, or "fred_qd"."""
    levels = read_series(folder / f"{name}.rda")
    if name == "fred_md":
        return levels.set_axis(pd.date_range("1959-01", periods=len(levels), freq="MS"))
    return levels


def fred(folder: Path, name: str, start: str, end: str) -> pd.DataFrame:
    """The series of `fred_levels` that are complete from start to end, transformed by their codes."""
    levels = fred_levels(folder, name)
    words = pd.read_csv(folder / "fred_trans.csv", index_col="variable")[name]
    steps = {series: FRED_CODES[CODES[words[series]]] for series in levels}
    return apply_steps(levels, steps).loc[start:end].dropna(axis=1)  # type: ignore[misc]


def _volatilities(folder: Path) -> pd.DataFrame:
    variances = read_series(folder / "volatilities.rda").drop(columns="FT.Straits.Times.Index")
    return np.log(variances.where(variances > 0).ffill().dropna())


def _markets(folder: Path) -> pd.DataFrame:
    return read_series(folder / "dy2012.rda")


def _wind(folder: Path) -> pd.DataFrame:
    return np.sqrt(read_series(folder / "wind.rda"))


def _transformer(folder: Path) -> pd.DataFrame:
    return read_series(folder / "ETTh1.csv").iloc[:6000]


_MONTHLY = partial(fred, name="fred_md", start="1960-03")
_QUARTERLY = partial(fred, name="fred_qd", start="1960-06")

PANELS = {
    "fred_md_2019": Panel("FRED-MD to 2019", partial(_MONTHLY, end="2019"), 12, 12, 240),
    "fred_md_2023": Panel("FRED-MD to August 2023", partial(_MONTHLY, end="2023-08"), 12, 3, 26),
    "fred_qd_2019": Panel("FRED-QD to 2019", partial(_QUARTERLY, end="2019"), 4, 4, 100),
    "fred_qd_2023": Panel("FRED-QD to June 2023", partial(_QUARTERLY, end="2023-06"), 4, 2, 8),
    "markets": Panel("Volatility of four US markets", _markets, 12, 22),
    "transformer": Panel("Hourly loads of a transformer", _transformer, 26, 24),
    "indices": Panel("Volatility of 20 stock indices", _volatilities, 10, 22, is_held_out=True),
    "wind": Panel("Irish wind speeds", _wind, 7, 7, is_held_out=True),
}
