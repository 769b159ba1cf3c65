"""The background's part of a video's page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lagspec.data.video import write_video
from lagspec.plots.style import panels
from lagspec.plots.video import plot_background, side_by_side
from lagspec.report.section import Section

if TYPE_CHECKING:
    from lagspec.analyses.background.analysis import BackgroundResult


def section(result: BackgroundResult) -> Section:
    """The text, tables, figures and video of a result of `analyse`."""
    page = Section("Background and foreground")
    layers = (result.frames, result.background, result.masks)
    n_frames, height, width = result.masks.shape
    table = pd.DataFrame({"frame": result.step * np.arange(n_frames), "robust PCA": result.masks.mean(axis=(1, 2))})
    table["temporal median"] = result.median_share
    page.finding(
        f"{n_frames} frames of {width} × {height} pixels. "
        f"On average {table['robust PCA'].mean():.1%} of a frame is foreground; "
        f"with the temporal median as a fixed background, {table['temporal median'].mean():.1%} would be."
    )

    def write(path: Path) -> None:
        write_video(path, side_by_side(*layers), result.rate)

    page.figure("frames", plot_background(*layers), "The busiest frame of each third of the video.", "foreground")
    page.video("side_by_side", write, "Input, background and foreground.")
    figure, (axes,) = panels(1, size=(9, 2.8))
    for method in ("robust PCA", "temporal median"):
        axes.plot(table["frame"], 100 * table[method], label=method)
    axes.set(xlabel="frame", ylabel="foreground (% of pixels)")
    axes.legend(frameon=False)
    page.figure("foreground", figure, "Where the median finds more, the background itself probably changed.")
    page.table("foreground", table, "Each frame's share of foreground.", shown=0)
    page.attachment("masks.npz", {"masks": result.masks}, "The masks, as booleans of shape (frames, height, width).")
    return page
