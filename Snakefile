from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


# The config is config/config.yaml and its size's grids, overridden by --configfile and --config.
include: "workflow/rules/common.smk"
include: "workflow/rules/simulations.smk"
include: "workflow/rules/real_data.smk"
include: "workflow/rules/papers.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/benchmark.smk"


rule all:
    default_target: True
    input:
        rules.papers.input,
        rules.datasets.input,
