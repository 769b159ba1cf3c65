import hashlib
import json
import time
from pathlib import Path

from lagspec.pipeline import catalogue, entries, provenance
from lagspec.pipeline.config import BUILT_IN, ConfigError, load_config, store_settings
from lagspec.pipeline.fingerprint import data_stamp
from lagspec.pipeline.home import ENVIRONMENT, SCRIPT
from lagspec.pipeline.jobs import ERROR, errors_since, job
from lagspec.report.captions import caption

try:
    config = load_config(config)
except ConfigError as error:
    raise SystemExit(f"{ERROR}{error}") from None

BEGAN = time.time()
OUT = f"results/{config['size']}"
OWN = "results/datasets/{dataset}"
CACHE = config["data_cache"]
REAL_FIGURES = catalogue.real_figures(config)
STATUSES = [f"{OUT}/status/{source}.json" for source in REAL_FIGURES]


wildcard_constraints:
    analysis="|".join(BUILT_IN),
    cohort="|".join(config["adhd"]["cohorts"]),
    dataset=r"\w[\w.-]*",
    figure=r"\w+",
    first=r"\d+",
    last=r"\d+",
    simulation="|".join(catalogue.TRIALS),
    source="|".join(REAL_FIGURES),
    table=r"\w+",


def read_status(path):
    return json.loads(Path(path).read_text("utf-8"))


def forget_failed_fetches():
    """Make this run try again for data that were missing, or that have since left the cache."""
    for path in filter(Path.exists, map(Path, STATUSES)):
        status = read_status(path)
        if status["missing"] or not all(Path(CACHE, file).exists() for file in status["files"]):
            path.unlink()


if workflow.is_main_process:
    forget_failed_fetches()


def store(wildcards, output):
    """Where data come from does not change them. Taking `output` keeps Snakemake from tracking this param."""
    return {"store": store_settings(config)}


def cache(wildcards, output):
    return {"cache": CACHE}


def missing_data(source):
    return read_status(checkpoints.fetch.get(source=source).output[0])["missing"]


def fetched(source):
    """The status file of a source that must be there."""
    if message := missing_data(source):
        raise SystemExit(f"{ERROR}{message}")
    return f"{OUT}/status/{source}.json"


def not_run():
    return [message for path in STATUSES if Path(path).exists() and (message := read_status(path)["missing"])]


def table_file(name):
    return f"{OUT}/tables/{name}.csv"


def simulation_job(wildcards):
    name, *batch = (wildcards[key] for key in ("simulation", "point", "first", "last"))
    return job("lagspec.papers.trials:run_batch", **catalogue.batch_settings(config, name, *batch))


def simulation_group(wildcards):
    """Other simulations wait for the pilot, so it cannot be submitted with them."""
    return "pilot" if wildcards.simulation == "fnsl_pilot" else "simulations"


def pilot_table(wildcards):
    return {"pilot": table_file("fnsl_pilot")} if wildcards.simulation == "var_sparse_low_rank" else {}


def batch_files(wildcards):
    names = catalogue.SUMMARIES[wildcards.table][0]
    return [f"{OUT}/trials/{n}/{batch}.parquet" for n in names for batch in catalogue.batches(config["simulations"][n])]


def summary_job(wildcards):
    if wildcards.table in catalogue.COMPARISONS:
        return job("lagspec.papers.trials:comparison")
    return job("lagspec.papers.trials:spread", metrics=catalogue.SUMMARIES[wildcards.table][1])


def fetch_job(wildcards):
    period = {key: config["sp500"][key] for key in ("start", "end") if wildcards.source == "yahoo"}
    return job("lagspec.data.sources:fetch", source=wildcards.source, **period)


def medians_job(wildcards):
    folder = config["adhd"]["nifti_folder"] if wildcards.cohort == "nifti" else None
    call = job("lagspec.data.adhd:medians", cohort=wildcards.cohort, folder=folder)
    return {**call, "data": data_stamp([folder] if folder else [])}


def adhd_job(wildcards):
    settings = {key: config["adhd"][key] for key in ("splits", "sigma", "q", "s", "cutoff", "n_frequencies")}
    return job("lagspec.studies.adhd:study", cohort=wildcards.cohort, seed=config["seed"], **settings)


def sp500_job():
    is_live = "yahoo" in REAL_FIGURES
    name = "yahoo_{start}_{end}.parquet".format(**config["sp500"]) if is_live else "stockdata.rda"
    return job("lagspec.studies.sp500:study", file=f"sp500/{name}", density=config["sp500"]["density"])


def figure_inputs(wildcards):
    extras = {
        "var_sp500": {"stocks": table_file("var_sp500_stocks"), "scores": table_file("var_sp500_scores")},
        "highway": {"pictures": f"{OUT}/work/highway.npz"},
    }
    return {"table": table_file(wildcards.figure), **extras.get(wildcards.figure, {})}


def figure_names():
    """The figures whose data could be had."""
    real = [name for source, names in REAL_FIGURES.items() if not missing_data(source) for name in names]
    return sorted([*catalogue.CURVES, *real], key=lambda name: not name.startswith("dca"))


def shown_tables(wildcards):
    names = [*catalogue.COMPARISONS, *["var_sp500_scores"] * ("var_sp500" in figure_names())]
    return {name: table_file(name) for name in names}


def scored_tables(wildcards):
    return {**{name: table_file(name) for name in figure_names()}, **shown_tables(wildcards)}


def figure_files(wildcards):
    return expand(f"{OUT}/figures/{{name}}.{{suffix}}", name=figure_names(), suffix=["png", "pdf"])


def papers_page_job(wildcards):
    missing = [message for source in REAL_FIGURES if (message := missing_data(source))]
    return job("lagspec.report.pages:papers_page", size=config["size"], figures=figure_names(), missing=missing)


def papers_record_job():
    settings = {
        key: value
        for key, value in config.items()
        if key not in ("datasets", "benchmark", "accuracy", "data_cache", "data_mirror", "offline")
    }
    return job("lagspec.pipeline.provenance:record", config=settings, source=provenance.source_hash())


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


def analysis_job(wildcards):
    return job(f"lagspec.studies.{wildcards.analysis}_analysis:analyse", **entry(wildcards).get(wildcards.analysis, {}))


def section_folders(wildcards):
    return [
        (
            f"results/datasets/{wildcards.dataset}/{name}"
            if name in BUILT_IN
            else extension_output(wildcards, "analysis", name, name)
        )
        for name in entries.analyses_of(entry(wildcards))
    ]


def benchmark_data(wildcards):
    return [fetched("highway")] if any("frames" in case for case in config["benchmark"]["jobs"][wildcards.job]) else []


def benchmark_job(wildcards):
    trial, cases = catalogue.BENCHMARKS[wildcards.job], config["benchmark"]["jobs"][wildcards.job]
    settings = {"name": wildcards.job, "cases": cases, "threads": config["benchmark"]["threads"]}
    return job("lagspec.studies.benchmark.timing:run", trial=f"lagspec.studies.benchmark.{trial}", **settings)


def accuracy_job(wildcards):
    studies, name = "lagspec.studies.benchmark.accuracy", wildcards.job
    return job(f"{studies}:run_cases", trial=f"{studies}:{name}", name=name, **config["accuracy"][name])


def closing_words():
    return [*errors_since(BEGAN), *(f"Not run: {message}" for message in not_run())]


onsuccess:
    for line in closing_words():
        logger.warning(line)


onerror:
    for line in closing_words():
        logger.error(line)
