# The names that all rules share, and the input functions of the datasets' rules.
import time

from lagspec.pipeline import entries, provenance
from lagspec.pipeline.config import store_settings
from lagspec.pipeline.fingerprint import data_stamp
from lagspec.pipeline.home import ENVIRONMENT, SCRIPT
from lagspec.pipeline.jobs import ERROR, errors_since, job
from lagspec.pipeline.preloading import start_server

BEGAN = time.time()
OWN = "results/datasets/{dataset}"
# workflow.cores would make --cores a must for --report, --unlock and dry runs too.
ALL_CORES = workflow.resource_settings.cores or 1
SERVERS = []  # a server ends when nothing holds it any longer


wildcard_constraints:
    analysis="|".join(entries.ANALYSES),
    dataset=r"\w[\w.-]*",


def store(wildcards, output):
    """Where data come from does not change them. Taking `output` keeps Snakemake from tracking this param."""
    return {"store": store_settings(config)}


def cache(wildcards, output):
    """The folder of downloads, which is not tracked either."""
    return {"cache": config["data_cache"]}


def entry(wildcards):
    """The dataset's entry in the config."""
    known = config["examples"] | config["datasets"]
    if wildcards.dataset not in known:
        raise SystemExit(f"{ERROR}The config has no dataset named {wildcards.dataset!r}.")
    return known[wildcards.dataset]


def analysis_threads(wildcards):
    """Small analyses are mostly start-up, and run side by side. A large one shares its work among the cores."""
    return min(ALL_CORES, entries.useful_threads(entry(wildcards)))


def downloaded(wildcards):
    """The record of the dataset's download, if it needs one."""
    if "url" in entry(wildcards) or "tickers" in entry(wildcards):
        return {"fetched": f"{OWN}/work/download.json".format(**wildcards)}
    return {}


def own_source(wildcards):
    """The table that a user's rule source_<name> writes, if the entry names one."""
    name = entry(wildcards).get("source")
    if name is None:
        return []
    if not workflow.is_rule(f"source_{name}"):
        raise SystemExit(f"{ERROR}datasets.{wildcards.dataset}: no rule source_{name} defines the source {name!r}.")
    return [f"{OWN}/{name}.csv".format(**wildcards)]


def section_folders(wildcards):
    """A folder for each analysis: one of lagspec's, or one that a user's rule analysis_<name> writes."""
    names = entries.analyses_of(entry(wildcards))
    for name in names:
        if name not in entries.ANALYSES and not workflow.is_rule(f"analysis_{name}"):
            raise SystemExit(
                f"{ERROR}datasets.{wildcards.dataset}: no rule analysis_{name} defines the analysis {name!r}; "
                f"lagspec has {', '.join(entries.ANALYSES)}."
            )
    return [f"{OWN}/{name}".format(**wildcards) for name in names]


def stored_results(wildcards):
    """The results behind the sections. A job that fails loses its own, and the page must not be made without it."""
    names = [name for name in entries.analyses_of(entry(wildcards)) if name in entries.ANALYSES]
    return [f"{OWN}/work/{name}.pkl".format(**wildcards) for name in ["dataset", *names]]


def yahoo_stamp(wildcards):
    """A text that changes whenever the cache lacks prices that Yahoo may now have."""
    from lagspec.data.yahoo import retry_stamp

    return retry_stamp(config["data_cache"], **entries.settings(entry(wildcards), "tickers", "start", "end"))


def closing_words():
    """What went wrong in this run, said again below Snakemake's many messages."""
    return [*errors_since(BEGAN), *(f"Not run: {message}" for message in not_run())]


onstart:
    # On a cluster or in its own environment, a job must run where Snakemake puts it.
    if workflow.local_exec and not workflow.deployment_settings.deployment_method:
        SERVERS.append(start_server())


onsuccess:
    for line in closing_words():
        logger.warning(line)


onerror:
    for line in closing_words():
        logger.error(line)
