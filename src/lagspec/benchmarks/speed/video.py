"""From the frames of the Highway video to masks of its cars, against OpenCV's KNN background subtractor."""

from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from lagspec.benchmarks.speed.timing import Contender
from lagspec.data.video import read_frames
from lagspec.papers.var.highway.labels import mask_scores, read_labels
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks

# The peer's settings come from a search against this video's labels. The first has OpenCV's own threshold and its
# best clean-up, and is the quicker. The second has the best F1 of all.
KNN_SETTINGS = {
    "OpenCV KNN": {"squared_distance": 400, "median_side": 3},
    "OpenCV KNN, tuned": {"squared_distance": 150, "median_side": 5},
}
CLOSING_SIDE = 9


def masks(frames: int, cache: str) -> list[Contender]:
    """Race to a mask for every grey frame.

    Parameters
    ----------
    frames : int
        How many of the video's 1699 frames to use. The labels begin at frame 470.
    cache : str
        The folder of downloads.

    Returns
    -------
    list of Contender
        Their scores are 1 − F1 on the labelled frames.
    """
    video = read_frames(Path(cache, "highway/highway.avi"))[:frames]
    positions, labels = read_labels(cache)
    is_used = positions < len(video)

    def score(found: np.ndarray) -> float:
        return 1 - mask_scores(found[positions[is_used]], labels[is_used])["f1"]

    contenders = [Contender("lagspec", lambda: foreground_masks(video, estimate_background(video)), score, role="ours")]
    for name, settings in KNN_SETTINGS.items():
        contenders.append(Contender(name, partial(_knn_masks, video, **settings), score))
    return contenders


def _knn_masks(video: np.ndarray, squared_distance: int, median_side: int) -> np.ndarray:
    """OpenCV's masks, cleaned by a median filter and a closing, as booleans in the shape of the uint8 `video`."""
    import cv2

    # OpenCV has its own threads, which the race's limit on BLAS does not reach.
    cv2.setNumThreads(min(pool["num_threads"] for pool in threadpool_info()))
    subtractor = cv2.createBackgroundSubtractorKNN(dist2Threshold=squared_distance, detectShadows=False)
    square = np.ones((CLOSING_SIDE, CLOSING_SIDE), np.uint8)
    found = np.empty(video.shape, bool)
    for frame, mask in zip(video, found, strict=True):
        cleaned = cv2.morphologyEx(cv2.medianBlur(subtractor.apply(frame), median_side), cv2.MORPH_CLOSE, square)
        np.greater(cleaned, 0, out=mask)
    return found
