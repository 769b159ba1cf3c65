from snakemake.utils import min_version, validate

from lagspec.pipeline.config import ConfigError, check_config, check_repeated_keys, completed, explained
from lagspec.pipeline.home import CONFIG
from lagspec.pipeline.jobs import ERROR

min_version("9.27")


# The config/config.yaml beside this file, wherever it is run. --configfile and --config override it.
configfile: CONFIG


try:
    check_repeated_keys(workflow.configfiles)
    config = completed(config)
    with explained():
        validate(config, "workflow/schemas/config.schema.yaml")
    check_config(config)
except ConfigError as error:
    raise SystemExit(f"{ERROR}{error}") from None


report: "workflow/report/workflow.rst"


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
