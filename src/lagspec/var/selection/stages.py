"""Selection at one number of lags: the treatment of own lags, the penalties, and reweighted stages."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.solve import solve
from lagspec.optim.stopping import total
from lagspec.optim.structures import Structure
from lagspec.var.design import Design, by_lag
from lagspec.var.least_squares import fit_ordinary, own_moments, unexplained_by_order
from lagspec.var.penalties import Weighting
from lagspec.var.selection.folds import Fold, degrees_of_freedom, make_folds, residual_variance
from lagspec.var.selection.paths import ROUGH, Path, Point, search, with_alphas
from lagspec.var.selection.result import STAGES, Candidate, Selection
from lagspec.var.settings import Settings

# Free own lags compete if this share of the series has an autocorrelation of this many standard errors.
PERSISTENT_SHARE = 0.25
STANDARD_ERRORS = 3
# If most series have this autocorrelation, the path that penalises own lags is slow, and loses.
STRONG_PERSISTENCE = 0.8
# A penalty costs a coefficient that matters about four times the error of leaving it free. So free own lags break even
# when a quarter of them matter, which they do past this squared t-ratio. With this share, the other path is not tried.
MATTERING = 4
DECISIVE_SHARE = 0.4
LEAST_SPARE_SHARE = 0.25  # of the rows; an overfitted first stage would otherwise imply boundless noise


def select_penalties(
    design: Design,
    structures: list[Structure],
    settings: Settings,
    tick: Callable[[], object],
    folds: list[Fold] | None = None,
    earlier: Selection | None = None,
) -> Selection:
    """Tune the open penalties at the design's lags.

    Parameters
    ----------
    design : Design
    structures : list of Structure
        As the user gave them. With none, least squares is the only candidate.
    settings : Settings
        Gives `criterion`, `own_lags`, `lag_decay` and `adaptive`.
    tick : callable
        Called after each fit.
    folds : list of Fold, optional
        By default those of the criterion.
    earlier : Selection, optional
        That of a like problem on the same folds. The search begins where that one's ended.
    """
    folds = folds or make_folds(design, settings.criterion_for(structures))
    if not structures:
        return _least_squares(design, folds)
    n_rows = len(design.rows)
    guess = None if earlier is None else Point(earlier.chosen.alphas[0], earlier.fits, earlier.chosen.scores)
    first_stages = []
    for weighting in _weightings(design, folds[0].loss, structures, settings):
        weighted = weighting.apply(structures, design.shape)
        path = search(folds, [weighted] * len(folds), n_rows, 0.5, tick, guess)
        first_stages.append((_candidate(design.lags, weighting, (), path, structures), path))
    candidates = [candidate for candidate, _ in first_stages]
    chosen, path = min(first_stages, key=lambda pair: pair[0].score)
    if not settings.adaptive or all(structure.is_set for structure in structures):
        return Selection(tuple(candidates), chosen, path.best.fits)
    current = chosen.weighting.apply(structures, design.shape)
    for stage in STAGES[1:]:
        reweighted = [
            reweight(structures, chosen.weighting, parts, fold.train, fold.loss)
            for parts, fold in zip(path.best.fits, folds, strict=True)
        ]
        guess = _at_same_cost(path.best, current, reweighted[0])
        # A second reweighting changes the weights so little that the guess is nearly its best.
        to_beat = np.inf if stage == STAGES[1] else chosen.score
        next_path = search(folds, reweighted, n_rows, 1.0, tick, guess, to_beat)
        candidate = _candidate(design.lags, chosen.weighting, chosen.alphas, next_path, structures)
        candidates.append(candidate)
        is_required = settings.adaptive is True and stage == STAGES[1]
        if not (candidate.score < chosen.score or is_required):
            break
        chosen = candidate
        path = next_path
        current = reweighted[0]
    return Selection(tuple(candidates), chosen, path.best.fits)


def final_structures(
    design: Design, loss: LeastSquares, structures: list[Structure], candidate: Candidate
) -> list[Structure]:
    """The candidate's structures with their alphas set, and each reweighting taken from a fit to all rows.

    Parameters
    ----------
    design, loss
        All rows at the candidate's lags, and their loss.
    structures : list of Structure
        As the user gave them.
    candidate : Candidate
    """
    first_alphas, *later_alphas = candidate.alphas
    current = with_alphas(candidate.weighting.apply(structures, design.shape), first_alphas)
    parts = None
    for alphas in later_alphas:
        parts = solve(loss, current, start=parts, **ROUGH).parts
        current = with_alphas(reweight(structures, candidate.weighting, parts, design, loss), alphas)
    return current


def reweight(
    structures: list[Structure], weighting: Weighting, parts: list[np.ndarray], design: Design, loss: LeastSquares
) -> list[Structure]:
    """The structures weighted by each series' noise variance over the magnitudes of the fit `parts`."""
    used = degrees_of_freedom(structures, parts)
    spare = np.maximum(design.counts - used, LEAST_SPARE_SHARE * design.counts + 1)
    noise = np.sqrt(residual_variance(loss, total(parts)) * len(design.rows) / spare)
    return replace(weighting, noise=noise, earlier_fit=parts).apply(structures, design.shape)


