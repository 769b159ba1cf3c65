# workflow.cores would make --cores a must for --report, --unlock and dry runs too.
ALL_CORES = workflow.resource_settings.cores or 1
CASES = config["benchmark"]["jobs"]
LARGE = config["benchmark"]["large"]
THREADS = config["benchmark"]["threads"]


rule time_job:
    """What the timings below have in common. Each takes every core, so that nothing else runs while it is timed."""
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


use rule time_job as time_given_alpha with:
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


use rule time_job as time_given_radius with:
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


use rule time_job as time_low_rank with:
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


use rule time_job as time_self_tuned with:
    output:
        "results/benchmark/work/self_tuned.parquet",
    log:
        "results/benchmark/logs/self_tuned.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.self_tuned:lasso",
            name="self_tuned",
            cases=CASES["self_tuned"],
            threads=THREADS,
        ),


use rule time_job as time_group_tuned with:
    output:
        "results/benchmark/work/group_tuned.parquet",
    log:
        "results/benchmark/logs/group_tuned.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.self_tuned:group_lasso",
            name="group_tuned",
            cases=CASES["group_tuned"],
            threads=THREADS,
        ),


use rule time_job as time_dynamic_pca with:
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


use rule time_job as time_robust_pca with:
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


use rule time_job as time_video with:
    input:
        lambda wildcards: fetched("highway"),
    output:
        "results/benchmark/work/video.parquet",
    log:
        "results/benchmark/logs/video.log",
    params:
        job=job(
            "lagspec.benchmarks.speed.timing:run",
            race="lagspec.benchmarks.speed.video:masks",
            name="video",
            cases=CASES["video"],
            threads=THREADS,
        ),
        untracked=cache,


# Large inputs, with no peer.


use rule time_job as time_var_fit with:
    output:
        "results/benchmark/work/var_fit/{case}.parquet",
    log:
        "results/benchmark/logs/var_fit/{case}.log",
    params:
        job=lambda wildcards: job(
            "lagspec.benchmarks.speed.large:run",
            calls="lagspec.benchmarks.speed.large:var_fit",
            name=wildcards.case,
            case=LARGE["var_fit"][wildcards.case],
        ),


use rule time_job as time_var_calls with:
    output:
        "results/benchmark/work/var_calls/{case}.parquet",
    log:
        "results/benchmark/logs/var_calls/{case}.log",
    params:
        job=lambda wildcards: job(
            "lagspec.benchmarks.speed.large:run",
            calls="lagspec.benchmarks.speed.large:var_calls",
            name=wildcards.case,
            case=LARGE["var_calls"][wildcards.case],
        ),


use rule time_job as time_pca_calls with:
    output:
        "results/benchmark/work/pca_calls/{case}.parquet",
    log:
        "results/benchmark/logs/pca_calls/{case}.log",
    params:
        job=lambda wildcards: job(
            "lagspec.benchmarks.speed.large:run",
            calls="lagspec.benchmarks.speed.large:pca_calls",
            name=wildcards.case,
            case=LARGE["pca_calls"][wildcards.case],
        ),


use rule time_job as time_video_calls with:
    input:
        lambda wildcards: fetched("highway"),
    output:
        "results/benchmark/work/video_calls/{case}.parquet",
    log:
        "results/benchmark/logs/video_calls/{case}.log",
    params:
        job=lambda wildcards: job(
            "lagspec.benchmarks.speed.large:run",
            calls="lagspec.benchmarks.speed.large:video_calls",
            name=wildcards.case,
            case=LARGE["video_calls"][wildcards.case],
        ),
        untracked=cache,


use rule summarise as large_inputs with:
    input:
        parts=[f"results/benchmark/work/{kind}/{case}.parquet" for kind in LARGE for case in LARGE[kind]],
    output:
        "results/benchmark/large_inputs.csv",
    log:
        "results/benchmark/logs/large_inputs.log",
    params:
        job=job("lagspec.benchmarks.speed.large:gather"),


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
        rules.large_inputs.output,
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
