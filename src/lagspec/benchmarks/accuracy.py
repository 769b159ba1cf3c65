"""The accuracy figures of the manual: trials of the estimators with no settings.

Each study is a trial in the sense of `lagspec.papers.trials`, with d series and n or T rows.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from lagspec.benchmarks.lasso_cv import N_SAMPLED, lasso_cv
from lagspec.checks import DataWarning
from lagspec.optim.stopping import total
from lagspec.optim.structures import LowRank, Sparse, Structure
from lagspec.papers.dca.models import delayed_model, paper_model
from lagspec.papers.trials import Random, Rows, measured, run_batch, spread
from lagspec.papers.var import models
from lagspec.papers.var.tuning.experiment import errors_beside_oracle
from lagspec.robust.estimator import RobustPCA
from lagspec.spectral.estimator import DynamicPCA
from lagspec.var.estimator import VAR
from lagspec.var.process import VARProcess

FORECAST_STEPS = 12
HELD_OUT_ROWS = 5000  # enough that the loss's own noise is about 0.2%

# Each factor model, with its numbers of factors and of loaded series among 100.
FACTOR_MODELS = {"paper": (paper_model, 5, 10), "delayed": (delayed_model, 2, 20)}
N_FACTOR_SERIES = 100


def run_cases(trial: str, name: str, trials: int, cases: list[dict[str, Any]]) -> pd.DataFrame:
    """Run a study.

    Parameters
    ----------
    trial : str
        The study's function, as "module:function".
    name : str
        Its name, which labels its random numbers.
    trials : int
        The number of trials of each case.
    cases : list of dict
        The function's arguments.

    Returns
    -------
    DataFrame
        Each metric's mean and spread in each case.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return spread([run_batch(trial, name, seed=0, first=1, last=trials, point=case) for case in cases])


def sparse_error(random: Random, d: int, n: int, density: float, entries: str) -> Rows:
    """Estimate a sparse VAR(1).

    Parameters
    ----------
    random : Random
    d, n : int
    density : float
        The share of entries that are not zero.
    entries : {"gaussian", "even"}
        The slides' Gaussian entries, many of them tiny, or entries within a factor of 2 of each other.

    Returns
    -------
    Rows
        Our relative error "ee"; and on the series that `lasso_cv` fits, our "sampled_ee" and its "lasso_cv_ee".
    """
    rng = random(d, n, density, entries)
    truth = transition(d, density, entries, rng)
    series = models.sample_var(truth, n + 1, rng)
    ours = VAR().fit(series).coefs_[0]
    theirs = lasso_cv(series[:-1], series[1:])
    errors = {
        "ee": models.relative_error(ours, truth),
        "sampled_ee": models.relative_error(ours[:N_SAMPLED], truth[:N_SAMPLED]),
        "lasso_cv_ee": models.relative_error(theirs, truth[:N_SAMPLED]),
    }
    return measured(errors)


def low_rank_error(random: Random, d: int, n: int, rank: int, density: float) -> Rows:
    """Estimate a low-rank VAR(1), with a sparse part too unless `density` is 0, as `errors_beside_oracle` does."""
    rng = random(d, n, rank, density)
    structures: list[Structure]
    if density:
        structures = [Sparse(), LowRank()]
        parts = models.sparse_and_low_rank(d, density, rank, rng)
    else:
        structures = [LowRank()]
        parts = [models.orthonormal_low_rank(d, rank, 0.7, rng)]
    series = models.sample_var(total(parts), n + 1, rng)
    return measured(errors_beside_oracle(structures, parts, series))


def inference(random: Random, d: int, n: int, density: float, noise: str) -> Rows:
    """Find a sparse VAR(1)'s network, and forecast it.

    Parameters
    ----------
    random, d, n, density
        As in `sparse_error`, with even entries.
    noise : str
        A kind of `sample_noise`.

    Returns
    -------
    Rows
        The false-discovery proportion "fdr" and the "power" at a nominal 10%, and the "coverage" of 95% intervals.
    """
    rng = random(d, n, density, noise)
    truth = transition(d, density, "even", rng)
    series = models.sample_var(truth, n + FORECAST_STEPS, rng, noise)
    model = VAR().fit(series[:n])

    edges = model.network(0.1)
    n_real = np.count_nonzero(truth[edges["target"], edges["source"]])
    n_possible = np.count_nonzero(truth) - np.count_nonzero(truth.diagonal())
    interval = model.forecast_interval(FORECAST_STEPS)
    is_covered = (interval.lower < series[n:]) & (series[n:] < interval.upper)
    rates = {
        "fdr": (len(edges) - n_real) / max(len(edges), 1),
        "power": n_real / n_possible,
        "coverage": np.mean(is_covered),
    }
    return measured(rates)


def components(random: Random, model: str, T: int, settings: str) -> Rows:
    """Find dynamic components.

    Parameters
    ----------
    random : Random
    model : str
        A key of `FACTOR_MODELS`.
    T : int
    settings : {"given", "auto", "standardised"}
        The true numbers of factors and loaded series, no settings, or only `standardize=True`.

    Returns
    -------
    Rows
        The "loss_over_optimum" on new rows, whether the number of components is right ("right_q"), and the F1 score
        of the series in use ("support_f1").
    """
    rng = random(model, T)
    draw_model, n_factors, n_loaded = FACTOR_MODELS[model]
    truth = draw_model(N_FACTOR_SERIES, n_factors, n_loaded, rng)
    estimators = {
        "given": DynamicPCA(n_factors, n_loaded),
        "auto": DynamicPCA(),
        "standardised": DynamicPCA(standardize=True),
    }
    fit = estimators[settings].fit(truth.sample(T, rng))

    held_out = truth.sample(HELD_OUT_ROWS, rng)
    loss = np.square(held_out - fit.inverse_transform(fit.transform(held_out))).sum() / HELD_OUT_ROWS
    optimum = (N_FACTOR_SERIES - n_factors) * truth.noise_sd**2
    n_right = np.count_nonzero(fit.support_ < n_loaded)
    scores = {
        "loss_over_optimum": loss / optimum,
        "right_q": fit.n_components_ == n_factors,
        "support_f1": 2 * n_right / (n_loaded + len(fit.support_)),
    }
    return measured(scores)


def recovery(random: Random, noise: float) -> Rows:
    """The relative "error" of robust PCA under Gaussian noise of standard deviation `noise`.

    The matrix is 500 × 500 of rank 10, with entries of standard deviation 3.2. A tenth have errors of up to ±50.
    """
    rng = random(noise)
    truth = rng.standard_normal((500, 10)) @ rng.standard_normal((10, 500))
    gross_errors = (rng.random(truth.shape) < 0.1) * rng.uniform(-50, 50, truth.shape)
    errors = gross_errors + rng.normal(0, noise, truth.shape)
    return measured({"error": models.relative_error(RobustPCA().fit(truth + errors).low_rank_, truth)})


def transition(n_series: int, density: float, entries: str, rng: np.random.Generator) -> np.ndarray:
    """A sparse matrix with "gaussian" entries, many of them tiny, or "even" ones, within a factor of 2 in size."""
    matrix = models.sparse_matrix(n_series, density, rng)
    if entries == "gaussian":
        return matrix
    matrix = np.sign(matrix) * rng.uniform(0.5, 1, matrix.shape)
    # A matrix with few cycles has a spectral radius near zero, so the entries' size is bounded too.
    radius = VARProcess(matrix).spectral_radius or 1
    return matrix * min(0.8 / radius, 0.6)
