"""Self-tuned accuracy beside that of the true radii, which no user has."""

import numpy as np

from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.trials import Random, Rows, measured
from lagspec.papers.var.models import (
    orthonormal_low_rank,
    relative_error,
    sample_var,
    sparse_and_low_rank,
    sparse_matrix,
)
from lagspec.var.estimator import VAR


def against_oracle(random: Random, d: int, n: int) -> Rows:
    rng, rows = random("model", d), []
    designs: dict[str, tuple[list[Structure], list[np.ndarray]]] = {
        "sparse, 2% non-zero": ([Sparse()], [sparse_matrix(d, 0.02, rng)]),
        "sparse, 35% non-zero": ([Sparse()], [sparse_matrix(d, 0.35, rng)]),
        "rank 3": ([LowRank()], [orthonormal_low_rank(d, 3, 0.8, rng)]),
        "35% non-zero plus rank 2": ([Sparse(), LowRank()], sparse_and_low_rank(d, 0.35, 2, rng)),
    }
    for design, (blocks, parts) in designs.items():
        x = sample_var(total(parts), n + 1, random("data", design, d, n))
        for method, error in errors_beside_oracle(blocks, parts, x).items():
            rows += measured({"ee": error}, design=design, method=method)
    return rows


def errors_beside_oracle(blocks: list[Structure], parts: list[np.ndarray], x: np.ndarray) -> dict[str, float]:
    """The relative errors of two fits to x, whose transition matrix has a part for each block."""
    balls = [block.replace(radius=block.norm(part)) for block, part in zip(blocks, parts, strict=True)]
    models = {
        "true radii": VAR(sum(balls[1:], balls[0]), standardize=False, fit_intercept=False),
        "self-tuned": VAR(sum(blocks[1:], blocks[0])),
    }
    return {method: relative_error(model.fit(x).coefs_[0], total(parts)) for method, model in models.items()}
