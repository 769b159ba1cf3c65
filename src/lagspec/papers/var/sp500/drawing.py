"""The transition matrices, stock by stock."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lagspec.plots.style import panels, signed_matrix

# The figure is about which entries are not zero, so the largest are clipped and the faintest darkened.
DARKEST_QUANTILE = 0.8
FAINTEST_SHARE = 1 / 3


def draw(table: pd.DataFrame, stocks: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    """Draw a panel for each method and pair of sectors.

    Parameters
    ----------
    table, stocks, scores : DataFrame
        The tables var_sp500, var_sp500_stocks and var_sp500_scores.

    Returns
    -------
    Figure
    """
    figure, grid = panels(4, 2, size=(8.8, 8.8))
    fits = scores[scores["method"] != "self-tuned"]
    limit = table["coefficient"].abs().quantile(DARKEST_QUANTILE)
    for axes, fit in zip(grid, fits.itertuples(), strict=True):
        members = stocks[stocks["pair"] == fit.pair]
        entries = table[(table["pair"] == fit.pair) & (table["method"] == fit.method)]
        matrix = entries.pivot(index="target", columns="source", values="coefficient")
        matrix = matrix.reindex(index=members["ticker"], columns=members["ticker"]).fillna(0).to_numpy()
        shown = np.sign(matrix) * np.maximum(np.abs(matrix), FAINTEST_SHARE * limit)
        image = signed_matrix(axes, shown, limit, list(members["ticker"]), members["sector"], 8)
        axes.set_title(f"{fit.method}: {fit.nonzero} non-zeros, out-of-sample R² {fit.r2:+z.4f}", pad=20, fontsize=14)
    figure.colorbar(image, ax=grid, shrink=0.3, extend="both", label="coefficient on standardised returns")
    return figure
