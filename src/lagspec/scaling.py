"""Series centred and put on one scale."""

from typing import Any

import numpy as np

from lagspec.series import Recordings


def centre_and_scale(series: Recordings, centre: bool, scale: bool, dtype: Any) -> tuple[np.ndarray, ...]:
    """(values − mean)/spread as a new array of this dtype, then the mean and the spread that were used.

    A centred constant series becomes exactly zero and keeps a spread of 1.
    """
    values = series.values
    mean = (values if centre else values[:1]).mean(axis=0, dtype=np.result_type(values, float))
    for column in np.flatnonzero(np.isnan(mean)):
        if np.isnan(values[:, column]).all():
            raise ValueError(f"Series {series.names[column]!r} has no values.")
        mean[column] = np.nanmean(values[:, column])
    mean *= centre  # without centring, the first row was enough to find series with no values
    out, spread = np.empty(values.shape, dtype), np.ones(len(mean))
    # Scaling by a power of two is exact, and keeps squares in range whatever the units.
    unit = 2.0 ** -np.frexp(np.fmax.reduce(np.abs(values[:: len(values) // 64 + 1]), initial=0.0))[1] if scale else 1
    for first in range(0, len(values), step := 2**16 // len(mean) + 1):
        part = values[first : first + step] - mean if centre else values[first : first + step]
        np.multiply(part, unit, out=out[first : first + step], casting="same_kind")
    if not (centre or scale):
        return out, mean, spread
    power = np.einsum("ij,ij->j", out, out.conj() if np.iscomplexobj(out) else out).real / len(out)
    for column in np.flatnonzero(np.isnan(power)):
        power[column] = np.nanmean(np.abs(out[:, column]) ** 2)
    root = np.sqrt(power, dtype=float) / unit
    constant = root <= 1e-12 * np.abs(mean)
    out[:, constant] *= 0
    if scale:
        spread = np.where(constant, 1, root)
        out *= (1 / (spread * unit)).astype(out.real.dtype)
    return out, mean, spread
