"""The plot of a table of edges."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from lagspec.checks import counted
from lagspec.plots.style import COLOURS, panels, plain

# The circle has radius 1, and the names stand outside it.
EXTENT = 1.6
INSIDE = 0.985
LONGEST_NAME = 18
# An edge bends towards the centre, so that it shows between neighbours, and aside, so that opposite ones part.
INWARDS = 0.55
SIDEWAYS = 0.06


def plot_network(edges: pd.DataFrame, most: int = 60) -> Figure:
    """The surest pairs of a network, on a circle, coloured by the sign of their weight.

    Parameters
    ----------
    edges : DataFrame
        From `VAR.network` or `group_network`, drawn as arrows, or from `VAR.instantaneous_network`, drawn as lines.
    most : int
        The most pairs to draw.

    Returns
    -------
    Figure
    """
    pairs = edges[edges["source"] != edges["target"]].sort_values("p_value").drop_duplicates(["source", "target"])
    if pairs.empty:
        figure, (axes,) = panels(1, size=(7, 1))
        axes.set_title("No edges")
        axes.set_axis_off()
        return figure

    shown = pairs.head(most)
    figure, (axes,) = panels(1, size=(7.5, 7.5))
    places = _draw_nodes(axes, list(dict.fromkeys(shown[["source", "target"]].to_numpy().ravel())))
    arrow = "-|>" if edges.attrs.get("directed", True) else "-"
    for source, target, weight in shown[["source", "target", "weight"]].itertuples(index=False):
        edge = FancyArrowPatch(path=_curve(places[source], places[target]), arrowstyle=arrow)
        edge.set(color=COLOURS[int(weight > 0)], alpha=0.8, mutation_scale=12)
        axes.add_patch(edge)
    title = counted(len(pairs), "linked pair")
    if len(shown) < len(pairs):
        title = f"{len(shown)} of {title}"
    axes.set(xlim=(-EXTENT, EXTENT), ylim=(-EXTENT, EXTENT), title=title)
    axes.set_axis_off()
    lines = [Line2D([], [], color=COLOURS[1]), Line2D([], [], color=COLOURS[0])]
    axes.legend(lines, _meanings(edges), frameon=False, loc="lower right")
    return figure


def _curve(start: np.ndarray, end: np.ndarray) -> Path:
    """An edge between two places on the circle. It stops just inside, so that the dots hide no arrow's head."""
    across = end - start
    bend = INWARDS * (start + end) / 2 + SIDEWAYS * np.array([across[1], -across[0]])
    return Path([INSIDE * start, bend, INSIDE * end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])


def _draw_nodes(axes: Axes, nodes: list[Any]) -> dict[Any, np.ndarray]:
    """Draw and name the nodes, and return their places."""
    places = {}
    for node, angle in zip(nodes, np.linspace(0, 2 * np.pi, len(nodes), endpoint=False), strict=True):
        x = np.cos(angle)
        y = np.sin(angle)
        places[node] = np.array([x, y])
        name = axes.text(1.04 * x, 1.04 * y, plain(node, LONGEST_NAME), va="center", fontsize=8, rotation_mode="anchor")
        if x < 0:
            name.set(horizontalalignment="right", rotation=np.degrees(angle) + 180)
        else:
            name.set(horizontalalignment="left", rotation=np.degrees(angle))
    points = np.array(list(places.values()))
    axes.scatter(points[:, 0], points[:, 1], color="black", s=14)
    return places


def _meanings(edges: pd.DataFrame) -> list[str]:
    """What a positive and a negative weight say."""
    if "groups" in edges.attrs:
        return [f"higher in {plain(label)}" for label in reversed(edges.attrs["groups"])]
    if edges.attrs.get("directed", True):
        return ["raises", "lowers"]
    return ["move together", "move oppositely"]
