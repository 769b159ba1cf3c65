"""Choosing among the sparse and the dense candidates."""

from collections.abc import Callable
from dataclasses import replace

from lagspec.optim.structures import Sparse
from lagspec.var.auto.dense import DenseSearch
from lagspec.var.auto.factors import count_factors, without_factors
from lagspec.var.auto.own import own_order
from lagspec.var.auto.rows import are_wandering
from lagspec.var.auto.start import Start, Traits
from lagspec.var.design import Design
from lagspec.var.selection.folds import Fold, Validation, validation_rows
from lagspec.var.selection.lags import is_clear_gain, select_lags
from lagspec.var.selection.result import Candidate, Selection
from lagspec.var.selection.stages import select_penalties
from lagspec.var.settings import Settings

FACTOR_ROUNDS = 2  # the second starts from far cleaner residuals than the first, and a third gains nothing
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
    if settings.criterion in ("aic", "bic") and not only_ridge:  # an average has no count of parameters to charge
        return select_lags(design.with_lags(orders[-1]), orders, [Sparse()], settings, tick)
    own_lags_needed = orders[0]
    if settings.lags == "auto":
        own_lags_needed = own_order(design, settings.max_lags)
    design = design.with_lags(max(own_lags_needed, orders[-1]))
    is_in_levels = are_wandering(design).mean() > 0.5
    if only_ridge or is_in_levels:
        lags = max(own_lags_needed, min(FEWEST_DENSE_LAGS, orders[-1]))
        return _choose_ridge(design.with_lags(lags), is_in_levels, tick)

    sparse = select_lags(design, orders, [Sparse()], settings, tick)
    dense_design = replace(design, lags=max(own_lags_needed, sparse.chosen.lags))
    search = DenseSearch(dense_design, Traits.of(dense_design), tick)
    own_lags = search.own_lags()
    ridge = search.ridge()
    lasso, average = search.lasso_and_average(ridge)
    chosen = min(sparse.chosen, own_lags, average, key=lambda candidate: candidate.score)
    candidates = [*sparse.candidates, own_lags, ridge, lasso, average]
    for selection in _without_factors(replace(design, lags=sparse.chosen.lags), sparse, settings, tick):
        candidates += selection.candidates
        if is_clear_gain(chosen.scores - selection.chosen.scores):
            chosen = selection.chosen
    return Selection(tuple(candidates), chosen, baseline=own_lags)


def _choose_ridge(design: Design, is_in_levels: bool, tick: Callable[[], object]) -> Selection:
    traits = Traits.of(design)
    search = DenseSearch(design, traits, tick)
    own_lags = search.own_lags()
    ridge = search.ridge_by_evidence(Start(design, traits)) if is_in_levels else search.ridge()
    return Selection((own_lags, ridge), ridge, baseline=own_lags)


def _without_factors(
    design: Design, sparse: Selection, settings: Settings, tick: Callable[[], object]
) -> list[Selection]:
    """Tune the sparse fit again with the factors of its last residuals taken out, for as long as that gains."""
    splits = [(replace(design, rows=train), replace(design, rows=test)) for train, test in validation_rows(design)]
    n_factors = count_factors(splits[0][0], sparse.fits[0][0])
    rounds: list[Selection] = []
    last = sparse
    for _ in range(FACTOR_ROUNDS if n_factors else 0):
        folds: list[Fold] = [
            Validation(without_factors(train, coef, n_factors), test)
            for (train, test), (coef,) in zip(splits, last.fits, strict=True)
        ]
        found = select_penalties(design, [Sparse()], settings, tick, folds)

        def after(candidate: Candidate, earlier: Candidate = last.chosen) -> Candidate:
            return replace(candidate, n_factors=n_factors, earlier=earlier)

        rounds.append(replace(found, candidates=tuple(map(after, found.candidates)), chosen=after(found.chosen)))
        if found.chosen.score >= last.chosen.score:
            break
        last = rounds[-1]
    return rounds
