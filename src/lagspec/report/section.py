"""One analysis's part of a dataset's page."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from lagspec.files import write_result
from lagspec.report.text import text_rows

SHOWN_ROWS = 15


@dataclass
class Section:
    """Text, tables, figures and videos, in the order in which they are added. Names become file names."""

    title: str
    items: list[tuple[dict[str, Any], Any]] = field(default_factory=list)

    def heading(self, text: str) -> None:
        """Begin a part of the section."""
        self._add("heading", text)

    def text(self, text: str, *, warning: bool = False) -> None:
        """Add a paragraph, which a warning sets in a coloured box."""
        self._add("warning" if warning else "text", text)

    def table(self, name: str, table: pd.DataFrame, caption: str, *, shown: int = SHOWN_ROWS) -> None:
        """Show a table's first `shown` rows, and link to all of them as `name`.csv. Its index is left out."""
        rows = text_rows(table.head(shown)) if shown else []
        self._add("table", caption, table, file=f"{name}.csv", rows=rows, n_rows=len(table))

    def figure(self, name: str, figure: Any, caption: str) -> None:
        """Show a matplotlib figure, as `name`.png."""
        self._add("figure", caption, figure, file=f"{name}.png")

    def video(self, name: str, write: Callable[[Path], None], caption: str) -> None:
        """Show the video that `write(path)` saves, as `name`.mp4."""
        self._add("video", caption, write, file=f"{name}.mp4")

    def attachment(self, file: str, content: Any, caption: str) -> None:
        """Link to a file. `content` is anything that `lagspec.files.write_result` can save under that name."""
        self._add("attachment", caption, content, file=file)

    def _add(self, kind: str, text: str, content: Any = None, **details: Any) -> None:
        self.items.append(({"kind": kind, "text": text, **details}, content))

    def __call__(self, folder: Path) -> None:
        """Write the section into a new folder."""
        folder.mkdir()
        for item, content in self.items:
            if content is not None:
                write_result(content, folder / item["file"])
        write_result({"title": self.title, "entries": [item for item, _ in self.items]}, folder / "section.json")

    @staticmethod
    def outline(folder: Path) -> dict[str, Any]:
        """The title and entries of the section that was written into `folder`."""
        return json.loads((folder / "section.json").read_text("utf-8"))
