"""The slides' two tables: PGD and AltPGD with the true radii, against FNSL."""

from collections.abc import Callable
from time import perf_counter

import numpy as np
import pandas as pd

from lagspec.optim.losses import LeastSquares
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.stopping import Solution, total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import Random, Rows, measured
from lagspec.papers.var.models import relative_error, sample_var, sparse_and_low_rank, sparse_matrix
from lagspec.studies.fnsl import fnsl

PILOT_SCALES = (2, 3, 4, 6, 8, 12, 16, 24)  # of FNSL's nuclear penalty over its ℓ1 penalty


def pgd(loss: LeastSquares, blocks: list[Structure], tol: float = 1e-6) -> Solution:
    """Algorithm 1 or 2, with the step 1/λ_max in place of the 1/κ_max that no user knows."""
    return proximal_gradient(loss, blocks, step=1 / np.linalg.eigvalsh(loss.gram)[-1], accelerate=False, tol=tol)


def sparse(random: Random, d: int, n: int, density: float) -> Rows:
    truth = [sparse_matrix(d, density, random("model", d))]
    x = sample_var(total(truth), n + 1, random("data", d, n))
    ball, penalty = Sparse(radius=Sparse().norm(truth[0])), Sparse(alpha=n**-0.5)
    return _score("PGD", pgd, [ball], x, truth) + _score("FNSL", fnsl, [penalty], x, truth)


def sparse_low_rank(random: Random, d: int, n: int, density: float, rank: int, pilot: pd.DataFrame) -> Rows:
    truth = sparse_and_low_rank(d, density, rank, random("model", d))
    x = sample_var(total(truth), n + 1, random("data", d, n))
    balls = [Sparse(radius=Sparse().norm(truth[0])), LowRank(radius=LowRank().norm(truth[1]))]
    scale = pilot.groupby("scale")["mean"].mean().idxmin()
    return _score("AltPGD", pgd, balls, x, truth) + _score("FNSL", fnsl, _penalties(n, scale), x, truth)


def pilot(random: Random, d: int, n: int, density: float, rank: int) -> Rows:
    """FNSL's error at each nuclear penalty, on seeds that the table does not use."""
    truth = total(sparse_and_low_rank(d, density, rank, random("model", d)))
    x = sample_var(truth, n + 1, random("data", d, n))
    loss = LeastSquares.from_samples(x[:-1], x[1:])
    errors = {scale: relative_error(fnsl(loss, _penalties(n, scale), tol=1e-5).coef, truth) for scale in PILOT_SCALES}
    return [row for scale, error in errors.items() for row in measured({"ee": error}, scale=scale)]


def support_scores(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """TPR and FAR as the slides define them, and the quantity that their FAR column matches, all in percent."""
    found, real = estimate != 0, truth != 0
    return {
        "tpr": 100 * found[real].mean(),
        "far": 100 * found[~real].mean(),
        "misses_over_zeros": 100 * (real & ~found).sum() / (~real).sum(),
    }


def _penalties(n: int, scale: float) -> list[Structure]:
    return [Sparse(alpha=n**-0.5), LowRank(alpha=scale * n**-0.5)]


def _score(
    method: str, solver: Callable[..., Solution], blocks: list[Structure], x: np.ndarray, truth: list[np.ndarray]
) -> Rows:
    for block in blocks:  # load compiled code before the clock starts
        block.step(np.eye(2), 1.0)
    began = perf_counter()
    solution = solver(LeastSquares.from_samples(x[:-1], x[1:]), blocks)
    seconds = perf_counter() - began
    if not solution.converged:
        raise RuntimeError(f"{method} did not converge in {solution.n_iter} iterations.")
    scores = support_scores(solution.parts[0], truth[0])
    return measured({**scores, "ee": relative_error(solution.coef, total(truth)), "seconds": seconds}, method=method)
