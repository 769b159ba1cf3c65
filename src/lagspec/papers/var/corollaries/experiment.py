"""Both corollaries, each with its printed step."""

import numpy as np
from scipy.linalg import toeplitz

from lagspec.optim.losses import Distance, LeastSquares
from lagspec.optim.structures import LowRank, Sparse
from lagspec.papers.trials import Random, Rows
from lagspec.papers.var.convergence.experiment import traced_errors
from lagspec.papers.var.models import signed_permutation


def corollaries(random: Random, d: int, n: int, rank: int, iterations: int) -> Rows:
    """One trial of PGD on independent samples, with step 1/κ_max, and of AltPGD on a covariance, with step 1.

    Parameters
    ----------
    random : Random
    d, n : int
        The numbers of variables and samples.
    rank : int
        The rank of the covariance's low-rank part. Its sparse part is noise on a quarter of the variables.
    iterations : int
        The number of steps traced.

    Returns
    -------
    Rows
        Those of `traced_errors`, for each "problem".
    """
    model_rng = random("model", d)
    data_rng = random("data", d, n)

    covariance = toeplitz(0.5 ** np.arange(d))
    truth = signed_permutation(d, 0.5, model_rng)
    predictors = data_rng.standard_normal((n, d)) @ np.linalg.cholesky(covariance).T
    targets = predictors @ truth.T + data_rng.standard_normal((n, d))
    regression = LeastSquares.from_samples(predictors, targets)
    step = 1 / np.linalg.eigvalsh(covariance)[-1]
    rows = traced_errors(regression, [Sparse()], [truth], step, iterations, problem="independent samples")

    loadings = 2 * np.linalg.qr(model_rng.standard_normal((d, rank)))[0]
    is_noisy = model_rng.permutation(d) < d // 4
    samples = data_rng.standard_normal((n, rank)) @ loadings.T + data_rng.standard_normal((n, d)) * is_noisy
    parts = [np.diag(is_noisy.astype(float)), loadings @ loadings.T]
    distance = Distance(samples.T @ samples / n)
    rows += traced_errors(distance, [Sparse(), LowRank()], parts, 1.0, iterations, problem="robust PCA")
    return rows
