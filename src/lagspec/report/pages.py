"""The pages that a reader opens first. They load nothing from the network."""

from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from lagspec.report.captions import caption
from lagspec.report.section import Section
from lagspec.report.text import text_rows

TEMPLATES = Environment(
    loader=PackageLoader("lagspec.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def papers_page(
    scorecard: pd.DataFrame, size: str, figures: list[str], missing: list[str], **tables: pd.DataFrame
) -> str:
    return TEMPLATES.get_template("papers.html").render(
        size=size,
        missing=missing,
        counts=scorecard["verdict"].value_counts().to_dict(),
        claims=scorecard.to_dict("records"),
        tables=[{"name": name, "caption": caption(name), "rows": text_rows(table)} for name, table in tables.items()],
        figures=[{"name": name, "caption": caption(name)} for name in figures],
    )


def dataset_page(name: str, reading: dict[str, Any], sections: list[Path]) -> str:
    parts = [{"folder": folder.name, **Section.outline(folder)} for folder in sections]
    return TEMPLATES.get_template("dataset.html").render(name=name, reading=reading, sections=parts)
