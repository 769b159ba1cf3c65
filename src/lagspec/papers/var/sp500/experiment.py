"""Sparse transition matrices of daily returns, and whether any of their entries is more than noise."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning
from lagspec.data.prices import read_panel, repair_splits
from lagspec.optim.losses import LeastSquares
from lagspec.optim.solve import solve
from lagspec.optim.structures import Sparse
from lagspec.papers.var.fnsl import fnsl
from lagspec.papers.var.pgd import pgd
from lagspec.var.estimator import VAR

PAIRS = (("Materials", "Energy"), ("Consumer Staples", "Financials"))
TRAINING_SHARE = 0.8  # the last fifth of the days, about a year, is held out
FDR = 0.1

# Returns are nearly all noise, so which entries are zero settles only at tolerances far below the usual one.
TOLERANCE = 1e-12
PATH_TOLERANCE = 1e-10
# The penalty falls in steps fine enough to land near the wanted density, down to 0.2% of where it began.
PATH_RATIO = 0.97
PATH_LENGTH = 200


class Market(NamedTuple):
    """Log returns by day and ticker, each ticker's sector, and what was repaired or left out."""

    returns: pd.DataFrame
    sectors: pd.Series
    changes: pd.DataFrame


def study(cache: str, file: str, density: float) -> dict[str, pd.DataFrame]:
    """Fit each pair of sectors by PGD, by FNSL and by the self-tuned lasso.

    Parameters
    ----------
    cache : str
        The folder of downloads.
    file : str
        Within it, the pinned panel (.rda) or Yahoo's adjusted prices (.parquet).
    density : float
        The share of non-zeros that PGD and FNSL are held to.

    Returns
    -------
    dict of DataFrame
        The non-zero "coefficients" of PGD and FNSL, the "stocks" of each pair, each fit's "scores", the "network"
        of edges that pass a test, and the "changes" made to the data.
    """
    market = _read_market(Path(cache, file))
    coefficients = []
    stocks = []
    scores = []
    networks = []
    for sectors in PAIRS:
        pair = " + ".join(sectors)
        tickers = []
        for sector in sectors:
            tickers += sorted(market.sectors.index[market.sectors == sector])
        stocks.append(pd.DataFrame({"pair": pair, "ticker": tickers, "sector": market.sectors[tickers].to_numpy()}))

        returns = market.returns[tickers]
        n_train = round(TRAINING_SHARE * len(returns))
        standardised = ((returns - returns[:n_train].mean()) / returns[:n_train].std()).to_numpy()
        for method, coef in _equally_sparse_fits(standardised[:n_train], density).items():
            entries = _nonzero_entries(coef, tickers)
            coefficients.append(pd.DataFrame({"pair": pair, "method": method, **entries}))
            r2 = _r2(coef, standardised[n_train - 1 :])
            nonzero = np.count_nonzero(coef)
            scores.append({"pair": pair, "method": method, "stocks": len(tickers), "nonzero": nonzero, "r2": r2})

        edges, tuned_scores = _self_tuned(returns, n_train)
        networks.append(edges.assign(pair=pair))
        scores.append({"pair": pair, "method": "self-tuned", "stocks": len(tickers), **tuned_scores})
    return {
        "coefficients": pd.concat(coefficients),
        "stocks": pd.concat(stocks),
        "scores": pd.DataFrame(scores),
        "network": pd.concat(networks).sort_values(["pair", "source", "target"]),
        "changes": market.changes,
    }


def _read_market(path: Path) -> Market:
    if path.suffix == ".rda":
        prices, sectors = read_panel(path)
        returns, changes = repair_splits(prices)
        return Market(returns, sectors, changes)
    # Yahoo's adjusted prices need no repair. A ticker without a full history is left out, and named.
    prices = pd.read_parquet(path).dropna(how="all")
    members = pd.read_csv(path.with_name("constituents.csv"), index_col="Symbol", keep_default_na=False)
    share_known = prices.notna().mean()
    left_out = share_known[share_known < 1]
    reasons = np.where(left_out == 0, "failed, rate-limited or not yet listed", "incomplete history")
    changes = pd.DataFrame({"ticker": left_out.index, "left_out": reasons})
    whole = prices.drop(columns=left_out.index)
    return Market(np.log(whole).diff().iloc[1:], members["GICS Sector"][whole.columns], changes)


def _equally_sparse_fits(series: np.ndarray, density: float) -> dict[str, np.ndarray]:
    """FNSL at the least penalty that keeps at most this share of entries, and PGD at that solution's ℓ1 norm."""
    loss = LeastSquares.from_samples(series[:-1], series[1:])
    alpha = float(np.abs(loss.cross).max())
    coef = np.zeros_like(loss.cross)
    for _ in range(PATH_LENGTH):
        denser = solve(loss, [Sparse(PATH_RATIO * alpha)], start=[coef], tol=PATH_TOLERANCE).coef
        if np.count_nonzero(denser) > density * denser.size:
            break
        alpha *= PATH_RATIO
        coef = denser
    return {
        "PGD": pgd(loss, [Sparse(radius=Sparse().norm(coef))], tol=TOLERANCE).coef,
        "FNSL": fnsl(loss, [Sparse(alpha)], tol=TOLERANCE).coef,
    }


def _nonzero_entries(coef: np.ndarray, tickers: list[str]) -> dict[str, np.ndarray]:
    targets, sources = np.nonzero(coef)
    return {
        "source": np.take(tickers, sources),
        "target": np.take(tickers, targets),
        "coefficient": coef[targets, sources],
    }


def _r2(coef: np.ndarray, series: np.ndarray) -> float:
    """The share of the centred series' squares that forecasts of one step remove."""
    errors = series[1:] - series[:-1] @ coef.T
    return 1 - np.square(errors).sum() / np.square(series[1:]).sum()


def _self_tuned(returns: pd.DataFrame, n_train: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The edges that the self-tuned lasso finds on all days, and its scores."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the untested series are counted in the table
        model = VAR("sparse").fit(returns)
        edges = model.network(fdr=FDR)
    backtest = model.backtest(returns, len(returns) - n_train, refit_every=len(returns))
    scores = {
        "nonzero": np.count_nonzero(model.coefs_),
        "r2": backtest.scores.loc["var", "r2"],
        "edges": len(edges),
        "tests": edges.attrs["n_tests"],
        "untested": len(edges.attrs["untested"]),
        "least_p": model.network(fdr=1)["p_value"].min(),
    }
    return edges, scores
