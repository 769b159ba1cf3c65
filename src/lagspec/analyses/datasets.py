"""A user's dataset, from its files to transformed recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd

from lagspec.checks import some
from lagspec.data.download import Pin, Store, Unavailable
from lagspec.data.prices import yahoo_prices
from lagspec.data.table import read_series
from lagspec.data.transforms import Steps, apply_steps, steps_by_series
from lagspec.files import write_result

FEWEST_VALUES = 10


@dataclass(frozen=True)
class Dataset:
    """What an analysis receives.

    Attributes
    ----------
    recordings : the transformed series, one frame for each file, all with the same columns.
    files : where they came from. A video has files and no recordings.
    original, steps, shift, scale : the last recording as read, and the way from it to `recordings[-1]`.
    coordinates : x, y and z of each series, for brain images.
    """

    files: list[str]
    recordings: list[pd.DataFrame] = field(default_factory=list)
    original: pd.DataFrame | None = None
    steps: dict[str, Steps] = field(default_factory=dict)
    shift: pd.Series | float = 0.0
    scale: pd.Series | float = 1.0
    coordinates: pd.DataFrame | None = None


def download(
    store: dict[str, Any], url: str = "", sha256: str = "", tickers: Sequence[str] = (), start: str = "", end: str = ""
) -> dict[str, Any]:
    """Bring a URL, or Yahoo's prices, into the cache. Return the file, and notes for the page."""
    place = Store(**store)
    if url:
        name = Path(unquote(urlsplit(url).path)).name.lstrip(".") or "data.csv"
        return {"files": [str(place.fetch(Pin(f"datasets/{sha256[:16].lower()}/{name}", sha256, url)))], "notes": []}
    path = Path(place.cache, "datasets", f"yahoo-{sha256}.parquet")
    prices = pd.read_parquet(path) if path.exists() else None
    if not place.offline and (prices is None or prices.isna().all().any()):
        write_result(prices := yahoo_prices(tickers, start, end), path)
    if prices is None:
        raise Unavailable(f"{path} is missing, and offline is set, so Yahoo was not asked for {some(tickers)}.")
    failed = prices.columns[prices.isna().all()]
    return {
        "files": [str(path)],
        "notes": [f"Yahoo failed or was rate-limited for {some(failed, 50)}."] * bool(len(failed)),
    }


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
    """The dataset, and an account of what was read and what was left out."""
    files, notes = (fetched["files"], list(fetched["notes"])) if fetched else (files, [])
    if absent := [file for file in files if not Path(file).exists()]:
        raise FileNotFoundError(f"No file matches {absent[0]}. A relative path starts from {Path.cwd()}.")
    if kind == "video" and len(files) > 1:
        raise ValueError(f"The path matches {len(files)} files; a video is one file, or one folder of frames.")
    source = Path(files[0]).name if len(files) == 1 else f"{len(files)} files ({some(Path(f).name for f in files)})"
    if kind == "video":
        return {
            "dataset": Dataset(files),
            "reading": {"summary": f"The video {source}.", "notes": notes, "files": files},
        }
    originals = [_between(_read(file, kind, columns, read or {}), start, end, file) for file in files]
    notes += dict.fromkeys(note for frame in originals for note in frame.attrs.get("notes", []))
    names = _usable_names(originals, files, notes)
    if transform is None:
        transform = ["codes"] if originals[-1].attrs.get("codes") else []
    steps = steps_by_series(originals[-1][names], transform)
    recordings = [apply_steps(frame[names], steps) for frame in originals]
    if transform:
        notes.append(f"Transforms: {', '.join(transform)}.".replace("codes", "those of the file's own row of codes"))
    shift, scale = 0.0, 1.0
    if len(files) > 1 and standardize_each:
        notes.append("Each recording was given mean 0 and variance 1, so that differences between them are not fitted.")
        for k, frame in enumerate(recordings):
            shift, scale = frame.mean(), frame.std().where(frame.max() > frame.min(), 1)
            recordings[k] = (frame - shift) / scale
    if n_missing := sum(int(frame.isna().to_numpy().sum()) for frame in recordings):
        notes.append(f"{n_missing} values are missing.")
    times, n_rows = recordings[0].index, sum(map(len, recordings))
    span = f", from {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}" if len(files) == 1 and times.dtype.kind == "M" else ""
    summary = f"{len(names)} series ({some(names)}) and {n_rows} rows{span}, from {source}."
    dataset = Dataset(files, recordings, originals[-1][names], steps, shift, scale, _coordinates(kind))
    return {"dataset": dataset, "reading": {"summary": summary, "notes": notes[:40], "files": files}}


def _read(file: str, kind: str, columns: list[str] | None, options: dict[str, Any]) -> pd.DataFrame:
    if kind == "table":
        frame = read_series(file, columns=columns, **options)
        # Names are text from here on; series without any are numbered from 1.
        return frame.rename(columns=lambda name: name if isinstance(name, str) else str(name + 1))
    from lagspec.data.regions import seed_series

    frame = seed_series(file)
    if absent := [name for name in map(str, columns or []) if name not in frame]:
        raise ValueError(f"columns names {some(absent)}, but the seeds are numbered 1 to 264.")
    return frame[list(map(str, columns))] if columns else frame


def _coordinates(kind: str) -> pd.DataFrame | None:
    if kind != "nifti":
        return None
    from lagspec.data.regions import seed_coordinates

    return seed_coordinates()


def _between(frame: pd.DataFrame, start: Any, end: Any, file: str) -> pd.DataFrame:
    if start is None and end is None:
        return frame
    try:
        convert = str if frame.index.dtype.kind == "M" else float
        kept = frame.loc[None if start is None else convert(start) : None if end is None else convert(end)]
    except (TypeError, ValueError):
        raise ValueError(f"{file}: start {start} and end {end} are not times like {frame.index[0]}.") from None
    if kept.empty:
        raise ValueError(
            f"{file} runs from {frame.index[0]} to {frame.index[-1]}, and has no row from {start} to {end}."
        )
    return kept


def _usable_names(frames: list[pd.DataFrame], files: list[str], notes: list[str]) -> list[str]:
    """The series that are in every file, with enough values in all."""
    everywhere = frames[0].columns
    for frame, file in zip(frames[1:], files[1:], strict=True):
        if len(everywhere := everywhere.intersection(frame.columns, sort=False)) < len(frames[0].columns) / 2:
            raise ValueError(f"{file} does not have the series of {files[0]}; the files must hold the same series.")
    if partial := sorted({name for frame in frames for name in frame.columns} - set(everywhere)):
        notes.append(f"Left out, as they are not in every file: {some(partial, 20)}.")
    counts = np.sum([frame[everywhere].notna().sum() for frame in frames], axis=0)
    if (counts < FEWEST_VALUES).all():
        raise ValueError(f"{files[0]} has no series with at least {FEWEST_VALUES} values.")
    if (counts < FEWEST_VALUES).any():
        notes.append(f"Left out, with under {FEWEST_VALUES} values: {some(everywhere[counts < FEWEST_VALUES], 20)}.")
    return list(everywhere[counts >= FEWEST_VALUES])
