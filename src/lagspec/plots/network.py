"""The plot of a table of edges."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from lagspec.plots.style import COLOURS, panels, plain


def plot_network(edges: pd.DataFrame, most: int = 60) -> Figure:
    """The `most` surest pairs of a `VAR.network` table, on a circle."""
    pairs = edges[edges["source"] != edges["target"]].sort_values("p_value").drop_duplicates(["source", "target"])
    shown = pairs.head(most)
    nodes = list(dict.fromkeys(shown[["source", "target"]].to_numpy().ravel()))
    angles = dict(zip(nodes, np.linspace(0, 2 * np.pi, len(nodes), endpoint=False), strict=True))
    places = {node: (np.cos(angle), np.sin(angle)) for node, angle in angles.items()}
    figure, (axes,) = panels(1, size=(7, 7) if nodes else (7, 1))
    for source, target, weight in shown[["source", "target", "weight"]].itertuples(index=False):
        style: dict[str, Any] = {
            "color": COLOURS[int(weight > 0)],
            "connectionstyle": "arc3,rad=0.15",
            "shrinkA": 4,
            "shrinkB": 4,
        }
        axes.add_patch(
            FancyArrowPatch(places[source], places[target], arrowstyle="-|>", mutation_scale=12, alpha=0.8, **style)
        )
    for node, (x, y) in places.items():
        turn = {"rotation": np.degrees(angles[node]) + 180 * (x < 0), "rotation_mode": "anchor"}
        axes.text(1.04 * x, 1.04 * y, plain(node, 18), ha="right" if x < 0 else "left", va="center", fontsize=8, **turn)
    axes.scatter([x for x, _ in places.values()], [y for _, y in places.values()], color="black", s=14)
    axes.set(
        xlim=(-1.45, 1.45),
        ylim=(-1.45, 1.45),
        title=f"{len(shown)} of {len(pairs)} linked pairs" if nodes else "No edges",
    )
    axes.set_axis_off()
    if nodes:
        axes.legend(
            [Line2D([], [], color=COLOURS[k]) for k in (1, 0)], ["raises", "lowers"], frameon=False, loc="lower right"
        )
    return figure
