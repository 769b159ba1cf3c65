"""A slice of the forecast race, held to its stored numbers, and the two macro jobs held to their bounds."""

import os
from pathlib import Path

import pandas as pd

from lagspec import VAR, read_series
from lagspec.benchmarks.race import forecasts, macro
from lagspec.benchmarks.race.drawing import draw
from lagspec.benchmarks.race.panels import PANELS
from lagspec.data.transforms import apply_steps, steps_by_series
from lagspec.files import read_result, write_result
from lagspec.pipeline.regression import table_differences

EXPECTED = Path(__file__).with_name("expected") / "race.csv"


def test_the_slice_has_not_moved(mirror, tmp_path):
    table = forecasts.gather([forecasts.race(mirror, panel, n_fits=1) for panel in ("markets", "fred_qd_2019")])
    assert len(draw(table).axes) == 3
    if os.environ.get("LAGSPEC_ACCEPT"):
        write_result(table, EXPECTED)
    write_result(table, tmp_path / "new.csv")
    lines = table_differences("race", read_result(tmp_path / "new.csv"), read_result(EXPECTED))
    assert not lines, "\n".join(
        [*lines, "If the change is meant: LAGSPEC_ACCEPT=1 uv run pytest tests/benchmarks -k slice"]
    )


def test_the_rules_race_every_panel(root):
    rules = (root / "workflow/rules/benchmarks/race.smk").read_text()
    assert [name for name in PANELS if f'"{name}"' not in rules] == []


def test_nowcasts_save_a_fifth_of_the_error(reference):
    levels = read_series(reference / "fred_md.csv")
    frame = apply_steps(levels, steps_by_series(levels, ["codes"]))["1960-03":"2019-06"].dropna(axis=1)
    late = frame.columns[levels.iloc[-1][frame.columns].isna()]
    assert len(late) == 10
    assert macro.nowcast_ratios(frame, late, n_fits=1)["error_ratio"].iloc[-1] < 0.8


def test_responses_in_levels_beat_least_squares(mirror):
    ratios = macro.responses(mirror, 20).set_index("series")["error_ratio"]
    assert ratios[["INDPRO", "CPIAUCSL"]].prod() ** 0.5 < 0.9


def test_the_default_finds_diebold_and_yilmaz_s_total(mirror):
    frame = pd.DataFrame(read_series(mirror / "panels/dy2012.rda"))
    assert abs(VAR(lags=4).fit(frame).connectedness(10).total - 12.59) < 1
