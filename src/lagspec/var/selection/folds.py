"""Scores of a fit for tuning: on later rows, or by an information criterion.

Both give each series the log of its mean squared error, so that no series' units or outliers rule the others.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np

from lagspec.optim.losses import LeastSquares, sparse_product
from lagspec.optim.stopping import total
from lagspec.optim.structures import Structure
from lagspec.var.design import Design
from lagspec.var.products import LagProducts, subtract_product

FOLD_EDGES = (1.0, 0.8, 0.6, 0.4)  # of each stretch: a fold holds out the rows between two of these
FEWEST_ROWS = 10  # two of them are then held out
SHORTEST_DIVIDED = 25  # rows; a fifth of a shorter stretch is too little to hold out
ENOUGH_VALUES = 8000  # a fifth of fewer values gives a noisy score, so more folds are used
ROWS_PER_MOMENT = 3  # with more held-out rows than this for each predictor, their moments are the cheaper way to score
EXACT = 1e-6  # of a series' variance; errors below it must not rule the mean of logs
ROUNDING = 1e-9  # of its squared level; the same, for a series that is constant in a fold, as one of rare events may be


class Fold:
    """Rows to fit on, and the score of such a fit."""

    def __init__(self, train: Design) -> None:
        self.train = train

    @cached_property
    def loss(self) -> LeastSquares:
        return self.train.loss()

    def score(self, structures: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
        """One term for each series, for a fit with a part for each structure. Lower is better."""
        raise NotImplementedError

    @cached_property
    def _least_errors(self) -> np.ndarray:
        level = self.train.values[self.train.rows[0]].astype(float)
        return EXACT * self.loss.energy + ROUNDING * level**2 + 1e-300

    def _log(self, errors: np.ndarray) -> np.ndarray:
        return np.log(errors + self._least_errors)


class Validation(Fold):
    """The error on the rows of `test`, with the deterministic part too taken from `train`."""

    def __init__(self, train: Design, test: Design) -> None:
        super().__init__(train)
        self.test = test
        self._counts = np.maximum(test.counts, 1)
        dtype = train.values.dtype
        known = test.known
        basis = (known @ train.basis_slopes).astype(dtype)
        self.predictors = np.ascontiguousarray(test.predictors().T)
        subtract_product(self.predictors, train.lags_in_basis, basis.T)
        self.targets = (test.lagged(0) - known @ train.on_deterministic(train.lagged(0))).T.astype(dtype, order="C")
        self.moments = None
        if test.observed is None and len(known) > ROWS_PER_MOMENT * len(self.predictors):
            self.moments = LeastSquares.from_samples(self.predictors.T, self.targets.T)

    def score(self, structures: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
        coef = total(parts)
        if self.moments is not None:
            return self._log(residual_variance(self.moments, coef))
        errors = sparse_product(coef, self.predictors)
        errors -= self.targets
        return self.score_errors(errors.T)

    def score_errors(self, errors: np.ndarray) -> np.ndarray:
        """The score of these errors in the held-out rows, of shape (n_rows, n_series)."""
        errors = self.test.masked(errors)
        return self._log(np.einsum("ij,ij->j", errors, errors) / self._counts)


class Criterion(Fold):
    """AIC or BIC, with the small-sample correction of Hurvich and Tsai (1989).

    Without it, both prefer an exact fit when series outnumber rows.
    """

    def __init__(self, train: Design, name: str) -> None:
        super().__init__(train)
        self.name = name

    def score(self, structures: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
        counts = np.maximum(self.train.counts, 1)
        used = degrees_of_freedom(structures, parts)
        spare = np.maximum(counts - used - 1, 1e-3)
        cost = 2 if self.name == "aic" else np.log(counts)
        return self._log(residual_variance(self.loss, total(parts))) + cost * used / spare


def make_folds(design: Design, criterion: str) -> list[Fold]:
    """The folds that score a design.

    Validation holds out the last fifth of each stretch. While that has few values, the two fifths before it
    are held out too, each from a fit to earlier rows only.

    Parameters
    ----------
    design : Design
    criterion : {"validation", "aic", "bic"}
    """
    if criterion != "validation":
        _require_rows(design)
        return [Criterion(design, criterion)]
    return [
        Validation(replace(design, rows=train), replace(design, rows=test)) for train, test in validation_rows(design)
    ]


def validation_rows(design: Design) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the held-out rows of each fold of `make_folds`."""
    _require_rows(design)
    progress = _progress(design)
    edges = FOLD_EDGES[:2] if len(design.rows) * design.n_series >= ENOUGH_VALUES else FOLD_EDGES
    rows = design.rows
    return [(rows[progress < low], rows[(progress >= low) & (progress < high)]) for high, low in pairwise(edges)]


def sharing_products(design: Design) -> Design:
    """A design with no lags, whose copies will compute the products of the training rows, and of the rest, once."""
    is_early = _progress(design) < FOLD_EDGES[1]
    return replace(design, products=LagProducts(design.values, [design.rows[is_early], design.rows[~is_early]]))


def residual_variance(loss: LeastSquares, coef: np.ndarray) -> np.ndarray:
    """Each target's mean squared residual under `loss`."""
    change = loss.hessian(coef)
    change -= loss.cross
    change -= loss.cross
    return np.maximum(loss.energy + np.einsum("ij,ij->i", coef, change), 0)


def degrees_of_freedom(structures: Sequence[Structure], parts: Sequence[np.ndarray]) -> np.ndarray:
    """The number of lag coefficients fitted for each series. With no structure, that is all of them."""
    n_series, n_features = parts[0].shape
    if not structures:
        return np.full(n_series, n_features)
    used = [structure.degrees_of_freedom(part) for structure, part in zip(structures, parts, strict=True)]
    return np.minimum(total(used), n_features)


def _require_rows(design: Design) -> None:
    if len(design.rows) < FEWEST_ROWS:
        raise ValueError(
            f"Tuning needs at least {FEWEST_ROWS} usable rows, and there are {len(design.rows)}. "
            "Give the lags and a penalty, as in VAR(Sparse(alpha=0.1), lags=1)."
        )


def _progress(design: Design) -> np.ndarray:
    """How far each row is through its stretch, from 0 to 1. Stretches too short to divide count as one."""
    positions = np.arange(len(design.rows))
    stretch = np.searchsorted(design.starts, design.rows, side="right") - 1
    sizes = np.bincount(stretch)
    if median(sizes[sizes > 0].tolist()) < SHORTEST_DIVIDED:
        return positions / len(positions)
    firsts = np.cumsum(sizes) - sizes
    return (positions - firsts[stretch]) / sizes[stretch]
