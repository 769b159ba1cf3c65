"""What an analysis receives."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """A user's data, read, selected and transformed.

    Attributes
    ----------
    files
        Where the data came from. A video has files and no recordings.
    recordings
        The transformed series, as frames of shape (n_times, n_series) that all have the same columns.
    original
        The last recording as it was read.
    steps
        Each series' transforms, such as ("log", "diff").
    shift, scale
        `recordings[-1] * scale + shift` is `original` after its steps.
    coordinates
        The x, y and z of each series, for brain images.
    sampling_rate
        Rows a second, where the files state it.
    row_name
        What a row is called in a sentence, such as "month".
    sources
        Each recording's file.
    """

    files: list[str]
    recordings: list[pd.DataFrame] = field(default_factory=list)
    original: pd.DataFrame = field(default_factory=pd.DataFrame)
    steps: dict[str, tuple[str, ...]] = field(default_factory=dict)
    shift: pd.Series | float = 0.0
    scale: pd.Series | float = 1.0
    coordinates: pd.DataFrame | None = None
    sampling_rate: float | None = None
    row_name: str = "row"
    sources: list[str] = field(default_factory=list)
