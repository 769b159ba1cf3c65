"""DynamicPCA against dense dynamic PCA on SciPy's eigensolver."""

import numpy as np
from scipy.linalg import eigh

from lagspec.benchmarks.speed.timing import Contender
from lagspec.papers.dca.models import delayed_model
from lagspec.papers.trials import generator
from lagspec.spectral import filters
from lagspec.spectral.estimator import DynamicPCA
from lagspec.spectral.spectrum import frequency_grid, lag_covariances, spectral_density

N_CHUNKS = 4  # the peer forms its spectra a part of the grid at a time, to fit in memory


def given_sizes(d: int, T: int, q: int, s: int) -> list[Contender]:
    """Race to the components of the model with delays. The peer gets our cutoff and grid, and its filters, for free.

    Parameters
    ----------
    d, T, q, s : int
        The numbers of series, rows, factors and loaded series.

    Returns
    -------
    list of Contender
        Their scores are the losses on new rows.
    """
    rng = generator("benchmark", d, T, q, s)
    model = delayed_model(d, q, s, rng)
    series = model.sample(T, rng)
    held_out = model.sample(T, rng)
    chosen = DynamicPCA(q, s).fit(series)

    def dense() -> np.ndarray:
        covariances = lag_covariances(series - series.mean(axis=0), chosen.cutoff_)
        frequencies = frequency_grid(chosen.n_frequencies_, True)[0]
        bases = []
        for chunk in np.array_split(frequencies, N_CHUNKS):
            for matrix in spectral_density(covariances, chunk):
                bases.append(eigh(matrix, subset_by_index=[d - q, d - 1], check_finite=False)[1])
        return np.array(bases)

    def dense_loss(bases: np.ndarray) -> float:
        circle = filters.whole_circle(filters.align(bases, chosen.n_frequencies_, True), chosen.n_frequencies_)
        peer = filters.Filter.centred(filters.make_filter(circle, "fourier").real)
        centred = held_out - series.mean(axis=0)
        return np.square(centred - peer.reconstruct(peer.compress(centred))).sum() / T

    def our_loss(fit: DynamicPCA) -> float:
        return np.square(held_out - fit.inverse_transform(fit.transform(held_out))).sum() / T

    return [
        Contender("lagspec", lambda: DynamicPCA(q, s).fit(series), our_loss, role="ours"),
        Contender("SciPy eigh", dense, dense_loss),
    ]
