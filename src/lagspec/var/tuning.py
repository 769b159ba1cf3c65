"""Choosing the penalties, the treatment of own lags, a reweighted second stage and the number of lags."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lagspec.optim.losses import LeastSquares
from lagspec.optim.solve import solve
from lagspec.optim.stopping import total
from lagspec.optim.structures import Structure, largest_ratio
from lagspec.var.design import Design
from lagspec.var.least_squares import fit_ordinary, fit_own_lags, own_lags
from lagspec.var.scoring import Fold, degrees_of_freedom, make_folds, residual_variance

RATIO = 0.7  # between the thresholds of neighbours on a path
LONGEST_PATH = 32
ROUGH: dict[str, Any] = {"tol": 1e-4, "max_iter": 200}  # enough to rank fits


@dataclass(frozen=True)
class Trial:
    """Penalties, one for each block, with their fit on every fold and each series' score."""

    alphas: np.ndarray
    fits: list[list[np.ndarray]]
    scores: np.ndarray

    @cached_property
    def score(self) -> float:
        return float(self.scores.mean())


@dataclass(frozen=True)
class Choice:
    """The first stage's blocks, the penalties of each reweighting that scored better, and the winning scores."""

    blocks: list[Structure]
    rounds: list[np.ndarray]
    scores: np.ndarray
    own_lags: str = "penalized"


class Search:
    """Warm-started paths over the penalties of the blocks marked `tuned`.

    Penalties are stated for the whole sample. A fold with fewer rows multiplies them by the ratio of rows
    to the given power, which keeps the threshold at the same number of standard errors.
    """

    def __init__(
        self,
        folds: list[Fold],
        blocks: list[list[Structure]],
        tuned: np.ndarray,
        n_rows: int,
        power: float,
        tick: Callable[[], object],
    ) -> None:
        self.folds, self.blocks, self.tuned, self.tick = folds, blocks, tuned, tick
        self.factors = [(n_rows / len(fold.train.rows)) ** power for fold in folds]
        self.ratio = RATIO ** (2 * power)
        self.history: list[tuple[np.ndarray, float]] = []

    def run(self) -> Trial:
        """The best trial on the path down from the empty model; with several blocks, then along each in turn."""
        best = self.walk(self.empty(), self.ratio**self.tuned, LONGEST_PATH)
        if self.tuned.sum() > 1:
            for ratio in (self.ratio, self.ratio**0.5):
                for axis in np.flatnonzero(self.tuned):
                    step = np.where(np.arange(len(self.tuned)) == axis, ratio, 1)
                    down = self.walk(best, step, 8, patience=1)
                    best = self.walk(best, 1 / step, 8, patience=1) if down is best else down
        return self.refine(best)

    def try_(self, alphas: np.ndarray, near: Trial | None) -> Trial:
        fits, scores = [], []
        for k, fold in enumerate(self.folds):
            blocks = with_alphas(self.blocks[k], alphas * self.factors[k], self.tuned)
            fits.append(solve(fold.loss, blocks, start=near.fits[k] if near else None, **ROUGH).parts)
            scores.append(fold.score(blocks, fits[-1]))
        trial = Trial(alphas, fits, np.mean(scores, axis=0))
        self.history.append((alphas, trial.score))
        self.tick()
        return trial

    def empty(self) -> Trial:
        """The trial at the least penalties that keep every penalised coefficient at zero."""
        loss, blocks = self.folds[0].loss, self.blocks[0]
        trial = self.try_(np.full(len(blocks), 1e15 * (float(np.abs(loss.cross).max()) or 1)), None)
        gradient = loss.hessian(total(trial.fits[0])) - loss.cross
        alphas = np.array([largest_ratio(block.magnitudes(gradient), block.weights) for block in blocks])
        self.history[-1] = (alphas / self.factors[0], trial.score)
        return replace(trial, alphas=alphas / self.factors[0])

    def walk(self, best: Trial, step: np.ndarray, most: int, patience: int = 3) -> Trial:
        """Multiply the penalties by `step` until the score has stopped falling."""
        last, misses, first = best, 0, best.score
        for _ in range(most):
            last = self.try_(last.alphas * step, last)
            if last.score < best.score - 1e-6:
                best, misses = last, 0
                continue
            misses += 1
            # Past the minimum the fits get dense and slow, so a clear rise ends the walk at once.
            if misses == patience or not last.score - best.score < 0.05 * (first - best.score) + 0.002:
                break
        return best

    def refine(self, best: Trial) -> Trial:
        """Try the minimum of the parabola through the best trial and its neighbours on the path."""
        around = [
            [
                score
                for alphas, score in self.history
                if math.isclose(alphas @ self.tuned, best.alphas * step @ self.tuned)
            ]
            for step in (self.ratio**self.tuned, self.ratio**-self.tuned)
        ]
        if not all(around) or not (bend := around[0][0] + around[1][0] - 2 * best.score) > 0:
            return best
        shift = np.clip((around[1][0] - around[0][0]) / (2 * bend), -0.5, 0.5)
        trial = self.try_(best.alphas * self.ratio ** (shift * self.tuned), best)
        return trial if trial.score < best.score else best