def _at_same_cost(point: Point, before: list[Structure], after: list[Structure]) -> Point:
    """The point with the alphas at which its fit pays the same penalties under new weights. The best are near those."""
    alphas = point.alphas.copy()
    for position, part in enumerate(point.fits[0]):
        if after[position].is_set or not part.any():
            continue
        magnitudes = after[position].magnitudes(part) * np.isfinite(after[position].weights)
        old, new = (structure.weighted_sum(magnitudes) for structure in (before[position], after[position]))
        if new > 0:
            alphas[position] *= old / new
    return replace(point, alphas=alphas)


def _least_squares(design: Design, folds: Sequence[Fold]) -> Selection:
    scores = np.mean([fold.score([], [fit_ordinary(fold.train)]) for fold in folds], axis=0)
    candidate = Candidate(design.lags, Weighting(), (), scores, ({"score": scores.mean()},))
    return Selection((candidate,), candidate)


def _candidate(
    lags: int, weighting: Weighting, earlier_alphas: tuple[np.ndarray, ...], path: Path, structures: list[Structure]
) -> Candidate:
    open_positions = [position for position, structure in enumerate(structures) if not structure.is_set]
    names = {position: f"alpha{position + 1}" if position else "alpha" for position in open_positions}
    tried = []
    for alphas, score in path.tried:
        penalties = {name: alphas[position] for position, name in names.items()}
        tried.append({**penalties, "score": score})
    return Candidate(lags, weighting, (*earlier_alphas, path.best.alphas), path.best.scores, tuple(tried))


def _weightings(design: Design, loss: LeastSquares, structures: list[Structure], settings: Settings) -> list[Weighting]:
    """The first stages to compare: with own lags penalised, free, or both."""
    penalized = Weighting(settings.lag_decay)
    if settings.own_lags == "penalized" or not _can_free_own_lags(structures, settings, design.shape):
        return [penalized]
    autocovariances = by_lag(loss.cross).diagonal(axis1=1, axis2=2)
    standard_error = loss.energy / len(design.rows) ** 0.5
    is_persistent = (np.abs(autocovariances) > STANDARD_ERRORS * standard_error).any(axis=0)
    if settings.own_lags == "auto" and is_persistent.mean() < PERSISTENT_SHARE:
        return [penalized]
    moments = own_moments(design)
    unexplained = unexplained_by_order(moments)
    noise = np.sqrt(unexplained[:, -1] / design.counts.clip(1))
    free = Weighting(settings.lag_decay, free_own_lags=True, noise=noise)
    is_strong = autocovariances[0] > STRONG_PERSISTENCE * loss.energy
    explained = -np.diff(unexplained, prepend=moments[:, 0, :1])
    matters = explained * design.counts[:, None] > MATTERING * unexplained
    if settings.own_lags == "free" or is_strong.mean() > 0.5 or matters.mean() > DECISIVE_SHARE:
        return [free]
    return [penalized, free]


def _can_free_own_lags(structures: list[Structure], settings: Settings, shape: tuple[int, int]) -> bool:
    """Whether some structure can weigh single entries. Unless the user asks, a given penalty is left as it is."""
    if settings.own_lags == "auto" and all(structure.is_set for structure in structures):
        return False
    ones = np.broadcast_to(np.float32(1), shape)
    return any(structure.default_weights(ones) is not None for structure in structures)
