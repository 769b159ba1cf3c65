"""Dynamic PCA's part of a dataset's page."""

import pandas as pd

from lagspec.analyses.dca.analysis import OURS, STATIC, DcaResult
from lagspec.analyses.words import listed
from lagspec.checks import counted
from lagspec.plots.spectral import plot_brain, plot_eigenvalues, plot_filters, plot_loadings, plot_reconstruction
from lagspec.progress import stage
from lagspec.report.section import Section
from lagspec.spectral.estimator import DynamicPCA

NAMED_SERIES = 3  # of the first component, among the findings, and in the figure of the reconstruction
RECENT_ROWS = 200


def section(result: DcaResult) -> Section:
    """The findings, tables and figures of a result of `analyse`."""
    stage("drawing the components")
    page = Section("Dynamic principal components")
    model = result.model
    page.text(
        "A dynamic component is one series that sums up many. Each of them may follow it early or late, "
        "which ordinary principal components (PCA) do not allow."
    )
    page.details("Details of the fit", model.summary().splitlines())
    if model.n_components_:
        for warning in result.warnings:
            page.text(warning, warning=True)
        _findings(page, result)
        _components(page, result)
        _reconstruction(page, result)
    else:
        page.finding("The series have no common component: they share no more than independent series would.")
    timing = "They use later rows too, so they must not feed a backtest."
    if model.causal:
        timing = "None uses a later row, though the filter was fitted to all rows."
    page.table("scores", result.scores, f"The components over time. {timing}", shown=0)
    page.attachment("model.npz", model.save, "The fitted model, which lagspec.load opens:")
    return page


def _findings(page: Section, result: DcaResult) -> None:
    model = result.model
    loadings = model.loadings()
    first = loadings[loadings["component"] == loadings["component"].iloc[0]]
    used = "all" if len(model.support_) == len(model.names_) else f"{len(model.support_)} of the"
    page.finding(
        f"With {counted(model.n_components_, 'component')}, built from {used} {len(model.names_)} series, "
        f"the model explains {model.explained_variance_ratio_.sum():.0%} of the variance in the sample. "
        f"The first is strongest in {listed(first.nlargest(NAMED_SERIES, 'strength')['series'])}."
    )
    if model.cutoff_ == 0:
        page.text("At cutoff 0 the components are those of ordinary PCA: no series leads another.")
    page.heading("Against plain baselines")
    if result.held_out.empty:
        page.text("There are too few rows to keep some back for scoring.")
    else:
        explained = result.held_out.set_index("method")["explained"]
        page.finding(
            f"Fitted without the last fifth of the data, it explains {explained[OURS]:.0%} of that fifth. "
            f"Ordinary PCA with as many components explains {explained[STATIC]:.0%}."
        )
    caption = (
        "The share of variance explained in the last fifth of the data, by fits to the rest. The mean scores 0. "
        "The numbers of components, series and lags were chosen on all the data."
    )
    page.table("held_out", result.held_out, caption)


def _components(page: Section, result: DcaResult) -> None:
    page.heading("Components")
    model = result.model
    names = model.get_feature_names_out()
    shares = {"component": names, "variance": model.explained_variance_, "share": model.explained_variance_ratio_}
    page.table("components", pd.DataFrame(shares), "Variance explained in the sample.")
    caption = "The series that make up each component, and how far each runs ahead of the strongest."
    page.figure("loadings", plot_loadings(model), caption)
    caption = "Every series' strength, phase (radians) and lead (in rows, or in seconds given a sampling rate)."
    page.table("loadings", model.loadings(), caption, shown=0)
    coordinates = result.dataset.coordinates
    if coordinates is not None:
        seeds = coordinates.loc[model.names_[model.support_]].rename_axis("series")
        page.figure("brain", plot_brain(model, coordinates), "The seeds in use.", seeds)
    if model.cutoff_:
        page.figure("eigenvalues", plot_eigenvalues(model), "Where in frequency the components' power lies.")
        page.figure("filters", plot_filters(model), "How each component enters its strongest series.", _filters(model))
    spectrum = pd.DataFrame(model.eigenvalues_, pd.Index(model.frequencies_, name="frequency"), names)
    page.table("eigenvalues", spectrum, "The components' power by frequency.", shown=0)


def _filters(model: DynamicPCA) -> pd.DataFrame:
    rows = pd.MultiIndex.from_product([model.filter_lags_, model.names_[model.support_]], names=["lag", "series"])
    return pd.DataFrame(model.filters_.real.reshape(len(rows), -1), rows, model.get_feature_names_out())


def _reconstruction(page: Section, result: DcaResult) -> None:
    model = result.model
    observed = result.dataset.recordings[-1]
    rebuilt = model.inverse_transform(model.transform(observed))
    kept = 1 - (observed - rebuilt).var() / observed.var()
    notes = {name: f"The components keep {share:.0%} of its variance." for name, share in kept.dropna().items()}
    lines = {"observed": observed.tail(RECENT_ROWS), "from the components": rebuilt.tail(RECENT_ROWS)}
    page.view("What the components keep", lines, notes=notes)

    strongest = list(kept.fillna(0).nlargest(NAMED_SERIES).index)
    table = pd.DataFrame({label: frame[strongest].unstack() for label, frame in lines.items()})
    figure = plot_reconstruction(model, observed, strongest, RECENT_ROWS)
    caption = "The series that the components explain best, as transformed, and what is kept of them."
    page.figure("reconstruction", figure, caption, table.rename_axis(["series", "time"]))
