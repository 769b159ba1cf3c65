"""Frames beside their background and foreground."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from lagspec.plots.style import panels

# In inches: a panel's width, that of its picture, and the room for its title.
PANEL_WIDTH = 3.6
PICTURE_WIDTH = 3.5
TITLE_HEIGHT = 0.4
# A picture that is taller than this, over its width, is drawn smaller so that the figure fits a page.
TALLEST_ASPECT = 2
N_SHOWN = 3


def side_by_side(frames: np.ndarray, background: np.ndarray, masks: np.ndarray) -> Iterator[np.ndarray]:
    """Each frame beside its background and its mask, for `lagspec.data.video.write_video`.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, height, width[, colours])
        Unless they are uint8, their largest value is shown as white.
    background : ndarray
        One frame, or one for each.
    masks : ndarray of bool, of shape (n_frames, height, width)

    Yields
    ------
    ndarray of uint8, of shape (height, 3 * width[, colours])
    """
    white = 255.0
    if frames.dtype != np.uint8:
        white = float(np.nanmax(frames)) or 1.0
    background = np.broadcast_to(background, frames.shape)
    if frames.ndim == 4:
        masks = np.broadcast_to(masks[..., None], frames.shape)
    for frame, still, mask in zip(frames, background, masks, strict=True):
        joined = np.nan_to_num(np.hstack([frame, still, mask * np.float32(white)]))
        yield (joined * (255 / white)).clip(0, 255).astype(np.uint8)


def plot_background(
    frames: np.ndarray, background: np.ndarray, masks: np.ndarray, shown: Sequence[int] | None = None
) -> Figure:
    """Draw some frames with their background and mask.

    Parameters
    ----------
    frames, background, masks : ndarray
        As in `side_by_side`.
    shown : sequence of int, optional
        The frames' positions. By default, the frame with the most foreground in each third of the video.

    Returns
    -------
    Figure
        A row for each frame.
    """
    rows = _busiest(masks) if shown is None else list(shown)
    background = np.broadcast_to(background, frames.shape)
    pictures: dict[str, np.ndarray] = {}
    for k, joined in zip(rows, side_by_side(frames[rows], background[rows], masks[rows]), strict=True):
        frame, still, mask = np.split(joined, 3, axis=1)
        pictures[f"frame {k}"] = frame
        pictures[f"background {k}"] = still
        pictures[f"foreground {k}"] = mask
    return plot_pictures(pictures)


def plot_pictures(pictures: Mapping[str, np.ndarray]) -> Figure:
    """Draw titled pictures, three to a row.

    Parameters
    ----------
    pictures : mapping from str to ndarray of shape (height, width[, colours])
        Each title and its picture, on a scale of 0 to 255.

    Returns
    -------
    Figure
    """
    height, width = next(iter(pictures.values())).shape[:2]
    aspect = min(height / width, TALLEST_ASPECT)
    figure, grid = panels(len(pictures), size=(PANEL_WIDTH, TITLE_HEIGHT + PICTURE_WIDTH * aspect))
    for axes, (title, picture) in zip(grid, pictures.items(), strict=True):
        axes.imshow(picture, "gray", vmin=0, vmax=255)
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def _busiest(masks: np.ndarray) -> list[int]:
    """The frame with the most foreground in each of a few equal stretches of the video."""
    areas = masks.sum(axis=(1, 2))
    stretches = np.array_split(np.arange(len(areas)), min(N_SHOWN, len(areas)))
    return [int(stretch[areas[stretch].argmax()]) for stretch in stretches]
