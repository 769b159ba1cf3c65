"""A user's dataset, from its files to transformed recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.checks import some
from lagspec.data.table import read_series
from lagspec.data.transforms import apply_steps, steps_by_series

FEWEST_VALUES = 10  # a shorter series cannot be both fitted and checked
MOST_NOTES = 40  # a cohort may give a note for each of its files


def prepare(
    files: list[str],
    kind: str,
    fetched: dict[str, Any] | None = None,
    columns: list[str] | None = None,
    start: Any = None,
    end: Any = None,
    transform: Sequence[str] | None = None,
    read: dict[str, Any] | None = None,
    standardize_each: bool = True,
) -> dict[str, Any]:
    """Read, select and transform a dataset.

    Parameters
    ----------
    files : the local files, one for each recording.
    kind : "table", "nifti" or "video".
    fetched : the result of `download`, whose files replace `files`.
    columns, start, end, transform, read, standardize_each : the keys of the dataset's entry in the config.

    Returns
    -------
    The "dataset", and the "reading": a "summary" of what was read, "notes" on what was left out, and the "files".
    """
    notes = []
    if fetched:
        files = fetched["files"]
        notes += fetched["notes"]
    _check_files(files, kind)
    if kind == "video":
        reading = {"summary": f"The video {_origin(files)}.", "notes": notes, "files": files}
        return {"dataset": Dataset(files), "reading": reading}

    originals = [_between(_read(file, kind, columns, read or {}), start, end, file) for file in files]
    notes += dict.fromkeys(note for frame in originals for note in frame.attrs.get("notes", []))
    names, left_out = _usable_names(originals, files)
    notes += left_out
    originals = [frame[names] for frame in originals]

    if transform is None:
        transform = ["codes"] if originals[-1].attrs.get("codes") else []
    if transform:
        notes.append(f"Transforms: {', '.join(transform)}.".replace("codes", "those of the file's own row of codes"))
    steps = steps_by_series(originals[-1], transform)
    recordings = [apply_steps(frame, steps) for frame in originals]
    dataset = Dataset(files, recordings, originals[-1], steps, coordinates=_coordinates(kind))
    if len(files) > 1 and standardize_each:
        notes.append("Each recording was given mean 0 and variance 1, so that differences between them are not fitted.")
        dataset = _standardized(dataset)

    n_missing = sum(int(frame.isna().to_numpy().sum()) for frame in recordings)
    if n_missing:
        notes.append(f"{n_missing} values are missing.")
    return {"dataset": dataset, "reading": {"summary": _summary(dataset), "notes": notes[:MOST_NOTES], "files": files}}


def _check_files(files: list[str], kind: str) -> None:
    for file in files:
        if not Path(file).exists():
            raise FileNotFoundError(f"No file matches {file}. A relative path starts from {Path.cwd()}.")
    if kind == "video" and len(files) > 1:
        raise ValueError(f"The path matches {len(files)} files; a video is one file, or one folder of frames.")


def _read(file: str, kind: str, columns: list[str] | None, options: dict[str, Any]) -> pd.DataFrame:
    if kind == "table":
        return read_series(file, columns=columns, **options).rename(columns=_as_text)
    from lagspec.data.regions import seed_series

    frame = seed_series(file)
    if not columns:
        return frame
    names = list(map(str, columns))
    absent = [name for name in names if name not in frame]
    if absent:
        raise ValueError(f"columns names {some(absent)}, but the seeds are numbered 1 to 264.")
    return frame[names]


def _as_text(name: str | int) -> str:
    """A series' name. Those without any are numbered from 1."""
    return name if isinstance(name, str) else str(name + 1)


def _coordinates(kind: str) -> pd.DataFrame | None:
    if kind != "nifti":
        return None
    from lagspec.data.regions import seed_coordinates

    return seed_coordinates()


def _between(frame: pd.DataFrame, start: Any, end: Any, file: str) -> pd.DataFrame:
    if start is None and end is None:
        return frame
    times = frame.index
    try:
        kept = frame.loc[_as_time(start, times) : _as_time(end, times)]
    except (TypeError, ValueError):
        raise ValueError(f"{file}: start {start} and end {end} are not times like {times[0]}.") from None
    if kept.empty:
        raise ValueError(f"{file} runs from {times[0]} to {times[-1]}, and has no row from {start} to {end}.")
    return kept


def _as_time(bound: Any, times: pd.Index) -> str | float | None:
    if bound is None:
        return None
    return str(bound) if times.dtype.kind == "M" else float(bound)


def _usable_names(frames: list[pd.DataFrame], files: list[str]) -> tuple[list[str], list[str]]:
    """The series that are in every file, with enough values in all; and notes on the others."""
    everywhere = frames[0].columns
    for frame, file in zip(frames, files, strict=True):
        everywhere = everywhere.intersection(frame.columns, sort=False)
        if len(everywhere) < len(frames[0].columns) / 2:
            raise ValueError(f"{file} does not have the series of {files[0]}; the files must hold the same series.")
    notes = []
    partial = sorted({name for frame in frames for name in frame.columns} - set(everywhere))
    if partial:
        notes.append(f"Left out, as they are not in every file: {some(partial, 20)}.")
    counts = np.sum([frame[everywhere].count() for frame in frames], axis=0)
    is_short = counts < FEWEST_VALUES
    if is_short.all():
        raise ValueError(f"{files[0]} has no series with at least {FEWEST_VALUES} values.")
    if is_short.any():
        notes.append(f"Left out, with under {FEWEST_VALUES} values: {some(everywhere[is_short], 20)}.")
    return list(everywhere[~is_short]), notes


def _standardized(dataset: Dataset) -> Dataset:
    recordings = [(frame - frame.mean()) / _spread(frame) for frame in dataset.recordings]
    last = dataset.recordings[-1]
    return replace(dataset, recordings=recordings, shift=last.mean(), scale=_spread(last))


def _spread(frame: pd.DataFrame) -> pd.Series:
    """Standard deviations, with 1 for a constant."""
    return frame.std().where(frame.max() > frame.min(), 1)


def _origin(files: list[str]) -> str:
    names = [Path(file).name for file in files]
    if len(names) == 1:
        return names[0]
    return f"{len(names)} files ({some(names)})"


def _summary(dataset: Dataset) -> str:
    names = dataset.original.columns
    times = dataset.recordings[0].index
    n_rows = sum(map(len, dataset.recordings))
    span = ""
    if len(dataset.recordings) == 1 and times.dtype.kind == "M":
        span = f", from {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}"
    return f"{len(names)} series ({some(names)}) and {n_rows} rows{span}, from {_origin(dataset.files)}."
