"""Series made ready for a fit: centred, scaled, and without what would capture the components."""

from dataclasses import dataclass, replace

import numpy as np

from lagspec.scaling import about_own_means, centre_and_scale
from lagspec.series import Recordings
from lagspec.spectral.settings import Settings
from lagspec.spectral.units import choose_scale
from lagspec.spectral.wild import WILD, find_wild_cells, rough_centre, suspect_series

HEADROOM = 1.5  # times the farthest value that a fit kept, up to which a new value is not wild
SHORTEST_RECORDING = 5  # rows, at the median; centring shorter ones would remove much of what they hold
ODD_RECORDING = 3  # times larger or smaller than the median recording; such a one would count nine times, or a ninth


@dataclass(frozen=True)
class Prepared:
    """Series ready for a fit.

    Attributes
    ----------
    rough : ndarray, shape (n_times, n_series)
        `exact` for all series, in single precision, divided by `unit`, and 0 where missing.
    unit : float
        It keeps the squares of `rough` in range, whatever the data's units.
    mean, scale, limits : ndarray, shape (n_series,)
        As in `Components`.
    total_variance : float
        The mean over the rows of the sum of squares of `exact`.
    n_missing, n_wild : ndarray, shape (n_series,)
        The numbers of cells that were missing, and of those that were set aside.
    has_own_means : bool
        Whether each recording was centred by itself.
    values, centre : ndarray
        The cleaned series before scaling, and their mean.
    """

    rough: np.ndarray
    unit: float
    mean: np.ndarray
    scale: np.ndarray
    limits: np.ndarray
    total_variance: float
    n_missing: np.ndarray
    n_wild: np.ndarray
    has_own_means: bool
    values: np.ndarray
    centre: np.ndarray

    def exact(self, columns: np.ndarray) -> np.ndarray:
        """Some of the centred and scaled series in double precision, NaN where missing or set aside."""
        return (self.values.take(columns, axis=1) - self.centre[columns]) / self.scale[columns]

    def is_absent(self, columns: np.ndarray) -> np.ndarray:
        """Which cells of some series are missing or set aside, shape (n_times, len(columns))."""
        return np.isnan(self.values).take(columns, axis=1)


def prepare(series: Recordings, settings: Settings) -> Prepared:
    """Centre and scale the series. With `settings.robust`, first level the recordings and set wild cells aside.

    Parameters
    ----------
    series : Recordings
    settings : Settings

    Returns
    -------
    Prepared
    """
    n_times, n_series = series.values.shape
    lengths = series.lengths
    has_own_means = bool(settings.robust and len(lengths) > 1 and np.median(lengths) >= SHORTEST_RECORDING)
    values = _levelled(series) if has_own_means else series.values

    rows = columns = np.zeros(0, int)
    if settings.robust:
        suspects = suspect_series(values)
        rows, columns = find_wild_cells(values, suspects)
    if len(rows):
        values = values.copy()
        values[rows, columns] = np.nan
    if has_own_means:
        values = about_own_means(values, lengths)

    dtype = np.complex64 if np.iscomplexobj(values) else np.float32
    rough, centre, spread = centre_and_scale(replace(series, values=values), True, True, dtype)
    mean = centre
    limits = np.full(n_series, np.inf)
    if has_own_means:
        mean = series.values.mean(axis=0, where=~np.isnan(values), dtype=centre.dtype)
    if settings.robust:
        limits = WILD * spread
        # Where the fit kept values that are far out, new values may go further still.
        wide = np.arange(n_series) if has_own_means else suspects
        is_kept = ~np.isnan(values[:, wide])
        farthest = np.abs(series.values[:, wide] - mean[wide]).max(axis=0, where=is_kept, initial=0)
        limits[wide] = np.maximum(limits[wide], HEADROOM * farthest)

    n_absent = np.zeros(n_series, int)
    energy = np.vdot(rough, rough)
    if np.isnan(energy):
        is_absent = np.isnan(rough)
        n_absent = is_absent.sum(axis=0)
        rough[is_absent] = 0
    spread = np.where(_varies(rough), spread, 0)

    scale = _scale(rough, spread, settings)
    sizes = spread / scale
    unit = float(sizes.max()) or 1.0
    rough *= (sizes / unit).astype(np.float32)
    n_wild = np.bincount(columns, minlength=n_series)
    return Prepared(
        rough=rough,
        unit=unit,
        mean=mean,
        scale=scale,
        limits=limits / scale,
        total_variance=float(sizes**2 @ (1 - n_absent / n_times)),
        n_missing=n_absent - n_wild,
        n_wild=n_wild,
        has_own_means=has_own_means,
        values=values,
        centre=centre,
    )


def _levelled(series: Recordings) -> np.ndarray:
    """Each recording about its own median. One that is far larger or smaller than the rest is brought to their size."""
    recordings = [values - np.nan_to_num(rough_centre(values)) for values in series.split(series.values)]
    spreads = np.array([rough_centre(np.abs(values)) for values in recordings])
    spreads[spreads == 0] = np.nan
    sizes = rough_centre((spreads / rough_centre(spreads)).T)
    for values, size in zip(recordings, sizes, strict=True):
        if size > ODD_RECORDING or size < 1 / ODD_RECORDING:
            values /= size
    return np.concatenate(recordings)


def _varies(centred: np.ndarray) -> np.ndarray:
    """Which columns are not all zeros. The first row settles nearly all."""
    varies = centred[0] != 0
    varies[~varies] = centred[:, ~varies].any(axis=0)
    return varies


def _scale(standardised: np.ndarray, spread: np.ndarray, settings: Settings) -> np.ndarray:
    if settings.standardize == "auto" and settings.robust:
        return choose_scale(standardised, spread)
    if settings.standardize in ("auto", False):
        return np.ones(len(spread))
    return np.where(spread > 0, spread, 1)
