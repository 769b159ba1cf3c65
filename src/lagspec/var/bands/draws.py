"""Draws of the responses, from which a fit's shrinkage has been taken out."""

from collections.abc import Iterator, Sequence

import numpy as np

from lagspec.var.bands.errors import Errors, Products, times
from lagspec.var.bands.impacts import Impacts
from lagspec.var.bands.regression import Regression, shares
from lagspec.var.design import by_lag
from lagspec.var.process import VARProcess

BIAS_SHARES = (1, 0.8, 0.6, 0.4, 0.2)
UNIT_ROOT = 1.0  # a pattern that grows or decays by less than this, in logs over the whole sample, has a unit root
LEAST_SEEN = 1e-3  # a state of which the data see less is not corrected as if they saw all of it
# A draw's matrix takes a pass over the predictors for each series, and its product with one state takes about as
# long as this many passes.
PASSES_PER_STATE = 3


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
        scores = regression.scores - self._share_of(bias) * bias
        self.errors = Errors(regression, scores)
        self.centre = self._centre(scores)
        self.corrector = self._corrector()

    def draws(self, generators: Sequence[np.random.Generator]) -> Iterator[np.ndarray]:
        """Yield a draw from each generator, shape (steps + 1, n_series, n_shocks)."""
        n_series, n_shocks = self.impacts.estimate.shape
        if PASSES_PER_STATE * self.steps * n_shocks < n_series:
            yield from self._draws_by_products(generators)
            return
        for rng, (change, scores_left) in zip(generators, self.errors.matrices(generators), strict=True):
            responses = self._responses(VARProcess(by_lag(self.regression.coef + change)), self.impacts.draw(rng))
            yield responses + self.centre.run(times(scores_left, self.corrector).swapaxes(0, 1))

    def _draws_by_products(self, generators: Sequence[np.random.Generator]) -> np.ndarray:
        """The same draws, all at once and without their coefficients."""
        products = Products(self.errors, generators)
        coef = self.regression.coef
        n_series, n_shocks = self.impacts.estimate.shape
        responses = np.empty((self.steps + 1, n_series, len(generators), n_shocks))
        responses[0] = np.stack([self.impacts.draw(rng) for rng in generators], axis=1)
        states = np.zeros((coef.shape[1], len(generators), n_shocks))
        for step in range(self.steps):
            states = np.concatenate([responses[step], states[:-n_series]])
            responses[step + 1] = times(coef, states) + products.of_change(states)
        missed = products.of_scores_left(self.corrector.reshape(len(self.corrector), 1, -1))
        missed = missed.reshape(n_series, len(generators), self.steps + 1, n_shocks).transpose(2, 0, 1, 3)
        responses += self.centre.run(missed.reshape(self.steps + 1, n_series, -1)).reshape(responses.shape)
        return responses.transpose(2, 0, 1, 3)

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
