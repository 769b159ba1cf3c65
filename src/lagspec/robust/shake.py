"""A camera that shakes: how far each frame is shifted, and moving frames by that much."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lagspec.kernels import thread_map
from lagspec.robust.medians import spread_evenly

# So many frames are tried before all are aligned.
N_TRIED = 24
# A camera shakes if this share of them are shifted by more than this many pixels. The background's images follow less.
SHAKEN_SHARE = 0.15
LEAST_SHIFT = 0.75
# Shifts of up to this share of a frame's shorter side are looked for.
LARGEST_SHIFT = 0.2
# A shift is believed if the pictures then correlate this well. Noise, or an object on a blank scene, does not.
LEAST_CORRELATION = 0.25
# A shift is the camera's if undoing it brings more pixels nearer to the reference than it takes further, by this
# share of all.
LEAST_GAINING = 0.2
# The detail that is compared lies between these blurs, in pixels: coarser than noise, and finer than changes of light.
FINE_BLUR = 1
COARSE_BLUR = 4
# Smaller frames have too little detail to match.
LEAST_SIDE = 32
# Shifts are found on pictures of at most about so many pixels.
LARGEST_SIZE = 100_000


def within_bars(frames: np.ndarray) -> tuple[slice, ...]:
    """The index that cuts off the borders of frames in which nothing ever changes. Black bars do not shake."""
    if frames.ndim not in (3, 4):
        return (slice(None),)
    tried = frames[spread_evenly(len(frames), N_TRIED)].reshape(-1, *frames.shape[1:3], frames[0, 0, 0].size)
    changes = (tried != tried[0]).any(axis=0).any(axis=2)
    rows = np.flatnonzero(changes.any(axis=1))
    columns = np.flatnonzero(changes.any(axis=0))
    if not len(rows):
        return (slice(None),)
    return (slice(None), slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))


def camera_shifts(frames: np.ndarray) -> np.ndarray | None:
    """How far the scene lies from its usual place in each frame, by the correlation of their fine detail.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, height, width[, colours])

    Returns
    -------
    ndarray of shape (n_frames, 2), or None if the camera is still
        Pixels to the right, and down.
    """
    if frames.ndim not in (3, 4) or min(frames.shape[1:3]) < LEAST_SIDE:
        return None
    step = int((frames.shape[1] * frames.shape[2] / LARGEST_SIZE) ** 0.5) + 1
    tried = thread_map(lambda k: _picture(frames[k], step), spread_evenly(len(frames), N_TRIED).tolist())
    shifts = np.array(thread_map(lambda picture: _shift(tried[0], picture), tried))
    for picture, shift in zip(tried, shifts, strict=True):
        if not _moves_the_scene(tried[0], picture, shift):
            shift[:] = 0
    shifts -= np.median(shifts, axis=0)
    if np.mean(step * np.hypot(*shifts.T) > LEAST_SHIFT) < SHAKEN_SHARE:
        return None
    # The median of the aligned pictures has no objects in it, and little noise.
    reference = np.median([moved(picture, -shift) for picture, shift in zip(tried, shifts, strict=True)], axis=0)
    return step * np.array(thread_map(lambda k: _shift(reference, _picture(frames[k], step)), range(len(frames))))


def moved(frame: np.ndarray, shift: np.ndarray, behind: np.ndarray | None = None) -> np.ndarray:
    """A frame moved to the right and down.

    Parameters
    ----------
    frame : ndarray of shape (height, width[, colours])
    shift : ndarray of shape (2,)
        In pixels, which need not be whole.
    behind : ndarray of the frame's shape, optional
        What shows in the strips that the move uncovers. By default the frame's edge is repeated.

    Returns
    -------
    ndarray
        In the frame's shape and dtype.
    """
    import cv2

    move = np.column_stack([np.eye(2), shift])
    size = (frame.shape[1], frame.shape[0])
    result = cv2.warpAffine(frame.astype(np.float32), move, size, borderMode=cv2.BORDER_REPLICATE).reshape(frame.shape)
    if frame.dtype.kind != "f":
        np.rint(result, out=result)
    if behind is not None:
        columns = np.arange(size[0]) - shift[0]
        rows = np.arange(size[1]) - shift[1]
        uncovered = ((rows < 0) | (rows > size[1] - 1))[:, None] | (columns < 0) | (columns > size[0] - 1)
        result[uncovered] = behind[uncovered]
    return result.astype(frame.dtype, copy=False)


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """Keep OpenCV from starting threads of its own, while ours each work on other frames."""
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def _picture(frame: np.ndarray, step: int) -> np.ndarray:
    """The fine detail of a frame that is made `step` times smaller. It is clipped, so no bright object outweighs it."""
    import cv2

    grey = np.nan_to_num(frame.reshape(*frame.shape[:2], -1).mean(axis=2, dtype=np.float32))
    grey = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(grey, (0, 0), FINE_BLUR) - cv2.GaussianBlur(grey, (0, 0), COARSE_BLUR)
    bound = float(np.abs(detail).mean())
    return np.clip(detail / (bound or 1), -1, 1)


def _shift(reference: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """How far the picture's scene lies from the reference's, or zeros if no shift is believed."""
    import cv2

    margin = max(int(LARGEST_SHIFT * min(picture.shape)), 1)
    scores = cv2.matchTemplate(picture, reference[margin:-margin, margin:-margin], cv2.TM_CCOEFF_NORMED)
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    is_inside = 0 < row < 2 * margin and 0 < column < 2 * margin
    if not is_inside or scores[row, column] < LEAST_CORRELATION:
        return np.zeros(2)
    right = column + _peak(scores[row, column - 1 : column + 2])
    down = row + _peak(scores[row - 1 : row + 2, column])
    return np.array([right, down]) - margin


def _moves_the_scene(reference: np.ndarray, picture: np.ndarray, shift: np.ndarray) -> bool:
    """On a scene without detail, what matches is a moving object. Then few pixels gain from undoing the shift."""
    before = np.abs(picture - reference)
    after = np.abs(moved(picture, -shift) - reference)
    return bool(np.mean(np.sign(before - after)) >= LEAST_GAINING)


def _peak(scores: np.ndarray) -> float:
    """Where the parabola through three scores peaks, from the middle one."""
    curvature = float(2 * scores[1] - scores[0] - scores[2])
    return float(scores[2] - scores[0]) / (2 * curvature or 1)
