"""Rows that the sweeps left behind: a search for the part of each that agrees with the others' pattern.

The method is least trimmed squares, by the concentration steps of Rousseeuw and Van Driessen (2006).
"""

import numpy as np
from scipy.stats import mode

from lagspec.robust.regression import exact_steps, gram_root

# Any few entries can be fitted. A row is trusted when this share of its other entries agree with them, and no fewer
# than so many.
AGREEING_SHARE = 0.25
LEAST_AGREEING = 3
# With half of its entries sound, a row of rank 3 gets a sound start within so many tries 999 times in 1000.
N_STARTS = 50
N_CONCENTRATIONS = 6
# A step of least squares gains six digits or so, and a start may be off by far more.
N_REFINEMENTS = 3


def find_consensus(
    targets: np.ndarray, predictors: np.ndarray, coefs: np.ndarray, tolerances: np.ndarray, raw: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each row of `targets` to those of its entries that agree with one another.

    Parameters
    ----------
    targets : ndarray of shape (n_rows, n_columns)
        NaN where an entry is missing.
    predictors : ndarray of shape (n_columns, n_predictors)
    coefs : ndarray of shape (n_rows, n_predictors)
        The first start. The others are exact fits to entries drawn at random.
    tolerances : ndarray of shape (n_rows,)
        The residual within which an entry agrees.
    raw : ndarray of shape (n_rows, n_columns)
        The entries as they were given. Where one number fills much of a row, as when a sensor is stuck at zero, its
        copies agree with one another whatever the truth, and are left out.

    Returns
    -------
    coefs : ndarray of shape (n_rows, n_predictors)
        The given ones where no consensus was found.
    found : ndarray of bool, of shape (n_rows,)
    """
    n_predictors = predictors.shape[1]
    n_others = np.count_nonzero(targets == targets, axis=1) - n_predictors
    n_needed = n_predictors + np.maximum(AGREEING_SHARE * n_others, LEAST_AGREEING).astype(int)
    commonest = mode(raw, axis=1, nan_policy="omit")
    is_stuck = (raw == commonest.mode[:, None]) & (commonest.count > n_needed / 2)[:, None]
    usable = (targets == targets) & ~is_stuck
    targets = np.where(usable, targets, 0)
    root, inverse_root = gram_root(predictors)
    basis = predictors @ inverse_root

    rng = np.random.default_rng(0)
    coefs = coefs.copy()
    found = np.zeros(len(targets), bool)
    is_possible = usable.sum(axis=1) >= n_needed
    for attempt in range(N_STARTS):
        rows = np.flatnonzero(is_possible & ~found)
        if not len(rows):
            break
        trial = coefs[rows] @ root.T
        if attempt > 0:
            drawn = _smallest(rng.random(usable[rows].shape), usable[rows], np.full(len(rows), n_predictors))
            trial = _refit(targets[rows], basis, np.zeros_like(trial), drawn)
        for _ in range(N_CONCENTRATIONS):
            nearest = _smallest(np.abs(targets[rows] - trial @ basis.T), usable[rows], n_needed[rows])
            trial = _refit(targets[rows], basis, trial, nearest)
        agrees = usable[rows] & (np.abs(targets[rows] - trial @ basis.T) <= tolerances[rows, None])
        succeeded = agrees.sum(axis=1) >= n_needed[rows]
        if succeeded.any():
            for _ in range(N_REFINEMENTS):
                trial = _refit(targets[rows], basis, trial, agrees)
            coefs[rows[succeeded]] = trial[succeeded] @ inverse_root.T
            found[rows[succeeded]] = True
    return coefs, found


def _smallest(sizes: np.ndarray, usable: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Booleans that mark so many of the smallest usable entries in each row."""
    sizes = np.where(usable, sizes, np.inf)
    largest = np.take_along_axis(np.sort(sizes, axis=1), counts[:, None] - 1, axis=1)
    return sizes <= largest


def _refit(targets: np.ndarray, basis: np.ndarray, coefs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    residuals = np.where(chosen, targets - coefs @ basis.T, 0)
    return coefs + exact_steps(basis.T @ residuals.T, chosen.T.astype(float), basis.T).T
