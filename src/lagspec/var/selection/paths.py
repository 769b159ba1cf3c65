"""Warm-started searches over the penalties that the user left open."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lagspec.optim.solve import solve
from lagspec.optim.stopping import total
from lagspec.optim.structures import Structure, largest_ratio
from lagspec.var.selection.folds import Fold

RATIO = 0.7  # between the thresholds of neighbours on a path
LONGEST_PATH = 32  # steps of that ratio reach a hundred-thousandth of the first threshold
LONGEST_TURN = 8  # steps along one penalty, when there are several
PATIENCE = 3  # steps without a gain that end a path
LEAST_GAIN = 1e-6  # smaller changes of the score are rounding
LEAST_TURN_GAIN = 2e-5  # rough fits of several parts move the score this much by chance
ROUGH: dict[str, Any] = {"tol": 1e-4, "max_iter": 200}  # enough to rank fits
LEAST_SHIFT = 0.125  # of a step; a nearer minimum is no better than rough fits can tell
HUGE = 1e15  # times the largest moment: a penalty that zeroes whatever has any weight

# Past the minimum the fits get dense and slow. So a path ends at once if its next step is set to rise by this share of
# its gain, plus this much for the score's noise.
CLEAR_RISE = 0.05
SCORE_NOISE = 0.002


@dataclass(frozen=True)
class Point:
    """Penalties, one for each structure, with their parts on every fold and each series' score."""

    alphas: np.ndarray
    fits: Sequence[list[np.ndarray]]
    scores: np.ndarray

    @cached_property
    def score(self) -> float:
        return float(self.scores.sum()) / len(self.scores)


@dataclass(frozen=True)
class Path:
    """The best point of a search, and the penalties and score of every point that it tried."""

    best: Point
    tried: tuple[tuple[np.ndarray, float], ...]


def search(
    folds: Sequence[Fold],
    structures: Sequence[Sequence[Structure]],
    n_rows: int,
    power: float,
    tick: Callable[[], object],
    guess: Point | None = None,
    to_beat: float = math.inf,
) -> Path:
    """Go down from the empty model until the score rises; with several open penalties, then along each in turn.

    Parameters
    ----------
    folds : list of Fold
    structures : list of lists of Structure
        The weighted structures of each fold. Those with neither alpha nor radius are tuned.
    n_rows : int
        The rows of the whole sample, for which penalties are stated.
    power : float
        A fold multiplies the penalties by the ratio of rows to this power, which keeps the threshold at the same
        number of standard errors: ½ for a plain penalty, and 1 for a reweighted one.
    tick : callable
        Called after each point.
    guess : Point, optional
        Penalties that should be near the best, and fits to start from. The search then begins there, and may go up.
    to_beat : float
        The search ends at its first point, unless that scores below this.
    """
    walker = _Walker(folds, structures, n_rows, power, tick)
    best = walker.best_point(guess, to_beat)
    return Path(best, tuple(walker.tried))


def with_alphas(structures: Sequence[Structure], alphas: np.ndarray) -> list[Structure]:
    """The structures, with each open penalty set to its alpha."""
    return [
        structure if structure.is_set else structure.replace(alpha=float(alpha), was_tuned=True)
        for structure, alpha in zip(structures, alphas, strict=True)
    ]


def _next_score(scores: list[float]) -> float:
    """Where the last scores are heading, along the parabola through them if that bends upwards."""
    bend = scores[-1] - 2 * scores[-2] + scores[-3] if len(scores) > 2 else 0.0
    return 2 * scores[-1] - scores[-2] + max(bend, 0)


