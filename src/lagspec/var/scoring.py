"""Scores of a fit for tuning: on later rows, or by an information criterion.

Both are the mean over series of the log mean squared error, so no series' units or outliers rule the others.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.optim.stopping import total
from lagspec.optim.structures import Structure
from lagspec.var.design import Design, pseudo_inverse

CRITERIA = ("validation", "aic", "bic")
FEWEST_ROWS = 10


class Fold:
    """Rows to fit on, and the score of such a fit: one term for each series, and lower is better."""

    def __init__(self, train: Design) -> None:
        self.train = train

    @cached_property
    def loss(self) -> LeastSquares:
        return self.train.loss()

    def score(self, blocks: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
        raise NotImplementedError


class Validation(Fold):
    def __init__(self, train: Design, test: Design) -> None:
        super().__init__(train)
        free, fitted, dtype = test.free[test.rows], train.free[train.rows], train.values.dtype
        inverse = pseudo_inverse(fitted)
        on_free = np.hstack([inverse @ train.lagged(lag) for lag in range(1, train.lags + 1)])
        self.predictors = (test.predictors() - free @ on_free).T.astype(dtype, order="C")
        self.targets = (test.lagged(0) - free @ train.on_free(train.lagged(0))).T.astype(dtype, order="C")
        self.test, self.moments = test, None
        if test.observed is None and len(free) > 3 * len(self.predictors):  # then moments are the cheaper way to score
            self.moments = LeastSquares.from_samples(self.predictors.T, self.targets.T)

    def score(self, blocks: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
        if self.moments is not None:
            return _log(residual_variance(self.moments, total(parts)), self.loss)
        errors = self.test.masked((self.targets - sparse_product(total(parts), self.predictors)).T)
        return _log(np.einsum("ij,ij->j", errors, errors) / np.maximum(self.test.counts, 1), self.loss)


class Criterion(Fold):
    def __init__(self, train: Design, name: str) -> None:
        super().__init__(train)
        self.name = name

    def score(self, blocks: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
        coef, counts = total(parts), np.maximum(self.train.counts, 1)
        used = degrees_of_freedom(blocks, parts)
        cost = 2 if self.name == "aic" else np.log(counts)
        # Without the small-sample correction, both criteria prefer an exact fit when series outnumber rows.
        return _log(residual_variance(self.loss, coef), self.loss) + cost * used / np.maximum(counts - used - 1, 1e-3)


def make_folds(design: Design, criterion: str) -> list[Fold]:
    """Validate on the last fifth of each stretch; while that holds few values, on the fifths before it too."""
    if len(design.rows) < FEWEST_ROWS:
        raise ValueError(
            f"Tuning needs at least {FEWEST_ROWS} usable rows, and there are {len(design.rows)}. "
            "Give the lags and a penalty, as in VAR(Sparse(alpha=0.1), lags=1)."
        )
    if criterion != "validation":
        return [Criterion(design, criterion)]
    stretch = np.searchsorted(design.starts, design.rows, side="right") - 1
    sizes = np.bincount(stretch)
    if np.median(sizes[sizes > 0]) < 25:  # stretches too short to divide are taken in their order
        stretch, sizes = np.zeros_like(stretch), sizes.sum(keepdims=True)
    share = (np.arange(len(stretch)) - (np.cumsum(sizes) - sizes)[stretch]) / sizes[stretch]
    edges = [1.0, 0.8, 0.6, 0.4][: 2 if len(share) * design.shape[0] >= 8000 else 4]
    return [
        Validation(
            replace(design, rows=design.rows[share < low]),
            replace(design, rows=design.rows[(share >= low) & (share < high)]),
        )
        for high, low in pairwise(edges)
    ]


def residual_variance(loss: LeastSquares, coef: np.ndarray) -> np.ndarray:
    """Each target's mean squared residual."""
    return np.maximum(loss.energy + np.einsum("ij,ij->i", coef, loss.hessian(coef) - 2 * loss.cross), 0)


def degrees_of_freedom(blocks: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
    """The number of lag coefficients fitted for each series. With no structure, that is all of them."""
    n_series, n_features = parts[0].shape
    if not blocks:
        return np.full(n_series, n_features)
    return np.minimum(total([b.degrees_of_freedom(x) for b, x in zip(blocks, parts, strict=True)]), n_features)


def _log(errors: np.ndarray, loss: LeastSquares) -> np.ndarray:
    # The floor keeps a series that can be predicted exactly, or is constant, from ruling the score.
    return np.log(errors + 1e-6 * loss.energy + 1e-300)
