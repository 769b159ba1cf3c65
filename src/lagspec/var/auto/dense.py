"""Tuning the dense candidates: own lags alone, a ridge correction, and its average with a lasso correction."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from lagspec.var.auto.start import Start, Traits, own_predictions
from lagspec.var.design import Design
from lagspec.var.penalties import Weighting
from lagspec.var.selection.folds import Validation, validation_rows
from lagspec.var.selection.paths import SCORE_NOISE, Point, search
from lagspec.var.selection.result import Candidate

OWN_LAGS = "own lags"
RIDGE = "ridge"
LASSO = "lasso"
AVERAGE = "average"

# The ridge's penalties, over the largest eigenvalue of the predictors: from almost no effect to almost no penalty.
RELATIVE_ALPHAS = 10 ** np.arange(1.5, -8, -1 / 3)


class DenseSearch:
    """The folds of a design, each with autoregressions fitted to its own training rows.

    Parameters
    ----------
    design : Design
    traits : Traits
    tick : callable
        Called after each fit.
    """

    def __init__(self, design: Design, traits: Traits, tick: Callable[[], object]) -> None:
        self.design = design
        self.tick = tick
        self.starts = []
        self.folds = []
        for train, test in validation_rows(design):
            start = Start(replace(design, rows=train), traits)
            fold = Validation(start.design, replace(start.design, rows=test))
            fold.loss = start.loss
            self.starts.append(start)
            self.folds.append(fold)

    def own_lags(self) -> Candidate:
        """No series depends on another."""
        scores = []
        for start, fold in zip(self.starts, self.folds, strict=True):
            offset = own_predictions(self.design, start.own.coefs)
            train, test = (replace(rows, offset=offset) for rows in (fold.train, fold.test))
            errors = test.lagged(0) - test.known @ train.on_deterministic(train.lagged(0))
            scores.append(fold.score_errors(errors))
        return self._candidate(OWN_LAGS, [], np.mean(scores, axis=0))

    def ridge(self) -> Candidate:
        """The ridge correction, at the penalty that predicts the held-out rows best."""
        alphas = RELATIVE_ALPHAS * (float(self.starts[0].ridge.values.max(initial=0)) or 1)
        tried = []
        best_alpha, best_scores = alphas[0], None
        for alpha, scores in zip(alphas, self._ridge_scores(alphas), strict=True):
            self.tick()
            tried.append({"alpha": alpha, "score": scores.mean()})
            if best_scores is None or scores.mean() < best_scores.mean():
                best_alpha, best_scores = alpha, scores
            elif scores.mean() > best_scores.mean() + SCORE_NOISE:
                break
        assert best_scores is not None
        return self._candidate(RIDGE, [best_alpha], best_scores, tried)

    def ridge_by_evidence(self, whole: Start) -> Candidate:
        """The ridge correction at the penalty of greatest marginal likelihood, on the `Start` of all rows.

        This is for the dynamics of levels. Their held-out rows lie outside the range of the earlier ones, so that
        validation rewards leaving other series out, even where they truly matter.
        """
        alphas = RELATIVE_ALPHAS * (float(whole.ridge.values.max(initial=0)) or 1)
        alpha = min(alphas, key=lambda alpha: whole.ridge.evidence_score(alpha).mean())
        (scores,) = self._ridge_scores(np.array([alpha]))
        return self._candidate(RIDGE, [alpha], scores)

    def lasso_and_average(self, ridge: Candidate, guess: np.ndarray) -> tuple[Candidate, Candidate]:
        """The lasso correction at its best penalty, sought from `guess`, and its mean with the ridge correction."""
        lassos = [[start.lasso()] for start in self.starts]
        first = Point(guess, [[np.zeros_like(fold.loss.cross)] for fold in self.folds], ridge.scores)
        path = search(self.folds, lassos, len(self.design.rows), 0.5, self.tick, first)
        tried = [{"alpha": alphas[0], "score": score} for alphas, score in path.tried]
        lasso = self._candidate(LASSO, path.best.alphas, path.best.scores, tried)
        ((ridge_alpha,),) = ridge.alphas
        scores = []
        for start, fold, (sparse,) in zip(self.starts, self.folds, path.best.fits, strict=True):
            dense = start.ridge.coef(ridge_alpha * self._factor(fold))
            scores.append(fold.score([], [(sparse + dense) / 2]))
        return lasso, self._candidate(AVERAGE, [path.best.alphas[0], ridge_alpha], np.mean(scores, axis=0))

    def _ridge_scores(self, alphas: np.ndarray) -> Iterable[np.ndarray]:
        by_fold = [
            start.ridge.predictions(alphas * self._factor(fold), fold.predictors)
            for start, fold in zip(self.starts, self.folds, strict=True)
        ]
        for predictions in zip(*by_fold, strict=True):
            pairs = zip(self.folds, predictions, strict=True)
            yield np.mean([fold.score_errors((fold.targets - predicted).T) for fold, predicted in pairs], axis=0)

    def _factor(self, fold: Validation) -> float:
        """What gives a fold's ridge the same prior as the whole sample's."""
        return len(self.design.rows) / len(fold.train.rows)

    def _candidate(
        self, name: str, alphas: Iterable[float], scores: np.ndarray, tried: list[dict[str, float]] | None = None
    ) -> Candidate:
        points = tuple(tried or [{"score": scores.mean()}])
        return Candidate(self.design.lags, Weighting(free_own_lags=True), (np.array(alphas),), scores, points, name)
