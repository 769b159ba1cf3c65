"""The first section of a dataset's page: what was read."""

from typing import Any

import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.report.section import Section
from lagspec.report.text import cell_text

NOTES_AMONG_FINDINGS = 8


def section(dataset: Dataset, reading: dict[str, Any]) -> Section:
    """Describe the two results of `prepare`."""
    page = Section("What was read")
    notes = reading["notes"]
    page.finding(reading["summary"])
    if notes:
        page.finding(" ".join(notes[:NOTES_AMONG_FINDINGS]))
    for note in notes[NOTES_AMONG_FINDINGS:]:
        page.text(note)
    if not dataset.recordings:
        page.text(reading["summary"])
        return page

    table = _description(dataset)
    which = ""
    if len(dataset.recordings) > 1:
        which = ", last recording"
        page.text("Charts, forecasts and the table below are of the last recording. Models are fitted to all.")
    page.table("series", table, "Each series as it was read, before any transform.", shown=8)
    counts = {row.series: f"{row.n_values:,} values, {row.n_missing:,} missing." for row in table.itertuples()}
    axis = _axis(dataset)
    page.view(f"As read{which}", {"observed": dataset.original}, notes=counts, axis=axis)
    transformed = {name: f"Transforms: {', '.join(steps)}." for name, steps in dataset.steps.items() if steps}
    if transformed:
        lines = {"observed": dataset.recordings[-1][list(transformed)]}
        page.view(f"As analysed{which}", lines, notes=transformed, axis=axis)
    return page


def _description(dataset: Dataset) -> pd.DataFrame:
    frame = dataset.original
    is_known = frame.notna()
    columns = {
        "first": is_known.idxmax().map(cell_text),
        "last": is_known.iloc[::-1].idxmax().map(cell_text),
        "n_values": is_known.sum(),
        "n_missing": len(frame) - is_known.sum(),
        "mean": frame.mean(),
        "sd": frame.std(),
        "transform": pd.Series({name: ", ".join(steps) for name, steps in dataset.steps.items()}),
    }
    if not any(dataset.steps.values()):
        del columns["transform"]
    return pd.DataFrame(columns, frame.columns).rename_axis("series").reset_index()


def _axis(dataset: Dataset) -> str:
    if dataset.original.index.dtype.kind == "M":
        return ""
    return "seconds" if dataset.sampling_rate else str(dataset.original.index.name or "row")
