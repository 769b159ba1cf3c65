SIMULATED_FIGURES = [
    "dca_spectrum_error",
    "dca_subspace_distance",
    "dca_information_loss",
    "dca_delayed_loadings",
    "var_low_rank_convergence",
    "var_sparse_low_rank_convergence",
    "var_corollaries",
    "var_tuning",
]
SIMULATED_TABLES = ["var_sparse", "var_sparse_low_rank"]

# These are made only if their source could be had.
REAL_FIGURES = {cohort: [f"dca_adhd_spectrum_{cohort}", f"dca_adhd_prediction_{cohort}"] for cohort in COHORTS}
if "power264" in COHORTS:
    REAL_FIGURES["power264"].append("dca_adhd_compression")
REAL_FIGURES[PRICES] = ["var_sp500"]
REAL_FIGURES["highway"] = ["highway"]
REAL_TABLES = {PRICES: ["var_sp500_scores"], "highway": ["highway"]}
if "aal116" in COHORTS:
    REAL_TABLES["aal116"] = ["dca_adhd_group_edges"]


# Each claim of the papers beside our result.
use rule summarise as scorecard with:
    input:
        STATUSES,
        unpack(lambda wildcards: tables(*available(REAL_FIGURES), *available(REAL_TABLES))),
        **tables(*SIMULATED_FIGURES, *SIMULATED_TABLES),
    output:
        f"{OUT}/scorecard.csv",
    log:
        f"{OUT}/logs/scorecard.log",
    localrule: True
    params:
        job=job("lagspec.papers.scorecard:scorecard", cohorts=COHORTS),


# The page that a reader opens first.
use rule summarise as papers_page with:
    input:
        expand(f"{OUT}/figures/{{name}}.png", name=SIMULATED_FIGURES),
        lambda wildcards: expand(f"{OUT}/figures/{{name}}.png", name=available(REAL_FIGURES)),
        unpack(lambda wildcards: tables(*available(REAL_TABLES))),
        **tables(*SIMULATED_TABLES),
        scorecard=f"{OUT}/scorecard.csv",
    output:
        f"{OUT}/index.html",
    log:
        f"{OUT}/logs/papers_page.log",
    localrule: True
    params:
        job=lambda wildcards: job(
            "lagspec.papers.page:page",
            size=config["size"],
            cohorts=COHORTS,
            figures=SIMULATED_FIGURES + available(REAL_FIGURES),
            missing=[missing_data(source) for source in SOURCES if missing_data(source)],
        ),


# The run's config, versions and checksums.
use rule summarise as papers_record with:
    input:
        statuses=STATUSES,
    output:
        f"{OUT}/run.json",
    log:
        f"{OUT}/logs/papers_record.log",
    localrule: True
    params:
        job=job(
            "lagspec.pipeline.provenance:record",
            config={
                key: config[key] for key in ("simulations", "adhd", "highway", "size", "seed", "sp500_source", "sp500")
            },
            source=provenance.source_hash(),
        ),


rule papers:
    """Every figure and table of both papers."""
    input:
        STATUSES,
        expand(f"{OUT}/tables/{{name}}.{{suffix}}", name=SIMULATED_TABLES, suffix=["md", "tex"]),
        expand(f"{OUT}/figures/{{name}}.{{suffix}}", name=SIMULATED_FIGURES, suffix=["png", "pdf"]),
        lambda wildcards: expand(
            f"{OUT}/figures/{{name}}.{{suffix}}", name=available(REAL_FIGURES), suffix=["png", "pdf"]
        ),
        rules.scorecard.output,
        rules.papers_page.output,
        rules.papers_record.output,


rule check:
    """Fail unless the run is complete and matches results/reference."""
    input:
        rules.papers.input,
    output:
        temp(f"{OUT}/check.txt"),
    log:
        f"{OUT}/logs/check.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=job("lagspec.pipeline.regression:check", results=OUT, accepted="results/reference"),
    script:
        SCRIPT
