"""The slides' convergence figures, and their two corollaries."""

import numpy as np
from scipy.linalg import toeplitz

from lagspec.optim.losses import Distance, LeastSquares, Loss
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import Random, Rows, measured
from lagspec.papers.var.models import orthonormal_low_rank, sample_var, signed_permutation, spectral_peak


def low_rank(random: Random, d: int, n: int, rank: int, iterations: int, trace_d: int) -> Rows:
    truth = [orthonormal_low_rank(d, rank, 0.8, random("model", d))]
    return _var_rows(random, [LowRank()], truth, n, rank * d, iterations if d == trace_d else 0)


def sparse_low_rank(random: Random, d: int, n: int, rank: int, iterations: int, trace_d: int) -> Rows:
    rng = random("model", d)
    truth = [signed_permutation(d, 0.35, rng), orthonormal_low_rank(d, rank, 0.5, rng)]
    return _var_rows(
        random, [Sparse(), LowRank()], truth, n, d * np.log(d) + rank * d, iterations if d == trace_d else 0
    )


def corollaries(random: Random, d: int, n: int, rank: int, iterations: int) -> Rows:
    """PGD on independent samples with step 1/κ_max; AltPGD on a sample covariance with step 1."""
    model, data = random("model", d), random("data", d, n)
    covariance, truth = toeplitz(0.5 ** np.arange(d)), signed_permutation(d, 0.5, model)
    X = data.standard_normal((n, d)) @ np.linalg.cholesky(covariance).T
    loss = LeastSquares.from_samples(X, X @ truth.T + data.standard_normal((n, d)))
    step = 1 / np.linalg.eigvalsh(covariance)[-1]
    rows = _rows(loss, [Sparse()], [truth], step, iterations, problem="independent samples")
    factors = 2 * np.linalg.qr(model.standard_normal((d, rank)))[0]
    variances = model.permutation(d) < d // 4
    z = data.standard_normal((n, rank)) @ factors.T + data.standard_normal((n, d)) * variances
    parts = [np.diag(variances.astype(float)), factors @ factors.T]
    return rows + _rows(Distance(z.T @ z / n), [Sparse(), LowRank()], parts, 1.0, iterations, problem="robust PCA")


def _var_rows(
    random: Random, structures: list[Structure], truth: list[np.ndarray], n: int, width: float, iterations: int
) -> Rows:
    x = sample_var(total(truth), n + 1, random("data", len(truth[0]), n))
    step = 1 / spectral_peak(total(truth)) if iterations else 0
    return _rows(LeastSquares.from_samples(x[:-1], x[1:]), structures, truth, step, iterations, rescaled_n=n / width)


def _rows(
    loss: Loss, structures: list[Structure], truth: list[np.ndarray], step: float, iterations: int, **labels: object
) -> Rows:
    """The solution's squared error; and, for the printed algorithm, each iterate's distance to truth and solution."""
    balls = [structure.replace(radius=structure.norm(part)) for structure, part in zip(structures, truth, strict=True)]
    solution = proximal_gradient(loss, balls, tol=1e-14 if iterations else 1e-8).parts
    rows = measured(
        {"squared_error": sum(np.square(a - b).sum() for a, b in zip(solution, truth, strict=True))}, **labels
    )
    path = [[np.zeros_like(part) for part in truth]]
    if iterations:
        proximal_gradient(loss, balls, step=step, accelerate=False, tol=0, max_iter=iterations, callback=path.append)
    for iteration, blocks in enumerate(path if iterations else []):
        # Under 1e-5 the distance would show the solution's own tolerance.
        distances = {"error": _distance(blocks, truth), "distance_to_solution": max(_distance(blocks, solution), 1e-5)}
        rows += measured(distances, iteration=iteration, **labels)
    return rows


def _distance(blocks: list[np.ndarray], others: list[np.ndarray]) -> float:
    return sum(float(np.linalg.norm(a - b)) for a, b in zip(blocks, others, strict=True))
