rule measure_accuracy:
    """Seeded trials of an estimator with no settings."""
    output:
        "results/accuracy/{study}.csv",
    log:
        "results/accuracy/logs/{study}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        job=lambda wildcards: job(
            "lagspec.benchmarks.accuracy:run_cases",
            trial=f"lagspec.benchmarks.accuracy:{wildcards.study}",
            name=wildcards.study,
            **config["accuracy"][wildcards.study],
        ),
    script:
        SCRIPT


rule accuracy:
    """The manual's accuracy figures. They are not part of the default run."""
    input:
        expand(rules.measure_accuracy.output, study=config["accuracy"]),
    localrule: True
