"""The `lagspec` command: a thin front to the packaged workflow."""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from lagspec.pipeline.config import LONGEST_NAME, load_config
from lagspec.pipeline.entries import local_files
from lagspec.pipeline.home import HOME, SNAKEFILE
from lagspec.pipeline.jobs import ERROR, errors_since

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE]
ACCEPTED = {"smoke": "tests/expected", "paper": "results/reference"}
INTERRUPTED = 130  # the shell's status for Ctrl-C


def main(argv: list[str] | None = None) -> int:
    """Run the command line `argv`, by default the program's own, and return its exit status."""
    parser = _parser()
    options, rest = parser.parse_known_args(argv)
    if rest and options.command is analyze:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        return options.command(options, rest)
    except (ValueError, OSError, yaml.YAMLError) as error:
        print(f"{ERROR}{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def reproduce(options: argparse.Namespace, arguments: list[str]) -> int:
    """Run the workflow in this folder, writing to results/."""
    place = ["--cores", "all"]
    if options.slurm:
        place = ["--workflow-profile", str(HOME / "workflow/profiles/slurm")]
    # The user's options come last, so they win; the flags between keep a target from being read as a value.
    return subprocess.call([*SNAKEMAKE, *place, "--keep-going", "--rerun-incomplete", *arguments])


def analyze(options: argparse.Namespace, _: list[str]) -> int:
    """Analyse one dataset, and print where its page is."""
    entry = _entry(options)
    files = local_files(entry)
    for file in files:
        if not Path(file).exists():
            raise FileNotFoundError(f"No file matches {file}.")
    name = options.name or _name_for(files)
    config = {"datasets": {name: entry}}
    load_config(config)
    page = Path("results/datasets", name, "index.html")
    began = time.time()
    subject = Path(files[0]).resolve().name if len(files) == 1 else f"{len(files)} files"
    print(f"Analysing {subject} ...", file=sys.stderr)
    with TemporaryDirectory() as folder:
        file = str(Path(folder, "config.yaml"))
        Path(file).write_text(yaml.safe_dump(config), "utf-8")
        command = [*SNAKEMAKE, str(page), "--rerun-incomplete", "--cores", options.cores, "--configfile", file]
        done = subprocess.run(command, stderr=None if options.verbose else subprocess.PIPE, text=True, check=False)
    if done.returncode:
        print("\n".join(errors_since(began)) or done.stderr or "", file=sys.stderr)
        return 1
    print(page.resolve())
    return 0


def _entry(options: argparse.Namespace) -> dict[str, Any]:
    """The config entry that the command line stands for."""
    entry: dict[str, Any] = {"path": options.file}
    for key in ("columns", "start", "end", "transform", "analyses"):
        if getattr(options, key):
            entry[key] = getattr(options, key)
    for setting in options.set:
        keys, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, such as var.lags=2, not {setting!r}.")
        *parents, key = keys.split(".")
        place = entry
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = _value(text)
    return entry


def _value(text: str) -> Any:
    """A setting as YAML reads it, except that a lone mark, such as the separator `,`, is itself."""
    if len(text) == 1 and not text.isdecimal():
        return text
    return yaml.safe_load(text)


def _name_for(files: list[str]) -> str:
    """A dataset's name, from its one file or from the folder of several."""
    first = Path(files[0]).resolve()
    stem = first.parent.name
    if len(files) == 1:
        stem = first.name.removesuffix(".gz").rsplit(".", 1)[0]
    return re.sub(r"[^\w-]+", "_", stem).strip("_-")[:LONGEST_NAME] or "data"


def accept(options: argparse.Namespace, arguments: list[str]) -> int:
    """In a checkout: run a size, and make its numbers the expected ones."""
    from lagspec.pipeline import regression

    if Path.cwd().resolve() != HOME.resolve():
        raise ValueError("accept works at the top of a checkout of lagspec.")
    status = subprocess.call([*SNAKEMAKE, "papers", "--cores", "all", "--config", f"size={options.size}", *arguments])
    if status:
        return status
    results = Path("results", options.size)
    accepted = Path(ACCEPTED[options.size])
    print(*regression.differences(results, accepted) or ["No number moved."], sep=os.linesep)
    regression.accept(results, accepted, with_figures=options.size == "paper")
    print(f"{accepted} now holds these results.")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lagspec", description="Dynamic PCA, structured VARs and robust PCA, as a workflow."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(function: Any, examples: str) -> argparse.ArgumentParser:
        style = argparse.RawDescriptionHelpFormatter
        command = commands.add_parser(
            function.__name__,
            help=function.__doc__,
            description=function.__doc__,
            epilog=examples,
            formatter_class=style,
            allow_abbrev=False,
        )
        command.set_defaults(command=function)
        return command

    command = add(
        reproduce,
        "Other arguments go to Snakemake, which uses all cores unless told otherwise:\n"
        "  lagspec reproduce                                   both papers\n"
        "  lagspec reproduce --config size=smoke               a quick check\n"
        "  lagspec reproduce datasets --configfile mine.yaml   your datasets only",
    )
    command.add_argument("--slurm", action="store_true", help="submit the jobs to Slurm")
    command = add(
        analyze,
        "examples:\n"
        "  lagspec analyze prices.csv --transform log diff\n"
        "  lagspec analyze 'subjects/*.1D' --analyses dca --set dca.sampling_rate=0.5\n"
        "  lagspec analyze clip.avi",
    )
    command.add_argument(
        "file", nargs="+", metavar="FILE", help="a table, NIfTI image, video or folder; or one file for each subject"
    )
    command.add_argument("--name", help="the folder under results/datasets/ (default: from the file's name)")
    command.add_argument("--columns", nargs="+", metavar="NAME", help="the series to use (default: all)")
    command.add_argument("--start", help="the first date to use")
    command.add_argument("--end", help="the last date to use")
    command.add_argument(
        "--transform", nargs="+", choices=["log", "diff", "codes"], help="in order (default: FRED-MD's codes, if any)"
    )
    command.add_argument(
        "--analyses", nargs="+", choices=["var", "dca", "background"], help="default: all that suit the data"
    )
    command.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="any key of a datasets entry, as in read.dayfirst=true",
    )
    command.add_argument("--cores", default="all", help="default: all")
    command.add_argument("--verbose", action="store_true", help="show Snakemake's messages and progress bars")
    command = add(accept, "")
    command.add_argument("size", choices=list(ACCEPTED))
    return parser
