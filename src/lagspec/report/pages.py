"""The pages that a reader opens first. They load nothing from the network."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lagspec.direction import in_order
from lagspec.report.section import Section

TEMPLATES = Environment(
    loader=PackageLoader("lagspec.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["in_order"] = in_order


def dataset_page(name: str, sections: list[Path]) -> str:
    """A dataset's page, from the folders into which its sections were written. They must lie beside the page."""
    outlines = [{"folder": folder.name, **Section.outline(folder)} for folder in sections]
    return TEMPLATES.get_template("dataset.html").render(name=name, sections=outlines)
