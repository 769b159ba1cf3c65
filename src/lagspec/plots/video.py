"""Frames beside their background and foreground."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from lagspec.plots.style import panels


def side_by_side(frames: np.ndarray, background: np.ndarray, masks: np.ndarray) -> Iterator[np.ndarray]:
    """uint8 frames of input, background and mask, for `lagspec.data.video.write_video`."""
    white = 255.0 if frames.dtype == np.uint8 else float(np.nanmax(frames)) or 1.0
    for frame, still, mask in zip(frames, np.broadcast_to(background, frames.shape), masks, strict=True):
        shown = np.broadcast_to(mask[..., None] if frame.ndim == 3 else mask, frame.shape) * np.float32(white)
        yield (np.nan_to_num(np.hstack([frame, still, shown])) * (255 / white)).clip(0, 255).astype(np.uint8)


def plot_background(
    frames: np.ndarray, background: np.ndarray, masks: np.ndarray, shown: Sequence[int] | None = None
) -> Figure:
    """Some frames with their background and mask; by default, the busiest of each third of the video."""
    if shown is None:
        busy = masks.sum(axis=(1, 2))
        shown = [third[busy[third].argmax()] for third in np.array_split(np.arange(len(busy)), min(3, len(busy)))]
    rows, pictures = list(shown), dict[str, np.ndarray]()
    triples = side_by_side(frames[rows], np.broadcast_to(background, frames.shape)[rows], masks[rows])
    for k, triple in zip(rows, triples, strict=True):
        titles = (f"frame {k}", f"background {k}", f"foreground {k}")
        pictures |= dict(zip(titles, np.split(triple, 3, axis=1), strict=True))
    return plot_pictures(pictures)


def plot_pictures(pictures: Mapping[str, np.ndarray]) -> Figure:
    """Titled pictures on a scale of 0 to 255, three to a row."""
    height, width = next(iter(pictures.values())).shape[:2]
    figure, grid = panels(len(pictures), size=(3.6, 0.4 + 3.5 * min(height / width, 2)))
    for axes, (title, picture) in zip(grid, pictures.items(), strict=True):
        axes.imshow(picture, "gray", vmin=0, vmax=255)
        axes.set_title(title)
        axes.set_axis_off()
    return figure
