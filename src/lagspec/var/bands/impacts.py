"""The immediate effect of shocks, and its uncertainty by the Bayesian bootstrap (Rubin 1981).

Random weights on the rows assume nothing of the noise's distribution, so heavy tails widen the bands as they should.
"""

import numpy as np
from scipy.linalg import solve_triangular

from lagspec.var.bands.regression import Regression


class Impacts:
    """Shocks of one kind to some series, in units of the noise.

    Parameters
    ----------
    regression : Regression
    kind : {"unit", "orthogonalized", "generalized"}
    columns : array of int
        The series to shock.

    Attributes
    ----------
    estimate : array, shape (n_series, len(columns))
    """

    def __init__(self, regression: Regression, kind: str, columns: np.ndarray) -> None:
        self.kind = kind
        self.columns = columns
        self.rows = regression.noise / np.sqrt(len(regression.noise))
        self.spare_share = regression.n_spare / len(self.rows)
        if kind == "unit":
            data_units = regression.units * regression.design.spread
            self.estimate = (np.arange(len(data_units))[:, None] == columns) / data_units[columns]
        elif kind == "generalized":
            self.estimate = self._generalized(np.ones(len(self.rows)))
        else:
            varies = self.rows.any(axis=0)
            whitened, upper = np.linalg.qr(self.rows[:, varies])
            self.whitened = whitened * np.sign(upper.diagonal())
            self.root = self.rows.T @ self.whitened
            self.chosen = np.eye(len(varies))[varies][:, columns]
            self.estimate = self.root @ self.chosen

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One draw, shaped as `estimate`."""
        if self.kind == "unit":
            return self.estimate
        # These weights vary as much as they must for the noise to have its degrees of freedom.
        weights = rng.gamma(self.spare_share, size=len(self.rows))
        weights /= weights.mean()
        if self.kind == "generalized":
            return self._generalized(weights)
        # An estimated Cholesky factor is the true one times that of whitened noise, which shrinks its later columns.
        # Dividing by a draw of the second factor undoes that, where resampling the first would double it.
        weighted = self.whitened * np.sqrt(weights)[:, None]
        error = np.linalg.cholesky(weighted.T @ weighted)
        return self.root @ solve_triangular(error, self.chosen, lower=True, check_finite=False)

    def _generalized(self, weights: np.ndarray) -> np.ndarray:
        covariances = self.rows.T @ (self.rows[:, self.columns] * weights[:, None])
        variances = covariances[self.columns, np.arange(len(self.columns))]
        return covariances / np.sqrt(np.where(variances > 0, variances, 1))
