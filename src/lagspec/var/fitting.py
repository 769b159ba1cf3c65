"""The order of a fit: build the design, select what is open, and solve on all rows."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lagspec.checks import counted
from lagspec.kernels import threads_for, threads_for_kernels
from lagspec.memory import require_memory
from lagspec.optim.solve import goes_by_coordinates, solve
from lagspec.optim.structures import Standalone, Structure
from lagspec.progress import counter
from lagspec.var.auto.fitting import fit_auto
from lagspec.var.design import Design
from lagspec.var.estimate import Estimate, Solved
from lagspec.var.least_squares import fit_ordinary
from lagspec.var.penalties import Weighting
from lagspec.var.precedent import Precedent
from lagspec.var.precision import bytes_needed, choose_precision, needs_double_precision
from lagspec.var.preparation import Prepared
from lagspec.var.sample import Sample
from lagspec.var.selection.folds import sharing_products
from lagspec.var.selection.lags import select_lags
from lagspec.var.selection.result import Selection
from lagspec.var.selection.stages import final_structures
from lagspec.var.settings import Settings

LIKELY_LAGS = 4  # what lags="auto" is taken to be, in judging whether a fit is worth several threads
# The default fit passes between NumPy's BLAS, SciPy's and our kernels, whose threads get in each other's way.
# Only past so many multiplications in the moments are its products long enough to repay that.
FEWEST_DEFAULT_PRODUCTS = 8e9


def fit_var(sample: Sample, settings: Settings, precedent: Precedent | None = None) -> Estimate:
    """Fit a VAR to a checked sample, with the checked parameters of `VAR`, and after the fits of a `precedent`."""
    n_times, n_series = sample.series.values.shape
    n_features = n_series * (LIKELY_LAGS if settings.lags == "auto" else settings.lags)
    structures = settings.structures_for(sample.series.names)
    n_products = n_series * n_features * max(n_times, n_features)
    is_default = any(isinstance(structure, Standalone) for structure in structures)
    spends_time_in_kernels = goes_by_coordinates(structures) or (is_default and n_products < FEWEST_DEFAULT_PRODUCTS)
    with (
        threads_for(n_products),
        threads_for_kernels() if spends_time_in_kernels else nullcontext(),
    ):
        prepared = Prepared.of(sample, settings, _is_tuned(structures))
        solved = _select_and_solve(prepared, structures, settings, precedent)
    if precedent is None:
        solved.design.products.forget()
    else:
        precedent.parts = solved.parts
    if not solved.converged:
        message = f"The solver did not converge in {solved.n_iter} iterations; raise max_iter or the penalty."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return Estimate(solved, sample, prepared)


def _is_tuned(structures: list[Structure]) -> bool:
    """Whether some penalty is open, or was chosen by an earlier fit that this one must repeat exactly."""
    return any(structure.was_tuned or not structure.is_set for structure in structures)


def _select_and_solve(
    prepared: Prepared, structures: list[Structure], settings: Settings, precedent: Precedent | None
) -> Solved:
    designs = _Designs(prepared, structures, settings, precedent)
    orders = settings.orders_for(structures, prepared.series, designs.deterministic.shape[1])
    design = designs.at(orders[-1])
    if not len(design.rows):
        raise ValueError(f"The series are too short for {counted(design.lags, 'lag')}: no row can be predicted.")
    for structure in structures:
        structure.check(design.shape)
    if structures and isinstance(structures[0], Standalone):
        return fit_auto(design, orders, structures[0], len(prepared.series.times) > 1, settings)
    selection = None
    if len(orders) > 1 or not all(structure.is_set for structure in structures):
        with counter("Tuning", "fits", settings.progress) as tick:
            selection = replace(select_lags(design, orders, structures, settings, tick), fits=())
        design = designs.at(selection.chosen.lags)
    if not structures:
        return Solved(design, [], [fit_ordinary(design)], selection)
    return _solve(design, designs, selection)


def _solve(design: Design, designs: "_Designs", selection: Selection | None) -> Solved:
    settings = designs.settings
    structures = designs.structures
    precedent = designs.precedent
    loss = design.loss()
    if selection is not None:
        structures = final_structures(design, loss, structures, selection.chosen)
    elif settings.own_lags == "free":
        structures = Weighting(free_own_lags=True).apply(structures, design.shape)
    with counter("Solving", "steps", settings.progress) as tick:
        solver = partial(solve, structures=structures, tol=settings.tol, max_iter=settings.max_iter, tick=tick)
        solution = solver(loss, start=None if precedent is None else precedent.start(design))
        if needs_double_precision(solution, loss):
            design = designs.at(design.lags, np.float64)
            solution = solver(design.loss())
    return Solved(design, structures, solution.parts, selection, solution.n_iter, solution.converged)


class _Designs:
    """A sample's design at any number of lags. The series are scaled again only if the precision changes."""

    def __init__(
        self, prepared: Prepared, structures: list[Structure], settings: Settings, precedent: Precedent | None
    ) -> None:
        self.series = prepared.series
        self.structures = structures
        self.settings = settings
        self.precedent = precedent
        self.deterministic = prepared.deterministic
        self.last: Design | None = None

    def at(self, lags: int, dtype: type | None = None) -> Design:
        values = self.series.values
        settings = self.settings
        if dtype is None and self.last is not None and self.last.lags == lags:
            return self.last
        dtype = dtype or choose_precision(values, lags, self.structures, settings)
        if self.last is None or self.last.values.dtype != dtype:
            require_memory(
                bytes_needed(values.shape, lags, self.structures, dtype), f"A VAR of {values.shape[1]} series"
            )
            self.last = Design.build(
                self.series, self.deterministic, settings.fit_intercept, settings.standardize, dtype
            )
            if _is_tuned(self.structures):
                self.last = sharing_products(self.last)
            if self.precedent is not None:
                self.last = self.precedent.shared(self.last)
        self.last = self.last.with_lags(lags)
        return self.last
