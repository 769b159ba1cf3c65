"""The pinned panel of S&P 500 prices, and the repair of its stock splits."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

# New shares per old share, and how far a log return may lie from that split's. A fall of a third also happens
# for real, so 3:2 has the narrower window.
SPLITS = {1.5: 0.04, 2.0: 0.075, 3.0: 0.075, 0.5: 0.04}
NEVER_REAL = 1.3  # no large company's log return is this far from zero


def read_panel(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    """Read the data set `stockdata` of the R package huge.

    Parameters
    ----------
    path : Path
        The file ``stockdata.rda``.

    Returns
    -------
    prices : DataFrame, shape (n_days, n_stocks)
        Closes, which are not adjusted for splits. The file has no dates, so the rows are numbered.
    sectors : Series, shape (n_stocks,)
        Each ticker's sector.
    """
    import rdata

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unknown encoding")
        panel = rdata.read_rda(path)["stockdata"]
    # R's table of ticker, sector and company comes back flat, one column after another.
    info = np.asarray(panel["info"]).reshape(3, -1)
    tickers = info[0].tolist()
    prices = pd.DataFrame(np.asarray(panel["data"]), columns=tickers)
    sectors = pd.Series(info[1].tolist(), tickers)
    return prices, sectors


def repair_splits(prices: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Log returns without the jumps that match a stock split.

    A jump is a split if it lies near one of the usual ratios. One that is too large to be real is a split by
    the nearest whole ratio. Other jumps stay, since a plain threshold would also remove real crashes.

    Parameters
    ----------
    prices : DataFrame, shape (n_days, n_stocks)
        Closes that are not adjusted for splits.

    Returns
    -------
    returns : DataFrame, shape (n_days - 1, n_stocks)
    changes : DataFrame
        A row for each repair: ticker, price_row (counted from 0), ratio, raw_log_return and log_return.
    """
    raw = np.diff(np.log(prices.to_numpy()), axis=0)
    nearest_whole = np.round(np.exp(np.abs(raw)))
    ratios = np.where(np.abs(raw) > NEVER_REAL, nearest_whole ** -np.sign(raw), 1.0)
    for ratio, window in SPLITS.items():
        ratios[np.abs(raw + np.log(ratio)) < window] = ratio
    repaired = raw + np.log(ratios)

    columns, rows = np.nonzero(ratios.T != 1)
    changes = {
        "ticker": prices.columns[columns],
        "price_row": rows + 1,
        "ratio": ratios[rows, columns],
        "raw_log_return": raw[rows, columns],
        "log_return": repaired[rows, columns],
    }
    return pd.DataFrame(repaired, prices.index[1:], prices.columns), pd.DataFrame(changes)
