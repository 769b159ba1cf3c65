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

from lagspec.pipeline.config import load_config
from lagspec.pipeline.entries import local_files
from lagspec.pipeline.home import HOME, SNAKEFILE
from lagspec.pipeline.jobs import ERROR, errors_since

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE]
ACCEPTED = {"smoke": "tests/expected", "paper": "results/reference"}


def main(argv: list[str] | None = None) -> int:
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
        return 130


def reproduce(options: argparse.Namespace, arguments: list[str]) -> int:
    profile = ["--workflow-profile", str(HOME / "workflow/profiles/slurm")] if options.slurm else ["--cores", "all"]
    # The user's options come last, so they win; the flags between keep a target from being read as a value.
    return subprocess.call([*SNAKEMAKE, *profile, "--keep-going", "--rerun-incomplete", *arguments])


def analyze(options: argparse.Namespace, _: list[str]) -> int:
    entry: dict[str, Any] = {"path": options.file}
    entry |= {
        key: value for key in ("columns", "start", "end", "transform", "analyses") if (value := vars(options)[key])
    }
    for setting in options.set:
        keys, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, such as var.lags=2, not {setting!r}.")
        *parents, key = keys.split(".")
        place = entry
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = value if len(value) == 1 and not value.isdecimal() else yaml.safe_load(value)
    files = local_files(entry)
    if absent := [file for file in files if not Path(file).exists()]:
        raise FileNotFoundError(f"No file matches {absent[0]}.")
    origin = Path(files[0]).resolve()
    stem = origin.parent.name if len(files) > 1 else origin.name.removesuffix(".gz").rsplit(".", 1)[0]
    name = options.name or re.sub(r"[^\w-]+", "_", stem).strip("_-")[:80] or "data"
    load_config(config := {"datasets": {name: entry}})
    page, began = Path("results/datasets", name, "index.html"), time.time()
    print(f"Analysing {origin.name if len(files) == 1 else f'{len(files)} files'} ...", file=sys.stderr)
    with TemporaryDirectory() as folder:
        (file := Path(folder, "config.yaml")).write_text(yaml.safe_dump(config), "utf-8")
        command = [*SNAKEMAKE, str(page), "--rerun-incomplete", "--cores", options.cores, "--configfile", str(file)]
        done = subprocess.run(command, stderr=None if options.verbose else subprocess.PIPE, text=True, check=False)
    if done.returncode:
        print("\n".join(errors_since(began)) or done.stderr or "", file=sys.stderr)
        return 1
    print(page.resolve())
    return 0


def accept(options: argparse.Namespace, arguments: list[str]) -> int:
    from lagspec.pipeline import regression

    if Path.cwd().resolve() != HOME.resolve():
        raise ValueError("accept works at the top of a checkout of lagspec.")
    if code := subprocess.call(
        [*SNAKEMAKE, "papers", "--cores", "all", "--config", f"size={options.size}", *arguments]
    ):
        return code
    results, accepted = Path("results", options.size), Path(ACCEPTED[options.size])
    print(*regression.differences(results, accepted) or ["No number moved."], sep=os.linesep)
    regression.accept(results, accepted, with_figures=options.size == "paper")
    print(f"{accepted} now holds these results.")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lagspec", description="Dynamic PCA, structured VARs and robust PCA, as a workflow."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(function: Any, summary: str, examples: str) -> argparse.ArgumentParser:
        style = argparse.RawDescriptionHelpFormatter
        command = commands.add_parser(
            function.__name__,
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=style,
            allow_abbrev=False,
        )
        command.set_defaults(command=function)
        return command

    command = add(
        reproduce,
        "Run the workflow in this folder, writing to results/.",
        "Other arguments go to Snakemake, which uses all cores unless told otherwise:\n"
        "  lagspec reproduce                                   both papers\n"
        "  lagspec reproduce --config size=smoke               a quick check\n"
        "  lagspec reproduce datasets --configfile mine.yaml   your datasets only",
    )
    command.add_argument("--slurm", action="store_true", help="submit the jobs to Slurm")
    command = add(
        analyze,
        "Analyse one dataset, and print where its page is.",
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
    command = add(accept, "In a checkout: run a size, and make its numbers the expected ones.", "")
    command.add_argument("size", choices=list(ACCEPTED))
    return parser
