"""Comparing a run's tables with accepted ones."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from lagspec.files import read_result

# Relative and absolute tolerance. Solvers stop within 1e-6 of their objective, so another BLAS may move a result
# in its fourth digit, or one entry across zero.
USUAL = (1e-3, 1e-7)
BY_COLUMN: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["tpr", "far", "misses_over_zeros", "tpr_sd", "far_sd"], (0, 0.05)),
    "ee_sd": (0, 2e-4),
    "r2": (0, 2e-5),
    "coefficient": (0, 2e-5),
    "nonzero": (0.01, 0),
}
BY_TABLE = {"var_tuning": (5e-3, 0), "highway": (2e-3, 0), "calibration": (1e-2, 1e-4)}
NOT_COMPARED = {"seconds", "ours"}  # timings, and text that repeats the tables' numbers
MOST_REPORTED = 8  # for each table
MOST_LABELS = 6  # columns quoted to say which row moved
NOT_PUBLISHED = ("highway.png", "highway.pdf")  # the video's licence does not cover copies of its frames


def differences(results: Path, accepted: Path, skip: frozenset[str] = frozenset()) -> list[str]:
    """Compare the tables and scorecards of two runs.

    Parameters
    ----------
    results, accepted : the folders of the new run and of the accepted one.
    skip : the names of tables and scorecard items to leave out.

    Returns
    -------
    A line for each number that moved. It is empty if the runs agree.
    """
    tables = {file.relative_to(root) for root in (results, accepted) for file in root.glob("tables/*.csv")}
    names = sorted(name for name in tables if name.stem not in skip)
    lines = []
    for name in [*names, Path("scorecard.csv")]:
        absent = [root for root in (results, accepted) if not (root / name).exists()]
        if absent:
            lines.append(f"{name.stem}: the table is missing from {absent[0]}")
            continue
        new = read_result(results / name)
        old = read_result(accepted / name)
        if name.stem == "scorecard":
            new = _comparable_claims(new, skip)
            old = _comparable_claims(old, skip)
        lines += table_differences(name.stem, new, old)
    return lines


def table_differences(name: str, new: pd.DataFrame, old: pd.DataFrame) -> list[str]:
    """A line for each of the first cells that moved by more than its tolerance, in the table called `name`."""
    if list(new.columns) != list(old.columns):
        return [f"{name}: the columns were {list(old.columns)}, and are {list(new.columns)}"]
    if len(new) != len(old):
        return [f"{name}: it had {len(old)} rows, and has {len(new)}"]
    compared = [column for column in old if column not in NOT_COMPARED]
    labels = [column for column in compared if old[column].dtype.kind != "f"][:MOST_LABELS]
    cells = [(row, column) for column in compared for row in np.flatnonzero(_moved(name, new[column], old[column]))]
    lines = []
    for row, column in cells[:MOST_REPORTED]:
        where = ", ".join(f"{label}={old[label].iloc[row]}" for label in labels)
        before = old[column].iloc[row]
        after = new[column].iloc[row]
        line = f"{name}, row {row + 1} ({where}), column {column}: {before} became {after}"
        if _are_numbers(new[column], old[column]):
            line += f" ({after - before:+.3g})"
        lines.append(line)
    if len(cells) > MOST_REPORTED:
        lines.append(f"{name}: and {len(cells) - MOST_REPORTED} more")
    return lines


def check(results: str, accepted: str) -> str:
    """Raise unless the run in the folder `results` is complete, and agrees with the one in `accepted`."""
    scorecard = read_result(Path(results, "scorecard.csv"))
    absent = scorecard.loc[scorecard["verdict"] == "not run", "item"].unique()
    lines = [f"{item}: not run" for item in absent]
    if not lines:
        lines = differences(Path(results), Path(accepted))
    if lines:
        raise ValueError(f"{results} does not match {accepted}. " + "; ".join(lines))
    return f"{results} matches {accepted}\n"


def accept(results: Path, accepted: Path, with_figures: bool) -> None:
    """Replace the folder `accepted` by the tables of the run in `results`, and perhaps its figures."""
    if (read_result(results / "scorecard.csv")["ours"] == "the data are missing").any():
        raise ValueError(f"{results} lacks a dataset, so it cannot be accepted; see {results / 'index.html'}.")
    patterns = ["scorecard.csv", "tables/*.csv"]
    if with_figures:
        patterns = ["scorecard.csv", "tables/*", "figures/*", "run.json"]
    shutil.rmtree(accepted, ignore_errors=True)
    for pattern in patterns:
        for file in results.glob(pattern):
            if file.is_file() and file.name not in NOT_PUBLISHED:
                target = accepted / file.relative_to(results)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)


def dataset_differences(results: Path, accepted: Path) -> list[str]:
    """Compare each CSV file under `accepted` with the one at the same place under `results`.

    Both are laid out as results/datasets is, or as one dataset's folder. The result has a line for each moved number.
    """
    names = sorted(file.relative_to(accepted) for file in accepted.rglob("*.csv"))
    if not names:
        raise ValueError(f"{accepted} holds no CSV file. Copy the tables that you accept into it.")
    lines = []
    for name in names:
        if (results / name).exists():
            lines += table_differences(name.as_posix(), read_result(results / name), read_result(accepted / name))
        else:
            lines.append(f"{name.as_posix()}: the table is missing from {results}")
    return lines


def check_datasets(results: str, accepted: str) -> str:
    """Raise unless `dataset_differences` finds none between these two folders. It is the function of a user's rule."""
    lines = dataset_differences(Path(results), Path(accepted))
    if lines:
        raise ValueError(f"{results} does not match {accepted}. " + "; ".join(lines))
    return f"{results} matches {accepted}\n"


def accept_datasets(results: Path, accepted: Path) -> None:
    """Replace each CSV file under `accepted` by the one at the same place under `results`."""
    for file in accepted.rglob("*.csv"):
        shutil.copyfile(results / file.relative_to(accepted), file)


def _comparable_claims(scorecard: pd.DataFrame, skip: frozenset[str]) -> pd.DataFrame:
    rests_on_timing = scorecard["claim"].str.startswith("Timing")
    return scorecard[~rests_on_timing & ~scorecard["item"].isin(skip)]


def _are_numbers(new: pd.Series, old: pd.Series) -> bool:
    return new.dtype.kind in "if" and old.dtype.kind in "if"


def _moved(table: str, new: pd.Series, old: pd.Series) -> np.ndarray:
    after = new.to_numpy()
    before = old.to_numpy()
    if not _are_numbers(new, old):
        return (after != before) & ~(pd.isna(after) & pd.isna(before))
    relative, absolute = _tolerance(table, old)
    return ~np.isclose(after, before, relative, absolute, equal_nan=True)


def _tolerance(table: str, column: pd.Series) -> tuple[float, float]:
    if column.name in BY_COLUMN:
        return BY_COLUMN[column.name]
    if column.dtype.kind == "i":
        return (0, 0)
    return BY_TABLE.get(table, USUAL)
