from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


# The config is config/config.yaml and its size's grids, overridden by --configfile and --config.
include: "workflow/rules/common.smk"
include: "workflow/rules/papers/common.smk"
include: "workflow/rules/papers/templates.smk"
include: "workflow/rules/papers/downloads.smk"
include: "workflow/rules/papers/dca.smk"
include: "workflow/rules/papers/var.smk"
include: "workflow/rules/papers/page.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/benchmarks.smk"


rule all:
    default_target: True
    input:
        rules.papers.input,
        rules.datasets.input,
