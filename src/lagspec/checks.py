"""Checks of settings, and the wording of messages."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any


class DataWarning(UserWarning):
    """The data, or the model fitted to them, need a look."""


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def one_of(name: str, value: Any, choices: Iterable[Any]) -> None:
    if value not in (choices := list(choices)):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def some(names: Iterable[Any], most: int = 5) -> str:
    """A short list of names for a message."""
    labels = [repr(str(name)) for name in names]
    return ", ".join(labels[:most]) + (f" and {len(labels) - most} more" if len(labels) > most else "")
