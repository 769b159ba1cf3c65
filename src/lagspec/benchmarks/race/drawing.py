"""The figure of the race."""

import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.style import COLOURS, MARKERS, panels

METHODS = {"default": 'VAR(lags="auto")', "sparse": 'VAR("sparse", "auto")', "long AR": "AR with as many lags"}


def draw(table: pd.DataFrame) -> Figure:
    """Each method's error over the rival's at both horizons, and the default's coverage, from `gather`'s table."""
    labels = table["panel"].where(~table["held_out"], table["panel"] + " (held out)")
    places = labels.map({label: place for place, label in enumerate(labels.unique())})
    figure, (one_step, long, coverage) = panels(3, size=(4.2, 4.2), sharey=True)
    for axes, column, title in ((one_step, "one_step", "One step ahead"), (long, "long", "The long horizon")):
        axes.axvline(1, color="black", linewidth=0.8)
        for number, (method, label) in enumerate(METHODS.items()):
            rows = table[table["method"] == method]
            axes.scatter(rows[column], places[rows.index], color=COLOURS[number], marker=MARKERS[number], label=label)
        axes.set(title=title, xlabel="squared error over the autoregression's")
    for level in (68, 95):
        coverage.axvline(level, color="black", linewidth=0.8)
        coverage.scatter(100 * table[f"coverage_{level}"], places, color=COLOURS[0])
    coverage.set(title="68% and 95% intervals", xlabel="values covered (%)")
    one_step.set_yticks(range(labels.nunique()), labels.unique())
    one_step.invert_yaxis()
    for axes in (one_step, long, coverage):
        axes.grid(alpha=0.25)
    figure.legend(*one_step.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
