"""The peers' lasso solvers at their fastest: on a shared Gram matrix, one series at a time, with no checks of input."""

from collections.abc import Callable

import numpy as np
from sklearn import config_context
from sklearn.linear_model import lasso_path

from lagspec.kernels import thread_map

# Takes one series' cross moments (n_predictors,), its mean square, falling penalties and a start or None.
# Returns the coefficients at each penalty, of shape (n_predictors, n_penalties).
PathSolver = Callable[[np.ndarray, float, np.ndarray, np.ndarray | None], np.ndarray]

# The ways to run scikit-learn, as (screening, threaded). Which is fastest depends on the case.
SCIKIT_LEARN_VARIANTS = {
    "scikit-learn": (False, False),
    "scikit-learn, screened": (True, False),
    "scikit-learn, threaded": (False, True),
    "scikit-learn, screened and threaded": (True, True),
}
NEWTON_TOLERANCE = 1e-4  # of adelie's step within a group; single precision cannot reach its default
MOST_EPOCHS = 100_000  # scikit-learn's default is too few for correlated series
N_CHUNKS = 16  # of the series; enough to keep the threads evenly busy


def for_each_series(task: Callable[[int], None], n_series: int, threaded: bool) -> None:
    """Run a task on every series.

    Parameters
    ----------
    task : callable
        Takes a series' position.
    n_series : int
    threaded : bool
        Whether to use as many threads as lagspec may. Small tasks are quicker without, so a race tries both.
    """

    def run(chunk: np.ndarray) -> None:
        with config_context(skip_parameter_validation=True):  # this setting belongs to one thread
            for position in chunk:
                task(position)

    if threaded:
        thread_map(run, np.array_split(np.arange(n_series), N_CHUNKS))
    else:
        run(np.arange(n_series))


def scikit_learn(gram: np.ndarray, tol: float, screening: bool) -> PathSolver:
    """Prepare scikit-learn's `lasso_path`.

    Parameters
    ----------
    gram : ndarray, shape (n_predictors, n_predictors)
        XᵀX/n. Its dtype sets the precision.
    tol : float
        The duality gap at which to stop, relative to the series' mean square.
    screening : bool
        Whether to drop predictors that the gap proves to be zero, which helps some cases and slows others.

    Returns
    -------
    PathSolver
    """
    # Beside a Gram matrix the solver reads only the shape of X and the norm of y, so one row stands for the data.
    row = np.zeros((1, len(gram)), gram.dtype)

    def path(cross: np.ndarray, energy: float, alphas: np.ndarray, start: np.ndarray | None) -> np.ndarray:
        return lasso_path(
            row,
            np.array([energy**0.5], gram.dtype),
            alphas=alphas,
            precompute=gram,
            Xy=cross,
            coef_init=start,
            check_input=False,
            tol=tol,
            max_iter=MOST_EPOCHS,
            do_screening=screening,
        )[1]

    return path


def adelie(gram: np.ndarray, tol: float, group_size: int) -> PathSolver:
    """Prepare adelie's `gaussian_cov`, for the group lasso. It takes no start.

    Parameters
    ----------
    gram : ndarray, shape (n_predictors, n_predictors)
        XᵀX/n. Its dtype sets the precision.
    tol : float
        adelie's tolerance for coordinate descent.
    group_size : int
        Each run of this many predictors is a group.

    Returns
    -------
    PathSolver
    """
    from adelie import matrix, solver

    wrapped = matrix.dense(gram.T, method="cov")  # the transpose is the same matrix, in the order that adelie prefers
    groups = np.arange(0, len(gram), group_size)
    weights = np.ones(len(groups), gram.dtype)

    def path(cross: np.ndarray, energy: float, alphas: np.ndarray, start: np.ndarray | None) -> np.ndarray:
        state = solver.gaussian_cov(
            wrapped,
            cross,
            groups=groups,
            penalty=weights,
            lmda_path=alphas.astype(gram.dtype),
            tol=tol,
            newton_tol=NEWTON_TOLERANCE,
            early_exit=False,
            progress_bar=False,
        )
        return state.betas.toarray().T

    return path
