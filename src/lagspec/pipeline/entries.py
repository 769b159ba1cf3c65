"""What a user's `datasets` entry points at."""

import glob
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lagspec.data.table.suffixes import is_table_file

Entry = dict[str, Any]

# Each is a package in lagspec.analyses. They stand in the order of the page.
ANALYSES = (
    "var",
    "responses",
    "connectedness",
    "spectral",
    "instantaneous_network",
    "group_network",
    "dca",
    "background",
)
# These are results of the entry's VAR, so they need the settings under `var` too, less those of its own section.
OF_THE_VAR = ("responses", "connectedness", "spectral", "instantaneous_network")
VAR_SECTION_KEYS = ("steps", "level", "series", "fdr", "by", "n_test", "refit_every", "horizons")

VIDEOS = (".avi", ".mp4", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v", ".wmv", ".gif")
FRAMES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")
IMAGES = (".nii", ".nii.gz")
# The files in which EEGLAB and BrainVision keep the samples, beside the one that is named.
COMPANIONS = {".set": (".fdt",), ".vhdr": (".eeg", ".vmrk")}
HIDDEN = (".", "~$")  # the second begins Excel's lock files
# From this size of the files, an analysis takes far longer than its start. More threads than this add little to it.
LARGE_BYTES = 2**22
MOST_THREADS = 8


def local_files(entry: Entry) -> list[str]:
    """The files that `path` names: itself, a pattern's matches, or a folder's images or tables.

    A path that matches nothing is returned as it is, so that it fails in its own dataset's job and no other.
    """
    patterns = entry.get("path", [])
    if isinstance(patterns, str):
        patterns = [patterns]
    return [file for pattern in patterns for file in _matches(pattern)]


def watched_files(entry: Entry) -> list[str]:
    """All the local files that an edit to the data may touch."""
    files = [Path(file) for file in local_files(entry)]
    others = [file.with_suffix(suffix) for file in files for suffix in COMPANIONS.get(file.suffix.lower(), ())]
    if "codes" in entry and files:
        others.append(files[0].parent / Path(entry["codes"]["file"]).expanduser())
    return list(map(str, [*files, *others]))


def useful_threads(entry: Entry) -> int:
    """How many threads an analysis of the entry can keep busy, by the size of its local files."""
    files = map(Path, watched_files(entry))
    n_bytes = sum(file.stat().st_size for file in files if file.is_file())
    return MOST_THREADS if n_bytes >= LARGE_BYTES else 1


def kind_of(entry: Entry) -> str:
    """One of "table", "nifti" and "video"."""
    files = local_files(entry)
    if files and Path(files[0]).is_dir():
        return "video"
    name = files[0] if files else urlsplit(entry.get("url", "")).path
    if name.lower().endswith(VIDEOS):
        return "video"
    if name.lower().endswith(IMAGES):
        return "nifti"
    return "table"


def analyses_of(entry: Entry) -> list[str]:
    """The names of the analyses to run, in the order of the page."""
    if "analyses" in entry:
        return entry["analyses"]
    if kind_of(entry) == "video":
        return ["background"]
    return [name for name in ANALYSES if name in ("var", "dca") or name in entry]


def options_of(entry: Entry, analysis: str) -> Entry:
    """The arguments that the entry gives to an analysis."""
    options = dict(entry.get(analysis) or {})
    if analysis in OF_THE_VAR:
        options["var"] = {key: value for key, value in entry.get("var", {}).items() if key not in VAR_SECTION_KEYS}
    return options


def settings(entry: Entry, *keys: str) -> Entry:
    """Those of these keys that the entry gives. A job that is passed no others reruns for no others."""
    return {key: entry[key] for key in keys if key in entry}


def reading_settings(entry: Entry) -> Entry:
    """The arguments that the entry gives to `prepare`."""
    keys = (
        "columns",
        "drop",
        "start",
        "end",
        "dates",
        "transform",
        "transform_of",
        "codes",
        "read",
        "standardize_each",
    )
    return settings(entry, *keys) | settings(entry.get("var", {}), "exog")


def _matches(pattern: str) -> list[str]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        return _contents(path)
    if path.exists():
        return [str(path)]
    return sorted(glob.glob(str(path), recursive=True)) or [pattern]  # noqa: PTH207


def _contents(folder: Path) -> list[str]:
    """A folder's brain images, or else its tables. A folder of a video's frames stands for itself."""
    names = sorted(str(file) for file in folder.iterdir() if not file.name.startswith(HIDDEN))
    images = _ending_in(IMAGES, names)
    if images:
        return images
    tables = list(filter(is_table_file, names))
    if len(tables) > len(_ending_in(FRAMES, names)):
        return tables
    return [str(folder)]


def _ending_in(suffixes: tuple[str, ...], names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(suffixes)]
