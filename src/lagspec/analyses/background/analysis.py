"""The background and foreground of a user's video."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lagspec.analyses.dataset import Dataset
from lagspec.data.video import frame_rate, read_frames
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks

FEWEST_FRAMES = 3  # with two, neither is the odd one out
MEDIAN_FRAMES = 256  # more would cost memory and hardly move the median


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
    dataset: Dataset, colour: bool = False, step: int = 1, coherent: bool = True, **options: Any
) -> BackgroundResult:
    """Separate a video into background and foreground.

    Parameters
    ----------
    dataset : its one file is the video, or a folder of frames.
    colour, step : whether to keep the colours, and to use every `step`-th frame.
    coherent : as for `foreground_masks`.
    **options : `tol` and `max_iter` of `estimate_background`.
    """
    frames = read_frames(dataset.files[0], colour=colour, step=step, progress=True)
    if len(frames) < FEWEST_FRAMES:
        raise ValueError(f"A background needs {FEWEST_FRAMES} frames, and {dataset.files[0]} gives {len(frames)}.")
    background = estimate_background(frames, progress=True, **options)
    median = np.median(frames[:: len(frames) // MEDIAN_FRAMES + 1], axis=0).astype(np.float32)
    share = foreground_masks(frames, median, coherent=coherent).mean(axis=(1, 2))
    masks = foreground_masks(frames, background, coherent=coherent)
    return BackgroundResult(frames, background, masks, share, frame_rate(dataset.files[0]) / step, step)
