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
        self.items.append(({"kind": "heading", "text": text}, None))

    def text(self, text: str, *, warning: bool = False) -> None:
        self.items.append(({"kind": "warning" if warning else "text", "text": text}, None))

    def table(self, name: str, table: pd.DataFrame, caption: str, *, shown: int = SHOWN_ROWS) -> None:
        """The page shows the first rows, and links to all of them as CSV."""
        rows = text_rows(table.head(shown)) if shown else []
        self.items.append(
            ({"kind": "table", "file": f"{name}.csv", "text": caption, "rows": rows, "n_rows": len(table)}, table)
        )

    def figure(self, name: str, figure: Any, caption: str) -> None:
        self.items.append(({"kind": "figure", "file": f"{name}.png", "text": caption}, figure))

    def video(self, name: str, write: Callable[[Path], None], caption: str) -> None:
        self.items.append(({"kind": "video", "file": f"{name}.mp4", "text": caption}, write))

    def attachment(self, file: str, content: Any, caption: str) -> None:
        self.items.append(({"kind": "attachment", "file": file, "text": caption}, content))

    def __call__(self, folder: Path) -> None:
        """Write the section into a new folder."""
        folder.mkdir()
        for item, content in self.items:
            if content is not None:
                write_result(content, folder / item["file"])
        write_result({"title": self.title, "entries": [item for item, _ in self.items]}, folder / "section.json")

    @staticmethod
    def outline(folder: Path) -> dict[str, Any]:
        return json.loads((folder / "section.json").read_text("utf-8"))
