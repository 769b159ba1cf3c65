"""The controls of ADHD-200, as series of brain regions, from each of the places that hold them."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning, some
from lagspec.data.download import Store, Unavailable, pinned

CONTROL = 0  # the diagnosis code of a typically developing child
NILEARN_SUBJECTS = 40  # all that `fetch_adhd` has
NILEARN_PHENOTYPES = "nilearn/adhd/ADHD200_40subs_motion_parameters_and_phenotypics.csv"


class Scan(NamedTuple):
    """One subject's name, age in years, and series of shape (n_times, n_regions)."""

    subject: str
    age: float
    series: pd.DataFrame


def medians(cohort: str, cache: str, folder: str | None = None) -> pd.DataFrame:
    """Reduce each subject of a cohort to an age and the median of every region's series.

    Parameters
    ----------
    cohort : {"aal116", "power264", "nilearn", "nifti"}
    cache : str
        The folder into which the cohort has been fetched.
    folder : str, optional
        The user's images, for the cohort "nifti".

    Returns
    -------
    DataFrame, shape (n_subjects, 2 + n_regions)
        The columns subject and age, and one for each region that every subject has.
    """
    if folder:
        scans = folder_scans(folder)
    elif cohort == "nilearn":
        scans = nilearn_scans(cache)
    else:
        scans = pinned_scans(cache, cohort)

    rows = []
    for scan in scans:
        regions = scan.series.median().rename(str)
        rows.append({"subject": scan.subject, "age": scan.age, **regions})
    table = pd.DataFrame(rows).sort_values("subject", ignore_index=True)

    incomplete = table.columns[table.isna().any()]
    if len(incomplete):
        warnings.warn(f"Left out the regions that some subject lacks: {some(incomplete)}.", DataWarning, stacklevel=2)
    return table.drop(columns=incomplete)


def pinned_scans(cache: str, cohort: str) -> Iterator[Scan]:
    """The controls of the cohort "aal116" or "power264", which has been fetched into `cache`, in order of ID."""
    tables = []
    files = {}
    for pin in pinned(f"adhd200/{cohort}/"):
        file = Path(cache, pin.file)
        if file.suffix == ".csv":
            tables.append(pd.read_csv(file, index_col=0))  # the sites spell the ID column in three ways
        else:
            files[_subject_number(file)] = file

    people = pd.concat(table[["Age", "DX"]] for table in tables)
    ages = people.loc[people["DX"] == CONTROL, "Age"]
    ages = ages[~ages.index.duplicated()]
    for number in sorted(files.keys() & ages.index):
        yield Scan(_subject_id(number), ages[number], _read_regions(files[number]))


def fetch_nilearn(store: Store) -> None:
    """Bring the images of nilearn's `fetch_adhd` into the cache, from the mirror or else through nilearn.

    Raises
    ------
    Unavailable
        If some file cannot be had.
    """
    absent = _absent_nilearn_file(store)
    if absent is None:
        return
    advice = f"Copy nilearn's folder adhd into {Path(store.cache, 'nilearn')}."
    if store.offline:
        raise Unavailable(f"{absent} is missing: no mirror has it, and offline is set. {advice}")

    from nilearn.datasets import fetch_adhd

    try:
        fetch_adhd(n_subjects=NILEARN_SUBJECTS, data_dir=str(Path(store.cache, "nilearn")))
    except OSError as error:
        raise Unavailable(f"nilearn could not fetch its ADHD images ({error}). {advice}") from error


def nilearn_scans(cache: str) -> Iterator[Scan]:
    """The controls of nilearn's `fetch_adhd`, at the 264 seeds, with their confounds regressed out.

    The images must be in `cache` already; nothing is downloaded.
    """
    from nilearn.datasets import fetch_adhd

    from lagspec.data.regions import seed_series

    absent = _absent_nilearn_file(Store(cache))
    if absent is not None:
        raise Unavailable(f"{Path(cache, absent)} is missing. Fetch the cohort nilearn again.")
    files = fetch_adhd(n_subjects=NILEARN_SUBJECTS, data_dir=str(Path(cache, "nilearn")), verbose=0)
    people = _nilearn_people(cache)
    for image, confounds_file in zip(files["func"], files["confounds"], strict=True):
        number = _subject_number(Path(image))
        if people.loc[number, "adhd"] == CONTROL:
            confounds = pd.read_csv(confounds_file, sep="\t").to_numpy()  # tabs, in spite of the suffix
            yield Scan(_subject_id(number), people.loc[number, "age"], seed_series(image, confounds))


def folder_scans(folder: str) -> Iterator[Scan]:
    """NIfTI images at the 264 seeds, from a folder whose ``participants.csv`` has the columns file and age."""
    from lagspec.data.regions import seed_series

    listing = Path(folder, "participants.csv")
    people = pd.read_csv(listing).reindex(columns=["file", "age"])
    people["age"] = pd.to_numeric(people["age"], errors="coerce")
    if people.empty or people.isna().any(axis=None):
        raise ValueError(f"{listing} needs the columns file and age, with a file and a number in every row.")
    for file, age in people.itertuples(index=False):
        yield Scan(file, age, seed_series(Path(folder, file)))


def _nilearn_people(cache: str) -> pd.DataFrame:
    """The table that `fetch_adhd` caches. The one it returns lacks ten subjects in 0.13, and has text IDs in 0.14."""
    return pd.read_csv(Path(cache, NILEARN_PHENOTYPES), index_col="Subject")


def _absent_nilearn_file(store: Store) -> str | None:
    """The first file that `fetch_adhd` would download, if any."""
    if not store.has(NILEARN_PHENOTYPES):
        return NILEARN_PHENOTYPES
    for subject in map(_subject_id, _nilearn_people(store.cache).index):
        for ending in ("rest_tshift_RPI_voreg_mni.nii.gz", "regressors.csv"):
            file = f"nilearn/adhd/data/{subject}/{subject}_{ending}"
            if not store.has(file):
                return file
    return None


def _subject_number(file: Path) -> int:
    """The ID in a file's name, as the tables have it: without its leading zeros."""
    return int(re.findall(r"\d{7}", file.name)[0])


def _subject_id(number: int) -> str:
    return f"{number:07d}"


def _read_regions(path: Path) -> pd.DataFrame:
    """A text file of series, with the regions numbered from 1."""
    lines = path.read_text().splitlines()
    if path.suffix == ".1D":  # a header, and two columns of labels
        lines = [line.split("\t", 2)[2] for line in lines[1:]]
    values = np.loadtxt(lines)
    return pd.DataFrame(values, columns=np.arange(1, values.shape[1] + 1))
