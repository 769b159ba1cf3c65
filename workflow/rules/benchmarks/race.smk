RACE_PANELS = [
    "fred_md_2019",
    "fred_md_2023",
    "fred_qd_2019",
    "fred_qd_2023",
    "markets",
    "transformer",
    "indices",
    "wind",
]


rule race_panel:
    """Forecasts of one real panel, against a well-chosen autoregression."""
    input:
        lambda wildcards: fetched("panels"),
    output:
        "results/race/work/{panel}.parquet",
    log:
        "results/race/logs/{panel}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        job=lambda wildcards: job("lagspec.benchmarks.race.forecasts:race", panel=wildcards.panel),
        untracked=cache,
    script:
        SCRIPT


use rule race_panel as race_nowcasts with:
    output:
        "results/race/nowcasts.csv",
    log:
        "results/race/logs/nowcasts.log",
    params:
        job=job("lagspec.benchmarks.race.macro:nowcasts"),
        untracked=cache,


use rule race_panel as race_responses with:
    output:
        "results/race/responses.csv",
    log:
        "results/race/logs/responses.log",
    params:
        job=job("lagspec.benchmarks.race.macro:responses", trials=100),
        untracked=cache,


use rule summarise as race_table with:
    input:
        parts=expand(rules.race_panel.output, panel=RACE_PANELS),
    output:
        "results/race/race.csv",
    log:
        "results/race/logs/table.log",
    params:
        job=job("lagspec.benchmarks.race.forecasts:gather"),


rule race:
    """How the default forecasts real data. It is not part of the default run."""
    input:
        rules.race_nowcasts.output,
        rules.race_responses.output,
        table=rules.race_table.output[0],
    output:
        png="results/race/race.png",
        pdf="results/race/race.pdf",
    log:
        "results/race/logs/figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        job=job("lagspec.benchmarks.race.drawing:draw"),
    script:
        SCRIPT
