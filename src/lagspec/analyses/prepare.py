"""A user's dataset, from its files to transformed recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagspec.analyses.dataset import Dataset
from lagspec.analyses.patterns import continued
from lagspec.analyses.times import between, with_dates
from lagspec.checks import some
from lagspec.clock import describe
from lagspec.data.codes import read_codes
from lagspec.data.table import read_recordings
from lagspec.data.transforms import Steps, apply_steps, steps_by_series
from lagspec.progress import stage
from lagspec.report.text import cell_text
from lagspec.series import as_recordings

FEWEST_VALUES = 10  # a shorter series cannot be both fitted and checked
SPACINGS = {"year": "year", "3 months": "quarter", "month": "month", "7 days": "week", "day": "day", "hour": "hour"}
ROW_NAMES = {f"one row every {spacing}": name for spacing, name in (SPACINGS | {"open day": "day"}).items()}
MOST_NOTES = 40  # a cohort may give a note for each of its files


def prepare(
    files: list[str],
    kind: str,
    fetched: dict[str, Any] | None = None,
    exog: Sequence[str] = (),
    columns: list[str] | None = None,
    drop: Sequence[str | int] = (),
    start: Any = None,
    end: Any = None,
    dates: dict[str, Any] | None = None,
    transform: Sequence[str] | None = None,
    transform_of: dict[str, list[str]] | None = None,
    codes: dict[str, str] | None = None,
    read: dict[str, Any] | None = None,
    standardize_each: bool = True,
) -> dict[str, Any]:
    """Read, select and transform a dataset.

    Parameters
    ----------
    files : the local files.
    kind : "table", "nifti" or "video".
    fetched : the result of `download`, whose files replace `files`.
    exog : the VAR's exogenous series. They are kept whatever `columns` says, and even if they look like a clock.
    columns, drop, start, end, dates, transform, transform_of, codes, read, standardize_each : the keys of the
        dataset's entry, which config/README.md describes.

    Returns
    -------
    The "dataset", and the "reading": a "summary" of what was read, "notes" on what was inferred or left out, and
    the "files".
    """
    stage("reading the data")
    fetched = fetched or {"files": files, "companions": [], "notes": []}
    files = fetched["files"]
    notes = list(fetched["notes"])
    _check_files(files, kind)
    if kind == "video":
        reading = {"summary": f"The video {_origin(files)}.", "notes": notes, "files": files}
        return {"dataset": Dataset(files), "reading": reading}

    if columns:
        columns = list(dict.fromkeys([*columns, *exog]))
    if kind == "nifti":
        frames = [_read_image(file, columns) for file in files]
    else:
        frames = _read_tables(files, columns, exog, read or {})
    stated = frames[-1].attrs
    notes += [note for frame in frames for note in frame.attrs.get("notes", [])]
    if dates:
        notes = [note for note in notes if not note.startswith("The time")]  # they are of the rows' numbers
        frames = [with_dates(frame, **dates) for frame in frames]
        notes.append(f"The config dates the rows: one every {dates['every']}, from {cell_text(frames[0].index[0])}.")
    if drop:
        frames = _without(frames, list(map(str, drop)))
        notes.append(f"Left out, as the config says: {some(drop, 20)}.")
    if start is not None or end is not None:
        notes = [note.replace("The times run", "In the file, the times run") for note in notes]
    frames = [between(frame, start, end) for frame in frames]
    names, left_out = _usable_names(frames)
    checked = as_recordings([frame[names] for frame in frames])
    originals = checked.frames()
    notes += [*left_out, *checked.notes]

    used = [*files, *fetched["companions"]]
    known_codes = stated.get("codes") or {}
    if codes:
        used.append(str(Path(files[0]).parent / Path(codes["file"]).expanduser()))
        known_codes = read_codes(Path(used[-1]), codes.get("column"))
    steps = _steps(originals[-1], known_codes, transform, transform_of or {}, exog)
    recordings = [apply_steps(frame, steps) for frame in originals]
    notes += _transform_notes(steps)

    dataset = Dataset(
        files,
        recordings,
        originals[-1],
        steps,
        coordinates=_coordinates(kind),
        sampling_rate=stated.get("sampling_rate"),
        row_name=ROW_NAMES.get(describe(originals[-1].index).partition(";")[0], "row"),
        sources=[str(frame.attrs["file"]) for frame in frames],
    )
    if len(set(dataset.sources)) > 1 and standardize_each:
        notes.append("Each recording was given mean 0 and variance 1, so that differences between them are not fitted.")
        dataset = _standardized(dataset)
    n_missing = sum(int(frame.isna().to_numpy().sum()) for frame in recordings)
    if n_missing:
        notes.append(f"Missing values: {n_missing:,}.")
    reading = {"summary": _summary(dataset, originals), "notes": _at_most(notes), "files": list(dict.fromkeys(used))}
    return {"dataset": dataset, "reading": reading}


def _check_files(files: list[str], kind: str) -> None:
    for file in files:
        if not Path(file).exists():
            raise FileNotFoundError(f"No file matches {file}. A relative path starts from {Path.cwd()}.")
    if kind == "video" and len(files) > 1:
        raise ValueError(f"The path matches {len(files)} files; a video is one file, or one folder of frames.")


def _read_tables(
    files: list[str], columns: list[str] | None, exog: Sequence[str], options: dict[str, Any]
) -> list[pd.DataFrame]:
    keep = [*options.get("keep", []), *exog]
    frames = read_recordings(files, columns=columns, **options | {"keep": keep})
    return [frame.rename(columns=_as_text) for frame in frames]


def _as_text(name: str | int) -> str:
    """A series' name. Those without any are numbered from 1."""
    return name if isinstance(name, str) else str(name + 1)


