"""Dynamic and static PCA on the model with delays."""

from lagspec.papers.dca.models import delayed_model
from lagspec.papers.dca.rivals import rivals
from lagspec.papers.trials import Random, Rows, measured
from lagspec.spectral.estimator import DynamicPCA
from lagspec.spectral.loss import information_loss
from lagspec.spectral.spectrum import frequency_grid

N_LOSS_FREQUENCIES = 64  # the model's spectrum is smooth, so a coarse grid integrates it


def on_delayed_model(random: Random, d: int, T: int, q: int, s: int) -> Rows:
    """One trial.

    Parameters
    ----------
    random : Random
    d, T, q, s : int
        The numbers of series, rows, factors and loaded series.

    Returns
    -------
    Rows
        Each method's "loss_over_optimum".
    """
    model = delayed_model(d, q, s, random("model"))
    series = model.sample(T, random("data", d, T))
    frequencies, shares = frequency_grid(N_LOSS_FREQUENCIES, True)
    transfer = model.transfer(frequencies)
    estimators = {**rivals(q, s), "DCA, all on auto": DynamicPCA()}
    rows = []
    for method, estimator in estimators.items():
        estimator.fit(series)
        loss = information_loss(estimator.frequency_response(frequencies), transfer, model.noise_sd**2, shares)
        optimum = (d - max(q, estimator.n_components_)) * model.noise_sd**2  # extra components earn no credit
        rows += measured({"loss_over_optimum": loss / optimum}, method=method)
    return rows
