"""Figure 1 of the DCA paper: the spectrum's error against the cutoff."""

import numpy as np

from lagspec.papers.dca.models import FactorModel, paper_model
from lagspec.papers.trials import Random, Rows, measured
from lagspec.spectral.spectrum import frequency_grid, lag_covariances, lag_window


def error_by_cutoff(random: Random, d: int, T: int, q: int, s: int, max_cutoff: int) -> Rows:
    model = paper_model(d, q, s, random("model"))
    x = model.sample(T + 1, random("data", d, T))
    rows = []
    for method, covariances, window in (
        ("as printed", lag_covariances(x, max_cutoff, "disjoint"), None),
        ("default", lag_covariances(x.astype(np.float32), max_cutoff), "parzen"),
    ):
        for cutoff, error in enumerate(spectrum_errors(model, covariances, window)):
            rows += measured({"error": error}, method=method, cutoff=cutoff)
    return rows


def best_cutoff(random: Random, d: int, T: int, q: int, s: int, max_cutoff: int) -> Rows:
    model = paper_model(d, q, s, random("model"))
    covariances = lag_covariances(model.sample(T + 1, random("data", d, T)), max_cutoff, "disjoint")
    return measured({"best_cutoff": float(spectrum_errors(model, covariances, None).argmin())}, method="as printed")


def spectrum_errors(model: FactorModel, covariances: np.ndarray, window: str | None) -> np.ndarray:
    """The mean of ‖Ŝ − S‖_F/d over 100 frequencies, at each cutoff, for a model without delays.

    Ŝ − S is a combination of the lag covariances, AAᵀ and I, so its norm follows from their inner products.
    """
    longest, d = len(covariances) - 1, covariances.shape[1]
    frequencies, shares = frequency_grid(100, True)
    terms = [*covariances[:0:-1].transpose(0, 2, 1), *covariances, model.loadings @ model.loadings.T, np.eye(d)]
    vectors = np.reshape(terms, (len(terms), -1))
    products, lags = vectors @ vectors.T, np.arange(-longest, longest + 1)
    turns = np.exp(-2j * np.pi * np.outer(frequencies, lags))
    power = np.abs(1 - model.persistence * np.exp(-2j * np.pi * frequencies)) ** -2
    errors = []
    for cutoff in range(longest + 1):
        weights = np.pad(lag_window(window, cutoff), (0, longest - cutoff))[np.abs(lags)]
        mix = np.column_stack([turns * weights, -power, np.full_like(power, -(model.noise_sd**2))])
        errors.append(shares @ np.sqrt(np.sum((mix @ products) * mix.conj(), axis=1).real) / d)
    return np.array(errors)
