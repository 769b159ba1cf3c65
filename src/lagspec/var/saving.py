"""A fitted VAR without its training data, and its place in the format of saved models."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lagspec.optim.structures import NAMED, Structure, as_structures
from lagspec.var.forecast.conditions import Conditions
from lagspec.var.forecast.origin import Tail
from lagspec.var.forecast.predictor import Predictor
from lagspec.var.forecast.shape import Shape
from lagspec.var.forecast.uncertainty import Uncertainty
from lagspec.var.forecast.volatility import Volatility
from lagspec.var.noise import Noise
from lagspec.var.process import VARProcess
from lagspec.var.terms import Terms

NESTED = ("members", "factor_removals")  # the settings of `Auto` that are lists of structures


@dataclass(frozen=True)
class Saved:
    """What a loaded model has in place of an `Estimate`.

    The names of the fields of `Uncertainty`, `Volatility`, `Conditions`, `Shape` and `Tail` are keys in saved files.
    """

    predictor: Predictor
    sparse: np.ndarray
    low_rank: np.ndarray
    scale: np.ndarray
    path: pd.DataFrame
    summary: str

    @property
    def process(self) -> VARProcess:
        return self.predictor.process

    def to_state(self) -> dict[str, Any]:
        """The values to write."""
        process = self.process
        is_all_sparse = np.array_equal(self.sparse, process.coefs)
        return {
            "coefs": process.coefs,
            "intercept": process.intercept,
            "noise_factor": process.noise.factor,
            "noise_chance": process.noise.chance,
            "names": process.names,
            "exog_coefs": process.exog_coefs,
            "terms": process.terms.to_state(),
            "term_coefs": process.term_coefs,
            "sampling_rate": process.sampling_rate,
            "uncertainty": asdict(self.predictor.uncertainty),
            "conditions": asdict(self.predictor.conditions),
            "first_row": self.predictor.first_row,
            "tail": asdict(self.predictor.tail),
            "sparse": None if is_all_sparse else self.sparse,
            "low_rank": self.low_rank,
            "scale": self.scale,
            "path": self.path,
            "summary": self.summary,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `to_state`."""
        process = VARProcess(
            state["coefs"],
            state["intercept"],
            Noise(state["noise_factor"], state.get("noise_chance")),  # a file need not have it
            state["names"],
            exog_coefs=state["exog_coefs"],
            terms=Terms.from_state(state["terms"]),
            term_coefs=state["term_coefs"],
            sampling_rate=state["sampling_rate"],
        )
        volatility = Volatility(**state["uncertainty"]["volatility"])
        uncertainty = Uncertainty(**state["uncertainty"] | {"volatility": volatility})
        conditions = Conditions(**state["conditions"] | {"shape": Shape(**state["conditions"]["shape"])})
        predictor = Predictor(process, uncertainty, Tail(**state["tail"]), conditions, state["first_row"])
        sparse = process.coefs if state["sparse"] is None else state["sparse"]
        return cls(predictor, sparse, state["low_rank"], state["scale"], state["path"], state["summary"])


def structure_to_state(structure: Any) -> Any:
    """A structure as plain values. A class of the user's own is kept only as its name, as a file holds no code."""
    if structure is None or isinstance(structure, str):
        return structure
    names = {kind: name for name, kind in NAMED.items()}
    structures = as_structures(structure)
    if not all(type(member) in names for member in structures):
        return " + ".join(type(member).__name__ for member in structures)
    return [
        {"name": names[type(member)], "settings": _settings(member), "was_tuned": member.was_tuned}
        for member in structures
    ]


def structure_from_state(state: Any) -> Any:
    """The inverse of `structure_to_state`."""
    if not isinstance(state, list):
        return state
    return sum_of([_member(member) for member in state])


def _settings(structure: Structure) -> dict[str, Any]:
    settings = structure.get_params(deep=False)
    return settings | {key: structure_to_state(settings[key]) for key in NESTED if key in settings}


def _member(state: dict[str, Any]) -> Structure:
    settings = state["settings"]
    nested = {key: [_member(member) for member in settings[key]] for key in NESTED if settings.get(key)}
    return NAMED[state["name"]](**settings | nested).replace(was_tuned=state["was_tuned"])


def sum_of(structures: list[Structure]) -> Any:
    """The structures as a user writes them: None, one, or their sum."""
    if not structures:
        return None
    return sum(structures[1:], structures[0])
