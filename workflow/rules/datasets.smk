rule dataset_download:
    """A dataset's URL or tickers, into the cache."""
    output:
        f"{OWN}/work/download.json",
    log:
        f"{OWN}/logs/download.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=120,
    params:
        job=lambda w: (
            job("lagspec.analyses.download:download", **entries.settings(entry(w), "url", "sha256", "companions"))
            if "url" in entry(w)
            else job("lagspec.analyses.download:prices", **entries.settings(entry(w), "tickers", "start", "end"))
        ),
        retry=lambda w: "tickers" in entry(w) and yahoo_stamp(w),
        untracked=store,
    script:
        SCRIPT


rule dataset_prepare:
    """Read, select and transform."""
    input:
        own_source,
        unpack(downloaded),
    output:
        dataset=f"{OWN}/work/dataset.pkl",
        reading=f"{OWN}/work/reading.json",
    log:
        f"{OWN}/logs/prepare.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        job=lambda w: job(
            "lagspec.analyses.prepare:prepare",
            files=entries.local_files(entry(w)) or own_source(w),
            kind=entries.kind_of(entry(w)),
            **entries.reading_settings(entry(w)),
        ),
        # The files are stamped, not listed as inputs, so that an absent one fails this job and not the whole run.
        data=lambda w: data_stamp(entries.watched_files(entry(w))),
    script:
        SCRIPT


rule dataset_overview:
    """The page's account of what was read, with a chart of every series."""
    input:
        dataset=rules.dataset_prepare.output.dataset,
        reading=rules.dataset_prepare.output.reading,
    output:
        directory(f"{OWN}/as-read"),
    log:
        f"{OWN}/logs/overview.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
        runtime=10,
    params:
        job=job("lagspec.analyses.overview:section"),
    script:
        SCRIPT


rule dataset_analyse:
    """Fit and evaluate one analysis."""
    input:
        dataset=rules.dataset_prepare.output.dataset,
    output:
        f"{OWN}/work/{{analysis}}.pkl",
    log:
        f"{OWN}/logs/{{analysis}}.log",
    # A VAR takes longest, and is the first to be refused for want of memory.
    priority: lambda w: LONG_JOB if w.analysis in ("var", *entries.OF_THE_VAR) else 0
    conda:
        ENVIRONMENT
    threads: analysis_threads
    resources:
        mem_mb=8000,
        runtime=120,
    params:
        job=lambda w: job(f"lagspec.analyses.{w.analysis}.analysis:analyse", **entries.options_of(entry(w), w.analysis)),
    script:
        SCRIPT


rule dataset_section:
    """An analysis's tables, figures and text, from its stored result."""
    input:
        result=rules.dataset_analyse.output[0],
    output:
        report(
            directory(f"{OWN}/{{analysis}}"),
            patterns=["{name}.png"],
            caption="../report/section.rst",
            category="{dataset}",
            labels={"analysis": "{analysis}", "name": "{name}"},
        ),
    log:
        f"{OWN}/logs/{{analysis}}_section.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        job=lambda w: job(f"lagspec.analyses.{w.analysis}.section:section"),
    script:
        SCRIPT


rule dataset_record:
    """The dataset's config, versions and checksums."""
    input:
        reading=rules.dataset_prepare.output.reading,
    output:
        f"{OWN}/run.json",
    log:
        f"{OWN}/logs/record.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    params:
        job=lambda w: job("lagspec.pipeline.provenance:record", config=entry(w), source=provenance.source_hash()),
    script:
        SCRIPT


rule dataset_page:
    """The dataset's page."""
    input:
        rules.dataset_record.output,
        stored_results,
        lambda w: [*downloaded(w).values(), *own_source(w)],
        sections=lambda w: [f"results/datasets/{w.dataset}/as-read", *section_folders(w)],
    output:
        f"{OWN}/index.html",
    log:
        f"{OWN}/logs/page.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=lambda w: job("lagspec.pipeline.folders:page", name=w.dataset),
    script:
        SCRIPT


rule datasets:
    """The user's datasets, without the papers."""
    input:
        expand(rules.dataset_page.output, dataset=config["datasets"]),


rule examples:
    """The example datasets of config/examples.yaml."""
    input:
        expand(rules.dataset_page.output, dataset=config["examples"]),
