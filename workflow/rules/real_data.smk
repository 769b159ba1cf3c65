checkpoint fetch:
    """Try for a dataset. The status is written either way, so that the run can go on without it."""
    output:
        f"{OUT}/status/{{source}}.json",
    log:
        f"{OUT}/logs/fetch/{{source}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=120,
    params:
        job=fetch_job,
        untracked=store,
    script:
        SCRIPT


rule data:
    """Only the downloads, as for filling a mirror."""
    input:
        STATUSES,
        lambda wildcards: [fetched(source) for source in REAL_FIGURES],


rule adhd_medians:
    """Each subject's age and median image."""
    input:
        lambda wildcards: fetched(wildcards.cohort),
    output:
        f"{OUT}/work/adhd_{{cohort}}.parquet",
    log:
        f"{OUT}/logs/adhd_medians/{{cohort}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=3000,
        runtime=60,
    params:
        job=medians_job,
        untracked=cache,
    script:
        SCRIPT


rule adhd:
    """The spectrum over age, and prediction from it."""
    input:
        subjects=rules.adhd_medians.output[0],
    output:
        spectrum=table_file("dca_adhd_spectrum_{cohort}"),
        prediction=table_file("dca_adhd_prediction_{cohort}"),
    log:
        f"{OUT}/logs/adhd/{{cohort}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=adhd_job,
    script:
        SCRIPT


rule adhd_compression:
    """Compression of the subjects' own series."""
    input:
        lambda wildcards: fetched("power264"),
    output:
        table_file("dca_adhd_compression"),
    log:
        f"{OUT}/logs/adhd_compression.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=15,
    params:
        job=job("lagspec.studies.adhd:compression", seed=config["seed"], **config["adhd"]["compression"]),
        untracked=cache,
    script:
        SCRIPT


rule sp500:
    """Transition matrices and networks of log returns."""
    input:
        lambda wildcards: fetched("yahoo" if "yahoo" in REAL_FIGURES else "sp500"),
    output:
        coefficients=table_file("var_sp500"),
        stocks=table_file("var_sp500_stocks"),
        scores=table_file("var_sp500_scores"),
        network=table_file("var_sp500_network"),
        changes=table_file("var_sp500_changes"),
    log:
        f"{OUT}/logs/sp500.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        job=sp500_job(),
        untracked=cache,
    script:
        SCRIPT


rule highway:
    """The video's background, scored against the masks."""
    input:
        lambda wildcards: fetched("highway"),
    output:
        scores=table_file("highway"),
        pictures=f"{OUT}/work/highway.npz",
    log:
        f"{OUT}/logs/highway.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=job("lagspec.studies.highway:study", **config["highway"]),
        untracked=cache,
    script:
        SCRIPT
