"""Foreground masks from what a background leaves unexplained."""

import numpy as np
from scipy import ndimage

from lagspec.kernels import thread_map

BLUR = 0.01  # of a frame's geometric mean side


def foreground_masks(frames: np.ndarray, background: np.ndarray, *, coherent: bool = True) -> np.ndarray:
    """Booleans of shape (n_frames, height, width). Frames may have a last axis of colours.

    The plain mask is the residual above Otsu's threshold, found on the residual's square root so that a few
    bright objects do not hide faint ones, and kept above the noise. Objects are connected and noise is not, so
    the coherent mask clips the residual there, blurs it, thresholds it again,
    closes gaps and fills holes. `background` is one frame, or one for each.
    """
    if frames.ndim not in (3, 4):
        raise ValueError(f"frames must have shape (n_frames, height, width[, colours]), not {frames.shape}.")
    background = np.broadcast_to(background, frames.shape)

    def residual(k: int) -> np.ndarray:
        difference = np.nan_to_num(np.abs(frames[k].astype(np.float32) - background[k]))
        return difference.max(axis=2) if difference.ndim == 3 else difference

    sample = np.array([residual(k) for k in range(0, len(frames), len(frames) // 64 + 1)])
    rounding = 1e-4 * float(np.nanmax(np.abs(background[0])))
    level = max(otsu_threshold(np.sqrt(sample)) ** 2, 7 * float(np.median(sample)), rounding, 1e-30)
    if not coherent:
        return np.array([residual(k) > level for k in range(len(frames))])
    sigma = BLUR * (frames.shape[1] * frames.shape[2]) ** 0.5
    width = 2 * round(sigma) + 1

    def clean(k: int) -> np.ndarray:
        mask = ndimage.gaussian_filter(np.minimum(residual(k) / level, 1), sigma) > 0.6
        mask = ndimage.minimum_filter(ndimage.maximum_filter(mask, width), width)
        return _filled(mask)

    return np.array(thread_map(clean, range(len(frames))))


def otsu_threshold(values: np.ndarray) -> float:
    """The level that splits the values into two classes with the most variance between them."""
    counts, edges = np.histogram(values, 256)
    below, moment = np.cumsum(counts)[:-1].astype(float), np.cumsum(counts * np.arange(256.0))
    between = (moment[-1] / values.size * below - moment[:-1]) ** 2 / np.maximum(below * (values.size - below), 1)
    return float(edges[1 + between.argmax()])


def _filled(mask: np.ndarray) -> np.ndarray:
    """The mask with every region that does not reach the frame's border."""
    labels = ndimage.label(np.pad(~mask, 1, constant_values=True))[0]
    return labels[1:-1, 1:-1] != labels[0, 0]
