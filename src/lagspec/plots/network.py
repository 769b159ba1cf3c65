"""The plot of a table of edges."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from lagspec.plots.style import COLOURS, panels, plain

# The circle has radius 1, and the names stand outside it.
EXTENT = 1.45
LONGEST_NAME = 18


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
    figure, (axes,) = panels(1, size=(7, 7))
    places = _draw_nodes(axes, list(dict.fromkeys(shown[["source", "target"]].to_numpy().ravel())))
    arrow = "-|>" if edges.attrs.get("directed", True) else "-"
    for source, target, weight in shown[["source", "target", "weight"]].itertuples(index=False):
        edge = FancyArrowPatch(places[source], places[target], arrowstyle=arrow, connectionstyle="arc3,rad=0.15")
        edge.set(color=COLOURS[int(weight > 0)], alpha=0.8, mutation_scale=12)
        axes.add_patch(edge)
    axes.set(xlim=(-EXTENT, EXTENT), ylim=(-EXTENT, EXTENT), title=f"{len(shown)} of {len(pairs)} linked pairs")
    axes.set_axis_off()
    lines = [Line2D([], [], color=COLOURS[1]), Line2D([], [], color=COLOURS[0])]
    axes.legend(lines, _meanings(edges), frameon=False, loc="lower right")
    return figure


def _draw_nodes(axes: Axes, nodes: list[Any]) -> dict[Any, tuple[float, float]]:
    """Draw and name the nodes, and return their places."""
    places = {}
    for node, angle in zip(nodes, np.linspace(0, 2 * np.pi, len(nodes), endpoint=False), strict=True):
        x = np.cos(angle)
        y = np.sin(angle)
        places[node] = (x, y)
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
