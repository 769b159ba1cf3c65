"""The `lagspec` command: a thin front to the packaged workflow."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import yaml
from filelock import FileLock, Timeout

from lagspec.pipeline.config import LONGEST_NAME, load_config
from lagspec.pipeline.entries import ANALYSES, local_files
from lagspec.pipeline.fingerprint import short_hash
from lagspec.pipeline.folders import DATASETS, PAGE, holds_other_data
from lagspec.pipeline.home import HOME, SNAKEFILE
from lagspec.pipeline.jobs import ERROR
from lagspec.pipeline.watch import run_watched

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE]
ACCEPTED = {"smoke": "tests/expected", "paper": "results/reference", "examples": "tests/expected_examples"}
INTERRUPTED = 130  # the shell's status for Ctrl-C
KILLED = re.compile(r"SIGKILL|exit status 137")
LAST_LINES = 4  # of Snakemake's, where no job explains a failure
MOST_NOTES = 6  # the page has the rest


def main(argv: list[str] | None = None) -> int:
    """Run the command line `argv`, by default the program's own, and return its exit status."""
    parser = _parser()
    options, rest = parser.parse_known_args(argv)
    if rest and options.command is analyze:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        return options.command(options, rest)
    except (ValueError, OSError) as error:
        print(f"{ERROR}{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def reproduce(options: argparse.Namespace, arguments: list[str]) -> int:
    """Run the workflow in this folder, writing to results/."""
    _require_writable(Path(".snakemake"))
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
    subject = Path(files[0]).resolve().name if len(files) == 1 else f"{len(files)} files"
    with _sole_run(name):
        print(f"Analysing {subject} ...", file=sys.stderr)
        status = _make_page(name, config, options)
    if status == 0:
        reading = json.loads((DATASETS / name / "work/reading.json").read_text("utf-8"))
        print(_account(reading), file=sys.stderr)
        print((DATASETS / name / PAGE).resolve())
    return status


@contextmanager
def _sole_run(name: str) -> Iterator[None]:
    """Keep other runs of `analyze` out of a dataset's folder. Unlike Snakemake's lock, this ends with its process."""
    _require_writable(DATASETS / name / "work")
    _require_writable(Path(".snakemake"))
    try:
        lock = FileLock(DATASETS / name / "work/analyze.lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another run is analysing {name!r} in this folder. Wait for it, or set --name.") from None
    with lock:
        yield


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(
            f"Cannot write to {folder.resolve()}: {error.strerror}. "
            "Results go into the folder that you run in, so run in one that you may write to."
        ) from None


def _make_page(name: str, config: dict[str, Any], options: argparse.Namespace) -> int:
    file = DATASETS / name / "work/config.yaml"
    file.write_text(yaml.safe_dump(config), "utf-8")
    command = [*SNAKEMAKE, str(DATASETS / name / PAGE), "--nolock", "--rerun-incomplete"]
    # The profile would go on after a failure, for the sake of other datasets. Here that would only delay the message.
    command += ["--workflow-profile", "none", "--scheduler", "greedy"]
    command += ["--cores", options.cores, "--configfile", str(file)]
    if options.verbose:
        return subprocess.call(command)
    status, messages = run_watched(command)
    if status:
        print(_failure(name, messages), file=sys.stderr)
    return min(abs(status), 1)


def _failure(name: str, messages: list[str]) -> str:
    """What to say of a failed run, from Snakemake's messages."""
    errors = [line[line.index(ERROR) :] for line in messages if ERROR in line]
    if errors:
        return "\n".join(dict.fromkeys(errors))
    log = DATASETS / name / "logs/snakemake.txt"
    log.parent.mkdir(exist_ok=True)
    log.write_text("\n".join(messages), "utf-8")
    if any(KILLED.search(line) for line in messages):
        return (
            f"{ERROR}{name}: A step was killed, most likely for want of memory. "
            f"Use fewer series or rows (--columns, --start), or --cores 1. Snakemake's messages are in {log}."
        )
    return "\n".join(
        [f"{ERROR}{name}: Snakemake stopped. Its messages are in {log}, and end:", *messages[-LAST_LINES:]]
    )


def _account(reading: dict[str, Any]) -> str:
    """What was read and inferred, in two lines."""
    notes = reading["notes"][:MOST_NOTES]
    if len(reading["notes"]) > MOST_NOTES:
        notes.append(f"The page has {len(reading['notes']) - MOST_NOTES} more notes.")
    return f"{reading['summary']}\n{' '.join(notes)}".strip()


def _entry(options: argparse.Namespace) -> dict[str, Any]:
    """The config entry that the command line stands for."""
    entry: dict[str, Any] = {"path": options.file}
    for key in ("columns", "drop", "start", "end", "transform", "analyses"):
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
            if not isinstance(place, dict):
                raise ValueError(f"--set {setting}: {parent} is already set to {place!r}, so it has no keys.")
        place[key] = _value(text)
    return entry


def _value(text: str) -> Any:
    """A setting as YAML reads it, except that a lone mark, such as the separator `,`, is itself."""
    if len(text) == 1 and not text.isdecimal():
        return text
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:  # such as the format %d.%m.%Y
        return text


def _name_for(files: list[str]) -> str:
    """A dataset's name, from its one file or from the folder of several, and not that of other data's results."""
    first = Path(files[0]).resolve()
    origin = first if len(files) == 1 else first.parent
    stem = origin.name.removesuffix(".gz").rsplit(".", 1)[0]
    # The last is as good as unique, and is the same whenever these files are analysed again.
    candidates = [stem, f"{origin.parent.name}_{stem}", f"{short_hash(str(first))[:8]}_{stem}"]
    names = [re.sub(r"[^\w-]+", "_", text).strip("_-")[:LONGEST_NAME] or "data" for text in candidates]
    return next((name for name in names if not holds_other_data(name, files)), names[-1])


def accept(options: argparse.Namespace, arguments: list[str]) -> int:
    """In a checkout: run a size or the examples, and make its numbers the expected ones."""
    from lagspec.pipeline import regression

    if Path.cwd().resolve() != HOME.resolve():
        raise ValueError("accept works at the top of a checkout of lagspec.")
    results = Path("results", options.size)
    targets = ["examples"]
    if options.size != "examples":
        # Asking for the page makes Snakemake fail if other settings choose another size.
        targets = ["papers", str(results / PAGE)]
        arguments = _with_setting(arguments, f"size={options.size}")
    status = subprocess.call([*SNAKEMAKE, *targets, "--cores", "all", *arguments])
    if status:
        return status
    accepted = Path(ACCEPTED[options.size])
    if options.size == "examples":
        lines = regression.dataset_differences(DATASETS, accepted)
        regression.accept_datasets(DATASETS, accepted)
    else:
        lines = regression.differences(results, accepted)
        regression.accept(results, accepted, with_figures=options.size == "paper")
    print(*lines or ["No number moved."], sep=os.linesep)
    print(f"{accepted} now holds these results.")
    return 0


def _with_setting(arguments: list[str], setting: str) -> list[str]:
    """Snakemake reads only its last --config, so the setting joins that one, if there is any."""
    flags = [position for position, argument in enumerate(arguments) if argument in ("--config", "-C")]
    if not flags:
        return [*arguments, "--config", setting]
    after = flags[-1] + 1
    return [*arguments[:after], setting, *arguments[after:]]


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
        "  lagspec analyze macro.csv --analyses var responses --set responses.shocks=[rate]\n"
        "  lagspec analyze rest.edf --analyses spectral\n"
        "  lagspec analyze clip.avi",
    )
    command.add_argument(
        "file",
        nargs="+",
        metavar="FILE",
        help="a table, EEG recording, NIfTI image, video or folder; or one file for each subject or ticker",
    )
    command.add_argument("--name", help="the folder under results/datasets/ (default: from the file's name)")
    command.add_argument("--columns", nargs="+", metavar="NAME", help="the series to use (default: all)")
    command.add_argument("--drop", nargs="+", metavar="NAME", help="series to leave out")
    command.add_argument("--start", help="the first date to use")
    command.add_argument("--end", help="the last date to use")
    command.add_argument(
        "--transform", nargs="+", choices=["log", "diff", "codes"], help="in order (default: FRED-MD's codes, if any)"
    )
    command.add_argument(
        "--analyses",
        nargs="+",
        choices=ANALYSES,
        metavar="NAME",
        help=f"any of {', '.join(ANALYSES)} (default: var and dca, or background)",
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
