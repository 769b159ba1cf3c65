"""A dataset's folder of results, kept so that it never shows two runs at once."""

import json
import shutil
from pathlib import Path

from lagspec.pipeline.entries import ANALYSES

DATASETS = Path("results/datasets")
PAGE = "index.html"


def withdraw_page(dataset: str) -> None:
    """Remove a page as soon as one of its parts is remade. A run that then fails, or is killed, leaves none."""
    (DATASETS / dataset / PAGE).unlink(missing_ok=True)


def page(name: str, sections: list[Path]) -> str:
    """A dataset's page. The sections of built-in analyses that it no longer shows are deleted."""
    from lagspec.report.pages import dataset_page

    shown = {folder.name for folder in sections}
    for analysis in set(ANALYSES) - shown:
        folder = DATASETS / name / analysis
        if (folder / "section.json").exists():
            shutil.rmtree(folder)
    return dataset_page(name, sections)


def holds_other_data(dataset: str, files: list[str]) -> bool:
    """Whether the dataset's folder has results of data that share no file with these."""
    record = DATASETS / dataset / "run.json"
    if not record.exists():
        return False
    earlier = {Path(file).resolve() for file in json.loads(record.read_text("utf-8"))["data"]}
    earlier |= {file.parent for file in earlier}  # a video's frames are recorded one by one
    return earlier.isdisjoint(Path(file).resolve() for file in files)
