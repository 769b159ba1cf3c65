"""Where the workflow's files are: inside an installed package, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
HOME = PACKAGE / "_workflow" if (PACKAGE / "_workflow").exists() else PACKAGE.parents[1]
SNAKEFILE = str(HOME / "Snakefile")
SCRIPT = str(HOME / "workflow" / "scripts" / "call.py")
ENVIRONMENT = str(HOME / "envs" / "lagspec.yaml")
CONFIG = str(HOME / "config" / "config.yaml")
SCHEMA = str(HOME / "workflow" / "schemas" / "config.schema.yaml")
