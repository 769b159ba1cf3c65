import hashlib
import time

from lagspec.pipeline import entries, provenance
from lagspec.pipeline.config import BUILT_IN, ConfigError, load_config, store_settings
from lagspec.pipeline.fingerprint import data_stamp
from lagspec.pipeline.home import ENVIRONMENT, SCRIPT
from lagspec.pipeline.jobs import ERROR, errors_since, job

try:
    config = load_config(config)
except ConfigError as error:
    raise SystemExit(f"{ERROR}{error}") from None

BEGAN = time.time()
OWN = "results/datasets/{dataset}"


wildcard_constraints:
    analysis="|".join(BUILT_IN),
    dataset=r"\w[\w.-]*",


def store(wildcards, output):
    """Where data come from does not change them. Taking `output` keeps Snakemake from tracking this param."""
    return {"store": store_settings(config)}


def cache(wildcards, output):
    return {"cache": config["data_cache"]}


def keep_going(wildcards):
    """Imply --keep-going where there are datasets, so that a broken one does not cost the others their results.

    This is an input function because Snakemake makes its execution settings only after parsing.
    """
    if config["datasets"] and workflow.execution_settings:
        workflow.execution_settings.keep_going = True
    return []


def entry(wildcards):
    if wildcards.dataset not in config["datasets"]:
        raise SystemExit(f"{ERROR}The config has no dataset named {wildcards.dataset!r}.")
    return config["datasets"][wildcards.dataset]


def extension_output(wildcards, kind, name, file):
    """A file that a rule in the user's own Snakefile makes."""
    if not workflow.is_rule(f"{kind}_{name}"):
        known = f"; lagspec has {', '.join(BUILT_IN)}" if kind == "analysis" else ""
        raise SystemExit(
            f"{ERROR}datasets.{wildcards.dataset}: no rule {kind}_{name} defines the {kind} {name!r}{known}."
        )
    return f"results/datasets/{wildcards.dataset}/{file}"


def download_job(wildcards):
    settings = {key: entry(wildcards)[key] for key in ("url", "sha256") if key in entry(wildcards)}
    if not settings:
        settings = {key: entry(wildcards)[key] for key in ("tickers", "start", "end")}
        settings["sha256"] = hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
    return job("lagspec.analyses.datasets:download", **settings)


def downloaded(wildcards):
    is_remote = "url" in entry(wildcards) or "tickers" in entry(wildcards)
    return {"fetched": f"results/datasets/{wildcards.dataset}/work/download.json"} if is_remote else {}


def own_source(wildcards):
    name = entry(wildcards).get("source")
    return [extension_output(wildcards, "source", name, f"{name}.csv")] if name else []


def prepare_job(wildcards):
    settings, files = entry(wildcards), entries.local_files(entry(wildcards))
    keys = ("columns", "start", "end", "transform", "read", "standardize_each")
    chosen = {key: settings[key] for key in keys if key in settings}
    call = job(
        "lagspec.analyses.datasets:prepare",
        files=files or own_source(wildcards),
        kind=entries.kind_of(settings),
        **chosen,
    )
    # The files are stamped, not listed as inputs, so that an absent one fails this job and not the whole run.
    return {**call, "data": data_stamp(files)}


def section_folders(wildcards):
    return [
        (
            f"results/datasets/{wildcards.dataset}/{name}"
            if name in BUILT_IN
            else extension_output(wildcards, "analysis", name, name)
        )
        for name in entries.analyses_of(entry(wildcards))
    ]


def closing_words():
    return [*errors_since(BEGAN), *(f"Not run: {message}" for message in not_run())]


onsuccess:
    for line in closing_words():
        logger.warning(line)


onerror:
    for line in closing_words():
        logger.error(line)
