"""Choosing among the sparse and the dense candidates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lagspec.optim.structures import Sparse
from lagspec.var.auto.dense import OWN_LAGS, DenseSearch
from lagspec.var.auto.factors import count_factors, without_factors
from lagspec.var.auto.own import own_order
from lagspec.var.auto.rows import are_wandering
from lagspec.var.auto.start import Start, Traits
from lagspec.var.design import Design, own_matrix
from lagspec.var.least_squares import fit_own_lags
from lagspec.var.penalties import Weighting
from lagspec.var.selection.folds import Criterion, Fold, Validation, validation_rows
from lagspec.var.selection.lags import is_clear_gain, select_lags
from lagspec.var.selection.result import Candidate, Selection
from lagspec.var.selection.stages import select_penalties
from lagspec.var.settings import Settings

FACTOR_ROUNDS = 2  # the second starts from far cleaner residuals than the first, and a third gains nothing
# With this many rows for each predictor, shrinking can save only a hundredth of the error. Held-out rows cannot measure
# so little, and never reward an effect that shows mainly in them, so AIC on all rows chooses instead.
ROWS_PER_PREDICTOR = 100
ROWS_FOR_EVIDENCE = 3  # for each predictor; with fewer, near identities among the series make the evidence overfit
FEWEST_DENSE_LAGS = 2  # where lags="auto" has no sparse search to show how far back other series matter


def choose(
    design: Design, orders: range, only_ridge: bool, settings: Settings, tick: Callable[[], object]
) -> Selection:
    """Score every candidate on the same held-out rows.

    Parameters
    ----------
    design : Design
        With no lags.
    orders : range
        The numbers of lags that a sparse fit may have. If there are several, own lags may reach further back.
    only_ridge : bool
        Whether the ridge is the only candidate.
    settings : Settings
    tick : callable
        Called after each fit.
    """
    own_lags_needed = orders[0]
    if settings.lags == "auto":
        own_lags_needed = own_order(design, settings.max_lags)
    design = design.with_lags(max(own_lags_needed, orders[-1]))
    is_in_levels = are_wandering(design).mean() > 0.5
    is_long = len(design.rows) >= ROWS_PER_PREDICTOR * design.shape[1] and design.lags == orders[-1]
    if settings.criterion == "auto" and is_long and not is_in_levels:
        settings = replace(settings, criterion="aic")
    if settings.criterion in ("aic", "bic") and not only_ridge:
        return _choose_by_criterion(design, orders, settings, tick)
    if only_ridge or is_in_levels:
        lags = max(own_lags_needed, min(FEWEST_DENSE_LAGS, orders[-1]))
        design = design.with_lags(lags)
        # One who states an order for levels, and has the rows for it, is after their dynamics.
        states_order = settings.lags not in ("auto", 1)
        has_rows = len(design.rows) >= ROWS_FOR_EVIDENCE * design.shape[1]
        return _choose_ridge(design, is_in_levels and states_order and has_rows, tick)

    sparse = select_lags(design, orders, [Sparse()], settings, tick)
    dense_design = replace(design, lags=max(own_lags_needed, sparse.chosen.lags))
    search = DenseSearch(dense_design, Traits.of(dense_design), tick)
    own_lags = search.own_lags()
    ridge = search.ridge()
    lasso, average = search.lasso_and_average(ridge, guess=sparse.chosen.alphas[0])
    chosen = min(sparse.chosen, own_lags, average, key=lambda candidate: candidate.score)
    candidates = [*sparse.candidates, own_lags, ridge, lasso, average]
    for selection in _without_factors(replace(design, lags=sparse.chosen.lags), sparse, settings, tick):
        candidates += selection.candidates
        if is_clear_gain(chosen.scores - selection.chosen.scores):
            chosen = selection.chosen
    return Selection(tuple(candidates), chosen, baseline=own_lags)


def _choose_by_criterion(design: Design, orders: range, settings: Settings, tick: Callable[[], object]) -> Selection:
    """The sparse fit alone, as an average has no count of parameters to charge for."""
    sparse = select_lags(design, orders, [Sparse()], settings, tick)
    design = replace(design, lags=sparse.chosen.lags)
    scores = Criterion(design, settings.criterion).score([Sparse()], [own_matrix(fit_own_lags(design))])
    own_lags = Candidate(design.lags, Weighting(free_own_lags=True), (np.empty(0),), scores, (), OWN_LAGS)
    return Selection(sparse.candidates, sparse.chosen, baseline=own_lags, scored_by=settings.criterion.upper())


def _choose_ridge(design: Design, by_evidence: bool, tick: Callable[[], object]) -> Selection:
    """The ridge, tuned by validation; or by its evidence, for levels at an order that the user has stated."""
    traits = Traits.of(design)
    search = DenseSearch(design, traits, tick)
    own_lags = search.own_lags()
    ridge = search.ridge_by_evidence(Start(design, traits)) if by_evidence else search.ridge()
    return Selection((own_lags, ridge), ridge, baseline=own_lags)


def _without_factors(
    design: Design, sparse: Selection, settings: Settings, tick: Callable[[], object]
) -> list[Selection]:
    """Tune the sparse fit again with the factors of its last residuals taken out, for as long as that gains."""
    splits = [(replace(design, rows=train), replace(design, rows=test)) for train, test in validation_rows(design)]
    n_factors = count_factors(splits[0][0], sparse.fits[0][0])
    rounds: list[Selection] = []
    last = sparse
    own_lags = "free" if sparse.chosen.weighting.free_own_lags else "penalized"
    settings = replace(settings, own_lags=own_lags)
    for _ in range(FACTOR_ROUNDS if n_factors else 0):
        folds: list[Fold] = [
            Validation(without_factors(train, coef, n_factors), test)
            for (train, test), (coef,) in zip(splits, last.fits, strict=True)
        ]
        found = select_penalties(design, [Sparse()], settings, tick, folds, earlier=last)

        def after(candidate: Candidate, earlier: Candidate = last.chosen) -> Candidate:
            return replace(candidate, n_factors=n_factors, earlier=earlier)

        rounds.append(replace(found, candidates=tuple(map(after, found.candidates)), chosen=after(found.chosen)))
        if found.chosen.score >= last.chosen.score:
            break
        last = rounds[-1]
    return rounds
