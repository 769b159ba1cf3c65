"""Draws of the error in a fit's coefficients.

A ridge regression of fresh noise, towards a draw from the prior, has the spread of the posterior. Each draw is a
matrix as large as the coefficients. A few shocks meet it in only a few directions, and then it is never formed.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from lagspec.var.bands.regression import Regression, shares

MOST_LEVERAGE = 0.99  # a row that is fitted exactly says nothing of its noise
# Errors are drawn in single precision, unless their sizes in different directions differ by more than this factor.
WIDEST_RANGE = 1e4
MOST_VALUES = 2**20  # of resampled noise, held at a time


class Errors:
    """What all draws share.

    Parameters
    ----------
    regression : Regression
    scores : array, shape (n_series, rank)
        Its scores, less their bias.

    Attributes
    ----------
    kept : array, shape (rank,)
        The share of least squares' answer that the ridge keeps.
    followed, unfollowed : arrays, shaped as `scores`
        The part of them that the draws are centred on, and the rest.
    """

    def __init__(self, regression: Regression, scores: np.ndarray) -> None:
        self.regression = regression
        self.kept = shares(regression.singular, regression.error_variance)
        self.followed = self.kept * scores
        self.unfollowed = scores - self.followed
        self.noise = self._noise_by_row().astype(np.float32, order="C")
        self.varies = self.noise.any(axis=1, keepdims=True)
        self.left = regression.left.astype(np.float32)
        sizes = np.sqrt(self.kept) / regression.singular
        self.right = regression.right.astype(np.float32 if sizes.max() < WIDEST_RANGE * sizes.min() else float)

    def weights(self, rng: np.random.Generator) -> np.ndarray:
        """Random weights on the rows of the noise."""
        return rng.standard_normal(len(self.left), np.float32)

    def prior(self, rng: np.random.Generator) -> np.ndarray:
        """A draw from the prior: of every coefficient if the regression is wide, and otherwise in its directions."""
        regression = self.regression
        shape = regression.coef.shape if regression.is_wide else regression.scores.shape
        prior = rng.standard_normal(shape, self.right.dtype)
        prior *= (np.sqrt(regression.error_variance) * self.varies).astype(prior.dtype)
        return prior

    def matrices(self, generators: Sequence[np.random.Generator]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield for each generator a change to the coefficients, and the scores of the residuals that it leaves."""
        regression = self.regression
        singular = regression.singular
        dtype = self.right.dtype
        weights = np.array([self.weights(rng) for rng in generators])
        for rng, resampled in zip(generators, self._resampled_scores(weights), strict=True):
            scores = resampled + self.followed
            prior = self.prior(rng)
            if regression.is_wide:  # in the directions that the data do not show, the prior's draw stands
                change = prior
                prior = change @ self.right.T
                change += ((scores / singular - prior) * self.kept).astype(dtype) @ self.right
            else:
                change = (self.kept / singular * scores + (1 - self.kept) * prior).astype(dtype) @ self.right
            yield change * regression.decay, self.unfollowed + (1 - self.kept) * (scores - prior * singular)

    def _resampled_scores(self, weights: np.ndarray) -> np.ndarray:
        """The scores of the noise under each row of weights. All share one pass over the predictors."""
        n_series, n_rows = self.noise.shape
        scores = np.zeros((len(weights) * n_series, self.left.shape[1]), np.float32)
        height = MOST_VALUES // len(scores) + self.left.shape[1]
        for first in range(0, n_rows, height):
            rows = slice(first, first + height)
            scores += (weights[:, None, rows] * self.noise[:, rows]).reshape(len(scores), -1) @ self.left[rows]
        return scores.reshape(len(weights), n_series, -1)

    def _noise_by_row(self) -> np.ndarray:
        """Each row's noise, shape (n_series, n_rows). A fit passes closest to rows of high leverage, so those grow."""
        regression = self.regression
        design = regression.design
        leverage = np.square(regression.left) @ self.kept + np.square(design.basis).sum(axis=1)
        leverage = np.minimum(leverage, MOST_LEVERAGE)
        noise = regression.noise.T * np.sqrt((1 - leverage.mean()) / (1 - leverage))
        return noise * np.sqrt(len(design.rows) / design.counts.clip(1))[:, None]


class Products:
    """The `Errors.matrices` of some generators, as their products with vectors.

    Every argument and result has the shape (length, n_draws, n_vectors).
    """

    def __init__(self, errors: Errors, generators: Sequence[np.random.Generator]) -> None:
        self.errors = errors
        self.weights = np.column_stack([errors.weights(rng) for rng in generators])[:, :, None]
        self.priors = [errors.prior(rng) for rng in generators]
        self.kept = errors.kept[:, None, None]
        self.singular = errors.regression.singular[:, None, None]

    def of_change(self, states: np.ndarray) -> np.ndarray:
        """Each draw's change to the coefficients, times its own states."""
        errors = self.errors
        states = states * errors.regression.decay[:, None, None]
        seen = times(errors.right, states)
        if errors.regression.is_wide:
            unshown = states - times(errors.right.T, self.kept * seen)
        else:
            unshown = (1 - self.kept) * seen
        return self._of_scores(self.kept / self.singular * seen) + self._of_priors(unshown)

    def of_scores_left(self, vectors: np.ndarray) -> np.ndarray:
        """The scores that each draw leaves, times vectors of shape (rank, 1, n_vectors) that all draws share."""
        errors = self.errors
        left = (1 - self.kept) * vectors
        of_prior = self.singular * left
        if errors.regression.is_wide:
            of_prior = times(errors.right.T, of_prior)
        of_prior = np.repeat(of_prior, len(self.priors), axis=1)
        return times(errors.unfollowed, vectors) + self._of_scores(left) - self._of_priors(of_prior)

    def _of_scores(self, vectors: np.ndarray) -> np.ndarray:
        errors = self.errors
        return times(errors.noise, self.weights * times(errors.left, vectors)) + times(errors.followed, vectors)

    def _of_priors(self, vectors: np.ndarray) -> np.ndarray:
        return np.stack([times(prior, vectors[:, draw]) for draw, prior in enumerate(self.priors)], axis=1)


def times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The matrix times the first axis of `vectors`, in the matrix's precision."""
    columns = vectors.reshape(len(vectors), -1).astype(matrix.dtype)
    return (matrix @ columns).reshape(len(matrix), *vectors.shape[1:])
