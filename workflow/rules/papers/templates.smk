# What the papers' rules of each kind have in common. These make nothing themselves: each rule in dca.smk and var.smk
# takes one with `use rule`, and adds its own files and function.


rule simulate:
    """A batch of trials at one point of a grid."""
    log:
        f"{OUT}/logs/simulate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
        runtime=10,
    script:
        SCRIPT


rule summarise:
    """A quick step from tables to a table or a page. Each use says `localrule: True`, which Snakemake does not pass on."""
    log:
        f"{OUT}/logs/summarise.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=2,
    script:
        SCRIPT


rule draw:
    """A figure, drawn from its stored table."""
    log:
        f"{OUT}/logs/draw.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=3,
    params:
        caption=caption,
    script:
        SCRIPT
