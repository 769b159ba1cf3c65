# workflow.cores would make --cores a must for --report, --unlock and dry runs too.
ALL_CORES = workflow.resource_settings.cores or 1


rule time_job:
    """One job's cases, ours and the peers'. It takes every core, so that nothing else runs."""
    input:
        benchmark_data,
    output:
        "results/benchmark/work/{job}.parquet",
    log:
        "results/benchmark/logs/{job}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=6000,
        runtime=60,
    params:
        job=benchmark_job,
        untracked=cache,
    script:
        SCRIPT


rule time_first_calls:
    """Imports and a first small fit, in a new process."""
    output:
        "results/benchmark/first_calls.csv",
    log:
        "results/benchmark/logs/first_calls.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        job=job("lagspec.studies.benchmark.first_call:first_calls"),
    script:
        SCRIPT


rule benchmark_tables:
    """Every timing, and ours over the fastest peer's."""
    input:
        parts=expand(rules.time_job.output, job=config["benchmark"]["jobs"]),
    output:
        timings="results/benchmark/timings.csv",
        ratios="results/benchmark/ratios.csv",
    log:
        "results/benchmark/logs/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=job("lagspec.studies.benchmark.timing:compare"),
    script:
        SCRIPT


rule benchmark:
    """lagspec timed beside its peers. It is not part of the default run."""
    input:
        rules.time_first_calls.output,
        table=rules.benchmark_tables.output.ratios,
    output:
        "results/benchmark/ratios.png",
    log:
        "results/benchmark/logs/figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=job("lagspec.report.benchmark_figure:ratios"),
    script:
        SCRIPT


rule measure_accuracy:
    """Seeded trials of an estimator with no settings."""
    output:
        "results/accuracy/{job}.csv",
    log:
        "results/accuracy/logs/{job}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        job=accuracy_job,
    script:
        SCRIPT


rule accuracy:
    """The manual's accuracy figures. They are not part of the default run."""
    input:
        expand(rules.measure_accuracy.output, job=config["accuracy"]),
    localrule: True
