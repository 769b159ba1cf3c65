rule simulate:
    """A batch of trials at one point of a grid."""
    input:
        unpack(pilot_table),
    output:
        f"{OUT}/trials/{{simulation}}/{{point}}/{{first}}-{{last}}.parquet",
    log:
        f"{OUT}/logs/simulate/{{simulation}}/{{point}}/{{first}}-{{last}}.log",
    group:
        simulation_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    params:
        job=simulation_job,
    script:
        SCRIPT


rule summarise:
    """The means and spread behind a table or figure."""
    input:
        batches=batch_files,
    output:
        table_file("{table}"),
    log:
        f"{OUT}/logs/summarise/{{table}}.log",
    wildcard_constraints:
        table="|".join(catalogue.SUMMARIES),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    params:
        job=summary_job,
    script:
        SCRIPT
