"""From settings and recordings to a fit: the lags to try, the precision, tuning, and the final solve."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from lagspec.checks import one_of, some, whole_number
from lagspec.kernels import threads_for
from lagspec.memory import require_memory
from lagspec.optim.solve import solve
from lagspec.optim.structures import Sparse, Structure, as_structures
from lagspec.progress import counter
from lagspec.series import Recordings
from lagspec.var import tuning
from lagspec.var.design import Design
from lagspec.var.fitted import Fit
from lagspec.var.least_squares import fit_ordinary
from lagspec.var.scoring import CRITERIA


@dataclass(frozen=True)
class Settings:
    """The parameters of `VAR`, checked."""

    structure: Any
    lags: Any
    max_lags: int | None
    fit_intercept: bool
    standardize: bool
    own_lags: str
    adaptive: bool | str
    criterion: str
    tol: float
    max_iter: int
    progress: bool

    def __post_init__(self) -> None:
        one_of("own_lags", self.own_lags, ("auto", "penalized", "free"))
        one_of("adaptive", self.adaptive, ("auto", True, False))
        one_of("criterion", self.criterion, ("auto", *CRITERIA))
        whole_number("max_iter", self.max_iter)
        if self.lags != "auto":
            whole_number("lags, unless 'auto',", self.lags)
        if not 0 < self.tol < 1:
            raise ValueError(f"tol must lie between 0 and 1, not {self.tol!r}.")


def fit_var(settings: Settings, series: Recordings, free: np.ndarray) -> Fit:
    """`free` holds the unpenalised predictors: the constant first, if any, then the exogenous series."""
    n_times, n_series = series.values.shape
    n_features = n_series * (4 if settings.lags == "auto" else settings.lags)
    with threads_for(n_series * n_features * max(n_times, n_features)):
        return _fit(settings, series, free)


def _fit(settings: Settings, series: Recordings, free: np.ndarray) -> Fit:
    blocks = [_with_named_groups(block, series.names) for block in as_structures(settings.structure)]
    fewest, lags = _lag_range(settings, series, free, blocks)

    def design_for(lags: int, dtype: type, known: Design | None = None) -> Design:
        if known is None or known.values.dtype != dtype:
            require_memory(_bytes_needed(series, lags, blocks, dtype), f"A VAR of {len(series.names)} series")
            known = Design.build(series, free, settings.fit_intercept, settings.standardize, dtype)
        return known if known.lags == lags else known.with_lags(lags)

    design = design_for(lags, _precision(settings, series, blocks, lags))
    if not len(design.rows):
        raise ValueError(f"No row has {lags} earlier row(s) to be predicted from; the series are too short.")
    for block in blocks:
        block.check(design.shape)
    choice, path = None, list[dict[str, Any]]()
    if fewest < lags or not all(block.is_set for block in blocks):
        criterion = settings.criterion if settings.criterion != "auto" else "validation" if blocks else "bic"
        with counter("Tuning", "fits", settings.progress) as tick:
            tuner = tuning.Tuner(blocks, criterion, settings.own_lags, settings.adaptive, path, tick)
            lags, choice = tuning.choose_lags(design, fewest, tuner)
        design = design_for(lags, _precision(settings, series, blocks, lags), design)
    if not blocks:
        return Fit(design, [], [fit_ordinary(design)], path)
    loss = design.loss()
    if choice:
        blocks = tuning.finish(design, loss, blocks, choice)
    elif settings.own_lags == "free":
        blocks = tuning.free_own_lags(design, blocks)
    with counter("Solving", "steps", settings.progress) as tick:
        solver = partial(solve, structures=blocks, tol=settings.tol, max_iter=settings.max_iter, tick=tick)
        solution = solver(loss)
        if loss.gram.dtype == np.float32 and not (solution.converged and solution.objective >= 0.02 * loss.at_zero):
            design = design_for(lags, np.float64)
            solution = solver(design.loss())
    if not solution.converged:
        message = f"The solver did not converge in {solution.n_iter} iterations; raise max_iter or the penalty."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return Fit(design, blocks, solution.parts, path, solution.n_iter, solution.converged)


def _precision(settings: Settings, series: Recordings, blocks: list[Structure], lags: int) -> type:
    """Single precision halves the time of a large fit, and moves its objective by far less than the tolerance.

    That fails for a nearly exact fit, which smooth series lead to, and for units that float32 cannot square twice.
    """
    n_times, n_series = series.values.shape
    if not blocks or settings.tol < 1e-7 or n_series**2 * lags * max(n_times, n_series) < 2e6:
        return np.float64
    sample = series.values[-200:, :: n_series // 16 + 1]
    changes = np.square(np.diff(sample, min(lags, 2), axis=0)).sum(axis=0)
    if np.mean(changes < 0.3 * len(sample) * sample.var(axis=0)) > 0.25:
        return np.float64
    sizes = np.fmax.reduce(np.abs(series.values[:: n_times // 16 + 1]))
    return np.float32 if settings.standardize or ((sizes > 1e-4) & (sizes < 1e4)).all() else np.float64


def _lag_range(settings: Settings, series: Recordings, free: np.ndarray, blocks: list[Structure]) -> tuple[int, int]:
    n_times, n_series = series.values.shape
    if settings.lags != "auto":
        return int(settings.lags), int(settings.lags)
    for block in blocks:  # settings for each coefficient fix the number of lags
        for setting in (block.weights if isinstance(block, Sparse) else [], getattr(block, "groups", [])):
            if len(shape := np.shape(setting)) == 2:  # type: ignore[arg-type]
                return (lags := max(shape[1] // n_series, 1)), lags
    if settings.max_lags is not None:
        return 1, whole_number("max_lags", settings.max_lags)
    stretch = int(np.median(np.diff(series.starts, append=n_times)))
    observed = np.count_nonzero(~np.isnan(series.values), axis=0).min()
    room = 8000 // n_series if blocks else (observed // 2 - free.shape[1]) // n_series
    return 1, max(1, min(12, n_times // 10, stretch // 4, int(room)))


def _with_named_groups(block: Structure, names: pd.Index) -> Structure:
    """A copy of the block, with groups given by name put in the order of the columns."""
    block = block.replace(weights=None if block.weights is None else np.asarray(block.weights, float))
    if not isinstance(groups := getattr(block, "groups", None), Mapping | pd.Series):
        return block
    if absent := [name for name in names if name not in groups]:
        raise ValueError(f"groups has no label for {some(absent)}.")
    return block.replace(groups=[groups[name] for name in names])


def _bytes_needed(series: Recordings, lags: int, blocks: list[Structure], dtype: type) -> float:
    """Gram matrices, lagged copies of the data, and the coefficient-shaped arrays that the solvers keep."""
    (n_times, n_series), size = series.values.shape, np.dtype(dtype).itemsize
    n_features, copies = float(n_series * lags), len(blocks) * (4 if all(block.is_set for block in blocks) else 9)
    return size * (n_features**2 + 3 * n_times * n_features) + 8 * copies * n_series * n_features
