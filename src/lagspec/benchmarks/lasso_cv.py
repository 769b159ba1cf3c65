"""What most users of scikit-learn would do: a cross-validated lasso for each series."""

import numpy as np
from sklearn.linear_model import LassoCV
from sklearn.model_selection import TimeSeriesSplit

N_SAMPLED = 10  # the series that are fitted, as all would take minutes


def lasso_cv(predictors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Tune and fit the first `N_SAMPLED` series, each on 30 penalties and 5 folds in time order.

    Parameters
    ----------
    predictors : ndarray, shape (n_times, n_predictors)
    targets : ndarray, shape (n_times, n_series)

    Returns
    -------
    ndarray, shape (N_SAMPLED, n_predictors)
    """
    estimator = LassoCV(alphas=30, cv=TimeSeriesSplit(5))
    return np.array([estimator.fit(predictors, target).coef_ for target in targets.T[:N_SAMPLED]])
