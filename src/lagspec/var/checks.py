"""Warnings about data that a VAR can fit, but not as the user may expect."""

import warnings

import pandas as pd

from lagspec.checks import DataWarning, some
from lagspec.unit_roots import warn_about_unit_roots
from lagspec.var.design import Design
from lagspec.var.gaps import usable_rows


def warn_about_data(design: Design, names: pd.Index) -> None:
    if design.missing is not None:
        lost = len(usable_rows(len(design.values), design.starts, None, design.lags)) - len(design.rows)
        warnings.warn(
            f"{design.missing.sum()} values are missing, in {some(names[design.missing.any(axis=0)])}. "
            f"{lost} rows were unusable; each series was fitted on the others at which it is observed.",
            DataWarning,
            stacklevel=3,
        )
    warn_about_unit_roots(design.masked(design.lagged(0)), design.masked(design.lagged(1)), design.counts, names)
