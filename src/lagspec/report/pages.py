"""The pages that a reader opens first. They load nothing from the network."""

from pathlib import Path
from typing import Any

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
    _refer_back(outlines)
    return TEMPLATES.get_template("dataset.html").render(name=name, sections=outlines)


def _refer_back(outlines: list[dict[str, Any]]) -> None:
    """Replace the warnings and details that an earlier section gave by one link to it, as sections share a model."""
    links: dict[str, dict[str, str]] = {}
    for outline in outlines:
        own_link = {"kind": "reference", "text": outline["title"], "folder": outline["folder"]}
        entries = []
        for entry in outline["entries"]:
            link = own_link
            if entry["kind"] in ("warning", "details"):
                link = links.setdefault(repr(entry), own_link)
            if link is own_link:
                entries.append(entry)
            elif link not in entries:
                entries.append(link)
        outline["entries"] = entries
