"""Frequencies as users give them, in hertz or in cycles per row."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from lagspec.var.process import VARProcess

ROUNDING = 1e-9  # a grid that was computed to end at half the sampling rate may pass it by this share


def rate_of(process: VARProcess, sampling_rate: float | None) -> float:
    """The sampling rate that was given, or else that of the process."""
    if sampling_rate is None:
        return process.sampling_rate
    return checked_rate(sampling_rate)


def checked_rate(sampling_rate: Any) -> float:
    """The rate as a float. Raise ValueError unless it is positive and finite."""
    if not (isinstance(sampling_rate, Real) and 0 < float(sampling_rate) < np.inf):
        raise ValueError(f"sampling_rate must be a positive number, not {sampling_rate!r}.")
    return float(sampling_rate)


def checked_frequencies(name: str, frequencies: Any, rate: float) -> np.ndarray:
    """The setting `name` as an array. Raise ValueError unless all of it lies from 0 to half the sampling rate."""
    try:
        array = np.array(frequencies, float, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers, not {frequencies!r}.") from None
    if array.size == 0:
        raise ValueError(f"{name} is empty.")
    is_inside = (array >= 0) & (array <= rate / 2 * (1 + ROUNDING))
    if not is_inside.all():
        advice = " For hertz, give sampling_rate." if rate == 1 else ""
        raise ValueError(
            f"{name} must lie from 0 to {rate / 2:g}, half the sampling rate, and {array[~is_inside][0]:g} does not."
            + advice
        )
    return array
