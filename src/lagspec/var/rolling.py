"""Connectedness in a moving window.

All windows share one penalty and one number of lags. Tuning each by itself would make the total jump whenever the
choice does, and would take a hundred times as long.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from lagspec.checks import DataWarning, counted, one_of, whole_number
from lagspec.kernels import thread_map, threads_for_kernels
from lagspec.optim.solve import solve
from lagspec.optim.stopping import total
from lagspec.optim.structures import Ridge, Standalone, Structure
from lagspec.progress import counter
from lagspec.var.auto.dense import RELATIVE_ALPHAS
from lagspec.var.auto.start import Start, Traits
from lagspec.var.chance import chance_variances
from lagspec.var.design import Design, by_lag, own_matrix
from lagspec.var.estimate import Solved
from lagspec.var.least_squares import fit_ordinary, fit_own_lags
from lagspec.var.measures.responses import SIZED_KINDS
from lagspec.var.noise import Noise
from lagspec.var.penalties import Weighting
from lagspec.var.precedent import Precedent
from lagspec.var.preparation import Prepared
from lagspec.var.process import VARProcess
from lagspec.var.sample import Sample
from lagspec.var.selection.folds import FEWEST_ROWS, degrees_of_freedom, make_folds
from lagspec.var.selection.paths import search, with_alphas
from lagspec.var.settings import Settings, most_lags

TUNING_WINDOWS = 10  # spread evenly over the sample
WINDOWS_PER_CALL = 50  # at most; they share their work, and a call is a thread's unit of work
FEWEST_CALLS = 8  # so that few windows too are shared among threads
LEAST_OBSERVED = 0.5  # of a window's rows; with fewer for some series, it has no result

# Fits a window's design, given the parts of the window before if there is one.
Fitter = Callable[[Design, list[np.ndarray] | None], Solved]


def rolling_connectedness(
    sample: Sample, settings: Settings, lags: int, *, window: int, steps: int, kind: str, every: int
) -> pd.DataFrame:
    """Connectedness in each window (Diebold and Yilmaz 2012).

    Parameters
    ----------
    sample : Sample
        One recording.
    settings : Settings
        The parameters of the `VAR`.
    lags : int
        Its order. If that was chosen on the whole sample, it is lowered to what a window supports.
    window, every : int
        The rows in a window, and from one window to the next.
    steps, kind
        As for `VARProcess.connectedness`.

    Returns
    -------
    DataFrame, shape (n_windows, 1 + 3·n_series)
        As `VAR.rolling_connectedness` describes it.
    """
    one_of("kind", kind, SIZED_KINDS)
    whole_number("steps", steps)
    names = sample.series.names
    structures = settings.structures_for(names)
    windows = _Windows.of(sample, settings, lags, window, is_penalized=bool(structures))
    ends = np.arange(len(sample.exog), window - 1, -whole_number("every", every))[::-1]
    with threads_for_kernels():
        fit = _fitter(windows, structures, settings)
    values = np.full((len(ends), 1 + 3 * len(names)), np.nan)
    converged = np.ones(len(ends), bool)

    with counter("Fitting", "windows", settings.progress) as tick:

        def fill(positions: np.ndarray) -> None:
            precedent = Precedent()
            for position in positions.tolist():
                design = windows.ending(ends[position])
                if design is not None:
                    solved = fit(precedent.shared(design, ends[position] - window), precedent.start(design))
                    precedent.parts = solved.parts
                    spill = _process(solved, names).connectedness(steps, kind)
                    gives = spill.to_others.to_numpy()
                    receives = spill.from_others.to_numpy()
                    values[position] = np.concatenate([[spill.total], gives, receives, gives - receives])
                    converged[position] = solved.converged
                tick()

        n_calls = max(-(-len(ends) // WINDOWS_PER_CALL), min(len(ends), FEWEST_CALLS))
        thread_map(fill, np.array_split(np.arange(len(ends)), n_calls))

    n_empty = np.isnan(values[:, 0]).sum()
    if n_empty:
        message = f"{n_empty} of {len(ends)} windows have too few usable rows of some series, and so no result."
        warnings.warn(message, DataWarning, stacklevel=3)
    if not converged.all():
        message = f"The solver did not converge in {np.sum(~converged)} windows; raise max_iter or the penalty."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    columns = [f"{direction}: {name}" for direction in ("to", "from", "net") for name in names]
    return pd.DataFrame(values, sample.times[ends - 1], ["total", *columns])


@dataclass(frozen=True)
class _Windows:
    """The designs of a sample's windows. Each is scaled and filled from its own rows alone."""

    prepared: Prepared
    settings: Settings
    lags: int
    length: int
    fewest_rows: int

    @classmethod
    def of(cls, sample: Sample, settings: Settings, lags: int, window: int, is_penalized: bool) -> "_Windows":
        n_times, n_series = sample.series.values.shape
        if len(sample.series.times) > 1:
            raise ValueError("A window moves along one recording. Give the recordings one at a time.")
        if whole_number("window", window) > n_times:
            raise ValueError(f"The window of {window} rows is longer than the series, which have {n_times}.")
        # A window has a constant of its own, so it needs no trend that the user did not ask for.
        prepared = Prepared.of(sample, settings, is_tuned=False)
        if settings.lags == "auto":
            lags = min(lags, most_lags(window, np.array([0])))
            if not is_penalized:
                lags = min(lags, max(window // (2 * n_series), 1))
        n_unpenalized = prepared.deterministic.shape[1] + lags * (1 if is_penalized else n_series)
        needed = n_unpenalized + FEWEST_ROWS
        if window < lags + needed:
            advice = "" if is_penalized else ", or use a structure, such as VAR('ridge')"
            raise ValueError(f"At {counted(lags, 'lag')}, the window needs {lags + needed} rows. Widen it{advice}.")
        return cls(prepared, settings, lags, window, max(needed, int(LEAST_OBSERVED * (window - lags))))

    def ending(self, end: int) -> Design | None:
        """The design of the window that stops before row `end`, or None if it has too many gaps."""
        return self._between(end - self.length, end)

    def whole(self) -> Design:
        """The design of all rows, once some window is known to be usable."""
        design = self._between(0, len(self.prepared.deterministic))
        assert design is not None
        return design

    def spread_evenly(self) -> list[Design]:
        """The usable windows to tune on."""
        values = self.prepared.series.values
        seen = np.cumsum(np.vstack([np.zeros(values.shape[1], bool), ~np.isnan(values)]), axis=0)
        counts = (seen[self.length :] - seen[: -self.length]).min(axis=1)
        ends = self.length + np.flatnonzero(counts >= self.fewest_rows + self.lags)
        chosen = np.unique(np.linspace(0, len(ends) - 1, min(TUNING_WINDOWS, len(ends))).astype(int))
        designs = [design for design in map(self.ending, ends[chosen]) if design is not None]
        if not designs:
            raise ValueError(
                f"No window has {self.fewest_rows} usable rows of every series. Drop those with most gaps."
            )
        return designs

    def _between(self, first: int, end: int) -> Design | None:
        series = self.prepared.series
        values = series.values[first:end]
        if np.count_nonzero(~np.isnan(values), axis=0).min() < self.fewest_rows:
            return None
        breaks = series.starts[(series.starts > first) & (series.starts < end)] - first
        rows = replace(series, values=values, starts=np.append(0, breaks))
        known = self.prepared.deterministic[first:end]
        design = Design.build(rows, known, self.settings.fit_intercept, self.settings.standardize, np.float64)
        design = design.with_lags(self.lags)
        return design if design.counts.min() >= self.fewest_rows else None


def _fitter(windows: _Windows, structures: list[Structure], settings: Settings) -> Fitter:
    """Choose the penalties that are open, and return what fits a window with them."""
    designs = windows.spread_evenly()
    if not structures:
        return lambda design, _: Solved(design, [], [fit_ordinary(design)])
    for structure in structures:
        structure.check(designs[0].shape)
    if isinstance(structures[0], Standalone):
        traits = Traits.of(windows.whole())
        alpha = structures[0].alpha or _likeliest_alpha([Start(design, traits) for design in designs])
        return partial(_fit_ridge, traits, alpha)
    alphas = np.zeros(len(structures))
    if not all(structure.is_set for structure in structures):
        folds = [make_folds(design, settings.criterion_for(structures))[0] for design in designs]
        weighted = [_weighted(structures, fold.train, settings) for fold in folds]
        alphas = search(folds, weighted, windows.length - windows.lags, 0.5, lambda: None).best.alphas
    return partial(_fit_structures, structures, alphas, settings)


def _likeliest_alpha(starts: list[Start]) -> float:
    """The ridge's penalty of the greatest marginal likelihood, over all these windows."""
    alphas = RELATIVE_ALPHAS * (max(start.ridge.values.max(initial=0) for start in starts) or 1)
    return float(min(alphas, key=lambda alpha: sum(start.ridge.evidence_score(alpha).sum() for start in starts)))


def _fit_ridge(traits: Traits, alpha: float, design: Design, _: list[np.ndarray] | None) -> Solved:
    start = Start(design, traits)
    used = start.centre.used + start.ridge.degrees_of_freedom(alpha)
    return Solved(design, [Ridge(alpha)], [start.corrected(start.ridge.coef(alpha))], used=used)


def _fit_structures(
    structures: list[Structure], alphas: np.ndarray, settings: Settings, design: Design, start: list[np.ndarray] | None
) -> Solved:
    weighted = with_alphas(_weighted(structures, design, settings), alphas)
    solution = solve(design.loss(), weighted, start=start, tol=settings.tol, max_iter=settings.max_iter)
    return Solved(design, weighted, solution.parts, converged=solution.converged)


def _weighted(structures: list[Structure], design: Design, settings: Settings) -> list[Structure]:
    """The structures for one window. An open penalty spares own lags, and follows each series' noise."""
    if all(structure.is_set for structure in structures):
        return Weighting(free_own_lags=settings.own_lags == "free").apply(structures, design.shape)
    own_residuals = design.residuals(own_matrix(fit_own_lags(design)))
    noise = np.sqrt(np.square(own_residuals).sum(axis=0) / design.counts)
    return Weighting(settings.lag_decay, settings.own_lags != "penalized", noise).apply(structures, design.shape)


def _process(solved: Solved, names: pd.Index) -> VARProcess:
    """The process of a window's scaled series. Connectedness does not depend on their units."""
    design = solved.design
    coef = total(solved.parts)
    used = degrees_of_freedom(solved.structures, solved.parts) if solved.used is None else solved.used
    spare = np.maximum(design.counts - used - design.deterministic.shape[1], 1)
    varies = np.count_nonzero(design.values, axis=0) > 0
    rows = design.residuals(coef) * varies / np.sqrt(spare)
    noise = Noise(rows.T, chance_variances(rows) if solved.structures else None)
    return VARProcess(by_lag(coef * varies[:, None]), noise_covariance=noise, names=names)
