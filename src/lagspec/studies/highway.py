"""The background of the Highway video, scored against CDnet's masks."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from lagspec.data.download import pinned
from lagspec.data.video import read_frames
from lagspec.optim.losses import Distance
from lagspec.optim.proximal import proximal_gradient
from lagspec.optim.structures import LowRank, Sparse
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks

ITERATIONS = 15


def read_labels(cache: str, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the frames that have a mask (mask k belongs to frame k − 1), and the masks."""
    files = sorted(Path(cache, pin.file) for pin in pinned("highway/masks/"))[::step]
    masks = [np.asarray(Image.open(file).convert("L")) for file in files]
    return np.array([int(file.stem[2:]) - 1 for file in files]), np.array(masks)


def mask_scores(found: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """255 is motion; 0 and 50 (shadow) are background; other pixels are not scored."""
    motion = labels == 255
    hits, claimed, real = (found & motion).sum(), (found & (motion | (labels <= 50))).sum(), motion.sum()
    return {"precision": hits / max(claimed, 1), "recall": hits / real, "f1": 2 * hits / (claimed + real)}


def altpgd_background(frames: np.ndarray) -> np.ndarray:
    """AltPGD with step ½, from the median background and with radii taken from it.

    The nuclear radius is that background's. The ℓ1 radius is that of its residual, soft-thresholded at three
    robust standard deviations; with the whole residual's, moving cars leave ghosts.
    """
    matrix = frames.reshape(len(frames), -1).astype(np.float32)
    median = np.median(matrix, axis=0)
    start = [
        Sparse().prox(matrix - median, 3 * 1.4826 * float(np.median(np.abs(matrix - median)))),
        median + 0 * matrix,
    ]
    balls = [Sparse(radius=Sparse().norm(start[0])), LowRank(radius=float(np.linalg.norm(median)) * len(frames) ** 0.5)]
    fit = proximal_gradient(
        Distance(matrix), balls, start=start, step=0.5, accelerate=False, tol=0, max_iter=ITERATIONS
    )
    return fit.parts[1].reshape(frames.shape)


def study(cache: str, mask_step: int, whole_video: bool) -> dict[str, Any]:
    """AltPGD and the median see the scored frames. RobustPCA sees those, or the whole video."""
    video, (positions, labels) = read_frames(Path(cache, "highway/highway.avi")), read_labels(cache, mask_step)
    frames = video[positions]
    backgrounds = {
        "AltPGD": altpgd_background(frames),
        "RobustPCA": estimate_background(video)[positions] if whole_video else estimate_background(frames),
        "temporal median": np.median(frames, axis=0).astype(np.float32),
    }
    shown, rows, pictures = int((labels == 255).sum(axis=(1, 2)).argmax()), [], {}
    for method, background in backgrounds.items():
        for mask, coherent in (("plain", False), ("coherent", True)):
            found = foreground_masks(frames, background, coherent=coherent)
            rows.append({"method": method, "mask": mask, "frames": len(frames), **mask_scores(found, labels)})
            pictures[f"{method} {mask}"] = found[shown]
    pictures |= {"frame": frames[shown], "low rank": backgrounds["AltPGD"][shown], "labels": labels[shown]}
    return {"scores": pd.DataFrame(rows), "pictures": pictures}
