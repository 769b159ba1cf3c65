"""The pages that a reader opens first. They load nothing from the network."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lagspec.report.section import Section

TEMPLATES = Environment(
    loader=PackageLoader("lagspec.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def dataset_page(name: str, reading: dict[str, Any], sections: list[Path]) -> str:
    parts = [{"folder": folder.name, **Section.outline(folder)} for folder in sections]
    return TEMPLATES.get_template("dataset.html").render(name=name, reading=reading, sections=parts)
