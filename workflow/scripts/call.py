"""The adapter between every rule and its function."""

import sys
from pathlib import Path

# A conda environment has lagspec's dependencies. The package itself lies beside, or around, this workflow.
home = Path(snakemake.scriptdir).parents[1]
sys.path.append(str(home.parents[1] if home.name == "_workflow" else home / "src"))

from lagspec.pipeline.preloading import run_preloaded  # noqa: E402

run_preloaded(snakemake)
