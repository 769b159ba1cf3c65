CASES = config["benchmark"]["jobs"]
LARGE = config["benchmark"]["large"]
SPEED = "lagspec.benchmarks.speed"

# The function that makes each race's contenders, and each kind of call that has no peer.
RACES = {
    "given_alpha": "lasso:given_alpha",
    "given_alpha_real": "lasso:given_alpha_on_panel",
    "given_radius": "balls:given_radius",
    "low_rank": "balls:given_radius",
    "self_tuned": "self_tuned:lasso",
    "self_tuned_real": "self_tuned:lasso_on_panel",
    "default_to_sparse": "self_tuned:default",
    "group_tuned": "self_tuned:group_lasso",
    "dynamic_pca": "dynamic_pca:given_sizes",
    "robust_pca": "robust_pca:recovery",
    "video": "video:masks",
}
CALLS = {
    "var_fit": "large:var_fit",
    "panel_fit": "large:panel_fit",
    "var_calls": "large:var_calls",
    "group_calls": "large:group_calls",
    "pca_calls": "large:pca_calls",
    "component_calls": "large:component_calls",
    "video_calls": "large:video_calls",
    "analyze": "commands:analyze",
    "workflow": "commands:workflow",
}


rule time_race:
    """lagspec and its peers. A timing takes every core, so that nothing else runs beside it."""
    input:
        lambda w: [fetched(source) for source in timed_sources(w)],
    output:
        "results/benchmark/work/{kind,[a-z_]+}.parquet",
    log:
        "results/benchmark/logs/{kind}.log",
    conda:
        ENVIRONMENT
    threads: ALL_CORES
    resources:
        mem_mb=6000,
        runtime=60,
    params:
        job=lambda w: job(
            f"{SPEED}.timing:run",
            race=f"{SPEED}.{RACES[w.kind.removesuffix('_unseen')]}",
            name=w.kind,
            cases=CASES[w.kind],
            threads=config["benchmark"]["threads"],
        ),
        untracked=lambda w, output: cache(w, output) if timed_sources(w) else {},
    script:
        SCRIPT


use rule time_race as time_calls with:
    output:
        "results/benchmark/work/{kind,[a-z_]+}/{case}.parquet",
    log:
        "results/benchmark/logs/{kind}/{case}.log",
    params:
        job=lambda w: job(
            f"{SPEED}.large:run", calls=f"{SPEED}.{CALLS[w.kind]}", name=w.case, case=LARGE[w.kind][w.case]
        ),
        untracked=lambda w, output: cache(w, output) if timed_sources(w) else {},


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
