"""One frame, its background, and the masks."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.video import plot_pictures

SHOWN_MASKS = (("AltPGD", "plain"), ("AltPGD", "coherent"), ("RobustPCA", "coherent"))


def draw(table: pd.DataFrame, pictures: dict[str, np.ndarray]) -> Figure:
    """Draw the experiment's `pictures`, with each mask's score from its `table`."""
    f1 = table.set_index(["method", "mask"])["f1"]
    shown = {
        "Input frame": pictures["frame"],
        "Low-rank frame, AltPGD": pictures["low rank"],
        "CDnet's labels": pictures["labels"],
    }
    for method, mask in SHOWN_MASKS:
        shown[f"{method}, {mask}: F1 {f1[method, mask]:.3f}"] = 255 * pictures[f"{method} {mask}"]
    return plot_pictures(shown)
