rule calibrate:
    """The seeded runs of one method on one design."""
    output:
        "results/calibration/work/{area}/{scenario}.parquet",
    log:
        "results/calibration/logs/{area}/{scenario}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        job=lambda wildcards: job(
            "lagspec.benchmarks.calibration.table:run_one",
            scenarios=f"lagspec.benchmarks.calibration.{wildcards.area}:SCENARIOS",
            chosen=wildcards.scenario,
            trials=config["calibration"]["trials"],
        ),
    script:
        SCRIPT


# Every design crossed with every rate that is promised on it.
use rule summarise as calibration_table with:
    input:
        parts=scenario_files,
    output:
        "results/calibration/calibration.csv",
    log:
        "results/calibration/logs/table.log",
    params:
        job=job("lagspec.benchmarks.calibration.table:gather"),


rule calibration:
    """Whether the promised rates hold on awkward designs. It is not part of the default run."""
    input:
        table=rules.calibration_table.output[0],
    output:
        png="results/calibration/calibration.png",
        pdf="results/calibration/calibration.pdf",
    log:
        "results/calibration/logs/figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        job=job("lagspec.benchmarks.calibration.drawing:draw"),
    script:
        SCRIPT
