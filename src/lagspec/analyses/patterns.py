"""Series that follow a rule exactly, such as a trend or a seasonal dummy, and so are known in advance."""

import numpy as np
from numpy.polynomial import Polynomial

HIGHEST_DEGREE = 3
LONGEST_CYCLE = 366
FEWEST_CYCLES = 2
ROUNDING = 1e-4  # of a series' range: what writing it with a few decimals can change


def continued(values: np.ndarray, steps: int) -> np.ndarray | None:
    """The next `steps` values of an exact cycle, polynomial or single shift in level; None for any other series.

    `values` has shape (n_times,), and may have gaps.
    """
    rows = np.flatnonzero(~np.isnan(values))
    known = values[rows]
    if len(known) <= 2 * HIGHEST_DEGREE:
        return None
    if np.count_nonzero(np.diff(known)) <= 1:
        return np.full(steps, known[-1])
    tolerance = ROUNDING * np.ptp(known)
    ahead = len(values) + np.arange(steps)
    for degree in range(1, HIGHEST_DEGREE + 1):
        polynomial = Polynomial.fit(rows, known, degree)
        if np.abs(polynomial(rows) - known).max() <= tolerance:
            return polynomial(ahead)
    for period in range(2, min(LONGEST_CYCLE, len(known) // FEWEST_CYCLES) + 1):
        cycle = np.full(period, np.nan)
        cycle[rows[: FEWEST_CYCLES * period] % period] = known[: FEWEST_CYCLES * period]
        # Most periods fail on the first rows, so those are tried before all.
        parts = (slice(FEWEST_CYCLES * period), slice(None))
        if all((np.abs(cycle[rows[part] % period] - known[part]) <= tolerance).all() for part in parts):
            return cycle[ahead % period]
    return None
