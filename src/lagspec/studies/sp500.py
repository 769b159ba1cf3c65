"""Granger effects among S&P 500 log returns, in the slides' two pairs of sectors."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from lagspec.checks import DataWarning
from lagspec.data.prices import read_panel, repair_splits
from lagspec.optim.losses import LeastSquares
from lagspec.optim.solve import solve
from lagspec.optim.structures import Sparse
from lagspec.studies.fnsl import fnsl
from lagspec.studies.var_tables import pgd
from lagspec.var.estimator import VAR

PAIRS = (("Materials", "Energy"), ("Consumer Staples", "Financials"))
TRAINING_SHARE = 0.8


def study(cache: str, file: str, density: float) -> dict[str, pd.DataFrame]:
    """Tables from the pinned panel (.rda), or from Yahoo's adjusted prices (.parquet)."""
    returns, sectors, changes = (_pinned if file.endswith(".rda") else _live)(Path(cache, file))
    coefficients, stocks, scores, networks = [], [], [], []
    for pair in PAIRS:
        label, tickers = " + ".join(pair), [t for sector in pair for t in sorted(sectors.index[sectors == sector])]
        stocks.append(pd.DataFrame({"pair": label, "ticker": tickers, "sector": sectors[tickers].to_numpy()}))
        panel = returns[tickers]
        n_train = round(TRAINING_SHARE * len(panel))
        x = ((panel - panel[:n_train].mean()) / panel[:n_train].std()).to_numpy()
        loss = LeastSquares.from_samples(x[: n_train - 1], x[1:n_train])
        alpha, radius = _at_density(loss, density)
        # Returns are nearly all noise, so the pattern settles only at a tolerance far below the usual one.
        fits = {"PGD": pgd(loss, [Sparse(radius=radius)], 1e-12), "FNSL": fnsl(loss, [Sparse(alpha)], tol=1e-12)}
        for method, coef in ((method, fit.coef) for method, fit in fits.items()):
            target, source = np.nonzero(coef)
            names = {"source": np.take(tickers, source), "target": np.take(tickers, target)}
            coefficients.append(
                pd.DataFrame({"pair": label, "method": method, **names, "coefficient": coef[target, source]})
            )
            r2 = 1 - np.square(x[n_train:] - x[n_train - 1 : -1] @ coef.T).sum() / np.square(x[n_train:]).sum()
            scores.append({"pair": label, "method": method, "stocks": len(tickers), "nonzero": len(target), "r2": r2})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # the untested series are counted in the table
            model = VAR().fit(panel)
            edges = model.network(fdr=0.1)
        networks.append(edges.assign(pair=label))
        r2 = model.backtest(panel, len(panel) - n_train, refit_every=len(panel)).scores.loc["var", "r2"]
        counts = {"edges": len(edges), "tests": edges.attrs["n_tests"], "untested": len(edges.attrs["untested"])}
        counts["least_p"] = model.network(fdr=1)["p_value"].min()
        tuned = {"stocks": len(tickers), "nonzero": np.count_nonzero(model.coefs_), "r2": r2, **counts}
        scores.append({"pair": label, "method": "self-tuned", **tuned})
    return {
        "coefficients": pd.concat(coefficients),
        "stocks": pd.concat(stocks),
        "scores": pd.DataFrame(scores),
        "network": pd.concat(networks).sort_values(["pair", "source", "target"]),
        "changes": changes,
    }


def _pinned(path: Path) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    prices, sectors = read_panel(path)
    returns, changes = repair_splits(prices)
    return returns, sectors, changes


def _live(path: Path) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Adjusted prices need no repair. A ticker without a full history is left out, and named."""
    prices = pd.read_parquet(path).dropna(how="all")
    members = pd.read_csv(path.with_name("constituents.csv"), index_col="Symbol", keep_default_na=False)
    share = prices.notna().mean()
    reasons = np.where(share[share < 1] == 0, "failed, rate-limited or not yet listed", "incomplete history")
    changes = pd.DataFrame({"ticker": share.index[share < 1], "left_out": reasons})
    whole = prices.loc[:, share == 1]
    return np.log(whole).diff().iloc[1:], members["GICS Sector"][whole.columns], changes


def _at_density(loss: LeastSquares, density: float) -> tuple[float, float]:
    """The least penalty on a fixed grid that keeps at most this share of entries, and its solution's ℓ1 norm."""
    alpha, coef = float(np.abs(loss.cross).max()), np.zeros_like(loss.cross)
    for _ in range(200):
        denser = solve(loss, [Sparse(0.97 * alpha)], start=[coef], tol=1e-10).coef
        if np.count_nonzero(denser) > density * denser.size:
            break
        alpha, coef = 0.97 * alpha, denser
    return alpha, Sparse().norm(coef)
