"""Which rows a VAR can use when values are missing, and what stands in for a missing predictor."""

import numpy as np

MOST_DROPPED = 0.2  # past this share of the rows, losing them costs more than filling their gaps does
EM_STEPS = 5  # later steps move the filled values by far less than their own error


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
    patterns = [incomplete[members] for members in group_rows(missing[incomplete])]
    uncertainty = np.diag(missing.sum(axis=0).astype(float))
    for _ in range(EM_STEPS):
        covariance = (scores.T @ scores + uncertainty) / n_times
        precision = np.linalg.inv(covariance + n_series / n_times * np.eye(n_series))
        uncertainty[:] = 0
        for rows in patterns:
            absent = np.flatnonzero(missing[rows[0]])
            among_absent = np.ix_(absent, absent)
            variance = np.linalg.inv(precision[among_absent])
            scores[np.ix_(rows, absent)] -= scores[rows] @ precision[absent].T @ variance
            uncertainty[among_absent] += len(rows) * variance
    np.copyto(values, scores * spread + mean, where=missing)


def group_rows(flags: np.ndarray) -> list[np.ndarray]:
    """The positions of the rows of a boolean matrix, grouped by equal rows."""
    groups: dict[bytes, list[int]] = {}
    for position, row in enumerate(np.packbits(flags, axis=1)):
        groups.setdefault(row.tobytes(), []).append(position)
    return [np.array(members) for members in groups.values()]


def _holes(missing: np.ndarray) -> np.ndarray:
    """Rows at which some series is missing although it has earlier and later values."""
    started = np.logical_or.accumulate(~missing, axis=0)
    continues = np.logical_or.accumulate(~missing[::-1], axis=0)[::-1]
    return (missing & started & continues).any(axis=1)


def _follows(flagged: np.ndarray, lags: int) -> np.ndarray:
    """Rows with a flagged row among their `lags` predecessors."""
    return np.convolve(flagged, np.append(0, np.ones(lags)))[: len(flagged)] > 0
