"""From p-values to a table of edges at a false-discovery rate."""

import numpy as np
import pandas as pd


class NetworkRefused(ValueError):
    """The data allow no valid test of their edges."""


def check_fdr(fdr: float) -> None:
    """Refuse a false-discovery rate that is not one."""
    if not 0 < fdr <= 1:
        raise ValueError(f"fdr must be above 0 and at most 1, not {fdr!r}.")


def benjamini_hochberg(p_values: np.ndarray, fdr: float) -> np.ndarray:
    """The positions of the discoveries, in order of their p-values (Benjamini and Hochberg 1995).

    Only p-values below `fdr` are sorted, which matters with millions of them.
    """
    order = np.flatnonzero(p_values <= fdr)
    order = order[np.argsort(p_values[order], kind="stable")]
    passes = np.flatnonzero(p_values[order] <= fdr * np.arange(1, len(order) + 1) / max(len(p_values), 1))
    n_found = passes[-1] + 1 if len(passes) else 0
    return order[:n_found]


def edge_table(
    names: pd.Index, is_tested: np.ndarray, p_values: np.ndarray, fdr: float, **columns: np.ndarray
) -> pd.DataFrame:
    """The discoveries among the tests, strongest evidence first.

    Parameters
    ----------
    names : pandas.Index
    is_tested, p_values, **columns : ndarray, shape (..., n_series, n_series)
        [..., i, j] is about the edge from j to i.
    fdr : float

    Returns
    -------
    DataFrame
        With the columns source, target, the given ones and p_value. `attrs["n_tests"]` counts the tests.
    """
    tested = np.flatnonzero(is_tested)
    found = np.unravel_index(tested[benjamini_hochberg(p_values.ravel()[tested], fdr)], is_tested.shape)
    table = pd.DataFrame({"source": names[found[-1]].to_flat_index(), "target": names[found[-2]].to_flat_index()})
    table = table.assign(**{name: values[found] for name, values in columns.items()}, p_value=p_values[found])
    table.attrs["n_tests"] = len(tested)
    return table
