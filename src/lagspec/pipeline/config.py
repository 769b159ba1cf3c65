"""The config: the defaults, the size's grids and the user's settings, merged and checked before any job starts."""

import json
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from lagspec.pipeline.entries import analyses_of, kind_of, local_files
from lagspec.pipeline.home import HOME

Config = dict[str, Any]

NAME = re.compile(r"\w[\w.-]{0,79}")
BUILT_IN = ("var", "dca", "background")
SOURCE_KEYS = ("path", "url", "tickers", "source")


class ConfigError(ValueError):
    """A setting is mistyped or impossible."""


def load_config(overrides: Config) -> Config:
    config = _merged(_read("config/config.yaml") | _read("config/benchmark.yaml"), overrides)
    if config["size"] not in ("paper", "smoke"):
        raise ConfigError(f"size must be paper or smoke, not {config['size']!r}.")
    # Going through JSON turns YAML's dates into text, and every key into a string.
    config = json.loads(json.dumps(_merged(_read(f"config/{config['size']}.yaml"), config), default=str))
    config["offline"] = {"true": True, "false": False}.get(str(config["offline"]).lower(), config["offline"])
    config["datasets"] = config["datasets"] or {}
    _validate(config)
    for name, settings in config["simulations"].items():
        _check_simulation(f"simulations.{name}", settings)
    _check_adhd(config["adhd"])
    for name, entry in config["datasets"].items():
        _check_dataset(name, entry)
    return config


def store_settings(config: Config) -> Config:
    mirror = config["data_mirror"] or os.environ.get("LAGSPEC_DATA_MIRROR") or "../shared/data"
    return {"cache": config["data_cache"], "mirror": str(Path(mirror).expanduser()), "offline": config["offline"]}


def _read(name: str) -> Config:
    return yaml.safe_load((HOME / name).read_text("utf-8"))


def _merged(base: Config, overrides: Config) -> Config:
    both = {key for key, value in overrides.items() if isinstance(value, dict) and isinstance(base.get(key), dict)}
    return base | {key: _merged(base[key], value) if key in both else value for key, value in overrides.items()}


def _validate(config: Config) -> None:
    errors = list(Draft202012Validator(_read("workflow/schemas/config.schema.yaml")).iter_errors(config))
    if not errors:
        return
    error = next((e for e in errors if e.validator == "additionalProperties"), None) or best_match(errors)
    place = ".".join(map(str, error.absolute_path))
    if error.validator != "additionalProperties":
        raise ConfigError(f"{place}: {error.message}.")
    known = list(error.schema["properties"])
    key = next(key for key in error.instance if key not in known)
    guess = get_close_matches(key, known, 1)
    hint = f"Did you mean {guess[0]!r}?" if guess else f"The keys are {', '.join(known)}."
    raise ConfigError(f"Unknown key {key!r}{f' in {place}' if place else ''}. {hint}")


def _require(holds: bool, place: str, rule: str) -> None:
    if not holds:
        raise ConfigError(f"{place}: {rule}.")


def _check_simulation(place: str, settings: Config) -> None:
    d, length = min(settings["d"]), min(settings.get("T") or settings["n"])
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
    _require(
        "nifti" not in adhd["cohorts"] or bool(adhd["nifti_folder"]), "adhd", "the cohort nifti needs nifti_folder"
    )


def _check_dataset(name: str, entry: Config) -> None:
    place = f"datasets.{name}"
    _require(bool(NAME.fullmatch(name)), place, "a name is a letter or digit, then letters, digits, '_', '.' or '-'")
    _require(sum(key in entry for key in SOURCE_KEYS) == 1, place, f"give just one of {', '.join(SOURCE_KEYS)}")
    folder = Path("results/datasets", name).resolve()
    inside = [file for file in local_files(entry) if Path(file).resolve().is_relative_to(folder)]
    _require(not inside, place, f"its data must not be inside its own results, which are overwritten: {inside[:1]}")
    is_video = kind_of(entry) == "video"
    for analysis in set(analyses_of(entry)) & set(BUILT_IN):
        _require(
            (analysis == "background") == is_video, place, f"{analysis} needs {'series' if is_video else 'a video'}"
        )
    q, s = (entry.get("dca", {}).get(key) for key in ("n_components", "n_nonzero"))
    _require(
        not (isinstance(q, int) and isinstance(s, int)) or q <= s,
        f"{place}.dca",
        "n_nonzero must not be below n_components",
    )
