rule figure:
    """One figure, drawn from its stored table."""
    input:
        unpack(figure_inputs),
    output:
        png=report(
            f"{OUT}/figures/{{figure}}.png",
            caption="../report/caption.rst",
            category="Papers",
            labels={"name": "{figure}"},
        ),
        pdf=f"{OUT}/figures/{{figure}}.pdf",
    log:
        f"{OUT}/logs/figure/{{figure}}.log",
    group:
        "figures"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=3,
    params:
        job=lambda wildcards: job(catalogue.drawn_by(wildcards.figure)),
        caption=lambda wildcards, output: caption(wildcards.figure),
    script:
        SCRIPT


rule typeset:
    """A table as Markdown and LaTeX."""
    input:
        table=table_file("{table}"),
    output:
        md=f"{OUT}/tables/{{table}}.md",
        tex=f"{OUT}/tables/{{table}}.tex",
    log:
        f"{OUT}/logs/typeset/{{table}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=job("lagspec.report.text:typeset"),
    script:
        SCRIPT


rule scorecard:
    """Each claim of the papers beside our result."""
    input:
        STATUSES,
        unpack(scored_tables),
    output:
        f"{OUT}/scorecard.csv",
    log:
        f"{OUT}/logs/scorecard.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=job("lagspec.report.scorecard:scorecard", cohorts=config["adhd"]["cohorts"]),
    script:
        SCRIPT


rule papers_page:
    """The page that a reader opens first."""
    input:
        figure_files,
        unpack(shown_tables),
        scorecard=rules.scorecard.output[0],
    output:
        f"{OUT}/index.html",
    log:
        f"{OUT}/logs/papers_page.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=papers_page_job,
    script:
        SCRIPT


rule papers_record:
    """The run's config, versions and checksums."""
    input:
        statuses=STATUSES,
    output:
        f"{OUT}/run.json",
    log:
        f"{OUT}/logs/papers_record.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=papers_record_job(),
    script:
        SCRIPT


rule papers:
    """Every figure and table of both papers."""
    input:
        STATUSES,
        expand(rules.typeset.output, table=catalogue.COMPARISONS),
        # Named here too, so that they need not wait for the downloads.
        expand(rules.figure.output, figure=catalogue.CURVES),
        figure_files,
        rules.scorecard.output,
        rules.papers_page.output,
        rules.papers_record.output,


rule check:
    """Fail unless the run is complete and matches results/reference."""
    input:
        rules.papers.input,
    output:
        temp(f"{OUT}/check.txt"),
    log:
        f"{OUT}/logs/check.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=job("lagspec.pipeline.regression:check", results=OUT, accepted="results/reference"),
    script:
        SCRIPT
