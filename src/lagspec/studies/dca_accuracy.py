"""Figures 2 and 3 of the DCA paper, and the same comparison on a model with delays."""

import numpy as np

from lagspec.papers.dca.models import delayed_model, paper_model
from lagspec.papers.trials import Random, Rows, measured
from lagspec.spectral.estimator import AS_PRINTED, DynamicPCA
from lagspec.spectral.loss import information_loss, optimal_loss, subspace_distance
from lagspec.spectral.spectrum import frequency_grid
from lagspec.spectral.support import embed

GRID = 100  # the paper's number of frequencies


def rivals(q: int, s: int) -> dict[str, DynamicPCA]:
    """DCA, and what is left of it without sparsity, without dynamics, and without either."""
    return {
        "DCA": DynamicPCA(q, s),
        "dense dynamic PCA": DynamicPCA(q, None),
        "sparse PCA": DynamicPCA(q, s, cutoff=0),
        "static PCA": DynamicPCA(q, None, cutoff=0),
    }


def on_paper_model(random: Random, d: int, T: int, q: int, s: int) -> Rows:
    model = paper_model(d, q, s, random("model"))
    x, printed = (
        model.sample(T + 1, random("data", d, T)),
        {"cutoff": int(np.log(T)), "n_frequencies": GRID, **AS_PRINTED},
    )
    (grid, counts), (fine, shares) = frequency_grid(GRID, True), frequency_grid(256, True)
    truth, spectra = np.linalg.qr(model.transfer(grid))[0], model.spectra(fine)
    # With white noise, the series outside the support add only their variance to the optimum.
    optimum = optimal_loss(spectra[:, :s, :s], q, shares) + (d - s) * model.noise_sd**2
    rows = measured({"loss": optimum}, method="optimum")
    for method, estimator in {
        "DCA as printed": DynamicPCA(q, s, **printed),
        "per-frequency PCA": DynamicPCA(q, None, **printed),
        "DCA default": DynamicPCA(q, s),
    }.items():
        fit = estimator.fit(x)
        on_grid = fit.n_frequencies_ == GRID
        bases = embed(fit.loadings_, fit.support_, d) if on_grid else np.linalg.qr(fit.frequency_response(grid))[0]
        distance = GRID * counts @ subspace_distance(bases, truth)
        loss = information_loss(fit.frequency_response(fine), spectra, shares)
        rows += measured({"distance": distance, "loss": loss}, method=method)
    return rows


def on_delayed_model(random: Random, d: int, T: int, q: int, s: int) -> Rows:
    model = delayed_model(d, q, s, random("model"))
    x, (frequencies, shares) = model.sample(T, random("data", d, T)), frequency_grid(64, True)
    spectra, rows = model.spectra(frequencies), []
    for method, estimator in {**rivals(q, s), "DCA, all on auto": DynamicPCA()}.items():
        loss = information_loss(estimator.fit(x).frequency_response(frequencies), spectra, shares)
        optimum = (d - max(q, estimator.n_components_)) * model.noise_sd**2  # extra components earn no credit
        rows += measured({"loss_over_optimum": loss / optimum}, method=method)
    return rows
