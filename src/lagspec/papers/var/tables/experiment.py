"""The trials behind both tables, and the pilot that tunes FNSL for the second."""

from collections.abc import Callable
from time import perf_counter

import numpy as np
import pandas as pd

from lagspec.optim.losses import LeastSquares
from lagspec.optim.stopping import Solution, total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import Random, Rows, measured
from lagspec.papers.var.fnsl import fnsl
from lagspec.papers.var.models import relative_error, sample_var, sparse_and_low_rank, sparse_matrix
from lagspec.papers.var.pgd import pgd, true_balls

PILOT_SCALES = (2, 3, 4, 6, 8, 12, 16, 24)  # of FNSL's nuclear penalty over its ℓ1 penalty
PILOT_TOLERANCE = 1e-5  # enough to rank the scales


def sparse(random: Random, d: int, n: int, density: float) -> Rows:
    """One trial of the first table.

    Parameters
    ----------
    random : Random
    d, n : int
        The numbers of series and rows.
    density : float
        The share of the transition matrix's entries that are not zero.

    Returns
    -------
    Rows
        For PGD and FNSL: the `support_scores`, the relative error "ee", and the "seconds" of the fit.
    """
    truth = [sparse_matrix(d, density, random("model", d))]
    series = sample_var(total(truth), n + 1, random("data", d, n))
    rows = _scores("PGD", pgd, true_balls([Sparse()], truth), series, truth)
    rows += _scores("FNSL", fnsl, [Sparse(alpha=n**-0.5)], series, truth)
    return rows


def sparse_low_rank(random: Random, d: int, n: int, density: float, rank: int, pilot: pd.DataFrame) -> Rows:
    """One trial of the second table.

    Parameters
    ----------
    random, d, n, density
        As in `sparse`.
    rank : int
        The rank of the low-rank part.
    pilot : DataFrame
        The summary of the `pilot` trials. FNSL takes the scale with the least error.

    Returns
    -------
    Rows
        As in `sparse`, for AltPGD and FNSL. The support is the sparse part's, and the error is the sum's.
    """
    truth = sparse_and_low_rank(d, density, rank, random("model", d))
    series = sample_var(total(truth), n + 1, random("data", d, n))
    scale = pilot.groupby("scale")["mean"].mean().idxmin()
    rows = _scores("AltPGD", pgd, true_balls([Sparse(), LowRank()], truth), series, truth)
    rows += _scores("FNSL", fnsl, _penalties(n, scale), series, truth)
    return rows


def pilot(random: Random, d: int, n: int, density: float, rank: int) -> Rows:
    """FNSL's error "ee" at each of `PILOT_SCALES`, on the design of `sparse_low_rank` but on other seeds."""
    truth = total(sparse_and_low_rank(d, density, rank, random("model", d)))
    series = sample_var(truth, n + 1, random("data", d, n))
    loss = LeastSquares.from_samples(series[:-1], series[1:])
    rows = []
    for scale in PILOT_SCALES:
        solution = fnsl(loss, _penalties(n, scale), tol=PILOT_TOLERANCE)
        rows += measured({"ee": relative_error(solution.coef, truth)}, scale=scale)
    return rows


def support_scores(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Compare which entries are not zero.

    Parameters
    ----------
    estimate, truth : ndarray
        Of one shape.

    Returns
    -------
    dict
        In percent: the true positive rate "tpr" and the false alarm rate "far", as the slides define them, and
        "misses_over_zeros", which is the quantity that their printed false alarm rates match.
    """
    is_found = estimate != 0
    is_real = truth != 0
    return {
        "tpr": 100 * is_found[is_real].mean(),
        "far": 100 * is_found[~is_real].mean(),
        "misses_over_zeros": 100 * (is_real & ~is_found).sum() / (~is_real).sum(),
    }


def _penalties(n_times: int, scale: float) -> list[Structure]:
    return [Sparse(alpha=n_times**-0.5), LowRank(alpha=scale * n_times**-0.5)]


def _scores(
    method: str,
    solver: Callable[..., Solution],
    structures: list[Structure],
    series: np.ndarray,
    truth: list[np.ndarray],
) -> Rows:
    for structure in structures:  # load compiled code before the clock starts
        structure.step(np.eye(2), 1.0)
    began = perf_counter()
    solution = solver(LeastSquares.from_samples(series[:-1], series[1:]), structures)
    seconds = perf_counter() - began
    if not solution.converged:
        raise RuntimeError(f"{method} did not converge in {solution.n_iter} iterations.")
    scores = support_scores(solution.parts[0], truth[0])
    scores["ee"] = relative_error(solution.coef, total(truth))
    scores["seconds"] = seconds
    return measured(scores, method=method)
