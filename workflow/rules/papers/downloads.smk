checkpoint fetch:
    """Try for a dataset. The status is written either way, so that the run can go on without it."""
    output:
        f"{OUT}/status/{{source}}.json",
    log:
        f"{OUT}/logs/fetch/{{source}}.log",
    priority: LONG_JOB
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=120,
    params:
        # The attempt's number rises after a failure, and that change makes the next run try again.
        job=lambda wildcards: job(
            "lagspec.papers.downloads:fetch",
            source=wildcards.source,
            attempt=ATTEMPTS[wildcards.source],
            **{key: config["sp500"][key] for key in ("start", "end") if wildcards.source == "yahoo"},
        ),
        untracked=store,
    script:
        SCRIPT


rule data:
    """Only the downloads, as for filling a mirror."""
    input:
        STATUSES,
        lambda wildcards: [fetched(source) for source in SOURCES],
