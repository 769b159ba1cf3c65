"""Four backgrounds of the video, each scored by the masks that it gives."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagspec.data.video import read_frames
from lagspec.optim.losses import Distance
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.structures import LowRank, Sparse
from lagspec.papers.var.highway.labels import MOTION, mask_scores, read_labels
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks

STEP = 1.0  # as the slides print it for robust PCA
ITERATIONS = 40  # by then the masks' score has levelled off
NOISE_BOUND = 3 * 1.4826  # three standard deviations of Gaussian noise, in median absolute deviations


def altpgd_background(frames: np.ndarray) -> np.ndarray:
    """Separate the background by AltPGD, from zero, with radii taken from the temporal median.

    The nuclear radius is the median background's. The ℓ1 radius is that of its residual, less the noise; with the
    whole residual's, moving cars leave ghosts.

    Parameters
    ----------
    frames : ndarray, shape (n_frames, height, width)

    Returns
    -------
    ndarray of the same shape
    """
    matrix = frames.reshape(len(frames), -1).astype(np.float32)
    median = np.median(matrix, axis=0)
    residual = matrix - median
    foreground = Sparse().prox(residual, NOISE_BOUND * float(np.median(np.abs(residual))))
    balls = [
        Sparse(radius=Sparse().norm(foreground)),
        LowRank(radius=float(np.linalg.norm(median)) * len(frames) ** 0.5),
    ]
    solution = proximal_gradient(Distance(matrix), balls, step=STEP, accelerate=False, tol=0, max_iter=ITERATIONS)
    return solution.parts[1].reshape(frames.shape)


def study(cache: str, mask_step: int, whole_video: bool) -> dict[str, Any]:
    """Score AltPGD, RobustPCA, and each pixel's median and mean over time.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    mask_step : int
        Every mask_step-th of the labelled frames is scored. All but RobustPCA see only those.
    whole_video : bool
        Whether RobustPCA sees all the frames.

    Returns
    -------
    dict
        "scores" is a table of each method with each kind of mask, and "pictures" holds the busiest frame's images.
    """
    video = read_frames(Path(cache, "highway/highway.avi"))
    positions, labels = read_labels(cache, mask_step)
    frames = video[positions]
    backgrounds = {"AltPGD": altpgd_background(frames)}
    if whole_video:
        backgrounds["RobustPCA"] = estimate_background(video)[positions]
    else:
        backgrounds["RobustPCA"] = estimate_background(frames)
    backgrounds["temporal median"] = np.median(frames, axis=0).astype(np.float32)
    backgrounds["temporal mean"] = frames.mean(axis=0, dtype=np.float32)

    busiest = int((labels == MOTION).sum(axis=(1, 2)).argmax())
    pictures = {"frame": frames[busiest], "low rank": backgrounds["AltPGD"][busiest], "labels": labels[busiest]}
    rows = []
    for method, background in backgrounds.items():
        for mask in ("plain", "coherent"):
            found = foreground_masks(frames, background, coherent=mask == "coherent")
            rows.append({"method": method, "mask": mask, "frames": len(frames), **mask_scores(found, labels)})
            pictures[f"{method} {mask}"] = found[busiest]
    return {"scores": pd.DataFrame(rows), "pictures": pictures}