class _Walker:
    """One search in progress."""

    def __init__(
        self,
        folds: Sequence[Fold],
        structures: Sequence[Sequence[Structure]],
        n_rows: int,
        power: float,
        tick: Callable[[], object],
    ) -> None:
        self.folds = folds
        self.structures = structures
        self.tick = tick
        self.is_open = np.array([not structure.is_set for structure in structures[0]], int)
        self.factors = [(n_rows / len(fold.train.rows)) ** power for fold in folds]
        self.ratio = RATIO ** (2 * power)
        self.tried: list[tuple[np.ndarray, float]] = []

    def best_point(self, guess: Point | None, to_beat: float) -> Point:
        if not self.is_open.any():
            return self.visit(np.zeros(len(self.is_open)), None)
        start = self.empty() if guess is None else self.visit(guess.alphas, guess)
        if start.score >= to_beat:
            return start
        best = self.walk(start, self.ratio**self.is_open)
        if best is start and guess is not None:
            best = self.walk(start, self.ratio**-self.is_open)
        if self.is_open.sum() > 1:
            for ratio in (self.ratio, self.ratio**0.5):
                for axis in np.flatnonzero(self.is_open).tolist():
                    best = self.turn(best, axis, ratio)
        return self.refine(best)

    def visit(self, alphas: np.ndarray, near: Point | None) -> Point:
        fits = []
        scores = []
        for number, fold in enumerate(self.folds):
            structures = with_alphas(self.structures[number], alphas * self.factors[number])
            start = None if near is None else near.fits[number]
            parts = solve(fold.loss, structures, start=start, **ROUGH).parts
            fits.append(parts)
            scores.append(fold.score(structures, parts))
        point = Point(alphas, fits, total(scores) / len(scores))
        self.tried.append((alphas, point.score))
        self.tick()
        return point

    def empty(self) -> Point:
        """The point at the least penalties that keep every penalised coefficient at zero."""
        loss = self.folds[0].loss
        structures = self.structures[0]
        huge = HUGE * (float(np.abs(loss.cross).max()) or 1)
        point = self.visit(np.full(len(structures), huge), None)
        gradient = loss.hessian(total(point.fits[0])) - loss.cross
        least = [largest_ratio(structure.magnitudes(gradient), structure.weights) for structure in structures]
        alphas = np.array(least) / self.factors[0]
        self.tried[-1] = (alphas, point.score)
        return replace(point, alphas=alphas)

    def walk(self, start: Point, step: np.ndarray) -> Point:
        """Multiply the penalties by `step` until the score has stopped falling."""
        best = last = start
        scores = [start.score]
        misses = 0
        for _ in range(LONGEST_PATH):
            last = self.visit(last.alphas * step, last)
            scores.append(last.score)
            if last.score < best.score - LEAST_GAIN:
                best = last
                misses = 0
                continue
            misses += 1
            rise = max(last.score, _next_score(scores)) - best.score
            if misses == PATIENCE or not rise < CLEAR_RISE * (start.score - best.score) + SCORE_NOISE:
                break
        return best

    def turn(self, start: Point, axis: int, ratio: float) -> Point:
        """Walk down along one penalty, or up if that gains nothing."""
        is_in_use = any(parts[axis].any() for parts in start.fits)
        # A higher penalty cannot change a part that is zero.
        for factor in (ratio, 1 / ratio) if is_in_use else (ratio,):
            step = np.where(np.arange(len(self.is_open)) == axis, factor, 1)
            best = start
            for _ in range(LONGEST_TURN):
                alphas = best.alphas * step
                if self.was_tried(alphas):
                    break
                point = self.visit(alphas, best)
                if point.score > best.score - LEAST_TURN_GAIN:
                    break
                best = point
            if best is not start:
                return best
        return start

    def was_tried(self, alphas: np.ndarray) -> bool:
        return bool(np.isclose([earlier for earlier, _ in self.tried], alphas, atol=0).all(axis=1).any())

    def refine(self, best: Point) -> Point:
        """Try the minimum of the parabola through the best point and its neighbours on the path."""
        below = self.score_at(best.alphas * self.ratio**self.is_open)
        above = self.score_at(best.alphas * self.ratio**-self.is_open)
        bend = below + above - 2 * best.score
        if not bend > 0:
            return best
        shift = min(max((above - below) / (2 * bend), -0.5), 0.5)
        if abs(shift) < LEAST_SHIFT:
            return best
        point = self.visit(best.alphas * self.ratio ** (shift * self.is_open), best)
        return point if point.score < best.score else best

    def score_at(self, alphas: np.ndarray) -> float:
        """The score of an earlier point, or NaN if there was none there."""
        for earlier, score in self.tried:
            if math.isclose(earlier @ self.is_open, alphas @ self.is_open):
                return score
        return math.nan
