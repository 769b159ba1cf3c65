"""The solution's error, and the path by which the printed algorithm gets there."""

import numpy as np

from lagspec.optim.losses import LeastSquares, Loss
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import Random, Rows, measured
from lagspec.papers.var.models import orthonormal_low_rank, sample_var, signed_permutation, spectral_peak
from lagspec.papers.var.pgd import true_balls

TOLERANCE = 1e-8  # enough for the solution's distance from the truth
TRACED_TOLERANCE = 1e-14  # iterates are measured against the solution, which must be far nearer to the limit
LEAST_DISTANCE = 1e-5  # a smaller distance to the solution would show only the solution's own tolerance


def low_rank(random: Random, d: int, n: int, rank: int, iterations: int, trace_d: int) -> Rows:
    """One trial of PGD, on a transition matrix 0.8·UVᵀ.

    Parameters
    ----------
    random : Random
    d, n : int
        The numbers of series and rows.
    rank : int
        The transition matrix's rank.
    iterations, trace_d : int
        This many steps are traced, if d is `trace_d`.

    Returns
    -------
    Rows
        Those of `traced_errors` or `solution_error`, labelled with n over the squared Gaussian width, rank × d.
    """
    truth = [orthonormal_low_rank(d, rank, 0.8, random("model", d))]
    series = sample_var(total(truth), n + 1, random("data", d, n))
    return _errors(series, [LowRank()], truth, iterations, is_traced=d == trace_d, squared_width=rank * d)


def sparse_low_rank(random: Random, d: int, n: int, rank: int, iterations: int, trace_d: int) -> Rows:
    """As `low_rank`, for AltPGD on a signed permutation plus 0.5·UVᵀ. The squared width is d log d + rank × d."""
    rng = random("model", d)
    truth = [signed_permutation(d, 0.35, rng), orthonormal_low_rank(d, rank, 0.5, rng)]
    series = sample_var(total(truth), n + 1, random("data", d, n))
    squared_width = d * np.log(d) + rank * d
    return _errors(
        series, [Sparse(), LowRank()], truth, iterations, is_traced=d == trace_d, squared_width=squared_width
    )


def solution_error(solution: list[np.ndarray], truth: list[np.ndarray], **labels: object) -> Rows:
    """The "squared_error" of the `solution`, summed over its parts, with the given labels."""
    error = sum(np.square(part - true_part).sum() for part, true_part in zip(solution, truth, strict=True))
    return measured({"squared_error": error}, **labels)


def traced_errors(
    loss: Loss, structures: list[Structure], truth: list[np.ndarray], step: float, iterations: int, **labels: object
) -> Rows:
    """Follow the printed algorithm from zero, with the true radii.

    Parameters
    ----------
    loss : Loss
    structures : list of Structure
    truth : list of ndarray
        The true part for each structure.
    step : float
    iterations : int
    **labels
        Added to every row.

    Returns
    -------
    Rows
        The solution's "squared_error", then each iterate's "error" and "distance_to_solution".
    """
    balls = true_balls(structures, truth)
    solution = proximal_gradient(loss, balls, tol=TRACED_TOLERANCE).parts
    path = [[np.zeros_like(part) for part in truth]]
    proximal_gradient(loss, balls, step=step, accelerate=False, tol=0, max_iter=iterations, callback=path.append)
    rows = solution_error(solution, truth, **labels)
    for iteration, parts in enumerate(path):
        distances = {
            "error": _distance(parts, truth),
            "distance_to_solution": max(_distance(parts, solution), LEAST_DISTANCE),
        }
        rows += measured(distances, iteration=iteration, **labels)
    return rows


def _errors(
    series: np.ndarray,
    structures: list[Structure],
    truth: list[np.ndarray],
    iterations: int,
    is_traced: bool,
    squared_width: float,
) -> Rows:
    loss = LeastSquares.from_samples(series[:-1], series[1:])
    rescaled_n = (len(series) - 1) / squared_width
    if is_traced:
        step = 1 / spectral_peak(total(truth))
        return traced_errors(loss, structures, truth, step, iterations, rescaled_n=rescaled_n)
    solution = proximal_gradient(loss, true_balls(structures, truth), tol=TOLERANCE).parts
    return solution_error(solution, truth, rescaled_n=rescaled_n)


def _distance(parts: list[np.ndarray], others: list[np.ndarray]) -> float:
    return sum(float(np.linalg.norm(part - other)) for part, other in zip(parts, others, strict=True))
