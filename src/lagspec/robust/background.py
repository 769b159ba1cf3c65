"""The background of a video."""

from typing import Any

import numpy as np
from tqdm import tqdm

from lagspec.robust.estimator import RobustPCA

GROUP = 256  # frames


def estimate_background(frames: np.ndarray, *, progress: bool = False, **options: Any) -> np.ndarray:
    """The low-rank part of the frames, in their shape and dtype. `options` go to `RobustPCA`.

    A long video is fitted in interleaved groups. Among frames that are far apart in time, a slow object
    is an outlier; among neighbours it is nearly constant, and would pass for background.
    """
    n_groups, background = -(-len(frames) // GROUP), np.empty_like(frames)
    for first in tqdm(range(n_groups), desc="Background", unit=" groups", disable=not progress):
        low_rank = RobustPCA(**options).fit(frames[first::n_groups]).low_rank_
        if frames.dtype.kind in "iu":
            limits = np.iinfo(frames.dtype)
            np.clip(np.rint(low_rank, out=low_rank), limits.min, limits.max, out=low_rank)
        background[first::n_groups] = low_rank
    return background
