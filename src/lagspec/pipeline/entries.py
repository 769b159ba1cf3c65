"""What a user's `datasets` entry points at."""

import glob
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

VIDEOS = (".avi", ".mp4", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v", ".wmv", ".gif")
FRAMES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")
IMAGES = (".nii", ".nii.gz")
TABLES = (".csv", ".tsv", ".txt", ".1d", ".xlsx", ".parquet", ".npy")


def local_files(entry: dict[str, Any]) -> list[str]:
    """The files that `path` names: itself, a pattern's matches, or a folder's images or tables.

    A path that matches nothing is returned as it is, so that it fails in its own dataset's job and no other.
    """
    files = []
    for pattern in [entry["path"]] if isinstance(entry.get("path"), str) else entry.get("path", []):
        path = Path(pattern).expanduser()
        if path.is_dir():
            names = sorted(str(file) for file in path.iterdir() if not file.name.startswith((".", "~$")))
            images, frames, tables = (
                [n for n in names if n.lower().endswith(ends)] for ends in (IMAGES, FRAMES, TABLES)
            )
            files += images or (tables if len(tables) > len(frames) else [str(path)])
        else:
            files += [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True)) or [pattern]  # noqa: PTH207
    return files


def kind_of(entry: dict[str, Any]) -> str:
    """One of table, nifti and video."""
    first = urlsplit(entry["url"]).path if "url" in entry else next(iter(local_files(entry)), "")
    if first.lower().endswith(VIDEOS) or ("path" in entry and Path(first).is_dir()):
        return "video"
    return "nifti" if first.lower().endswith(IMAGES) else "table"


def analyses_of(entry: dict[str, Any]) -> list[str]:
    return entry.get("analyses", ["background"] if kind_of(entry) == "video" else ["var", "dca"])
