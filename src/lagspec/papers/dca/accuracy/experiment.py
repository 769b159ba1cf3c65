"""Three estimators on the paper's factor model."""

from dataclasses import replace

import numpy as np

from lagspec.papers.dca.models import paper_model
from lagspec.papers.trials import Random, Rows, measured
from lagspec.spectral.estimator import AS_PRINTED, DynamicPCA
from lagspec.spectral.loss import information_loss, optimal_loss, subspace_distance
from lagspec.spectral.spectrum import frequency_grid
from lagspec.spectral.support import embed

N_FREQUENCIES = 100  # the paper fits on this grid, and sums the distances over it
N_LOSS_FREQUENCIES = 256  # a finer grid, so that the loss also sees the filters between the fitted frequencies


def on_paper_model(random: Random, d: int, T: int, q: int, s: int) -> Rows:
    """One trial of Figures 2 and 3.

    Parameters
    ----------
    random : Random
    d, T, q, s : int
        The numbers of series, rows, factors and loaded series.

    Returns
    -------
    Rows
        Each method's "distance" from the true subspaces and its "loss" (B.1), and the least possible loss.
    """
    model = paper_model(d, q, s, random("model"))
    series = model.sample(T + 1, random("data", d, T))
    frequencies, shares = frequency_grid(N_FREQUENCIES, True)
    true_bases = np.linalg.qr(model.transfer(frequencies))[0]
    loss_frequencies, loss_shares = frequency_grid(N_LOSS_FREQUENCIES, True)
    transfer = model.transfer(loss_frequencies)

    # With white noise, the series outside the support add only their variance to the optimum.
    loaded = replace(model, loadings=model.loadings[:s], delays=model.delays[:s])
    optimum = optimal_loss(loaded.spectra(loss_frequencies), q, loss_shares) + (d - s) * model.noise_sd**2
    rows = measured({"loss": optimum}, method="optimum")

    printed = {"cutoff": int(np.log(T)), "n_frequencies": N_FREQUENCIES, **AS_PRINTED}
    estimators = {
        "DCA as printed": DynamicPCA(q, s, **printed),
        "per-frequency PCA": DynamicPCA(q, None, **printed),
        "DCA default": DynamicPCA(q, s),
    }
    for method, estimator in estimators.items():
        estimator.fit(series)
        distance = N_FREQUENCIES * shares @ subspace_distance(_bases(estimator, frequencies, d), true_bases)
        loss = information_loss(
            estimator.frequency_response(loss_frequencies), transfer, model.noise_sd**2, loss_shares
        )
        rows += measured({"distance": distance, "loss": loss}, method=method)
    return rows


def _bases(estimator: DynamicPCA, frequencies: np.ndarray, n_series: int) -> np.ndarray:
    """The fitted subspaces on the paper's grid. A fit on another grid gives them through its filters."""
    if estimator.n_frequencies_ == N_FREQUENCIES:
        return embed(estimator.loadings_, estimator.support_, n_series)
    return np.linalg.qr(estimator.frequency_response(frequencies))[0]
