"""The accuracy figures of the manual: trials of the estimators with no settings."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning
from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse
from lagspec.papers.dca.models import delayed_model, paper_model
from lagspec.papers.trials import Random, Rows, measured, run_batch, spread
from lagspec.papers.var import models
from lagspec.robust.estimator import RobustPCA
from lagspec.spectral.estimator import DynamicPCA
from lagspec.studies.benchmark.lasso import SAMPLED, lasso_cv
from lagspec.studies.var_tuning import errors_beside_oracle
from lagspec.var.dynamics import spectral_radius
from lagspec.var.estimator import VAR


def run_cases(trial: str, name: str, trials: int, cases: list[dict[str, Any]]) -> pd.DataFrame:
    warnings.simplefilter("ignore", DataWarning)
    return spread([run_batch(trial, name, 0, 1, trials, case) for case in cases])


def sparse_error(random: Random, d: int, n: int, density: float, entries: str) -> Rows:
    rng = random(d, n, density, entries)
    truth = _transition(d, density, entries, rng)
    x = models.sample_var(truth, n + 1, rng)
    ours = VAR().fit(x).coefs_[0]
    theirs = lasso_cv(x[:-1], x[1:])
    errors = {
        "ee": (ours, truth),
        "sampled_ee": (ours[:SAMPLED], truth[:SAMPLED]),
        "lasso_cv_ee": (theirs, truth[:SAMPLED]),
    }
    return measured({name: models.relative_error(*pair) for name, pair in errors.items()})


def low_rank_error(random: Random, d: int, n: int, rank: int, density: float) -> Rows:
    rng = random(d, n, rank, density)
    parts = (
        models.sparse_and_low_rank(d, density, rank, rng)
        if density
        else [models.orthonormal_low_rank(d, rank, 0.7, rng)]
    )
    x = models.sample_var(total(parts), n + 1, rng)
    return measured(errors_beside_oracle([Sparse(), LowRank()][-len(parts) :], parts, x))


def inference(random: Random, d: int, n: int, density: float, noise: str) -> Rows:
    """The false-discovery proportion and power at 10%, and the coverage of 95% intervals over 12 steps."""
    rng = random(d, n, density, noise)
    truth = _transition(d, density, "even", rng)
    x = models.sample_var(truth, n + 12, rng, noise)
    model = VAR().fit(x[:n])
    edges, interval = model.network(0.1), model.forecast_interval(12)
    n_real = np.count_nonzero(truth[edges["target"], edges["source"]])
    n_possible = np.count_nonzero(truth) - np.count_nonzero(truth.diagonal())
    covered = np.mean((interval.lower < x[n:]) & (x[n:] < interval.upper))
    return measured(
        {"fdr": (len(edges) - n_real) / max(len(edges), 1), "power": n_real / n_possible, "coverage": covered}
    )


def components(random: Random, model: str, T: int, settings: str) -> Rows:
    """At d = 100. The loss is on 5000 new rows, over that of their noise alone at the optimum."""
    rng, (make, q, s) = random(model, T), {"paper": (paper_model, 5, 10), "delayed": (delayed_model, 2, 20)}[model]
    truth = make(100, q, s, rng)
    fit = {"given": DynamicPCA(q, s), "auto": DynamicPCA(), "standardised": DynamicPCA(standardize=True)}[settings]
    fit.fit(truth.sample(T, rng))
    x = truth.sample(5000, rng)
    loss = np.square(x - fit.inverse_transform(fit.transform(x))).sum() / len(x) / ((100 - q) * truth.noise_sd**2)
    f1 = 2 * np.count_nonzero(fit.support_ < s) / (s + len(fit.support_))
    return measured({"loss_over_optimum": loss, "right_q": fit.n_components_ == q, "support_f1": f1})


def recovery(random: Random, noise: float) -> Rows:
    """Rank 10, 500 × 500, entries of sd 3.2, a tenth of them with errors up to ±50."""
    rng = random(noise)
    truth = rng.standard_normal((500, 10)) @ rng.standard_normal((10, 500))
    errors = (rng.random(truth.shape) < 0.1) * rng.uniform(-50, 50, truth.shape) + rng.normal(0, noise, truth.shape)
    return measured({"error": models.relative_error(RobustPCA().fit(truth + errors).low_rank_, truth)})


def _transition(d: int, density: float, entries: str, rng: np.random.Generator) -> np.ndarray:
    """The slides' "gaussian" entries, many of them tiny; or "even" ones, within a factor of 2 of each other."""
    matrix = models.sparse_matrix(d, density, rng)
    if entries == "gaussian":
        return matrix
    matrix = np.sign(matrix) * rng.uniform(0.5, 1, matrix.shape)
    return matrix * min(0.8 / (spectral_radius(matrix[None]) or 1), 0.6)
