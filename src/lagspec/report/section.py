"""One analysis's part of a dataset's page."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from lagspec.files import with_row_labels, write_result
from lagspec.report import views
from lagspec.report.text import text_rows

SHOWN_ROWS = 15
SHOWN_COLUMNS = 16  # a browser is slow to lay out a table of a thousand
PIXELS_AN_INCH = 100  # of a figure on the page, at which its labels are about the size of its caption


@dataclass
class Section:
    """Text, tables, figures and videos, in the order in which they are added. Names become file names.

    Everything that is given as text stays text: no markup in it is followed.

    Parameters
    ----------
    title
        The section's heading.
    """

    title: str
    _entries: list[dict[str, Any]] = field(default_factory=list, init=False, repr=False)
    _files: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    _findings: list[str] = field(default_factory=list, init=False, repr=False)
    _views: list[dict[str, Any]] = field(default_factory=list, init=False, repr=False)

    def finding(self, text: str) -> None:
        """State a result in a sentence or two of plain words. The page opens with the findings of all sections."""
        self._findings.append(text)

    def heading(self, text: str) -> None:
        """Begin a part of the section."""
        self._add("heading", text)

    def text(self, text: str, *, warning: bool = False) -> None:
        """Add a paragraph, which a warning sets in a coloured box."""
        self._add("warning" if warning else "text", text)

    def details(self, title: str, lines: Sequence[str]) -> None:
        """Add a list for specialists, which stays folded under its title until a reader opens it."""
        self._add("details", title, lines=list(lines))

    def table(
        self, name: str, table: pd.DataFrame, caption: str, *, shown: int = SHOWN_ROWS, decimals: int | None = None
    ) -> None:
        """Show a table's first `shown` rows, and link to all of them as `name`.csv.

        The page gives numbers four digits, or else that many `decimals`. Mere row numbers are left out.
        """
        table = with_row_labels(table)
        corner = table.iloc[:shown, :SHOWN_COLUMNS]
        self._files[f"{name}.csv"] = table
        self._add(
            "table",
            caption,
            file=f"{name}.csv",
            rows=text_rows(corner, decimals) if len(corner) else [],
            numeric=[dtype.kind in "iuf" for dtype in corner.dtypes],
            n_rows=len(table),
            is_whole=corner.shape == table.shape,
        )

    def figure(self, name: str, figure: Any, caption: str, table: pd.DataFrame | str | None = None) -> None:
        """Show a matplotlib figure as `name`.png, and link to its vector copy `name`.pdf.

        `table` holds the figure's numbers, which are linked as `name`.csv. It may instead be the name of another
        table of this section; by default it is the table called `name`, if there is one.
        """
        from lagspec.plots.fonts import cover_all_scripts  # it loads matplotlib, which a section of tables can spare

        cover_all_scripts(figure)
        self._files[f"{name}.png"] = figure
        self._files[f"{name}.pdf"] = figure
        if isinstance(table, pd.DataFrame):
            self._files[f"{name}.csv"] = table
        numbers = table if isinstance(table, str) else name
        width, height = figure.get_size_inches() * PIXELS_AN_INCH
        self._add(
            "figure",
            caption,
            file=f"{name}.png",
            vector=f"{name}.pdf",
            table=f"{numbers}.csv",
            width=round(width),
            height=round(height),
        )

    def view(
        self,
        title: str,
        lines: Mapping[str, pd.DataFrame],
        *,
        band: tuple[pd.DataFrame, pd.DataFrame] | None = None,
        notes: Mapping[Any, str] | None = None,
        axis: str = "",
    ) -> None:
        """Add a chart to those that the page shows for whichever series a reader looks up.

        Parameters
        ----------
        title
            The chart's heading.
        lines
            Frames of shape (n_points, n_series), by their labels. The index is the horizontal axis.
        band
            The lower and upper bounds of a shaded band, as two such frames.
        notes
            A sentence for each series, by its name.
        axis
            The label of the horizontal axis.
        """
        self._views.append(views.view(title, lines, band, notes, axis))

    def video(self, name: str, write: Callable[[Path], None], caption: str) -> None:
        """Show the video that `write(path)` saves, as `name`.mp4."""
        self._files[f"{name}.mp4"] = write
        self._add("video", caption, file=f"{name}.mp4")

    def attachment(self, file: str, content: Any, caption: str) -> None:
        """Link to a file. `content` is anything that `lagspec.files.write_result` can save under that name."""
        self._files[file] = content
        self._add("attachment", caption, file=file)

    def __call__(self, folder: Path) -> None:
        """Write the section into a new folder."""
        folder.mkdir()
        for file, content in self._files.items():
            write_result(content, folder / file)
        if self._views:
            write_result(views.script(self._views), folder / "views.js")
        outline = {
            "title": self.title,
            "findings": self._findings,
            "entries": self._entries,
            "files": list(self._files),
            "has_views": bool(self._views),
        }
        write_result(outline, folder / "section.json")

    @staticmethod
    def outline(folder: Path) -> dict[str, Any]:
        """What the page needs to know of the section that was written into `folder`."""
        return json.loads((folder / "section.json").read_text("utf-8"))

    def _add(self, kind: str, text: str, **details: Any) -> None:
        self._entries.append({"kind": kind, "text": text, **details})
