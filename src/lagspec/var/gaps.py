"""Which rows a VAR can use when values are missing, and what stands in for a missing predictor."""

import numpy as np

MOST_DROPPED = 0.2  # past this share of the rows, losing them costs more than filling their gaps does
EM_STEPS = 5  # later steps move the filled values by far less than their own error
MOST_VALUES = 2**18  # of the matrices that are inverted in one call


def usable_rows(n_times: int, starts: np.ndarray, missing: np.ndarray | None, lags: int) -> np.ndarray:
    """The rows that have a target, and `lags` predecessors in the same stretch.

    A row whose lags fall in a gap inside a series is dropped, unless that would cost more than a fifth
    of the rows. The periods before a series starts and after it ends never cost a row.

    Parameters
    ----------
    n_times : int
    starts : array of int
        The rows that begin a stretch. No lag reaches across one.
    missing : array of bool, shape (n_times, n_series), or None
    lags : int

    Returns
    -------
    array of int, in increasing order
    """
    rows = np.arange(n_times)
    stretch_start = np.repeat(starts, np.diff(starts, append=n_times))
    usable = rows - stretch_start >= lags
    if missing is None:
        return rows[usable]
    empty = np.asarray(missing.all(axis=1))
    usable &= ~empty & ~_follows(empty, lags)
    holes = np.concatenate([_holes(stretch) for stretch in np.split(missing, starts[1:])])
    clean = usable & ~_follows(holes, lags)
    if clean.sum() >= (1 - MOST_DROPPED) * usable.sum():
        return rows[clean]
    return rows[usable]


def fill(values: np.ndarray, missing: np.ndarray) -> None:
    """Replace missing values, in place, by their regression on the series observed at the same time.

    With the mean in its place, a missing series would lend its edges to the series correlated with it.
    The covariance comes from a few EM steps (Dempster, Laird and Rubin 1977), shrunk so that it can be
    inverted with few rows.

    Parameters
    ----------
    values : array, shape (n_times, n_series)
    missing : array of bool, of the same shape
    """
    n_times, n_series = values.shape
    mean = np.nanmean(values, axis=0)
    spread = np.nanstd(values, axis=0)
    scores = np.where(missing, 0, values - mean) / np.where(spread > 0, spread, 1).astype(float)
    incomplete = np.flatnonzero(missing.any(axis=1))
    complete = np.delete(scores, incomplete, axis=0)
    fixed_products = complete.T @ complete
    scores = scores[incomplete]
    batches = _batches(missing[incomplete])
    uncertainty = np.diag(missing.sum(axis=0).astype(float))
    for _ in range(EM_STEPS):
        covariance = (fixed_products + scores.T @ scores + uncertainty) / n_times
        precision = np.linalg.inv(covariance + n_series / n_times * np.eye(n_series))
        pulls = scores @ precision
        uncertainty[:] = 0
        for rows, absent in batches:
            cells = (rows[:, :, None], absent[:, None, :])
            among_absent = absent[:, :, None] * n_series + absent[:, None, :]
            variances = np.linalg.inv(precision.take(among_absent))
            scores[cells] -= pulls[cells] @ variances
            np.add.at(uncertainty.ravel(), among_absent.ravel(), rows.shape[1] * variances.ravel())
    values[incomplete] = np.where(missing[incomplete], scores * spread + mean, values[incomplete])


def group_rows(flags: np.ndarray) -> list[np.ndarray]:
    """The positions of the rows of a boolean matrix, grouped by equal rows."""
    groups: dict[bytes, list[int]] = {}
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    for position, row in enumerate(packed.view(f"V{packed.shape[1]}").ravel().tolist()):
        groups.setdefault(row, []).append(position)
    return [np.array(members) for members in groups.values()]


def _batches(missing: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The patterns of gaps, stacked wherever they have as many rows and as many absent series as each other.

    Returns
    -------
    list of (rows, absent)
        Arrays of positions, with a row for each pattern.
    """
    n_absent = missing.sum(axis=1)
    by_shape: dict[tuple[int, int], list[np.ndarray]] = {}
    for rows in group_rows(missing):
        by_shape.setdefault((len(rows), n_absent[rows[0]]), []).append(rows)
    batches = []
    for (_, width), patterns in by_shape.items():
        n_patterns = MOST_VALUES // width**2 + 1
        for first in range(0, len(patterns), n_patterns):
            rows = np.array(patterns[first : first + n_patterns])
            batches.append((rows, np.nonzero(missing[rows[:, 0]])[1].reshape(-1, width)))
    return batches


def _holes(missing: np.ndarray) -> np.ndarray:
    """Rows at which some series is missing although it has earlier and later values."""
    times = np.arange(len(missing))[:, None]
    first = missing.argmin(axis=0)
    last = len(missing) - 1 - missing[::-1].argmin(axis=0)
    has_values = ~missing.all(axis=0)
    return (missing & (times > first) & (times < last * has_values)).any(axis=1)


def _follows(flagged: np.ndarray, lags: int) -> np.ndarray:
    """Rows with a flagged row among their `lags` predecessors."""
    n_before = np.cumsum(flagged) - flagged
    return n_before > n_before[(np.arange(len(flagged)) - lags).clip(0)]