@dataclass(frozen=True)
class Tuner:
    """Chooses the penalties that `blocks` leave open. Every trial adds a row to `path` and calls `tick`."""

    blocks: list[Structure]
    criterion: str
    own_lags: str
    adaptive: bool | str
    path: list[dict[str, Any]]
    tick: Callable[[], object]

    def __call__(self, design: Design) -> Choice:
        folds, tuned = make_folds(design, self.criterion), np.array([not b.is_set for b in self.blocks], int)

        def search(stage: str, label: str, candidates: list[list[Structure]], power: float) -> Trial:
            paths = Search(folds, candidates, tuned, len(design.rows), power, self.tick)
            best = paths.run() if tuned.any() else paths.try_(np.zeros(len(tuned)), None)
            for alphas, score in paths.history:
                penalties = {f"alpha{k + 1 if k else ''}": alphas[k] for k in np.flatnonzero(tuned)}
                self.path.append({"lags": design.lags, "own_lags": label, "stage": stage, **penalties, "score": score})
            return best

        if not self.blocks:
            scores = np.mean([fold.score([], [fit_ordinary(fold.train)]) for fold in folds], axis=0)
            self.path.append({"lags": design.lags, "score": scores.mean()})
            return Choice([], [], scores)
        variants = _variants(design, folds[0].loss, self.blocks, self.own_lags)
        trials = {label: search("plain", label, [blocks] * len(folds), 0.5) for label, blocks in variants.items()}
        label = min(trials, key=lambda label: trials[label].score)
        first, blocks = trials[label], with_alphas(variants[label], trials[label].alphas, tuned)
        best, fits, rounds = first, first.fits, list[np.ndarray]()
        for stage in ["adaptive", "adaptive again"] if self.adaptive and tuned.any() else []:
            weighted = [
                reweight(self.blocks, blocks, fit, fold.train, fold.loss) for fit, fold in zip(fits, folds, strict=True)
            ]
            trial = search(stage, label, weighted, 1.0)
            if not (trial.score < best.score or (self.adaptive is True and not rounds)):
                break
            best, fits, rounds = trial, trial.fits, [*rounds, trial.alphas]
        return Choice(blocks, rounds, best.scores, label)


def finish(design: Design, loss: LeastSquares, given: list[Structure], choice: Choice) -> list[Structure]:
    """The chosen structure, with each reweighting taken from a fit to all rows."""
    blocks, parts, tuned = choice.blocks, None, np.array([not block.is_set for block in given])
    for alphas in choice.rounds:
        parts = solve(loss, blocks, start=parts, **ROUGH).parts
        blocks = with_alphas(reweight(given, choice.blocks, parts, design, loss), alphas, tuned)
    return blocks


