"""ADHD-200 controls, each reduced to an age and the median of every region's series."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagspec.data.download import pinned

Scan = tuple[str, float, pd.DataFrame]  # subject, age, series


def medians(cohort: str, cache: str, folder: str | None = None) -> pd.DataFrame:
    """A row for each subject: subject, age, and the median of each region that every subject has."""
    scans = (
        folder_scans(folder) if folder else nilearn_scans(cache) if cohort == "nilearn" else pinned_scans(cache, cohort)
    )
    rows = [
        {"subject": subject, "age": age, **dict(zip(map(str, series.columns), np.median(series, axis=0), strict=True))}
        for subject, age, series in scans
    ]
    return pd.DataFrame(rows).dropna(axis=1).sort_values("subject", ignore_index=True)


def pinned_scans(cache: str, cohort: str) -> Iterator[Scan]:
    """`aal116` or `power264`. The ID column has three spellings, and IDs have lost their leading zeros."""
    files = [Path(cache, pin.file) for pin in pinned(f"adhd200/{cohort}/")]
    tables = [pd.read_csv(file) for file in files if file.suffix == ".csv"]
    people = pd.concat(
        table.rename(columns={table.columns[0]: "subject"})[["subject", "Age", "DX"]] for table in tables
    )
    ages = people[people["DX"] == 0].drop_duplicates("subject").set_index("subject")["Age"]
    scans = {int(re.findall(r"\d{7}", file.name)[0]): file for file in files if file.suffix != ".csv"}
    return (
        (f"{subject:07d}", ages[subject], _regions(scans[subject])) for subject in sorted(scans.keys() & ages.index)
    )


def nilearn_scans(cache: str, fetch: Callable[..., Any] | None = None) -> Iterator[Scan]:
    """The controls among the 40 subjects of nilearn's `fetch_adhd`, with their confounds regressed out."""
    from nilearn.datasets import fetch_adhd

    from lagspec.data.regions import seed_series

    data = (fetch or fetch_adhd)(n_subjects=40, data_dir=str(Path(cache, "nilearn")), verbose=0)
    people = pd.DataFrame(data["phenotypic"]).set_index("Subject")  # its rows are not in the order of the images
    scans = {
        int(Path(image).name[:7]): (image, noise) for image, noise in zip(data["func"], data["confounds"], strict=True)
    }
    return (
        (f"{subject:07d}", people.loc[subject, "age"], seed_series(image, pd.read_csv(noise, sep="\t").to_numpy()))
        for subject, (image, noise) in scans.items()
        if people.loc[subject, "adhd"] == 0
    )


def folder_scans(folder: str) -> Iterator[Scan]:
    """NIfTI images in a folder whose `participants.csv` has the columns `file` and `age`."""
    from lagspec.data.regions import seed_series

    people = pd.read_csv(listing := Path(folder, "participants.csv"))
    if not {"file", "age"} <= set(people.columns) or people["age"].dtype.kind not in "if" or people["age"].hasnans:
        raise ValueError(f"{listing} needs the columns file and age, with a number for every age.")
    return ((file, age, seed_series(Path(folder, file))) for file, age in people[["file", "age"]].to_numpy())


def _regions(path: Path) -> pd.DataFrame:
    """Regions numbered from 1. A .1D file has a header and two columns of labels."""
    lines = path.read_text().splitlines()
    values = np.loadtxt([line.split("\t", 2)[2] for line in lines[1:]] if path.suffix == ".1D" else lines)
    return pd.DataFrame(values, columns=np.arange(1, values.shape[1] + 1))
