"""What the functions of a user's rules may return."""

import json

import pandas as pd

SNAKEFILE = """
from lagspec.pipeline import SCRIPT, SNAKEFILE, job

module lagspec:
    snakefile: SNAKEFILE
    config: config

use rule * from lagspec

rule source_mine:
    output: "results/datasets/{dataset}/mine.csv"
    params: job=lambda w: job("mine.rules:source", kind=w.dataset)
    script: SCRIPT

rule totals:
    input: dataset="results/datasets/days/work/dataset.pkl"
    output: totals="totals.json"
    params: job=job("mine.rules:totals")
    script: SCRIPT
"""
RULES = """
import numpy as np
import pandas as pd
from .helper import TIMES

def source(kind):
    return pd.DataFrame({"a": np.sin(np.arange(20.0))}, TIMES[kind])

def totals(dataset):
    return {"first": str(dataset.original.index[0].date()), "rows": len(dataset.original)}
"""
HELPER = """
import pandas as pd
TIMES = {"days": pd.date_range("2020-03-01", periods=20), "years": range(1990, 2010)}
"""


def test_dates_and_dicts_are_kept_and_a_helper_is_watched(project):
    folder = project.folder
    (folder / "mine").mkdir()
    for name, text in {"Snakefile": SNAKEFILE, "mine/rules.py": RULES, "mine/helper.py": HELPER}.items():
        (folder / name).write_text(text)
    project.command[-1] = "Snakefile"
    config = {"datasets": {"days": {"source": "mine"}, "years": {"source": "mine"}}}
    targets = ["totals.json", "results/datasets/years/mine.csv"]
    project.run(*targets, config=config)
    assert json.loads((folder / "totals.json").read_text()) == {"first": "2020-03-01", "rows": 20}
    assert pd.read_csv(folder / targets[1])["time"].tolist() == list(range(1990, 2010))
    (folder / "mine/helper.py").write_text(HELPER + "# an edit")
    assert {"totals.json", "years/mine.csv"} <= project.pending(*targets, config=config)
