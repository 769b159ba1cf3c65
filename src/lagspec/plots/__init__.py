"""What a user draws from a fitted model. Each `plot_` function returns a matplotlib figure."""

from lagspec.plots.measures import (
    plot_connectedness,
    plot_power,
    plot_response_interval,
    plot_responses,
    plot_rolling_connectedness,
    plot_spectral,
)
from lagspec.plots.network import plot_network
from lagspec.plots.spectral import plot_brain, plot_eigenvalues, plot_filters, plot_loadings, plot_reconstruction
from lagspec.plots.var import plot_coefficients, plot_forecast, plot_tuning
from lagspec.plots.video import plot_background, side_by_side

__all__ = [
    "plot_background",
    "plot_brain",
    "plot_coefficients",
    "plot_connectedness",
    "plot_eigenvalues",
    "plot_filters",
    "plot_forecast",
    "plot_loadings",
    "plot_network",
    "plot_power",
    "plot_reconstruction",
    "plot_response_interval",
    "plot_responses",
    "plot_rolling_connectedness",
    "plot_spectral",
    "plot_tuning",
    "side_by_side",
]
