"""Links between series within one step: partial correlations of what the past does not predict."""

import numpy as np
import pandas as pd
from scipy.special import erfc

from lagspec.var.gaps import fill
from lagspec.var.inference.discoveries import NetworkRefused, edge_table
from lagspec.var.inference.edges import FEWEST_SPARE_ROWS, Whitened
from lagspec.var.inference.regression import RIDGE, ROWS_PER_PREDICTOR
from lagspec.var.inference.scores import as_chi_square, nodewise_contrasts
from lagspec.var.inference.variances import leave_one_out, product_variances

# A series' gaps are filled if they are at most this share of the rows. A stand-in links the series' neighbours to each
# other in proportion to that share, so longer gaps cost their rows instead.
MOST_FILLED = 0.15


def instantaneous_edges(whitened: Whitened, fdr: float) -> pd.DataFrame:
    """The pairs of series whose residuals are correlated, given those of all the others.

    Each residual is regressed on the others, by least squares or by the lasso, and the test is Liu's (2013).

    Parameters
    ----------
    whitened : Whitened
    fdr : float

    Returns
    -------
    DataFrame
        With the columns source, target, weight (the partial correlation) and p_value. Each pair comes once, with the
        earlier column as its source, and `attrs["directed"]` is False.
    """
    regression = whitened.regression
    kept = np.flatnonzero(whitened.varies & ~whitened.is_dependent)
    residuals = _without_gaps(regression.residuals[:, kept], regression.design.observed, kept)
    n_rows, n_series = residuals.shape
    spare = n_rows * (regression.spare_rows / regression.design.counts.clip(1)).mean()
    if spare < FEWEST_SPARE_ROWS:
        raise NetworkRefused(
            f"The series are observed together at {n_rows} rows, too few to test their links. Drop those with the "
            "longest gaps."
        )

    residuals /= np.sqrt(np.square(residuals).mean(axis=0) + RIDGE)
    gram = residuals.T @ residuals / n_rows
    if spare >= ROWS_PER_PREDICTOR * n_series:
        precision = np.linalg.inv(gram + RIDGE * np.eye(n_series))
        contrasts = precision / precision.diagonal()[:, None]
        leverage = np.einsum("ti,ti->t", residuals @ precision, residuals) / n_rows
    else:
        leverage = np.zeros(n_rows)
        contrasts = nodewise_contrasts(residuals, gram)
    spare = max(spare - np.count_nonzero(contrasts) / max(n_series, 1) + 1, 1)
    own = residuals @ contrasts.T
    energy = np.square(own).sum(axis=0) + RIDGE

    # Each regression has taken its own share of the link out of the product, and both are put back.
    taken = -contrasts * energy
    products = own.T @ own + taken + taken.T
    variances = product_variances(own * leave_one_out(leverage), own, -contrasts, None)
    statistics = np.square(products) / (np.maximum(variances, variances.T) + RIDGE) * spare / n_rows
    p_values = erfc(np.sqrt(as_chi_square(statistics, 1, spare) / 2))
    weights = np.clip(products / np.sqrt(np.outer(energy, energy)), -1, 1)

    is_valid = ~whitened.is_predictable[kept]
    is_tested = np.tril(np.outer(is_valid, is_valid), -1)
    table = whitened.annotated(edge_table(whitened.names[kept], is_tested, p_values, fdr, weight=weights))
    table.attrs["directed"] = False
    return table


def _without_gaps(residuals: np.ndarray, observed: np.ndarray | None, kept: np.ndarray) -> np.ndarray:
    if observed is None:
        return residuals
    missing = ~observed[:, kept]
    rows = ~missing[:, missing.mean(axis=0) > MOST_FILLED].any(axis=1)
    residuals = np.where(missing, np.nan, residuals)[rows]
    if missing[rows].all(axis=0).any():
        return residuals[:0]
    fill(residuals, missing[rows])
    return residuals
