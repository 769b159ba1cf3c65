"""Ridge regression with a looser prior on own lags, at every penalty from one eigendecomposition."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import eigh

from lagspec.optim.losses import LeastSquares
from lagspec.var.design import Design
from lagspec.var.penalties import Weighting

OWN_SIZE = 0.15  # the prior standard deviation of a change in a series' first own lag; lag l has 1/l of it
LEAST_NOISE = 1e-3  # of a series' spread; a smoother source would have an almost flat prior
# The coefficients on a wandering source should nearly cancel over its lags, so that its changes matter more than its
# level (Doan, Litterman and Sims 1984). That belief counts as this share of the rows. It was chosen on the monetary VAR
# and on yields, as the most that leaves long-run responses unharmed.
CANCELLING = 0.003
GAP_STEPS = 20  # each shrinks the effect of a series' gaps by their share of its rows

_eigh = partial(eigh, driver="evd", check_finite=False)  # NumPy's would work in double precision, at half the speed


class RidgePath:
    """The posterior means of a design's coefficients, under the prior of `Ridge` centred on zero.

    All targets share the prior on other series, and so one decomposition. Each target's extra room on its own lags is
    a correction of rank `lags` (Woodbury's identity).

    Parameters
    ----------
    design : Design
    loss : LeastSquares
        Its loss.
    noise : array, shape (n_series,)
        Each series' noise.
    lag_decay : float
        The prior's standard deviation at lag l is 1/l to this power times that at lag 1.
    is_wandering : array of bool, shape (n_series,)
        The sources whose coefficients should nearly cancel.
    """

    def __init__(
        self, design: Design, loss: LeastSquares, noise: np.ndarray, lag_decay: float, is_wandering: np.ndarray
    ) -> None:
        n_series, n_features = design.shape
        dtype = loss.gram.dtype
        self.loss = loss
        self.n_rows = len(design.rows)
        decay = Weighting(lag_decay).entries(design.shape)[0]
        spread = np.sqrt(loss.gram.diagonal()[:n_series].clip(0))
        noise = np.where(spread > 0, np.maximum(noise, LEAST_NOISE * spread), np.inf)
        self.sizes = (1 / (decay * np.tile(noise, design.lags))).astype(dtype)
        sums_over_lags = np.tile(np.diag(spread)[is_wandering], design.lags)
        self.beliefs = (CANCELLING**0.5 * sums_over_lags * self.sizes).astype(dtype)
        self.values, self.vectors = _eigenpairs(design, loss, self.sizes, self.beliefs)
        self.own = np.arange(n_features).reshape(design.lags, n_series).T
        self.own_vectors = self.vectors[self.own]
        self.own_ridge = np.diag((np.arange(1, design.lags + 1) / decay[::n_series] / OWN_SIZE) ** 2 / self.n_rows)
        self.cross = self._rotated(loss.cross)

    def rotated_coef(self, alpha: float, cross: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The solution in two parts: weights on `vectors`, and the correction of own lags. Both lack `sizes`."""
        cross = self.cross if cross is None else cross
        left = (alpha / (alpha + self.values)).astype(cross.dtype)
        own_cross = self.own_vectors @ (cross * left)[:, :, None]
        own = np.linalg.solve(self._own_gram(alpha), own_cross).astype(cross.dtype)
        explained = (own.transpose(0, 2, 1) @ self.own_vectors)[:, 0] * self.values
        return (cross - explained) * (left / cross.dtype.type(alpha)), own[..., 0]

    def coef(self, alpha: float) -> np.ndarray:
        """The coefficients at this penalty, of the design's shape."""
        loss = self.loss
        coef = self._unrotated(*self.rotated_coef(alpha))
        # A missing target is replaced by its prediction, again and again, until it has no pull on the fit.
        for _ in range(GAP_STEPS if len(loss.gap_rows) else 0):
            imputed = loss.unobserved_part(coef)
            coef = self._unrotated(*self.rotated_coef(alpha, self._rotated(loss.cross + imputed)))
        return coef

    def predictions(self, alphas: np.ndarray, predictors: np.ndarray) -> Iterator[np.ndarray]:
        """Yield coef @ predictors at each penalty, for predictors of shape (n_features, n_rows), ignoring gaps."""
        scaled = predictors * self.sizes[:, None]
        rotated = self.vectors.T @ scaled
        own_predictors = scaled[self.own]
        for alpha in alphas:
            weights, own = self.rotated_coef(alpha)
            yield weights @ rotated + (own[:, None, :] @ own_predictors)[:, 0]

    def evidence_score(self, alpha: float) -> np.ndarray:
        """Each series' log marginal likelihood, times −2/n and up to a constant. Lower is better."""
        weights, own = self.rotated_coef(alpha)
        own_cross = (self.own_vectors @ self.cross[:, :, None])[..., 0]
        left = self.loss.energy - np.sum(weights * self.cross, axis=1) - np.sum(own * own_cross, axis=1)
        complexity = np.log1p(self.values / alpha).sum() + np.linalg.slogdet(self._own_gram(alpha)).logabsdet
        complexity -= np.log1p(np.square(self.beliefs).sum(axis=1) / alpha).sum()  # they are prior, not data
        return np.log(np.maximum(left, 1e-9 * self.loss.energy) + 1e-300) + complexity / self.n_rows

    def degrees_of_freedom(self, alpha: float) -> float:
        """Those that each series spends on the shared prior."""
        return float(np.sum(self.values / (alpha + self.values)))

    def _own_gram(self, alpha: float) -> np.ndarray:
        left = (self.values * (alpha / (alpha + self.values))).astype(self.vectors.dtype)
        return (self.own_vectors * left) @ self.own_vectors.transpose(0, 2, 1) + self.own_ridge

    def _rotated(self, cross: np.ndarray) -> np.ndarray:
        return (cross * self.sizes) @ self.vectors

    def _unrotated(self, weights: np.ndarray, own: np.ndarray) -> np.ndarray:
        coef = weights @ self.vectors.T
        coef[np.arange(len(coef))[:, None], self.own] += own
        return coef * self.sizes


def _eigenpairs(
    design: Design, loss: LeastSquares, sizes: np.ndarray, beliefs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero eigenpairs of the moments of the scaled predictors and the beliefs, through the shorter side."""
    n_rows = len(design.rows)
    if n_rows + len(beliefs) >= len(sizes):
        values, vectors = _eigh(loss.gram * np.outer(sizes, sizes) + beliefs.T @ beliefs)
        return values.clip(0), np.ascontiguousarray(vectors)
    predictors = design.predictors()
    predictors -= design.basis @ (design.basis.T @ predictors)
    scaled = np.vstack([predictors * (sizes / n_rows**0.5), beliefs])
    values, left = _eigh(scaled @ scaled.T)
    is_kept = values > np.finfo(values.dtype).eps * values[-1]
    return values[is_kept], scaled.T @ (left[:, is_kept] / np.sqrt(values[is_kept]))
