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
BY_TABLE = {"var_tuning": (5e-3, 0), "highway": (2e-3, 0)}
NOT_COMPARED = {"seconds", "ours"}  # timings, and text that repeats the tables' numbers
MOST_REPORTED = 8  # for each table
NOT_PUBLISHED = ("highway.png", "highway.pdf")  # the video's licence does not cover copies of its frames


def differences(results: Path, accepted: Path, skip: frozenset[str] = frozenset()) -> list[str]:
    """A line for each number that moved. `skip` names the tables and scorecard items to leave out."""
    names = {file.relative_to(root) for root in (results, accepted) for file in root.glob("tables/*.csv")}
    lines = []
    for name in [*sorted(name for name in names if name.stem not in skip), Path("scorecard.csv")]:
        if absent := [root for root in (results, accepted) if not (root / name).exists()]:
            lines.append(f"{name.stem}: the table is missing from {absent[0]}")
            continue
        new, old = read_result(results / name), read_result(accepted / name)
        if name.stem == "scorecard":
            new, old = (t[~t["claim"].str.startswith("Timing") & ~t["item"].isin(skip)] for t in (new, old))
        found = _compare(name.stem, new, old)
        lines += found[:MOST_REPORTED] + [f"{name.stem}: and {len(found) - MOST_REPORTED} more"] * (
            len(found) > MOST_REPORTED
        )
    return lines


def check(results: str, accepted: str) -> str:
    """Raise unless the run is complete and agrees with the accepted one."""
    scorecard = read_result(Path(results, "scorecard.csv"))
    absent = scorecard.loc[scorecard["verdict"] == "not run", "item"].unique()
    if lines := [f"{item}: not run" for item in absent] or differences(Path(results), Path(accepted)):
        raise ValueError(f"{results} does not match {accepted}. " + "; ".join(lines))
    return f"{results} matches {accepted}\n"


def accept(results: Path, accepted: Path, with_figures: bool) -> None:
    """Make a run's tables, and perhaps its figures, the accepted ones."""
    if (read_result(results / "scorecard.csv")["ours"] == "the data are missing").any():
        raise ValueError(f"{results} lacks a dataset, so it cannot be accepted; see {results / 'index.html'}.")
    shutil.rmtree(accepted, ignore_errors=True)
    for pattern in ("scorecard.csv", *(("tables/*", "figures/*", "run.json") if with_figures else ("tables/*.csv",))):
        for file in results.glob(pattern):
            if file.is_file() and file.name not in NOT_PUBLISHED:
                (target := accepted / file.relative_to(results)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)


def _compare(name: str, new: pd.DataFrame, old: pd.DataFrame) -> list[str]:
    if list(new.columns) != list(old.columns):
        return [f"{name}: the columns were {list(old.columns)}, and are {list(new.columns)}"]
    if len(new) != len(old):
        return [f"{name}: it had {len(old)} rows, and has {len(new)}"]
    labels, lines = [column for column in old if old[column].dtype.kind != "f" and column not in NOT_COMPARED][:6], []
    for column in (column for column in old if column not in NOT_COMPARED):
        after, before = new[column].to_numpy(), old[column].to_numpy()
        if is_numeric := after.dtype.kind in "if" and before.dtype.kind in "if":
            relative, absolute = BY_COLUMN.get(
                column, BY_TABLE.get(name, USUAL) if before.dtype.kind == "f" else (0, 0)
            )
            moved = ~np.isclose(after, before, relative, absolute, equal_nan=True)
        else:
            moved = (after != before) & ~(pd.isna(after) & pd.isna(before))
        for row in np.flatnonzero(moved)[:1000]:
            where = ", ".join(f"{label}={old[label].iloc[row]}" for label in labels)
            change = f" ({after[row] - before[row]:+.3g})" if is_numeric else ""
            lines.append(f"{name}, row {row + 1} ({where}), column {column}: {before[row]} became {after[row]}{change}")
    return lines
