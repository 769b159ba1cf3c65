"""Dynamic PCA's part of a dataset's page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from lagspec.plots.spectral import plot_brain, plot_eigenvalues, plot_filters, plot_loadings, plot_reconstruction
from lagspec.report.section import Section

if TYPE_CHECKING:
    from lagspec.analyses.dca.analysis import DcaResult


def section(result: DcaResult) -> Section:
    """The text, tables and figures of a result of `analyse`."""
    page = Section("Dynamic principal components")
    model = result.model
    for warning in result.warnings:
        page.text(warning, warning=True)
    page.text(". ".join(model.summary().splitlines()) + ".")
    if model.cutoff_ == 0:
        page.text(
            "At cutoff 0 the components are the same at every frequency, as in ordinary PCA: no series leads another."
        )
    page.heading("Against plain baselines")
    page.table(
        "held_out",
        result.held_out,
        "The share of variance explained in the last fifth of the data, by fits to the rest, "
        "which make their own choices. The mean scores 0.",
    )
    page.heading("Components")
    names = model.get_feature_names_out()
    shares = pd.DataFrame(
        {"component": names, "variance": model.explained_variance_, "share": model.explained_variance_ratio_}
    )
    page.table("components", shares, "Variance explained in the sample.")
    page.figure(
        "loadings",
        plot_loadings(model),
        "The series that make up each component, and how far each runs ahead of the strongest.",
    )
    page.table(
        "loadings",
        model.loadings(),
        "Every series' strength, phase (radians) and lead (in rows, or in seconds given a sampling rate).",
        shown=0,
    )
    if result.dataset.coordinates is not None:
        page.figure("brain", plot_brain(model, result.dataset.coordinates), "The seeds in use.")
    if model.cutoff_:
        page.figure("eigenvalues", plot_eigenvalues(model), "Where in frequency the components' power lies.")
        page.figure("filters", plot_filters(model), "How each component enters its strongest series.")
    spectrum = pd.DataFrame(model.eigenvalues_, pd.Index(model.frequencies_, name="frequency"), names)
    page.table("eigenvalues", spectrum.reset_index(), "Eigenvalues by frequency.", shown=0)
    page.figure(
        "reconstruction",
        plot_reconstruction(model, result.dataset.recordings[-1]),
        "Three transformed series, and what the components keep of them.",
    )
    page.table(
        "scores",
        result.scores,
        "The components over time. They use later rows too, so they must not feed a backtest.",
        shown=0,
    )
    page.attachment("model.npz", model.save, "The fitted model, which lagspec.load opens:")
    return page
