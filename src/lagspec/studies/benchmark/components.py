"""DynamicPCA against SciPy's eigensolver, and RobustPCA against pyrpca."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from lagspec.data.video import read_frames
from lagspec.papers.dca.models import delayed_model
from lagspec.papers.trials import generator
from lagspec.papers.var.models import relative_error
from lagspec.robust.estimator import RobustPCA
from lagspec.robust.masks import foreground_masks
from lagspec.spectral import filters
from lagspec.spectral.estimator import DynamicPCA
from lagspec.spectral.spectrum import frequency_grid, lag_covariances, spectral_density
from lagspec.studies.benchmark.timing import Contender
from lagspec.studies.highway import mask_scores, read_labels


def dynamic(d: int, T: int, q: int, s: int) -> list[Contender]:
    """Scores are held-out losses. The peer gets our cutoff and grid, and its filters, for free."""
    rng = generator("benchmark", d, T, q, s)
    model = delayed_model(d, q, s, rng)
    x, held_out = model.sample(T, rng), model.sample(T, rng)
    chosen = DynamicPCA(q, s).fit(x)

    def dense() -> np.ndarray:
        covariances = lag_covariances(x - x.mean(axis=0), chosen.cutoff_)
        blocks = np.array_split(frequency_grid(chosen.n_frequencies_, True)[0], 4)
        matrices = (matrix for block in blocks for matrix in spectral_density(covariances, block))
        return np.array([eigh(matrix, subset_by_index=[d - q, d - 1], check_finite=False)[1] for matrix in matrices])

    def dense_loss(bases: np.ndarray) -> float:
        circle = filters.whole_circle(filters.align(bases, chosen.n_frequencies_, True), chosen.n_frequencies_)
        taps, centred = filters.make_filter(circle, "fourier").real, held_out - x.mean(axis=0)
        return np.square(centred - filters.reconstruct(taps, filters.compress(taps, centred))).sum() / T

    def our_loss(fit: DynamicPCA) -> float:
        return np.square(held_out - fit.inverse_transform(fit.transform(held_out))).sum() / T

    return [
        Contender("lagspec", lambda: DynamicPCA(q, s).fit(x), our_loss, role="ours"),
        Contender("SciPy eigh", dense, dense_loss),
    ]


def robust(size: int = 0, rank: int = 0, frames: int = 0, cache: str = "") -> list[Contender]:
    """Scores are the low-rank part's relative error, or 1 − F1 of Highway's plain masks.

    On the video a helped pyrpca stops at a residual of 1e-3, where its masks no longer change.
    """
    from pyrpca import rpca_pcp_ialm

    if frames:
        positions, labels = (part[:frames] for part in read_labels(cache))
        video = read_frames(Path(cache, "highway/highway.avi"))[positions]
        matrix = video.reshape(len(video), -1)
    else:
        rng = generator("benchmark", size, rank)
        truth = rng.standard_normal((size, rank)) @ rng.standard_normal((rank, size))
        matrix = truth + (rng.random(truth.shape) < 0.1) * rng.uniform(-50, 50, truth.shape)

    def score(low_rank: np.ndarray) -> float:
        if not frames:
            return relative_error(low_rank, truth)
        return 1 - mask_scores(foreground_masks(video, low_rank.reshape(video.shape), coherent=False), labels)["f1"]

    def peer(tol: float) -> np.ndarray:
        # LAPACK's SVD is fastest on a tall matrix.
        return rpca_pcp_ialm(matrix.T.astype(float), max(matrix.shape) ** -0.5, tol=tol, verbose=False)[0].T

    rows = [Contender("lagspec", lambda: RobustPCA().fit(matrix).low_rank_, score, role="ours")]
    rows.append(Contender("pyrpca", partial(peer, 1e-7), score))
    return rows + ([Contender("pyrpca", partial(peer, 1e-3), score, role="helped")] if frames else [])
