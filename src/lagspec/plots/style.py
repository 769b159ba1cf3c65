"""The look that all figures share."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"
MOST_LABELS = 130
MOST_PIXELS = 400


def panels(
    n_panels: int, n_columns: int = 3, size: tuple[float, float] = (4.2, 3.3), **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. `size` is that of one panel, in inches."""
    n_columns = min(n_columns, n_panels)
    n_rows = -(-n_panels // n_columns)
    figure, grid = plt.subplots(
        n_rows,
        n_columns,
        figsize=(size[0] * n_columns, size[1] * n_rows),
        layout="constrained",
        squeeze=False,
        **sharing,
    )
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=COLOURS)
    for axes in grid.flat[n_panels:]:
        axes.remove()
    return figure, list(grid.flat[:n_panels])


def plain(name: Any, most: int = 28) -> str:
    """A user's name as a label: on one line, short, and never read as mathematics."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def signed_matrix(
    axes: Axes,
    matrix: np.ndarray,
    limit: float,
    names: Sequence[Any],
    groups: Iterable[Any] | None = None,
    inches: float = 6,
) -> AxesImage:
    """A square matrix in red and blue, with the series' names and their groups, which must be contiguous."""
    size, block = len(matrix), -(-len(matrix) // MOST_PIXELS)
    if block > 1:  # each pixel shows its block's largest entry, or a sparse matrix would fade to white
        padded = np.pad(matrix, (0, -size % block))
        tiles = padded.reshape(len(padded) // block, block, -1, block)
        high, low = tiles.max(axis=(1, 3)), tiles.min(axis=(1, 3))
        matrix = np.where(high > -low, high, low)
    end = block * len(matrix) - 0.5
    image = axes.imshow(
        matrix, "RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest", extent=(-0.5, end, end, -0.5)
    )
    axes.spines[["top", "right"]].set_visible(True)
    if size <= MOST_LABELS:
        labels, points = [plain(name, 18) for name in names], min(9, 68 * inches / size)
        axes.set_xticks(range(size), labels, rotation=90, fontsize=points)
        axes.set_yticks(range(size), labels, fontsize=points)
        axes.tick_params(length=1.5, pad=1)
    first = -0.5
    for label, members in groupby([] if groups is None else groups):
        last = first + len(list(members))
        axes.axhline(last, color="black", linewidth=0.6)
        axes.axvline(last, color="black", linewidth=0.6)
        axes.text(
            (first + last) / 2, 1.005, plain(label), transform=axes.get_xaxis_transform(), ha="center", va="bottom"
        )
        axes.text(
            1.005, (first + last) / 2, plain(label), transform=axes.get_yaxis_transform(), va="center", rotation=270
        )
        first = last
    axes.set(xlabel="source (earlier)", ylabel="target (later)")
    return image
