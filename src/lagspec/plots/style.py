"""The look that all figures share."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from lagspec.direction import in_order
from lagspec.plots.fonts import cover_all_scripts

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"
JOINERS = "\u200c\u200d"  # they print nothing, but are part of words in Persian and in Indian scripts
MOST_LABELS = 130  # more names along an axis are too small to read
MOST_PIXELS = 400  # about the width of a matrix as it is saved
LARGEST_LABEL = 9  # points
LABEL_POINTS_PER_INCH = 68  # of an inch's 72 points, the rest lies between the labels


class LabelledFigure(Figure):
    """A figure that finds fonts for its labels when it is drawn, by which time they have all been set."""

    def draw(self, renderer: RendererBase) -> None:
        cover_all_scripts(self)
        super().draw(renderer)


def panels(
    n_panels: int, n_columns: int = 3, size: tuple[float, float] = (4.2, 3.3), **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of axes.

    Parameters
    ----------
    n_panels, n_columns : how many axes there are, and the most in one row.
    size : the width and height of one panel, in inches.
    **sharing : `sharex` and `sharey`, as for `plt.subplots`.

    Returns
    -------
    The figure, and its axes row by row.
    """
    n_rows = ceil(n_panels / n_columns)
    n_columns = ceil(n_panels / n_rows)  # so that four panels are two and two
    inches = (size[0] * n_columns, size[1] * n_rows)
    figure = plt.figure(figsize=inches, layout="constrained", FigureClass=LabelledFigure)
    grid = figure.subplots(n_rows, n_columns, squeeze=False, **sharing)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=COLOURS)
    for axes in grid.flat[n_panels:]:
        axes.remove()
    return figure, list(grid.flat[:n_panels])


def plain(name: Any, most: int = 28) -> str:
    """A user's name as a label: on one line, of at most `most` characters, and never read as mathematics.

    A longer name loses its middle, as the names of one table often differ only in their ends.
    """
    printable = "".join(
        character if character.isprintable() or character in JOINERS else " " for character in str(name)
    )
    text = " ".join(printable.split())
    if len(text) > most:
        n_last = most // 3
        text = text[: most - n_last - 1] + "…" + text[len(text) - n_last :]
    return in_order(text).replace("$", r"\$")


def label_times(axes: Axes, times: pd.Index) -> None:
    """Give dates on the horizontal axis short labels that fit side by side, and name any other kind of time."""
    if isinstance(times, pd.DatetimeIndex):
        locator = AutoDateLocator(times.tz, minticks=3, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, times.tz))
    else:
        axes.set_xlabel("time")


def signed_matrix(
    axes: Axes,
    matrix: np.ndarray,
    limit: float,
    names: Sequence[Any],
    groups: Iterable[Any] | None = None,
    inches: float = 6,
) -> AxesImage:
    """Draw a square matrix in red and blue.

    Parameters
    ----------
    axes : where to draw.
    matrix : shape (n_series, n_series); rows are targets and columns are sources.
    limit : the size of an entry that gets the full colour.
    names : the series' names.
    groups : each series' group. A group's members must stand together.
    inches : the matrix's width on the page, which sets the size of the labels.

    Returns
    -------
    The image, for a colour bar.
    """
    n_series = len(matrix)
    tile = ceil(n_series / MOST_PIXELS)
    pixels = _largest_by_tile(matrix, tile)
    end = tile * len(pixels) - 0.5
    extent = (-0.5, end, end, -0.5)
    image = axes.imshow(pixels, "RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest", extent=extent)
    axes.spines[["top", "right"]].set_visible(True)
    if n_series <= MOST_LABELS:
        labels = [plain(name, 18) for name in names]
        points = min(LARGEST_LABEL, LABEL_POINTS_PER_INCH * inches / n_series)
        axes.set_xticks(range(n_series), labels, rotation=90, fontsize=points)
        axes.set_yticks(range(n_series), labels, fontsize=points)
        axes.tick_params(length=1.5, pad=1)
    if groups is not None:
        _mark_groups(axes, groups)
    axes.set(xlabel="source (earlier)", ylabel="target (later)")
    return image


def _largest_by_tile(matrix: np.ndarray, tile: int) -> np.ndarray:
    """Each tile's entry of the largest size. Averaged, a sparse matrix would fade to white."""
    padded = np.pad(matrix, (0, -len(matrix) % tile))
    tiles = padded.reshape(len(padded) // tile, tile, -1, tile)
    high = tiles.max(axis=(1, 3))
    low = tiles.min(axis=(1, 3))
    return np.where(high > -low, high, low)


def _mark_groups(axes: Axes, groups: Iterable[Any]) -> None:
    first = -0.5
    for label, members in groupby(groups):
        last = first + len(list(members))
        middle = (first + last) / 2
        axes.axhline(last, color="black", linewidth=0.6)
        axes.axvline(last, color="black", linewidth=0.6)
        axes.text(middle, 1.005, plain(label), transform=axes.get_xaxis_transform(), ha="center", va="bottom")
        axes.text(1.005, middle, plain(label), transform=axes.get_yaxis_transform(), va="center", rotation=270)
        first = last
