"""The background and foreground of a user's video."""

from dataclasses import dataclass

import numpy as np

from lagspec.analyses.datasets import Dataset
from lagspec.data.video import frame_rate, read_frames
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks


@dataclass(frozen=True)
class BackgroundResult:
    """`median_share` is each frame's share of foreground when the temporal median is the background."""

    frames: np.ndarray
    background: np.ndarray
    masks: np.ndarray
    median_share: np.ndarray
    rate: float
    step: int


def analyse(
    dataset: Dataset, colour: bool = False, step: int = 1, coherent: bool = True, **options: object
) -> BackgroundResult:
    frames = read_frames(dataset.files[0], colour=colour, step=step, progress=True)
    if len(frames) < 3:
        raise ValueError(f"{dataset.files[0]} gives {len(frames)} frame(s); a background needs at least 3.")
    background = estimate_background(frames, progress=True, **options)
    median = np.median(frames[:: len(frames) // 256 + 1], axis=0).astype(np.float32)
    share = foreground_masks(frames, median, coherent=coherent).mean(axis=(1, 2))
    masks = foreground_masks(frames, background, coherent=coherent)
    return BackgroundResult(frames, background, masks, share, frame_rate(dataset.files[0]) / step, step)
