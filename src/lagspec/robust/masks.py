"""Foreground masks from what a background leaves unexplained."""

from collections.abc import Sequence
from functools import cache, reduce

import numpy as np

from lagspec.kernels import kernel, thread_map
from lagspec.robust.estimator import real_array
from lagspec.robust.medians import sorted_quantiles, spread_evenly
from lagspec.robust.shake import one_opencv_thread

# The levels are set on so many frames. With fewer than the least, a pixel's own noise cannot be told.
N_FRAMES = 64
LEAST_FRAMES = 16
# Otsu's threshold is found on about so many residuals.
N_RESIDUALS = 500_000
# A pixel's level, in median sizes of its noise. A plain mask needs 4.7 standard deviations to show no noise. A
# coherent one asks neighbours to agree, and can use 2.4.
PLAIN_LEVEL = 7.0
COHERENT_LEVEL = 3.6
# That holds for a blur of this width. A narrower one asks fewer neighbours, and needs a higher level.
USUAL_WIDTH = 7
# The median of whole numbers is coarse, so the mean of these quantiles stands for it.
MIDDLE_LEVELS = (0.36, 0.43, 0.5, 0.57, 0.64)
# A pixel's noise is at least the mean of those in a square of this side, since its own estimate may be low by chance.
POOLED_SIDE = 5
# Whole numbers may differ by one from rounding alone.
LEAST_WHOLE_LEVEL = 1.5
# Less than this share of the scene's contrast is the rounding of 8-bit video, and less than this share of its
# brightness is that of float32.
LEAST_CONTRAST = 0.01
ROUNDING = 1e-4
# The blur is the mean over a square. Its side is this share of a frame's mean side, and at least so many pixels.
BLUR = 0.025
LEAST_WIDTH = 3
# Gaps of up to this multiple of that side are closed.
CLOSING = 1.5
# The share of its level that a pixel's neighbourhood must reach on average
COHERENT_SHARE = 0.62
# An object too small to survive the blur is kept if it fills a square of this side at this multiple of the level.
SMALLEST_SIDE = 3
STRONG = 2.5
# Evidence is held in bytes, on which OpenCV is quickest. A residual at its level scores this.
AT_LEVEL = 100
# What one thread takes at a time
FRAMES_PER_TASK = 32
PIXELS_PER_TASK = 2000


def foreground_masks(frames: np.ndarray, background: np.ndarray, *, coherent: bool = True) -> np.ndarray:
    """Mark the pixels at which each frame differs from its background.

    A plain mask is the residual above a level: the threshold of Otsu (1979) for the whole video, or a multiple of the
    noise if that is higher.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, height, width[, colours])
        With colours, the one that differs most counts. NaN is never foreground.
    background : ndarray
        One frame, or one for each.
    coherent : bool
        Objects are connected and noise is not. A coherent mask gives each pixel a level from its own noise, which is
        high on water or leaves. It clips the residual at the level, blurs it, thresholds it again, adds small objects
        that are far above the level, closes gaps and fills holes.

    Returns
    -------
    ndarray of bool, of shape (n_frames, height, width)
    """
    if frames.ndim not in (3, 4):
        raise ValueError(f"frames must have shape (n_frames, height, width[, colours]), not {frames.shape}.")
    frames = real_array(frames).reshape(*frames.shape[:3], -1)
    background = _matching(background, frames.shape)
    width = max(_nearest_odd(BLUR * (frames.shape[1] * frames.shape[2]) ** 0.5), LEAST_WIDTH)
    noise_multiple = PLAIN_LEVEL
    if coherent:
        noise_multiple = COHERENT_LEVEL * max(USUAL_WIDTH / width, 1) ** 0.5
    levels = _levels(frames, background, noise_multiple, by_pixel=coherent)
    factors = np.repeat(AT_LEVEL / levels.ravel(), frames.shape[3]).astype(np.float32)
    masks = np.zeros(frames.shape[:3], bool)

    def mark(first: int) -> None:
        for k in range(first, min(first + FRAMES_PER_TASK, len(frames))):
            scores = _scores(frames[k].ravel(), background[k].ravel(), factors)
            scores = _largest_colour(scores.reshape(frames.shape[1:]))
            if coherent:
                _fill(_objects(scores, width), _nearest_odd(CLOSING * width), masks[k])
            else:
                masks[k] = scores >= AT_LEVEL

    with one_opencv_thread():
        thread_map(mark, range(0, len(frames), FRAMES_PER_TASK))
    return masks


def otsu_threshold(values: np.ndarray) -> float:
    """The level that splits an array's values into two classes with the most variance between them (Otsu 1979)."""
    counts, edges = np.histogram(values, 256)
    n_below = np.cumsum(counts)[:-1].astype(float)
    moments = np.cumsum(counts * np.arange(256.0))
    mean = moments[-1] / values.size
    between = (mean * n_below - moments[:-1]) ** 2 / np.maximum(n_below * (values.size - n_below), 1)
    return float(edges[1 + between.argmax()])


