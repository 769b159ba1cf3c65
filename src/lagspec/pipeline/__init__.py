"""What the Snakemake rules call. `SNAKEFILE`, `SCRIPT` and `job` also serve a user's own Snakefile."""

from lagspec.pipeline.home import SCRIPT, SNAKEFILE
from lagspec.pipeline.jobs import job

__all__ = ["SCRIPT", "SNAKEFILE", "job"]