def _read_image(file: str, columns: list[str] | None) -> pd.DataFrame:
    from lagspec.data.regions import seed_series  # it loads nilearn

    frame = seed_series(file)
    names = list(map(str, columns or frame.columns))
    absent = [name for name in names if name not in frame]
    if absent:
        raise ValueError(f"columns names {some(absent)}, but the seeds are numbered 1 to 264.")
    frame = frame[names]
    frame.attrs["file"] = file
    if len(frame) > 1:  # images state the time between their volumes
        frame.attrs["sampling_rate"] = 1 / float(frame.index[1] - frame.index[0])
    return frame


def _coordinates(kind: str) -> pd.DataFrame | None:
    if kind != "nifti":
        return None
    from lagspec.data.regions import seed_coordinates

    return seed_coordinates()


def _without(frames: list[pd.DataFrame], names: list[str]) -> list[pd.DataFrame]:
    absent = [name for name in names if not any(name in frame for frame in frames)]
    if absent:
        raise ValueError(f"drop names {some(absent)}, but the series are {some(frames[0].columns, 12)}.")
    return [frame.drop(columns=names, errors="ignore") for frame in frames]


def _usable_names(frames: list[pd.DataFrame]) -> tuple[list[str], list[str]]:
    """The series that are in every recording, with enough values in all; and notes on the others."""
    first = frames[0].attrs["file"]
    everywhere = frames[0].columns
    for frame in frames:
        everywhere = everywhere.intersection(frame.columns, sort=False)
        if len(everywhere) < len(frames[0].columns) / 2:
            raise ValueError(
                f"{frame.attrs['file']} does not have the series of {first}; the files must hold the same series."
            )
    notes = []
    partial = sorted({name for frame in frames for name in frame.columns} - set(everywhere))
    if partial:
        notes.append(f"Left out, as they are not in every file: {some(partial, 20)}.")
    counts = np.sum([frame[everywhere].count() for frame in frames], axis=0)
    is_short = counts < FEWEST_VALUES
    if is_short.all():
        raise ValueError(f"{first} has no series with at least {FEWEST_VALUES} values.")
    if is_short.any():
        notes.append(f"Left out, with under {FEWEST_VALUES} values: {some(everywhere[is_short], 20)}.")
    return list(everywhere[~is_short]), notes


def _steps(
    frame: pd.DataFrame,
    codes: dict[str, int],
    transform: Sequence[str] | None,
    exceptions: dict[str, list[str]],
    exog: Sequence[str],
) -> dict[str, Steps]:
    """Each series' transforms. An exogenous trend or dummy has none: its log or its difference is never meant."""
    absent = [name for name in exceptions if name not in frame]
    if absent:
        raise ValueError(f"transform_of names {some(absent)}, but the series are {some(frame.columns)}.")
    if transform is None:
        transform = ["codes"] if codes else []
    own: dict[str, Steps] = {name: () for name in exog if name in frame and _is_fixed(frame[name])}
    own |= {name: tuple(steps) for name, steps in exceptions.items()}
    others = pd.DataFrame(columns=frame.columns.drop(list(own)))
    others.attrs["codes"] = codes
    steps = steps_by_series(others, transform) | own
    return {name: steps[name] for name in frame}


def _is_fixed(series: pd.Series) -> bool:
    return series.nunique() <= 2 or continued(series.to_numpy(float), 1) is not None


def _transform_notes(steps: dict[str, Steps]) -> list[str]:
    counts = pd.Series([", ".join(own) or "none" for own in steps.values()]).value_counts()
    if not any(steps.values()):
        return []
    if len(counts) == 1:
        return [f"Transforms: {counts.index[0]}."]
    return ["Transforms: " + "; ".join(f"{text} ({count} series)" for text, count in counts.items()) + "."]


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
    return f"{len(names)} files ({some(names, 3)})"


def _summary(dataset: Dataset, originals: list[pd.DataFrame]) -> str:
    names = dataset.original.columns
    times = originals[0].index
    rows = f"{sum(map(len, originals)):,} rows"
    if len(originals) > 1:
        rows += f" in {len(originals)} recordings"
    elif times.dtype.kind == "M":
        rows += f" from {cell_text(times[0])} to {cell_text(times[-1])}"
    if dataset.sampling_rate:
        rows += f", sampled at {dataset.sampling_rate:.6g} Hz"
    return f"{len(names)} series ({some(names)}) were read from {_origin(dataset.files)}: {rows}."


def _at_most(notes: list[str]) -> list[str]:
    notes = list(dict.fromkeys(notes))
    if len(notes) <= MOST_NOTES:
        return notes
    half = MOST_NOTES // 2
    return [*notes[:half], f"{len(notes) - 2 * half} more notes of these kinds are not shown.", *notes[-half:]]