def _matching(background: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The background in the frames' shape, which has a last axis of colours."""
    background = real_array(np.atleast_2d(background))
    if shape[3] == 1 and background.shape[-3:] != shape[1:]:
        background = background[..., None]
    try:
        return np.broadcast_to(background, shape)
    except ValueError:
        raise ValueError("background must have the shape of one frame, or of all the frames.") from None


def _levels(frames: np.ndarray, background: np.ndarray, noise_multiple: float, by_pixel: bool) -> np.ndarray:
    """The size of residual, of shape (height, width), from which each pixel counts as foreground."""
    chosen = spread_evenly(len(frames), N_FRAMES)
    residuals = np.empty((len(chosen), *frames.shape[1:]), np.float32)
    for residual, k in zip(residuals, chosen, strict=True):
        np.subtract(frames[k], background[k], out=residual, dtype=np.result_type(frames, background, np.float32))
    scene = background[chosen[0]]
    darkest, dark, bright, brightest = np.nanquantile(scene.astype(float), [0, 0.01, 0.99, 1])
    least = max(LEAST_CONTRAST * (bright - dark), ROUNDING * max(-darkest, brightest), np.finfo(np.float32).tiny ** 0.5)
    if frames.dtype.kind in "iu":
        least = max(least, LEAST_WHOLE_LEVEL)

    # Black bars and burnt-out skies have no noise, and would pass for the quieter of Otsu's two classes.
    is_clipped = ((scene == darkest) | (scene == brightest)).all(axis=-1) & (brightest > darkest)
    pixels = np.flatnonzero(~is_clipped | is_clipped.all())
    pixels = pixels[spread_evenly(len(pixels), N_RESIDUALS // len(chosen))]
    sizes = _largest_colour(np.abs(np.nan_to_num(residuals.reshape(len(chosen), -1, frames.shape[3])[:, pixels])))
    # On the residuals' roots, a few bright objects do not hide faint ones.
    level = max(otsu_threshold(np.sqrt(sizes)) ** 2, least)
    if len(chosen) < LEAST_FRAMES:
        return np.full(frames.shape[1:3], max(level, noise_multiple * float(np.median(sizes))))
    noise = _noise_sizes(residuals)
    if not by_pixel:
        noise[:] = np.median(noise.flat[pixels])
    return np.maximum(noise_multiple * noise, level)


def _noise_sizes(residuals: np.ndarray) -> np.ndarray:
    """Each pixel's median distance from its own median, pooled with its neighbours'. An object at rest adds nothing."""
    import cv2

    n_frames, height, width, n_colours = residuals.shape
    residuals = residuals.reshape(n_frames, -1, n_colours)

    def sizes_from(first: int) -> np.ndarray:
        series = np.ascontiguousarray(residuals[:, first : first + PIXELS_PER_TASK].T).reshape(-1, n_frames)
        series -= _middles(series, [0.5])[:, None]
        distances = np.abs(series).reshape(n_colours, -1, n_frames).max(axis=0)
        return _middles(distances, MIDDLE_LEVELS)

    image = np.concatenate(thread_map(sizes_from, range(0, height * width, PIXELS_PER_TASK))).reshape(height, width)
    return np.maximum(image, cv2.blur(image, (POOLED_SIDE, POOLED_SIDE)))


def _middles(rows: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """The mean of some quantiles of each row, without its NaN."""
    counts = np.count_nonzero(rows == rows, axis=1)
    ordered = np.sort(rows, axis=1)
    return np.mean([sorted_quantiles(ordered, counts, level) for level in levels], axis=0, dtype=rows.dtype)


def _largest_colour(values: np.ndarray) -> np.ndarray:
    """The maximum over a short last axis, many times as fast as `max`."""
    return reduce(np.maximum, [values[..., colour] for colour in range(values.shape[-1])])


def _nearest_odd(number: float) -> int:
    """A square with an odd side has a middle pixel, and so does not shift the mask."""
    return 2 * int(number / 2) + 1


def _objects(scores: np.ndarray, width: int) -> np.ndarray:
    """Bytes that are 1 where a neighbourhood of this width scores high, or a small square very high."""
    import cv2

    _, clipped = cv2.threshold(scores, AT_LEVEL, 0, cv2.THRESH_TRUNC)
    _, broad = cv2.threshold(cv2.blur(clipped, (width, width)), round(COHERENT_SHARE * AT_LEVEL), 1, cv2.THRESH_BINARY)
    _, strong = cv2.threshold(scores, round(STRONG * AT_LEVEL) - 1, 1, cv2.THRESH_BINARY)
    return cv2.bitwise_or(broad, cv2.morphologyEx(strong, cv2.MORPH_OPEN, _square(SMALLEST_SIDE)))


def _fill(objects: np.ndarray, gap: int, mask: np.ndarray) -> None:
    """Draw the objects on a blank mask, with gaps of up to this width closed and holes filled."""
    import cv2

    left, top, width, height = cv2.boundingRect(objects)
    if not width:
        return
    # A closing changes nothing that is further than the gap from every object.
    box = np.s_[max(top - gap, 0) : top + height + gap, max(left - gap, 0) : left + width + gap]
    closed = cv2.morphologyEx(objects[box], cv2.MORPH_CLOSE, _square(gap))
    # Whatever a flood from the border does not reach is an object, or a hole in one.
    flooded = cv2.copyMakeBorder(closed, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    cv2.floodFill(flooded, None, (0, 0), (2,))
    np.not_equal(flooded[1:-1, 1:-1], 2, out=mask[box])


@cache
def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


@kernel
def _scores(frame: np.ndarray, background: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The residuals' sizes times the factors, as bytes. NaN scores zero."""
    scores = np.empty(len(frame), np.uint8)
    largest = np.float32(255)
    zero = np.float32(0)
    for i in range(len(frame)):
        score = abs(np.float32(frame[i]) - np.float32(background[i])) * factors[i]
        scores[i] = np.int32(min(score, largest) if score == score else zero)
    return scores
