"""The masks of moving objects that the CDnet 2012 team drew for the video, and scores against them."""

from pathlib import Path

import numpy as np
from PIL import Image

from lagspec.data.download import pinned

# CDnet's grey levels. Those between the two mark pixels that are not scored.
MOTION = 255
SHADOW = 50  # counts as background, as does 0


def read_labels(cache: str, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Read the masks.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    step : int
        Every step-th mask is read.

    Returns
    -------
    positions : ndarray, shape (n_masks,)
        Each mask's frame, counted from 0. The files count from 1.
    labels : ndarray, shape (n_masks, height, width)
    """
    files = sorted(Path(cache, pin.file) for pin in pinned("highway/masks/"))[::step]
    positions = [int(file.stem[2:]) - 1 for file in files]
    labels = [np.asarray(Image.open(file).convert("L")) for file in files]
    return np.array(positions), np.array(labels)


def mask_scores(found: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """The "precision", "recall" and "f1" of the boolean masks `found`, against `labels` of the same shape."""
    is_motion = labels == MOTION
    is_scored = is_motion | (labels <= SHADOW)
    n_hits = (found & is_motion).sum()
    n_found = (found & is_scored).sum()
    n_real = is_motion.sum()
    return {"precision": n_hits / max(n_found, 1), "recall": n_hits / n_real, "f1": 2 * n_hits / (n_found + n_real)}
