# The paths and input functions that the papers' rules share.
import json
from pathlib import Path

from lagspec.papers import grids
from lagspec.pipeline import provenance
from lagspec.pipeline.fingerprint import data_stamp
from lagspec.pipeline.jobs import ERROR, job

OUT = f"results/{config['size']}"
BATCH = "{point}/{first}-{last}"
SIMULATIONS = config["simulations"]
COHORTS = config["adhd"]["cohorts"]
PRICES = {"pinned": "sp500", "yahoo": "yahoo"}[config["sp500_source"]]
SOURCES = [*COHORTS, PRICES, "highway"]
STATUSES = expand(f"{OUT}/status/{{source}}.json", source=SOURCES)
LONG_JOB = 1  # the priority of a long job and of those that it waits for; begun last, it would leave other cores idle
FETCHABLE = [*SOURCES, "panels"]  # only the benchmarks need the real panels


wildcard_constraints:
    cohort="|".join(COHORTS),
    first=r"\d+",
    last=r"\d+",
    source="|".join(FETCHABLE),
    table=r"\w+",


def trials(trial, name, grid, seed):
    """The job that runs the function `trial` for one batch of a grid. `name` labels its random numbers."""

    def batch_job(wildcards):
        batch = grids.batch_settings(grid, wildcards.point, wildcards.first, wildcards.last)
        return job("lagspec.papers.trials:run_batch", trial=trial, name=name, seed=seed, **batch)

    return batch_job


def batches(*names):
    """The files of every batch of these simulations."""
    return [f"{OUT}/trials/{name}/{label}.parquet" for name in names for label in grids.batch_labels(SIMULATIONS[name])]


def figure(name):
    """A figure's PNG, which also goes into Snakemake's report, and its PDF."""
    png = report(
        f"{OUT}/figures/{name}.png", caption="../../report/caption.rst", category="Papers", labels={"name": name}
    )
    return {"png": png, "pdf": f"{OUT}/figures/{name}.pdf"}


def caption(wildcards, output):
    """A figure's caption, for Snakemake's report. Taking `output` keeps a new wording from redrawing the figure."""
    from lagspec.papers.contents import exhibits

    return exhibits(COHORTS)[Path(output.png).stem].caption


def read_status(source):
    """What the last attempt to fetch a source recorded, or None."""
    path = Path(f"{OUT}/status/{source}.json")
    if path.exists():
        return json.loads(path.read_text("utf-8"))
    return None


def attempt_number(source):
    """The last attempt's number while its files are at hand, and otherwise the next number."""
    status = read_status(source)
    if status is None:
        return 1
    last = status.get("attempt", 0)
    is_cached = all(Path(config["data_cache"], file).exists() for file in status["files"])
    if status["missing"] or status.get("retry") or not is_cached:
        return last + 1
    return last


# Fixed before any job runs, so that one run makes at most one attempt.
ATTEMPTS = {source: attempt_number(source) for source in FETCHABLE}


def missing_data(source):
    """Why a source could not be had, or None. Snakemake waits here until its fetch has run."""
    checkpoints.fetch.get(source=source)
    return read_status(source)["missing"]


def fetched(source):
    """The status file of a source that must be there."""
    message = missing_data(source)
    if message:
        raise SystemExit(f"{ERROR}{message}")
    return f"{OUT}/status/{source}.json"


def available(names_by_source):
    """The names that are listed under the sources which could be had."""
    return [name for source, names in names_by_source.items() if not missing_data(source) for name in names]


def not_run():
    """The messages of the fetches that have failed."""
    statuses = [read_status(source) for source in SOURCES]
    return [status["missing"] for status in statuses if status and status["missing"]]


def tables(*names):
    """These tables' files, by name."""
    return {name: f"{OUT}/tables/{name}.csv" for name in names}
