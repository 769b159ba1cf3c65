"""Impulse responses, and each shock's share of the forecast variance."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dpotrf

from lagspec.checks import one_of, some, whole_number
from lagspec.memory import require_memory
from lagspec.var.noise import Noise

if TYPE_CHECKING:
    from lagspec.var.process import VARProcess

SIZED_KINDS = ("orthogonalized", "generalized")  # shocks of one standard deviation
KINDS = ("unit", *SIZED_KINDS)

# A series whose noise the earlier series explain but for this share of its variance has no shock of its own.
# Rounding in a file, or a fit in single precision, leaves about a hundredth of this.
LEAST_OWN_VARIANCE = 1e-8
DIED_OUT = 1e-12  # of a series' largest response
EXPLODED = 1e200  # a response this large would soon overflow


def impulse_response(
    process: VARProcess, steps: int, kind: str = "unit", *, shocks: Any = None, cumulative: bool = False
) -> np.ndarray:
    """How each series responds to a shock (Lütkepohl 2005, section 2.3.2; Pesaran and Shin 1998).

    Parameters
    ----------
    steps : int
        The last step after the shock.
    kind : {"unit", "orthogonalized", "generalized"}
        A shock of one unit, or of one standard deviation. An orthogonalized shock does not move the series before
        it at once. A generalized one moves all series by their usual amount, so it needs no order.
    shocks : name or list of names, optional
        The series to shock; by default all.
    cumulative : bool
        Sum the responses up to each step. For a series of changes, that is the response of its level.

    Returns
    -------
    array, shape (steps + 1, n_series, n_shocks)
        `[h, i, j]` is the response of series i, h steps after shock j.
    """
    one_of("kind", kind, KINDS)
    columns = shock_columns(process.names, shocks)
    shape = (whole_number("steps", steps, 0) + 1, process.n_series, len(columns))
    require_memory(8.0 * np.prod(shape), "This impulse response")
    impact = impact_matrix(process.noise, kind, columns, process.names)
    result = np.empty(shape)
    for step, response in enumerate(propagate(process, impact, steps)):
        result[step] = response
        if cumulative and step:
            result[step] += result[step - 1]
    return result


def variance_decomposition(process: VARProcess, steps: int, kind: str = "orthogonalized") -> np.ndarray:
    """Each shock's share of each series' forecast variance (Lütkepohl 2005, section 2.3.3).

    Parameters
    ----------
    steps : int
        The longest horizon.
    kind : {"orthogonalized", "generalized"}
        As in `impulse_response`. Generalized shares are scaled to sum to one, as in Diebold and Yilmaz (2012).

    Returns
    -------
    array, shape (steps, n_series, n_series)
        `[h, i, j]` is the share of shock j in the variance of series i's forecast h + 1 steps ahead.
    """
    one_of("kind", kind, SIZED_KINDS)
    shares = impulse_response(process, whole_number("steps", steps) - 1, kind)
    np.square(shares, out=shares)
    for step in range(1, steps):
        shares[step] += shares[step - 1]
    totals = shares.sum(axis=2, keepdims=True)
    shares /= np.where(totals > 0, totals, 1)
    return shares


def propagate(process: VARProcess, impact: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    """Yield `impact`, of shape (n_series, n_shocks), and what becomes of it in each of the next `steps` rows."""
    return process.iterate(chain([impact], repeat(0.0, steps)))


def duration(process: VARProcess, most_steps: int) -> int | None:
    """The steps after which every series' response to noise is lost in rounding, or None if that takes longer."""
    factor = process.noise.supported.factor
    shock = factor @ np.random.default_rng(0).standard_normal(factor.shape[1])  # it stirs all that the noise can
    largest = np.zeros(process.n_series)
    n_quiet = 0
    for step, response in enumerate(propagate(process, shock, most_steps)):
        sizes = np.abs(response)
        largest = np.maximum(largest, sizes)
        if largest.max() > EXPLODED:
            break
        n_quiet = n_quiet + 1 if (sizes <= DIED_OUT * largest).all() else 0
        if n_quiet == process.lags:
            return step
    return None


def shock_columns(names: pd.Index, shocks: Any) -> np.ndarray:
    """The positions of the series that `shocks` names: one, a list, or all if it is None."""
    if shocks is None:
        return np.arange(len(names))
    is_one = not pd.api.types.is_list_like(shocks) or (isinstance(shocks, tuple) and shocks in names)
    wanted = [shocks] if is_one else list(shocks)
    columns = names.get_indexer(wanted)
    absent = [name for name, column in zip(wanted, columns, strict=True) if column < 0]
    if absent:
        raise ValueError(f"There is no series named {some(absent)}.")
    return columns


def impact_matrix(noise: Noise, kind: str, columns: np.ndarray, names: pd.Index) -> np.ndarray:
    """The immediate effect of a shock to each of the series in `columns`, shape (n_series, len(columns))."""
    if kind == "unit":
        return (np.arange(len(names))[:, None] == columns).astype(float)
    if kind == "generalized":
        return noise.supported.factor @ noise.supported.unit_factor[columns].T
    consequence = "so the shocks cannot be orthogonalised. Drop such a series, or use kind='generalized'"
    return noise.spread[:, None] * correlation_root(noise, names, consequence)[:, columns]


def correlation_root(noise: Noise, names: pd.Index, consequence: str) -> np.ndarray:
    """The lower Cholesky factor of the noise's supported correlations.

    If the residuals themselves have none, it is refused with an error that ends with `consequence`.
    """
    correlation = noise.correlation
    np.fill_diagonal(correlation, 1)
    root, failed_at = dpotrf(correlation, lower=True)
    is_dependent = root.diagonal() ** 2 < LEAST_OWN_VARIANCE
    if failed_at:
        is_dependent[failed_at - 1 :] = True
    if is_dependent.any():
        raise ValueError(
            f"The noise of {names[is_dependent.argmax()]!r} is a combination of that of the series before it, as with "
            "a duplicate, a total, an average reference, or too few rows for so many series. "
            f"It has no shock of its own, {consequence}."
        )
    if noise.chance is None:
        return root
    return noise.supported.unit_factor + np.diag(noise.spread == 0)
