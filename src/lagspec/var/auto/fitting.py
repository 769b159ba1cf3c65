"""The fit of `Auto` or `Ridge`: choose if the choice is open, and solve the chosen members on all rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.solve import solve
from lagspec.optim.stopping import Solution
from lagspec.optim.structures import Auto, Ridge, Sparse, Structure
from lagspec.progress import counter
from lagspec.var.auto.choice import choose
from lagspec.var.auto.dense import AVERAGE, OWN_LAGS, RIDGE
from lagspec.var.auto.factors import without_factors
from lagspec.var.auto.rows import robust_design
from lagspec.var.auto.start import Start, Traits
from lagspec.var.design import Design, own_matrix
from lagspec.var.estimate import Solved
from lagspec.var.selection.paths import ROUGH
from lagspec.var.selection.result import Candidate
from lagspec.var.selection.stages import final_structures
from lagspec.var.settings import Settings

Solver = Callable[..., Solution]


def fit_auto(design: Design, orders: range, structure: Structure, is_panel: bool, settings: Settings) -> Solved:
    """Fit a structure that is `Auto` or `Ridge`.

    Parameters
    ----------
    design : Design
        The sample, at any number of lags.
    orders : range
        The numbers of lags that the settings allow.
    structure : Auto or Ridge
    is_panel : bool
        Whether the sample has several recordings.
    settings : Settings
    """
    if isinstance(structure, Auto) or structure.was_tuned or not structure.is_set:
        design = robust_design(design, is_panel)
    selection = None
    if not structure.is_set:
        with counter("Tuning", "fits", settings.progress) as tick:
            selection = choose(design, orders, isinstance(structure, Ridge), settings, tick)
    design = design.with_lags(orders[-1] if selection is None else selection.chosen.lags)
    with counter("Solving", "steps", settings.progress) as tick:
        solver = partial(solve, tol=settings.tol, max_iter=settings.max_iter, tick=tick)
        if selection is not None and not selection.chosen.name:
            solved = _solve_chosen_sparse(design, selection.chosen, solver)
        elif isinstance(structure, Auto) and structure.is_set and not structure.own_start:
            solved = _solve_sparse(design, structure, solver)
        else:
            start = Start(design, Traits.of(design))
            chosen = structure if selection is None else _dense_structure(selection.chosen, start)
            solved = _solve_dense(design, start, chosen, solver)
    return replace(solved, selection=selection)


def _dense_structure(chosen: Candidate, start: Start) -> Structure:
    """The structure that repeats a dense candidate."""
    (alphas,) = chosen.alphas
    if chosen.name == OWN_LAGS:
        return Auto([], own_start=True).replace(was_tuned=True)
    ridge = Ridge(float(alphas[-1])).replace(was_tuned=True)
    if chosen.name == RIDGE:
        return ridge
    assert chosen.name == AVERAGE
    return Auto([start.lasso().replace(alpha=float(alphas[0])), ridge], own_start=True).replace(was_tuned=True)


def _solve_dense(design: Design, start: Start, structure: Structure, solver: Solver) -> Solved:
    members = structure.members if isinstance(structure, Auto) else [structure]
    if not members:
        return Solved(design, [structure], [own_matrix(start.own.coefs)], used=start.own.used)
    corrections = []
    used = []
    n_iter = 0
    converged = True
    for member in members:
        if isinstance(member, Ridge):
            assert member.alpha is not None
            corrections.append(start.ridge.coef(member.alpha))
            used.append(np.full(design.n_series, start.ridge.degrees_of_freedom(member.alpha)))
        else:
            solution = solver(start.loss, [member])
            corrections.append(solution.coef)
            used.append(member.degrees_of_freedom(solution.coef))
            n_iter = solution.n_iter
            converged = solution.converged
    coef = start.corrected(np.mean(corrections, axis=0))
    return Solved(design, [structure], [coef], None, n_iter, converged, start.centre.used + np.mean(used, axis=0))


def _solve_chosen_sparse(design: Design, chosen: Candidate, solver: Solver) -> Solved:
    """Weight each round of a sparse candidate on all rows, and record the rounds as a structure."""
    rounds = [chosen]
    while rounds[0].earlier is not None:
        rounds.insert(0, rounds[0].earlier)
    structures: list[Structure] = []
    loss = design.loss()
    for candidate in rounds:
        if structures:
            loss = _loss_without_factors(design, loss, structures[-1], chosen.n_factors)
        structures += final_structures(design, loss, [Sparse()], candidate)
    *earlier, last = structures
    structure = Auto([last], factor_removals=earlier, n_factors=chosen.n_factors).replace(was_tuned=True)
    solution = solver(loss, [last])
    is_plain = not earlier and design.as_observed() is design
    return Solved(design, [last if is_plain else structure], solution.parts, None, solution.n_iter, solution.converged)


def _solve_sparse(design: Design, structure: Auto, solver: Solver) -> Solved:
    loss = design.loss()
    for earlier in structure.factor_removals:
        loss = _loss_without_factors(design, loss, earlier, structure.n_factors)
    solution = solver(loss, structure.members)
    return Solved(design, [structure], solution.parts, None, solution.n_iter, solution.converged)


def _loss_without_factors(design: Design, loss: LeastSquares, earlier: Structure, n_factors: int) -> LeastSquares:
    coef = solve(loss, [earlier], **ROUGH).coef
    return without_factors(design, coef, n_factors).loss()
