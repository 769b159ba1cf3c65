"""Draws of the responses, from which a fit's shrinkage has been taken out."""

from collections.abc import Iterator, Sequence

import numpy as np

from lagspec.var.bands.impacts import Impacts
from lagspec.var.bands.regression import Regression, shares
from lagspec.var.design import by_lag
from lagspec.var.process import VARProcess

MOST_LEVERAGE = 0.99  # a row that is fitted exactly says nothing of its noise
BIAS_SHARES = (1, 0.8, 0.6, 0.4, 0.2)
UNIT_ROOT = 1.0  # a pattern that grows or decays by less than this, in logs over the whole sample, has a unit root
LEAST_SEEN = 1e-3  # a state of which the data see less is not corrected as if they saw all of it
# Errors are drawn in single precision, unless their sizes in different directions differ by more than this factor.
WIDEST_RANGE = 1e4
MOST_VALUES = 2**20  # of resampled noise, held at a time


class Responses:
    """The distribution of the responses to some shocks, in units of the noise.

    Parameters
    ----------
    regression : Regression
    bias : array, shape (n_series, rank)
        That of its scores.
    impacts : Impacts
    steps : int
    """

    def __init__(self, regression: Regression, bias: np.ndarray, impacts: Impacts, steps: int) -> None:
        self.regression = regression
        self.impacts = impacts
        self.steps = steps
        self.kept = shares(regression.singular, regression.error_variance)
        self.varies = np.count_nonzero(regression.noise, axis=0) > 0
        self.noise = self._noise_by_row().astype(np.float32, order="C")
        self.left = regression.left.astype(np.float32)
        errors = np.sqrt(self.kept) / regression.singular
        self.right = regression.right.astype(np.float32 if errors.max() < WIDEST_RANGE * errors.min() else float)
        scores = regression.scores - self._share_of(bias) * bias
        self.followed = self.kept * scores
        self.unfollowed = scores - self.followed
        self.centre = self._centre(scores)
        self.corrector = self._corrector()

    def draws(self, generators: Sequence[np.random.Generator]) -> Iterator[np.ndarray]:
        """Yield a draw from each generator, shape (steps + 1, n_series, n_shocks)."""
        for rng, scores in zip(generators, self._resampled_scores(generators), strict=True):
            coef, scores_left = self._draw_coef(scores + self.followed, rng)
            responses = self._responses(VARProcess(by_lag(coef)), self.impacts.draw(rng))
            yield responses + self.centre.run(self._corrections(scores_left))

    def _resampled_scores(self, generators: Sequence[np.random.Generator]) -> np.ndarray:
        """The scores of noise whose rows have random weights. All draws share one pass over the predictors."""
        n_series, n_rows = self.noise.shape
        scores = np.zeros((len(generators) * n_series, self.left.shape[1]), np.float32)
        height = MOST_VALUES // len(scores) + self.left.shape[1]
        for first in range(0, n_rows, height):
            noise = self.noise[:, first : first + height]
            weights = np.array([rng.standard_normal(noise.shape[1], np.float32) for rng in generators])
            scores += (weights[:, None] * noise).reshape(len(scores), -1) @ self.left[first : first + height]
        return scores.reshape(len(generators), n_series, -1)

    def _corrections(self, scores_left: np.ndarray) -> np.ndarray:
        """What a draw misses in each step, shape (steps + 1, n_series, n_shocks)."""
        corrections = scores_left @ self.corrector.reshape(len(self.corrector), -1)
        return corrections.reshape(len(scores_left), self.steps + 1, -1).swapaxes(0, 1)

    def _centre(self, scores: np.ndarray) -> VARProcess:
        """The mean of the draws. It follows the residuals only where the data rule the prior, to add little noise."""
        return VARProcess(by_lag(self.regression.updated(self.kept * scores)))

    def _share_of(self, bias: np.ndarray) -> float:
        """How much of the bias to take out: none at a unit root, and never so much as to explode (Kilian 1998)."""
        scores = self.regression.scores
        margin = UNIT_ROOT / len(self.regression.left)
        if self._centre(scores).spectral_radius > 1 - margin:
            return 0
        for share in BIAS_SHARES:
            if self._centre(scores - share * bias).spectral_radius <= 1 + margin:
                return share
        return 0

    def _draw_coef(self, scores: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients around the fit, and the scores of the residuals that they leave.

        A ridge regression of fresh noise, towards a draw from the prior, has the spread of the posterior.
        """
        regression = self.regression
        n_series, n_features = regression.coef.shape
        dtype = self.right.dtype
        spread = (np.sqrt(regression.error_variance) * self.varies[:, None]).astype(dtype)
        if regression.is_wide:  # in the directions that the data do not show, the prior's draw stands
            change = spread * rng.standard_normal((n_series, n_features), dtype)
            prior = change @ self.right.T
            change += ((scores / regression.singular - prior) * self.kept).astype(dtype) @ self.right
        else:
            prior = spread * rng.standard_normal(scores.shape, dtype)
            change = (self.kept / regression.singular * scores + (1 - self.kept) * prior).astype(dtype) @ self.right
        scores_left = self.unfollowed + (1 - self.kept) * (scores - prior * regression.singular)
        return regression.coef + change * regression.decay, scores_left

    def _corrector(self) -> np.ndarray:
        """From scores to the effect that a draw misses of each step's lags, shape (rank, steps + 1, n_shocks).

        That is the wide ridge's answer for those lags, divided by the share of it that the ridge keeps, as in
        Zhang and Zhang (2014). With enough rows it is that of least squares.
        """
        regression = self.regression
        responses = self._responses(self.centre, self.impacts.estimate)
        kept = shares(regression.singular, regression.correction_variance)
        corrector = np.zeros((len(kept), self.steps + 1, responses.shape[2]))
        for step in range(1, self.steps + 1):
            state = np.concatenate(responses[step - 1 :: -1][: self.centre.lags])
            state *= regression.decay[: len(state), None]
            seen = regression.right[:, : len(state)] @ state
            sizes = np.square(state).sum(axis=0)
            share = kept @ np.square(seen) / np.where(sizes > 0, sizes, 1)
            corrector[:, step] = seen * (kept / regression.singular)[:, None] / np.maximum(share, LEAST_SEEN)
        return corrector

    def _responses(self, process: VARProcess, impact: np.ndarray) -> np.ndarray:
        inputs = np.zeros((self.steps + 1, *impact.shape))
        inputs[0] = impact
        return process.run(inputs)

    def _noise_by_row(self) -> np.ndarray:
        """Each row's noise, shape (n_series, n_rows). A fit passes closest to rows of high leverage, so those grow."""
        regression = self.regression
        design = regression.design
        leverage = np.square(regression.left) @ self.kept + np.square(design.basis).sum(axis=1)
        leverage = np.minimum(leverage, MOST_LEVERAGE)
        noise = regression.noise.T * np.sqrt((1 - leverage.mean()) / (1 - leverage))
        return noise * np.sqrt(len(design.rows) / design.counts.clip(1))[:, None]
