# workflow.cores would make --cores a must for --report, --unlock and dry runs too.
ALL_CORES = workflow.resource_settings.cores or 1
CASES = config["benchmark"]["jobs"]
THREADS = config["benchmark"]["threads"]


rule race:
    """What the races below have in common. Each takes every core, so that nothing else runs while it is timed."""
    log:
        "results/benchmark/logs/race.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=6000,
        runtime=60,
    script:
        SCRIPT


use rule race as race_given_alpha with:
    output:
        "results/benchmark/work/given_alpha.parquet",
    log:
        "results/benchmark/logs/given_alpha.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.lasso:given_alpha",
            name="given_alpha",
            cases=CASES["given_alpha"],
            threads=THREADS,
        ),


use rule race as race_given_radius with:
    output:
        "results/benchmark/work/given_radius.parquet",
    log:
        "results/benchmark/logs/given_radius.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.balls:given_radius",
            name="given_radius",
            cases=CASES["given_radius"],
            threads=THREADS,
        ),


use rule race as race_low_rank with:
    output:
        "results/benchmark/work/low_rank.parquet",
    log:
        "results/benchmark/logs/low_rank.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.balls:given_radius",
            name="low_rank",
            cases=CASES["low_rank"],
            threads=THREADS,
        ),


use rule race as race_self_tuned with:
    output:
        "results/benchmark/work/self_tuned.parquet",
    log:
        "results/benchmark/logs/self_tuned.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.lasso:self_tuned",
            name="self_tuned",
            cases=CASES["self_tuned"],
            threads=THREADS,
        ),


use rule race as race_dynamic_pca with:
    output:
        "results/benchmark/work/dynamic_pca.parquet",
    log:
        "results/benchmark/logs/dynamic_pca.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.dynamic_pca:given_sizes",
            name="dynamic_pca",
            cases=CASES["dynamic_pca"],
            threads=THREADS,
        ),


use rule race as race_robust_pca with:
    input:
        lambda wildcards: [fetched("highway") for case in CASES["robust_pca"] if "frames" in case],
    output:
        "results/benchmark/work/robust_pca.parquet",
    log:
        "results/benchmark/logs/robust_pca.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.robust_pca:recovery",
            name="robust_pca",
            cases=CASES["robust_pca"],
            threads=THREADS,
        ),
        untracked=cache,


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
        job=job("lagspec.benchmarks.speed.first_call:first_calls"),
    script:
        SCRIPT


rule benchmark_tables:
    """Every timing, and ours over the fastest peer's."""
    input:
        parts=expand("results/benchmark/work/{race}.parquet", race=CASES),
    output:
        timings="results/benchmark/timings.csv",
        ratios="results/benchmark/ratios.csv",
    log:
        "results/benchmark/logs/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=job("lagspec.benchmarks.speed.ratios:compare"),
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
        job=job("lagspec.benchmarks.speed.drawing:draw"),
    script:
        SCRIPT
