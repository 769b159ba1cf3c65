"""The config: completed from the defaults and the size's grids, and checked before any job starts."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import ValidationError
from snakemake.exceptions import WorkflowError
from snakemake.utils import update_config, validate

from lagspec.pipeline.entries import ANALYSES, Entry, analyses_of, kind_of, local_files
from lagspec.pipeline.folders import DATASETS
from lagspec.pipeline.home import CONFIG, SCHEMA

Config = dict[str, Any]

SIZES = ("paper", "smoke")
LONGEST_NAME = 80  # a name becomes a folder, and at three bytes a character must stay under 255
NAME = re.compile(rf"\w[\w.-]{{0,{LONGEST_NAME - 1}}}")
SOURCE_KEYS = ("path", "url", "tickers", "source")


class ConfigError(ValueError):
    """A setting is mistyped or impossible."""


def load_config(overrides: Config) -> Config:
    """The complete, checked config that the Snakefile would make of these settings."""
    config = completed(overrides)
    with explained():
        validate(config, SCHEMA)
    check_config(config)
    return config


def completed(settings: Config) -> Config:
    """These settings, laid over the defaults and the grids of their size.

    config.yaml is among the defaults, as Snakemake skips `configfile` for a module that is given a config.
    """
    size = settings.get("size", _read("config")["size"])
    if size not in SIZES:
        raise ConfigError(f"size must be paper or smoke, not {size!r}.")
    config: Config = {}
    for layer in (_read(size), _read("benchmark"), _read("examples"), _read("config"), settings):
        # Going through JSON turns YAML's dates into text, and every key into a string.
        update_config(config, json.loads(json.dumps(layer, default=str)))
    # --config leaves true and false as text.
    config["offline"] = {"true": True, "false": False}.get(str(config["offline"]).lower(), config["offline"])
    config["datasets"] = config["datasets"] or {}
    return config


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure of Snakemake's `validate`, which prints the whole schema, into a one-line `ConfigError`."""
    try:
        yield
    except WorkflowError as failure:
        if isinstance(failure.__context__, ValidationError):
            raise ConfigError(_explanation(failure.__context__)) from None
        raise


def check_config(config: Config) -> None:
    """Check the rules that span several keys, which the schema cannot state."""
    for name, settings in config["simulations"].items():
        _check_simulation(f"simulations.{name}", settings)
    _check_adhd(config["adhd"])
    for name, entry in config["datasets"].items():
        _check_dataset(name, entry)


def check_repeated_keys(files: Iterable[str | Path]) -> None:
    """Refuse a config file that gives a key twice, as in two datasets of one name. YAML would keep only the last."""
    for file in files:
        with suppress(yaml.YAMLError, OSError):  # Snakemake has read it already, perhaps as JSON
            _check_keys(yaml.compose(Path(file).read_bytes(), yaml.SafeLoader), file)


def _check_keys(node: yaml.Node, file: str | Path) -> None:
    if not isinstance(node, yaml.MappingNode):
        return
    lines: dict[str, int] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if key.value in lines:
            raise ConfigError(
                f"{file}: {key.value!r} is given twice, on lines {lines[key.value]} and {line}. Rename or remove one."
            )
        lines[key.value] = line
        _check_keys(value, file)


def store_settings(config: Config) -> Config:
    """The arguments of `lagspec.data.download.Store`."""
    mirror = config["data_mirror"] or os.environ.get("LAGSPEC_DATA_MIRROR") or "../shared/data"
    return {"cache": config["data_cache"], "mirror": str(Path(mirror).expanduser()), "offline": config["offline"]}


def _read(name: str) -> Config:
    return yaml.safe_load(Path(CONFIG).with_stem(name).read_text("utf-8"))


def _explanation(error: Any) -> str:
    place = ".".join(map(str, error.absolute_path))
    wants_number = any(kind in error.schema.get("type", ()) for kind in ("integer", "number"))
    if wants_number and isinstance(error.instance, str) and error.instance.replace(".", "", 1).isdecimal():
        return f"{place}: {error.instance!r} is text, not a number. Nested --config values are text; use --configfile."
    if error.validator == "pattern" and error.validator_value == "^auto$":
        return f"{place} must be a whole number or auto, not {error.instance!r}."
    if error.validator != "additionalProperties":
        return f"{place}: {error.message}."
    known = list(error.schema["properties"])
    key = next(key for key in error.instance if key not in known)
    unknown = f"Unknown key {key!r} in {place}" if place else f"Unknown key {key!r}"
    guesses = get_close_matches(key, known, 1)
    if guesses:
        return f"{unknown}. Did you mean {guesses[0]!r}?"
    return f"{unknown}. The keys are {', '.join(known)}."


def _require(holds: bool, place: str, rule: str) -> None:
    if not holds:
        raise ConfigError(f"{place}: {rule}.")


def _check_simulation(place: str, settings: Config) -> None:
    d = min(settings["d"])
    length = min(settings.get("T") or settings["n"])
    if "q" in settings:
        _require(settings["q"] <= settings["s"] <= d and settings["q"] < d, place, "q ≤ s ≤ d and q < d must hold")
    _require(settings.get("rank", 1) <= d, place, "rank must not be above d")
    _require(settings.get("max_cutoff", 0) < length, place, "max_cutoff must be below T")
    _require(settings.get("trace_d", d) in settings["d"], place, "trace_d must be one of d")


def _check_adhd(adhd: Config) -> None:
    regions = 116 if "aal116" in adhd["cohorts"] else 264
    _require(adhd["q"] <= adhd["s"] <= regions, "adhd", f"q ≤ s ≤ {regions}, the number of regions, must hold")
    compression = adhd["compression"]
    _require(max(compression["components"]) <= compression["s"], "adhd.compression", "components must not be above s")
    if "nifti" in adhd["cohorts"]:
        _require(bool(adhd["nifti_folder"]), "adhd", "the cohort nifti needs nifti_folder")


def _check_dataset(name: str, entry: Entry) -> None:
    place = f"datasets.{name}"
    _require(bool(NAME.fullmatch(name)), place, "a name is a letter or digit, then letters, digits, '_', '.' or '-'")
    _require(sum(key in entry for key in SOURCE_KEYS) == 1, place, f"give just one of {', '.join(SOURCE_KEYS)}")
    if "url" not in entry:
        _require("companions" not in entry, place, "companions go with url; a local file's own lie beside it")
    folder = (DATASETS / name).resolve()
    inside = [file for file in local_files(entry) if Path(file).resolve().is_relative_to(folder)]
    _require(not inside, place, f"its data must not be inside its own results, which are overwritten: {inside[:1]}")
    is_video = kind_of(entry) == "video"
    for analysis in analyses_of(entry):
        if analysis == "background":
            _require(is_video, place, "background needs a video")
        elif analysis in ANALYSES:
            _require(not is_video, place, f"{analysis} needs series")
    _check_structure(f"{place}.var.structure", entry.get("var", {}).get("structure"))
    _check_components(f"{place}.dca", entry.get("dca", {}))


def _check_structure(place: str, setting: Any) -> None:
    if setting is None:
        return
    from lagspec.analyses.var.structure import structure_of  # it loads scikit-learn, which takes a second

    try:
        structure_of(setting)
    except ValueError as error:
        raise ConfigError(f"{place}: {error}") from None


def _check_components(place: str, settings: Config) -> None:
    n_components = settings.get("n_components")
    n_nonzero = settings.get("n_nonzero")
    if isinstance(n_components, int) and isinstance(n_nonzero, int):
        _require(n_components <= n_nonzero, place, "n_nonzero must not be below n_components")