def choose_lags(common: Design, fewest: int, choose: Tuner) -> tuple[int, Choice]:
    """Compare numbers of lags, up to the design's, on its rows. More must win by a standard error across series."""
    lags, best = fewest, choose(replace(common, lags=fewest))
    first = best.scores.mean()
    for order in range(fewest + 1, common.lags + 1):
        # Filtered series can be predicted ever more exactly, by ever wilder coefficients that say nothing of them.
        if best.scores.mean() < first + np.log(0.05) and best.scores.mean() < np.log(
            0.02 * np.square(common.values).mean()
        ):
            break
        # A small model is tried at every order, which finds seasonal lags; a large one gives up sooner.
        if order > lags + 2 and order * common.shape[0] > 300:
            break
        if best.own_lags == "free":  # that seldom reverses with more lags, and the other path is the slow one
            choose = replace(choose, own_lags="free")
        choice = choose(replace(common, lags=order))
        gains = best.scores - choice.scores
        if gains.mean() > gains.std() / len(gains) ** 0.5:
            lags, best = order, choice
    return lags, best


def reweight(
    given: list[Structure], first: list[Structure], parts: list[np.ndarray], design: Design, loss: LeastSquares
) -> list[Structure]:
    """Weights that are each series' noise variance over the last fit's magnitudes, after Zou (2006).

    Weights that the user gave still apply, and what was free in the first stage stays free.
    """
    spare = np.maximum(design.counts - degrees_of_freedom(first, parts), design.counts / 4 + 1)
    noise = np.sqrt(residual_variance(loss, total(parts)) * len(design.rows) / spare)
    entries = np.broadcast_to(np.maximum(noise / (noise.mean() or 1), 1e-3)[:, None], design.shape)
    result = list(first)
    for k in (k for k, block in enumerate(given) if not block.is_set):
        magnitudes, scales = first[k].magnitudes(parts[k]), first[k].default_weights(entries)
        weights = np.full(magnitudes.shape, np.inf)
        np.divide(
            1 if scales is None else scales**2, magnitudes, out=weights, where=magnitudes > 1e-6 * magnitudes.max()
        )
        if first[k].weights is not None:
            weights[first[k].weights == 0] = 0
        result[k] = first[k].replace(weights=weights if given[k].weights is None else weights * given[k].weights)
    return result


def with_alphas(blocks: Sequence[Structure], alphas: np.ndarray, tuned: np.ndarray) -> list[Structure]:
    return [b.replace(alpha=float(a)) if t else b for b, a, t in zip(blocks, alphas, tuned, strict=True)]


def free_own_lags(design: Design, blocks: Sequence[Structure], by_noise: bool = False) -> list[Structure]:
    """The blocks with no penalty on own lags, where their structure allows it and no weights were given."""
    entries = (~own_lags(design)).astype(float)
    if by_noise:
        # A persistent series has little noise left once its own lags are in, and needs less of a penalty.
        noise = np.sqrt(np.square(design.residuals(fit_own_lags(design))).sum(axis=0) / design.counts.clip(1))
        entries *= np.maximum(noise / (noise.mean() or 1), 1e-3)[:, None]
    return [b.replace(weights=b.default_weights(entries)) if b.weights is None else b for b in blocks]


def _variants(design: Design, loss: LeastSquares, blocks: list[Structure], own: str) -> dict[str, list[Structure]]:
    """The first stages to compare, by their treatment of own lags."""
    plain = list(blocks)
    for k, block in enumerate(blocks):
        if not block.is_set and block.weights is None:
            weights = block.default_weights(np.ones(design.shape, np.float32))
            plain[k] = block if weights is None or weights.min() == weights.max() else block.replace(weights=weights)
    n_series = design.shape[0]
    moments = loss.cross.reshape(n_series, design.lags, n_series).diagonal(axis1=0, axis2=2)
    persistent = (np.abs(moments) > 3 * loss.energy / len(design.rows) ** 0.5).any(axis=0)
    if own == "penalized" or (own == "auto" and persistent.mean() < 0.25):
        return {"penalized": plain}
    freed = free_own_lags(design, blocks, by_noise=True)
    freed = [old if own == "auto" and old.is_set else new for old, new in zip(blocks, freed, strict=True)]
    if all(new.weights is old.weights for old, new in zip(blocks, freed, strict=True)):
        return {"penalized": plain}
    # With strongly persistent series the penalised path is slow, and loses.
    is_clear = own == "free" or np.mean(moments[0] > 0.8 * loss.energy) > 0.5
    return {"free": freed} if is_clear else {"penalized": plain, "free": freed}
