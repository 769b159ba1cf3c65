"""The spectrum's error at every cutoff."""

import numpy as np

from lagspec.papers.dca.models import FactorModel, paper_model
from lagspec.papers.trials import Random, Rows, measured
from lagspec.spectral.spectrum import frequency_grid, lag_covariances, lag_window

N_FREQUENCIES = 100  # as in the paper


def error_by_cutoff(random: Random, d: int, T: int, q: int, s: int, max_cutoff: int) -> Rows:
    """One trial of Figure 1(a).

    Parameters
    ----------
    random : Random
    d, T, q, s : int
        The numbers of series, rows, factors and loaded series.
    max_cutoff : int
        The largest cutoff tried.

    Returns
    -------
    Rows
        The "error" at each cutoff, of estimator (3.1)–(3.2) as printed and of our default.
    """
    model = paper_model(d, q, s, random("model"))
    series = model.sample(T + 1, random("data", d, T))
    errors = {
        "as printed": spectrum_errors(model, lag_covariances(series, max_cutoff, "disjoint"), None),
        "default": spectrum_errors(model, lag_covariances(series.astype(np.float32), max_cutoff), "parzen"),
    }
    rows = []
    for method in errors:
        for cutoff, error in enumerate(errors[method]):
            rows += measured({"error": error}, method=method, cutoff=cutoff)
    return rows


def best_cutoff(random: Random, d: int, T: int, q: int, s: int, max_cutoff: int) -> Rows:
    """One trial of Figure 1(b): the printed estimator's "best_cutoff". It takes what `error_by_cutoff` takes."""
    model = paper_model(d, q, s, random("model"))
    series = model.sample(T + 1, random("data", d, T))
    errors = spectrum_errors(model, lag_covariances(series, max_cutoff, "disjoint"), None)
    return measured({"best_cutoff": float(errors.argmin())}, method="as printed")


def spectrum_errors(model: FactorModel, covariances: np.ndarray, window: str | None) -> np.ndarray:
    """The mean of ‖Ŝ − S‖_F/d over the frequencies, at each cutoff.

    Ŝ − S is a combination of the lag covariances, AAᵀ and I, where A holds the loadings. So its norm follows from
    the inner products of those matrices, and no spectrum need be formed.

    Parameters
    ----------
    model : FactorModel
        The truth, which must have no delays.
    covariances : ndarray, shape (max_cutoff + 1, n_series, n_series)
        The estimated covariances from lag 0 up.
    window : str or None
        The lag window.

    Returns
    -------
    ndarray, shape (max_cutoff + 1,)
    """
    max_cutoff = len(covariances) - 1
    n_series = covariances.shape[1]
    negative_lags = covariances[:0:-1].transpose(0, 2, 1)
    terms = [*negative_lags, *covariances, model.loadings @ model.loadings.T, np.eye(n_series)]
    vectors = np.reshape(terms, (len(terms), -1))
    products = vectors @ vectors.T

    frequencies, shares = frequency_grid(N_FREQUENCIES, True)
    lags = np.arange(-max_cutoff, max_cutoff + 1)
    turns = np.exp(-2j * np.pi * np.outer(frequencies, lags))
    factor_power = np.abs(1 - model.persistence * np.exp(-2j * np.pi * frequencies)) ** -2
    noise_power = np.full_like(factor_power, model.noise_sd**2)
    errors = []
    for cutoff in range(max_cutoff + 1):
        weights = np.pad(lag_window(window, cutoff), (0, max_cutoff - cutoff))[np.abs(lags)]
        combination = np.column_stack([turns * weights, -factor_power, -noise_power])
        squared_norms = np.sum((combination @ products) * combination.conj(), axis=1).real
        errors.append(shares @ np.sqrt(squared_norms) / n_series)
    return np.array(errors)
