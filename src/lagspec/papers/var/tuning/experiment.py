"""Self-tuned and constrained fits on four designs."""

import operator
from functools import reduce

import numpy as np

from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import Random, Rows, measured
from lagspec.papers.var import models
from lagspec.papers.var.pgd import true_balls
from lagspec.var.estimator import VAR


def against_oracle(random: Random, d: int, n: int) -> Rows:
    """One trial.

    Parameters
    ----------
    random : Random
    d, n : int
        The numbers of series and rows.

    Returns
    -------
    Rows
        The relative error "ee" of each method on each design.
    """
    rng = random("model", d)
    designs: dict[str, tuple[list[Structure], list[np.ndarray]]] = {
        "sparse, 2% non-zero": ([Sparse()], [models.sparse_matrix(d, 0.02, rng)]),
        "sparse, 35% non-zero": ([Sparse()], [models.sparse_matrix(d, 0.35, rng)]),
        "rank 3": ([LowRank()], [models.orthonormal_low_rank(d, 3, 0.8, rng)]),
        "35% non-zero plus rank 2": ([Sparse(), LowRank()], models.sparse_and_low_rank(d, 0.35, 2, rng)),
    }
    rows = []
    for design, (structures, parts) in designs.items():
        series = models.sample_var(total(parts), n + 1, random("data", design, d, n))
        for method, error in errors_beside_oracle(structures, parts, series).items():
            rows += measured({"ee": error}, design=design, method=method)
    return rows


def errors_beside_oracle(structures: list[Structure], parts: list[np.ndarray], series: np.ndarray) -> dict[str, float]:
    """Fit a VAR(1) with the true radii, and again with no more than the kinds of structure.

    Parameters
    ----------
    structures : list of Structure
        With neither alpha nor radius.
    parts : list of ndarray, each of shape (n_series, n_series)
        The true transition matrix's part for each structure.
    series : ndarray, shape (n_times, n_series)

    Returns
    -------
    dict
        The relative errors of the fits "true radii" and "self-tuned".
    """
    balls = true_balls(structures, parts)
    estimators = {
        "true radii": VAR(reduce(operator.add, balls), standardize=False, fit_intercept=False),
        "self-tuned": VAR(reduce(operator.add, structures)),
    }
    errors = {}
    for method, estimator in estimators.items():
        errors[method] = models.relative_error(estimator.fit(series).coefs_[0], total(parts))
    return errors
