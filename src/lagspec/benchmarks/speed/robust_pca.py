"""RobustPCA against pyrpca."""

from functools import partial
from pathlib import Path

import numpy as np

from lagspec.benchmarks.speed.timing import Contender
from lagspec.data.video import read_frames
from lagspec.papers.trials import generator
from lagspec.papers.var.highway.labels import mask_scores, read_labels
from lagspec.papers.var.models import relative_error
from lagspec.robust.estimator import RobustPCA
from lagspec.robust.masks import foreground_masks

PYRPCA_TOLERANCE = 1e-7  # its default
PYRPCA_VIDEO_TOLERANCE = 1e-3  # from here on, its masks no longer change


def recovery(cache: str, size: int = 0, rank: int = 0, frames: int = 0) -> list[Contender]:
    """Race to the low-rank part of a simulated matrix, or of the Highway video.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    size, rank : int
        The side and the rank of a square matrix, in which a tenth of the entries have errors of up to ±50.
    frames : int
        In their place, the number of Highway's labelled frames to use.

    Returns
    -------
    list of Contender
        Their scores are the low-rank part's relative error, or 1 − F1 of the video's plain masks.
    """
    if frames:
        return _video(cache, frames)
    rng = generator("benchmark", size, rank)
    truth = rng.standard_normal((size, rank)) @ rng.standard_normal((rank, size))
    matrix = truth + (rng.random(truth.shape) < 0.1) * rng.uniform(-50, 50, truth.shape)
    error = partial(relative_error, truth=truth)
    return [
        Contender("lagspec", lambda: RobustPCA().fit(matrix).low_rank_, error, role="ours"),
        Contender("pyrpca", partial(_pyrpca, matrix, PYRPCA_TOLERANCE), error),
    ]


def _video(cache: str, n_frames: int) -> list[Contender]:
    positions, labels = read_labels(cache)
    frames = read_frames(Path(cache, "highway/highway.avi"))[positions[:n_frames]]
    matrix = frames.reshape(len(frames), -1)

    def score(low_rank: np.ndarray) -> float:
        masks = foreground_masks(frames, low_rank.reshape(frames.shape), coherent=False)
        return 1 - mask_scores(masks, labels[:n_frames])["f1"]

    return [
        Contender("lagspec", lambda: RobustPCA().fit(matrix).low_rank_, score, role="ours"),
        Contender("pyrpca", partial(_pyrpca, matrix, PYRPCA_TOLERANCE), score),
        Contender("pyrpca", partial(_pyrpca, matrix, PYRPCA_VIDEO_TOLERANCE), score, role="helped"),
    ]


def _pyrpca(matrix: np.ndarray, tol: float) -> np.ndarray:
    from pyrpca import rpca_pcp_ialm

    tall = matrix.T.astype(float)  # LAPACK's SVD is fastest on a tall matrix
    return rpca_pcp_ialm(tall, max(matrix.shape) ** -0.5, tol=tol, verbose=False)[0].T
