"""Checks of settings, and the wording of messages."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


class DataWarning(UserWarning):
    """The data, or the model fitted to them, need a look."""


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """The setting `name` as an int. Raise ValueError unless it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def fraction(name: str, value: Any) -> float:
    """The setting `name` as a float. Raise ValueError unless it lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Raise ValueError unless the setting `name` has one of these values."""
    allowed = list(choices)
    if value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def counted(number: int, noun: str) -> str:
    """Such as "1 lag" and "2 lags"."""
    return f"{number} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Iterable[Any], most: int = 5) -> str:
    """A list of names for a message: the first `most`, quoted, and how many more there are."""
    labels = [repr(str(name)) for name in names]
    shown = ", ".join(labels[:most])
    if len(labels) <= most:
        return shown
    return f"{shown} and {len(labels) - most} more"
